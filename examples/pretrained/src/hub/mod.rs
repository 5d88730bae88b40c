//! Finds a model's files in a folder, or fetches them from Hugging Face into the cache that Python's client uses.

mod remote;

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::Result;
use remote::Remote;

/// A model hub, and the folder that caches its files.
pub struct Hub {
    /// The server's address.
    pub endpoint: String,
    /// The cache's folder.
    pub cache: PathBuf,
    /// Whether to use the cache alone.
    pub offline: bool,
}

impl Hub {
    /// The hub that `HF_ENDPOINT`, `HF_HUB_CACHE`, `HF_HOME` and `HF_HUB_OFFLINE` describe.
    pub fn from_env() -> Self {
        // Not left to `hf-hub`, which takes an empty variable for a folder, and does not read `HF_HUB_OFFLINE`.
        let var = |name| env::var_os(name).filter(|value| !value.is_empty());
        let text = |name| var(name).map(|value| value.to_string_lossy().into_owned());
        let caches = var("XDG_CACHE_HOME")
            .map_or_else(|| env::home_dir().unwrap_or_default().join(".cache"), PathBuf::from);
        let home = var("HF_HOME").map_or_else(|| caches.join("huggingface"), PathBuf::from);
        Self {
            endpoint: text("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into()),
            cache: var("HF_HUB_CACHE").map_or_else(|| home.join("hub"), PathBuf::from),
            offline: text("HF_HUB_OFFLINE")
                .is_some_and(|value| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase())),
        }
    }

    /// A folder that holds `files`: `model` itself if it is a folder, or else the cached copy of the model of that name.
    pub fn folder(&self, model: &Path, files: &[&str]) -> Result<PathBuf> {
        if model.is_dir() {
            return Ok(model.to_owned());
        }
        let advice = format!("pass `--model DIR`, where DIR is a folder that holds {}", files.join(", "));
        let Some(name) = model.to_str().filter(|name| is_model_name(name)) else {
            let model = model.display();
            return Err(
                format!("{model} is neither a folder nor a model's name (OWNER/NAME); {advice}").into()
            );
        };
        self.fetch(name, files).map_err(|cause| {
            format!(
                "cannot fetch {name} from {}: {cause}\nTo run without a download, {advice}.",
                self.endpoint
            )
            .into()
        })
    }

    /// The first of several `choices` that the model has, in the `folder` that [`folder`](Self::folder) gave for it.
    /// The hub is asked only if none is there.
    pub fn one_of(&self, model: &Path, folder: &Path, choices: &[&str]) -> Result<PathBuf> {
        if let Some(found) = choices.iter().map(|file| folder.join(file)).find(|path| path.exists()) {
            return Ok(found);
        }
        let mut first_failure = None;
        for file in choices.iter().filter(|_| !model.is_dir()) {
            match self.folder(model, &[file]) {
                Ok(folder) => return Ok(folder.join(file)),
                Err(failure) => first_failure = first_failure.or(Some(failure)),
            }
        }
        Err(first_failure
            .unwrap_or_else(|| format!("{} has none of {}", model.display(), choices.join(", ")).into()))
    }

    fn fetch(&self, name: &str, files: &[&str]) -> Result<PathBuf> {
        let root = self.cache.join(format!("models--{}", name.replace('/', "--")));
        let (reference, snapshots) = (root.join("refs/main"), root.join("snapshots"));
        let cached = fs::read_to_string(&reference).ok().map(|commit| commit.trim().to_owned());
        let cached = cached.filter(|commit| is_commit(commit));
        if let Some(folder) = cached.as_ref().map(|commit| snapshots.join(commit))
            && files.iter().all(|file| folder.join(file).exists())
        {
            return Ok(folder);
        }
        if self.offline {
            return Err("it is not in the cache, and HF_HUB_OFFLINE is set".into());
        }

        let remote = Remote::new(&self.endpoint, name)?;
        // Every file comes from one commit, so that a model which changes between two runs is never mixed.
        let commit = cached.clone().map_or_else(|| remote.latest_commit(files[0]), Ok)?;
        if !is_commit(&commit) {
            return Err("the server named no commit, so it is not a model hub".into());
        }
        let folder = snapshots.join(&commit);
        for file in files.iter().filter(|file| !folder.join(file).exists()) {
            create_whole(&folder.join(file), |scratch| remote.download(&commit, file, scratch))?;
        }
        if cached.is_none() {
            create_whole(&reference, |scratch| {
                fs::write(scratch.join("main"), &commit)?;
                Ok(scratch.join("main"))
            })?;
        }
        Ok(folder)
    }
}

fn is_model_name(name: &str) -> bool {
    let word = |part: &str| {
        part.starts_with(|c: char| c.is_ascii_alphanumeric())
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    name.split_once('/').is_some_and(|(owner, model)| word(owner) && word(model))
}

/// A commit becomes part of a path, so nothing else may pass for one.
fn is_commit(text: &str) -> bool {
    text.len() == 40 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Creates `path` only once `write` has made all of it in a scratch folder, and it is on the disk.
fn create_whole(path: &Path, write: impl FnOnce(&Path) -> Result<PathBuf>) -> Result<()> {
    let refuse = |cause| format!("cannot write {}: {cause}", path.display());
    let folder = path.parent().ok_or("a cached file needs a folder")?;
    let scratch = fs::create_dir_all(folder).and_then(|()| tempfile::tempdir_in(folder)).map_err(refuse)?;
    let whole = write(scratch.path())?;
    fs::File::options().write(true).open(&whole).and_then(|file| file.sync_all()).map_err(refuse)?;
    Ok(fs::rename(whole, path).map_err(refuse)?)
}
