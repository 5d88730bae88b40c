//! The optimisers and their settings.

use super::Optimizer;
use super::optimizer::Steps;
use super::rule::Rule;
use super::schedule::LearningRate;
use super::stepper::Stepper;
use crate::nn::Parameter;
use crate::nn::setting::not_negative;
use crate::shape::axis::Group;
use std::sync::Arc;

/// Stochastic gradient descent, with momentum if that is set.
///
/// ```
/// # use shapewise::prelude::*;
/// let optimizer = optim::Sgd::new(0.1).momentum(0.9).weight_decay(5e-4);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Sgd(Stepper);

/// Adam. Its weight decay, 0 at first, is added to the gradient.
///
/// ```
/// # use shapewise::prelude::*;
/// let optimizer = optim::Adam::new(1e-3).betas(0.9, 0.99);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Adam(Stepper);

/// Adam with decoupled weight decay, 0.01 at first: it shrinks the parameters directly.
///
/// ```
/// # use shapewise::prelude::*;
/// let schedule = optim::Schedule::cosine(3e-4, 3e-5, 5_000).warmup(100);
/// let optimizer = optim::AdamW::new(schedule).weight_decay(0.1).decay_only(|parameter| parameter.rank() >= 2);
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct AdamW(Stepper);

#[track_caller]
fn fraction(setting: &str, value: f64) -> f64 {
    assert!((0.0..1.0).contains(&value), "{setting} must be at least 0 and less than 1, not {value}");
    value
}

#[track_caller]
fn with_betas(mut stepper: Stepper, first: f64, second: f64) -> Stepper {
    if let Rule::Adam { betas, .. } = &mut stepper.rule {
        *betas = [fraction("a beta", first), fraction("a beta", second)];
    }
    stepper
}

// `new` and `betas` stand outside the macros, which a compile error would otherwise quote.
impl Adam {
    /// An optimiser with this learning rate: an `f64`, or a [`Schedule`](super::Schedule).
    ///
    /// # Panics
    ///
    /// If the rate is negative or not finite.
    #[track_caller]
    pub fn new(learning_rate: impl LearningRate) -> Self {
        Self(Stepper::new(Rule::adam(false), learning_rate.into(), 0.0))
    }

    /// Sets how slowly the means of the gradient and of its square move: 0.9 and 0.999 at first.
    ///
    /// # Panics
    ///
    /// If one is negative, or 1 or more.
    #[track_caller]
    pub fn betas(self, first: f64, second: f64) -> Self {
        Self(with_betas(self.0, first, second))
    }
}

impl AdamW {
    /// An optimiser with this learning rate: an `f64`, or a [`Schedule`](super::Schedule).
    ///
    /// # Panics
    ///
    /// If the rate is negative or not finite.
    #[track_caller]
    pub fn new(learning_rate: impl LearningRate) -> Self {
        Self(Stepper::new(Rule::adam(true), learning_rate.into(), 0.01))
    }

    /// Sets how slowly the means of the gradient and of its square move: 0.9 and 0.999 at first.
    ///
    /// # Panics
    ///
    /// If one is negative, or 1 or more.
    #[track_caller]
    pub fn betas(self, first: f64, second: f64) -> Self {
        Self(with_betas(self.0, first, second))
    }
}

impl Sgd {
    /// An optimiser with this learning rate: an `f64`, or a [`Schedule`](super::Schedule).
    ///
    /// # Panics
    ///
    /// If the rate is negative or not finite.
    #[track_caller]
    pub fn new(learning_rate: impl LearningRate) -> Self {
        Self(Stepper::new(Rule::Sgd { momentum: 0.0, nesterov: false }, learning_rate.into(), 0.0))
    }

    /// Sets how much of the last step's direction is kept: 0 at first.
    ///
    /// # Panics
    ///
    /// If that is negative, or 1 or more.
    #[track_caller]
    pub fn momentum(mut self, momentum: f64) -> Self {
        self.0.rule = Rule::Sgd { momentum: fraction("the momentum", momentum), nesterov: false };
        self
    }

    /// Like [`momentum`](Self::momentum), with Nesterov's look ahead.
    ///
    /// # Panics
    ///
    /// As [`momentum`](Self::momentum).
    #[track_caller]
    pub fn nesterov_momentum(mut self, momentum: f64) -> Self {
        self.0.rule = Rule::Sgd { momentum: fraction("the momentum", momentum), nesterov: true };
        self
    }
}

macro_rules! adaptive {
    ($($name:ident)*) => {$(
        impl $name {
            /// Sets what is added to the denominator: 1e-8 at first. So that the denominator is never zero, less than
            /// 1.1e-19 counts as that, or less than 1.5e-154 in `f64`.
            ///
            /// # Panics
            ///
            /// If that is negative or not finite.
            #[track_caller]
            pub fn eps(mut self, value: f64) -> Self {
                if let Rule::Adam { eps, .. } = &mut self.0.rule {
                    *eps = not_negative("`eps`", value);
                }
                self
            }
        }
    )*};
}
adaptive!(Adam AdamW);

macro_rules! optimizers {
    ($($name:ident)*) => {$(
        impl $name {
            /// Sets how strongly parameters are pulled towards zero.
            ///
            /// # Panics
            ///
            /// If that is negative or not finite.
            #[track_caller]
            pub fn weight_decay(mut self, decay: f64) -> Self {
                self.0.decay = not_negative("the weight decay", decay);
                self
            }

            /// Limits weight decay to the parameters that `chosen` accepts. It is asked once about each.
            pub fn decay_only(mut self, chosen: impl Fn(&Parameter) -> bool + Send + Sync + 'static) -> Self {
                self.0.decay_only(Arc::new(chosen));
                self
            }

            /// Spreads the optimiser's state over a [group](crate::processes), so that each process keeps and updates only
            /// its share. The results and the checkpoints stay the same.
            ///
            /// # Panics
            ///
            /// If the optimiser has already taken a step or been resumed.
            #[doc(alias = "ZeroRedundancyOptimizer", alias = "zero")]
            #[track_caller]
            pub fn shard_state<G: Group>(mut self, _group: G) -> Self {
                assert!(self.0.progress.tracked.is_empty(), "`shard_state` must come before the first step, and before `resume`");
                self.0.group = G::DIRECTIONS;
                self
            }

            /// Lets a step pass over parameters that the loss does not depend on, as in a model with branches.
            pub fn allow_unused(mut self) -> Self {
                self.0.allow_unused = true;
                self
            }

            /// Makes a step panic where it would be [skipped](Optimizer::skipped_steps) with a warning. No parameter
            /// changes. A GPU reports it at the [next read](crate::Placement::synchronize).
            pub fn panic_on_non_finite(mut self) -> Self {
                self.0.panic_on_non_finite = true;
                self
            }
        }

        impl Steps for $name {
            fn stepper(&self) -> &Stepper {
                &self.0
            }

            fn stepper_mut(&mut self) -> &mut Stepper {
                &mut self.0
            }
        }

        impl Optimizer for $name {}
    )*};
}
optimizers!(Sgd Adam AdamW);
