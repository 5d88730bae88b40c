//! Every operation on infinities, NaN, and huge, tiny and constant inputs, forward and backward.

use crate::call::{Call, Layout, Outcome};
use crate::check::{for_each_case, tolerance};
use crate::fixtures::{ANY, CASES, Case, Data, EXTREMES};
use shapewise::DType;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// The greatest finite number of a type, and the size below which it loses precision.
fn range(dtype: DType) -> (f64, f64) {
    match dtype {
        DType::F16 => (65519.0, 2f64.powi(-14)),
        DType::F64 => (f64::MAX, f64::MIN_POSITIVE),
        _ => (f32::MAX.into(), f32::MIN_POSITIVE.into()),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Result,
    /// It takes more steps, and where it is not finite it may be infinite or NaN.
    Gradient,
}

/// Compares by the largest finite element that is expected, however small that is, or else by `floor`. Where the exact
/// value does not fit the type, the value found must not be finite.
fn compare(got: &Data, want: &Data, dtype: DType, role: Role, floor: f64) -> Result<(), String> {
    let tolerance = tolerance(dtype) * if role == Role::Gradient { 2.0 } else { 1.0 };
    let (greatest, least) = range(dtype);
    let sizes = want.values.iter().map(|value| value.abs());
    let scale = sizes.filter(|&size| size < greatest).fold(least.max(floor), f64::max);
    let is_right = |(&got, &want): (&f64, &f64)| match want {
        _ if want == ANY || got == want || (got.is_nan() && want.is_nan()) => true,
        _ if !want.is_finite() => role == Role::Gradient && !got.is_finite(),
        _ if want.abs() > greatest => !got.is_finite(),
        _ => (got - want).abs() <= tolerance * scale,
    };
    match got.sizes == want.sizes && got.values.iter().zip(&want.values).all(is_right) {
        true => Ok(()),
        false => Err(format!("is {:?}, not {:?}", got.values, want.values)),
    }
}

/// The gradients of attention's queries and keys are differences that can cancel to nothing, and a fused kernel rounds
/// their two sides apart. So they are judged by the size of their terms: the other of the two, times the values.
/// The bias's is such a difference too, one side of which comes from the stored result. That is off by half a unit, which
/// is an eighth of a gradient's tolerance.
fn size_of_terms(case: &Case, gradient: usize) -> f64 {
    let largest = |input: usize| {
        case.inputs[input].values.iter().map(|x| x.abs()).filter(|x| x.is_finite()).fold(0.0, f64::max)
    };
    match gradient {
        0 | 1 if case.record.contains("attention") => largest(1 - gradient) * largest(2),
        3 if case.record == "attention_with/bias" => largest(2) / 8.0,
        _ => 0.0,
    }
}

fn holds_at_extremes(dtype: DType) {
    for_each_case(&EXTREMES, dtype, |run, case| {
        let fits = |x: &f64| !x.is_finite() || *x == 0.0 || (2f64.powi(-24)..=65504.0).contains(&x.abs());
        if dtype == DType::F16 && !case.inputs.iter().all(|input| input.values.iter().all(fits)) {
            return Ok(());
        }
        [Layout::Contiguous, Layout::Permuted].into_iter().try_for_each(|layout| {
            let run = |tracked| run(Call::new(&case.inputs, layout, tracked));
            let Some(want) = &case.result else {
                return catch_unwind(AssertUnwindSafe(|| run(false)))
                    .map_or(Ok(()), |_| Err("it is not refused".into()));
            };
            let Outcome { result, gradients, .. } = run(true);
            for got in [&run(false).result, &result] {
                compare(got, want, dtype, Role::Result, 0.0)
                    .map_err(|why| format!("the {layout:?} result {why}"))?;
            }
            assert_eq!(gradients.len(), case.gradients.len());
            gradients.iter().zip(&case.gradients).enumerate().try_for_each(|(at, (got, want))| {
                compare(got, want, dtype, Role::Gradient, size_of_terms(case, at))
                    .map_err(|why| format!("{layout:?} gradient {at} {why}"))
            })
        })
    });
}

/// Spoils one element of one input, and leaves every element of the result that this changes out of the loss. The
/// gradients must then be what they are without the fault.
fn ignores_what_is_left_out(dtype: DType) {
    for_each_case(&CASES, dtype, |run, case: &Case| {
        // These rules are the user's own, and multiply plainly.
        let is_users = matches!(case.record, "with_gradient" | "reduce_axis" | "zip_axis");
        if case.name != "plain" || case.gradients.is_empty() || is_users {
            return Ok(());
        }
        let clean = run(Call::new(&case.inputs, Layout::Contiguous, true)).result;
        let floats = (0..case.inputs.len()).filter(|&input| case.inputs[input].kind == "float");
        floats.flat_map(|input| [(input, f64::NAN), (input, f64::INFINITY)]).try_for_each(|(input, fault)| {
            let mut spoilt = case.inputs.clone();
            spoilt[input].values[1] = fault;
            // A refusal is no silent fault.
            let Ok(found) =
                catch_unwind(AssertUnwindSafe(|| run(Call::new(&spoilt, Layout::Contiguous, true))))
            else {
                return if case.record == "cholesky" { Ok(()) } else { Err("it panicked".into()) };
            };
            let kept: Vec<bool> =
                clean.values.iter().zip(&found.result.values).map(|(a, b)| a == b).collect();
            let gradients =
                |inputs| run(Call::new(inputs, Layout::Contiguous, true).keeping(&kept)).gradients;
            gradients(&spoilt).iter().zip(gradients(&case.inputs)).enumerate().try_for_each(
                |(at, (got, want))| {
                    compare(got, &want, dtype, Role::Gradient, 1.0)
                        .map_err(|why| format!("with {fault} in input {input}, gradient {at} {why}"))
                },
            )
        })
    });
}

macro_rules! element_types {
    ($($module:ident $dtype:ident)*) => {$(
        mod $module {
            #[test]
            fn holds_at_extremes() {
                super::holds_at_extremes(shapewise::DType::$dtype);
            }

            #[test]
            fn ignores_what_is_left_out() {
                super::ignores_what_is_left_out(shapewise::DType::$dtype);
            }
        }
    )*};
}
element_types!(f64 F64 f32 F32 f16 F16 bf16 BF16);
