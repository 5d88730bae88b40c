//! Forward derivatives and second derivatives of every record, against finite differences in `f64`.

use crate::DEVICE;
use crate::call::{Bowl, Call, Layout, Scalar};
use crate::check::{compare_all, for_each_case, layouts};
use crate::fixtures::{CASES, Case, Data};
use crate::record::Run;
use crate::records;
use shapewise::DType;
use shapewise::prelude::*;

const STEP: f64 = 1e-5;

fn number(value: f64) -> Scalar {
    tensor!([; f64] = value).to(&*DEVICE)
}

/// The loss, with every input moved by `shift` along its direction.
fn loss(run: Run, case: &Case, bowl: &Bowl<'_>, shift: &Scalar) -> Scalar {
    run(Call::new(&case.inputs, Layout::Contiguous, false).with_loss(bowl, Some(shift.clone()))).loss.unwrap()
}

/// What central differences give, for the loss along the directions.
struct Differences {
    slope: f64,
    curvature: f64,
    /// The rate at which each input's gradient changes.
    changes: Vec<Data>,
}

impl Differences {
    fn new(case: &Case, tilt: f64) -> Self {
        let record = records().find(|record| record.name == case.record).unwrap();
        let run = record.runs.iter().find(|(dtype, ..)| *dtype == DType::F64).unwrap_or(&record.runs[0]).2;
        let bowl = Bowl { centre: &run(Call::new(&case.inputs, Layout::Contiguous, false)).result, tilt };
        let [before, after] = [-STEP, STEP].map(|step| {
            let outcome =
                run(Call::new(&case.inputs, Layout::Contiguous, true).with_loss(&bowl, Some(number(step))));
            let (value, shift) = (outcome.loss.unwrap(), number(step).requires_grad());
            let gradients = value.backward();
            let gradients = Vec::from_iter(outcome.leaves.iter().map(|leaf| (leaf.gradient)(&gradients)));
            (value.item(), loss(run, case, &bowl, &shift).backward().of(&shift).item(), gradients)
        });
        let rate = |before: f64, after: f64| (after - before) / (2.0 * STEP);
        let change = |(before, after): (&Data, &Data)| {
            let values = before.values.iter().zip(&after.values).map(|(&before, &after)| rate(before, after));
            Data { values: values.collect(), ..before.clone() }
        };
        let changes = before.2.iter().zip(&after.2).map(change).collect();
        Self { slope: rate(before.0, after.0), curvature: rate(before.1, after.1), changes }
    }
}

fn check(dtype: DType, tolerance: f64) {
    for_each_case(&CASES, dtype, |run, case| {
        // The other cases sit on kinks, where only a convention gives the slope.
        let is_smooth = case.name == "plain" && !case.gradients.is_empty();
        // The rule of `with_gradient` runs only once.
        if !is_smooth || case.record == "with_gradient" {
            return Ok(());
        }
        // With no tilt the result's gradient is exactly zero, which no rule may take for a constant.
        [1.0, 0.0].into_iter().try_for_each(|tilt| {
            let want = Differences::new(case, tilt);
            let bowl = Bowl { centre: &run(Call::new(&case.inputs, Layout::Contiguous, false)).result, tilt };
            along_a_line(&|shift| loss(run, case, &bowl, shift), &want, tolerance)?;
            layouts(case).iter().try_for_each(|&layout| {
                let outcome = run(Call::new(&case.inputs, layout, true).with_loss(&bowl, None));
                let loss = outcome.loss.unwrap();
                let slope =
                    outcome.leaves.iter().map(|leaf| (leaf.slope)(&loss)).reduce(|a, b| a + b).unwrap();
                let gradients = slope.backward();
                let got = Vec::from_iter(outcome.leaves.iter().map(|leaf| (leaf.gradient)(&gradients)));
                compare_all(&got, &want.changes, tolerance).map_err(|why| format!("{layout:?} second {why}"))
            })
        })
    });
}

/// Checks `jvp`, and the four ways to put it and `grad` together.
fn along_a_line(f: &dyn Fn(&Scalar) -> Scalar, want: &Differences, tolerance: f64) -> Result<(), String> {
    type Derivative = fn(&dyn Fn(&Scalar) -> Scalar, &Scalar) -> Scalar;
    let ways: [(&str, Derivative); 2] =
        [("jvp", |f, at| jvp(f, at, &number(1.0)).1), ("grad", |f, at| f(at).grad(at))];
    let size = want.changes.iter().flat_map(|change| &change.values).fold(1.0, |size, x| size + x.abs());
    let compare = |what: &str, got: Scalar, want: f64| match (got.item() - want).abs()
        <= tolerance * (size + want.abs())
    {
        true => Ok(()),
        false => Err(format!("{what} gives {}, not {want}", got.item())),
    };
    let origin = number(0.0).requires_grad();
    ways.iter().try_for_each(|(inner, first)| {
        compare(inner, first(f, &origin), want.slope)?;
        ways.iter().try_for_each(|(outer, second)| {
            compare(&format!("{outer} of {inner}"), second(&|at| first(f, at), &origin), want.curvature)
        })
    })
}

#[test]
fn f64_derivatives_match_finite_differences() {
    check(DType::F64, 1e-6);
}

#[test]
fn f32_derivatives_match_finite_differences() {
    check(DType::F32, 5e-5);
}

#[test]
fn f16_derivatives_match_finite_differences() {
    check(DType::F16, 0.02);
}

#[test]
fn bf16_derivatives_match_finite_differences() {
    check(DType::BF16, 0.1);
}
