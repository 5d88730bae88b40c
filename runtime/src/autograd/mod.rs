//! Values without axis names, the graph that records their operations, and the passes that differentiate it.
//!
//! An operation computes its result, and hands it to [`record`] with an [`Op`], which holds its rules. Rules are written
//! in other operations, so a pass that is itself recorded gives a derivative that can be differentiated again.

mod across;
mod aside;
mod backward;
mod buckets;
mod forward;
mod frontier;
mod grads;
mod graph;
mod op;
mod parameter;
mod path;
mod precision;
mod primitives;
mod raw;
mod recording;
mod rerun;
mod switch;

pub use across::Collective;
pub use aside::Note;
pub use backward::observe_rules;
pub use forward::Tangents;
pub use frontier::Sink;
pub use grads::{Grads, MissingGradient};
pub use graph::{GradState, Node, Outline, live_nodes};
pub use op::{InputSet, Op, Saved, Saves, record};
pub use parameter::Watch;
pub use path::Path;
pub use precision::{rounding, with_rounding};
pub use primitives::{inverse, is_identity, wide};
pub use raw::Raw;
pub use recording::Recording;
pub use rerun::{Draws, is_rerun, repeatable};
pub use switch::{grad_enabled, no_grad, with_grad};
