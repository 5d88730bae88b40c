//! Stacking, joining and padding.

mod border;
mod named;
mod op;
pub(crate) mod rules;

use crate::autograd::Raw;
use crate::named::{Named, audit};
use crate::shape::axis::{Axes, AxisInfo, Dim};
use crate::shape::rules::{NamesAxis, SameAxes};
use crate::tensor::device::SameDevice;
use crate::tensor::element::{Number, SameElement};
use crate::tensor::rules::{ReplacesAxis, ResizesAxis};
use crate::{Element, Placement, Shape, Tensor};
pub use border::Border;
use rules::{BorrowsTensor, JoinsAxes, JoinsWith, StacksAlong};
use shapewise_kernels::AxisSet;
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
pub fn stack<S, E, D, New, Out: Shape>(
    parts: impl IntoIterator<Item: BorrowsTensor<S, E, D>>,
    axis: impl NamesAxis<New>,
) -> Tensor<Out, E, D>
where
    S: Shape + StacksAlong<New, Out>,
{
    stacked("stack", &gathered(parts), S::AXES, Axes::of(axis))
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
pub fn concat<S: Shape, E, D, Name: Dim, Out: Shape, At>(
    parts: impl IntoIterator<Item: BorrowsTensor<S, E, D>>,
    along: impl NamesAxis<Name>,
) -> Tensor<Out, E, D>
where
    Tensor<S, E, D>: ResizesAxis<Name, Out, At>,
{
    let parts = gathered(parts);
    let first = Named::first("concat", &parts, S::AXES);
    let at = first.sizes().sized_at(first.op, Name::INFO, None);
    first.meet_all(&parts, AxisSet::one(at));
    audit::concatenates(first.op, first.axes[at], parts.iter().map(|part| part.dims()[at]));
    let all = first.check(Raw::concat(&parts, at));
    first.sizes().allow(first.op, Axes::of(along), all.dims()[at]);
    first.gives(all)
}

macro_rules! collect_rows {
    ($rank:ident: $($first:ident)?) => {};
    ($rank:ident: $first:ident $($axis:ident)+) => {
        /// Collects tensors, or references to them, along the first axis, as [`stack`] does.
        #[diagnostic::do_not_recommend]
        impl<$first: Dim, $($axis: Dim,)+ Elements, Place, Row> FromIterator<Row> for Tensor<($first, $($axis),+), Elements, Place>
        where
            Row: Borrow<Tensor<($($axis,)+), Elements, Place>>,
        {
            #[track_caller]
            fn from_iter<I: IntoIterator<Item = Row>>(rows: I) -> Self {
                let rows = gathered::<($($axis,)+), Elements, Place>(rows);
                stacked("collect", &rows, <($($axis,)+)>::AXES, Axes::of($first::default()))
            }
        }
    };
}
crate::shape::each_rank!(collect_rows);

#[track_caller]
fn stacked<Out: Shape, E, D>(
    op: &'static str,
    parts: &[Raw],
    axes: &'static [AxisInfo],
    along: Axes,
) -> Tensor<Out, E, D> {
    let first = Named::first(op, parts, axes);
    first.sizes().allow(op, along, parts.len());
    first.meet_all(parts, AxisSet::EMPTY);
    first.computes(Raw::stack(parts, 0))
}

fn gathered<S, E, D>(parts: impl IntoIterator<Item: Borrow<Tensor<S, E, D>>>) -> Vec<Raw> {
    parts.into_iter().map(|part| part.borrow().raw.clone()).collect()
}

impl<S: Shape, E: Element, D: Placement> Tensor<S, E, D> {
    /// This tensor followed by another with the same axes, along a run-time axis.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { T, D = 2 }
    /// let (past, new) = (zeros((T::of(2), D)), ones((T::of(1), D)));
    /// let all: Tensor![T, D] = past.concat(&new, T);
    /// assert_eq!(all.sum(D).to_vec(), [0.0, 0.0, 2.0]);
    /// ```
    #[doc(alias = "cat", alias = "concatenate")]
    #[track_caller]
    pub fn concat<R, A, Out: Shape, At, OtherAt>(
        &self,
        other: &Tensor<R, impl SameElement<E>, impl SameDevice<D>>,
        along: A,
    ) -> Tensor<Out, E, D>
    where
        Self: ResizesAxis<A, Out, At>,
        R: Shape + SameAxes<S, At, OtherAt>,
    {
        let x = self.named("concat");
        let along = x.axes[x.position(Axes::of(along))];
        x.gives(x.concat([(x, along), (other.named("concat"), along)]))
    }

    /// This tensor followed by another, or by a tuple of others, along axes that become the one declared as their sum.
    /// Outside [`tensor!`](crate::tensor), the tuple is borrowed: `&(&grip, &goal)`.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { Joint = 2, Grip = 1, Goal = 1, Action = Joint + Grip, Seen = Joint + Grip + Goal }
    /// let (joints, grip, goal) = (zeros(Joint), ones(Grip), full(Goal, 2.0));
    /// let action: Tensor![Action] = tensor!(joints.join(grip, [Joint, Grip], Action));
    /// assert_eq!(action.to_vec(), [0.0, 0.0, 1.0]);
    /// let seen: Tensor![Seen] = tensor!(joints.join((grip, goal), [Joint, Grip, Goal], Seen));
    /// assert_eq!(seen.to_vec(), [0.0, 0.0, 1.0, 2.0]);
    /// ```
    #[track_caller]
    pub fn join<O, L, Whole, Out: Shape, At, OthersAt>(
        &self,
        others: &O,
        parts: L,
        whole: impl NamesAxis<Whole, At>,
    ) -> Tensor<Out, E, D>
    where
        Self: JoinsAxes<L, Whole, At> + JoinsWith<O, Whole, Out, At, OthersAt>,
    {
        let (x, parts, whole) = (self.named("join"), Axes::of(parts), Axes::of(whole));
        let joined = self.__join(others, parts.names);
        x.sizes().allow(x.op, whole, joined.dims()[x.sizes().at(parts.names[0])]);
        audit::matches(parts.names[0], whole.names[0]);
        x.gives(joined)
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
    pub fn pad<A, Out: Shape, At>(
        &self,
        axis: A,
        before: usize,
        after: usize,
        value: impl Number<E>,
    ) -> Tensor<Out, E, D>
    where
        Self: ResizesAxis<A, Out, At>,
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
    pub fn pad_as<A, New, Out: Shape, At>(
        &self,
        axis: A,
        before: usize,
        after: usize,
        value: impl Number<E>,
        new: impl NamesAxis<New, At>,
    ) -> Tensor<Out, E, D>
    where
        Self: ReplacesAxis<A, New, Out, At>,
    {
        let x = self.named("pad_as");
        x.gives(x.pad(Axes::of(axis), before, after, value.widen(), Some(Axes::of(new))))
    }

    /// Lengthens a run-time axis with copies of its own elements, before and after.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// use shapewise::Border;
    ///
    /// axes! { T }
    /// let x: Tensor![T] = arange(T::of(4));
    /// assert_eq!(x.pad_with(T, 2, 1, Border::Reflect).to_vec(), [2.0, 1.0, 0.0, 1.0, 2.0, 3.0, 2.0]);
    /// assert_eq!(x.pad_with(T, 2, 1, Border::Repeat).to_vec(), [0.0, 0.0, 0.0, 1.0, 2.0, 3.0, 3.0]);
    /// assert_eq!(x.pad_with(T, 2, 1, Border::Circular).to_vec(), [2.0, 3.0, 0.0, 1.0, 2.0, 3.0, 0.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// If the axis is too short to fill a margin. [`Border`] gives the limits, which are PyTorch's.
    #[doc(alias = "reflection_pad", alias = "replication_pad", alias = "circular_pad")]
    #[track_caller]
    pub fn pad_with<A, Out: Shape, At>(
        &self,
        axis: A,
        before: usize,
        after: usize,
        border: Border,
    ) -> Tensor<Out, E, D>
    where
        Self: ResizesAxis<A, Out, At>,
    {
        let x = self.named("pad_with");
        x.gives(x.pad_with(Axes::of(axis), before, after, border, None))
    }

    /// [`pad_with`](Self::pad_with) on any axis, under a new name.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// use shapewise::Border;
    ///
    /// axes! { Angle = 3, Wrapped = 5 }
    /// let ring: Tensor![Wrapped] = arange(Angle).pad_with_as(Angle, 1, 1, Border::Circular, Wrapped);
    /// assert_eq!(ring.to_vec(), [2.0, 0.0, 1.0, 2.0, 0.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// If the axis is too short to fill a margin, or the result is not of the new axis's size.
    #[track_caller]
    pub fn pad_with_as<A, New, Out: Shape, At>(
        &self,
        axis: A,
        before: usize,
        after: usize,
        border: Border,
        new: impl NamesAxis<New, At>,
    ) -> Tensor<Out, E, D>
    where
        Self: ReplacesAxis<A, New, Out, At>,
    {
        let x = self.named("pad_with_as");
        x.gives(x.pad_with(Axes::of(axis), before, after, border, Some(Axes::of(new))))
    }
}
