//! Samples at either place, and the comparison of results.

use std::fmt::Debug;
use std::io::Write;

use shapewise_kernels::{Array, DType, Instr, Layout, Place, Program, Result, map, random_bits};

pub const FLOATS: [DType; 4] = [DType::F32, DType::F64, DType::F16, DType::BF16];

pub fn numbers() -> impl Iterator<Item = DType> {
    DType::ALL.into_iter().filter(|&dtype| dtype != DType::Bool)
}

/// Tells the reader of a passing run what it did not cover. The test harness would swallow `eprintln!`.
pub fn announce(message: &str) {
    std::io::stderr().write_all(format!("note: {message}\n").as_bytes()).unwrap();
}

/// The GPU with this ordinal. `kernels/gpu/run` knows a machine with only one by the words of the failure.
#[track_caller]
pub fn gpu(ordinal: u32) -> Place {
    let place = Place::Cuda(ordinal);
    if let Err(why) = place.check() {
        panic!("this test needs {place}, so it must be a `gpu_test::test` or be ignored: {why}");
    }
    place
}

/// The result of `run`, and the lines that the emulated driver logged meanwhile.
pub fn events_of<R>(run: impl FnOnce() -> R) -> (R, Vec<String>) {
    let log = || std::fs::read_to_string(std::env::var("EMULATOR_LOG").unwrap()).unwrap();
    let start = log().len();
    (run(), log()[start..].lines().map(String::from).collect())
}

fn cast_on_cpu(x: &Array, dtype: DType) -> Array {
    let mut program = Program::default();
    let input = program.push(Instr::Input(0), x.dtype());
    program.push(Instr::Cast(input), dtype);
    map(&program, &[x.to(Place::Cpu).unwrap()], x.dims(), Place::Cpu).unwrap()
}

pub fn values_of(x: &Array) -> Vec<f64> {
    cast_on_cpu(x, DType::F64).to_vec().unwrap()
}

pub fn array(dims: &[usize], values: &[f64], dtype: DType, place: Place) -> Array {
    cast_on_cpu(&Array::from_slice(dims, values).unwrap(), dtype).to(place).unwrap()
}

/// Repeatable values, with ties. Floats lie in -2..2.
pub fn sample(dims: &[usize], dtype: DType, place: Place) -> Array {
    let key = dims.iter().fold(0, |key, &len| key * 31 + len as u64);
    let value = |index| {
        let byte = (random_bits(key, index as u64) % 256) as f64;
        match dtype {
            DType::Bool => byte % 2.0,
            DType::U8 => byte,
            DType::I32 | DType::I64 => byte - 128.0,
            _ => (byte - 128.0) / 64.0,
        }
    };
    array(dims, &(0..dims.iter().product()).map(value).collect::<Vec<_>>(), dtype, place)
}

/// Indices in `0..len`.
pub fn indices(dims: &[usize], len: usize, dtype: DType, place: Place) -> Array {
    let values =
        (0..dims.iter().product()).map(|index: usize| (random_bits(7, index as u64) % len as u64) as f64);
    array(dims, &values.collect::<Vec<_>>(), dtype, place)
}

/// The ways in which an operand's elements can lie in its buffer.
#[derive(Clone, Copy, Debug)]
pub enum Storage {
    RowMajor,
    ColumnMajor,
    /// Rows start one element late, so that most are misaligned.
    Padded,
    Stepped,
    /// The first axis has stride 0.
    Broadcast,
}

impl Storage {
    pub const ALL: [Self; 5] =
        [Self::RowMajor, Self::ColumnMajor, Self::Padded, Self::Stepped, Self::Broadcast];

    pub fn sample(self, dims: &[usize], dtype: DType, place: Place) -> Array {
        let last = dims.len() - 1;
        let view = |dims: &[usize], of: &dyn Fn(&Layout) -> Layout| {
            let whole = sample(dims, dtype, place);
            whole.view(of(whole.layout()))
        };
        let with_last = |len| [&dims[..last], &[len]].concat();
        match self {
            Self::RowMajor => sample(dims, dtype, place),
            Self::ColumnMajor => {
                let (dims, order): (Vec<_>, Vec<_>) = (0..=last).rev().map(|axis| (dims[axis], axis)).unzip();
                view(&dims, &|whole| whole.permute(&order))
            }
            Self::Padded => view(&with_last(dims[last] + 3), &|whole| whole.slice(last, 1, dims[last], 1)),
            Self::Stepped => view(&with_last(dims[last] * 2), &|whole| whole.slice(last, 0, dims[last], 2)),
            Self::Broadcast => view(&dims[1..], &|whole| whole.insert(0, dims[0])),
        }
    }
}

/// The error allowed in a value of about 1 or more, relative to it.
pub fn tolerance(dtype: DType) -> f64 {
    match dtype {
        DType::F64 => 1e-12,
        DType::F32 => 1e-5,
        DType::F16 => 2e-3,
        DType::BF16 => 1.6e-2,
        _ => 0.0,
    }
}

/// Checks that `run` gives the same elements on `gpu` as on the CPU.
#[track_caller]
pub fn agree(gpu: Place, case: impl Debug, run: impl Fn(Place) -> Result<Array>) {
    agree_within(gpu, &case, tolerance, &run);
}

#[track_caller]
pub fn agree_exactly(gpu: Place, case: impl Debug, run: impl Fn(Place) -> Result<Array>) {
    agree_within(gpu, &case, |_| 0.0, &run);
}

#[track_caller]
fn agree_within(
    gpu: Place,
    case: &dyn Debug,
    tolerance: fn(DType) -> f64,
    run: &dyn Fn(Place) -> Result<Array>,
) {
    let expected = run(Place::Cpu).unwrap_or_else(|error| panic!("{case:?} on the CPU: {error}"));
    let found = run(gpu).unwrap_or_else(|error| panic!("{case:?}: {error}"));
    gpu.synchronize().unwrap_or_else(|error| panic!("{case:?}: {error}"));
    assert_eq!(
        (found.dims(), found.dtype(), found.place()),
        (expected.dims(), expected.dtype(), gpu),
        "{case:?}"
    );
    if !expected.dtype().is_float() {
        let [found, expected] =
            [found, expected].map(|x| cast_on_cpu(&x, DType::I64).to_vec::<i64>().unwrap());
        return assert_eq!(found, expected, "{case:?} disagrees");
    }
    let allowed = tolerance(expected.dtype());
    let [found, expected] = [found, expected].map(|x| values_of(&x));
    for (index, (x, y)) in found.into_iter().zip(expected).enumerate() {
        let close = y.is_finite() && (x - y).abs() <= allowed * y.abs().max(1.0);
        assert!(close || x == y || (x.is_nan() && y.is_nan()), "{case:?} disagrees at {index}: {x}, not {y}");
    }
}
