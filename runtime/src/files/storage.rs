//! A zip member that several tensors may view, as a storage of PyTorch's is.

use super::contents::Contents;
use super::member::Member;
use super::npy::Stream;
use super::origin::Reading;
use rawzip::ReaderAt;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

pub(super) struct Storage {
    pub member: Member,
    is_checked: AtomicBool,
}

impl Storage {
    pub fn new(member: Member) -> Self {
        // PyTorch can be told to save no checksums, and then writes zeros.
        Self { is_checked: (member.checksum == 0 && !member.deflated).into(), member }
    }

    /// Compares the checksum, once for all the views.
    pub fn check(&self, contents: &Contents) -> Reading<()> {
        if !self.is_checked.load(Relaxed) {
            self.member.open(contents).verify()?;
            self.is_checked.store(true, Relaxed);
        }
        Ok(())
    }
}

/// A tensor's part of a storage.
#[derive(Clone)]
pub(super) struct View {
    pub storage: Arc<Storage>,
    /// From its first element to the end of its last, within the member.
    pub bytes: Range<usize>,
    /// In elements, unless it is row-major.
    pub strides: Option<Box<[usize]>>,
}

impl View {
    pub fn new(storage: Arc<Storage>, bytes: Range<usize>, sizes: &[usize], strides: &[usize]) -> Self {
        // An axis of one element may have any stride.
        let strides: Box<[usize]> =
            sizes.iter().zip(strides).map(|(&size, &stride)| stride * usize::from(size > 1)).collect();
        let mut axes = sizes.iter().zip(&strides).filter(|(size, _)| **size > 1).rev();
        let is_row_major =
            axes.try_fold(1, |step, (size, &stride)| (stride == step).then(|| step * size)).is_some();
        Self { storage, bytes, strides: (!is_row_major).then_some(strides) }
    }

    /// Where its bytes are in the file, unless they are compressed.
    pub fn in_file(&self) -> Option<Range<usize>> {
        let Member { range, deflated, .. } = &self.storage.member;
        (!deflated).then(|| range.start + self.bytes.start..range.start + self.bytes.end)
    }

    /// Copies its bytes into `out`.
    pub fn fetch(&self, contents: &Contents, out: &mut [u8]) -> Reading<()> {
        let Storage { member, is_checked } = &*self.storage;
        match self.in_file() {
            Some(range) if is_checked.load(Relaxed) => Ok(contents.read_exact_at(out, range.start as u64)?),
            _ => {
                let mut stream = member.open(contents);
                stream.skip(self.bytes.start)?;
                stream.fill(out)?;
                stream.verify().map(|()| is_checked.store(true, Relaxed))
            }
        }
    }
}
