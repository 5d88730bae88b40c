//! The same slips with every operation that takes an axis, in the middle of a chain: each gives exactly one error.
//!
//! The slips are a missing axis, a repeated axis and a number for a name. Each is a one-line function of one
//! generated crate, so that a single `cargo check` tries them all.

mod calls;
mod compiler;
mod independent;
mod layers;
mod operands;
mod outside;
mod programs;
mod variations;

#[allow(dead_code, reason = "only the look-ups are needed here")]
#[path = "../../../macros/src/tensor/table.rs"]
mod table;

use calls::{CALLS, PARAMETERS, PRELUDE};
use table::Role;
use variations::{Slip, variations};

const MOST_LINES: usize = 25;

fn fault(slip: Option<Slip>, start: usize, errors: &[compiler::Error]) -> Option<&'static str> {
    let (slip, error) = match (slip, errors) {
        (None, []) => return None,
        (None, _) => return Some("the right call does not compile"),
        (Some(_), []) => return Some("it compiles"),
        (Some(slip), [error]) => (slip, error),
        (Some(_), _) => return Some("there is more than one error"),
    };
    let faults = [
        (error.text.lines().count() > MOST_LINES, "the error is too long"),
        // A name that is free for reuse gives the wrong result, and the annotation says so.
        (slip != Slip::Repeated && error.column < start, "it points at an earlier step of the chain"),
        (error.text.contains("UInt<"), "it shows a size as a typenum integer"),
        (
            ["the trait bound", "mismatch", "annotations needed"]
                .iter()
                .any(|vague| error.headline.contains(vague)),
            "the headline is the compiler's, not ours",
        ),
        (slip == Slip::Missing && !error.headline.contains("Absent"), "the headline does not name the axis"),
        (slip == Slip::Number && !error.headline.contains("name"), "the headline does not ask for a name"),
    ];
    faults.into_iter().find_map(|(holds, fault)| holds.then_some(fault))
}

#[test]
fn each_slip_gives_one_error() {
    let cases: Vec<_> = calls::available()
        .flat_map(|&(call, axes)| variations(call).into_iter().map(move |case| (case, axes)))
        .collect();
    let functions = cases.iter().enumerate().map(|(number, ((_, call), axes))| {
        let chain = format!("((x * 2.0).tanh().{call}.relu() + 1.0).exp()");
        format!("fn f{number}({PARAMETERS}) -> Tensor![] {{ tensor! {{ let y: [{axes}] = {chain}; (y * y).sum_all() }} }}")
    });
    let source: Vec<_> = PRELUDE.lines().map(String::from).chain(functions).collect();

    let mut errors = compiler::errors_by_line(&source.join("\n"));

    let mut report = Vec::new();
    for (((slip, call), _), line) in cases.iter().zip(PRELUDE.lines().count() + 1..) {
        let errors = errors.remove(&line).unwrap_or_default();
        let start = source[line - 1].find(call).unwrap();
        if let Some(fault) = fault(*slip, start, &errors) {
            let headlines: String = errors.iter().map(|error| format!("\n    {}", error.headline)).collect();
            report.push(format!("line {line}, `{call}`: {fault}{headlines}"));
        }
    }
    report.extend(errors.into_values().flatten().map(|error| format!("outside any case: {}", error.text)));
    println!("{} slips in {} calls", cases.len() - calls::available().count(), calls::available().count());
    assert!(report.is_empty(), "{} of {} cases:\n{}", report.len(), cases.len(), report.join("\n"));
}

#[test]
fn every_operation_that_takes_an_axis_has_a_call() {
    let names = include_str!("../../../macros/src/tensor/table.rs").split('"').skip(1).step_by(2);
    let takes_an_axis = |name: &&str| {
        let roles = table::method(name).map(|(_, roles)| roles).or_else(|| table::function(name));
        roles.unwrap_or_default().iter().any(|role| matches!(role, Role::Axes | Role::Unit))
    };
    let is_tried = |name: &str| CALLS.iter().any(|(call, _)| variations::marks_argument_of(call, name));
    let missing: Vec<_> = names.filter(takes_an_axis).filter(|name| !is_tried(name)).collect();
    assert!(missing.is_empty(), "add a call of each to calls.rs: {missing:?}");
}
