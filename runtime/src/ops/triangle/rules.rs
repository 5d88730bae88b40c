//! The rule of triangles.

use crate::AxisName;
use crate::shape::After;
use crate::shape::rules::{Drops, HasShape, TakesAxis, sealed};

/// The tensor has the axes `A` and `Second`, of any sizes.
pub trait HasTwoAxes<A, Second, At>: TakesAxis<A> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, A, Name, Second, Others, I> HasTwoAxes<A, Second, (Name, Others, I)> for T
where
    A: AxisName<NamedAxis = Name>,
    After<Name, S>: Drops<After<Name, After<Second, (Name, Second)>>, Others, I>,
{
    sealed!(impl);
}
