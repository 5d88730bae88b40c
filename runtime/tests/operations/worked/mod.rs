//! The two operations that the book works through.

mod mish;
mod returns;
