//! Reading and adding at positions that an array gives, and finding such positions.

mod add;
mod gather;
mod half_precision;
mod nonzero;
mod pairing;
mod pick;
mod repeat;
mod scatter;
mod search;

pub(crate) use gather::gather;
pub(crate) use nonzero::nonzero;
pub(crate) use pairing::require_indices;
pub(crate) use repeat::repeated_positions;
pub(crate) use scatter::{scatter_add, scatter_pick};
pub(crate) use search::search_sorted;
