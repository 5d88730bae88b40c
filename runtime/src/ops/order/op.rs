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
        match kernels::sort_bytes(&self.array, axis, descending)? {
            Some(sorted) => Ok(sorted.into()),
            None => self.take_along(axis, &self.argsort(axis, descending)?),
        }
    }

    /// The `k` largest elements along `axis`, largest first, and their positions.
    pub fn top_k(&self, axis: usize, k: usize) -> Result<(Raw, Raw)> {
        let ids = match kernels::top_positions(&self.array, axis, k)? {
            Some(ids) => ids.into(),
            None => self.argsort(axis, true)?.slice(axis, 0, k, 1).copy()?,
        };
        Ok((self.take_along(axis, &ids)?, ids))
    }

    /// Reverses `axis`. Strides are never negative, so this is a copy.
    pub fn flip(&self, axis: usize) -> Result<Raw> {
        if self.count() == 0 {
            return Ok(self.unchanged());
        }
        let flipped = match kernels::flip(&self.array, axis)? {
            Some(flipped) => flipped,
            None => {
                let len = self.dims()[axis];
                let ahead = Expr::position(&[len], 0, self.place())?;
                let ids = ahead.number(len as f64 - 1.0).binary(Binary::Sub, ahead).eval()?;
                self.detach().take_list(axis, &ids)?.array
            }
        };
        Ok(record(Flip { axis }, &[self], flipped))
    }

    /// Moves every element `shift` places up along `axis`, and those that fall off the end to the start.
    pub fn roll(&self, axis: usize, shift: isize) -> Result<Raw> {
        let len = self.dims()[axis];
        let wrapped = (shift as i128).rem_euclid(len.max(1) as i128) as usize;
        if wrapped == 0 {
            return Ok(self.unchanged());
        }
        let part = |start, len| self.array.view(self.array.layout().slice(axis, start, len, 1));
        let rolled = match kernels::roll(&self.array, axis, wrapped)? {
            Some(rolled) => rolled,
            None => kernels::concat([part(len - wrapped, wrapped), part(0, len - wrapped)].iter(), axis)?,
        };
        Ok(record(Roll { axis, shift: wrapped as isize }, &[self], rolled))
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

struct Roll {
    axis: usize,
    shift: isize,
}

impl Op for Roll {
    fn vjp(&self, _: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        sink.add(0, upstream.roll(self.axis, -self.shift)?)
    }

    fn jvp(&self, _: &Saved<'_>, mut tangents: Tangents<'_>) -> Result<Raw> {
        tangents.or_zeros(0)?.roll(self.axis, self.shift)
    }
}
