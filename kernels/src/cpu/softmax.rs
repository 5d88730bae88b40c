//! Softmax: a few passes over a row while it is in cache.

use super::math::Exponential;
use super::number::Real;
use super::prefetch;
use super::rows::{Lanes, Rows, for_rows, lead, sum_over};
use super::simd::{Four, MAX_LANES, Vector, each_group, vectorize};
use crate::{Array, DType, Result};

pub(crate) fn softmax(out: &mut Array, x: &Array, axis: usize, log: bool) -> Result<()> {
    fn of<T: Real>(out: &mut Array, x: &Array, axis: usize, log: bool) -> Result<()> {
        let len = x.dims()[axis];
        let (inner, rows) = (out.layout().strides()[axis], out.layout().count() / len);
        // A lane sums its row in one run, so long rows are better turned to lie along the vectors.
        let across = if inner == 1 { len <= 12 && rows >= 16 } else { len <= 1024 && inner >= 8 };
        let (lanes, kernel): (_, unsafe fn(Rows, usize, bool)) =
            if across { (Lanes::Across, softmax_columns::<T>) } else { (Lanes::Along, softmax_rows::<T>) };
        // SAFETY: `for_rows` gives rows of `len` values of `T`, laid out as the kernel wants.
        for_rows(out, x, T::HELD, axis, 4, lanes, &|rows| unsafe { kernel(rows, len, log) })
    }
    if x.dtype() == DType::F64 { of::<f64>(out, x, axis, log) } else { of::<f32>(out, x, axis, log) }
}

/// # Safety
///
/// The rows must hold `len` values of `T` each. A row of the output may be the same row of the input.
pub(super) unsafe fn softmax_rows<T: Real>(Rows { to, from, count }: Rows, len: usize, log: bool) {
    // SAFETY: the caller vouches for the rows.
    unsafe {
        vectorize!(T, |zero| for row in 0..count {
            softmax_row::<T, _>(zero, to.row_start(row), from.row_start(row), len, log);
        })
    }
}

#[inline(always)]
unsafe fn softmax_row<T: Real, V: Vector<T> + Exponential>(
    zero: V,
    to: *mut T,
    mut from: *const T,
    len: usize,
    log: bool,
) {
    let (lowest, lead) = (T::of(f64::NEG_INFINITY), lead(len));
    // SAFETY: every access is to the first `len` elements.
    unsafe {
        // A NaN is passed over here, and reaches the sum through its exponential.
        let (mut peaks, mut at) = (Four([zero.splat(lowest); 4]), 0);
        while at + peaks.lanes() <= len {
            peaks = peaks.load(from.add(at), peaks.lanes()).max(peaks);
            at += peaks.lanes();
        }
        let mut peak = peaks.merge(V::max);
        while at < len {
            peak = peak.load(from.add(at), len - at).max(peak);
            at += zero.lanes();
        }
        let peak = peak.across(V::max).head();
        let shift = if peak.minus(peak) == T::ZERO { peak } else { T::ZERO };
        if peak == T::of(f64::INFINITY) {
            from = below_infinity(to, from, len);
        }
        let sum = sum_over!(T, zero, len, |at, n| {
            prefetch::run(from.wrapping_add(at + lead), zero.lanes());
            prefetch::run(to.wrapping_add(at + lead), zero.lanes());
            let weight = (zero.splat(lowest).load(from.add(at), n) - zero.splat(shift)).decay();
            if !log {
                weight.store(to.add(at), n);
            }
            weight
        });
        // Only a row that is all -∞ sums to 0.
        let sum = if sum == T::ZERO { T::ONE } else { sum };
        let (source, shift, factor, offset) = match log {
            true => (from, shift, T::ONE, T::of(sum.to_f64().ln())),
            false => (to.cast_const(), T::ZERO, T::ONE.over(sum), T::ZERO),
        };
        each_group!(zero, zero.group(), len, |at, n| {
            let shifted = zero.load(source.add(at), n) - zero.splat(shift);
            shifted.mul_add(zero.splat(factor), zero - zero.splat(offset)).store(to.add(at), n)
        });
    }
}

/// Writes how far each element is below +∞, which is 0 for +∞ itself, and returns `to`.
#[cold]
unsafe fn below_infinity<T: Real>(to: *mut T, from: *const T, len: usize) -> *const T {
    let peak = T::of(f64::INFINITY);
    for at in 0..len {
        // SAFETY: the caller vouches for `len` elements of both.
        unsafe { *to.add(at) = if *from.add(at) == peak { T::ZERO } else { (*from.add(at)).minus(peak) } };
    }
    to
}

/// As [`softmax_rows`], for rows whose columns are slices.
unsafe fn softmax_columns<T: Real>(Rows { to, from, count }: Rows, len: usize, log: bool) {
    let (to, from) = (to.transposed(), from.transposed());
    // SAFETY: the caller vouches for the rows.
    unsafe {
        vectorize!(T, |zero| for at in (0..count).step_by(zero.lanes()) {
            let (n, lowest, one) = (count - at, zero.splat(T::of(f64::NEG_INFINITY)), zero.splat(T::ONE));
            let (input, output) = (|i| from.row_start::<T>(i).add(at), |i| to.row_start::<T>(i).add(at));
            let (mut peak, mut sum) = (lowest, zero);
            for i in 0..len {
                peak = zero.load(input(i), n).max(peak);
            }
            let shift = peak.if_equal(lowest, zero, peak);
            for i in 0..len {
                prefetch::far(input(i).wrapping_add(2 * MAX_LANES));
                prefetch::far(output(i).wrapping_add(2 * MAX_LANES));
                let x = zero.load(input(i), n);
                let shifted = x.if_equal(shift, zero, x - shift);
                let weight = shifted.decay();
                if log { shifted } else { weight }.store(output(i), n);
                sum = sum + weight;
            }
            let sum = sum.if_equal(zero, one, sum);
            let (factor, offset) = if log { (one, sum.ln()) } else { (one / sum, zero) };
            for i in 0..len {
                (zero.load(output(i), n) * factor - offset).store(output(i), n);
            }
        })
    }
}
