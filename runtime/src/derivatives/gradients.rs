//! Asking for gradients.

use super::passed;
use super::tensors::{Erased, Inputs, shown};
use crate::autograd::{self, Grads, MissingGradient, Raw};
use crate::named::audit;
use crate::shape::rules::IsScalar;
use crate::{Element, Error, ErrorKind, Float, Placement, Result, Shape, Tensor};
use shapewise_kernels::AxisSet;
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
    autograd::no_grad(f)
}

/// Runs `f` with recording on, also inside [`no_grad`].
///
/// ```
/// # use shapewise::prelude::*;
/// let x = tensor!([] = 3.0).requires_grad();
/// let slope = no_grad(|| enable_grad(|| x.square()).grad(&x));
/// assert_eq!((slope.item(), slope.is_tracked()), (6.0, false));
/// ```
pub fn enable_grad<R>(f: impl FnOnce() -> R) -> R {
    autograd::with_grad(true, f)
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
        Self::from_raw(audit::detach(&self.raw))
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
        audit::differentiates("backward", &self.raw);
        Gradients(passed("backward", self.raw.backward()))
    }
}

#[diagnostic::on_unimplemented(
    message = "`grad` is a method of a scalar, and this tensor has the axes `{S}`",
    label = "a tensor does not hold its gradient, so there is no `zero_grad` either",
    note = "write `loss.backward().of(&w)` or `loss.grad(&w)`; to make a scalar, reduce each axis, as in `.sum(B)`",
    note = "error index: not-a-scalar"
)]
pub trait MustBeAScalar<S> {}
impl<E, D> MustBeAScalar<()> for Tensor<(), E, D> {}

// As a bound of the `impl`, this is the one error both for `w.grad()` and for a missing reduction.
impl<S, E: Element, D: Placement> Tensor<S, E, D>
where
    Self: MustBeAScalar<S>,
{
    /// The gradient of this scalar with respect to `x`, as a tensor that is itself in the graph.
    ///
    /// `x` is `&x` or a tuple such as `(&x, &y)`, of tensors that are marked or computed from marked ones. The graph
    /// stays whole, for `backward` or another `grad`. Under [`no_grad`] the result is a constant.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { N }
    /// let x = tensor!([N] = [1.0, 2.0]).requires_grad();
    /// let slope: Tensor![N] = x.pow(3.0).sum(N).grad(&x);
    /// let curvature: Tensor![N] = slope.sum(N).grad(&x);
    /// assert_eq!((slope.to_vec(), curvature.to_vec()), (vec![3.0, 12.0], vec![6.0, 12.0]));
    /// ```
    ///
    /// # Panics
    ///
    /// If this scalar was not computed from `x` while `x` was tracked, or `backward` has freed the graph between them.
    #[doc(alias = "create_graph", alias = "retain_graph")]
    #[track_caller]
    pub fn grad<X: Inputs>(&self, x: X) -> X::Gradients
    where
        E: Float,
    {
        let x = Erased::all(&x);
        audit::differentiates("grad", &self.raw);
        shown("grad", gradients_by(&self.raw, &x), &x)
    }
}

#[track_caller]
fn gradients_by(y: &Raw, sources: &[Erased]) -> Vec<Raw> {
    let found = passed("grad", y.gradients_by(&Vec::from_iter(sources.iter().map(|x| &x.raw))));
    let mut gradients = Vec::new();
    for (gradient, x) in found.into_iter().zip(sources) {
        let Some(gradient) = gradient else {
            let (x, why) = (x.named("grad"), MissingGradient::by_grad(&x.raw));
            x.fail(format_args!("no gradient for {}: {why}", x.sizes()))
        };
        gradients.push(gradient);
    }
    gradients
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
    #[track_caller]
    pub fn try_of<S: Shape, E, D>(&self, tensor: &Tensor<S, E, D>) -> Result<Tensor<S, E, D>> {
        let sizes = || tensor.named("of").sizes();
        let gradient = self
            .0
            .get(&tensor.raw)
            .map_err(|why| Error::new(ErrorKind::Gradient, format!("no gradient for {}: {why}", sizes())))?;
        // An accumulated gradient may be wider than its tensor.
        let gradient = gradient.cast(tensor.raw.dtype()).map_err(|cause| {
            Error::new(ErrorKind::Memory, format!("{cause}, for the gradient of {}", sizes()))
        })?;
        Ok(Tensor::from_raw(audit::constant_gradient(gradient)))
    }

    /// Replaces the gradient of a marked tensor, or gives it one if the pass did not reach it.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { F = 2 }
    /// let w = tensor!([F] = [1.0, 3.0]).requires_grad();
    /// let mut grads = w.square().sum(F).backward();
    /// grads.set(&w, &grads.of(&w).sign());
    /// assert_eq!(grads.of(&w).to_vec(), [1.0, 1.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// If the tensor is not marked, or the gradient has other run-time sizes or another device.
    #[track_caller]
    pub fn set<S: Shape, E, D>(&mut self, tensor: &Tensor<S, E, D>, gradient: &Tensor<S, E, D>) {
        let x = tensor.named("set");
        x.meet(gradient.named("set"), AxisSet::EMPTY);
        if let Err(why) = self.0.replace(x.raw, gradient.raw.detach()) {
            x.fail(format_args!("there can be no gradient for {}: {why}", x.sizes()));
        }
    }
}

impl fmt::Debug for Gradients {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gradients").field("len", &self.0.len()).finish_non_exhaustive()
    }
}
