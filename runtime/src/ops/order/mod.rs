//! Operations that change the order along an axis.

mod op;

use crate::shape::axis::Axes;
use crate::shape::rules::GivesAxis;
use crate::tensor::rules::{MapsAxis, MixesAxis};
use crate::{Element, Placement, Shape, Tensor};

impl<S: Shape, E: Element, D: Placement> Tensor<S, E, D> {
    /// Sorts along an axis, smallest first and NaN last.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, N }
    /// let sorted: Tensor![B, N] = tensor!([B, N] = [[2.0, 3.0, 1.0]]).sort(N);
    /// assert_eq!(sorted.to_vec(), [1.0, 2.0, 3.0]);
    /// ```
    #[track_caller]
    pub fn sort<A, At>(&self, axis: A) -> Self
    where
        Self: MixesAxis<A, At>,
    {
        let x = self.named("sort");
        x.computes(x.raw.sort(x.position(Axes::of(axis)), false))
    }

    /// Sorts along an axis, largest first, and NaN before that.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, N }
    /// let sorted: Tensor![B, N] = tensor!([B, N] = [[2.0, 3.0, 1.0]]).sort_descending(N);
    /// assert_eq!(sorted.to_vec(), [3.0, 2.0, 1.0]);
    /// ```
    #[track_caller]
    pub fn sort_descending<A, At>(&self, axis: A) -> Self
    where
        Self: MixesAxis<A, At>,
    {
        let x = self.named("sort_descending");
        x.computes(x.raw.sort(x.position(Axes::of(axis)), true))
    }

    /// The positions that [`sort`](Self::sort) would read. Equal elements keep their order.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, N }
    /// let order: Tensor![B, N; i64] = tensor!([B, N] = [[2.0, 3.0, 1.0]]).argsort(N);
    /// assert_eq!(order.to_vec(), [2, 0, 1]);
    /// ```
    #[track_caller]
    pub fn argsort<A, At>(&self, axis: A) -> Tensor<S, i64, D>
    where
        Self: MixesAxis<A, At>,
    {
        let x = self.named("argsort");
        let at = x.position(Axes::of(axis));
        x.finds_positions(&[at]);
        x.computes(x.raw.argsort(at, false))
    }

    /// The positions that [`sort_descending`](Self::sort_descending) would read. Equal elements keep their order.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, N }
    /// let order: Tensor![B, N; i64] = tensor!([B, N] = [[2.0, 3.0, 1.0]]).argsort_descending(N);
    /// assert_eq!(order.to_vec(), [1, 0, 2]);
    /// ```
    #[track_caller]
    pub fn argsort_descending<A, At>(&self, axis: A) -> Tensor<S, i64, D>
    where
        Self: MixesAxis<A, At>,
    {
        let x = self.named("argsort_descending");
        let at = x.position(Axes::of(axis));
        x.finds_positions(&[at]);
        x.computes(x.raw.argsort(at, true))
    }

    /// Reverses an axis. Strides are never negative, so this is a copy.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, N }
    /// let reversed: Tensor![B, N] = tensor!([B, N] = [[2.0, 3.0, 1.0]]).flip(N);
    /// assert_eq!(reversed.to_vec(), [1.0, 3.0, 2.0]);
    /// ```
    #[track_caller]
    pub fn flip<A, At>(&self, axis: A) -> Self
    where
        Self: MixesAxis<A, At>,
    {
        let x = self.named("flip");
        x.computes(x.raw.flip(x.position(Axes::of(axis))))
    }

    /// Moves every element `shift` places along an axis. Those that leave at one end come back at the other.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { T = 4 }
    /// let later: Tensor![T] = arange(T).roll(T, 1);
    /// assert_eq!(later.to_vec(), [3.0, 0.0, 1.0, 2.0]);
    /// ```
    #[track_caller]
    pub fn roll<A, At>(&self, axis: A, shift: isize) -> Self
    where
        Self: MixesAxis<A, At>,
    {
        let x = self.named("roll");
        x.computes(x.raw.roll(x.position(Axes::of(axis)), shift))
    }

    /// The largest elements along an axis, largest first, and their positions. The axis `top` says how many.
    ///
    /// NaN counts as the largest, and of equals the earlier comes first.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { Class, Top = 2 }
    /// let scores = tensor!([Class] = [0.1, 0.7, 0.2]);
    /// let (best, classes): (Tensor![Top], Tensor![Top; i64]) = scores.top_k(Class, Top);
    /// assert_eq!((best.to_vec(), classes.to_vec()), (vec![0.7, 0.2], vec![1, 2]));
    /// ```
    ///
    /// # Panics
    ///
    /// If `top` is longer than the axis.
    #[doc(alias = "topk")]
    #[track_caller]
    pub fn top_k<A, Top, Out: Shape, At>(
        &self,
        axis: A,
        top: impl GivesAxis<Top, At>,
    ) -> (Tensor<Out, E, D>, Tensor<Out, i64, D>)
    where
        Self: MapsAxis<A, Top, Out, At>,
    {
        let (x, top) = (self.named("top_k"), Axes::of(top));
        let (at, k) = (x.position(Axes::of(axis)), top.dims()[0]);
        if k > x.raw.dims()[at] {
            x.fail(format_args!("axis `{}` in {} is too short for {top}", x.axes[at], x.sizes()));
        }
        let (values, positions) = x.check(x.raw.top_k(at, k));
        let values = x.gives(values);
        x.finds_positions(&[at]);
        (values, x.gives(positions))
    }
}
