//! Asking for gradients.

use crate::engine::{self, BackwardError, Grads};
use crate::named::raise_deferred;
use crate::rules::IsScalar;
use crate::{Element, Error, ErrorKind, Float, Placement, Result, Shape, Tensor};
use std::fmt;

/// The gradients from one [`backward`](Tensor::backward) pass.
#[must_use = "`backward` returns the gradients, and stores them nowhere else"]
pub struct Gradients(pub(crate) Grads);

/// Runs `f` without recording anything for a backward pass, on this thread.
///
/// ```
/// # use shapewise::prelude::*;
/// let w = tensor!([] = 3.0).requires_grad();
/// assert!(!no_grad(|| w.square()).is_tracked());
/// ```
pub fn no_grad<R>(f: impl FnOnce() -> R) -> R {
    engine::no_grad(f)
}

impl<S: Shape, E: Element, D: Placement> Tensor<S, E, D> {
    /// Marks this tensor, and the clones made of it from now on, as one whose gradient is wanted.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { F = 2 }
    /// let w = tensor!([F] = [1.0, 3.0]).requires_grad();
    /// let gradient: Tensor![F] = tensor!(w.square().sum(F)).backward().of(&w);
    /// assert_eq!(gradient.to_vec(), [2.0, 6.0]);
    /// ```
    pub fn requires_grad(self) -> Self
    where
        E: Float,
    {
        Self::from_raw(self.raw.requires_grad())
    }

    /// The same elements, outside any graph: no gradient flows back through the result.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// let w = tensor!([] = 3.0).requires_grad();
    /// assert_eq!(tensor!(w * w.detach()).backward().of(&w).item(), 3.0);
    /// ```
    pub fn detach(&self) -> Self {
        Self::from_raw(self.raw.detach())
    }

    /// The gradients of this scalar with respect to every marked tensor that it was computed from.
    ///
    /// The values that were saved for this pass are freed as it goes.
    ///
    /// # Panics
    ///
    /// If no marked tensor leads here, or an earlier pass has already been through the same graph.
    #[track_caller]
    pub fn backward(&self) -> Gradients
    where
        S: IsScalar,
        E: Float,
    {
        match self.raw.backward() {
            Ok(grads) => Gradients(grads),
            Err(why) => {
                if let BackwardError::Kernel(cause) = &why {
                    raise_deferred(cause);
                }
                self.named("backward").fail(why)
            }
        }
    }
}

impl Gradients {
    /// The gradient of a marked tensor, with that tensor's axes. It is the same for every clone of the tensor.
    ///
    /// # Panics
    ///
    /// Where [`try_of`](Self::try_of) gives an error.
    #[track_caller]
    pub fn of<S: Shape, E, D>(&self, tensor: &Tensor<S, E, D>) -> Tensor<S, E, D> {
        match self.try_of(tensor) {
            Ok(gradient) => gradient,
            Err(why) => tensor.named("of").fail(why),
        }
    }

    /// Like [`of`](Self::of), for a tensor that the loss may not depend on.
    ///
    /// # Errors
    ///
    /// If the tensor was not marked, or the pass did not reach it. The message says which.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// let (used, unused) = (tensor!([] = 3.0).requires_grad(), tensor!([] = 4.0).requires_grad());
    /// let grads = used.square().backward();
    /// assert_eq!(grads.try_of(&used).unwrap().item(), 6.0);
    /// assert_eq!(grads.try_of(&unused).unwrap_err().kind(), shapewise::ErrorKind::Gradient);
    /// ```
    pub fn try_of<S: Shape, E, D>(&self, tensor: &Tensor<S, E, D>) -> Result<Tensor<S, E, D>> {
        let sizes = || tensor.named("of").sizes();
        let gradient = self
            .0
            .get(&tensor.raw)
            .map_err(|why| Error::new(ErrorKind::Gradient, format!("no gradient for {}: {why}", sizes())))?;
        // An accumulated gradient may be wider than its tensor.
        gradient.cast(tensor.raw.dtype()).map(Tensor::from_raw).map_err(|cause| {
            Error::new(ErrorKind::Memory, format!("{cause}, for the gradient of {}", sizes()))
        })
    }
}

impl fmt::Debug for Gradients {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gradients").field("len", &self.0.len()).finish_non_exhaustive()
    }
}
