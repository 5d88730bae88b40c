//! Turns pairs of elements in one pass, a batch of lines at a time.

use super::lines::{Batch, Slices};
use super::number::Real;
use super::simd::{each_vector, vectorize};
use crate::{Array, DType, Result, Rotation};

pub(crate) fn rotate(out: &mut Array, task: &Rotation<'_>) -> Result<()> {
    let &Rotation { x, angles, axis, interleaved, inverse } = task;
    let lens = [angles.dims()[axis], x.dims()[axis]];
    let turn = if x.dtype() == DType::F64 { turn::<f64> } else { turn::<f32> };
    let slices = Slices { types: [angles.dtype(); 3], cost: 2, abreast: 1 };
    slices.run(out, &[x, angles], axis, &|batch, count| {
        // SAFETY: the rows are slices of these types and lengths, and the output's are this call's alone.
        unsafe { turn(batch, count, lens, interleaved, if inverse { -1.0 } else { 1.0 }) };
        Ok(())
    })
}

/// Turns the first `turned` elements of each line in the direction of `sense`, and copies the rest.
unsafe fn turn<T: Real>(
    [to, from, angles]: Batch,
    count: usize,
    [turned, len]: [usize; 2],
    interleaved: bool,
    sense: f64,
) {
    // SAFETY: the caller vouches for the lines. A vector has an even number of lanes, and so holds whole pairs.
    unsafe {
        vectorize!(T, |zero| {
            let (half, parity) = (turned / 2, zero.pattern(|lane| T::of((lane % 2) as f64)));
            let (forward, backward) = (zero.splat(T::of(sense)), zero.splat(T::of(-sense)));
            let signs = parity.if_equal(zero, backward, forward);
            for row in 0..count {
                let (to, from, angles) =
                    (to.row_start::<T>(row), from.row_start::<T>(row), angles.row_start::<T>(row));
                if interleaved {
                    each_vector!(zero, turned, |at, n| {
                        let (x, own) = (zero.load(from.add(at), n), zero.load(angles.add(at), n));
                        let other = own.exchange(1);
                        let (cos, sin) =
                            (parity.if_equal(zero, own, other), parity.if_equal(zero, other, own));
                        x.mul_add(cos, x.exchange(1) * (sin * signs)).store(to.add(at), n);
                    });
                } else {
                    each_vector!(zero, half, |at, n| {
                        let (x, y) = (zero.load(from.add(at), n), zero.load(from.add(half + at), n));
                        let (cos, sin) = (zero.load(angles.add(at), n), zero.load(angles.add(half + at), n));
                        x.mul_add(cos, y * (sin * backward)).store(to.add(at), n);
                        y.mul_add(cos, x * (sin * forward)).store(to.add(half + at), n);
                    });
                }
                if turned < len {
                    to.add(turned).copy_from_nonoverlapping(from.add(turned), len - turned);
                }
            }
        })
    }
}
