//! The error bounds of the float functions, against the standard library's in `f64`.

use shapewise_kernels::*;

use crate::fused::program;
use crate::reference::real;
use crate::support::for_cases;

/// Each function's bound in units in the last place, and the absolute error that is allowed regardless in `f32` and
/// in `f64`.
const BOUNDS: [(Unary, f64, [f64; 2]); 30] = [
    (Unary::Exp, 2.0, [0.0; 2]),
    (Unary::Expm1, 3.0, [0.0; 2]),
    (Unary::Ln, 2.0, [0.0; 2]),
    (Unary::Ln1p, 3.0, [0.0; 2]),
    (Unary::Log2, 3.0, [0.0; 2]),
    (Unary::Log10, 3.0, [0.0; 2]),
    (Unary::Cbrt, 1.0, [0.0; 2]),
    (Unary::Sin, 2.0, [0.0; 2]),
    (Unary::Cos, 2.0, [0.0; 2]),
    (Unary::Tan, 4.0, [0.0; 2]),
    (Unary::Asin, 3.0, [0.0; 2]),
    (Unary::Acos, 3.0, [0.0; 2]),
    (Unary::Atan, 3.0, [0.0; 2]),
    (Unary::Sinh, 3.0, [0.0; 2]),
    (Unary::Cosh, 3.0, [0.0; 2]),
    (Unary::Tanh, 3.0, [0.0; 2]),
    (Unary::Asinh, 3.0, [0.0; 2]),
    (Unary::Acosh, 4.0, [0.0; 2]),
    (Unary::Atanh, 3.0, [0.0; 2]),
    (Unary::Erf, 3.0, [0.0; 2]),
    (Unary::Sigmoid, 3.0, [2e-38, 4e-308]),
    (Unary::Silu, 4.0, [2e-36, 3e-305]),
    (Unary::Softplus, 4.0, [0.0; 2]),
    (Unary::Mish, 6.0, [2e-36, 3e-305]),
    (Unary::HardSwish, 3.0, [0.0; 2]),
    (Unary::Gelu, 4.0, [2e-7, 1e-15]),
    (Unary::GeluTanh, 4.0, [2e-7, 1e-15]),
    (Unary::Floor, 0.0, [0.0; 2]),
    (Unary::Ceil, 0.0, [0.0; 2]),
    (Unary::Round, 0.0, [0.0; 2]),
];

/// Special numbers, any bits, and numbers in the usual ranges, all exact in `dtype`.
fn samples(rng: &mut fastrand::Rng, dtype: DType) -> Vec<f64> {
    let mut xs =
        vec![0.0, 1.0, 0.5, 2.5, 88.7, 709.7, f64::NAN, f64::INFINITY, f64::MAX, f64::MIN_POSITIVE, 1e-310];
    xs.extend([f32::MAX, f32::MIN_POSITIVE, 1e-42].map(f64::from));
    xs.extend((1..2000).map(|turns| f64::from(turns * turns % 600_000) * std::f64::consts::FRAC_PI_2));
    xs.extend(xs.clone().iter().map(|x| -x));
    xs.extend((0..30_000).map(|_| match dtype {
        DType::F32 => f32::from_bits(rng.u32(..)).into(),
        _ => f64::from_bits(rng.u64(..)),
    }));
    for range in [1.0, 8.0, 110.0, 800.0, 2e6] {
        xs.extend((0..20_000).map(|_| (rng.f64() * 2.0 - 1.0) * range));
    }
    xs.into_iter().map(|x| rounded(x, dtype)).collect()
}

fn rounded(x: f64, dtype: DType) -> f64 {
    if dtype == DType::F32 { f64::from(x as f32) } else { x }
}

/// `instr` in `dtype`, on two inputs that are steps 2 and 3.
fn apply(instr: Instr, dtype: DType, operands: [&[f64]; 2]) -> Vec<f64> {
    let (wide, len) = (DType::F64, operands[0].len());
    let steps = [Instr::Input(0), Instr::Input(1), Instr::Cast(0), Instr::Cast(1), instr, Instr::Cast(4)];
    let steps: Vec<_> = steps.into_iter().zip([wide, wide, dtype, dtype, dtype, wide]).collect();
    let inputs = operands.map(|xs| Array::from_slice(&[len], xs).unwrap());
    map(&program(&steps), &inputs, &[len], Place::Cpu).unwrap().to_vec().unwrap()
}

/// In `f64` the reference has an error of its own, of up to a unit.
fn is_within(found: f64, exact: f64, dtype: DType, ulps: f64, floor: f64) -> bool {
    let nearest = rounded(exact, dtype).abs();
    let error = match dtype {
        DType::F32 => ulps * (nearest - f64::from((nearest as f32).next_down())),
        _ => (ulps + ulps.min(1.0)) * (nearest - nearest.next_down()),
    };
    let is_signed = exact != 0.0 || floor > 0.0 || found.is_sign_negative() == exact.is_sign_negative();
    let is_close = nearest.is_finite() && (found - exact).abs() <= floor.max(error);
    (is_signed && (is_close || found == rounded(exact, dtype))) || (found.is_nan() && exact.is_nan())
}

#[test]
fn functions_keep_their_bounds() {
    for_cases(1, |rng| {
        for (precision, dtype) in [DType::F32, DType::F64].into_iter().enumerate() {
            let xs = samples(rng, dtype);
            for (op, ulps, floors) in BOUNDS {
                for (&x, y) in xs.iter().zip(apply(Instr::Unary(op, 2), dtype, [&xs, &xs])) {
                    let exact = real(op, x);
                    let is_right = is_within(y, exact, dtype, ulps, floors[precision]);
                    assert!(is_right, "{op:?}({x:e}) in {dtype} is {y:e}, not {exact:e}");
                }
            }
        }
    });
}

#[test]
fn functions_of_two_keep_their_bounds() {
    for_cases(1, |rng| {
        for dtype in [DType::F32, DType::F64] {
            let (mut a, mut b) = (samples(rng, dtype), samples(rng, dtype));
            rng.shuffle(&mut b);
            let usual = |rng: &mut fastrand::Rng, range: f64| rounded((rng.f64() * 2.0 - 1.0) * range, dtype);
            for range in [2.0, 40.0, 250.0, 2000.0] {
                a.extend((0..20_000).map(|_| usual(rng, 2.0)));
                b.extend(
                    (0..20_000)
                        .map(|at| if at % 2 == 0 { usual(rng, range) } else { usual(rng, range).round() }),
                );
            }
            let special = [0.0, 0.5, 1.0, 2.0, 3.0, 1e30, f64::INFINITY, f64::NAN].map(|x| rounded(x, dtype));
            let least = if dtype == DType::F32 { f32::from_bits(1).into() } else { f64::from_bits(1) };
            let tiny = [1.0, 2.0, 3.0, 6.0, 1000.0].map(|units| units * least);
            let special: Vec<_> = special.into_iter().chain(tiny).flat_map(|x| [x, -x]).collect();
            a.extend(special.iter().flat_map(|&x| special.iter().map(move |_| x)));
            b.extend(special.iter().flat_map(|_| &special));
            for op in [Binary::Pow, Binary::Atan2, Binary::Rem, Binary::Elu] {
                for ((&a, &b), y) in a.iter().zip(&b).zip(apply(Instr::Binary(op, 2, 3), dtype, [&a, &b])) {
                    let (exact, ulps) = match op {
                        Binary::Pow => (a.powf(b), 1.0 + a.powf(b).abs().ln().abs().min(750.0) / 20.0),
                        Binary::Atan2 => (a.atan2(b), 3.0),
                        Binary::Elu => (if a < 0.0 { b * a.exp_m1() } else { a }, 4.0),
                        _ => (a % b, 0.0),
                    };
                    assert!(
                        is_within(y, exact, dtype, ulps, 0.0),
                        "{op:?}({a:e}, {b:e}) in {dtype} is {y:e}, not {exact:e}"
                    );
                }
            }
        }
    });
}

#[test]
fn results_that_the_type_holds_are_exact() {
    for_cases(1, |_| {
        for (dtype, bits) in [(DType::F32, 24), (DType::F64, 53)] {
            let pairs = (-3000i128..3000).flat_map(|base| (0..54).map(move |power| (base, power)));
            let whole = pairs.filter_map(|(base, power)| Some((base, power, base.checked_pow(power)?)));
            let (mut bases, mut powers, mut expected) = (Vec::new(), Vec::new(), Vec::new());
            for (base, power, result) in whole.filter(|(.., result)| result.unsigned_abs() <= 1 << bits) {
                bases.extend([base as f64, (base * base) as f64]);
                powers.extend([f64::from(power), 0.5]);
                expected.extend([result as f64, base.abs() as f64]);
            }
            for (at, found) in
                apply(Instr::Binary(Binary::Pow, 2, 3), dtype, [&bases, &powers]).iter().enumerate()
            {
                assert_eq!(*found, expected[at], "{} to the power of {} in {dtype}", bases[at], powers[at]);
            }
            let roots = Vec::from_iter((-256..=256).map(f64::from));
            let cubes = Vec::from_iter(roots.iter().map(|root| root * root * root));
            assert_eq!(apply(Instr::Unary(Unary::Cbrt, 2), dtype, [&cubes; 2]), roots, "{dtype}");
            let tens = Vec::from_iter((-22..=22).map(|power| format!("1e{power}").parse::<f64>().unwrap()));
            let logarithms = apply(Instr::Unary(Unary::Log10, 2), dtype, [&tens; 2]);
            assert_eq!(logarithms, Vec::from_iter((-22..=22).map(f64::from)), "{dtype}");
            for (op, x, y) in [
                (Unary::Exp, 0.0, 1.0),
                (Unary::Cos, 0.0, 1.0),
                (Unary::Cosh, 0.0, 1.0),
                (Unary::Log2, 8.0, 3.0),
                (Unary::HardSwish, 5.0, 5.0),
                (Unary::Mish, 25.0, 25.0),
            ] {
                assert_eq!(apply(Instr::Unary(op, 2), dtype, [&[x]; 2]), [y], "{op:?} in {dtype}");
            }
        }
    });
}

#[test]
fn gelu_keeps_its_digits_far_below_zero_in_f64() {
    // From mpmath, with 50 digits.
    let cases =
        [(-3.0, -0.0040496940948902835), (-10.0, -7.619853024160526e-23), (-30.0, -1.472014178144456e-196)];
    for_cases(1, |_| {
        for (x, exact) in cases {
            let found = apply(Instr::Unary(Unary::Gelu, 2), DType::F64, [&[x]; 2])[0];
            assert!(is_within(found, exact, DType::F64, 8.0, 0.0), "gelu({x}) is {found:e}, not {exact:e}");
        }
    });
}
