//! The check for a release of Rust other than the one that wrote the `.stderr` files.
//!
//! Each release lays errors out a little differently, which is no fault of the library's. So trybuild writes this
//! compiler's errors beside copies of the cases, and only what the library controls is compared.

use crate::cases;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// The headline of each error, without its code, and the line that it points at.
///
/// The library words its own errors and those of its traits (E0277). Of any other, only the code is kept.
fn gist(stderr: &str) -> Vec<(&str, &str)> {
    let lines: Vec<_> = stderr.lines().collect();
    let errors = lines.iter().enumerate().filter(|(_, line)| line.starts_with("error"));
    errors
        .map(|(at, headline)| {
            let location = lines[at..].iter().find(|line| line.contains("--> ")).unwrap_or(&"");
            let (kind, words) = headline.split_once(": ").unwrap_or((headline, ""));
            let said = if matches!(kind, "error" | "error[E0277]") { words } else { kind };
            (said, location.rsplit(':').nth(1).unwrap_or_default())
        })
        .collect()
}

fn copy_of(case: &Path) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(case)
}

pub fn check(cases: &[PathBuf], pinned_with: &str) {
    let note = format!(
        "The errors in ui-tests/ were pinned with Rust {pinned_with}, and this is Rust {}, so only their number, \
         headlines and lines are compared.\nTo pin them afresh: TRYBUILD=overwrite cargo test -p shapewise-ui-tests --test ui",
        env!("COMPILER"),
    );
    // Unlike `eprintln!`, this shows when the test passes.
    io::stderr().write_all(format!("\nnote: {note}\n").as_bytes()).unwrap();

    // trybuild takes its mode only from the environment, which cannot safely be set in a running test.
    let child = Command::new(env::current_exe().unwrap())
        .args(["--exact", "other_compiler::record_errors_of_copies", "--ignored"])
        .env("TRYBUILD", "overwrite")
        .output()
        .unwrap();
    assert!(child.status.success(), "{}\n{note}", String::from_utf8_lossy(&child.stderr));

    let changes: Vec<_> = cases
        .iter()
        .map(|case| (cases::read(case.join("wrong.stderr")), cases::read(copy_of(case).join("wrong.stderr"))))
        .filter(|(pinned, found)| gist(pinned) != gist(found))
        .map(|(pinned, found)| format!("PINNED:\n{pinned}\nFOUND:\n{found}\n"))
        .collect();
    assert!(changes.is_empty(), "\n{}{note}", changes.concat());
}

#[test]
#[ignore = "a step of each_mistake_gives_its_one_short_error"]
fn record_errors_of_copies() {
    assert!(env::var_os("TRYBUILD").is_some(), "only `check` can run this step");
    let copies = cases::selected().into_iter().map(|case| {
        let copy = copy_of(&case);
        fs::create_dir_all(&copy).unwrap();
        fs::copy(case.join("wrong.rs"), copy.join("wrong.rs")).unwrap();
        copy
    });
    cases::compile(&copies.collect::<Vec<_>>());
}

#[test]
fn the_gist_ignores_layout_and_nothing_else() {
    let pinned = gist("error[E0277]: no axis `T`\n --> a/wrong.rs:8:13\n  |\n  = note: old\n");
    assert_eq!(pinned, [("no axis `T`", "8")]);
    assert_eq!(pinned, gist("error[E0277]: no axis `T`\n  --> b/wrong.rs:8:20\n  = help: new\n"));
    assert_ne!(pinned, gist("error[E0277]: no axis `S`\n --> a/wrong.rs:8:13\n"));
    assert_ne!(pinned, gist("error[E0277]: no axis `T`\n --> a/wrong.rs:9:13\n"));
    assert_ne!(
        pinned,
        gist("error[E0277]: no axis `T`\n --> a/wrong.rs:8:13\nerror[E0282]: type annotations needed")
    );
    assert_eq!(
        gist("error[E0308]: mismatched types\n --> w.rs:1:1"),
        gist("error[E0308]: wrong type\n --> w.rs:1:1")
    );
}
