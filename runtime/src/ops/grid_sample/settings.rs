//! The settings of grid sampling.

use shapewise_kernels::plan::Filter;
use shapewise_kernels::{Outside, Sampling};

/// How [`grid_sample`](crate::Tensor::grid_sample) reads between and beyond the pixels. As in PyTorch, there are
/// zeros beyond them, unless [`border`](Self::border) or [`reflection`](Self::reflection) says otherwise.
///
/// ```
/// # use shapewise::prelude::*;
/// let optical_flow = SampleBy::linear().border().align_corners();
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SampleBy(pub(super) Sampling);

impl SampleBy {
    const fn filter(filter: Filter) -> Self {
        Self(Sampling { filter, outside: Outside::Zeros, align_corners: false, channels_last: false })
    }

    /// Takes the nearest pixel, and the even one of two that are equally near. The grid's gradient is 0.
    #[must_use]
    pub const fn nearest() -> Self {
        Self::filter(Filter::Nearest)
    }

    /// Blends two neighbours along each axis. This is PyTorch's default.
    #[doc(alias = "bilinear", alias = "trilinear")]
    #[must_use]
    pub const fn linear() -> Self {
        Self::filter(Filter::Linear)
    }

    /// Blends four neighbours along each axis, as [`ResizeBy::cubic`](crate::ResizeBy::cubic) does.
    #[doc(alias = "bicubic")]
    #[must_use]
    pub const fn cubic() -> Self {
        Self::filter(Filter::Cubic)
    }

    /// Repeats the outermost pixels beyond the edges.
    #[must_use]
    pub const fn border(self) -> Self {
        Self(Sampling { outside: Outside::Border, ..self.0 })
    }

    /// Mirrors the picture at the coordinates -1 and 1, again and again.
    #[must_use]
    pub const fn reflection(self) -> Self {
        Self(Sampling { outside: Outside::Reflection, ..self.0 })
    }

    /// Puts -1 and 1 at the centres of the outermost pixels. Without this, they are at those pixels' outer edges.
    #[must_use]
    pub const fn align_corners(self) -> Self {
        Self(Sampling { align_corners: true, ..self.0 })
    }
}

impl Default for SampleBy {
    /// [`linear`](Self::linear), as in PyTorch.
    fn default() -> Self {
        Self::linear()
    }
}
