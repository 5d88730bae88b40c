//! The CUDA back end.
//!
//! Each GPU has one stream, shared by all threads, on which memory is allocated, used and freed in
//! order. Calls return once their work is queued. Only a copy to the host waits, and so do the kernels
//! that can refuse their data, in order to report it. A check of indices can instead be left for the next read.

mod attention;
mod backend;
mod blame;
mod blas;
mod cache;
mod checks;
mod command;
mod fill;
mod folders;
mod fused;
mod gpu;
mod graph;
mod index;
mod kernel;
mod launch;
mod library;
mod linalg;
mod memory;
mod nvrtc;
mod peer;
mod replay;
mod rows;
mod scatter;
mod screen;
mod sort;
mod source;
mod transfer;

pub(crate) use attention::{attention, repair_product};
pub(crate) use backend::Cuda;
pub(crate) use fill::{copy, fill, iota, random};
pub(crate) use fused::{map_into, map_reduce};
pub(crate) use gpu::{count, is_present};
pub(crate) use index::{gather, require_indices};
pub use kernel::Kernel;
pub(crate) use linalg::{cholesky, matmul, solve};
pub(crate) use memory::Memory;
pub(crate) use rows::{arg_reduce, cumsum, normalize, softmax};
pub(crate) use scatter::scatter_add;
pub(crate) use sort::argsort;
