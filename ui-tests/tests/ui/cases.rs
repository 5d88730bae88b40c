//! Compiling the cases, and what each must hold.

use crate::selection;
pub use shapewise_ui_tests::cases::{all, read};
use std::path::PathBuf;

/// The cases that this run is to compile.
pub fn selected() -> Vec<PathBuf> {
    let cases: Vec<_> = all().into_iter().filter(|case| selection::includes(case)).collect();
    assert!(!cases.is_empty(), "{} matches no case", selection::VARIABLE);
    cases
}

/// Has trybuild check each case's `wrong.rs` against its `wrong.stderr`, or rewrite that if `TRYBUILD` says so.
pub fn compile(cases: &[PathBuf]) {
    let run = trybuild::TestCases::new();
    for case in cases {
        run.compile_fail(case.join("wrong.rs"));
    }
}

fn assertions(file: PathBuf) -> Vec<String> {
    read(file).lines().map(str::trim).filter(|line| line.starts_with("assert")).map(String::from).collect()
}

#[test]
fn every_twin_asserts_something() {
    for case in all() {
        assert!(!assertions(case.join("fixed.rs")).is_empty(), "{} asserts nothing", case.display());
    }
}

#[test]
fn every_solution_meets_the_assertions_of_its_exercise() {
    for case in all().iter().filter(|case| case.starts_with("lessons/exercises")) {
        assert_eq!(
            assertions(case.join("wrong.rs")),
            assertions(case.join("fixed.rs")),
            "{}",
            case.display()
        );
    }
}
