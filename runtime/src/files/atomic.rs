//! Replaces a file all at once: the new one is written beside it, flushed to the disk, and renamed.

use super::disk::{folder_of, follow_links, require_regular};
use super::origin::Origin;
use crate::Result;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

/// Renaming over a link would cut it, so the file that it leads to is replaced instead, or made if it is not there.
pub(super) fn save(origin: &Origin, write: &dyn Fn(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let saved = follow_links(origin.path()).and_then(|(_, file)| replace(&file, write));
    saved.map_err(|cause| origin.io("save", cause))
}

/// Replaces what is at `path` itself, be it a link.
pub(super) fn replace(path: &Path, write: &dyn Fn(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let old = fs::symlink_metadata(path).ok().filter(|old| !old.is_symlink());
    if let Some(old) = &old {
        require_regular(old)?;
        if old.permissions().readonly() {
            return Err(io::Error::new(io::ErrorKind::PermissionDenied, "the file is read-only"));
        }
    }
    let folder = folder_of(path);
    // With `create_new` it gets the permissions of any new file. By default, only its owner could read it.
    let temporary = tempfile::Builder::new()
        .prefix(".shapewise-")
        .suffix(".tmp")
        .make_in(folder, |path| File::create_new(path))?;
    if let Some(old) = old {
        // Some file systems have no permissions to keep.
        drop(temporary.as_file().set_permissions(old.permissions()));
    }
    let mut out = BufWriter::new(temporary.as_file());
    write(&mut out)?;
    out.into_inner().map_err(io::IntoInnerError::into_error)?.sync_all()?;
    temporary.persist(path)?;
    // This makes the rename outlast a power cut. Not every system can do it, and the save is whole either way.
    drop(File::open(folder).and_then(|folder| folder.sync_all()));
    Ok(())
}
