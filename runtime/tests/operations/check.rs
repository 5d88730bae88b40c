//! The tests that derive from the table.

use crate::call::{Call, Layout, Outcome};
use crate::fixtures::{CASES, Case, Data, weights};
use crate::record::Run;
use crate::records;
use shapewise::DType;

pub fn layouts(case: &Case) -> &'static [Layout] {
    match case.name {
        "repeated" => &[Layout::Repeated],
        "repeated_last" => &[Layout::RepeatedLast],
        _ => &[Layout::Contiguous, Layout::Permuted, Layout::Offset, Layout::Stepped],
    }
}

/// The error allowed, as a share of the largest finite element expected, or of 1 if that is more.
pub fn tolerance(dtype: DType) -> f64 {
    match dtype {
        DType::F64 => 1e-9,
        DType::F32 => 4e-6,
        // Two units in the last place.
        DType::F16 => 2.0 / 1024.0,
        DType::BF16 => 2.0 / 128.0,
        _ => 0.0,
    }
}

fn compare(what: &str, got: &Data, want: &Data, tolerance: f64) -> Result<(), String> {
    if (got.kind, &got.sizes) != (want.kind, &want.sizes) {
        return Err(format!("{what} is {} {:?}, not {} {:?}", got.kind, got.sizes, want.kind, want.sizes));
    }
    let tolerance = if want.kind == "float" { tolerance } else { 0.0 };
    let close = |got: f64, want: f64, scale: f64| {
        got == want
            || (got.is_nan() && want.is_nan())
            || (want.is_finite() && (got - want).abs() <= tolerance * scale)
    };
    // Rounding errors follow the size of the terms, so a small sum of large ones is judged by its neighbours; but
    // a pole must not hide the errors beside it.
    let usual = want.values.iter().map(|value| value.abs()).filter(|&size| size < 100.0).fold(1.0, f64::max);
    match got.values.iter().zip(&want.values).all(|(&got, &want)| close(got, want, usual.max(want.abs()))) {
        true => Ok(()),
        false => Err(format!("{what} is {:?}, not {:?}", got.values, want.values)),
    }
}

pub fn compare_all(got: &[Data], want: &[Data], tolerance: f64) -> Result<(), String> {
    if got.len() != want.len() {
        return Err(format!("there are {} gradients, not {}", got.len(), want.len()));
    }
    let mut pairs = got.iter().zip(want).enumerate();
    pairs.try_for_each(|(at, (got, want))| compare(&format!("gradient {at}"), got, want, tolerance))
}

/// Runs `check` on every record that takes `dtype`, with each of its cases, and reports all failures at once.
pub fn for_each_case(all: &[Case], dtype: DType, check: impl Fn(Run, &Case) -> Result<(), String>) {
    let mut failures = Vec::new();
    let chosen = std::env::var("SHAPEWISE_TEST_RECORDS").unwrap_or_default();
    for record in records().filter(|record| chosen.split(',').any(|start| record.name.starts_with(start))) {
        let Some(&(_, kind, run)) = record.runs.iter().find(|(own, ..)| *own == dtype) else { continue };
        let cases: Vec<_> =
            all.iter().filter(|case| (case.record, case.kind) == (record.name, kind)).collect();
        assert!(!cases.is_empty(), "`{}` has no {kind} fixture", record.name);
        for case in cases {
            let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| check(run, case)));
            if let Err(why) = outcome.unwrap_or_else(|_| Err("it panicked".into())) {
                failures.push(format!("{} {}: {why}", record.name, case.name));
            }
        }
    }
    assert!(failures.is_empty(), "{} cases fail in {dtype}:\n{}", failures.len(), failures.join("\n"));
}

/// What a float is once it is stored in `dtype`, if that cannot hold it.
fn overflowed(mut data: Data, dtype: DType) -> Data {
    let largest = match dtype {
        DType::F16 => 65519.0,
        DType::F32 | DType::BF16 => f32::MAX.into(),
        _ => f64::MAX,
    };
    if data.kind == "float" {
        data.values
            .iter_mut()
            .filter(|value| value.abs() > largest)
            .for_each(|value| *value *= f64::INFINITY);
    }
    data
}

fn matches_pytorch(dtype: DType) {
    for_each_case(&CASES, dtype, |run, case| {
        let want = overflowed(case.result.clone().unwrap(), dtype);
        // An integer type can give an `f32` result, as `one_hot` does.
        let tolerance = tolerance(if !dtype.is_float() { DType::F32 } else { dtype });
        layouts(case).iter().try_for_each(|&layout| {
            // Some operations take another path when they are recorded.
            let plain = run(Call::new(&case.inputs, layout, false));
            compare(&format!("the {layout:?} result"), &plain.result, &want, tolerance)?;
            if case.name == "extremes" || !dtype.is_float() {
                return Ok(());
            }
            let Outcome { result, gradients, .. } = run(Call::new(&case.inputs, layout, true));
            compare(&format!("the recorded {layout:?} result"), &result, &want, tolerance)?;
            compare_all(&gradients, &case.gradients, 2.0 * tolerance)
                .map_err(|why| format!("{layout:?} {why}"))
        })
    });
}

macro_rules! element_types {
    ($($test:ident $dtype:ident)*) => {$(
        #[test]
        fn $test() {
            matches_pytorch(DType::$dtype);
        }
    )*};
}
element_types! {
    f64_matches_pytorch F64 f32_matches_pytorch F32 f16_matches_pytorch F16 bf16_matches_pytorch BF16
    i64_matches_pytorch I64 i32_matches_pytorch I32 u8_matches_pytorch U8 bool_matches_pytorch Bool
}

/// Central differences of the weighted sum of the result, by each element of each floating-point input.
fn differences(run: Run, inputs: &[Data]) -> Vec<Data> {
    const STEP: f64 = 1e-6;
    let loss = |input: usize, at: usize, step: f64| {
        let mut moved = inputs.to_vec();
        moved[input].values[at] += step;
        let result = run(Call::new(&moved, Layout::Contiguous, false)).result;
        result
            .values
            .iter()
            .zip(weights(&result.sizes).values)
            .map(|(value, weight)| value * weight)
            .sum::<f64>()
    };
    let slopes = |(input, data): (usize, &Data)| {
        let values =
            (0..data.values.len()).map(|at| (loss(input, at, STEP) - loss(input, at, -STEP)) / (2.0 * STEP));
        Data { values: values.collect(), ..data.clone() }
    };
    inputs.iter().enumerate().filter(|(_, data)| data.kind == "float").map(slopes).collect()
}

#[test]
fn gradients_match_finite_differences() {
    for_each_case(&CASES, DType::F64, |run, case| {
        // The other cases sit on kinks, where only a convention gives the slope.
        if !matches!(case.name, "plain" | "repeated") || case.gradients.is_empty() {
            return Ok(());
        }
        let want = differences(run, &case.inputs);
        layouts(case).iter().try_for_each(|&layout| {
            let got = run(Call::new(&case.inputs, layout, true)).gradients;
            compare_all(&got, &want, 1e-6).map_err(|why| format!("{layout:?} {why}"))
        })
    });
}
