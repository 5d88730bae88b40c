//! Casts around the midpoints of each floating-point type, against exact arithmetic. The CUDA tests share this file.

use shapewise_kernels::{Array, DType, Element, Instr, Place, Program, Scalar, map};

/// Two neighbours in a type, and the number halfway between them.
struct Gap {
    below: f64,
    midpoint: f64,
    above: f64,
    /// The neighbour whose last bit is clear.
    even: f64,
}

/// About `count` gaps, spread evenly over the bit patterns, and those at the type's edges.
fn gaps(dtype: DType, count: u64) -> Vec<Gap> {
    let (fraction, bias) = match dtype {
        DType::F16 => (10, 15),
        DType::BF16 => (7, 127),
        _ => (23, 127),
    };
    let (normal, infinity) = (1u64 << fraction, (2 * bias as u64 + 1) << fraction);
    let exact = |bits: u64| {
        let (exponent, digits) = ((bits >> fraction) as i32, bits % normal);
        (if exponent == 0 { digits } else { normal + digits }) as f64
            * 2f64.powi(exponent.max(1) - bias - fraction)
    };
    let value = |bits| if bits == infinity { f64::INFINITY } else { exact(bits) };
    let spread = (0..infinity).step_by(((infinity / count) | 1) as usize);
    let gap = |bits| Gap {
        below: value(bits),
        midpoint: (exact(bits) + exact(bits + 1)) / 2.0,
        above: value(bits + 1),
        even: value(bits + bits % 2),
    };
    spread.chain([1, normal - 1, normal, infinity - 2, infinity - 1]).map(gap).collect()
}

/// Numbers of type `E` on and beside the midpoints, of both signs, each with its rounding.
fn cases<E: Element>(gaps: &[Gap]) -> Vec<(E, f64)> {
    let mut cases = Vec::new();
    for &Gap { below, midpoint, above, even } in gaps {
        let whole = midpoint as i64;
        let near: Vec<(Scalar, Scalar)> = if E::DTYPE.is_float() {
            let steps = [0.0, 2f64.powi(-52), 2f64.powi(-30), 2f64.powi(-23), 2f64.powi(-10), 2f64.powi(-9)];
            let near = steps.into_iter().flat_map(|step| [midpoint * (1.0 - step), midpoint * (1.0 + step)]);
            near.filter(|x| (below..above).contains(x))
                .map(|x| (Scalar::Float(x), Scalar::Float(-x)))
                .collect()
        } else if whole < i64::MAX && midpoint.fract() == 0.0 {
            [whole - 1, whole, whole + 1].map(|n| (Scalar::Int(n), Scalar::Int(-n))).into()
        } else {
            continue;
        };
        for (x, negated) in near.into_iter().filter(|&(x, _)| E::from_scalar(x).to_scalar() == x) {
            let side =
                if let Scalar::Int(n) = x { n.cmp(&whole) } else { f64::from_scalar(x).total_cmp(&midpoint) };
            let rounded = [below, even, above][(side as i8 + 1) as usize];
            cases.extend([(E::from_scalar(x), rounded), (E::from_scalar(negated), -rounded)]);
        }
    }
    cases
}

fn cast(x: &Array, through: &[DType]) -> Array {
    let mut program = Program::default();
    let input = program.push(Instr::Input(0), x.dtype());
    through.iter().fold(input, |value, &dtype| program.push(Instr::Cast(value), dtype));
    map(&program, std::slice::from_ref(x), x.dims(), x.place()).unwrap()
}

fn bits(x: &Array) -> Vec<u64> {
    cast(&x.to(Place::Cpu).unwrap(), &[DType::F64]).to_vec().unwrap().into_iter().map(f64::to_bits).collect()
}

fn assert_casts_from<E: Element>(place: Place, dtype: DType, gaps: &[Gap]) {
    let (numbers, expected): (Vec<E>, Vec<f64>) = cases::<E>(gaps).into_iter().unzip();
    assert!(!numbers.is_empty() || E::DTYPE.size() == 2);
    let x = Array::from_slice(&[numbers.len()], &numbers).unwrap().to(place).unwrap();
    for through in [&[dtype][..], &[dtype, DType::F64]] {
        for ((found, expected), x) in bits(&cast(&x, through)).into_iter().zip(&expected).zip(&numbers) {
            assert_eq!(found, expected.to_bits(), "{x:?} from {} to {through:?} is {expected:e}", E::DTYPE);
        }
    }
}

/// Casts the numbers around `count` midpoints of each type, stored and within a chain.
pub fn assert_casts_round_once(place: Place, count: u64) {
    for dtype in [DType::F16, DType::BF16, DType::F32] {
        let gaps = gaps(dtype, count);
        assert_casts_from::<f64>(place, dtype, &gaps);
        assert_casts_from::<i64>(place, dtype, &gaps);
        assert_casts_from::<i32>(place, dtype, &gaps);
        if dtype != DType::F32 {
            assert_casts_from::<f32>(place, dtype, &gaps);
            assert_casts_from::<half::f16>(place, dtype, &gaps);
            assert_casts_from::<half::bf16>(place, dtype, &gaps);
        }
        let odd = [f64::MAX, f64::NEG_INFINITY, 5e-324, -1e-60, f64::from_bits(0x7ff0_0000_0000_0001)];
        let found = bits(&cast(&Array::from_slice(&[5], &odd).unwrap().to(place).unwrap(), &[dtype]));
        assert_eq!(found[..4], [f64::INFINITY, f64::NEG_INFINITY, 0.0, -0.0].map(f64::to_bits));
        assert!(f64::from_bits(found[4]).is_nan());
    }
}

/// Fills arrays with numbers around a few midpoints, directly and by a program's constant.
pub fn assert_constants_round_once(place: Place) {
    for dtype in [DType::F16, DType::BF16] {
        for (x, expected) in cases::<f64>(&gaps(dtype, 4)) {
            let mut program = Program::default();
            program.push(Instr::Const(Scalar::Float(x)), dtype);
            for filled in [Array::full(&[1], Scalar::Float(x), dtype, place), map(&program, &[], &[1], place)]
            {
                assert_eq!(bits(&filled.unwrap()), [expected.to_bits()], "{x:e} as {dtype} is {expected:e}");
            }
        }
    }
}
