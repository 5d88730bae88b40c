//! The folders of cases, as tests find them from this package's root.

use std::fs;
use std::path::{Path, PathBuf};

/// Every case's folder.
pub fn all() -> Vec<PathBuf> {
    let folders = |parent: PathBuf| paths_in(parent).into_iter().filter(|path| path.is_dir());
    folders("lessons".into()).flat_map(folders).collect()
}

/// What a folder holds, in order.
pub fn paths_in(folder: impl AsRef<Path>) -> Vec<PathBuf> {
    let folder = folder.as_ref();
    let entries = fs::read_dir(folder).unwrap_or_else(|cause| panic!("{}: {cause}", folder.display()));
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

/// A file's text.
pub fn read(file: impl AsRef<Path>) -> String {
    let file = file.as_ref();
    fs::read_to_string(file).unwrap_or_else(|cause| panic!("{}: {cause}", file.display()))
}
