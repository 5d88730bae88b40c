//! The operation table with one axis sharded at a time. Each record must give PyTorch's values and gradients, and the forward
//! and second derivatives of an unsharded run, or else be refused. `.ci/checks/mpi` runs it on several processes.
//!
//! An axis is sharded here by declaring it the product of a shard, so that the compiler knows of it no more than in
//! generic code.

#![allow(dead_code, unused_imports, reason = "the table's own tests use the rest")]

mod call;
#[path = "../operations/custom.rs"]
mod custom;
#[path = "../operations/fixtures.rs"]
mod fixtures;
#[macro_use]
mod record;
mod tables;

use call::{Call, Order, Outcome};
use fixtures::{CASES, Data};
use record::Record;
use shapewise::prelude::*;
use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;

static DEVICE: LazyLock<Device> = LazyLock::new(Device::cpu);

fn compare(what: &str, got: &[Data], want: &[Data], tolerance: f64) -> Result<(), String> {
    let close = |(got, want): (&f64, &f64)| {
        got == want
            || (got.is_nan() && want.is_nan())
            || (got - want).abs() <= tolerance * want.abs().max(1.0)
    };
    let same = |(got, want): (&Data, &Data)| {
        got.sizes == want.sizes && got.values.iter().zip(&want.values).all(close)
    };
    match got.len() == want.len() && got.iter().zip(want).all(same) {
        true => Ok(()),
        false => Err(format!("{what} is {got:?}, not {want:?}")),
    }
}

fn run(record: &Record, inputs: &[Data]) -> Result<Outcome, String> {
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        // Its rule runs only once.
        if record.name == "with_gradient" {
            return (record.run)(Call::new(inputs, Order::First));
        }
        let mut outcome = (record.run)(Call::new(inputs, Order::Second));
        let moved = |shift: &Tensor![; f64]| {
            (record.run)(Call::new(inputs, Order::Moved(shift.clone()))).loss.unwrap_or_else(|| shift.clone())
        };
        outcome.higher.push(call::number(&jvp(moved, &tensor!([; f64] = 0.0), &tensor!([; f64] = 1.0)).1));
        outcome
    }));
    outcome.map_err(|payload| payload.downcast_ref::<String>().cloned().unwrap_or_default())
}

fn is_refusal(message: &str) -> bool {
    ["`all_gather` it first", "cannot give the sharded axis", "can be sharded", "across the same processes"]
        .iter()
        .any(|words| message.contains(words))
}

/// The cases of a record: its inputs, and what PyTorch gives unless it is random.
fn cases(record: &Record) -> Vec<(&'static str, Vec<Data>, Option<&'static fixtures::Case>)> {
    let own = CASES
        .iter()
        .filter(|case| (case.record, case.kind) == (record.name, record.kind) && case.name != "extremes");
    let cases = Vec::from_iter(own.map(|case| (case.name, case.inputs.clone(), Some(case))));
    if !cases.is_empty() {
        return cases;
    }
    let sizes = [5, 3, 2][..record.rank].to_vec();
    let values = (0..sizes.iter().product()).map(|at: usize| (at * 7 % 5) as f64).collect();
    vec![("drawn", vec![Data { kind: record.kind, sizes, values }], None)]
}

fn records(table: &[&'static [Option<Record>]]) -> impl Iterator<Item = &'static Record> {
    table.iter().copied().flatten().flatten()
}

/// Returns the names of the records that are refused.
fn check(
    axis: &str,
    sharded: &[&'static [Option<Record>]],
    failures: &mut Vec<String>,
) -> BTreeSet<&'static str> {
    let mut refused = BTreeSet::new();
    for (record, plain) in records(sharded).zip(records(tables::plain::ALL)) {
        for (name, inputs, fixture) in cases(record) {
            let verdict = run(record, &inputs).and_then(|got| {
                let want = run(plain, &inputs).map_err(|why| format!("unsharded: {why}"))?;
                if let Some(case) = fixture {
                    compare(
                        "the result",
                        std::slice::from_ref(&got.result),
                        case.result.as_slice(),
                        record.tolerance,
                    )?;
                    if !got.gradients.is_empty() {
                        compare("the gradient", &got.gradients, &case.gradients, record.tolerance)?;
                    }
                }
                compare("the result", &[got.result], &[want.result], record.tolerance)?;
                compare("the gradient", &got.gradients, &want.gradients, record.tolerance)?;
                compare("a higher derivative", &got.higher, &want.higher, 1e-7)
            });
            match verdict {
                Err(why) if is_refusal(&why) => drop(refused.insert(record.name)),
                Err(why) => failures.push(format!("{} {name}, with {axis} sharded: {why:.600}", record.name)),
                Ok(()) => {}
            }
        }
    }
    refused
}

#[test]
fn every_operation_is_right_on_a_sharded_axis_or_refused() {
    let hook = std::panic::take_hook();
    std::panic::set_hook(Box::new(|_| {}));
    let (mut failures, mut refused) = (Vec::new(), String::new());
    for (axis, table) in tables::SHARDED {
        refused += &format!("{axis}: {}\n", Vec::from_iter(check(axis, table, &mut failures)).join(" "));
    }
    std::panic::set_hook(hook);
    assert!(
        failures.is_empty(),
        "{} cases fail:\n{}",
        failures.len(),
        failures[..failures.len().min(30)].join("\n")
    );
    assert!(refused == include_str!("refused.txt"), "the refusals are now:\n{refused}");
}
