//! Operations that follow or change the order along an axis.

use crate::axis::{Axes, Dim, Measured};
use crate::element::{Arithmetic, Mask};
use crate::rules::{Replace, Resizable};
use crate::shape::After;
use crate::{AxisArg, Element, Placement, Shape, Tensor};

impl<S: Shape, E: Element, D: Placement> Tensor<S, E, D> {
    /// Running totals along an axis.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { T }
    /// let totals: Tensor![T] = tensor!([T] = [1.0, 2.0, 3.0]).cumsum(T);
    /// assert_eq!(totals.to_vec(), [1.0, 3.0, 6.0]);
    /// ```
    #[track_caller]
    pub fn cumsum<A: AxisArg<Axis = Name>, Name, Others, I>(&self, axis: A) -> Self
    where
        After<A, S>: Replace<Name, (), Others, I>,
        E: Arithmetic,
    {
        let x = self.named("cumsum");
        x.computes(x.raw.cumsum(x.position(Axes::of(axis)), false))
    }

    /// Sorts along an axis, smallest first and NaN last.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, N }
    /// let sorted: Tensor![B, N] = tensor!([B, N] = [[2.0, 3.0, 1.0]]).sort(N);
    /// assert_eq!(sorted.to_vec(), [1.0, 2.0, 3.0]);
    /// ```
    #[track_caller]
    pub fn sort<A: AxisArg<Axis = Name>, Name, Others, I>(&self, axis: A) -> Self
    where
        After<A, S>: Replace<Name, (), Others, I>,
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
    pub fn sort_descending<A: AxisArg<Axis = Name>, Name, Others, I>(&self, axis: A) -> Self
    where
        After<A, S>: Replace<Name, (), Others, I>,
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
    pub fn argsort<A: AxisArg<Axis = Name>, Name, Others, I>(&self, axis: A) -> Tensor<S, i64, D>
    where
        After<A, S>: Replace<Name, (), Others, I>,
    {
        let x = self.named("argsort");
        x.computes(x.raw.argsort(x.position(Axes::of(axis)), false))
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
    pub fn argsort_descending<A: AxisArg<Axis = Name>, Name, Others, I>(&self, axis: A) -> Tensor<S, i64, D>
    where
        After<A, S>: Replace<Name, (), Others, I>,
    {
        let x = self.named("argsort_descending");
        x.computes(x.raw.argsort(x.position(Axes::of(axis)), true))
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
    pub fn flip<A: AxisArg<Axis = Name>, Name, Others, I>(&self, axis: A) -> Self
    where
        After<A, S>: Replace<Name, (), Others, I>,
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
    pub fn roll<A: AxisArg<Axis = Name>, Name, Others, I>(&self, axis: A, shift: isize) -> Self
    where
        After<A, S>: Replace<Name, (), Others, I>,
    {
        let x = self.named("roll");
        x.computes(x.raw.roll(x.position(Axes::of(axis)), shift))
    }

    /// The positions along an axis at which this mask is true, in order, along the run-time axis `found`.
    /// [`take`](Self::take) then picks those rows. The mask has no other axis, since each row would have its own count.
    ///
    /// On a GPU this waits for the mask, because its values decide the size of the result.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { N = 4, Kept }
    /// let x = tensor!([N] = [-1.0, 2.0, 0.0, 5.0]);
    /// let positive: Tensor![Kept] = tensor!(x.take(N, (x > 0.0).nonzero(N, Kept)));
    /// assert_eq!(positive.to_vec(), [2.0, 5.0]);
    /// ```
    #[doc(alias = "filter", alias = "masked_select", alias = "argwhere", alias = "flatnonzero")]
    #[track_caller]
    pub fn nonzero<A, Name, C, Found: Dim, Others, I>(&self, axis: A, found: C) -> Tensor<(Found,), i64, D>
    where
        A: AxisArg<Axis = Name>,
        C: AxisArg<Axis = Found>,
        After<A, S>: Replace<Name, (), Others, I>,
        Others: OnlyAxis<Name, S>,
        After<I, After<Found, Found>>: Counted<Found::DeclaredSize>,
        E: Mask,
    {
        let x = self.named("nonzero");
        x.position(Axes::of(axis));
        x.gives(x.nonzero(Axes::of(found)))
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
    pub fn top_k<A, Name, C, Top: Dim, Out: Shape, I>(
        &self,
        axis: A,
        top: C,
    ) -> (Tensor<Out, E, D>, Tensor<Out, i64, D>)
    where
        A: AxisArg<Axis = Name>,
        C: AxisArg<Axis = Top>,
        After<A, S>: Replace<Name, (Top,), Out, I>,
        After<I, After<Top, C>>: Measured,
    {
        let (x, top) = (self.named("top_k"), Axes::of(top));
        let (at, k) = (x.position(Axes::of(axis)), top.dims()[0]);
        if k > x.raw.dims()[at] {
            x.fail(format_args!("axis `{}` in {} is too short for {top}", x.axes[at], x.sizes()));
        }
        let (values, positions) = x.check(x.raw.top_k(at, k));
        (x.gives(values), x.gives(positions))
    }
}

#[diagnostic::on_unimplemented(
    message = "`nonzero` takes a mask along `{A}` alone, not one with axes `{S}`",
    label = "each position of `{Self}` would have its own count",
    note = "`select` or reduce the other axes, or `merge` them with `{A}`"
)]
pub trait OnlyAxis<A, S> {}
#[diagnostic::do_not_recommend]
impl<A, S> OnlyAxis<A, S> for () {}

#[diagnostic::on_unimplemented(
    message = "`{Self}` has size `{Shown}`, but only the mask can tell how many positions there are",
    label = "this must be a run-time axis",
    note = "declare one with no size; for a generic axis, add the bound `{Self}: Resizable`"
)]
pub trait Counted<Shown> {}
#[diagnostic::do_not_recommend]
impl<A: Resizable<Shown>, Shown> Counted<Shown> for A {}
