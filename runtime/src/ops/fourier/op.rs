//! Fourier transforms and overlapping frames, by position. All are linear, so each gradient is the transposed map.

use crate::autograd::{Op, Raw, Saved, Sink, Tangents, record};
use shapewise_kernels::{self as kernels, Array, DType, Error, Fourier, Result, Scalar};

impl Raw {
    /// A transform whose result holds `dtype`, which must be computed in the same type as these elements.
    pub fn fourier(&self, task: Fourier, dtype: DType) -> Result<Raw> {
        Ok(record(Transformed(task), &[self], kernels::fourier(&self.array, &task, dtype)?))
    }

    /// Adds up the frames along `axis`, which start `hop` apart. The next axis runs within a frame, and is dropped.
    /// There is at least one frame.
    pub fn overlap_add(&self, axis: usize, hop: usize) -> Result<Raw> {
        let mut dims = self.shape();
        let size = dims.remove(axis + 1);
        let len = (dims[axis] - 1).checked_mul(hop).and_then(|start| start.checked_add(size));
        dims[axis] = len.ok_or(Error::TooLarge)?;
        let mut total = Raw::from(Array::full(&dims, Scalar::Int(0), self.dtype(), self.place())?);
        total.add_windows(&self.detach(), axis, hop, 1)?;
        Ok(record(OverlapAdd { axis, hop }, &[self], total.array))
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
}

impl Op for OverlapAdd {
    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        sink.add(0, upstream.windows(self.axis, saved.outline(0).dims[self.axis + 1], self.hop, 1))
    }

    fn jvp(&self, _: &Saved<'_>, mut tangents: Tangents<'_>) -> Result<Raw> {
        tangents.or_zeros(0)?.overlap_add(self.axis, self.hop)
    }
}
