//! The error bounds of the `f32` functions, against `f64`.

use shapewise_kernels::*;

use crate::fused::program;
use crate::reference::real;
use crate::support::for_cases;

/// Each function's bound in units in the last place, and the absolute error that is allowed regardless.
const BOUNDS: [(Unary, f64, f64); 12] = [
    (Unary::Exp, 2.0, 0.0),
    (Unary::Expm1, 3.0, 0.0),
    (Unary::Ln, 2.0, 0.0),
    (Unary::Ln1p, 3.0, 0.0),
    (Unary::Log2, 3.0, 0.0),
    (Unary::Tanh, 3.0, 0.0),
    (Unary::Erf, 3.0, 0.0),
    (Unary::Sigmoid, 3.0, 2e-38),
    (Unary::Silu, 4.0, 2e-36),
    (Unary::Softplus, 4.0, 0.0),
    (Unary::Gelu, 4.0, 2e-7),
    (Unary::GeluTanh, 4.0, 2e-7),
];

#[test]
fn functions_keep_their_bounds() {
    for_cases(1, |rng| {
        let mut xs =
            vec![0.0, -0.0, 1.0, -1.0, f32::NAN, f32::INFINITY, f32::MAX, f32::MIN, f32::MIN_POSITIVE];
        xs.extend((0..30_000).map(|_| f32::from_bits(rng.u32(..))));
        for range in [1.0, 8.0, 110.0] {
            xs.extend((0..30_000).map(|_| (rng.f32() * 2.0 - 1.0) * range));
        }
        let input = [Array::from_slice(&[xs.len()], &xs).unwrap()];
        for (op, ulps, floor) in BOUNDS {
            let program = program(&[(Instr::Input(0), DType::F32), (Instr::Unary(op, 0), DType::F32)]);
            let found = map(&program, &input, &[xs.len()], Place::Cpu).unwrap().to_vec::<f32>().unwrap();
            for (&x, &y) in xs.iter().zip(&found) {
                let exact = real(op, x.into());
                let rounded = exact as f32;
                let ulp = f64::from(rounded.abs() - rounded.abs().next_down());
                let error = (f64::from(y) - exact).abs();
                let within = rounded.is_finite() && error <= floor.max(ulps * ulp);
                assert!(
                    within || y == rounded || (y.is_nan() && exact.is_nan()),
                    "{op:?}({x:e}) is {y:e}, not {exact:e}"
                );
            }
        }
    });
}
