//! Discrete Fourier transforms. A complex array holds the real and the imaginary part along an axis of size 2.

use super::{check_axis, check_dtype};
use crate::backend::Backend;
use crate::cpu::held;
use crate::error::ensure;
use crate::{Array, DType, Dims, MAX_RANK, Result};

/// What a transform takes and gives. A half spectrum has the first `len / 2 + 1` frequencies, of which the others are
/// mirror images.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Transform {
    /// From real samples to a half spectrum.
    FromReal,
    /// From a half spectrum to real samples. It reads only the real part of a frequency that is its own mirror image.
    ToReal,
    /// From complex samples to their spectrum.
    Forward,
    /// From a spectrum to complex samples.
    Inverse,
}

/// A transform along one axis, which is a plain sum of rotated terms but for two factors.
#[derive(Clone, Copy, Debug)]
pub struct Fourier {
    /// What it takes and gives.
    pub transform: Transform,
    /// The number of samples.
    pub len: usize,
    /// The transformed axis, as a position among all axes but that of the parts.
    pub axis: usize,
    /// The position of the axis of the parts, in whichever of the operand and the result is complex.
    pub parts: usize,
    /// A factor of the whole result.
    pub scale: f64,
    /// A further factor of the frequencies of a half spectrum that have a mirror image.
    pub mirrored: f64,
}

/// One side of a transform.
#[cfg_attr(not(any(feature = "cuda", feature = "fft")), expect(dead_code, reason = "no back end transforms"))]
pub(crate) struct Signal {
    /// A view of the real parts.
    pub real: Array,
    /// How far on the imaginary parts lie, if there are any.
    pub imaginary: Option<usize>,
}

impl Signal {
    fn of(array: &Array, parts: Option<usize>) -> Self {
        match parts {
            Some(at) => Self {
                real: array.view(array.layout().select(at, 0)),
                imaginary: Some(array.layout().strides()[at]),
            },
            None => Self { real: array.clone(), imaginary: None },
        }
    }
}

impl Fourier {
    /// The transform whose matrix is the transpose of this one's.
    #[must_use]
    pub fn transposed(self) -> Self {
        let (transform, mirrored) = match self.transform {
            Transform::FromReal => (Transform::ToReal, self.mirrored / 2.0),
            Transform::ToReal => (Transform::FromReal, self.mirrored * 2.0),
            Transform::Forward => (Transform::Inverse, self.mirrored),
            Transform::Inverse => (Transform::Forward, self.mirrored),
        };
        Self { transform, mirrored, ..self }
    }

    /// For the operand and the result: the size of the transformed axis, and the position of the parts.
    fn sides(&self) -> [(usize, Option<usize>); 2] {
        let (real, half) = ((self.len, None), (self.len / 2 + 1, Some(self.parts)));
        match self.transform {
            Transform::FromReal => [real, half],
            Transform::ToReal => [half, real],
            Transform::Forward | Transform::Inverse => [(self.len, Some(self.parts)); 2],
        }
    }
}

/// Transforms each row of `x`. The result holds `dtype`, which is computed in the same type as the elements of `x`.
///
/// The CPU needs the feature `fft`.
pub fn fourier(x: &Array, task: &Fourier, dtype: DType) -> Result<Array> {
    const NAME: &str = "fft";
    check_dtype(NAME, x.dtype(), x.dtype().is_float())?;
    check_dtype(NAME, dtype, held(dtype) == held(x.dtype()))?;
    check_axis(NAME, x, task.axis)?;
    let ([(given, from), (len, to)], mut dims) = (task.sides(), Dims::from(x.dims()));
    if let Some(at) = from {
        ensure!(dims.get(at) == Some(&2), "{NAME}: axis {at} of sizes {dims:?} does not hold two parts");
        dims.remove(at);
    }
    ensure!(
        task.len > 0 && dims.get(task.axis) == Some(&given),
        "{NAME}: axis {} of sizes {dims:?} does not suit {} samples",
        task.axis,
        task.len
    );
    dims[task.axis] = len;
    if let Some(at) = to {
        ensure!(at <= dims.len() && dims.len() < MAX_RANK, "{NAME}: sizes {dims:?} have no room at {at}");
        dims.insert(at, 2);
    }
    Array::allocate(&dims, dtype, x.place())?
        .filled_by(|out| x.place().fourier(&Signal::of(out, to), &Signal::of(x, from), task))
}
