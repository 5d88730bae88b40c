//! Dropout.

use super::{Layer, Mode, Module};
use crate::fuse::Expr;
use crate::named::{Window, describe};
use crate::shape::axis::AxisInfo;
use crate::{Float, Placement, Shape, Tensor};
use shapewise_kernels as kernels;

/// In training, zeroes elements at random, and scales the others so that the expected value stays.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { F = 8 }
/// let y: Tensor![F] = nn::Dropout::new(0.75).forward(&ones(F), Mode::train(&mut seeded(0)));
/// assert!(y.iter().all(|value| value == 0.0 || value == 4.0));
/// ```
#[derive(Clone, Copy, Debug, Module)]
#[module(crate = crate)]
pub struct Dropout {
    pub(super) probability: f64,
}

impl Dropout {
    /// A layer that zeroes each element with this probability.
    ///
    /// # Panics
    ///
    /// If that is not between 0 and 1.
    #[must_use]
    #[track_caller]
    pub fn new(probability: f64) -> Self {
        assert!(
            (0.0..=1.0).contains(&probability),
            "a dropout probability lies between 0 and 1, not at {probability}"
        );
        Self { probability }
    }

    /// Drops elements in training, and returns `x` itself in evaluation.
    #[track_caller]
    pub fn forward<S: Shape, E: Float, D: Placement>(
        &self,
        x: &Tensor<S, E, D>,
        mode: Mode<'_>,
    ) -> Tensor<S, E, D> {
        if self.probability == 0.0 || !mode.is_training() {
            return x.clone();
        }
        let thinned = self.thinned(x.raw().wide(), (S::AXES, x.sizes()), mode);
        x.named("Dropout").computes(thinned.and_then(|thinned| thinned.cast(E::DTYPE).eval()))
    }

    /// As a step of a chain, whose elements are in the order of a tensor with these axes and sizes.
    #[track_caller]
    pub(super) fn thinned(
        self,
        x: Expr,
        (axes, dims): (&[AxisInfo], &[usize]),
        mode: Mode<'_>,
    ) -> kernels::Result<Expr> {
        let Some(mut rng) = (self.probability > 0.0).then(|| mode.rng()).flatten() else { return Ok(x) };
        let part = match AxisInfo::groups(axes).active().is_empty() {
            true => Window::all(dims),
            false => Window::find(&describe("Dropout", rng.0.noted()), axes, dims)?,
        };
        let dropped = rng.0.mask(self.probability, &part, x.place())?.reshape(x.dims())?;
        let scale = if self.probability < 1.0 { (1.0 - self.probability).recip() } else { 0.0 };
        Ok((x * scale).fill_where(Expr::leaf(&dropped), 0.0))
    }
}

impl<S: Shape, E: Float, D: Placement> Layer<Tensor<S, E, D>, Tensor<S, E, D>> for Dropout {
    fn apply(&self, x: &Tensor<S, E, D>, mode: Mode<'_>) -> Tensor<S, E, D> {
        self.forward(x, mode)
    }
}
