//! Where the shards that an index names may be.

use super::disk::{folder_of, follow_links};
use super::origin::{Origin, excerpt};
use crate::Result;
use std::fs;
use std::path::{Path, PathBuf};

/// The folders that an index's shards may really be in, or below, once links are followed.
pub(super) struct Bounds<'a> {
    index: &'a Origin,
    /// The folder where the index really is.
    home: PathBuf,
    folders: Vec<PathBuf>,
}

impl<'a> Bounds<'a> {
    pub fn of(index: &'a Origin) -> Result<Self> {
        let failed = |cause| index.io("find its folder", cause);
        let resolve = |file: &Path| fs::canonicalize(folder_of(file)).map_err(failed);
        let (links, real) = follow_links(index.path()).map_err(failed)?;
        let home = resolve(&real)?;
        let mut folders = vec![resolve(index.path())?, home.clone()];
        for step in links.iter().chain([&real]) {
            folders.extend(cache_stores(&resolve(step)?).into_iter().flatten());
        }
        Ok(Self { index, home, folders })
    }

    /// The path of a shard, which must be in the index's folder or below it, and where that path leads.
    /// If the index is a link, a shard that is not beside the link is beside the real index.
    pub fn locate(&self, file: &str) -> Result<(PathBuf, PathBuf)> {
        let (index, shown) = (self.index, excerpt(file));
        // Both separators on every system, so that an index means the same everywhere.
        let parts = file.split(['/', '\\']);
        if file.starts_with(['/', '\\']) || parts.clone().any(|part| part == ".." || part.contains(':')) {
            return Err(index.damaged(format!("the shard {shown:?} is outside the index's folder")));
        }
        let relative: PathBuf = parts.collect();
        let places = [index.path().with_file_name("").join(&relative), self.home.join(&relative)];
        let path = places.iter().find(|place| place.exists()).unwrap_or(&places[0]).clone();
        let target =
            fs::canonicalize(&path).map_err(|cause| index.io(&format!("find the shard {shown:?}"), cause))?;
        if self.folders.iter().any(|folder| target.starts_with(folder)) {
            return Ok((path, target));
        }
        let target = target.display();
        Err(index.damaged(format!("the shard {shown:?} is a link to {target}, outside the index's folder")))
    }
}

/// Where a Hugging Face cache keeps the data of an index that is in `folder`, or whose links lead through it:
///
/// ```text
/// CACHE/models--OWNER--NAME/snapshots/REVISION/FILE    links to
/// CACHE/models--OWNER--NAME/blobs/HASH                 which is the data, or links on to
/// CACHE/blobs/HA/HASH                                  in the store that all models share
/// ```
///
/// The stores' paths are not resolved, so a `blobs` that is itself a link admits nothing.
fn cache_stores(folder: &Path) -> Option<[PathBuf; 2]> {
    let is_repository = |path: &&Path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        ["models--", "datasets--", "spaces--", "kernels--"].iter().any(|kind| name.starts_with(kind))
    };
    let inner = folder.ancestors().filter(|above| above.ends_with("snapshots") || above.ends_with("blobs"));
    let repository = inner.filter_map(Path::parent).find(is_repository)?;
    Some([repository.join("blobs"), repository.parent()?.join("blobs")])
}
