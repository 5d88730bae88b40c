//! Reading and adding at positions that an array gives, and finding such positions.

mod add;
mod gather;
mod half_precision;
mod nonzero;
mod pairing;
mod scatter;

pub(crate) use gather::gather;
pub(crate) use nonzero::nonzero;
pub(crate) use pairing::require_indices;
pub(crate) use scatter::scatter_add;
