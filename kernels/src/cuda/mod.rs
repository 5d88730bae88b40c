//! The CUDA back end.
//!
//! Each GPU has one stream, shared by all threads, on which memory is allocated, used and freed in
//! order. Calls return once their work is queued. Only a copy to the host waits, and so do the kernels
//! that can refuse their data, in order to report it. A check of indices can instead be left for the next read.

mod attention;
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

pub(crate) use attention::{attention, attention_gradients, repair_product, trace_attention};
pub(crate) use blame::defer_checks;
pub(crate) use checks::listened_check;
pub(crate) use fill::{copy, fill, iota, random};
pub(crate) use fused::{map_into, map_reduce};
pub(crate) use gpu::{check, count, is_present, live_bytes, set_tf32, synchronize};
pub(crate) use index::{gather, require_indices};
pub use kernel::Kernel;
pub(crate) use linalg::{cholesky, matmul, mend_product, solve};
pub(crate) use memory::{Memory, allocate, allocate_page_locked};
pub(crate) use replay::{replay, replayed_launches};
pub(crate) use rows::{arg_reduce, cumsum, normalize, normalize_gradient, softmax};
pub(crate) use scatter::scatter_add;
pub(crate) use screen::screen;
pub(crate) use sort::argsort;
pub(crate) use transfer::transfer;
