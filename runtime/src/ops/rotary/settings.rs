//! The settings of rotary positions.

use crate::named::fail;

/// The settings of [`rotary`](crate::Tensor::rotary). The default is Llama's, with a base of 10,000.
///
/// ```
/// # use shapewise::prelude::*;
/// let llama_3 = RotarySettings::new().base(500_000.0);
/// let gpt_j = RotarySettings::new().interleaved().features(64);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct RotarySettings<'a> {
    pub(super) speeds: Speeds<'a>,
    pub(super) interleaved: bool,
    pub(super) features: Option<usize>,
}

/// How far each pair turns from one position to the next.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Speeds<'a> {
    Base(f64),
    Given(&'a [f64]),
}

impl Default for RotarySettings<'_> {
    fn default() -> Self {
        Self::new()
    }
}

impl<'a> RotarySettings<'a> {
    /// A base of 10,000, with each feature of the first half paired with its fellow in the second.
    pub const fn new() -> Self {
        Self { speeds: Speeds::Base(10_000.0), interleaved: false, features: None }
    }

    /// Pair `i` of `n` turns by `base.powf(-i / n)` radians for each position.
    ///
    /// # Panics
    ///
    /// If `base` is not a positive, finite number.
    #[doc(alias = "theta", alias = "rope_theta")]
    #[track_caller]
    pub fn base(self, base: f64) -> Self {
        if !(base.is_finite() && base > 0.0) {
            fail("RotarySettings", format_args!("the `base` must be a positive number, not {base}"));
        }
        Self { speeds: Speeds::Base(base), ..self }
    }

    /// In place of a base: pair `i` turns by `frequencies[i]` radians for each position. There is one for each pair.
    /// This is how to stretch a model's context, as Llama 3.1 and YaRN do.
    ///
    /// # Panics
    ///
    /// If one is not finite.
    #[doc(alias = "inv_freq")]
    #[track_caller]
    pub fn frequencies(self, frequencies: &'a [f64]) -> Self {
        if let Some(wrong) = frequencies.iter().find(|frequency| !frequency.is_finite()) {
            fail("RotarySettings", format_args!("the `frequencies` must be finite, but one is {wrong}"));
        }
        Self { speeds: Speeds::Given(frequencies), ..self }
    }

    /// Pairs neighbouring features, as GPT-J does.
    pub const fn interleaved(self) -> Self {
        Self { interleaved: true, ..self }
    }

    /// Pairs and turns only the first `count` features. The others stay as they are.
    #[doc(alias = "rotary_dim", alias = "partial_rotary_factor")]
    pub const fn features(self, count: usize) -> Self {
        Self { features: Some(count), ..self }
    }
}
