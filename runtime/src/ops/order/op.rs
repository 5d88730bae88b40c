//! Sorting and reversing, by position.

use crate::autograd::{Op, Raw, Saved, Sink, Tangents, record};
use crate::fuse::Expr;
use shapewise_kernels::{
    Binary, Result, {self as kernels},
};

impl Raw {
    /// The positions that would sort `axis`, stably, with NaN as the largest.
    pub fn argsort(&self, axis: usize, descending: bool) -> Result<Raw> {
        kernels::argsort(&self.array, axis, descending).map(Raw::from)
    }

    pub fn sort(&self, axis: usize, descending: bool) -> Result<Raw> {
        self.take_along(axis, &self.argsort(axis, descending)?)
    }

    /// The `k` largest elements along `axis`, largest first, and their positions.
    pub fn top_k(&self, axis: usize, k: usize) -> Result<(Raw, Raw)> {
        let ids = self.argsort(axis, true)?.slice(axis, 0, k, 1).copy()?;
        Ok((self.take_along(axis, &ids)?, ids))
    }

    /// Reverses `axis`. Strides are never negative, so this is a copy.
    pub fn flip(&self, axis: usize) -> Result<Raw> {
        if self.count() == 0 {
            return Ok(self.unchanged());
        }
        let len = self.dims()[axis];
        let ahead = Expr::position(&[len], 0, self.place())?;
        let ids = ahead.number(len as f64 - 1.0).binary(Binary::Sub, ahead).eval()?;
        let flipped = self.detach().take_list(axis, &ids)?;
        Ok(record(Flip { axis }, &[self], flipped.array))
    }

    /// Moves every element `shift` places up along `axis`, and those that fall off the end to the start.
    pub fn roll(&self, axis: usize, shift: isize) -> Result<Raw> {
        let len = self.dims()[axis];
        let wrapped = (shift as i128).rem_euclid(len.max(1) as i128) as usize;
        if wrapped == 0 {
            return Ok(self.unchanged());
        }
        Raw::concat(
            &[self.slice(axis, len - wrapped, wrapped, 1), self.slice(axis, 0, len - wrapped, 1)],
            axis,
        )
    }
}

struct Flip {
    axis: usize,
}

impl Op for Flip {
    fn vjp(&self, _: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        sink.add(0, upstream.flip(self.axis)?)
    }

    fn jvp(&self, _: &Saved<'_>, mut tangents: Tangents<'_>) -> Result<Raw> {
        tangents.or_zeros(0)?.flip(self.axis)
    }
}
