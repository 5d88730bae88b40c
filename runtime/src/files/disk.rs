//! Files on the disk: opening them, following links, and noticing when one is replaced.

use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

pub(super) fn open(path: &Path) -> io::Result<File> {
    // Checked before opening, since a pipe would block and a device may never end.
    require_regular(&fs::metadata(path)?)?;
    File::open(path)
}

pub(super) fn require_regular(about: &Metadata) -> io::Result<()> {
    if about.is_dir() {
        Err(io::Error::new(io::ErrorKind::IsADirectory, "it is a folder, not a file"))
    } else if about.is_file() {
        Ok(())
    } else {
        Err(io::Error::new(io::ErrorKind::InvalidInput, "it is not a regular file"))
    }
}

pub(super) fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// The symbolic links that `path` goes through, itself first, and the file at their end, which need not be there.
pub(super) fn follow_links(path: &Path) -> io::Result<(Vec<PathBuf>, PathBuf)> {
    const MOST_LINKS: usize = 40;
    let (mut links, mut path) = (Vec::new(), path.to_owned());
    for _ in 0..MOST_LINKS {
        let Ok(target) = fs::read_link(&path) else { return Ok((links, path)) };
        let next = folder_of(&path).join(target);
        links.push(path);
        path = next;
    }
    Err(io::Error::other("its symbolic links go round in a loop"))
}

/// Whether `path` has stopped leading to `file`.
pub(super) fn is_replaced(file: &File, path: &Path) -> io::Result<bool> {
    match fs::metadata(path) {
        Ok(there) => Ok(identity(&there) != identity(&file.metadata()?)),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(true),
        Err(cause) => Err(cause),
    }
}

#[cfg(unix)]
pub(super) fn identity(about: &Metadata) -> impl PartialEq + use<> {
    use std::os::unix::fs::MetadataExt;
    (about.dev(), about.ino())
}

#[cfg(not(unix))]
pub(super) fn identity(about: &Metadata) -> impl PartialEq + use<> {
    (about.created().ok(), about.modified().ok(), about.len())
}

#[cfg(unix)]
pub(super) fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    std::os::unix::fs::FileExt::read_at(file, buffer, offset)
}

#[cfg(not(unix))]
pub(super) fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    rawzip::ReaderAt::read_at(&rawzip::FileReader::from(file.try_clone()?), buffer, offset)
}
