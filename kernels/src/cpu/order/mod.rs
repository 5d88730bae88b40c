//! Kernels that depend on the order along an axis. They handle elements as bits, and so have a loop for each width and
//! not for each type.

mod bytes;
mod extend;
mod extreme;
mod flip;
mod insertion;
pub(super) mod keys;
mod radix;
mod roll;
mod running;
mod select;
mod sort;
mod top;
mod triangle;

pub(crate) use bytes::sort_bytes;
pub(crate) use extend::extend;
pub(crate) use extreme::arg_reduce;
pub(crate) use flip::flip;
pub(crate) use roll::roll;
pub(crate) use running::{running_extremes, running_positions};
pub(crate) use select::rank_positions;
pub(crate) use sort::argsort;
pub(super) use sort::{Spread, least_first, sort_positions};
pub(crate) use top::top_positions;
pub(crate) use triangle::triangle;
