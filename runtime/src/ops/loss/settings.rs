//! The settings of the losses.

use crate::Tensor;

/// The settings of [`cross_entropy_with`](Tensor::cross_entropy_with), which may be combined freely. They mean what
/// PyTorch's do.
///
/// ```
/// use shapewise::CrossEntropy;
/// # use shapewise::prelude::*;
/// axes! { Class = 3 }
/// let rarity = tensor!([Class] = [1.0, 1.0, 5.0]);
/// let settings = CrossEntropy::new().ignore(-100).smoothing(0.1).weights(&rarity);
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct CrossEntropy<Weights = ()> {
    pub(super) ignored: Option<i64>,
    pub(super) smoothing: f64,
    pub(super) weights: Weights,
}

impl CrossEntropy {
    /// No ignored label, no smoothing and no weights. PyTorch ignores the label -100 unless it is told otherwise; here
    /// that takes [`ignore`](Self::ignore).
    pub const fn new() -> Self {
        Self { ignored: None, smoothing: 0.0, weights: () }
    }
}

impl<Weights> CrossEntropy<Weights> {
    /// Leaves out the positions that have this label, which need not lie on the class axis. Their logits may hold
    /// anything, even NaN. They have a loss and a gradient of 0, and the mean does not count them.
    #[doc(alias = "ignore_index")]
    pub fn ignore(self, label: i64) -> Self {
        Self { ignored: Some(label), ..self }
    }

    /// Spreads this share of each target evenly over all the classes. It is from 0 to 1.
    #[doc(alias = "label_smoothing")]
    pub fn smoothing(self, share: f64) -> Self {
        Self { smoothing: share, ..self }
    }

    /// Multiplies each class's term by its weight. The weights have the class axis alone.
    ///
    /// The mean over labels divides by the sum of their weights, and the mean over probabilities by their count.
    #[doc(alias = "weight")]
    pub fn weights<R, E, D>(self, weights: &Tensor<R, E, D>) -> CrossEntropy<&Tensor<R, E, D>> {
        CrossEntropy { ignored: self.ignored, smoothing: self.smoothing, weights }
    }
}

/// The settings of [`bce_with_logits_with`](Tensor::bce_with_logits_with).
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct BinaryCrossEntropy<Weights = ()> {
    pub(super) positive: Weights,
}

impl BinaryCrossEntropy {
    /// No weights.
    pub const fn new() -> Self {
        Self { positive: () }
    }
}

impl<Weights> BinaryCrossEntropy<Weights> {
    /// Multiplies the term for a target of 1 by these weights, which have any of the logits' axes. The mean still
    /// divides by the number of positions.
    pub fn pos_weight<R, E, D>(self, weights: &Tensor<R, E, D>) -> BinaryCrossEntropy<&Tensor<R, E, D>> {
        BinaryCrossEntropy { positive: weights }
    }
}
