//! Fourier transforms and overlapping frames, by position. All are linear, so each gradient is the transposed map.

use crate::autograd::{Op, Raw, Saved, Sink, Tangents, record};
use shapewise_kernels::{self as kernels, Array, DType, Error, Fourier, Result, Scalar};

impl Raw {
    /// A transform whose result holds `dtype`, which must be computed in the same type as these elements.
    pub fn fourier(&self, task: Fourier, dtype: DType) -> Result<Raw> {
        Ok(record(Transformed(task), &[self], kernels::fourier(&self.array, &task, dtype)?))
    }

    /// Adds up the frames along `axis`, which start `hop` apart, as a `dtype`. The next axis runs within a frame, by
    /// steps of `dilation`, and is dropped. There is at least one frame, and it is not empty.
    pub fn overlap_add(&self, axis: usize, hop: usize, dilation: usize, dtype: DType) -> Result<Raw> {
        let mut dims = self.shape();
        let span = (dims.remove(axis + 1) - 1) * dilation + 1;
        let len = (dims[axis] - 1).checked_mul(hop).and_then(|start| start.checked_add(span));
        dims[axis] = len.ok_or(Error::TooLarge)?;
        let mut total = Raw::from(Array::full(&dims, Scalar::Int(0), dtype, self.place())?);
        total.make_writable()?;
        total.add_windows(&self.detach(), axis, hop, dilation)?;
        Ok(record(OverlapAdd { axis, hop, dilation }, &[self], total.array))
    }
}

struct Transformed(Fourier);

impl Op for Transformed {
    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        sink.add(0, upstream.fourier(self.0.transposed(), saved.outline(0).dtype)?)
    }

    fn jvp(&self, saved: &Saved<'_>, mut tangents: Tangents<'_>) -> Result<Raw> {
        tangents.or_zeros(0)?.fourier(self.0, saved.result_outline().dtype)
    }
}

struct OverlapAdd {
    axis: usize,
    hop: usize,
    dilation: usize,
}

impl Op for OverlapAdd {
    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        let frames = saved.outline(0);
        sink.add(
            0,
            upstream.cast(frames.dtype)?.windows(
                self.axis,
                frames.dims[self.axis + 1],
                self.hop,
                self.dilation,
            ),
        )
    }

    fn jvp(&self, saved: &Saved<'_>, mut tangents: Tangents<'_>) -> Result<Raw> {
        tangents.or_zeros(0)?.overlap_add(self.axis, self.hop, self.dilation, saved.result_outline().dtype)
    }
}
