//! The settings of a resize.

use shapewise_kernels::plan::{Filter, Interpolation};

/// How [`resize`](crate::Tensor::resize) makes new positions from old ones. Each way gives what PyTorch's
/// `interpolate` gives for a `size`.
///
/// ```
/// # use shapewise::prelude::*;
/// let thumbnail = ResizeBy::cubic().antialias();
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ResizeBy(pub(super) Interpolation);

impl ResizeBy {
    const fn filter(filter: Filter) -> Self {
        Self(Interpolation { filter, align_corners: false, antialias: false })
    }

    /// Copies the old position in which each new one starts. This is PyTorch's default, and it shifts a picture
    /// unless the size grows by a whole factor.
    #[must_use]
    pub const fn nearest() -> Self {
        Self::filter(Filter::Nearest)
    }

    /// Copies the old position in which the centre of each new one lies, as Pillow does.
    #[must_use]
    pub const fn nearest_exact() -> Self {
        Self::filter(Filter::NearestExact)
    }

    /// Blends two neighbours along each axis.
    #[doc(alias = "bilinear", alias = "trilinear")]
    #[must_use]
    pub const fn linear() -> Self {
        Self::filter(Filter::Linear)
    }

    /// Blends four neighbours along each axis, by the cubic of Keys with the coefficient -0.75. It can overshoot them.
    #[doc(alias = "bicubic")]
    #[must_use]
    pub const fn cubic() -> Self {
        Self::filter(Filter::Cubic)
    }

    /// Keeps the centres of the first and last positions in place. Without this, their outer edges stay in place.
    #[must_use]
    pub const fn align_corners(self) -> Self {
        Self(Interpolation { align_corners: true, ..self.0 })
    }

    /// Widens the filter along an axis that shrinks, so that every old position counts, as Pillow does. The cubic's
    /// coefficient is then -0.5, also along an axis that grows.
    #[must_use]
    pub const fn antialias(self) -> Self {
        Self(Interpolation { antialias: true, ..self.0 })
    }
}

impl Default for ResizeBy {
    /// [`nearest`](Self::nearest), as in PyTorch.
    fn default() -> Self {
        Self::nearest()
    }
}
