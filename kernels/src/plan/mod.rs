//! Pure planning that the back ends share: loop order, matrix strides and the taps of a resize. Nothing here touches memory.

#[cfg(any(test, feature = "cuda"))]
pub mod cuda;
mod loops;
mod product;
mod taps;

pub use loops::{Lookup, merge_axes, offset_at, sort_axes};
pub use product::{Matrix, Product};
pub use taps::{CUBIC_SLOPE, Filter, Interpolation, Stretch, Tap, Taps};
