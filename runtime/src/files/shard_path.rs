//! Where the shards that an index names may be.

use std::fs;
use std::path::{Path, PathBuf};

use super::disk::folder_of;
use super::origin::{Origin, excerpt};
use crate::Result;

/// The folders that an index's shards may really be in, or below, once links are followed.
pub(super) struct Bounds<'a> {
    index: &'a Origin,
    folders: Vec<PathBuf>,
}

impl<'a> Bounds<'a> {
    pub fn of(index: &'a Origin) -> Result<Self> {
        let resolve = |path| fs::canonicalize(path).map_err(|cause| index.io("find its folder", cause));
        let (folder, home) =
            (resolve(folder_of(index.path()))?, folder_of(&resolve(index.path())?).to_owned());
        let mut folders = cache_stores(&folder, &home);
        folders.extend([folder, home]);
        Ok(Self { index, folders })
    }

    /// The path of a shard, which must be in the index's folder or below it, and where that path leads.
    pub fn locate(&self, file: &str) -> Result<(PathBuf, PathBuf)> {
        let (index, shown) = (self.index, excerpt(file));
        // Both separators on every system, so that an index means the same everywhere.
        let parts = file.split(['/', '\\']);
        if file.starts_with(['/', '\\']) || parts.clone().any(|part| part == ".." || part.contains(':')) {
            return Err(index.damaged(format!("the shard {shown:?} is outside the index's folder")));
        }
        let mut path = index.path().with_file_name("");
        path.extend(parts);
        let target =
            fs::canonicalize(&path).map_err(|cause| index.io(&format!("find the shard {shown:?}"), cause))?;
        if self.folders.iter().any(|folder| target.starts_with(folder)) {
            return Ok((path, target));
        }
        let target = target.display();
        Err(index.damaged(format!("the shard {shown:?} is a link to {target}, outside the index's folder")))
    }
}

/// Where a Hugging Face cache keeps the data of an index that is in `folder`, and really in `home`:
///
/// ```text
/// CACHE/models--OWNER--NAME/snapshots/REVISION/FILE    links to
/// CACHE/models--OWNER--NAME/blobs/HASH                 which is the data, or links on to
/// CACHE/blobs/HA/HASH                                  in the store that all models share
/// ```
///
/// The stores' paths are not resolved, so a `blobs` that is itself a link admits nothing.
fn cache_stores(folder: &Path, home: &Path) -> Vec<PathBuf> {
    let is_repository = |path: &&Path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        ["models--", "datasets--", "spaces--", "kernels--"].iter().any(|kind| name.starts_with(kind))
    };
    let snapshots = folder.ancestors().skip(1).find(|above| above.ends_with("snapshots"));
    let by_snapshot = snapshots.and_then(Path::parent);
    let by_blob = home.parent().filter(|_| home.ends_with("blobs"));
    let caches = [by_snapshot, by_blob].into_iter().flatten().filter(is_repository).filter_map(Path::parent);
    caches.chain(by_snapshot).map(|above| above.join("blobs")).collect()
}
