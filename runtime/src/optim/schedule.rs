//! Learning rates that change with the step.

use crate::nn::setting::not_negative;
use std::f64::consts::PI;
use std::fmt;
use std::sync::Arc;

/// A learning rate for each step, counted from 0. The optimiser counts, so there is nothing else to advance or save.
///
/// ```
/// # use shapewise::prelude::*;
/// let schedule = optim::Schedule::linear(1.0, 0.0, 4).warmup(2);
/// let rates: Vec<f64> = (0..8).map(|step| schedule.at(step)).collect();
/// assert_eq!(rates, [0.5, 1.0, 1.0, 0.75, 0.5, 0.25, 0.0, 0.0]);
/// assert_eq!(optim::Sgd::new(schedule).learning_rate(), 0.5);
/// ```
///
/// # Panics
///
/// A constructor panics if a rate or a factor is negative or not finite.
#[derive(Clone)]
#[must_use]
pub struct Schedule(Arc<dyn Fn(u64) -> f64 + Send + Sync>);

impl Schedule {
    /// The same rate for ever. A plain number converts to this.
    #[track_caller]
    pub fn constant(rate: f64) -> Self {
        Self::linear(rate, rate, 0)
    }

    /// A straight line from `start` to `end` over `steps` steps, then `end`.
    #[track_caller]
    pub fn linear(start: f64, end: f64, steps: u64) -> Self {
        Self::between(start, end, steps, |part| part)
    }

    /// Half a cosine from `start` to `end` over `steps` steps, then `end`.
    #[track_caller]
    pub fn cosine(start: f64, end: f64, steps: u64) -> Self {
        Self::between(start, end, steps, |part| (1.0 - (PI * part).cos()) / 2.0)
    }

    #[track_caller]
    fn between(start: f64, end: f64, steps: u64, ease: fn(f64) -> f64) -> Self {
        let (start, end) = (not_negative("a learning rate", start), not_negative("a learning rate", end));
        Self::from_fn(move |step| {
            if step < steps { start + (end - start) * ease(step as f64 / steps as f64) } else { end }
        })
    }

    /// `start`, multiplied by `factor` after each `every` steps. With `every` at 1, the decay is exponential.
    ///
    /// # Panics
    ///
    /// If `every` is 0.
    #[doc(alias = "StepLR", alias = "exponential")]
    #[track_caller]
    pub fn stepped(start: f64, factor: f64, every: u64) -> Self {
        assert!(every > 0, "a stepped schedule needs at least 1 step between changes");
        let (start, factor) = (not_negative("a learning rate", start), not_negative("the factor", factor));
        Self::from_fn(move |step| start * factor.powf((step / every) as f64))
    }

    /// Any function of the step. An optimiser panics if it gives a rate that is negative or not finite.
    pub fn from_fn(rate: impl Fn(u64) -> f64 + Send + Sync + 'static) -> Self {
        Self(Arc::new(rate))
    }

    /// First rises in equal parts to this schedule's first rate, over `steps` steps. Then this schedule starts.
    pub fn warmup(self, steps: u64) -> Self {
        Self::from_fn(move |step| match step.checked_sub(steps) {
            Some(later) => self.at(later),
            None => self.at(0) * ((step + 1) as f64 / steps as f64),
        })
    }

    /// The rate of a step.
    #[must_use]
    pub fn at(&self, step: u64) -> f64 {
        (self.0)(step)
    }
}

/// What an optimiser starts from: an `f64`, a [`Schedule`], or anything else that converts into one.
#[diagnostic::on_unimplemented(
    message = "expected a learning rate, which is an `f64` or a `Schedule`, found `{Self}`",
    label = "an optimiser is made from its learning rate alone",
    note = "write `Adam::new(1e-3)`, and convert an `f32` with `f64::from(rate)`",
    note = "the model goes to each step instead: `optimizer.step(&mut model, &loss.backward())`",
    note = "error index: training-arguments"
)]
pub trait LearningRate: Into<Schedule> {}
#[diagnostic::do_not_recommend]
impl<R: Into<Schedule>> LearningRate for R {}

impl From<f64> for Schedule {
    #[track_caller]
    fn from(rate: f64) -> Self {
        Self::constant(rate)
    }
}

impl fmt::Debug for Schedule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Schedule").field("first", &self.at(0)).finish_non_exhaustive()
    }
}
