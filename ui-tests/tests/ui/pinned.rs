//! The programs that must not compile, and what holds for all of their errors.

use crate::{cases, other_compiler};
use std::path::Path;
use std::{env, fs};

/// Holds the release of Rust that wrote the `.stderr` files.
const PINNED_COMPILER: &str = "pinned-compiler.txt";

const MOST_LINES: usize = 25;

/// Text that must not be in a pinned error, and why.
const UNWANTED: &[(&str, &str)] = &[
    ("UInt<", "it shows a size as a typenum integer"),
    ("UTerm", "it shows a size as a typenum integer"),
    ("the trait bound", "the rule has no message of its own"),
    ("shapewise::diagnostics", "it shows a size with its whole path; is the crate re-exported from itself?"),
    ("$RUST", "it quotes the standard library, which differs with and without rust-src"),
    ("$CARGO", "it quotes a dependency, which may be updated"),
    ("long-type", "it names a temporary file"),
];

fn faults_of(case: &Path) -> Vec<String> {
    let error = cases::read(case.join("wrong.stderr"));
    let errors = error.lines().filter(|line| line.starts_with("error")).count();
    let lines = error.lines().count();
    let mut faults: Vec<_> =
        UNWANTED.iter().filter(|(text, _)| error.contains(text)).map(|(_, why)| why.to_string()).collect();
    if error.lines().any(|line| line.starts_with("warning")) {
        faults.push("a warning comes with it".into());
    }
    faults.extend((errors != 1).then(|| format!("there are {errors} errors, not 1")));
    faults.extend((lines > MOST_LINES).then(|| format!("it is {lines} lines long")));
    if !error
        .lines()
        .find(|line| line.contains("--> "))
        .is_some_and(|location| location.contains("/wrong.rs:"))
    {
        faults.push("it does not point into the program".into());
    }
    faults.iter().map(|fault| format!("{}: {fault}", case.display())).collect()
}

#[test]
fn each_mistake_gives_its_one_short_error() {
    let (cases, pinned_with) = (cases::selected(), cases::read(PINNED_COMPILER));
    if env::var_os("TRYBUILD").is_some_and(|mode| mode == "overwrite") {
        cases::compile(&cases);
        if cases == cases::all() {
            fs::write(PINNED_COMPILER, concat!(env!("COMPILER"), "\n")).unwrap();
        }
    } else if pinned_with.trim() == env!("COMPILER") {
        cases::compile(&cases);
    } else {
        other_compiler::check(&cases, pinned_with.trim());
    }

    // These come last, so that they judge freshly written files too.
    let faults: Vec<_> = cases.iter().flat_map(|case| faults_of(case)).collect();
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
    the_readme_quotes_a_pinned_error();
}

fn the_readme_quotes_a_pinned_error() {
    let (readme, pinned) =
        (cases::read("../README.md"), cases::read("lessons/broadcasting/column_minus_vector/wrong.stderr"));
    let quoted: Vec<_> = readme
        .lines()
        .skip_while(|line| !line.starts_with("error["))
        .take_while(|&line| line != "```")
        .collect();
    assert!(!quoted.is_empty(), "the README shows no error");
    for line in quoted {
        assert!(pinned.lines().any(|real| real == line), "the compiler no longer prints: {line}");
    }
}
