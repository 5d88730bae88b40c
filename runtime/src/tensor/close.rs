//! Comparing tensors in tests.

use crate::autograd::Raw;
use crate::named::Named;
use crate::shape::After;
use crate::shape::rules::Reorder;
use crate::tensor::element::SameElement;
use crate::{DType, Element, Shape, Tensor};
use shapewise_kernels::{AxisSet, Scalar};
use std::marker::PhantomData;
use std::ops::Deref;

/// Asserts that two tensors are close, and reports the worst element by axis name if they are not.
///
/// They have the same axes, in any order, and the same element type, so a right side that is being loaded needs no
/// annotation. An element passes if `|left - right| <= atol + rtol * |right|`. Infinities must be equal, and NaN
/// matches only NaN.
///
/// | Element type | `rtol` | `atol` |
/// |---|---|---|
/// | `f64` | 1e-7 | 1e-7 |
/// | `f32` | 1.3e-6 | 1e-5 |
/// | `f16` | 1e-3 | 1e-5 |
/// | `bf16` | 1.6e-2 | 1e-5 |
/// | others | 0 | 0 |
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { B, F = 2 }
/// let x = tensor!([B, F] = [[1.0, 2.0], [3.0, 4.0]]);
/// assert_close!(x.sqrt().square(), x);
/// assert_close!(x, tensor!([F, B] = x + 0.01), atol = 0.02);
/// assert_close!(x, tensor!(x * 1.01), rtol = 0.02, atol = 0.0);
/// ```
#[macro_export]
macro_rules! assert_close {
    ($left:expr, $right:expr $(, rtol = $rtol:expr)? $(, atol = $atol:expr)? $(,)?) => {
        $crate::__private::assert_close(&$left, &$right, &[$($rtol)?], &[$($atol)?]).__infer()
    };
    ($left:expr, $right:expr, atol = $atol:expr, rtol = $rtol:expr $(,)?) => {
        $crate::assert_close!($left, $right, rtol = $rtol, atol = $atol)
    };
}

/// A probe: `__infer` gives the right side the left's axes, if nothing else has given it any.
pub struct Compared<S, R>(PhantomData<(S, R)>);
/// Where the probe ends up for two different shapes.
pub struct Reordered;

impl<S> Compared<S, S> {
    pub fn __infer(self) {}
}
impl Reordered {
    pub fn __infer(&self) {}
}
impl<S, R> Deref for Compared<S, R> {
    type Target = Reordered;
    fn deref(&self) -> &Reordered {
        &Reordered
    }
}

/// The implementation of [`assert_close!`]. Each tolerance is given once or not at all.
#[track_caller]
pub fn assert_close<S, R, E, F, D, G, I>(
    left: &Tensor<S, E, D>,
    right: &Tensor<R, F, G>,
    rtol: &[f64],
    atol: &[f64],
) -> Compared<S, R>
where
    S: Shape,
    R: Shape + Reorder<S, I>,
    E: Element,
    After<G, E>: SameElement<F>,
{
    compare::<E>(left.named("assert_close!"), right.named("assert_close!"), rtol, atol);
    Compared(PhantomData)
}

/// All the parts of a sharded tensor, so that every process comes to the same verdict.
#[track_caller]
fn whole(x: Named<'_>) -> Raw {
    let sharded = (0..x.axes.len()).filter(|&at| x.axes[at].is_sharded()).collect();
    Named { raw: &x.raw.detach(), ..x }.gathered(sharded)
}

#[track_caller]
fn compare<E: Element>(left: Named<'_>, right: Named<'_>, rtol: &[f64], atol: &[f64]) {
    if let Some(clash) = left.sizes().clash(right.sizes(), AxisSet::EMPTY) {
        left.fail(clash);
    }
    let (all_left, all_right) = (whole(left), whole(right));
    let (left, right) = (Named { raw: &all_left, ..left }, Named { raw: &all_right, ..right });
    let (default_rtol, default_atol) = match E::DTYPE {
        DType::F64 => (1e-7, 1e-7),
        DType::F32 => (1.3e-6, 1e-5),
        DType::F16 => (1e-3, 1e-5),
        DType::BF16 => (1.6e-2, 1e-5),
        _ => (0.0, 0.0),
    };
    let (rtol, atol) =
        (rtol.first().copied().unwrap_or(default_rtol), atol.first().copied().unwrap_or(default_atol));
    let (a, b): (Vec<E>, Vec<E>) =
        (left.check(left.raw.array().to_vec()), right.check(right.arranged(left.axes).array().to_vec()));

    let misses = a
        .iter()
        .zip(&b)
        .enumerate()
        .filter_map(|(at, (a, b))| Some((at, miss(a.to_scalar(), b.to_scalar(), rtol, atol)?)));
    let Some((at, (difference, allowed))) =
        misses.clone().rev().max_by(|(_, x), (_, y)| (x.0 - x.1).total_cmp(&(y.0 - y.1)))
    else {
        return;
    };
    left.fail(format_args!(
        "{} of {} elements differ in {}; the worst is at [{}]: left {}, right {}, difference {difference:.3e}, allowed {allowed:.3e}",
        misses.count(),
        a.len(),
        left.sizes(),
        position(left, at),
        a[at],
        b[at],
    ));
}

/// The difference and the allowance, if the first is larger.
fn miss(left: Scalar, right: Scalar, rtol: f64, atol: f64) -> Option<(f64, f64)> {
    let (difference, size) = match (left, right) {
        _ if left == right => return None,
        (Scalar::Float(a), Scalar::Float(b)) if a.is_nan() && b.is_nan() => return None,
        (Scalar::Float(a), Scalar::Float(b)) if a.is_finite() && b.is_finite() => ((a - b).abs(), b.abs()),
        (Scalar::Int(a), Scalar::Int(b)) => (a.abs_diff(b) as f64, b.unsigned_abs() as f64),
        _ => return Some((f64::INFINITY, atol)),
    };
    let allowed = atol + rtol * size;
    // Written this way round, a tolerance of NaN passes nothing.
    if difference <= allowed { None } else { Some((difference, allowed)) }
}

/// `B=3, T=17` for a row-major position.
fn position(tensor: Named<'_>, mut flat: usize) -> String {
    let mut labels = Vec::new();
    for (axis, &len) in tensor.axes.iter().zip(tensor.raw.dims()).rev() {
        labels.insert(0, format!("{axis}={}", flat % len));
        flat /= len;
    }
    labels.join(", ")
}
