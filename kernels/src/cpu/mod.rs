//! The CPU back end. Its entry points trust the checks made in [`crate::ops`].
//!
//! Elements are computed on as one of a few [`number::Number`] types. Work is cut into tiles that stay in the caches.
//! An operand that a loop cannot read where it lies is copied a tile at a time by [`grid::transfer`].

mod ahead;
mod along;
mod attention;
mod backend;
mod convert;
mod copy;
mod cross;
mod factor;
#[cfg(feature = "fft")]
mod fourier;
mod fused;
mod grid;
mod groups;
mod index;
mod lines;
mod math;
mod normalize;
mod number;
mod order;
mod packed;
mod parallel;
mod pattern;
mod prefetch;
mod product;
mod random;
mod recurrence;
mod resize;
mod rotation;
mod rows;
mod runs;
mod sampling;
mod scan;
mod screen;
mod simd;
mod sliding;
mod softmax;
mod streaming_stores;
#[cfg(target_arch = "x86_64")]
mod transpose;
mod walk;

pub(crate) use along::along_axis;
pub(crate) use attention::{attention, kept_weights};
pub(crate) use backend::Cpu;
pub(crate) use copy::{copy, fill};
pub(crate) use factor::{cholesky, decompose, determinant, matrix_exp, solve, solve_triangular};
pub(crate) use fused::{map_into, map_many, map_reduce};
pub(crate) use index::{
    gather, nonzero, repeated_positions, require_indices, scatter_add, scatter_pick, search_sorted,
};
pub(crate) use normalize::normalize;
pub(crate) use number::held;
pub(crate) use order::{arg_reduce, argsort, running_positions};
pub(crate) use packed::{expand_packed, packed_product, take_packed};
pub(crate) use parallel::split;
pub use parallel::{set_threads, threads};
pub(crate) use pattern::iota;
pub(crate) use product::matmul;
pub(crate) use random::random;
pub use random::random_bits;
pub(crate) use resize::resize;
pub(crate) use rotation::rotate;
pub(crate) use scan::cumsum;
pub(crate) use screen::screen;
pub use simd::{Isa, with_wide_vectors};
pub(crate) use softmax::softmax;
