//! Joining and padding, by position.

use crate::autograd::{Op, Raw, Saved, Sink, Tangents, record};
use shapewise_kernels::{
    Dims, Error, Result, Scalar, {self as kernels},
};

impl Raw {
    /// The parts one after another along `axis`. There is at least one, and their other sizes are equal.
    pub fn concat(parts: &[Raw], axis: usize) -> Result<Raw> {
        Ok(record(Concat { axis }, parts, kernels::concat(parts.iter().map(Raw::array), axis)?))
    }

    /// The parts side by side along a new axis at `at`. There is at least one, and their sizes are equal.
    pub fn stack(parts: &[Raw], at: usize) -> Result<Raw> {
        Raw::concat(&parts.iter().map(|part| part.insert(at, 1)).collect::<Vec<_>>(), at)
    }

    /// Surrounds the elements with `value`. Each entry of `margins` is an axis, and the counts before and after.
    pub fn pad(&self, margins: &[(usize, usize, usize)], value: Scalar) -> Result<Raw> {
        let (inner, mut dims, mut starts) = (self.shape(), self.shape(), self.shape());
        starts.fill(0);
        for &(axis, before, after) in margins {
            dims[axis] = [before, after]
                .into_iter()
                .try_fold(dims[axis], usize::checked_add)
                .ok_or(Error::TooLarge)?;
            starts[axis] += before;
        }
        if dims[..] == inner[..] {
            return Ok(self.unchanged());
        }
        Pad { starts }.run(self, &dims, value)
    }
}

struct Concat {
    axis: usize,
}

impl Op for Concat {
    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        let mut start = 0;
        (0..saved.input_count()).try_for_each(|input| {
            let len = saved.outline(input).dims[self.axis];
            start += len;
            sink.add_with(input, || Ok(upstream.slice(self.axis, start - len, len, 1)))
        })
    }

    fn jvp(&self, saved: &Saved<'_>, mut tangents: Tangents<'_>) -> Result<Raw> {
        let parts = (0..saved.input_count()).map(|input| tangents.or_zeros(input));
        Raw::concat(&parts.collect::<Result<Vec<_>>>()?, self.axis)
    }
}

#[derive(Clone, Copy)]
struct Pad {
    /// Where the elements start, along each axis.
    starts: Dims,
}

impl Pad {
    fn run(self, x: &Raw, dims: &[usize], value: Scalar) -> Result<Raw> {
        Ok(record(self, &[x], kernels::pad(&x.array, &self.starts, dims, value)?))
    }
}

impl Op for Pad {
    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        let inner = saved.outline(0).dims;
        sink.add(
            0,
            (0..inner.len()).fold(upstream, |x, axis| x.slice(axis, self.starts[axis], inner[axis], 1)),
        )
    }

    fn jvp(&self, saved: &Saved<'_>, mut tangents: Tangents<'_>) -> Result<Raw> {
        self.run(&tangents.or_zeros(0)?, &saved.result_outline().dims, Scalar::Int(0))
    }
}
