//! What each operation means, one element at a time.

use std::cmp::Ordering;
use std::f64::consts::{PI, SQRT_2};

use shapewise_kernels::Scalar::{Bool, Float, Int};
use shapewise_kernels::{Binary, DType, Instr, Program, Reduce, Scalar, Unary};

use crate::support::cast;

pub fn real(op: Unary, x: f64) -> f64 {
    match op {
        Unary::Neg => -x,
        Unary::Abs => x.abs(),
        Unary::Sign => f64::from(i8::from(x > 0.0) - i8::from(x < 0.0)),
        Unary::Floor => x.floor(),
        Unary::Ceil => x.ceil(),
        Unary::Round => x.round_ties_even(),
        Unary::Square => x * x,
        Unary::Recip => x.recip(),
        Unary::Sqrt => x.sqrt(),
        Unary::Rsqrt => x.sqrt().recip(),
        Unary::Exp => x.exp(),
        Unary::Expm1 => x.exp_m1(),
        Unary::Ln => x.ln(),
        Unary::Ln1p => x.ln_1p(),
        Unary::Log2 => x.log2(),
        Unary::Log10 => x.log10(),
        Unary::Cbrt => libm::cbrt(x),
        Unary::Sin => x.sin(),
        Unary::Cos => x.cos(),
        Unary::Tan => x.tan(),
        Unary::Asin => x.asin(),
        Unary::Acos => x.acos(),
        Unary::Atan => x.atan(),
        Unary::Sinh => x.sinh(),
        Unary::Cosh => x.cosh(),
        Unary::Tanh => x.tanh(),
        Unary::Asinh => libm::asinh(x),
        Unary::Acosh if x < 1.0 => f64::NAN,
        Unary::Acosh => libm::acosh(x),
        Unary::Atanh => libm::atanh(x),
        Unary::Erf => libm::erf(x),
        Unary::Sigmoid => 1.0 / (1.0 + (-x).exp()),
        Unary::Relu => {
            if x < 0.0 {
                0.0
            } else {
                x
            }
        }
        Unary::Gelu | Unary::GeluTanh | Unary::Silu | Unary::Mish if x == f64::NEG_INFINITY => 0.0,
        Unary::Gelu => 0.5 * x * (1.0 + libm::erf(x / SQRT_2)),
        Unary::GeluTanh => 0.5 * x * (1.0 + ((2.0 / PI).sqrt() * (x + 0.044715 * x.powi(3))).tanh()),
        Unary::Silu => x / (1.0 + (-x).exp()),
        Unary::Mish => x * real(Unary::Softplus, x).tanh(),
        Unary::HardSwish if x <= -3.0 => -0.0,
        Unary::HardSwish => x * ((x + 3.0).min(6.0) / 6.0),
        Unary::Softplus => {
            if x > 100.0 {
                x
            } else {
                x.exp().ln_1p()
            }
        }
        Unary::Not | Unary::IsNan | Unary::IsFinite | Unary::UnitScale => unreachable!(),
    }
}

/// Searches the powers of two that are normal both ways, from the least up.
fn unit_scale(x: f64, dtype: DType) -> f64 {
    let most = if dtype == DType::F64 { 1022 } else { 126 };
    let mut scales = (-most..=most).map(|power| libm::exp2(power.into()));
    scales.find(|scale| x.is_nan() || x.abs() * scale >= 1.0).unwrap_or(libm::exp2(most.into()))
}

fn unary(op: Unary, x: Scalar, dtype: DType) -> Scalar {
    match (op, x) {
        (Unary::UnitScale, Float(x)) => Float(unit_scale(x, dtype)),
        (Unary::IsNan, _) => Bool(matches!(x, Float(x) if x.is_nan())),
        (Unary::IsFinite, _) => Bool(!matches!(x, Float(x) if !x.is_finite())),
        (_, Float(x)) => Float(real(op, x)),
        (_, Bool(x)) => Bool(!x),
        (Unary::Neg, Int(x)) => Int(x.wrapping_neg()),
        (Unary::Not, Int(x)) => Int(!x),
        (Unary::Abs, Int(x)) => Int(x.wrapping_abs()),
        (Unary::Sign, Int(x)) => Int(x.signum()),
        (Unary::Square, Int(x)) => Int(x.wrapping_mul(x)),
        (Unary::Relu, Int(x)) => Int(x.max(0)),
        (_, Int(_)) => x,
    }
}

pub fn compare(a: Scalar, b: Scalar) -> Option<Ordering> {
    match (a, b) {
        (Float(a), Float(b)) => a.partial_cmp(&b),
        (Int(a), Int(b)) => a.partial_cmp(&b),
        (Bool(a), Bool(b)) => a.partial_cmp(&b),
        _ => unreachable!(),
    }
}

/// `None` is a division by zero.
pub fn binary(op: Binary, a: Scalar, b: Scalar) -> Option<Scalar> {
    let order = compare(a, b);
    Some(match (op, a, b) {
        (Binary::Lt, ..) => Bool(order.is_some_and(Ordering::is_lt)),
        (Binary::Le, ..) => Bool(order.is_some_and(Ordering::is_le)),
        (Binary::Gt, ..) => Bool(order.is_some_and(Ordering::is_gt)),
        (Binary::Ge, ..) => Bool(order.is_some_and(Ordering::is_ge)),
        (Binary::Eq, ..) => Bool(a == b),
        (Binary::Ne, ..) => Bool(a != b),
        (Binary::Min, ..) => order.map_or(Float(f64::NAN), |order| if order.is_lt() { a } else { b }),
        (Binary::Max, ..) => order.map_or(Float(f64::NAN), |order| if order.is_gt() { a } else { b }),
        (Binary::Add, Float(a), Float(b)) => Float(a + b),
        (Binary::Sub, Float(a), Float(b)) => Float(a - b),
        (Binary::MulUnlessZero | Binary::DivUnlessZero, Float(0.0), _) => Float(0.0),
        (Binary::Mul | Binary::MulUnlessZero, Float(a), Float(b)) => Float(a * b),
        (Binary::Div | Binary::DivUnlessZero, Float(a), Float(b)) => Float(a / b),
        (Binary::Rem, Float(a), Float(b)) => Float(a % b),
        (Binary::Pow, Float(a), Float(b)) => Float(a.powf(b)),
        (Binary::Atan2, Float(a), Float(b)) => Float(a.atan2(b)),
        (Binary::LeakyRelu | Binary::Elu, Float(x), _) if x >= 0.0 || x.is_nan() => a,
        (Binary::LeakyRelu, _, Float(0.0)) => Float(0.0),
        (Binary::LeakyRelu, Float(a), Float(b)) => Float(a * b),
        (Binary::Elu, Float(a), Float(b)) => Float(a.exp_m1() * b),
        (Binary::Div | Binary::Rem, _, Int(0)) => return None,
        (Binary::Add, Int(a), Int(b)) => Int(a.wrapping_add(b)),
        (Binary::Sub, Int(a), Int(b)) => Int(a.wrapping_sub(b)),
        (Binary::Mul, Int(a), Int(b)) => Int(a.wrapping_mul(b)),
        (Binary::Div, Int(a), Int(b)) => Int(a.wrapping_div(b)),
        (Binary::Rem, Int(a), Int(b)) => Int(a.wrapping_rem(b)),
        (Binary::Pow, Int(a), Int(b @ ..0)) => Int(if matches!(a, 1 | -1) { a.pow(b as u32 & 1) } else { 0 }),
        (Binary::Pow, Int(a), Int(b)) => {
            let high = a.wrapping_pow(1 << 16).wrapping_pow(1 << 16).wrapping_pow((b >> 32) as u32);
            Int(high.wrapping_mul(a.wrapping_pow(b as u32)))
        }
        (Binary::And, Int(a), Int(b)) => Int(a & b),
        (Binary::Or, Int(a), Int(b)) => Int(a | b),
        (Binary::Xor, Int(a), Int(b)) => Int(a ^ b),
        (Binary::Shl, Int(a), Int(b)) => Int(a.unbounded_shl(b.try_into().unwrap_or(u32::MAX))),
        (Binary::Shr, Int(a), Int(b)) => Int(a.unbounded_shr(b.try_into().unwrap_or(u32::MAX))),
        (Binary::And, Bool(a), Bool(b)) => Bool(a & b),
        (Binary::Or, Bool(a), Bool(b)) => Bool(a | b),
        (Binary::Xor, Bool(a), Bool(b)) => Bool(a ^ b),
        _ => unreachable!(),
    })
}

/// Folds in `f64` or `i64`. The caller rounds the result.
pub fn reduce(op: Reduce, dtype: DType, values: &[Scalar]) -> Scalar {
    let step = match op {
        Reduce::Sum | Reduce::Mean => Binary::Add,
        Reduce::Prod => Binary::Mul,
        Reduce::Max => Binary::Max,
        Reduce::Min => Binary::Min,
    };
    let start = match op {
        Reduce::Sum | Reduce::Mean => Float(0.0),
        Reduce::Prod => Float(1.0),
        Reduce::Max if dtype == DType::Bool => Bool(false),
        Reduce::Max => Float(f64::NEG_INFINITY),
        Reduce::Min => Float(f64::INFINITY),
    };
    let total = values.iter().fold(cast(start, dtype), |total, &value| binary(step, total, value).unwrap());
    if op == Reduce::Mean { binary(Binary::Div, total, Float(values.len() as f64)).unwrap() } else { total }
}

/// A program's result at each of `count` positions, given each input's elements and the destination's.
pub fn run(program: &Program, inputs: &[Vec<Scalar>], dest: &[Scalar], count: usize) -> Option<Vec<Scalar>> {
    let mut values = Vec::<Scalar>::new();
    let one = |at: usize| {
        values.clear();
        for &(instr, dtype) in program.steps() {
            let of = |reg: u8| values[usize::from(reg)];
            let value = match instr {
                Instr::Input(input) => inputs[usize::from(input)][at],
                Instr::Dest => dest[at],
                Instr::Const(value) => value,
                Instr::Unary(op, a) => unary(op, of(a), dtype),
                Instr::Binary(op, a, b) => binary(op, of(a), of(b))?,
                Instr::Call(..) => unreachable!("the programs have only functions that are built in"),
                Instr::Select(mask, a, b) => of(if of(mask) == Bool(true) { a } else { b }),
                Instr::Cast(a) => cast(of(a), dtype),
            };
            values.push(cast(
                value,
                if matches!(dtype, DType::F16 | DType::BF16) { DType::F32 } else { dtype },
            ));
        }
        values.last().copied()
    };
    (0..count).map(one).collect()
}

pub fn softmax(row: &[f64]) -> Vec<f64> {
    let peak = row.iter().copied().fold(f64::MIN, f64::max);
    // Elements of +∞ are level with the peak, and so share all the weight.
    let weight = |&x: &f64| if x == peak { 1.0 } else { (x - peak).exp() };
    let sum: f64 = row.iter().map(weight).sum();
    row.iter().map(|x| if sum == 0.0 { 0.0 } else { weight(x) / sum }).collect()
}
