//! Random operands, and a way to read them that uses no kernel.

use std::io::Write;
use std::sync::{Mutex, MutexGuard, Once, PoisonError};

pub use fastrand::Rng;
use half::{bf16, f16};
use shapewise_kernels::{Array, DType, Element, Isa, Layout, Scalar};

pub const FLOATS: [DType; 4] = [DType::F32, DType::F64, DType::F16, DType::BF16];

macro_rules! typed {
    ($dtype:expr, $function:ident($($argument:expr),*)) => {
        match $dtype {
            DType::F32 => $function::<f32>($($argument),*),
            DType::F64 => $function::<f64>($($argument),*),
            DType::F16 => $function::<f16>($($argument),*),
            DType::BF16 => $function::<bf16>($($argument),*),
            DType::I32 => $function::<i32>($($argument),*),
            DType::I64 => $function::<i64>($($argument),*),
            DType::U8 => $function::<u8>($($argument),*),
            DType::Bool => $function::<bool>($($argument),*),
            other => panic!("no Rust type stands for {other} here"),
        }
    };
}

/// The instruction set and the thread count are global, so tests that set or rely on them take turns.
pub fn exclusive() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The instruction sets that this processor can run. Those of its architecture that it cannot are reported, once.
pub fn instruction_sets() -> Vec<Isa> {
    static REPORT: Once = Once::new();
    let available: Vec<_> = Isa::available().collect();
    REPORT.call_once(|| {
        for isa in [Isa::Avx2, Isa::Avx512] {
            if cfg!(target_arch = "x86_64") && !available.contains(&isa) {
                // The test harness would swallow `eprintln!`.
                let line = format!("skipped: every test's cases for {isa:?}, which this processor lacks\n");
                std::io::stderr().write_all(line.as_bytes()).unwrap();
            }
        }
    });
    available
}

/// Runs `cases` seeds on each instruction set, each set with seeds of its own. `SHAPEWISE_CASES` multiplies them.
pub fn for_cases(cases: u64, case: impl Fn(&mut Rng)) {
    let _turn = exclusive();
    let cases = cases * std::env::var("SHAPEWISE_CASES").map_or(1, |factor| factor.parse().unwrap());
    for isa in instruction_sets() {
        assert_eq!(isa.limit(), isa);
        for seed in (0..cases).map(|case| case * 4 + isa as u64) {
            let run = std::panic::AssertUnwindSafe(|| case(&mut Rng::with_seed(seed)));
            assert!(std::panic::catch_unwind(run).is_ok(), "failed on {isa:?} with seed {seed}");
        }
    }
}

pub fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// Any element type, with `f32` as likely as all the others together: it has the most code.
pub fn dtype_in(rng: &mut Rng, choices: &[DType]) -> DType {
    if rng.bool() { DType::F32 } else { pick(rng, choices) }
}

pub fn numeric(rng: &mut Rng) -> DType {
    dtype_in(rng, &DType::ALL[..7])
}

/// A size of at most `limit`: often tiny, often next to the width of a vector or a tile.
pub fn size(rng: &mut Rng, limit: usize) -> usize {
    match rng.u8(..40) {
        0 => 0,
        1..6 => 1,
        6..20 => rng.usize(2..8),
        20..28 => (8 << rng.u8(..8)) + rng.usize(..3) - 1,
        28..35 => rng.usize(8..80),
        _ => rng.usize(..=limit),
    }
    .min(limit)
}

/// Sizes whose product is at most `limit`.
pub fn dims(rng: &mut Rng, ranks: std::ops::RangeInclusive<usize>, mut limit: usize) -> Vec<usize> {
    let rank = rng.usize(ranks);
    let mut dims: Vec<_> = (0..rank)
        .map(|_| {
            let len = size(rng, limit);
            limit /= len.max(1);
            len
        })
        .collect();
    rng.shuffle(&mut dims);
    dims
}

/// A layout that may be offset, permuted and stepped, and have strides of 0 if it may `repeat`.
pub fn layout(rng: &mut Rng, dims: &[usize], repeat: bool) -> Layout {
    let mut order: Vec<_> = (0..dims.len()).rev().collect();
    if rng.u8(..3) == 0 {
        rng.shuffle(&mut order);
    }
    let (plain, mut strides, mut step) = (rng.bool(), vec![0; dims.len()], 1);
    for axis in order {
        match if plain { 9 } else { rng.u8(..8) } {
            0 | 1 if repeat => continue,
            2 => step *= 2,
            3 => step += rng.usize(1..3),
            _ => {}
        }
        strides[axis] = step;
        step *= dims[axis].max(1);
    }
    Layout::new(dims, &strides, rng.usize(..3))
}

pub fn array_in(layout: Layout, dtype: DType, mut value: impl FnMut() -> Scalar) -> Array {
    fn build<E: Element>(len: usize, value: &mut dyn FnMut() -> Scalar) -> Array {
        Array::from_vec(&[len], (0..len).map(|_| E::from_scalar(value())).collect()).unwrap()
    }
    typed!(dtype, build(layout.end(), &mut value)).into_view(layout)
}

pub fn value(rng: &mut Rng, dtype: DType) -> Scalar {
    match dtype {
        DType::Bool => Scalar::Bool(rng.bool()),
        _ if dtype.is_float() => Scalar::Float(rng.f64() * 4.0 - 2.0),
        _ if rng.u8(..8) == 0 => Scalar::Int(rng.i64(..)),
        _ => Scalar::Int(rng.i64(-9..10)),
    }
}

/// As [`value`], with ties, and now and then a value that is not finite.
pub fn awkward_value(rng: &mut Rng, dtype: DType, rarity: usize) -> Scalar {
    match value(rng, dtype) {
        Scalar::Float(_) if rng.usize(..rarity) == 0 => {
            Scalar::Float(pick(rng, &[f64::NAN, f64::INFINITY, f64::NEG_INFINITY]))
        }
        Scalar::Float(x) => Scalar::Float((x * 8.0).round() / 2.0),
        other => other,
    }
}

/// Random values in a random layout.
pub fn array(rng: &mut Rng, dims: &[usize], dtype: DType) -> Array {
    array_in(layout(rng, dims, true), dtype, || value(rng, dtype))
}

/// Where each position of a layout lies, in row-major order.
pub fn offsets(layout: &Layout) -> Vec<usize> {
    layout.dims().iter().zip(layout.strides()).fold(vec![layout.offset()], |outer, (&len, &stride)| {
        outer.iter().flat_map(|start| (0..len).map(move |at| start + at * stride)).collect()
    })
}

/// The elements in row-major order.
pub fn read(array: &Array) -> Vec<Scalar> {
    fn all<E: Element>(array: &Array) -> Vec<Scalar> {
        let buffer = array.storage_slice::<E>().unwrap();
        offsets(array.layout()).into_iter().map(|offset| buffer[offset].to_scalar()).collect()
    }
    typed!(array.dtype(), all(array))
}

pub fn floats(array: &Array) -> Vec<f64> {
    read(array).into_iter().map(f64::from_scalar).collect()
}

/// A view with these axes moved to the end.
pub fn axes_last(array: &Array, axes: &[usize]) -> Array {
    let others = (0..array.dims().len()).filter(|axis| !axes.contains(axis));
    array.view(array.layout().permute(&others.chain(axes.iter().copied()).collect::<Vec<_>>()))
}

pub fn cast(value: Scalar, dtype: DType) -> Scalar {
    fn through<E: Element>(value: Scalar) -> Scalar {
        E::from_scalar(value).to_scalar()
    }
    typed!(dtype, through(value))
}

/// Integers must be equal. Floats must agree to within the rounding of the element type, plus that of the
/// arithmetic on terms as large as `scale`.
#[track_caller]
pub fn assert_close(found: &Array, expected: &[Scalar], scale: f64) {
    let (stored, computed) = match found.dtype() {
        DType::F64 => (1e-14, 1e-14),
        DType::F16 => (1e-3, 2e-6),
        DType::BF16 => (8e-3, 2e-6),
        _ => (1e-6, 2e-6),
    };
    let values = read(found);
    assert_eq!(values.len(), expected.len(), "{found:?}");
    for (at, (&value, &expected)) in values.iter().zip(expected).enumerate() {
        let close = match (value, cast(expected, found.dtype())) {
            (Scalar::Float(a), Scalar::Float(b)) if b.is_finite() => {
                (a - b).abs() <= stored * b.abs() + computed * scale
            }
            (Scalar::Float(a), Scalar::Float(b)) => a == b || (a.is_nan() && b.is_nan()),
            (a, b) => a == b,
        };
        assert!(close, "element {at} of {found:?} is {value:?}, not {expected:?}");
    }
}

pub fn scalars(values: impl IntoIterator<Item = f64>) -> Vec<Scalar> {
    values.into_iter().map(Scalar::Float).collect()
}
