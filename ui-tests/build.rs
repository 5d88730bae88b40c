//! Finds the cases and the book's pages, so that a new one is tested without being listed anywhere.

#[path = "tests/ui/selection.rs"]
mod selection;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

fn main() {
    let (here, out) = (PathBuf::from(variable("CARGO_MANIFEST_DIR")), PathBuf::from(variable("OUT_DIR")));
    let (lessons, listings, book) = (here.join("lessons"), here.join("listings"), here.join("../docs/src"));
    for folder in [&lessons, &listings, &book] {
        println!("cargo::rerun-if-changed={}", folder.display());
    }

    let twins = files_in(&lessons).into_iter().filter(|file| file.ends_with("fixed.rs"));
    let programs = twins.chain(files_in(&listings).into_iter().filter(|file| has_extension(file, "rs")));
    println!("cargo::rerun-if-env-changed={}", selection::VARIABLE);
    let programs = programs.filter(|file| selection::includes(file.strip_prefix(&here).unwrap()));
    let tests = programs.map(|file| {
        let name = identifier(&file, &here);
        format!("#[path = {file:?}] mod {name}; #[test] fn {name}() {{ alone({name}::main); }}\n")
    });
    fs::write(out.join("programs.rs"), tests.collect::<String>()).unwrap();

    let pages = files_in(&book).into_iter().filter(|file| has_extension(file, "md") && has_own_rust(file));
    let doctests =
        pages.map(|page| format!("#[doc = include_str!({page:?})] mod {} {{}}\n", identifier(&page, &book)));
    fs::write(out.join("pages.rs"), doctests.collect::<String>()).unwrap();

    // From `rustc 1.95.0 (..)`, this keeps `1.95`. Patch releases do not reword errors.
    let version = Command::new(variable("RUSTC")).arg("--version").output().unwrap().stdout;
    let version = String::from_utf8(version).unwrap();
    let (release, patch) = version
        .split(' ')
        .nth(1)
        .and_then(|number| number.match_indices('.').nth(1).map(|(at, _)| number.split_at(at)))
        .unwrap();
    println!(
        "cargo::rustc-env=COMPILER={release}{}",
        patch.trim_start_matches(|c: char| c == '.' || c.is_ascii_digit())
    );
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|cause| panic!("{name}: {cause}"))
}

fn has_extension(file: &Path, wanted: &str) -> bool {
    file.extension().is_some_and(|extension| extension == wanted)
}

/// Code that a page includes is marked `ignore`, and is tested where it lies.
fn has_own_rust(page: &Path) -> bool {
    let text = fs::read_to_string(page).unwrap();
    text.lines().any(|line| line.trim_start().starts_with("```rust") && !line.contains("ignore"))
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap_or_else(|cause| panic!("{}: {cause}", folder.display()));
    let paths = entries.map(|entry| entry.unwrap().path());
    let mut files: Vec<_> =
        paths.flat_map(|path| if path.is_dir() { files_in(&path) } else { vec![path] }).collect();
    files.sort();
    files
}

fn identifier(file: &Path, root: &Path) -> String {
    let relative = file.strip_prefix(root).unwrap().with_extension("");
    relative.to_string_lossy().to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}
