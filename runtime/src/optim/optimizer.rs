//! What every optimiser can do.

use super::clip::done;
use super::stepper::Stepper;
use crate::Gradients;
use crate::nn::Module;
use crate::nn::setting::not_negative;

/// Seals [`Optimizer`].
pub trait Steps {
    fn stepper(&self) -> &Stepper;
    fn stepper_mut(&mut self) -> &mut Stepper;
}

/// Updates a module's parameters from their gradients: [`Sgd`](super::Sgd), [`Adam`](super::Adam) or
/// [`AdamW`](super::AdamW).
///
/// For different settings on different parts of a model, give each part an optimiser. For a method of your own, see
/// [`Module::set_parameters`].
pub trait Optimizer: Steps + std::fmt::Debug + Send + Sync {
    /// Updates each parameter that is not frozen, once, and moves the schedule on.
    ///
    /// The update is in place. Only a parameter whose memory is shared, as with a clone or a graph that is still
    /// alive, gets new memory, so that the other holder keeps its values.
    ///
    /// If a gradient is NaN or infinite, the whole step is [skipped](Self::skipped_steps), with a warning.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// let mut w = tensor!([] = 3.0).requires_grad();
    /// let grads = w.square().backward();
    /// optim::Sgd::new(0.25).step(&mut w, &grads);
    /// assert_eq!(w.item(), 1.5);
    /// ```
    ///
    /// # Panics
    ///
    /// Before anything changes, and with the parameter's name, if one
    /// - is not marked with `requires_grad`, or was computed from other marked tensors;
    /// - has no gradient, or all are frozen, unless the optimiser was built with `allow_unused`;
    /// - is tied, but frozen in only some places, or with different values in them;
    /// - went into the loss together with a clone that has missed a step;
    /// - has a gradient that would skip the step, if the optimiser was built with `panic_on_non_finite`.
    #[track_caller]
    fn step(&mut self, model: &mut dyn Module, gradients: &Gradients /* `&loss.backward()` */) {
        self.stepper_mut().step(model, &gradients.0);
    }

    /// How often [`step`](Self::step) was called, counting skipped steps, and those before a [`resume`](super::resume).
    #[must_use]
    fn steps(&self) -> u64 {
        self.stepper().progress.steps
    }

    /// How many of the [`steps`](Self::steps) were skipped. On a GPU this waits for the answer.
    ///
    /// A step is skipped if a gradient holds a NaN or an infinity, or a number whose square (in Adam) or whose product
    /// with the learning rate (in `Sgd`) would overflow. No parameter changes, and nothing that the optimiser keeps for
    /// one; the schedule moves on. The 1st, 2nd, 4th, 8th such step and so on write a warning to standard error, with
    /// the parameter's name. A GPU decides by itself, and its warning comes with the next read.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// let (mut w, mut optimizer) = (tensor!([] = 0.0).requires_grad(), optim::Adam::new(0.1));
    /// let grads = w.sqrt().backward();
    /// optimizer.step(&mut w, &grads);
    /// assert_eq!((w.item(), optimizer.steps(), optimizer.skipped_steps()), (0.0, 1, 1));
    /// ```
    #[must_use]
    #[track_caller]
    fn skipped_steps(&self) -> u64 {
        let progress = &self.stepper().progress;
        progress.steps - done("skipped_steps", progress.taken.read())
    }

    /// The learning rate of the next step.
    #[must_use]
    fn learning_rate(&self) -> f64 {
        self.stepper().rate()
    }

    /// Uses this rate from now on, in place of the schedule. A checkpoint records it.
    ///
    /// # Panics
    ///
    /// If it is negative or not finite.
    #[track_caller]
    fn set_learning_rate(&mut self, rate: f64) {
        self.stepper_mut().progress.rate = Some(not_negative("a learning rate", rate));
    }
}
