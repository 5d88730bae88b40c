//! The two operations that the book works through.

mod log_sigmoid;
mod returns;
