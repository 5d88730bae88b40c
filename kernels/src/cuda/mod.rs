//! The CUDA back end.
//!
//! Each GPU has one stream, shared by all threads, on which memory is allocated, used and freed in
//! order. Calls return once their work is queued. Only a copy to the host waits, and so do the kernels
//! that can refuse their data, in order to report it. A check of indices can instead be left for the next read.

// Each module uses only those declared before it, which goes for the methods that they add to `Gpu` too. The blank
// lines keep rustfmt from sorting them.

mod driver;

// What a `Gpu` is made of.
mod headers;
mod source;

mod kernel;

mod deferred_errors;

mod check_slots;

// An open device, and then what can be done with one.
mod gpu;

mod memory;

mod download;
mod peer;
mod replay;

mod checks;
mod cubin_cache;

mod launch;

mod transfer;

mod status;

#[cfg(feature = "mpi")]
pub(crate) mod ring;

// The kernels.
mod fused;

mod fill;

mod fourier;
mod index;
mod linalg;
mod resize;
mod rotation;
mod rows;
mod screen;
mod sort;

mod attention;
mod order;
mod packed;
mod scatter;

// All of the above as a `Backend`.
mod backend;

pub(crate) use attention::{attention, kept_weights};
pub(crate) use backend::Cuda;
pub(crate) use driver::api::is_present;
pub(crate) use fill::{copy, fill, iota, random};
pub(crate) use fused::{map_into, map_many, map_reduce};
pub(crate) use gpu::count;
pub(crate) use index::{gather, require_indices};
pub use kernel::Kernel;
pub(crate) use linalg::{cholesky, decompose, determinant, matmul, matrix_exp, solve, solve_triangular};
pub(crate) use memory::Memory;
pub(crate) use order::{running_positions, scatter_pick, search_sorted};
pub(crate) use packed::{expand_packed, packed_product, take_packed};
pub(crate) use resize::resize;
pub(crate) use rotation::rotate;
pub(crate) use rows::{along_axis, arg_reduce, cumsum, normalize, softmax};
pub(crate) use scatter::scatter_add;
pub(crate) use sort::argsort;
