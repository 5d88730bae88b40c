//! NVIDIA's libraries and the objects that they hand out. Nothing here knows one of our kernels from another.

// Each module uses only those declared before it. The blank lines keep rustfmt from sorting them.

mod library;

pub(super) mod api;

mod install_paths;

mod search;

pub(super) mod cublas;
#[cfg(feature = "mpi")]
pub(super) mod nccl;
pub(super) mod nvrtc;

pub(super) mod context;

pub(super) mod command;

mod graph;

pub(super) mod queue;

pub(super) mod event;

pub(super) mod uploads;
