//! Layers, and [`Module`] for the models that are built from them.
//!
//! A layer maps the axes that its type names, and passes all others through, so one layer serves any rank.
//!
//! ```
//! use shapewise::prelude::*;
//!
//! axes! { B, T, Joint = 6, Hidden = 16 }
//!
//! #[derive(Module)]
//! struct Policy {
//!     first: nn::Linear<Joint, Hidden>,
//!     second: nn::Linear<Hidden, Joint>,
//! }
//!
//! impl Policy {
//!     fn forward<N: Axis>(&self, seen: &Tensor![N, Joint]) -> Tensor![N, Joint] {
//!         self.second.forward(&self.first.forward(seen).tanh())
//!     }
//! }
//!
//! let rng = &mut seeded(0);
//! let mut policy = Policy { first: nn::Linear::new(Joint, Hidden, rng), second: nn::Linear::new(Hidden, Joint, rng) };
//! let (seen, wanted) = (randn((B::of(32), Joint), rng), zeros((B::of(32), Joint)));
//! let mut optimizer = optim::Adam::new(0.01);
//! for _ in 0..100 {
//!     let loss = policy.forward(&seen).mse(&wanted);
//!     optimizer.step(&mut policy, &loss.backward());
//! }
//! assert!(policy.forward(&seen).mse(&wanted).item() < 0.001);
//!
//! // `lift` gives a layer of your own any rank.
//! let rollout: Tensor![B, T, Joint] = zeros((B::of(2), T::of(5), Joint)).lift(Joint, |x| policy.forward(x));
//! ```
//!
//! Layers start as `f32` on the CPU, initialised as PyTorch's are, and name their tensors as PyTorch's do. `cast`
//! gives another element type, and [`Module::move_to`] another device. A layer's device is checked at run time, also
//! against a pinned tensor.

#![allow(
    clippy::multiple_bound_locations,
    reason = "a compile error quotes the shape rule, so that stands alone"
)]

mod absent;
pub(crate) mod arguments;
pub(crate) mod attention;
mod batch_norm;
mod cache;
mod containers;
mod conv_transpose;
mod convolution;
mod dropout;
mod embedding;
pub(crate) mod field;
mod filter;
mod follow;
mod group_norm;
mod layer;
mod linear;
mod matrix;
mod mode;
mod module;
mod norm;
mod parameter;
mod recomputed;
pub(crate) mod recurrent;
pub(crate) mod rules;
mod sampler;
pub(crate) mod setting;
pub(crate) mod storage;
mod unfilled;
pub(crate) mod walk;
mod weight;

#[doc(hidden)]
pub use absent::*;
pub use attention::{Heads, MultiHeadAttention, Projections, TransformerBlock};
pub use batch_norm::BatchNorm;
pub use cache::KvCache;
pub use conv_transpose::{ConvTranspose1d, ConvTranspose2d, ConvTranspose3d};
pub use convolution::{Conv1d, Conv2d, Conv3d};
pub use dropout::Dropout;
pub use embedding::Embedding;
pub use filter::{Kernel, KernelD, KernelH, KernelW, PerGroup};
pub use group_norm::GroupNorm;
pub use layer::{Function, Gelu, Layer, Relu, Sequential, Sigmoid, Silu, Tanh};
pub use linear::Linear;
pub use mode::Mode;
pub use module::Module;
pub use norm::{LayerNorm, RmsNorm};
pub use parameter::Parameter;
pub use recomputed::Recomputed;
pub use recurrent::{
    Below, BothWays, Direction, Gates, Gru, GruCell, Layers, Lstm, LstmCell, LstmState, OneWay, Ways,
};
pub use sampler::Sampler;
/// Implements [`Module`](trait@Module) for a struct or an enum. The trait's page lists the attributes.
pub use shapewise_macros::Module;
pub use storage::{LoadOptions, Skipped};
