//! A file that is read piece by piece, and can tell whether it is still as it was when opened.

use super::disk;
use rawzip::{RangeReader, ReaderAt};
use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, SystemTime};

/// The clock that stamps files advances in steps of up to 16 ms on Linux and Windows.
const CLOCK_STEP: Duration = Duration::from_millis(20);
const SAMPLE_BYTES: u64 = 1 << 10;
/// Half of what macOS lets a process have open. A model may have more shards than that.
const MOST_KEPT_OPEN: usize = 128;
static KEPT_OPEN: AtomicUsize = AtomicUsize::new(0);

pub(super) struct Watched {
    /// `None` if too many are open. The file is then opened again for each read.
    file: Option<File>,
    counted: bool,
    path: PathBuf,
    opened: Metadata,
    known: Mutex<Known>,
}

struct Known {
    /// From the last time that the file was found unchanged.
    stamp: Stamp,
    /// Parts of the file, each with its fingerprint from the opening.
    parts: Vec<(Range<u64>, u32)>,
}

impl Watched {
    pub fn new(file: &File, path: &Path) -> io::Result<Self> {
        let (opened, path) = (file.metadata()?, std::path::absolute(path)?);
        let known = Known { stamp: Stamp::of(&opened), parts: Vec::new() }.into();
        let watched = Self { file: Some(file.try_clone()?), counted: false, path, opened, known };
        watched.remember(0..watched.len())?;
        Ok(watched)
    }

    /// Readies it for a long life, by closing the file if too many are open.
    pub fn keep(mut self) -> Self {
        let one_more = |count| (count < MOST_KEPT_OPEN).then_some(count + 1);
        self.counted = KEPT_OPEN.try_update(Ordering::Relaxed, Ordering::Relaxed, one_more).is_ok();
        self.file.take_if(|_| !self.counted);
        self
    }

    pub fn len(&self) -> u64 {
        self.opened.len()
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Takes the fingerprint of a part, as far as the file has it, to compare when the stamps leave a doubt.
    pub fn remember(&self, part: Range<u64>) -> io::Result<()> {
        let part = part.start.min(self.len())..part.end.min(self.len());
        let fingerprint = self.fingerprint(&part)?;
        self.known().parts.push((part, fingerprint));
        Ok(())
    }

    /// The checksum of a part's start, middle and end.
    fn fingerprint(&self, part: &Range<u64>) -> io::Result<u32> {
        let len = part.end.saturating_sub(part.start);
        let size = len.min(SAMPLE_BYTES);
        let mut samples = Vec::with_capacity(3 * size as usize);
        for start in [0, (len - size) / 2, len - size].map(|offset| part.start + offset) {
            match RangeReader::new(self, start..start + size).read_to_end(&mut samples) {
                // The file has been cut short, which its stamps will show.
                Err(cause) if cause.kind() == io::ErrorKind::UnexpectedEof => break,
                outcome => outcome?,
            };
        }
        Ok(rawzip::crc32(&samples))
    }

    pub fn settle(&self) {
        self.known().stamp.settle();
    }

    /// A write stamps the file before it changes a byte, so what was read before this check passes is sound.
    pub fn check_unchanged(&self) -> io::Result<()> {
        if self.has_changed()? {
            return Err(io::Error::other("the file has changed since it was opened; open it again"));
        }
        Ok(())
    }

    fn has_changed(&self) -> io::Result<bool> {
        let mut known = self.known();
        let about = self.file.as_ref().map_or_else(|| fs::metadata(&self.path), File::metadata)?;
        if self.file.is_none() && disk::identity(&about) != disk::identity(&self.opened) {
            return Ok(true);
        }
        let (now, before) = (Stamp::of(&about), known.stamp);
        if now == before {
            return Ok(false);
        }
        if now.len < before.len || (now.len == before.len && now.modified != before.modified) {
            return Ok(true);
        }
        // Only the contents can tell an append from a longer file, or a new name or mode from `cp -p`, which sets
        // the time of modification after it writes, perhaps to what it was.
        now.settle();
        for (part, fingerprint) in &known.parts {
            if self.fingerprint(part)? != *fingerprint {
                return Ok(true);
            }
        }
        known.stamp = now;
        Ok(false)
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        KEPT_OPEN.fetch_sub(self.counted.into(), Ordering::Relaxed);
    }
}

impl ReaderAt for Watched {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        loop {
            let outcome = match &self.file {
                Some(file) => disk::read_at(file, buffer, offset),
                None => disk::read_at(&disk::open(&self.path)?, buffer, offset),
            };
            if !outcome.as_ref().is_err_and(|cause| cause.kind() == io::ErrorKind::Interrupted) {
                return outcome;
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
struct Stamp {
    len: u64,
    modified: Option<SystemTime>,
    /// When anything about the file last changed. On Unix, no program can set this.
    changed: Option<SystemTime>,
}

impl Stamp {
    fn of(about: &Metadata) -> Self {
        let modified = about.modified().ok();
        #[cfg(unix)]
        let changed = {
            use std::os::unix::fs::MetadataExt;
            let since = Duration::new(about.ctime().unsigned_abs(), about.ctime_nsec() as u32);
            SystemTime::UNIX_EPOCH.checked_add(since)
        };
        #[cfg(not(unix))]
        let changed = modified;
        Self { len: about.len(), modified, changed }
    }

    /// Waits, if the stamp is so recent that a write could leave it as it is.
    fn settle(&self) {
        let age = self.changed.and_then(|time| time.elapsed().ok());
        thread::sleep(age.map_or(Duration::ZERO, |age| CLOCK_STEP.saturating_sub(age)));
    }
}
