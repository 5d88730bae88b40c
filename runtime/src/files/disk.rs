//! Files on the disk: opening them, and noticing when one is replaced or written to.

use std::fs::{self, File, Metadata};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;
use std::{io, thread};

use rawzip::ReaderAt;

/// The clock that stamps files advances in steps of up to 16 ms on Linux and Windows.
const CLOCK_STEP: Duration = Duration::from_millis(20);
/// Half of what macOS lets a process have open. A model may have more shards than that.
const MOST_KEPT_OPEN: usize = 128;
static KEPT_OPEN: AtomicUsize = AtomicUsize::new(0);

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

/// Whether `path` has stopped leading to `file`.
pub(super) fn is_replaced(file: &File, path: &Path) -> io::Result<bool> {
    match fs::metadata(path) {
        Ok(there) => Ok(identity(&there) != identity(&file.metadata()?)),
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => Ok(true),
        Err(cause) => Err(cause),
    }
}

#[cfg(unix)]
fn identity(about: &Metadata) -> impl PartialEq + use<> {
    use std::os::unix::fs::MetadataExt;
    (about.dev(), about.ino())
}

#[cfg(not(unix))]
fn identity(about: &Metadata) -> impl PartialEq + use<> {
    (about.created().ok(), about.modified().ok(), about.len())
}

/// A file that is read piece by piece, and can tell whether it is still as it was when opened.
pub(super) struct Watched {
    /// `None` if too many are open. The file is then opened again for each read.
    file: Option<File>,
    counted: bool,
    path: PathBuf,
    opened: Metadata,
}

impl Watched {
    pub fn new(file: &File, path: &Path) -> io::Result<Self> {
        let (opened, path) = (file.metadata()?, std::path::absolute(path)?);
        Ok(Self { file: Some(file.try_clone()?), counted: false, path, opened })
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

    /// Waits, if the file was written so recently that another write could get the same time stamp.
    pub fn settle(&self) {
        let age = self.opened.modified().ok().and_then(|time| time.elapsed().ok());
        thread::sleep(age.map_or(Duration::ZERO, |age| CLOCK_STEP.saturating_sub(age)));
    }

    /// A write stamps the file before it changes a byte, so what was read before this check passes is sound.
    pub fn check_unchanged(&self) -> io::Result<()> {
        if !self.has_changed()? {
            return Ok(());
        }
        // A file that is being renamed looks, for an instant, like one that was written to.
        thread::sleep(CLOCK_STEP);
        if self.has_changed()? {
            return Err(io::Error::other("the file has changed since it was opened; open it again"));
        }
        Ok(())
    }

    fn has_changed(&self) -> io::Result<bool> {
        let now = self.file.as_ref().map_or_else(|| fs::metadata(&self.path), File::metadata)?;
        let stamp = |about: &Metadata| (about.len(), about.modified().ok());
        Ok(identity(&now) != identity(&self.opened)
            || stamp(&now) != stamp(&self.opened)
            || self.is_backdated(&now))
    }

    /// `cp -p` and `rsync` set the time of modification after they write, perhaps to what it was. The time of the
    /// last change of status cannot be set, but a new name, link, owner or mode moves it too.
    #[cfg(unix)]
    fn is_backdated(&self, now: &Metadata) -> bool {
        use std::os::unix::fs::MetadataExt;
        let time = |about: &Metadata| (about.ctime(), about.ctime_nsec());
        let status = |about: &Metadata| (about.nlink(), about.mode(), about.uid(), about.gid());
        time(now) != time(&self.opened)
            && now.nlink() > 0
            && status(now) == status(&self.opened)
            && fs::metadata(&self.path).is_ok_and(|there| identity(&there) == identity(now))
    }

    #[cfg(not(unix))]
    fn is_backdated(&self, _: &Metadata) -> bool {
        false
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
                Some(file) => read_at(file, buffer, offset),
                None => read_at(&open(&self.path)?, buffer, offset),
            };
            if !outcome.as_ref().is_err_and(|cause| cause.kind() == io::ErrorKind::Interrupted) {
                return outcome;
            }
        }
    }
}

#[cfg(unix)]
fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    std::os::unix::fs::FileExt::read_at(file, buffer, offset)
}

#[cfg(not(unix))]
fn read_at(file: &File, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
    rawzip::FileReader::from(file.try_clone()?).read_at(buffer, offset)
}
