//! The folders in which CUDA's libraries get installed.

use std::path::{Path, PathBuf};
use std::{env, fs};

/// The paths that an environment variable lists.
fn listed(variable: &str) -> Vec<PathBuf> {
    let value = env::var_os(variable).unwrap_or_default();
    env::split_paths(&value).filter(|path| !path.as_os_str().is_empty()).collect()
}

/// The entries of `folder` whose names start so, with the later versions first.
fn entries(folder: &Path, start: &str) -> Vec<PathBuf> {
    let all = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<_> = all
        .filter(|entry| entry.file_name().to_string_lossy().starts_with(start))
        .map(|it| it.path())
        .collect();
    paths.sort_by(|a, b| b.cmp(a));
    paths
}

/// Where Python may be installed.
fn prefixes() -> Vec<PathBuf> {
    let mut prefixes = [listed("VIRTUAL_ENV"), listed("CONDA_PREFIX")].concat();
    for programs in listed("PATH").into_iter().filter(|path| path.is_absolute()) {
        prefixes.extend(programs.parent().map(Path::to_owned));
        // There, python.exe lies in the prefix itself.
        prefixes.extend(cfg!(windows).then_some(programs));
    }
    prefixes
}

/// Where Python's packages may be.
fn package_folders() -> Vec<PathBuf> {
    let under = |prefix: PathBuf| {
        let versions = ["lib", "lib64"].into_iter().flat_map(|lib| entries(&prefix.join(lib), "python3"));
        let homes: Vec<_> = versions.chain([prefix.join("Lib")]).collect();
        homes.into_iter().flat_map(|home| ["site-packages", "dist-packages"].map(|name| home.join(name)))
    };
    let user = env::home_dir().map(|home| home.join(".local"));
    prefixes()
        .into_iter()
        .flat_map(under)
        .chain(listed("PYTHONPATH"))
        .chain(user.into_iter().flat_map(under))
        .collect()
}

/// The folders that may hold a library, best first. Wheels for CUDA 12 keep it in `nvidia/{wheel}`, and later ones
/// keep all libraries together, as in `nvidia/cu13`.
pub(super) fn holding(wheel: &str) -> Vec<PathBuf> {
    let mut roots = [listed("CUDA_HOME"), listed("CUDA_PATH"), vec!["/usr/local/cuda".into()]].concat();
    roots.extend(entries(Path::new("/usr/local"), "cuda-"));
    roots.extend(listed("CONDA_PREFIX"));
    for nvidia in package_folders().into_iter().map(|packages| packages.join("nvidia")) {
        roots.extend(entries(&nvidia, "cu1"));
        roots.push(nvidia.join(wheel));
    }
    let inner: &[&str] = if cfg!(windows) { &["bin", "bin/x64", "bin/x86_64"] } else { &["lib64", "lib"] };
    // The loader offers only the first file of a name on its path, and a later one may be the one that suits.
    let mut folders = listed(if cfg!(windows) { "PATH" } else { "LD_LIBRARY_PATH" });
    folders.extend(roots.iter().flat_map(|root| inner.iter().map(|inner| root.join(inner))));
    folders.retain(|folder| folder.is_dir());
    folders
}
