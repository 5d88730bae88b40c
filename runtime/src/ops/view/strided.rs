//! Views that step through an axis.

use crate::ops::view::rules::{KeepsDiagonal, WindowsAxis};
use crate::shape::axis::{Axes, Dim};
use crate::shape::rules::{GivesAxis, NamesAxis};
use crate::tensor::rules::{DropsAxis, ReplacesAxis, ResizesAxis};
use crate::{Element, Placement, Shape, Tensor};

impl<S: Shape, E: Element, D: Placement> Tensor<S, E, D> {
    /// A view of each position of an axis. It undoes [`stack`](crate::stack).
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B = 2, T = 3 }
    /// let steps: Vec<Tensor![B]> = arange((B, T)).unstack(T);
    /// assert_eq!(steps[2].to_vec(), [2.0, 5.0]);
    /// ```
    #[doc(alias = "unbind")]
    #[must_use]
    #[track_caller]
    pub fn unstack<A, Out: Shape, At>(&self, axis: A) -> Vec<Tensor<Out, E, D>>
    where
        Self: DropsAxis<A, Out, At>,
    {
        let x = self.named("unstack");
        let at = x.position(Axes::of(axis));
        let (len, mut parts) = (x.raw.dims()[at], Vec::new());
        if parts.try_reserve_exact(len).is_err() {
            x.fail(format_args!("out of memory: cannot make a list of {len} tensors from {}", x.sizes()));
        }
        for index in 0..len {
            parts.push(x.gives(x.raw.select(at, index)));
        }
        parts
    }

    /// A view of every `step`th position of a run-time axis, from the first. To start elsewhere, `slice` first.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { T }
    /// let odd: Tensor![T] = arange(T::of(6)).slice(T, 1..).step_by(T, 2);
    /// assert_eq!(odd.to_vec(), [1.0, 3.0, 5.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// If the step is 0.
    #[track_caller]
    pub fn step_by<A, Out: Shape, At>(&self, axis: A, step: usize) -> Tensor<Out, E, D>
    where
        Self: ResizesAxis<A, Out, At>,
    {
        let x = self.named("step_by");
        x.gives(x.step_by(Axes::of(axis), step, None))
    }

    /// [`step_by`](Self::step_by) on any axis, under a new name.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { D = 4, Even = 2 }
    /// let even: Tensor![Even] = arange(D).step_by_as(D, 2, Even);
    /// assert_eq!(even.to_vec(), [0.0, 2.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// If the step is 0, or the result is not of the new axis's size.
    #[track_caller]
    pub fn step_by_as<A, New, Out: Shape, At>(
        &self,
        axis: A,
        step: usize,
        new: impl NamesAxis<New, At>,
    ) -> Tensor<Out, E, D>
    where
        Self: ReplacesAxis<A, New, Out, At>,
    {
        let x = self.named("step_by_as");
        x.gives(x.step_by(Axes::of(axis), step, Some(Axes::of(new))))
    }

    /// A view of the windows on an axis, which start `step` apart. The axis gives way to two: `which` window, and the
    /// position `within` it, whose size is the window's. An axis shorter than that has no windows.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { T, Lag = 3 }
    /// let recent: Tensor![T, Lag] = arange(T::of(5)).windows(T, 1, T, Lag);
    /// assert_eq!(recent.mean(Lag).to_vec(), [1.0, 2.0, 3.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// If the step or the size is 0, or `which` has a size other than the number of windows.
    #[doc(alias = "unfold")]
    #[track_caller]
    pub fn windows<A, Which, Within, Out: Shape, At>(
        &self,
        axis: A,
        step: usize,
        which: impl NamesAxis<Which, At>,
        within: impl GivesAxis<Within, Which>,
    ) -> Tensor<Out, E, D>
    where
        Self: WindowsAxis<A, Which, Within, Out, At>,
    {
        let x = self.named("windows");
        x.gives(x.windows(Axes::of(axis), step, Axes::of(which), Axes::of(within)))
    }

    /// A view of the elements at equal positions of two axes of one size. The first stays, and the second is dropped.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { N = 2 }
    /// let diagonal: Tensor![N] = arange((N, Twin::<N>)).diagonal(N, Twin::<N>);
    /// assert_eq!(diagonal.to_vec(), [0.0, 3.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// If two run-time axes differ in size.
    #[track_caller]
    pub fn diagonal<A, Second: Dim, Out: Shape, At>(
        &self,
        kept: A,
        dropped: impl NamesAxis<Second, At>,
    ) -> Tensor<Out, E, D>
    where
        Self: KeepsDiagonal<A, Second, Out, At>,
    {
        let x = self.named("diagonal");
        let [a, b] = x.square(Axes::of((kept, dropped)));
        x.gives(x.raw.diagonal(a, b))
    }
}
