//! Stacking, padding, steps, windows, diagonals, and writing at positions given by data.

use crate::axis::{Axes, Dim};
use crate::device::SameDevice;
use crate::element::{Arithmetic, Integer, Number, SameElement};
use crate::engine::Raw;
use crate::named::Named;
use crate::rules::{Becomes, Drops, Extends, HasSizes, Replace, Resizable, SameSize, UnionIs};
use crate::shape::After;
use crate::{AxisArg, Element, Placement, Shape, Tensor};
use shapewise_kernels::{AxisSet, DType};
use std::borrow::Borrow;

/// Tensors of one shape, or references to them, side by side along a new first axis.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { Step, D = 2 }
/// let history: Tensor![Step, D] = stack([zeros(D), ones(D)], Step);
/// assert_eq!(history.to_vec(), [0.0, 0.0, 1.0, 1.0]);
/// ```
///
/// # Panics
///
/// If there are no parts, their sizes differ, or their number is not the size of a fixed axis.
#[track_caller]
pub fn stack<S: Shape, E, D, A, Name, Out: Shape>(
    parts: impl IntoIterator<Item: Borrow<Tensor<S, E, D>>>,
    axis: A,
) -> Tensor<Out, E, D>
where
    A: AxisArg<Axis = Name>,
    After<Name, (Name,)>: Extends<S, Out>,
{
    let parts = gathered(parts);
    let (first, axis) = (Named::first("stack", &parts, S::AXES), Axes::of(axis));
    first.sizes().allow(first.op, axis, parts.len());
    first.meet_all(&parts, AxisSet::EMPTY);
    first.computes(Raw::stack(&parts, 0))
}

/// Tensors of one shape, or references to them, end to end along a run-time axis. Each is copied once, which a loop
/// over [`Tensor::concat`] would not do.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { T }
/// let all: Tensor![T] = concat((1..4).map(|len| arange(T::of(len))), T);
/// assert_eq!(all.to_vec(), [0.0, 0.0, 1.0, 0.0, 1.0, 2.0]);
/// ```
///
/// # Panics
///
/// If there are no parts, or they differ in size along another axis.
#[doc(alias = "cat", alias = "concatenate")]
#[track_caller]
pub fn concat<S, E, D, A, Name: Dim, Others, I, Holds, Out: Shape>(
    parts: impl IntoIterator<Item: Borrow<Tensor<S, E, D>>>,
    along: A,
) -> Tensor<Out, E, D>
where
    A: AxisArg<Axis = Name>,
    S: Shape + Replace<Name, (), Others, I>,
    Others: Shape<Then<Name>: Resizable<Name::DeclaredSize, Holds>>,
    After<Holds, S>: Becomes<Out>,
{
    let parts = gathered(parts);
    let first = Named::first("concat", &parts, S::AXES);
    let at = first.sizes().at(Name::INFO);
    first.meet_all(&parts, AxisSet::one(at));
    let all = first.check(Raw::concat(&parts, at));
    first.sizes().allow(first.op, Axes::of(along), all.dims()[at]);
    first.gives(all)
}

fn gathered<S, E, D>(parts: impl IntoIterator<Item: Borrow<Tensor<S, E, D>>>) -> Vec<Raw> {
    parts.into_iter().map(|part| part.borrow().raw.clone()).collect()
}

impl<S: Shape, E: Element, D: Placement> Tensor<S, E, D> {
    /// A view of each position of an axis. It undoes [`stack`].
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
    pub fn unstack<A: AxisArg<Axis = Name>, Name, Out: Shape, I>(&self, axis: A) -> Vec<Tensor<Out, E, D>>
    where
        After<A, S>: Replace<Name, (), Out, I>,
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
    pub fn step_by<A: AxisArg<Axis = Name>, Name: Dim, Others, I, Holds, Out: Shape>(
        &self,
        axis: A,
        step: usize,
    ) -> Tensor<Out, E, D>
    where
        After<A, S>: Replace<Name, (), Others, I>,
        Others: Shape<Then<Name>: Resizable<Name::DeclaredSize, Holds>>,
        After<Holds, S>: Becomes<Out>,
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
    pub fn step_by_as<A, Name, C, New, Out: Shape, I>(
        &self,
        axis: A,
        step: usize,
        new: C,
    ) -> Tensor<Out, E, D>
    where
        A: AxisArg<Axis = Name>,
        C: AxisArg<Axis = New>,
        After<A, S>: Replace<Name, (New,), Out, I>,
    {
        let x = self.named("step_by_as");
        x.gives(x.step_by(Axes::of(axis), step, Some(Axes::of(new))))
    }

    /// Lengthens a run-time axis with copies of `value`, before and after.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { T }
    /// let padded: Tensor![T] = ones(T::of(2)).pad(T, 1, 2, 0.0);
    /// assert_eq!(padded.to_vec(), [0.0, 1.0, 1.0, 0.0, 0.0]);
    /// ```
    #[track_caller]
    pub fn pad<A: AxisArg<Axis = Name>, Name: Dim, Others, I, Holds, Out: Shape>(
        &self,
        axis: A,
        before: usize,
        after: usize,
        value: impl Number<E>,
    ) -> Tensor<Out, E, D>
    where
        After<A, S>: Replace<Name, (), Others, I>,
        Others: Shape<Then<Name>: Resizable<Name::DeclaredSize, Holds>>,
        After<Holds, S>: Becomes<Out>,
    {
        let x = self.named("pad");
        x.gives(x.pad(Axes::of(axis), before, after, value.widen(), None))
    }

    /// [`pad`](Self::pad) on any axis, under a new name.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { Joint = 2, Slot = 3 }
    /// let padded: Tensor![Slot] = ones(Joint).pad_as(Joint, 0, 1, -1.0, Slot);
    /// assert_eq!(padded.to_vec(), [1.0, 1.0, -1.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// If the result is not of the new axis's size.
    #[track_caller]
    pub fn pad_as<A, Name, C, New, Out: Shape, I>(
        &self,
        axis: A,
        before: usize,
        after: usize,
        value: impl Number<E>,
        new: C,
    ) -> Tensor<Out, E, D>
    where
        A: AxisArg<Axis = Name>,
        C: AxisArg<Axis = New>,
        After<A, S>: Replace<Name, (New,), Out, I>,
    {
        let x = self.named("pad_as");
        x.gives(x.pad(Axes::of(axis), before, after, value.widen(), Some(Axes::of(new))))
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
    pub fn windows<A, Name, B, Which, C, Within: Dim, Others, Room, Out: Shape, I, K>(
        &self,
        axis: A,
        step: usize,
        which: B,
        within: C,
    ) -> Tensor<Out, E, D>
    where
        A: AxisArg<Axis = Name>,
        B: AxisArg<Axis = Which>,
        C: AxisArg<Axis = Within>,
        After<A, S>: Replace<Name, (), Others, I>,
        Others: Extends<(Which, Within), Room>,
        After<Room, After<Within, C>>: HasSizes<K>,
        After<K, S>: Replace<Name, (Which, Within), Out, I>,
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
    pub fn diagonal<A, First: Dim, C, Second: Dim, Others, Out: Shape, I, J>(
        &self,
        kept: A,
        dropped: C,
    ) -> Tensor<Out, E, D>
    where
        A: AxisArg<Axis = First>,
        C: AxisArg<Axis = Second>,
        After<A, S>: Drops<After<First, After<Second, (First, Second)>>, Others, I>,
        Others: Shape<Then<First>: SameSize<Second, First::DeclaredSize>>
            + Shape<Then<S>: Replace<Second, (), Out, J>>,
    {
        let x = self.named("diagonal");
        let [a, b] = x.square(Axes::of((kept, dropped)));
        x.gives(x.raw.diagonal(a, b))
    }

    /// The sum of the [`diagonal`](Self::diagonal) of two axes of one size.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { N = 2 }
    /// let trace: Tensor![] = arange((N, Twin::<N>)).trace(N, Twin::<N>);
    /// assert_eq!(trace.item(), 3.0);
    /// ```
    ///
    /// # Panics
    ///
    /// If two run-time axes differ in size.
    #[track_caller]
    pub fn trace<A, First: Dim, C, Second: Dim, Others, Out: Shape, I>(
        &self,
        first: A,
        second: C,
    ) -> Tensor<Out, E, D>
    where
        A: AxisArg<Axis = First>,
        C: AxisArg<Axis = Second>,
        After<A, S>: Drops<After<First, After<Second, (First, Second)>>, Others, I>,
        Others: Shape<Then<First>: SameSize<Second, First::DeclaredSize>> + Becomes<Out>,
        E: Arithmetic,
    {
        let x = self.named("trace");
        let [a, b] = x.square(Axes::of((first, second)));
        x.computes(x.raw.trace(a, b))
    }

    /// This tensor with `values` added where [`take`](Self::take) would read them, so they have the axes of `take`'s
    /// result. Repeated indices add up.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, Class = 3 }
    /// let labels = tensor!([B; i64] = [2, 0, 2]);
    /// let counts: Tensor![Class] = tensor!(zeros(Class).scatter_add(Class, labels, ones(labels.axis(B))));
    /// assert_eq!(counts.to_vec(), [1.0, 0.0, 2.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// If an index is negative or past the end. A GPU reports this at the [next read](crate::Placement::synchronize).
    #[doc(alias = "index_add")]
    #[track_caller]
    pub fn scatter_add<A, Name, R: Shape, N, G, V: Shape, F, H, Others, Checked, I, J>(
        &self,
        axis: A,
        ids: &Tensor<R, N, G>,
        values: &Tensor<V, F, H>,
    ) -> Self
    where
        A: AxisArg<Axis = Name>,
        After<A, S>: Replace<Name, (), Others, I>,
        Others: UnionIs<R, V, Checked, J>,
        E: Arithmetic,
        N: Integer,
        F: SameElement<E>,
        G: SameDevice<D>,
        H: SameDevice<D>,
    {
        let x = self.named("scatter_add");
        x.gives(x.scatter_add(Axes::of(axis), ids.named(x.op), values.named(x.op)))
    }

    /// For each of these indices, `f32` zeros along a new last axis, with a one at the index.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, Class = 3 }
    /// let hot: Tensor![B, Class] = tensor!([B; i64] = [2, 0]).one_hot(Class);
    /// assert_eq!(hot.to_vec(), [0.0, 0.0, 1.0, 1.0, 0.0, 0.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// If an index is negative or past the end. A GPU reports this at the [next read](crate::Placement::synchronize).
    #[track_caller]
    pub fn one_hot<A: AxisArg<Axis = Name>, Name, Out: Shape, K>(&self, axis: A) -> Tensor<Out, f32, D>
    where
        After<Name, A>: HasSizes<K>,
        After<K, S>: Extends<(Name,), Out>,
        E: Integer,
    {
        let x = self.named("one_hot");
        let (name, len) = (Axes::of(axis).names[0], Axes::of(axis).dims()[0]);
        x.gives(x.refusing(
            move |index, _| format!("index {index} does not lie on axis `{name}`, which has size {len}"),
            || x.raw.one_hot(len, DType::F32),
        ))
    }
}
