//! Asking for derivatives, and changing how they are found.

mod check;
mod custom_rule;
mod directional;
mod gradients;
mod guard;
pub(crate) mod jacobian;
mod recompute;
mod tensors;

use crate::named::{fail, raise_deferred};
pub use check::check_gradients;
pub use directional::{jvp, vjp};
pub use gradients::{Gradients, enable_grad, no_grad};
pub(crate) use guard::{check_outline, guarded};
pub use jacobian::{hessian, jacobian, jacobian_each};
pub use recompute::recompute;
pub(crate) use recompute::recomputed;
pub(crate) use tensors::{Tensors, typed, untyped};

/// Unwraps what a pass has given, or panics at the user's line.
#[track_caller]
fn passed<T>(op: &str, result: shapewise_kernels::Result<T>) -> T {
    match result {
        Ok(value) => value,
        Err(cause) => {
            raise_deferred(&cause);
            fail(op, cause)
        }
    }
}
