//! The shape rules of sharding and gathering.

use crate::shape::After;
use crate::shape::axis::Group;
use crate::shape::rules::{Becomes, HasShape, Replace, TakesAxis, prerequisite, sealed};
use crate::{AxisName, Shard};

/// The tensor has the axis `A`, and `G` is a [`Group`]. `Out` is the tensor's shape with `Shard<A, G>` in that place.
pub trait ShardsAxis<A, G, Out, At>: TakesAxis<A> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, A, G, Name, Others, Checked, Out, I>
    ShardsAxis<A, G, Out, (Name, I, (Others, Checked))> for T
where
    A: AxisName<NamedAxis = Name>,
    After<Name, S>: Replace<Name, (), Others, I>,
    After<Others, G>: IsGroup<Checked>,
    After<Checked, S>: Replace<Name, (Shard<Name, G>,), Out, I>,
{
    sealed!(impl);
}

/// The tensor has the axis `A`, which is a [`Shard`]. `Out` is its shape with the whole axis in that place.
pub trait GathersAxis<A, Out, At>: TakesAxis<A> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, A, Name, Whole, Others, Found, Out, I>
    GathersAxis<A, Out, (Name, I, (Others, Whole, Found))> for T
where
    A: AxisName<NamedAxis = Name>,
    After<Name, S>: Replace<Name, (), Others, I>,
    After<Others, Name>: IsShard<Whole>,
    After<Whole, S>: Replace<Name, (Whole,), Found, I>,
    Found: Becomes<Out>,
{
    sealed!(impl);
}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a sharded axis",
    label = "every process already has all of it",
    note = "this takes a shard, such as `Shard<B>`; to look positions up, as PyTorch's `gather` does, use `take`",
    note = "error index: sharded-axis"
)]
pub trait IsShard<Whole> {}
#[diagnostic::do_not_recommend]
impl<A, G> IsShard<A> for Shard<A, G> {}

#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a group of processes",
    label = "the argument after this axis is a group",
    note = "the groups are `World`, `Outer` and `Inner`, in `shapewise::processes`",
    note = "error index: sharded-axis"
)]
pub trait IsGroup<Checked> {}
prerequisite!(IsGroup<> if Group);
