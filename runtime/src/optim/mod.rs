//! Optimisers, learning-rate schedules and checkpoints.
//!
//! ```
//! use shapewise::prelude::*;
//!
//! axes! { N, In = 1, Out = 1 }
//!
//! let (x, y) = (tensor!([N, In] = [[1.0], [2.0], [3.0]]), tensor!([N, Out] = [[3.0], [6.0], [9.0]]));
//! let mut line = nn::Linear::new(In, Out, &mut seeded(0));
//! let mut optimizer = optim::Sgd::new(0.05).momentum(0.9);
//! for _ in 0..300 {
//!     let mut grads = line.forward(&x).mse(&y).backward();
//!     grads.clip_norm(10.0);
//!     optimizer.step(&mut line, &grads);
//! }
//! assert_close!(line.weight(), tensor!([Out, In] = [[3.0]]));
//! ```
//!
//! The updates and the defaults are PyTorch's. There is no `zero_grad`: gradients are a value that `backward` returns.

mod checkpoint;
mod clip;
mod conditional_step;
mod methods;
mod optimizer;
mod rule;
mod scaler;
mod schedule;
mod screen;
mod spread;
mod stepper;

pub use checkpoint::{checkpoint, resume};
pub use methods::{Adam, AdamW, Sgd};
pub use optimizer::Optimizer;
pub use scaler::LossScaler;
pub use schedule::{LearningRate, Schedule};
