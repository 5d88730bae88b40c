//! Chooses among the copies of NVIDIA's libraries that a machine has.
//!
//! cudarc takes the first NVRTC or cuBLAS that the loader offers, which may not suit the driver or the GPU. So those
//! two are opened here, and called through a table of functions.

use std::collections::HashSet;
use std::env::consts::{DLL_PREFIX, DLL_SUFFIX};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use libloading::Library;

use super::api::{OLDEST, driver_major};
use super::install_paths;
use super::library::{Verdict, open};
use crate::sync::lock;
use crate::{Error, Result};

/// The newest major version that is looked for by name, unless the driver is newer.
const NEWEST: i32 = 13;

/// An open library, with those that it needs.
pub(super) struct Opened {
    pub library: Library,
    /// A bare name, if the loader found it.
    path: PathBuf,
    companions: Vec<Library>,
}

/// The loader does not look beside a library for those that it needs, but does accept one that is already open.
fn open_beside(path: &Path, name: &str) -> Option<Library> {
    open(&path.with_file_name(name)).ok()
}

impl Opened {
    /// Opens a library that this one will ask the loader for. If the loader found this one, it may find the other
    /// in ways that are closed to us, so only a copy that was opened by its path is refused for the lack.
    pub fn add_companion(&mut self, name: &str) -> Verdict<()> {
        match open_beside(&self.path, name).or_else(|| open(Path::new(name)).ok()) {
            Some(library) => self.companions.push(library),
            None if is_bare(&self.path) => {}
            None => return Err(format!("{name} is not beside it")),
        }
        Ok(())
    }
}

/// How to look for one of the toolkit's libraries.
pub(super) struct Search<T: 'static> {
    /// Its name in messages.
    pub title: &'static str,
    /// The `nvrtc` of `libnvrtc.so`.
    pub stem: &'static str,
    /// The stem of a library that it is linked to.
    pub linked_to: Option<&'static str>,
    /// Its folder in pip's wheels for CUDA 12.
    pub wheel: &'static str,
    /// What follows the major version in its name on Windows.
    pub windows_suffix: &'static str,
    /// Says whether a copy will do, for GPUs of a compute capability or else for any.
    pub examine: fn(Opened, Option<u32>) -> Verdict<T>,
    /// The copy that was chosen for each compute capability. It is never closed.
    pub chosen: Mutex<Vec<(Option<u32>, &'static T)>>,
}

impl<T> Search<T> {
    /// The first copy that suits the driver, if there is one, and GPUs of this compute capability.
    pub fn find(&self, architecture: Option<u32>) -> Result<&'static T> {
        let mut chosen = lock(&self.chosen);
        if let Some(&(_, copy)) = chosen.iter().find(|entry| entry.0 == architecture) {
            return Ok(copy);
        }
        let copy = Box::leak(Box::new(self.look(architecture)?));
        chosen.push((architecture, copy));
        Ok(copy)
    }

    fn file_name(&self, major: Option<i32>) -> String {
        let Self { stem, windows_suffix, .. } = self;
        match major {
            None => format!("{DLL_PREFIX}{stem}{DLL_SUFFIX}"),
            Some(major) if cfg!(windows) => format!("{stem}64_{major}{windows_suffix}.dll"),
            Some(major) => format!("lib{stem}.so.{major}"),
        }
    }

    /// The paths to try, in order. Names that cannot suit the driver come last, only so that the error lists them.
    fn candidates(&self) -> Vec<PathBuf> {
        let newest = driver_major().unwrap_or(NEWEST);
        let suitable: Vec<_> = (OLDEST..=newest).rev().map(Some).collect();
        let others: Vec<_> =
            [None, Some(OLDEST - 1)].into_iter().chain((newest + 1..=NEWEST + 1).map(Some)).collect();
        // A name in the empty folder is left to the loader.
        let folders: Vec<_> =
            [PathBuf::new()].into_iter().chain(install_paths::holding(self.wheel)).collect();
        let (mut paths, mut seen) = (Vec::new(), HashSet::new());
        for majors in [suitable, others] {
            for folder in &folders {
                paths.extend(majors.iter().map(|&major| folder.join(self.file_name(major))));
            }
        }
        paths.retain(|path| is_bare(path) || path.canonicalize().is_ok_and(|file| seen.insert(file)));
        paths
    }

    fn look(&self, architecture: Option<u32>) -> Result<T> {
        let mut refusals = String::new();
        for path in self.candidates() {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let linked = self.linked_to.filter(|_| !is_bare(&path));
            let companions = Vec::from_iter(
                linked.and_then(|stem| open_beside(&path, &name.replacen(self.stem, stem, 1))),
            );
            let verdict = match open(&path) {
                Err(_) if is_bare(&path) => continue,
                opened => opened.and_then(|library| {
                    (self.examine)(Opened { library, path: path.clone(), companions }, architecture)
                }),
            };
            match verdict {
                Ok(copy) => return Ok(copy),
                Err(why) => refusals += &format!("\n  {}: {why}", path.display()),
            }
        }
        let Self { title, stem, .. } = self;
        let advice = format!(
            "install a CUDA toolkit or pip's `nvidia-*` wheels, of version {OLDEST} or later and no newer than the \
             driver. The search covers the library path, CUDA_HOME, CUDA_PATH, /usr/local/cuda* and Python's packages"
        );
        Err(Error::Cuda(match refusals.is_empty() {
            true => format!("{title} (lib{stem}) was not found: {advice}"),
            false => format!("no {title} can be used: {advice}. It found:{refusals}"),
        }))
    }
}

fn is_bare(path: &Path) -> bool {
    path.parent() == Some(Path::new(""))
}

/// Refuses a library of this major version if it is too old, or so new that the driver cannot do `what`.
pub(super) fn check_major(title: &str, major: i32, what: &str) -> Verdict<()> {
    match driver_major() {
        _ if major < OLDEST => Err(format!("{title} {major} is too old")),
        Some(driver) if major > driver => Err(format!("the driver is for CUDA {driver}, and cannot {what}")),
        _ => Ok(()),
    }
}
