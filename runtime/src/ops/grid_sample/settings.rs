//! The settings of grid sampling.

use crate::ops::join::Border;
use shapewise_kernels::plan::Filter;
use shapewise_kernels::{Outside, Sampling};

/// How [`grid_sample`](crate::Tensor::grid_sample) reads between and beyond the pixels. As in PyTorch, there are
/// zeros beyond them, unless [`border`](Self::border) says otherwise.
///
/// ```
/// # use shapewise::prelude::*;
/// use shapewise::Border;
///
/// let optical_flow = SampleBy::linear().border(Border::Repeat).align_corners();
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

    /// What lies beyond the edges. [`Border::Reflect`] mirrors the picture at the coordinates -1 and 1, again and again,
    /// so the outermost pixel appears once only with [`align_corners`](Self::align_corners).
    ///
    /// # Panics
    ///
    /// With [`Border::Circular`].
    #[doc(alias = "padding_mode")]
    #[must_use]
    #[track_caller]
    pub const fn border(self, border: Border) -> Self {
        let outside = match border {
            Border::Zeros => Outside::Zeros,
            Border::Reflect => Outside::Reflection,
            Border::Repeat => Outside::Border,
            Border::Circular => {
                panic!("`grid_sample` has no `Border::Circular`: wrap the grid's coordinates instead")
            }
        };
        Self(Sampling { outside, ..self.0 })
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
