//! The precompiled loop behind each element-wise operation, for each type that is computed in.

use std::f64::consts::FRAC_1_SQRT_2;

use super::activation::{self, Frame};
use crate::cpu::math::{self, GELU_TANH};
use crate::cpu::number::{Number, with_number};
use crate::cpu::prefetch::Streams;
use crate::cpu::simd::{Floats, MAX_LANES, Vector, each_group, vectorize};
use crate::cpu::unit_scale::unit_scale;
use crate::{Binary, DType, Unary};

/// An argument of a loop. With a step of 1 it is a slice. With a step of 0 it is one value, which
/// [`MAX_LANES`] elements repeat; so one loop serves slices and scalars alike.
#[derive(Clone, Copy)]
pub(super) struct Value {
    pub(super) start: *const u8,
    pub(super) step: usize,
}

impl Value {
    #[inline(always)]
    fn at<T>(self, index: usize) -> *const T {
        self.start.cast::<T>().wrapping_add(index * self.step)
    }

    /// `n` lanes from `index` on, which must be readable.
    #[inline(always)]
    pub(super) unsafe fn load<T: Copy, V: Vector<T>>(self, zero: V, index: usize, n: usize) -> V {
        // SAFETY: the caller vouches for them.
        unsafe { zero.load_stepped(self.at(index), self.step, n) }
    }
}

/// Writes `len` results, and returns `false` if it divided an integer by zero. The output may be one of
/// the arguments, but may not overlap one otherwise.
pub(super) type Loop = unsafe fn(&Call<'_>) -> bool;

/// What a [`Loop`] works on.
pub(super) struct Call<'a> {
    pub(super) out: *mut u8,
    pub(super) arguments: [Value; 3],
    /// Only the loops of [`activation`] look at this.
    pub(super) frame: &'a Frame<Value>,
    pub(super) len: usize,
    pub(super) ahead: &'a Streams,
}

/// A [`Loop`] with the given body, and its cost per element.
macro_rules! routine {
    ($cost:expr, |$call:ident| $body:expr) => {{
        let run: Loop = |$call| {
            // SAFETY: the caller of a `Loop` vouches for `len` elements of the output and of each argument.
            unsafe { $body };
            true
        };
        (run, $cost)
    }};
}

/// A loop over vectors of `$T`.
macro_rules! vectors {
    ($T:ty, $cost:expr, |$($x:ident),+| $body:expr) => {
        routine!($cost, |call| vectorize!($T, |zero| {
            let Call { out, arguments: [$($x,)+ ..], len, ahead: &(mut ahead), .. } = *call;
            each_group!(zero, zero.group(), len, |at, n| {
                if const { size_of::<$T>() == 4 } {
                    ahead.advance(zero.lanes());
                }
                $(let $x = $x.load(zero, at, n);)+
                $body.store(out.cast::<$T>().add(at), n)
            })
        }))
    };
}

/// A loop over single elements, for operations that are rare or have no vector form.
macro_rules! elements {
    ($cost:expr, |$($x:ident: $X:ty),+| -> $Out:ty $body:block) => {
        routine!($cost, |call| {
            let Call { out, arguments: [$($x,)+ ..], len, .. } = *call;
            for at in 0..len {
                $(let $x = *$x.at::<$X>(at);)+
                *out.cast::<$Out>().add(at) = $body;
            }
        })
    };
}

/// A loop over small arrays, which the compiler turns into vectors as wide as those of `$T`. It serves
/// operations that mix types.
macro_rules! arrays {
    ($T:ty, |$($x:ident: $X:ty),+| -> $Out:ty $body:block) => {
        routine!(1, |call| vectorize!($T, |_zero| {
            let Call { out, arguments: [$($x,)+ ..], len, ahead: &(mut ahead), .. } = *call;
            let (out, whole) = (out.cast::<$Out>(), len - len % MAX_LANES);
            for at in (0..whole).step_by(MAX_LANES) {
                ahead.advance(MAX_LANES);
                $(let $x = *$x.at::<$X>(at).cast::<[$X; MAX_LANES]>();)+
                let mut results = [<$Out>::default(); MAX_LANES];
                for (lane, result) in results.iter_mut().enumerate() {
                    $(let $x = $x[lane];)+
                    *result = $body;
                }
                *out.add(at).cast() = results;
            }
            for at in whole..len {
                // The opaque index keeps the compiler from building a second vector loop for these few.
                let at = std::hint::black_box(at);
                $(let $x = *$x.at::<$X>(at);)+
                *out.add(at) = $body;
            }
        }))
    };
}

pub(super) fn unary(op: Unary, dtype: DType) -> (Loop, usize) {
    match dtype {
        DType::F32 => activation::routine(op).unwrap_or_else(|| unary_f32(op)),
        DType::F64 => unary_f64(op),
        DType::I64 => unary_i64(op),
        _ if op == Unary::Not => arrays!(u8, |x: u8| -> u8 { x ^ 1 }),
        _ => unary_any::<u8>(op),
    }
}

fn unary_f32(op: Unary) -> (Loop, usize) {
    match op {
        Unary::Neg => vectors!(f32, 1, |x| x * x.splat(-1.0)),
        Unary::Abs => vectors!(f32, 1, |x| x.abs()),
        Unary::Floor => arrays!(f32, |x: f32| -> f32 { x.floor() }),
        Unary::Ceil => arrays!(f32, |x: f32| -> f32 { x.ceil() }),
        Unary::Round => arrays!(f32, |x: f32| -> f32 { x.round_ties_even() }),
        Unary::Recip => vectors!(f32, 2, |x| x.splat(1.0) / x),
        Unary::Sqrt => vectors!(f32, 2, |x| x.sqrt()),
        Unary::Rsqrt => vectors!(f32, 4, |x| x.splat(1.0) / x.sqrt()),
        Unary::Expm1 => vectors!(f32, 4, |x| math::expm1(x)),
        Unary::Ln => vectors!(f32, 4, |x| math::ln(x)),
        Unary::Ln1p => vectors!(f32, 4, |x| math::ln_1p(x)),
        Unary::Erf => vectors!(f32, 3, |x| math::erf(x)),
        Unary::Softplus => vectors!(f32, 6, |x| math::softplus(x)),
        Unary::Sin => elements!(50, |x: f32| -> f32 { x.sin() }),
        Unary::Cos => elements!(50, |x: f32| -> f32 { x.cos() }),
        _ => unary_any::<f32>(op),
    }
}

/// A loop that computes in `f64`, one element at a time.
macro_rules! through_f64 {
    ($T:ty, |$($x:ident),+| $body:expr) => {
        elements!(50, |$($x: $T),+| -> $T {
            $(let $x = $x.to_f64();)+
            <$T>::of($body)
        })
    };
}

fn unary_f64(op: Unary) -> (Loop, usize) {
    fn sigmoid(x: f64) -> f64 {
        1.0 / (1.0 + (-x).exp())
    }
    /// The least finite number stands in for -∞, whose product with its gate of 0 would be NaN.
    fn gated(x: f64, gate: f64) -> f64 {
        x.max(f64::MIN) * gate
    }
    match op {
        Unary::Neg => vectors!(f64, 2, |x| x * x.splat(-1.0)),
        Unary::Abs => through_f64!(f64, |x| x.abs()),
        Unary::Floor => through_f64!(f64, |x| x.floor()),
        Unary::Ceil => through_f64!(f64, |x| x.ceil()),
        Unary::Round => through_f64!(f64, |x| x.round_ties_even()),
        Unary::Recip => vectors!(f64, 8, |x| x.splat(1.0) / x),
        Unary::Sqrt => through_f64!(f64, |x| x.sqrt()),
        Unary::Rsqrt => through_f64!(f64, |x| 1.0 / x.sqrt()),
        Unary::Exp => through_f64!(f64, |x| x.exp()),
        Unary::Expm1 => through_f64!(f64, |x| x.exp_m1()),
        Unary::Ln => through_f64!(f64, |x| x.ln()),
        Unary::Ln1p => through_f64!(f64, |x| x.ln_1p()),
        Unary::Tanh => through_f64!(f64, |x| x.tanh()),
        Unary::Erf => through_f64!(f64, |x| libm::erf(x)),
        Unary::Sigmoid => through_f64!(f64, |x| sigmoid(x)),
        Unary::Gelu => through_f64!(f64, |x| gated(x, 0.5 * libm::erfc(-x * FRAC_1_SQRT_2))),
        Unary::GeluTanh => {
            through_f64!(f64, |x| gated(x, sigmoid(x * (GELU_TANH[0] + GELU_TANH[1] * x * x))))
        }
        Unary::Silu => through_f64!(f64, |x| gated(x, sigmoid(x))),
        Unary::Softplus => through_f64!(f64, |x| x.max(0.0) + (-x.abs()).exp().ln_1p()),
        Unary::Sin => through_f64!(f64, |x| x.sin()),
        Unary::Cos => through_f64!(f64, |x| x.cos()),
        _ => unary_any::<f64>(op),
    }
}

fn unary_i64(op: Unary) -> (Loop, usize) {
    match op {
        Unary::Neg => elements!(4, |x: i64| -> i64 { x.wrapping_neg() }),
        Unary::Not => elements!(4, |x: i64| -> i64 { !x }),
        Unary::Abs => elements!(4, |x: i64| -> i64 { x.wrapping_abs() }),
        Unary::Floor | Unary::Ceil | Unary::Round => vectors!(i64, 2, |x| x),
        _ => unary_any::<i64>(op),
    }
}

fn unary_any<T: Number>(op: Unary) -> (Loop, usize) {
    match op {
        Unary::Square => vectors!(T, 1, |x| x * x),
        // `f32` has a loop among the activations.
        Unary::Relu if const { !matches!(T::HELD, DType::F32) } => {
            vectors!(T, 1, |x| x.splat(T::ZERO).max(x))
        }
        Unary::Sign => vectors!(T, 1, |x| {
            let (zero, one) = (x.splat(T::ZERO), x.splat(T::ONE));
            zero.if_less(x, one, x.if_less(zero, zero - one, zero))
        }),
        Unary::IsNan => elements!(4, |x: T| -> bool { x.is_nan() }),
        Unary::IsFinite => elements!(4, |x: T| -> bool { x.minus(x) == T::ZERO }),
        _ if const { !T::HELD.is_float() } => unreachable!("`{}` needs floats", op.name()),
        Unary::UnitScale => elements!(8, |x: T| -> T { unit_scale(x) }),
        Unary::Tan => through_f64!(T, |x| x.tan()),
        Unary::Asin => through_f64!(T, |x| x.asin()),
        Unary::Acos => through_f64!(T, |x| x.acos()),
        Unary::Atan => through_f64!(T, |x| x.atan()),
        Unary::Sinh => through_f64!(T, |x| x.sinh()),
        Unary::Cosh => through_f64!(T, |x| x.cosh()),
        _ => unreachable!("`{}` is not defined for {}", op.name(), T::HELD),
    }
}

/// `Gt` and `Ge` expect their arguments in reverse.
pub(super) fn binary(op: Binary, dtype: DType) -> (Loop, usize) {
    match (op, dtype) {
        (Binary::Div, DType::F32) => vectors!(f32, 2, |x, y| x / y),
        (Binary::Div, DType::F64) => vectors!(f64, 8, |x, y| x / y),
        (Binary::Div, _) => (|call| divide(call, i64::wrapping_div), 50),
        (Binary::MulUnlessZero, DType::F32) => vectors!(f32, 1, |x, y| x.unless_zero(x * y)),
        (Binary::MulUnlessZero, _) => vectors!(f64, 2, |x, y| x.unless_zero(x * y)),
        (Binary::DivUnlessZero, DType::F32) => vectors!(f32, 2, |x, y| x.unless_zero(x / y)),
        (Binary::DivUnlessZero, _) => vectors!(f64, 8, |x, y| x.unless_zero(x / y)),
        (Binary::Rem, DType::F32) => elements!(50, |x: f32, y: f32| -> f32 { x % y }),
        (Binary::Rem, DType::F64) => through_f64!(f64, |x, y| x % y),
        (Binary::Rem, _) => (|call| divide(call, i64::wrapping_rem), 50),
        (Binary::Pow, DType::F32) => elements!(50, |x: f32, y: f32| -> f32 { x.powf(y) }),
        (Binary::Pow, DType::F64) => through_f64!(f64, |x, y| x.powf(y)),
        (Binary::Pow, _) => elements!(50, |x: i64, y: i64| -> i64 { power(x, y) }),
        (Binary::Atan2, DType::F32) => elements!(50, |x: f32, y: f32| -> f32 { x.atan2(y) }),
        (Binary::Atan2, _) => through_f64!(f64, |x, y| x.atan2(y)),
        (Binary::And, DType::Bool) => arrays!(u8, |x: u8, y: u8| -> u8 { x & y }),
        (Binary::Or, DType::Bool) => arrays!(u8, |x: u8, y: u8| -> u8 { x | y }),
        (Binary::Xor, DType::Bool) => arrays!(u8, |x: u8, y: u8| -> u8 { x ^ y }),
        (Binary::And, _) => elements!(4, |x: i64, y: i64| -> i64 { x & y }),
        (Binary::Or, _) => elements!(4, |x: i64, y: i64| -> i64 { x | y }),
        (Binary::Xor, _) => elements!(4, |x: i64, y: i64| -> i64 { x ^ y }),
        _ => with_number!(dtype, T => binary_any::<T>(op)),
    }
}

fn binary_any<T: Number>(op: Binary) -> (Loop, usize) {
    match op {
        Binary::Add => vectors!(T, 1, |x, y| x + y),
        Binary::Sub => vectors!(T, 1, |x, y| x - y),
        Binary::Mul => vectors!(T, 1, |x, y| x * y),
        Binary::Min => vectors!(T, 1, |x, y| x.minimum(y)),
        Binary::Max => vectors!(T, 1, |x, y| x.maximum(y)),
        Binary::Lt | Binary::Gt => arrays!(T, |x: T, y: T| -> bool { x < y }),
        Binary::Le | Binary::Ge => arrays!(T, |x: T, y: T| -> bool { x <= y }),
        Binary::Eq => arrays!(T, |x: T, y: T| -> bool { x == y }),
        Binary::Ne => arrays!(T, |x: T, y: T| -> bool { x != y }),
        _ => unreachable!("`{}` has a loop of its own for each type", op.name()),
    }
}

/// `x * y + z` in one pass. It rounds twice, so that fusing the steps never changes a result.
pub(super) fn mul_add(dtype: DType) -> (Loop, usize) {
    match dtype {
        DType::F32 => vectors!(f32, 1, |x, y, z| x * y + z),
        _ => vectors!(f64, 2, |x, y, z| x * y + z),
    }
}

pub(super) fn select(dtype: DType) -> (Loop, usize) {
    use std::hint::select_unpredictable as pick;
    with_number!(dtype, T => arrays!(T, |mask: u8, x: T, y: T| -> T { pick(mask != 0, x, y) }))
}

/// The body of a [`Loop`], with that type's conditions.
fn divide(&Call { out, arguments: [x, y, _], len, .. }: &Call<'_>, op: fn(i64, i64) -> i64) -> bool {
    // SAFETY: the caller of a `Loop` vouches for `len` elements of the output and of each argument.
    (0..len).all(|at| unsafe {
        let divisor = *y.at(at);
        (divisor != 0).then(|| *out.cast::<i64>().add(at) = op(*x.at(at), divisor)).is_some()
    })
}

fn power(mut base: i64, exponent: i64) -> i64 {
    if exponent < 0 && base.unsigned_abs() != 1 {
        return 0;
    }
    let (mut result, mut bits) = (1i64, exponent.unsigned_abs());
    while bits > 0 {
        if bits & 1 == 1 {
            result = result.wrapping_mul(base);
        }
        (base, bits) = (base.wrapping_mul(base), bits >> 1);
    }
    result
}
