//! The untyped core: every operation by axis position, with its gradient.
//!
//! The typed layer turns names into positions and checks sizes and devices before it calls in here. Nothing in
//! this module touches elements: all work goes through the kernels, so it runs on whichever device holds the data.

#![forbid(unsafe_code)]

mod attention;
mod backward;
mod chain;
mod convolution;
mod create;
mod derivative;
mod dot;
mod expr;
mod fused;
mod graph;
mod index;
mod linalg;
mod normalize;
mod parameter;
mod product;
#[cfg(test)]
mod random_programs;
mod raw;
mod reduce;
mod spread;
mod structure;
#[cfg(test)]
mod tests;
mod unused;
mod view;
mod write;

pub(crate) use backward::{BackwardError, Grads};
pub(crate) use convolution::Sliding;
pub(crate) use create::Stream;
pub(crate) use expr::{Expr, wide};
pub(crate) use graph::{GradState, live_nodes, no_grad};
pub(crate) use parameter::Watch;
pub(crate) use raw::Raw;
pub(crate) use view::inverse;
