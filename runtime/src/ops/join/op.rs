//! Joining, padding and reordering along an axis.

use shapewise_kernels::{Array, Binary, Error, Result, Scalar};

use super::{Expr, Raw};

impl Raw {
    /// The parts one after another along `axis`. There is at least one, and their other sizes are equal.
    pub fn concat(parts: &[Raw], axis: usize) -> Result<Raw> {
        let whole = shapewise_kernels::concat(parts.iter().map(Raw::array), axis)?;
        if !parts.iter().any(Raw::is_tracked) {
            return Ok(whole.into());
        }
        let lens: Vec<usize> = parts.iter().map(|part| part.dims()[axis]).collect();
        Ok(Raw::derived(whole, &parts.iter().collect::<Vec<_>>(), move |grad, sink| {
            let mut start = 0;
            lens.into_iter().enumerate().try_for_each(|(input, len)| {
                start += len;
                sink.add(input, grad.slice(axis, start - len, len, 1))
            })
        }))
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
        let interior = move |whole: &Array| {
            (0..inner.len())
                .fold(*whole.layout(), |layout, axis| layout.slice(axis, starts[axis], inner[axis], 1))
        };
        let mut whole = Array::full(&dims, value, self.dtype(), self.place())?;
        let region = interior(&whole);
        Expr::leaf(self).store(&mut whole, &region, None)?;
        Ok(Raw::derived(whole, &[self], move |grad, sink| {
            sink.add(0, grad.array.view(interior(&grad.array)).into())
        }))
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
        Ok(Raw::derived(flipped.array, &[self], move |grad, sink| sink.add(0, grad.flip(axis)?)))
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
