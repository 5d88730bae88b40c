//! Layer norm, RMS norm and their gradients: a few passes over a row while it is in cache.

use super::copy::widen;
use super::math::unit_scale;
use super::number::Real;
use super::prefetch;
use super::rows::{Lanes, RowWalk, for_rows, lead, sum_over};
use super::simd::{Four, Vector, each_group, vectorize};
use crate::{Array, DType, Dims, LEAST_MEAN_SQUARE, NormGradient, Result, Scalar, origin_samples};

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
    let weights = [adjacent::<T>(weights[0])?, adjacent::<T>(weights[1])?];
    let [gain, bias] = weights.each_ref().map(|weight| weight.as_ref().and_then(Array::as_slice::<T>));
    let len = x.dims()[axis];
    // SAFETY: `for_rows` gives rows of `len` values of `T`, and the weights are as long.
    for_rows(out, x, T::HELD, axis, 3, Lanes::Along, &|rows| unsafe {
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

/// Weights as a slice of `T`.
fn adjacent<T: Real>(weights: Option<&Array>) -> Result<Option<Array>> {
    weights
        .map(|weights| if weights.as_slice::<T>().is_some() { Ok(weights.clone()) } else { widen(weights) })
        .transpose()
}

pub(super) fn normalize_gradient(
    x: &Array,
    upstream: &Array,
    axis: usize,
    centre: bool,
    eps: f64,
    gain: Option<&Array>,
) -> Result<Option<NormGradient>> {
    let of = if x.dtype() == DType::F64 { gradient_as::<f64> } else { gradient_as::<f32> };
    of([x, upstream], axis, centre, eps, gain).map(Some)
}

/// Each chunk of rows adds its terms of the gain's gradient into a row of its own.
fn gradient_as<T: Real>(
    inputs @ [x, _]: [&Array; 2],
    axis: usize,
    centre: bool,
    eps: f64,
    gain: Option<&Array>,
) -> Result<NormGradient> {
    let (len, place, weights) = (x.dims()[axis], x.place(), adjacent::<T>(gain)?);
    let (gain, rows) = (weights.as_ref().and_then(Array::as_slice::<T>), x.layout().count() / len);
    // Few enough to be a small part of the memory, and enough to share and to keep each sum short.
    let chunks = if gain.is_some() { (rows / 16).clamp(1, 64).max(rows / 256) } else { usize::MAX };
    let totals = gain.map(|_| Array::full(&[chunks, len], Scalar::Int(0), T::HELD, place)).transpose()?;
    let walk = RowWalk { dtype: T::HELD, axis, cost: 6, lanes: Lanes::Along, chunks };
    let share = Array::allocate(x.dims(), x.dtype(), place)?.filled_by(|out| {
        // SAFETY: the walk gives rows of `len` values of `T`. The gain is as long, as are the totals, which are this
        // thread's alone.
        walk.run(out, &inputs, &|to, [from, upstream], count, chunk| unsafe {
            let totals = totals.as_ref().map(|totals| totals.address(chunk * len).cast::<T>());
            vectorize!(T, |zero| for row in 0..count {
                let from = [from, upstream].map(|grid| grid.row_start::<T>(row).cast_const());
                let scaling = scaling_of::<T, _>(zero, from[0], len, centre, eps);
                gradient_row(zero, to.row_start(row), from, len, scaling, centre, gain.zip(totals));
            })
        })
    })?;
    let gain_terms = totals.map(|totals| {
        let mut layout = *totals.layout();
        if x.dims().len() == 1 {
            layout = layout.select(0, 0);
        }
        let others = (2..x.dims().len()).fold(layout, |layout, _| layout.insert(0, 1));
        let mut order = Dims::counting(x.dims().len() - 1);
        order.insert(axis, x.dims().len() - 1);
        totals.into_view(others.permute(&order))
    });
    Ok(NormGradient { share, gain_terms })
}

/// Every product is 0 where its gradient is, whatever the other factor.
#[inline(always)]
unsafe fn gradient_row<T: Real, V: Vector<T>>(
    zero: V,
    to: *mut T,
    [from, upstream]: [*const T; 2],
    len: usize,
    Scaling { shrink, origin, mean, scale }: Scaling<T>,
    centre: bool,
    gain: Option<(&[T], *mut T)>,
) {
    let (back, offset, count) = (T::ZERO.minus(origin), T::ZERO.minus(mean.times(scale)), T::of(len as f64));
    // SAFETY: the caller vouches for `len` elements of each.
    unsafe {
        macro_rules! unit {
            ($zero:ident, $at:ident, $n:ident) => {{
                let gap = $zero.load(from.add($at), $n).mul_add($zero.splat(shrink), $zero.splat(back));
                gap.mul_add($zero.splat(scale), $zero.splat(offset))
            }};
        }
        macro_rules! scaled {
            ($zero:ident, $at:ident, $n:ident) => {{
                let g = $zero.load(upstream.add($at), $n);
                match gain {
                    Some((gain, _)) => g.unless_zero(g * $zero.load(gain.as_ptr().add($at), $n)),
                    None => g,
                }
            }};
        }
        let along = sum_over!(T, zero, len, |at, n| {
            prefetch::run(upstream.wrapping_add(at + lead(len)), zero.lanes());
            let (unit, scaled) = (unit!(zero, at, n), scaled!(zero, at, n));
            if let Some((_, totals)) = gain {
                let g = zero.load(upstream.add(at), n);
                (zero.load(totals.add(at), n) + g.unless_zero(g * unit)).store(totals.add(at), n);
            }
            scaled.unless_zero(scaled * unit)
        });
        let level = if centre { sum_over!(T, zero, len, |at, n| scaled!(zero, at, n)) } else { T::ZERO };
        let (along, level) = (along.over(count), level.over(count));
        each_group!(zero, zero.group(), len, |at, n| {
            prefetch::run(to.wrapping_add(at + lead(len)), zero.lanes());
            let along = zero.splat(along);
            let share =
                scaled!(zero, at, n) - along.unless_zero(along * unit!(zero, at, n)) - zero.splat(level);
            share.unless_zero(share * zero.splat(scale.times(shrink))).store(to.add(at), n)
        });
    }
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
