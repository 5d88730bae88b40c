//! Operations of your own.
//!
//! Implement [`ElementWise`] for a function of one or two elements, and [`AlongAxis`] for an operation on the rows along
//! one axis. Either then works on every type of float, at every rank and in every layout, with the library's errors and
//! its [audit](crate::audit()). [`check_gradients`](crate::check_gradients) tests its rules.

pub(crate) mod along_axis;
pub(crate) mod element_wise;
mod rows;

pub use crate::fuse::{Condition, Formula};
pub use along_axis::{Along, AlongAxis, Rows};
pub use element_wise::ElementWise;
pub(crate) use element_wise::{Zips, erased};
