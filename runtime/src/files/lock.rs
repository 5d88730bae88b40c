//! Makes saves to one shard index take turns, among threads and among processes.

use super::disk;
use std::fs::{self, File};
use std::io;
use std::path::PathBuf;

/// The system's lock on a file that is made for the purpose. It ends with the process, so a file that a crash left
/// behind stops nobody.
pub(super) struct Turn {
    path: PathBuf,
    _locked: File,
}

impl Turn {
    pub fn wait(path: PathBuf) -> io::Result<Self> {
        loop {
            let file = match File::options().read(true).write(true).create(true).truncate(false).open(&path) {
                // Another user's file can be locked all the same.
                Err(cause) if cause.kind() == io::ErrorKind::PermissionDenied => {
                    File::open(&path).map_err(|_| cause)?
                }
                opened => opened?,
            };
            match file.lock() {
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                // The save before this one removed the file, and the next will lock a new one.
                Ok(()) if disk::is_replaced(&file, &path)? => {}
                // Some network file systems have no locks. There, saves go ahead without taking turns.
                Ok(()) | Err(_) => return Ok(Self { path, _locked: file }),
            }
        }
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        // Only on Unix can a save that is waiting tell for certain that its file is gone.
        if cfg!(unix) {
            drop(fs::remove_file(&self.path));
        }
    }
}
