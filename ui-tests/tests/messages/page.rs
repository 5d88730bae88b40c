//! The book's error index, which is made of includes, so that it changes only when entries and cases come and go.

use crate::index::{Entry, entries};
use shapewise_ui_tests::cases::read;
use std::collections::HashSet;
use std::path::Path;
use std::{env, fs};

const PAGE: &str = "../docs/src/reference/errors.md";
const REWRITE: &str = "ERROR_INDEX=overwrite cargo test -p shapewise-ui-tests --test messages";

const INTRODUCTION: &str = "# Error index

Each error and warning of the library names its entry on this page, as in `error index: absent-axis`. An entry explains the
rule, and shows a program that breaks it, the compiler's message, and the right program. Rust's own errors about tensors are under
[mismatched-types](#mismatched-types), [ownership](#ownership), [unknown-name](#unknown-name) and [wrong-arguments](#wrong-arguments).
";

fn include(file: &Path) -> String {
    format!("{{{{#include ../../../ui-tests/{}}}}}", file.to_string_lossy().replace('\\', "/"))
}

fn example(case: &Path) -> String {
    let block = |language, file| format!("```{language}\n{}\n```\n", include(&case.join(file)));
    let (wrong, error) = (block("rust,ignore", "wrong.rs"), block("stderr", "wrong.stderr"));
    format!("{wrong}\n{error}\nWrite this instead:\n\n{}", block("rust,ignore", "fixed.rs"))
}

/// The words of a case's headline, without the code that it quotes or its numbers.
fn wording(case: &Path) -> String {
    let error = read(case.join("wrong.stderr"));
    let words = error.lines().next().unwrap_or_default().split('`').step_by(2);
    words.flat_map(str::chars).filter(|letter| !letter.is_ascii_digit()).collect()
}

/// The shortest program stands in the open. One for each other wording is folded away.
fn section(entry: &Entry) -> String {
    let (mut cases, mut seen) = (entry.cases(), HashSet::new());
    cases.sort_by_cached_key(|case| read(case.join("wrong.rs")).lines().count());
    cases.retain(|case| seen.insert(wording(case)));
    let why = include(&Path::new("entries").join(&entry.name).with_extension("md"));
    let mut text = format!("\n## {}\n\n{why}\n", entry.name);
    for (at, case) in cases.iter().enumerate() {
        let title = case.file_name().unwrap().to_string_lossy().replace('_', " ");
        text += &match at {
            0 => format!("\n{}", example(case)),
            _ => format!(
                "\n<details><summary>Another case: {title}</summary>\n\n{}\n</details>\n",
                example(case)
            ),
        };
    }
    text
}

#[test]
fn the_page_is_up_to_date() {
    let sections: String = entries().iter().map(section).collect();
    let page = format!("<!-- Generated from ui-tests/ by: {REWRITE} -->\n\n{INTRODUCTION}{sections}");
    if env::var_os("ERROR_INDEX").is_some_and(|mode| mode == "overwrite") {
        fs::write(PAGE, &page).unwrap();
    }
    assert!(read(PAGE) == page, "{PAGE} is out of date. Rewrite it with:\n{REWRITE}");
}
