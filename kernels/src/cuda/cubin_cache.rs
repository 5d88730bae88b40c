//! Compiled kernels on disk. The cache is only ever a short cut: any trouble with it means compiling.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::{env, fs, process};

/// The file for one cubin. It holds a checksum, then the cubin.
pub(super) struct Entry {
    path: Option<PathBuf>,
    /// Has been fed everything that the cubin depends on. The standard library may change its
    /// algorithm in a later release, which only makes a program miss the files of another.
    key: DefaultHasher,
}

fn directory() -> Option<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    variable("SHAPEWISE_CACHE_DIR").or_else(|| {
        let caches = variable("XDG_CACHE_HOME").or_else(|| variable("LOCALAPPDATA"));
        Some(caches.or_else(|| Some(env::home_dir()?.join(".cache")))?.join("shapewise"))
    })
}

impl Entry {
    pub fn new(name: &str, inputs: impl Hash) -> Self {
        let mut key = DefaultHasher::new();
        inputs.hash(&mut key);
        Self {
            path: directory().map(|folder| folder.join(format!("{name}-{:016x}.cubin", key.finish()))),
            key,
        }
    }

    /// Covers the key too, so that a sound file under the wrong name is refused.
    fn checksum(&self, cubin: &[u8]) -> [u8; 8] {
        let mut hasher = self.key.clone();
        cubin.hash(&mut hasher);
        hasher.finish().to_le_bytes()
    }

    /// The cubin, if it is there and whole. The driver trusts what it loads, so this must be sure.
    pub fn read(&self) -> Option<Vec<u8>> {
        let file = fs::read(self.path.as_ref()?).ok()?;
        let (checksum, cubin) = file.split_first_chunk()?;
        (*checksum == self.checksum(cubin)).then(|| cubin.to_vec())
    }

    /// Stores the cubin if it can, by a rename, so that no other process reads half of it.
    pub fn write(&self, cubin: &[u8]) {
        let Some(path) = &self.path else { return };
        let draft = path.with_extension(format!("{}.part", process::id()));
        let stored = (path.parent().map_or(Ok(()), fs::create_dir_all))
            .and_then(|()| fs::write(&draft, [&self.checksum(cubin), cubin].concat()))
            .and_then(|()| fs::rename(&draft, path));
        if stored.is_err() {
            let _ = fs::remove_file(&draft);
        }
    }
}
