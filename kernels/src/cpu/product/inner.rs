//! The product of two vectors. Both are read in place, and widened in registers.

use super::Operands;
use super::slabs::{SLABS, by_slabs};
use super::source::{Reads, is_source, with_source};
use crate::Result;
use crate::cpu::grid::{Grid, transfer};
use crate::cpu::number::Number;
use crate::cpu::parallel::WORTH_SHARING;
use crate::cpu::simd::{Four, Vector, each_vector, vectorize};
use crate::plan::Product;

/// The most terms summed in a run, which bounds the rounding error.
const DEPTH: usize = 8192;

/// Whether the product is that of two slices.
#[inline]
pub(super) fn suits(&Operands { plan, a, b, .. }: &Operands<'_>) -> bool {
    (plan.m, plan.n, a.column, b.row) == (1, 1, 1, 1) && plan.count() == 1 && is_source(a.dtype)
}

/// # Safety
///
/// The operands must be valid, [suit](suits) this and widen to `T`, and the output must be unshared.
pub(super) unsafe fn multiply<T: Number>(operands: &Operands<'_>) -> Result<()> {
    let Operands { plan: &Product { k, .. }, a, b, out } = *operands;
    let slabs = (2 * k / WORTH_SHARING).min(SLABS) & !1;
    // SAFETY: the caller vouches for the operands, and each slab is a part of their terms.
    unsafe {
        if slabs == 0 {
            transfer(out, Grid::dense(&mut sum::<T>(a, b, k), 1), [1, 1]);
            return Ok(());
        }
        by_slabs::<T>(out, [1, k, 1], [slabs, 1], k, &|out, terms, _| {
            *out.row_start(0) = sum::<T>(a.skip(terms.start), b.skip(terms.start), terms.len());
            Ok(())
        })
    }
}

/// Sums each half of the terms apart, and adds the two.
unsafe fn sum<T: Number>(a: Grid, b: Grid, len: usize) -> T {
    let (half, mut total) = ((len / 2).next_multiple_of(DEPTH), T::ZERO);
    // SAFETY: the caller vouches for `len` elements of both, which widen to `T`.
    unsafe {
        if len > DEPTH {
            return sum::<T>(a, b, half).plus(sum(a.skip(half), b.skip(half), len - half));
        }
        with_source!(a.dtype, W, S => {
            let (a, b) = (a.row_start::<S>(0), b.row_start::<S>(0));
            *(&raw mut total).cast() = vectorize!(W, |zero| run::<W, S, _>(zero, a, b, len));
        });
    }
    total
}

#[inline(always)]
unsafe fn run<T: Number, S, V: Vector<T> + Reads<S>>(zero: V, a: *const S, b: *const S, len: usize) -> T {
    let (mut sums, whole) = ([zero; 4], len - len % (4 * V::LANES));
    // SAFETY: as for `sum`.
    unsafe {
        for at in (0..whole).step_by(4 * V::LANES) {
            for first in [0, 2] {
                let at = at + first * V::LANES;
                let (a, b) = (zero.read_two(a.add(at)), zero.read_two(b.add(at)));
                sums[first] = a[0].mul_add(b[0], sums[first]);
                sums[first + 1] = a[1].mul_add(b[1], sums[first + 1]);
            }
        }
        each_vector!(zero, len - whole, |at, live| {
            sums[0] = zero.read(a.add(whole + at), live).mul_add(zero.read(b.add(whole + at), live), sums[0]);
        });
    }
    Four(sums).merge(V::add).sum()
}
