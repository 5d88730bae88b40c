//! Axes that hold separate samples.
//!
//! No bound on an axis's type can tell that it is marked, since a generic `N: Axis` may be mixed and any axis may be
//! `N`. So the mark is on the value: `axes!` declares a marked `B` as a type, and as a constant of another type.

use super::{Axis, AxisName, AxisNames};
use std::fmt;
use std::marker::PhantomData;

/// What the name of an axis stands for as an argument, if [`axes!`](crate::axes) marks it `#[independent]`.
///
/// Operations that keep its positions apart take it as they take any axis. Those that mix positions, such as a softmax,
/// a scan or a reduction, refuse it unless the call says [`across`].
///
/// ```compile_fail,E0277
/// # use shapewise::prelude::*;
/// axes! { #[independent] B, Class = 10 }
/// let logits = zeros((B::of(32), Class));
/// let probabilities = logits.softmax(B);
/// ```
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct Independent<A>(PhantomData<A>);

impl<A> Independent<A> {
    #[doc(hidden)]
    pub const __NEW: Self = Self(PhantomData);
}

impl<A: Axis> fmt::Debug for Independent<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        A::AXIS.fmt(f)
    }
}

#[diagnostic::do_not_recommend]
impl<A: Axis> AxisName for Independent<A> {
    type NamedAxis = A;
}

#[diagnostic::do_not_recommend]
impl<A: Axis> AxisNames for Independent<A> {
    type NamedShape = (A,);
    type Unmarked = A;
    type Names = A;
    type MarkedOr<Other> = A;

    fn __unmarked(self) -> A {
        A::AXIS
    }
}

/// Says that an operation is meant to mix the samples of an [independent](Independent) axis.
///
/// It takes one axis or a list, and leaves an axis that is not marked as it is.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { #[independent] B, T }
/// let rewards = tensor!([B, T] = [[1.0, 2.0], [3.0, 6.0]]);
/// let advantages = tensor!(rewards - rewards.mean(across(B)));
/// assert_eq!(advantages.to_vec(), [-1.0, -2.0, 1.0, 2.0]);
/// assert_eq!(tensor!(rewards.max([across(B), T])).item(), 6.0);
/// ```
#[must_use]
pub fn across<L: AxisNames<Unmarked = Out>, Out>(axes: L) -> Out {
    axes.__unmarked()
}
