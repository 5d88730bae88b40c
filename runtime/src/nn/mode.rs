//! Training or evaluation.

use crate::{Attend, Rng};
use std::cell::Cell;
use std::fmt;

/// Whether a forward pass is part of training. It is an argument and not a switch, so it cannot be left on.
///
/// It is `Copy`: hand it down to every layer that asks. For training it lends them a random number generator. It has
/// no bearing on gradients; for that, see [`no_grad`](crate::no_grad).
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { F = 100 }
/// let (dropout, mut rng) = (nn::Dropout::new(0.5), seeded(0));
/// assert_eq!(dropout.forward(&ones(F), Mode::train(&mut rng)).min(F).item(), 0.0);
/// assert_eq!(dropout.forward(&ones(F), Mode::eval()).min(F).item(), 1.0);
/// ```
#[derive(Clone, Copy)]
pub struct Mode<'a>(Option<&'a Cell<Rng>>);

impl<'a> Mode<'a> {
    /// Dropout draws from `rng`, and batch norm uses and records the batch's statistics.
    #[must_use]
    pub fn train(rng: &'a mut Rng) -> Self {
        Self(Some(Cell::from_mut(rng)))
    }

    /// Dropout does nothing, and batch norm uses its running statistics.
    #[must_use]
    pub const fn eval() -> Self {
        Self(None)
    }

    /// Whether this is [`train`](Self::train).
    #[must_use]
    pub const fn is_training(self) -> bool {
        self.0.is_some()
    }

    /// In training, a new generator seeded from the lent one, for a random layer of your own.
    #[must_use]
    pub fn rng(self) -> Option<Rng> {
        Some(Rng::lent(self.0?, Rng::fork))
    }
}

impl<'a, M, B> Attend<'a, M, B> {
    /// In training, zeroes each weight with this probability, and scales the others so that the expected value stays.
    ///
    /// For a plain generator, pass `Mode::train(rng)`. Each call of attention takes one number from it, on which the
    /// choice depends: it is the same in the backward pass, on any device, and with any number of threads.
    ///
    /// # Panics
    ///
    /// If the probability is not between 0 and 1.
    #[doc(alias = "dropout_p")]
    #[track_caller]
    pub fn dropout(self, probability: f64, mode: Mode<'a>) -> Self {
        self.dropping(probability, mode.0)
    }
}

impl fmt::Debug for Mode<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.is_training() { "Mode::train" } else { "Mode::eval" })
    }
}
