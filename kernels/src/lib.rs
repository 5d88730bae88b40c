//! The CPU and CUDA kernels of shapewise. This crate is internal: depend on `shapewise` instead.
//!
//! Axes here are positions, never names. Every kernel reads its operands in place, whatever their [`Layout`],
//! and returns a fresh row-major [`Array`].
//!
//! # Meaning
//!
//! - `f16` and `bf16` compute and accumulate in `f32`, and round on store and at an [`Instr::Cast`].
//! - Integers wrap. Division truncates, and a remainder takes the dividend's sign. A zero divisor is an error.
//!   A negative power truncates too: it is 0 unless the base is 1 or -1.
//! - A shift by a negative count, or by the width of the type or more, shifts every bit out.
//! - A cast to a float rounds once, to nearest.
//! - A cast from a float saturates (NaN gives 0), one between integers wraps, and one to `bool` is `!= 0`.
//! - NaN propagates through minimum, maximum and ReLU. Its sign is 0, as in PyTorch.
//! - Results never depend on the number of threads.

mod array;
mod backend;
mod cpu;
#[cfg(feature = "cuda")]
pub mod cuda;
#[cfg(not(feature = "cuda"))]
#[path = "cuda/absent.rs"]
mod cuda;
mod custom;
mod dims;
mod dtype;
mod error;
mod foreign;
mod function;
mod handle;
mod layout;
mod live_bytes;
mod ops;
mod packing;
mod place;
pub mod plan;
mod pool;
pub mod processes;
mod program;
mod rounding;
mod screen_batch;
mod storage;
mod sync;

pub use array::Array;
pub use cpu::{Isa, random_bits, set_threads, threads, with_wide_vectors};
pub use custom::{Custom, Function, MAX_CONSTANTS, Slopes};
pub use dims::{AxisSet, Dims, MAX_RANK};
pub use dtype::{DType, Element, Scalar};
pub use error::{Error, Result, warn};
pub use foreign::{Foreign, Loan};
pub use function::{Binary, Reduce, Unary};
pub use layout::Layout;
pub use ops::*;
pub use packing::{Packing, ParsePackingError};
pub use place::Place;
pub use program::{Excerpt, Instr, MAX_INPUTS, MAX_STEPS, Program, Reg};
