//! Keeping gradients within the range of `f16`.

use super::clip::done;
use crate::autograd::wide;
use crate::fuse::Expr;
use crate::named::audit;
use crate::{Float, Gradients, Placement, Tensor};
use std::ops::RangeInclusive;

const GREATEST: f64 = (1_u64 << 60) as f64;
const LEAST: f64 = 1.0 / GREATEST;

/// Multiplies a loss by a large number for the backward pass, so that small gradients do not round to zero in `f16`.
///
/// The scale starts at 65,536. It halves after each pass that overflows, and doubles after 2,000 in a row that do not.
/// `bf16` has the range of `f32`, and needs none of this.
///
/// ```
/// # use shapewise::prelude::*;
/// use shapewise::DType;
///
/// axes! { B, In = 4, Out = 2 }
/// let rng = &mut seeded(0);
/// let (mut layer, mut optimizer) = (nn::Linear::new(In, Out, rng), optim::Sgd::new(0.1));
/// let (x, y) = (randn((B::of(8), In), rng), full((B::of(8), Out), 50.0));
/// let mut scaler = optim::LossScaler::new();
/// for _ in 0..10 {
///     let loss = autocast(DType::F16, || layer.forward(&x).mse(&y));
///     if let Some(mut grads) = scaler.backward(&loss) {
///         grads.clip_norm(1.0);
///         optimizer.step(&mut layer, &grads);
///     }
/// }
/// assert_eq!((scaler.scale(), optimizer.steps()), (8192.0, 7));
/// ```
#[doc(alias = "GradScaler")]
#[derive(Clone, Debug, PartialEq)]
pub struct LossScaler {
    scale: f64,
    /// The passes since the scale last changed.
    streak: u64,
    interval: u64,
}

impl Default for LossScaler {
    fn default() -> Self {
        Self::new()
    }
}

impl LossScaler {
    /// The bounds of the scale: 2<sup>-60</sup> and 2<sup>60</sup>.
    pub const SCALES: RangeInclusive<f64> = LEAST..=GREATEST;

    /// A scaler with PyTorch's defaults.
    #[must_use]
    pub const fn new() -> Self {
        Self { scale: 65536.0, streak: 0, interval: 2000 }
    }

    /// Starts from this scale. A power of two rounds nothing.
    ///
    /// # Panics
    ///
    /// If it is not among the [`SCALES`](Self::SCALES).
    #[must_use]
    #[track_caller]
    pub fn initial_scale(self, scale: f64) -> Self {
        assert!(Self::SCALES.contains(&scale), "a loss's scale lies between 2^-60 and 2^60, not at {scale}");
        Self { scale, ..self }
    }

    /// Doubles the scale after this many passes in a row that do not overflow.
    ///
    /// # Panics
    ///
    /// If that is 0.
    #[must_use]
    #[track_caller]
    pub fn growth_interval(self, passes: u64) -> Self {
        assert!(passes > 0, "`growth_interval` must be at least 1");
        Self { interval: passes, ..self }
    }

    /// What the next loss is multiplied by.
    #[must_use]
    pub fn scale(&self) -> f64 {
        self.scale
    }

    /// The scale, and the number of passes since it changed, for a checkpoint's metadata.
    #[must_use]
    pub fn state(&self) -> (f64, u64) {
        (self.scale, self.streak)
    }

    /// Goes on from a [`state`](Self::state).
    ///
    /// # Panics
    ///
    /// As [`initial_scale`](Self::initial_scale).
    #[must_use]
    #[track_caller]
    pub fn with_state(self, (scale, streak): (f64, u64)) -> Self {
        Self { streak, ..self.initial_scale(scale) }
    }

    /// The gradients of `loss`, with the scale taken out again, or `None` if one is not finite. The step is then left out.
    ///
    /// Those of half-precision parameters are `f32`, as after [`accumulate`](Gradients::accumulate). A GPU is waited for.
    ///
    /// # Panics
    ///
    /// As [`Tensor::backward`], and if even the least scale gives no finite gradients. The fault is then the model's.
    #[must_use]
    #[track_caller]
    pub fn backward<E: Float, D: Placement>(&mut self, loss: &Tensor<(), E, D>) -> Option<Gradients> {
        audit::differentiates("backward", loss.raw());
        let scaled = done("backward", (loss.raw().wide() * self.scale).eval());
        let mut grads = Gradients(done("backward", scaled.backward()));
        let factor = self.scale.recip();
        for grad in grads.0.values_mut() {
            let unscaled = match wide(grad.dtype()) == grad.dtype() {
                true => grad.update(|old| old * factor),
                false => (Expr::leaf(grad).widened() * factor).eval().map(|wide| *grad = wide),
            };
            done("backward", unscaled);
        }
        if !grads.norm().is_finite() {
            assert!(
                self.scale > LEAST,
                "the gradients are not finite at any scale of the loss; `audit` finds where a NaN starts"
            );
            (self.scale, self.streak) = ((self.scale / 2.0).max(LEAST), 0);
            return None;
        }
        self.streak = self.streak.saturating_add(1);
        if self.streak >= self.interval {
            (self.scale, self.streak) = ((self.scale * 2.0).min(GREATEST), 0);
        }
        Some(grads)
    }
}
