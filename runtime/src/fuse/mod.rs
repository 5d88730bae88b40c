//! Element-wise chains, which run as one kernel, and the writes that store them.

mod call;
mod chain;
mod composed;
mod derivative;
mod expr;
mod formula;
mod op;
mod rules;
mod run;
mod write;

pub(crate) use call::warn_of_round_trip;
pub use expr::Expr;
pub use formula::{Condition, Formula};
pub(crate) use formula::{Tape, Term};
pub(crate) use write::own_in_layout;
