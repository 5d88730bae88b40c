//! Element-wise chains, which run as one kernel, and the writes that store them.

mod chain;
mod derivative;
mod expr;
mod op;
mod run;
mod write;

pub use expr::Expr;
