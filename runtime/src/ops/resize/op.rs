//! Resizing by position. It is linear, so it and its transpose are each other's gradients.

use crate::autograd::{Op, Raw, Saved, Sink, Tangents, record};
use shapewise_kernels::{Resize, Result};

impl Raw {
    pub fn resize(&self, dims: &[usize], how: Resize) -> Result<Raw> {
        if dims == self.dims() {
            return self.contiguous();
        }
        Ok(record(how, &[self], how.run(self.array(), dims)?))
    }
}

impl Op for Resize {
    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        sink.add(0, upstream.resize(&saved.outline(0).dims, Self { transposed: !self.transposed, ..*self })?)
    }

    fn jvp(&self, saved: &Saved<'_>, mut tangents: Tangents<'_>) -> Result<Raw> {
        tangents.or_zeros(0)?.resize(&saved.result_outline().dims, *self)
    }
}
