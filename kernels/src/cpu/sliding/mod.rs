//! Convolution and pooling, with their gradients. No window is ever unfolded.
//!
//! An image has planes, rows and columns. A window along fewer than three axes sees one plane, and perhaps one row.
//!
//! The result is cut into tiles. What a tile reads is copied into a small stage, padded and widened, where each tap of
//! the window is at a constant offset. The innermost loops see only stages and tables of offsets, so they serve
//! every window, layout and element type.
//!
//! The lanes of a vector hold channels of the result where a group has enough of them. Otherwise they hold parts that
//! do not mix: groups, items of the batch, or bands of one image.
//!
//! The gradient of the input is gathered too. With a stride of `s`, its positions form cells of `s` phases, and each
//! phase is a window of stride 1 over the result's gradient, with a share of the taps.

mod bin_loops;
mod bins;
mod boxes;
mod cells;
mod chains;
mod convolve;
mod filters;
mod frame;
mod places;
mod plan;
mod pool;
mod pool_loops;
mod reach;
mod rows;
mod stage;
mod tables;
mod tiling;
mod weight_gradient;

pub(crate) use bins::pool_bins;
pub(crate) use convolve::convolve;
pub(crate) use pool::pool;
pub(crate) use weight_gradient::weight_gradient;
