//! The rule of rotary positions.

use crate::shape::After;
use crate::shape::rules::{Covers, HasShape, sealed};

/// The tensor has each axis of the positions `R`, beside the axis of features that `Earlier` found.
pub trait PlacedBy<R, Earlier, At> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape, R, Name, Others, Extra, I, J> PlacedBy<R, (Name, I, Others), (Extra, J)> for T
where
    After<I, Others>: Covers<R, Extra, J>,
{
    sealed!(impl);
}
