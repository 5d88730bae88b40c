//! Tensors whose axes have names that the compiler checks.
//!
//! Declare axes with [`axes!`], write types with [`Tensor!`], and compute inside [`tensor!`]. Every operation is a
//! method of [`Tensor`](struct@Tensor).
//!
//! ```
//! use shapewise::prelude::*;
//!
//! axes! { B, In = 4, Out = 2 }
//!
//! fn layer(x: &Tensor![B, In], weight: &Tensor![Out, In], bias: &Tensor![Out]) -> Tensor![B, Out] {
//!     tensor!((x.dot(weight, In) + bias).relu())
//! }
//!
//! let y = layer(&ones((B::of(3), In)), &ones((Out, In)), &arange(Out));
//! assert_eq!(y.select(B, 0).to_vec(), [4.0, 5.0]);
//! ```
//!
//! An axis is its name. Equal sizes never make two axes the same, size 1 does not stretch, and no axis appears or
//! disappears unless the code names it.
//!
//! The loops are compiled once, in this crate's dependencies. For fast debug builds, add this to your `Cargo.toml`:
//!
//! ```toml
//! [profile.dev.package."*"]
//! opt-level = 3
//! ```
#![deny(unsafe_code)]

// Each module uses only those above it, which a test holds them to.
mod error;

mod macros;

mod shape;

mod autograd;

mod fuse;

mod named;

mod tensor;

mod diagram;

mod ops;

mod derivatives;

mod checks;

pub mod custom;

mod expand;

mod files;

pub mod nn;

pub mod optim;

mod batches;
mod interop;
mod metrics;
pub mod processes;
pub mod rules;
mod training_habits;

// These work by position, which only this crate can.
#[cfg(test)]
#[path = "../tests/engine/mod.rs"]
mod engine_tests;

pub use batches::{Batches, Dataset, batches};
pub use checks::{assert_causal, assert_ignores_padding, assert_independent};
pub use derivatives::{
    Gradients, check_gradients, enable_grad, hessian, jacobian, jacobian_each, jvp, no_grad, recompute, vjp,
};
pub use diagram::Diagram;
pub use error::{Error, ErrorKind, Result};
pub use files::{
    AnyTensor, Archive, ArchiveWriter, Entry, load_npy, load_npy_any, load_npy_cast, load_npy_sized, save_npy,
};
pub use half::{bf16, f16};
#[cfg(not(doc))]
pub use macros::Tensor;
pub use metrics::{Metrics, live_graph_nodes};
pub use named::audit::{Audit, AuditStep, Finding, FindingKind, audit};
pub use ops::attention::settings::Attend;
pub use ops::autocast::autocast;
pub use ops::convolution::settings::{Conv, Pool, RunTimeConv, RunTimePool};
pub use ops::create::functions::{
    arange, causal_mask, eye, full, hann_window, index, linspace, ones, rand, randint, randn, randperm, zeros,
};
pub use ops::create::on_device::Constructors;
pub use ops::elementwise::operators::Operand;
pub use ops::fourier::settings::{FftNorm, Stft};
pub use ops::grid_sample::settings::SampleBy;
pub use ops::join::{Border, concat, stack};
pub use ops::linalg::Triangular;
pub use ops::loss::settings::{BinaryCrossEntropy, CrossEntropy};
pub use ops::packed::Packed;
pub use ops::random::{Rng, seeded};
pub use ops::ranks::settings::Quantile;
pub use ops::resize::settings::ResizeBy;
pub use ops::rotary::settings::RotarySettings;
pub use ops::scatter::settings::ScatterBy;
pub use ops::write::ViewMut;
pub use shape::Shape;
pub use shape::axis::{
    Axis, AxisArg, AxisList, AxisName, AxisNames, Extent, FixedAxis, Independent, Measured, One, Rest, Shard,
    SizedAxis, Twin, across,
};
pub use shape::rules::{Joins, Resizable, SameSize, Splits, Squeezable};
pub use shapewise_kernels::{DType, Packing, ParsePackingError, set_threads, threads};
pub use tensor::Tensor;
pub use tensor::device::{Cpu, Cuda, Device, Placement};
pub use tensor::element::{Arithmetic, Element, Float, Integer, Number};

/// Names that appear in compile errors. Never write them: they may change in any release.
// The compiler prints a short name only for an item that has a visible path.
pub mod diagnostics {
    pub use crate::shape::axis::{Dim, NoParts, ProductOf, ShardName, SumOf};
    pub use crate::shape::rules::{AllSizes, At, TwoAxes};
    pub use crate::shape::size::{Fixed, RunTime};
}

/// What the macros expand to. It is not public API, and may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::expand::*;
    pub use crate::nn::field::{Field, Unchecked};
    pub use crate::nn::walk::{Shared, Unique, Visits};
}

/// Everything that a model needs: `use shapewise::prelude::*;`.
pub mod prelude {
    #[doc(hidden)]
    pub use crate::expand::messages::*;
    pub use crate::nn::{self, Mode, Module};
    pub use crate::ops::attention::settings::Attend;
    pub use crate::ops::grid_sample::settings::SampleBy;
    pub use crate::ops::resize::settings::ResizeBy;
    pub use crate::ops::rotary::settings::RotarySettings;
    pub use crate::ops::scatter::settings::ScatterBy;
    pub use crate::optim::{self, Optimizer};
    #[doc(hidden)]
    pub use crate::training_habits::in_scope::*;
    pub use crate::{
        AnyTensor, Archive, ArchiveWriter, Arithmetic, Axis, Constructors, Conv, Cpu, Cuda, Device, Element,
        Extent, FixedAxis, Float, Gradients, Integer, Joins, Metrics, One, Packed, Packing, Placement, Pool,
        Resizable, Rest, Rng, RunTimeConv, RunTimePool, SameSize, Shape, Shard, SizedAxis, Splits,
        Squeezable, Tensor, Twin, across, arange, assert_causal, assert_close, assert_ignores_padding,
        assert_independent, audit, autocast, axes, batches, bf16, causal_mask, concat, enable_grad, eye, f16,
        full, hessian, index, jacobian, jacobian_each, jvp, linspace, live_graph_nodes, load_npy, no_grad,
        ones, rand, randint, randn, randperm, recompute, save_npy, seeded, stack, tensor, vjp, zeros,
    };
}
