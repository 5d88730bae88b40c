//! The bytes of a file: in memory, mapped, or left on the disk until they are wanted.

use super::disk;
use super::origin::{Origin, Reading};
use super::watched::Watched;
use crate::Result;
use memmap2::Mmap;
use rawzip::ReaderAt;
use std::borrow::Cow;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

/// A smaller file is read whole as it opens. That costs little, leaves no file open, and puts it beyond any change.
const WATCH_FROM_BYTES: u64 = 16 << 20;

/// How an open file becomes its contents: [`Contents::read`], or by mapping.
pub(super) type Access = fn(&File, &Path) -> io::Result<Contents>;

pub(super) enum Contents {
    Held(Arc<Cow<'static, [u8]>>),
    Mapped(Arc<Mmap>),
    OnDisk(Box<Watched>),
}

impl Contents {
    pub fn open(origin: &Origin, access: Access) -> Result<Self> {
        let path = origin.path();
        disk::open(path).and_then(|file| access(&file, path)).map_err(|cause| origin.io("read", cause))
    }

    pub fn read(file: &File, path: &Path) -> io::Result<Self> {
        let watched = Watched::new(file, path)?;
        let len = usize::try_from(watched.len()).map_err(|_| io::ErrorKind::FileTooLarge)?;
        if watched.len() >= WATCH_FROM_BYTES {
            return Ok(Self::OnDisk(watched.keep().into()));
        }
        let mut bytes = vec![0; len];
        let outcome = watched.read_exact_at(&mut bytes, 0);
        watched.check_unchanged().and(outcome)?;
        Ok(Self::Held(Arc::new(bytes.into())))
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Held(bytes) => bytes.len(),
            Self::Mapped(map) => map.len(),
            // `read` has checked that it fits.
            Self::OnDisk(file) => file.len() as usize,
        }
    }

    /// Marks a header or a tensor as a part by which to tell whether the file has changed.
    pub fn watch(&self, part: &Range<usize>) -> io::Result<()> {
        let Self::OnDisk(file) = self else { return Ok(()) };
        file.remember(part.start as u64..part.end as u64)
    }

    /// Runs `read`, and refuses whatever it gives if the file has changed since it was opened.
    pub fn guard<T>(&self, origin: &Origin, read: impl FnOnce() -> Reading<T>) -> Result<T> {
        let Self::OnDisk(file) = self else { return read().map_err(|problem| origin.explain(problem)) };
        file.settle();
        let outcome = read();
        file.check_unchanged().map_err(|cause| origin.io("read", cause))?;
        outcome.map_err(|problem| origin.explain(problem))
    }

    /// The part of `range` that the file has. The range must start within the file.
    pub fn bytes(&self, range: Range<usize>) -> io::Result<Cow<'_, [u8]>> {
        let range = range.start..range.end.min(self.len());
        match self {
            Self::Held(bytes) => Ok(bytes[range].into()),
            Self::Mapped(map) => Ok(map[range].into()),
            Self::OnDisk(file) => {
                let mut bytes = Vec::new();
                bytes.try_reserve_exact(range.len())?;
                bytes.resize(range.len(), 0);
                file.read_exact_at(&mut bytes, range.start as u64)?;
                Ok(bytes.into())
            }
        }
    }

    /// The memory that holds the whole file, if there is any, for tensors to read in place.
    pub fn memory(&self) -> Option<Arc<dyn AsRef<[u8]> + Send + Sync>> {
        match self {
            Self::Held(bytes) => Some(bytes.clone()),
            Self::Mapped(map) => Some(map.clone()),
            Self::OnDisk(_) => None,
        }
    }

    /// Gives back the pages of a range that has been copied, so that memory does not hold it twice.
    #[cfg_attr(not(unix), allow(unused_variables))]
    pub fn release(&self, range: Range<usize>) {
        #[cfg(unix)]
        if let Self::Mapped(map) = self {
            // SAFETY: the map is shared and read-only, so a page that is dropped reads the same when next used.
            #[allow(unsafe_code)]
            let advice = unsafe {
                map.unchecked_advise_range(memmap2::UncheckedAdvice::DontNeed, range.start, range.len())
            };
            // Refused advice only leaves the pages where they are.
            drop(advice);
        }
    }
}

impl ReaderAt for Contents {
    fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        match self {
            Self::Held(bytes) => bytes[..].read_at(buffer, offset),
            Self::Mapped(map) => map[..].read_at(buffer, offset),
            // A damaged header may give an offset that the system would call an invalid argument.
            Self::OnDisk(file) if offset >= file.len() => Ok(0),
            Self::OnDisk(file) => file.read_at(buffer, offset),
        }
    }
}
