//! Softmax, layer norm and RMS norm: a few passes over a row while it is in cache.

use super::copy::widen;
use super::math::{Exponential, unit_scale};
use super::number::Real;
use super::prefetch;
use super::rows::{Lanes, Rows, for_rows};
use super::simd::{Four, MAX_LANES, Vector, each_group, vectorize};
use crate::{Array, DType, LEAST_MEAN_SQUARE, Result, origin_samples};

/// Sums `$term`, a vector that is 0 past `$n` lanes, over `0..$len`. Blocks keep a long sum accurate. As in
/// [`each_group!`], the term is computed on `$zero`'s type and on [`Four`] of it.
macro_rules! sum_over {
    ($T:ty, $zero:ident, $len:expr, |$at:ident, $n:ident| $term:expr) => {{
        const BLOCK: usize = 4096;
        let (mut total, mut $at) = (0.0, 0);
        while $at < $len {
            let (end, mut four) = ($len.min($at + BLOCK), Four([$zero; 4]));
            while $at + four.lanes() <= end {
                let ($zero, $n) = (Four([$zero; 4]), four.lanes());
                four = four + $term;
                $at += $n;
            }
            let mut sum = four.merge(|a, b| a + b);
            while $at < end {
                let $n = end - $at;
                sum = sum + $term;
                $at += $zero.lanes();
            }
            total += sum.sum().to_f64();
        }
        <$T>::of(total)
    }};
}

/// How many elements ahead to fetch: the next row, within limits.
fn lead(len: usize) -> usize {
    len.clamp(256, 1024)
}

pub(crate) fn softmax(out: &mut Array, x: &Array, axis: usize, log: bool) -> Result<()> {
    fn of<T: Real>(out: &mut Array, x: &Array, axis: usize, log: bool) -> Result<()> {
        let len = x.dims()[axis];
        let (inner, rows) = (out.layout().strides()[axis], out.layout().count() / len);
        // A lane sums its row in one run, so long rows are better turned to lie along the vectors.
        let across = if inner == 1 { len <= 12 && rows >= 16 } else { len <= 1024 && inner >= 8 };
        let (lanes, kernel): (_, unsafe fn(Rows, usize, bool)) =
            if across { (Lanes::Across, softmax_columns::<T>) } else { (Lanes::Along, softmax_rows::<T>) };
        // SAFETY: `for_rows` gives rows of `len` values of `T`, laid out as the kernel wants.
        for_rows(out, x, [T::HELD; 2], axis, 4, lanes, &|rows| unsafe { kernel(rows, len, log) })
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

pub(crate) fn normalize(
    out: &mut Array,
    x: &Array,
    axis: usize,
    centre: bool,
    eps: f64,
    gain: Option<&Array>,
    bias: Option<&Array>,
) -> Result<()> {
    let of = if x.dtype() == DType::F64 { normalize_as::<f64> } else { normalize_as::<f32> };
    of(out, x, axis, centre, eps, [gain, bias])
}

fn normalize_as<T: Real>(
    out: &mut Array,
    x: &Array,
    axis: usize,
    centre: bool,
    eps: f64,
    weights: [Option<&Array>; 2],
) -> Result<()> {
    let as_slice = |weight: Option<&Array>| {
        weight.map(|weight| if weight.as_slice::<T>().is_some() { Ok(weight.clone()) } else { widen(weight) })
    };
    let weights = [as_slice(weights[0]).transpose()?, as_slice(weights[1]).transpose()?];
    let [gain, bias] = weights.each_ref().map(|weight| weight.as_ref().and_then(Array::as_slice::<T>));
    let len = x.dims()[axis];
    // SAFETY: `for_rows` gives rows of `len` values of `T`, and the weights are as long.
    for_rows(out, x, [T::HELD; 2], axis, 3, Lanes::Along, &|rows| unsafe {
        vectorize!(T, |zero| for row in 0..rows.count {
            let (to, from) = (rows.to.row_start::<T>(row), rows.from.row_start::<T>(row));
            let Scaling { shrink, origin, mean, scale } = scaling_of::<T, _>(zero, from, len, centre, eps);
            let (back, offset) = (T::ZERO.minus(origin), T::ZERO.minus(mean.times(scale)));
            each_group!(zero, zero.group(), len, |at, n| {
                prefetch::run(to.wrapping_add(at + lead(len)), zero.lanes());
                let gap = zero.load(from.add(at), n).mul_add(zero.splat(shrink), zero.splat(back));
                let mut value = gap.mul_add(zero.splat(scale), zero.splat(offset));
                if let Some(gain) = gain {
                    value = value * zero.load(gain.as_ptr().add(at), n);
                }
                if let Some(bias) = bias {
                    value = value + zero.load(bias.as_ptr().add(at), n);
                }
                value.store(to.add(at), n)
            });
        })
    })
}

/// A row's normalised elements are `(x * shrink - origin - mean) * scale`.
struct Scaling<T> {
    /// A power of two, which is 1 unless the squares would overflow or underflow.
    shrink: T,
    /// The median of the [`origin_samples`], shrunk.
    origin: T,
    mean: T,
    scale: T,
}

/// # Safety
///
/// There must be `len` elements, and at least one.
#[inline(always)]
unsafe fn scaling_of<T: Real, V: Vector<T>>(
    zero: V,
    from: *const T,
    len: usize,
    centre: bool,
    eps: f64,
) -> Scaling<T> {
    // SAFETY: every access is to the first `len` elements.
    unsafe {
        let [a, b, c] = origin_samples(len).map(|at| *from.add(at));
        let (a, b, c) = (zero.splat(a), zero.splat(b), zero.splat(c));
        let (median, count) =
            (if centre { a.max(b).min(c).max(a.min(b)).head() } else { T::ZERO }, T::of(len as f64));
        let (mut shrink, mut is_shrunk) = (T::ONE, false);
        loop {
            let origin = median.times(shrink);
            let back = T::ZERO.minus(origin);
            macro_rules! gap {
                ($zero:ident, $at:ident, $n:ident) => {
                    $zero
                        .splat(median)
                        .load(from.add($at), $n)
                        .mul_add($zero.splat(shrink), $zero.splat(back))
                };
            }
            let mean =
                if centre { sum_over!(T, zero, len, |at, n| gap!(zero, at, n)).over(count) } else { T::ZERO };
            let squares = sum_over!(T, zero, len, |at, n| {
                prefetch::run(from.wrapping_add(at + lead(len)), zero.lanes());
                let deviation = (gap!(zero, at, n) - zero.splat(mean)).first(n, zero);
                deviation * deviation
            });
            let variance = squares.over(count).to_f64() + eps * shrink.to_f64() * shrink.to_f64();
            if is_shrunk || (LEAST_MEAN_SQUARE..f64::INFINITY).contains(&variance) {
                // Only equal elements have no squares once they are shrunk, and then `eps` may have vanished too.
                let variance = if squares == T::ZERO && shrink < T::ONE { eps } else { variance };
                return Scaling { shrink, origin, mean, scale: T::of(variance.sqrt().recip()) };
            }
            (shrink, is_shrunk) = (shrink_for(std::slice::from_raw_parts(from, len), eps), true);
        }
    }
}

#[cold]
fn shrink_for<T: Real>(row: &[T], eps: f64) -> T {
    let peak = T::of(row.iter().fold(eps.sqrt(), |peak, x| peak.max(x.to_f64().abs())));
    // SAFETY: every processor has the baseline.
    unit_scale(unsafe { T::Baseline::zero() }.splat(peak)).head()
}
