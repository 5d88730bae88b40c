//! Each module uses only those that are declared before it, and each signature reads as its rule. These tests read the source tree.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

fn files_in(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files_in(&entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(Some(path.with_extension("rs")).filter(|file| file.exists())),
    }
}

fn code_of(file: &Path) -> String {
    Vec::from_iter(
        fs::read_to_string(file)
            .unwrap()
            .lines()
            .filter(|line| !line.contains("#[doc"))
            .filter_map(|line| line.split("//").next()),
    )
    .join("\n")
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_').filter(|word| !word.is_empty())
}

/// The names that follow `prefix` in some code: one word, or all those in braces.
fn named_after<'a>(code: &'a str, prefix: &'a str) -> impl Iterator<Item = &'a str> {
    code.split(prefix).skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(list) => Vec::from_iter(words(list.split(';').next().unwrap())),
        None => Vec::from_iter(words(rest).next()),
    })
}

/// Checks the modules that `root` declares. Anywhere they are reached by `path`, and from each other's top by `super`.
fn check(root: &str, path: &str) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join(root);
    let (folder, declarations) = (root.parent().unwrap(), code_of(&root));
    let modules = declarations.lines().filter_map(|line| line.split_once("mod ")?.1.strip_suffix(';'));
    let modules = Vec::from_iter(modules);
    assert!(modules.len() > 10, "{root:?} declares only {modules:?}");

    let mut owners: HashMap<&str, usize> = modules.iter().copied().zip(0..).collect();
    for export in declarations.split("\npub use ").skip(1).filter_map(|rest| rest.split(';').next()) {
        if let Some(&owner) = words(export).next().and_then(|module| owners.get(module)) {
            words(export.rsplit("::").next().unwrap())
                .for_each(|name| _ = owners.entry(name).or_insert(owner));
        }
    }
    let mut arrows = Vec::new();
    for (rank, module) in modules.iter().enumerate() {
        for file in files_in(&folder.join(module)) {
            let is_top = file.parent() == Some(folder) || file == folder.join(module).join("mod.rs");
            let code = code_of(&file);
            let names = named_after(&code, path).chain(named_after(&code, "super::").filter(|_| is_top));
            let later = names.filter(|name| owners.get(name).is_some_and(|&owner| owner > rank));
            arrows.extend(later.map(|name| format!("{} uses `{name}`", file.display())));
        }
    }
    assert!(arrows.is_empty(), "these point to a later module:\n{}", arrows.join("\n"));
}

#[test]
fn the_runtime_has_layers() {
    check("src/lib.rs", "crate::");
}

#[test]
fn the_cuda_back_end_has_layers() {
    check("../kernels/src/cuda/mod.rs", "crate::cuda::");
    check("../kernels/src/cuda/driver/mod.rs", "crate::cuda::driver::");
}

#[test]
fn no_signature_shows_how_checks_wait() {
    const MOST_PARAMETERS: usize = 12;
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let (mut count, mut faults) = (0, Vec::new());
    let only_for_macros =
        |file: &Path| ["expand", "tensor/close.rs"].iter().any(|path| file.starts_with(source.join(path)));
    for file in files_in(&source).iter().filter(|file| !only_for_macros(file)) {
        let code = code_of(file);
        // The methods of a trait have no `pub`.
        let opening = if file.ends_with("on_device.rs") { " fn " } else { "pub fn " };
        for rest in code.split(opening).skip(1) {
            let signature = rest.split('{').next().unwrap();
            let mut depth = 0;
            let head = signature.split('(').next().unwrap().trim_end_matches(['\n', ' ', '>', ',']);
            let commas = head.chars().filter(|letter| {
                depth += i32::from(*letter == '<') - i32::from(*letter == '>');
                depth == 1 && *letter == ','
            });
            let waits = words(signature).any(|word| ["After", "Wait", "Then", "Becomes"].contains(&word));
            if waits || commas.count() >= MOST_PARAMETERS {
                faults.push(format!("{}: {signature}", file.display()));
            }
            count += 1;
        }
    }
    assert!(count > 300, "only {count} signatures were read");
    assert!(faults.is_empty(), "state these as traits of `shapewise::rules`:\n{}", faults.join("\n"));
}

/// Without one, generic code that lacks a bound gets an error in terms of our internals.
#[test]
fn every_method_has_a_stand_in() {
    let package = Path::new(env!("CARGO_MANIFEST_DIR"));
    let (api, stand_ins) =
        (code_of(&package.join("public-api.txt")), code_of(&package.join("src/expand/unbounded.rs")));
    let methods = api.lines().filter(|line| line.contains("(&self"));
    let methods = Vec::from_iter(
        methods.filter_map(|line| words(line.strip_prefix("pub fn Tensor<S, E, D>::")?).next()),
    );
    assert!(methods.len() > 100, "only {methods:?} were read");
    // `grad` has a message of its own, and the other needs a feature.
    let is_covered =
        |name: &&str| ["grad", "as_ndarray"].contains(name) || words(&stand_ins).any(|word| word == *name);
    let missing = Vec::from_iter(methods.into_iter().filter(|name| !is_covered(name)));
    assert!(missing.is_empty(), "add {missing:?} to src/expand/unbounded.rs");
}
