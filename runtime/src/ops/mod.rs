//! The operations, a folder to each family.
//!
//! In a folder, `mod.rs` has the methods of `Tensor`, whose where-clauses are shape rules. `rules.rs` has the rules that
//! only this family needs, and `named.rs` its run-time checks. `op.rs` works by position, and has the derivatives.

pub(crate) mod attention;
pub(crate) mod autocast;
pub(crate) mod convolution;
pub(crate) mod counting;
pub(crate) mod create;
pub(crate) mod cross;
pub(crate) mod cumprod;
pub(crate) mod cumsum;
pub(crate) mod dot;
pub(crate) mod elementwise;
pub(crate) mod fourier;
pub(crate) mod grid_sample;
pub(crate) mod index;
pub(crate) mod join;
pub(crate) mod linalg;
pub(crate) mod loss;
pub(crate) mod order;
pub(crate) mod packed;
pub(crate) mod random;
pub(crate) mod ranks;
pub(crate) mod reduce;
pub(crate) mod repeat;
pub(crate) mod resize;
pub(crate) mod rotary;
pub(crate) mod running;
pub(crate) mod scatter;
pub(crate) mod search;
pub(crate) mod shard;
pub(crate) mod softmax;
pub(crate) mod statistics;
pub(crate) mod triangle;
pub(crate) mod view;
pub(crate) mod write;
