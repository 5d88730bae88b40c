//! The folders of cases, and what each must hold.

use crate::selection;
use std::fs;
use std::path::{Path, PathBuf};

/// Every case's folder, relative to this package.
pub fn all() -> Vec<PathBuf> {
    let mut cases: Vec<_> = folders_in("lessons").flat_map(folders_in).collect();
    cases.sort();
    cases
}

/// The cases that this run is to compile.
pub fn selected() -> Vec<PathBuf> {
    let cases: Vec<_> = all().into_iter().filter(|case| selection::includes(case)).collect();
    assert!(!cases.is_empty(), "{} matches no case", selection::VARIABLE);
    cases
}

pub fn read(file: impl AsRef<Path>) -> String {
    let file = file.as_ref();
    fs::read_to_string(file).unwrap_or_else(|cause| panic!("{}: {cause}", file.display()))
}

/// Has trybuild check each case's `wrong.rs` against its `wrong.stderr`, or rewrite that if `TRYBUILD` says so.
pub fn compile(cases: &[PathBuf]) {
    let run = trybuild::TestCases::new();
    for case in cases {
        run.compile_fail(case.join("wrong.rs"));
    }
}

fn folders_in(parent: impl AsRef<Path>) -> impl Iterator<Item = PathBuf> {
    fs::read_dir(parent).unwrap().map(|entry| entry.unwrap().path()).filter(|path| path.is_dir())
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
