//! Reference-counted buffers. Unlike an `Arc`'s, the count is recycled with the buffer, so that a warm
//! operation allocates nothing.

use std::any::Any;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use crate::backend::Backend;
use crate::sync::{AtomicUsize, fence};
use crate::{Element, Error, Place, Result, cuda, live_bytes, pool};

/// What keeps a buffer's memory alive.
pub(crate) enum Owner {
    /// The pool, to which it returns.
    Pool { _block: pool::Block },
    /// The allocator, for a lasting buffer, or while the pool is turned off.
    Unpooled { _block: pool::Block },
    /// A caller's `Vec` of elements.
    Vec(Box<dyn Any + Send + Sync>),
    /// Someone else, such as a mapped file. The memory is read-only.
    Borrowed { _bytes: Arc<dyn AsRef<[u8]> + Send + Sync> },
    /// Another library, which gets the memory back when this is dropped. No kernel writes it.
    Foreign { _owner: Box<dyn Any + Send + Sync>, is_read_only: bool },
    /// The CUDA driver. The memory is on a device, or page-locked if the place is the CPU.
    #[cfg_attr(not(feature = "cuda"), expect(dead_code))]
    Cuda { memory: cuda::Memory },
}

pub(crate) struct Header {
    refs: AtomicUsize,
    /// The first byte. Only if `place` is the CPU may the host follow it.
    pub(crate) start: NonNull<u8>,
    pub(crate) bytes: usize,
    place: Place,
    /// See [`Array::note_filling`](crate::Array::note_filling).
    is_being_filled: bool,
    pub(crate) owner: Owner,
}

// SAFETY: `start` points into memory that `owner` keeps alive, and no owner is tied to a thread.
unsafe impl Send for Header {}

impl Header {
    pub(crate) fn new(start: NonNull<u8>, bytes: usize, place: Place, owner: Owner) -> Box<Self> {
        Box::new(Self { refs: AtomicUsize::new(1), start, bytes, place, is_being_filled: false, owner })
    }

    fn counts_as_live(&self) -> bool {
        matches!(self.owner, Owner::Pool { .. } | Owner::Unpooled { .. } | Owner::Vec(_))
    }
}

/// A shared handle to a buffer. Only a sole handle may write to it.
pub(crate) struct Storage(NonNull<Header>);

// SAFETY: the count is atomic, and the bytes change only through a sole handle that is borrowed mutably.
unsafe impl Send for Storage {}
// SAFETY: as for `Send`.
unsafe impl Sync for Storage {}
impl UnwindSafe for Storage {}
impl RefUnwindSafe for Storage {}

impl Storage {
    #[inline]
    pub(crate) fn new(mut header: Box<Header>) -> Self {
        header.is_being_filled = false;
        if header.counts_as_live() {
            live_bytes::add(header.bytes);
        }
        Self(NonNull::from(Box::leak(header)))
    }

    /// A buffer with arbitrary contents.
    #[inline]
    pub(crate) fn allocate(bytes: usize, place: Place) -> Result<Self> {
        if isize::try_from(bytes).is_err() {
            return Err(Error::TooLarge);
        }
        place.allocate(bytes)
    }

    pub(crate) fn from_vec<E: Element>(mut elements: Vec<E>) -> Self {
        let bytes = size_of_val(&elements[..]);
        let start = NonNull::new(elements.as_mut_ptr().cast()).expect("a Vec's pointer is never null");
        Self::new(Header::new(start, bytes, Place::Cpu, Owner::Vec(Box::new(elements))))
    }

    /// Borrows `bytes`.
    ///
    /// # Safety
    ///
    /// `bytes` must come from `owner`. It is then valid for as long as `owner` lives, since nothing can borrow
    /// the contents of an `Arc` mutably while this clone exists.
    pub(crate) unsafe fn borrow(bytes: &[u8], owner: Arc<dyn AsRef<[u8]> + Send + Sync>) -> Self {
        let owner = Owner::Borrowed { _bytes: owner };
        Self::new(Header::new(NonNull::from(bytes).cast(), bytes.len(), Place::Cpu, owner))
    }

    /// Gives back the `Vec` that this was made from, if nothing else refers to it. The buffer must not be read after.
    pub(crate) fn take_vec<E: Element>(&mut self) -> Option<Vec<E>> {
        match self.owner_mut()? {
            Owner::Vec(any) => any.downcast_mut().map(std::mem::take),
            _ => None,
        }
    }

    fn owner_mut(&mut self) -> Option<&mut Owner> {
        // SAFETY: a writable buffer has only this handle, which is borrowed mutably.
        self.is_writable().then(|| unsafe { &mut (*self.0.as_ptr()).owner })
    }

    pub(crate) fn note_filling(&mut self) {
        if self.is_writable() {
            // SAFETY: a writable buffer has only this handle, which is borrowed mutably.
            unsafe { (*self.0.as_ptr()).is_being_filled = true };
        }
    }

    #[inline]
    pub(crate) fn is_being_filled(&self) -> bool {
        self.header().is_being_filled
    }

    #[inline]
    fn header(&self) -> &Header {
        // SAFETY: the header lives until the last handle is dropped.
        unsafe { self.0.as_ref() }
    }

    /// The first byte, in the address space of the buffer's place.
    #[inline]
    pub(crate) fn start(&self) -> *mut u8 {
        self.header().start.as_ptr()
    }

    #[inline]
    pub(crate) fn bytes(&self) -> usize {
        self.header().bytes
    }

    #[inline]
    pub(crate) fn place(&self) -> Place {
        self.header().place
    }

    #[inline]
    pub(crate) fn is_writable(&self) -> bool {
        let header = self.header();
        header.refs.load(Ordering::Acquire) == 1
            && !matches!(header.owner, Owner::Borrowed { .. } | Owner::Foreign { .. })
    }

    /// If the memory is another library's, whether that has forbidden writes.
    pub(crate) fn foreign_read_only(&self) -> Option<bool> {
        if let Owner::Foreign { is_read_only, .. } = self.header().owner { Some(is_read_only) } else { None }
    }

    #[cfg(feature = "cuda")]
    pub(crate) fn cuda_memory(&self) -> Option<&cuda::Memory> {
        if let Owner::Cuda { memory } = &self.header().owner { Some(memory) } else { None }
    }

    /// As [`cuda_memory`](Self::cuda_memory), if nothing else refers to it.
    #[cfg(feature = "cuda")]
    pub(crate) fn cuda_memory_mut(&mut self) -> Option<&mut cuda::Memory> {
        if let Owner::Cuda { memory } = self.owner_mut()? { Some(memory) } else { None }
    }

    pub(crate) fn is_page_locked(&self) -> bool {
        self.place() == Place::Cpu && matches!(self.header().owner, Owner::Cuda { .. })
    }

    #[inline]
    pub(crate) fn is(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl Clone for Storage {
    #[inline]
    fn clone(&self) -> Self {
        // Only leaked handles can take the count this far, and wrapping would free memory still in use.
        if self.header().refs.fetch_add(1, Ordering::Relaxed) > isize::MAX as usize {
            std::process::abort();
        }
        Self(self.0)
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        let refs = &self.header().refs;
        // A sole handle cannot race with a clone, so it can skip the locked instruction.
        if refs.load(Ordering::Acquire) != 1 {
            if refs.fetch_sub(1, Ordering::Release) != 1 {
                return;
            }
            fence(Ordering::Acquire);
            refs.store(1, Ordering::Relaxed);
        }
        // SAFETY: this was the last handle, and `new` leaked the header from a `Box`.
        let header = unsafe { Box::from_raw(self.0.as_ptr()) };
        if header.counts_as_live() {
            live_bytes::add(header.bytes.wrapping_neg());
        }
        pool::give(header);
    }
}
