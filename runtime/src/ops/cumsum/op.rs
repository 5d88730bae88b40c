//! Running sums, by position.

use crate::autograd::{Op, Raw, Saved, Sink, Tangents, record};
use shapewise_kernels::{
    Result, {self as kernels},
};

impl Raw {
    /// Running totals along `axis`, from its end if `reverse`.
    pub fn cumsum(&self, axis: usize, reverse: bool) -> Result<Raw> {
        Ok(record(Cumsum { axis, reverse }, &[self], kernels::cumsum(&self.array, axis, reverse)?))
    }
}

struct Cumsum {
    axis: usize,
    reverse: bool,
}

impl Op for Cumsum {
    fn vjp(&self, _: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        sink.add(0, upstream.cumsum(self.axis, !self.reverse)?)
    }

    fn jvp(&self, _: &Saved<'_>, mut tangents: Tangents<'_>) -> Result<Raw> {
        tangents.or_zeros(0)?.cumsum(self.axis, self.reverse)
    }
}
