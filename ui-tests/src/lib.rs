//! The pages of the book as doctests, so that `cargo test` compiles and runs the Rust that is written in them.

pub mod cases;

#[cfg(doctest)]
include!(concat!(env!("OUT_DIR"), "/pages.rs"));

#[cfg(doctest)]
#[doc = include_str!("../../README.md")]
mod readme {}
