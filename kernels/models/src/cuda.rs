//! What the kernels' files name of the CUDA back end.

/// No value of this type exists.
pub(crate) enum Memory {}
