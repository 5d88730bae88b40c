//! Functions on vectors of `f32` and of `f64`. `tests/kernels/accuracy.rs` holds each to the bound stated here.
//!
//! A ULP is the spacing of the type at the exact result. A function that *gives up* on a lane makes it NaN, and leaves
//! it to [`or_else`].

mod angles;
mod exponential;
mod gates;
mod power;
mod roots;

pub(crate) use angles::{acos, asin, atan, atan2, cos, sin, tan};
pub(crate) use exponential::{Exponential, cosh, exp, expm1, ln, ln_1p, log2, log10, sinh, tanh};
pub(crate) use gates::{elu, erf, gelu, gelu_tanh, hard_swish, mish, sigmoid, silu, softplus};
pub(crate) use power::{pow, rem, unit_scale, whole_power};
pub(crate) use roots::{acosh, asinh, atanh, cbrt};

use super::simd::{Floats, MAX_LANES, Precision};

/// The coefficients of a near-minimax fit for `f32`, and of one for `f64`, lowest power first.
type Fit<const S: usize, const D: usize> = ([f64; S], [f64; D]);

#[inline(always)]
fn polynomial<T: Precision, V: Floats<T>, const S: usize, const D: usize>(x: V, fit: Fit<S, D>) -> V {
    if T::IS_SINGLE { horner(x, fit.0) } else { horner(x, fit.1) }
}

#[inline(always)]
fn horner<T: Precision, V: Floats<T>, const N: usize>(x: V, coefficients: [f64; N]) -> V {
    let mut sum = x.of(coefficients[N - 1]);
    for power in (0..N - 1).rev() {
        sum = sum.mul_add(x, x.of(coefficients[power])).abreast();
    }
    sum
}

/// `result` where `size < limit`. It gives up elsewhere.
#[inline(always)]
fn within<T: Precision, V: Floats<T>>(size: V, limit: V, result: V) -> V {
    size.if_less(limit, result, size.of(f64::NAN))
}

/// `result`, with each lane that is NaN computed again from the `arguments` by `exact`.
#[inline(always)]
pub(crate) fn or_else<T: Precision, V: Floats<T>>(
    result: V,
    arguments: [V; 2],
    exact: fn(f64, f64) -> f64,
) -> V {
    #[cold]
    #[inline(never)]
    fn redo<T: Precision>(
        [results, a, b]: &mut [[T; 4 * MAX_LANES]; 3],
        lanes: usize,
        exact: fn(f64, f64) -> f64,
    ) {
        for at in 0..lanes {
            if results[at].is_nan() {
                results[at] = T::of(exact(a[at].to_f64(), b[at].to_f64()));
            }
        }
    }
    if !result.has_nan() {
        return result;
    }
    const { assert!(V::LANES <= 4 * MAX_LANES) };
    let mut lanes = [[T::ZERO; 4 * MAX_LANES]; 3];
    // SAFETY: each array holds a vector.
    unsafe {
        result.store(lanes[0].as_mut_ptr(), V::LANES);
        arguments[0].store(lanes[1].as_mut_ptr(), V::LANES);
        arguments[1].store(lanes[2].as_mut_ptr(), V::LANES);
        redo(&mut lanes, V::LANES, exact);
        result.load(lanes[0].as_ptr(), V::LANES)
    }
}
