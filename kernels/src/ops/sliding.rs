//! Convolution and pooling, with their gradients, on a device that has kernels for them.

use super::{check_alike, check_dims, check_dtype, check_place};
use crate::backend::Backend;
use crate::error::ensure;
use crate::{Array, DType, Dims, Result};

/// A kernel keeps whole windows and whole strides in the cache, so they may have this many positions.
pub(super) const LARGEST_CELL: usize = 1 << 12;
/// A greater padding could overflow a signed position.
pub(super) const MOST_PADDING: usize = 1 << 24;

/// How a window moves along one axis.
#[derive(Clone, Copy, Debug)]
pub struct Sliding {
    /// The taps.
    pub size: usize,
    /// The positions from one window to the next.
    pub stride: usize,
    /// Added before the first position, and after the last.
    pub padding: [usize; 2],
    /// The positions from one tap to the next.
    pub dilation: usize,
}

impl Sliding {
    /// Each position by itself.
    pub const NONE: Self = Self { size: 1, stride: 1, padding: [0; 2], dilation: 1 };

    /// The positions from a window's first tap to its last, or `None` if it has none or they overflow.
    pub fn span(&self) -> Option<usize> {
        self.size.checked_sub(1)?.checked_mul(self.dilation)?.checked_add(1)
    }

    /// How many windows an axis of `len` has, or `None` if not even one fits.
    pub fn count(&self, len: usize) -> Option<usize> {
        let room = self.padding.into_iter().try_fold(len, usize::checked_add)?.checked_sub(self.span()?)?;
        Some(room.checked_div(self.stride)? + 1)
    }
}

/// A window that slides along one, two or three axes. All other axes pass through.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    /// The axes, by position.
    pub axes: Dims,
    /// How it moves along each. Those past the last axis are ignored.
    pub along: [Sliding; 3],
}

/// What the kernel of pooling computes. The taps are those of [`Window::maxima_with_taps`].
#[derive(Clone, Copy)]
pub(crate) enum Pooling<'a> {
    Mean,
    /// Also fills the taps, which are fresh and row-major.
    Max(Option<&'a Array>),
    MeanGradient,
    MaxGradient(&'a Array),
}

impl Window {
    /// How it moves along each of its axes.
    pub fn along(&self) -> &[Sliding] {
        &self.along[..self.axes.len()]
    }

    /// Whether the kernels take this window on `x`. Otherwise the caller composes the result from views of the windows.
    pub fn has_kernels(&self, x: &Array) -> bool {
        is_usual(x) && x.place().slides() && self.pooled(x.dims()).is_some()
    }

    /// The sizes of the result for an input of `dims`, if the window is valid there and suits the kernels.
    fn pooled(&self, dims: &[usize]) -> Option<Dims> {
        let (mut pooled, mut sizes) = (Dims::from(dims), [1usize; 3]);
        if !are_space(&self.axes) {
            return None;
        }
        for (&axis, along) in self.axes.iter().zip(&self.along) {
            pooled[axis] = along
                .count(*dims.get(axis)?)
                .filter(|_| along.padding.iter().all(|&len| len <= MOST_PADDING))?;
            sizes.iter_mut().zip([along.size, along.stride, pooled[axis]]).for_each(|(all, len)| {
                *all = all.saturating_mul(len);
            });
        }
        // The lanes of a vector hold separate windows, so a few huge ones would leave most of them empty.
        let [taps, stride, windows] = sizes;
        let fits = taps <= LARGEST_CELL || (taps <= LARGEST_CELL << 10 && windows >= LARGEST_CELL);
        (fits && stride <= LARGEST_CELL).then_some(pooled)
    }

    fn result_dims(&self, op: &str, dims: &[usize]) -> Result<Dims> {
        let pooled = self.pooled(dims).filter(|_| !dims.contains(&0));
        ensure!(pooled.is_some(), "{op}: no kernel slides {self:?} over sizes {dims:?}");
        Ok(pooled.unwrap_or_default())
    }

    fn pool(&self, x: &Array, dims: &[usize], pooling: Pooling<'_>) -> Result<Array> {
        Array::allocate(dims, x.dtype(), x.place())?.filled_by(|out| x.place().pool(out, x, self, pooling))
    }

    /// The mean of each window. Padding counts as zeros.
    pub fn means(&self, x: &Array) -> Result<Array> {
        check_dtype("avg_pool", x.dtype(), x.dtype().is_float())?;
        self.pool(x, &self.result_dims("avg_pool", x.dims())?, Pooling::Mean)
    }

    /// The gradient of the input of [`means`](Self::means), which has sizes `dims`.
    pub fn means_gradient(&self, upstream: &Array, dims: &[usize]) -> Result<Array> {
        check_dtype("avg_pool", upstream.dtype(), upstream.dtype().is_float())?;
        check_dims("avg_pool", upstream, &self.result_dims("avg_pool", dims)?)?;
        self.pool(upstream, dims, Pooling::MeanGradient)
    }

    /// The largest element of each window, or NaN.
    pub fn maxima(&self, x: &Array) -> Result<Array> {
        self.pool(x, &self.result_dims("max_pool", x.dims())?, Pooling::Max(None))
    }

    /// [`maxima`](Self::maxima) of floats, and the row-major place in its window of the first element that has each.
    /// Those taps are floats of the type that `x` computes in.
    pub fn maxima_with_taps(&self, x: &Array) -> Result<[Array; 2]> {
        check_dtype("max_pool", x.dtype(), x.dtype().is_float())?;
        let dims = self.result_dims("max_pool", x.dims())?;
        let taps = Array::allocate(&dims, taps_type(x), x.place())?;
        Ok([self.pool(x, &dims, Pooling::Max(Some(&taps)))?, taps])
    }

    /// The gradient of the input of [`maxima_with_taps`](Self::maxima_with_taps), which has sizes `dims`.
    pub fn maxima_gradient(&self, upstream: &Array, taps: &Array, dims: &[usize]) -> Result<Array> {
        check_dtype("max_pool", upstream.dtype(), upstream.dtype().is_float())?;
        check_dtype("max_pool", taps.dtype(), taps.dtype() == taps_type(upstream))?;
        check_place(taps, upstream.place())?;
        check_dims("max_pool", upstream, &self.result_dims("max_pool", dims)?)?;
        check_dims("max_pool", taps, upstream.dims())?;
        self.pool(upstream, dims, Pooling::MaxGradient(taps))
    }
}

/// Whether these are one, two or three different axes.
pub(super) fn are_space(axes: &[usize]) -> bool {
    (1..=3).contains(&axes.len()) && (1..axes.len()).all(|at| !axes[..at].contains(&axes[at]))
}

/// Whether an array has elements, and few enough to count with a sign.
pub(super) fn is_usual(x: &Array) -> bool {
    (1..=isize::MAX as usize).contains(&x.layout().count())
}

fn taps_type(x: &Array) -> DType {
    if x.dtype() == DType::F64 { DType::F64 } else { DType::F32 }
}

/// What the kernel of convolution computes.
#[derive(Clone, Copy)]
pub(crate) struct Pass<'a> {
    /// Whether it is the transpose, which gives the gradient of the input from that of the result.
    pub(crate) backward: bool,
    /// For the channels that it gives.
    pub(crate) bias: Option<&'a Array>,
}

/// A cross-correlation with a weight `[out, channels / groups, window..]`.
///
/// No kernel here leaves out the terms in which a gradient is 0, and padding times an infinity is NaN.
#[derive(Clone, Copy, Debug)]
pub struct Convolution {
    /// The taps.
    pub window: Window,
    /// The position of the channels, in the input and in the result.
    pub channel: usize,
    /// How many sets of channels there are that do not mix.
    pub groups: usize,
}

impl Convolution {
    /// Whether the kernels take these operands. Otherwise the caller composes the result from views of the windows.
    pub fn has_kernels(&self, x: &Array, weight: &Array) -> bool {
        self.window.has_kernels(x) && is_usual(weight)
    }

    /// Likewise for a [`transposed`](Self::transposed) convolution of `y`, whose result has sizes `dims`.
    pub fn has_transposed_kernels(&self, y: &Array, weight: &Array, dims: &[usize]) -> bool {
        is_usual(y) && is_usual(weight) && y.place().slides() && self.window.pooled(dims).is_some()
    }

    /// Checks the two operands that a kernel has, and the sizes of the input and the weight. Gives those of the result.
    fn check(&self, [a, b]: [&Array; 2], input: &[usize], weight: &[usize]) -> Result<Dims> {
        let &Self { ref window, channel, groups } = self;
        check_alike("conv", a, b)?;
        check_dtype("conv", a.dtype(), a.dtype().is_float())?;
        let mut dims = window.result_dims("conv", input)?;
        let fits = matches!(*weight, [outputs @ (1..), inputs, ref taps @ ..]
            if taps.iter().eq(window.along().iter().map(|along| &along.size))
                && outputs.is_multiple_of(groups)
                && input.get(channel) == Some(&inputs.saturating_mul(groups)));
        ensure!(
            fits && !window.axes.contains(&channel),
            "conv: sizes {input:?} and a weight of {weight:?} do not fit {self:?}"
        );
        dims[channel] = weight[0];
        Ok(dims)
    }

    /// The result, plus a `bias` for each of its channels.
    pub fn run(&self, x: &Array, weight: &Array, bias: Option<&Array>) -> Result<Array> {
        let dims = self.check([x, weight], x.dims(), weight.dims())?;
        self.apply(x, weight, &dims, Pass { backward: false, bias })
    }

    /// The transpose, plus a `bias` for each of its channels. It takes the gradient `y` of the result to that of the
    /// input, which has sizes `dims`.
    pub fn transposed(
        &self,
        y: &Array,
        weight: &Array,
        bias: Option<&Array>,
        dims: &[usize],
    ) -> Result<Array> {
        check_dims("conv", y, &self.check([y, weight], dims, weight.dims())?)?;
        self.apply(y, weight, dims, Pass { backward: true, bias })
    }

    fn apply(&self, x: &Array, weight: &Array, dims: &[usize], pass: Pass<'_>) -> Result<Array> {
        if let Some(bias) = pass.bias {
            check_alike("conv", x, bias)?;
            check_dims("conv", bias, &[dims[self.channel]])?;
        }
        Array::allocate(dims, x.dtype(), x.place())?
            .filled_by(|out| x.place().convolve(out, x, weight, self, pass))
    }

    /// The gradient of the weight, which has sizes `dims`.
    pub fn weight_gradient(&self, upstream: &Array, x: &Array, dims: &[usize]) -> Result<Array> {
        check_dims("conv", upstream, &self.check([upstream, x], x.dims(), dims)?)?;
        Array::allocate(dims, x.dtype(), x.place())?
            .filled_by(|out| x.place().weight_gradient(out, x, upstream, self))
    }
}
