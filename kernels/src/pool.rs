//! A bounded pool of host buffers. Page faults on a fresh buffer cost more than most kernels, and `malloc`
//! costs more than the smallest.
//!
//! Small buffers wait in a per-thread cache, which needs no lock. Large ones wait in one shared queue, from
//! which the oldest is freed first.
//!
//! A pool hides overruns and stale pointers from a memory checker, so `SHAPEWISE_NO_POOL=1` turns it off.

use std::alloc;
use std::cell::RefCell;
use std::collections::VecDeque;
use std::ptr::NonNull;
use std::sync::LazyLock;

use crate::storage::{Header, Owner};
use crate::sync::{Mutex, MutexGuard, global, lock};
use crate::{Error, Place, Result};

/// Buffers start on a cache line, so that no full-width vector load straddles two.
const ALIGN: usize = 64;
/// Large buffers all start on a page. A loop stalls if it writes just past the place within a page where it reads.
const PAGE: usize = 4096;
/// Huge pages spare a large buffer most of its page faults and address translations.
const HUGE_PAGE: usize = 2 << 20;
const LARGEST_SMALL: usize = 64 << 10;
const SMALL_CLASSES: usize = class(LARGEST_SMALL).0 + 1;
const THREAD_LIMIT: usize = 4 << 20;
const SHARED_LIMIT: usize = 256 << 20;

/// The index and capacity of the size class that holds `bytes`. There are four classes per doubling.
const fn class(bytes: usize) -> (usize, usize) {
    let last = if bytes > 256 { bytes - 1 } else { 255 };
    let shift = last.ilog2() as usize - 2;
    let quarters = (last >> shift) + 1;
    (shift * 4 + quarters - 28, quarters << shift)
}

/// Memory from the global allocator. It is zeroed once, so it is never uninitialised, however it is reused.
pub(crate) struct Block {
    base: NonNull<u8>,
    layout: alloc::Layout,
}

impl Block {
    /// Returns the block and its first usable byte. Only the first `used` bytes are sure to be touched.
    fn new(capacity: usize, used: usize) -> Option<(Self, NonNull<u8>)> {
        let huge = cfg!(target_os = "linux") && used >= HUGE_PAGE;
        let align = if huge {
            HUGE_PAGE
        } else if used > LARGEST_SMALL {
            PAGE
        } else {
            ALIGN
        };
        // Asking for the alignment would make the allocator zero by hand, and so touch every page.
        let layout = alloc::Layout::from_size_align(capacity + align, 1).ok()?;
        // SAFETY: the size is not zero.
        let base = NonNull::new(unsafe { alloc::alloc_zeroed(layout) })?;
        // SAFETY: the block has `align` bytes to spare.
        let start = unsafe { base.add(base.addr().get().wrapping_neg() % align) };
        #[cfg(target_os = "linux")]
        if huge {
            // SAFETY: the range lies inside the block. The advice changes no contents, and may be refused.
            unsafe { libc::madvise(start.as_ptr().cast(), used - used % HUGE_PAGE, libc::MADV_HUGEPAGE) };
        }
        Some((Self { base, layout }, start))
    }

    /// A block with no byte to spare at either end.
    fn exact(bytes: usize) -> Option<(Self, NonNull<u8>)> {
        let layout = alloc::Layout::from_size_align(bytes.max(1), ALIGN).ok()?;
        // SAFETY: the size is not zero.
        let base = NonNull::new(unsafe { alloc::alloc_zeroed(layout) })?;
        Some((Self { base, layout }, base))
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: `new` allocated this pointer with this layout.
        unsafe { alloc::dealloc(self.base.as_ptr(), self.layout) }
    }
}

#[allow(clippy::vec_box, reason = "handles point at the headers, which must not move")]
struct Small {
    classes: [Vec<Box<Header>>; SMALL_CLASSES],
    bytes: usize,
}

struct Large {
    queue: VecDeque<Box<Header>>,
    bytes: usize,
}

thread_local! {
    static SMALL: RefCell<Small> =
        const { RefCell::new(Small { classes: [const { Vec::new() }; SMALL_CLASSES], bytes: 0 }) };
}

fn large() -> MutexGuard<'static, Large> {
    global! { static LARGE: Mutex<Large> = Mutex::new(Large { queue: VecDeque::new(), bytes: 0 }); }
    lock(&LARGE)
}

/// A buffer of `bytes` arbitrary bytes, with its header. `bytes` is at most `isize::MAX`.
#[inline]
pub(crate) fn take(bytes: usize) -> Result<Box<Header>> {
    let (index, capacity) = class(bytes);
    let reused = if index < SMALL_CLASSES {
        let pop = |small: &mut Small| small.classes[index].pop().inspect(|_| small.bytes -= capacity);
        SMALL.try_with(|small| pop(&mut small.borrow_mut())).ok().flatten()
    } else {
        take_large(capacity)
    };
    match reused {
        Some(mut header) => {
            header.bytes = bytes;
            Ok(header)
        }
        None => allocate(bytes, capacity),
    }
}

fn take_large(capacity: usize) -> Option<Box<Header>> {
    let mut large = large();
    let at = large.queue.iter().rposition(|header| class(header.bytes).1 == capacity)?;
    large.bytes -= capacity;
    large.queue.remove(at)
}

#[cold]
fn allocate(bytes: usize, capacity: usize) -> Result<Box<Header>> {
    static OFF: LazyLock<bool> =
        LazyLock::new(|| std::env::var_os("SHAPEWISE_NO_POOL").is_some_and(|value| value == "1"));
    if *OFF {
        let (block, start) = making_room(bytes, || Block::exact(bytes))?;
        return Ok(Header::new(start, bytes, Place::Cpu, Owner::Unpooled { _block: block }));
    }
    let (block, start) = making_room(bytes, || Block::new(capacity, bytes))?;
    Ok(Header::new(start, bytes, Place::Cpu, Owner::Pool { _block: block }))
}

/// A buffer that is to be kept for long, as packed weights are. It is rounded up to no size class, and is never pooled.
pub(crate) fn lasting(bytes: usize) -> Result<Box<Header>> {
    if isize::try_from(bytes).is_err() {
        return Err(Error::TooLarge);
    }
    let block = || if bytes >= HUGE_PAGE { Block::new(bytes, bytes) } else { Block::exact(bytes) };
    let (block, start) = making_room(bytes, block)?;
    Ok(Header::new(start, bytes, Place::Cpu, Owner::Unpooled { _block: block }))
}

/// Tries to allocate `bytes`, and if that fails, frees the large buffers that wait here and tries once more.
pub(crate) fn making_room<T>(bytes: usize, mut attempt: impl FnMut() -> Option<T>) -> Result<T> {
    let outcome = attempt().or_else(|| {
        *large() = Large { queue: VecDeque::new(), bytes: 0 };
        attempt()
    });
    outcome.ok_or(Error::OutOfMemory { bytes, place: Place::Cpu })
}

/// Keeps a buffer for reuse, or frees it if it is not the pool's or there is no room.
#[inline]
pub(crate) fn give(header: Box<Header>) {
    if !matches!(header.owner, Owner::Pool { .. }) {
        return;
    }
    let (index, capacity) = class(header.bytes);
    if index < SMALL_CLASSES {
        // A thread that is exiting has no cache left; dropping the closure then frees the buffer.
        let _ = SMALL.try_with(|small| {
            let mut small = small.borrow_mut();
            if small.bytes + capacity > THREAD_LIMIT {
                // Starting afresh keeps sizes that are no longer used from holding the cache for good.
                small.classes.iter_mut().for_each(Vec::clear);
                small.bytes = 0;
            }
            small.bytes += capacity;
            small.classes[index].push(header);
        });
    } else if capacity <= SHARED_LIMIT {
        let mut large = large();
        large.bytes += capacity;
        while large.bytes > SHARED_LIMIT
            && let Some(oldest) = large.queue.pop_front()
        {
            large.bytes -= class(oldest.bytes).1;
        }
        large.queue.push_back(header);
    }
}

/// Working memory for a kernel, with arbitrary contents. It returns to the pool when dropped.
pub(crate) struct Scratch(Option<Box<Header>>);

impl Scratch {
    /// Room for `count` values of `T`.
    #[inline]
    pub(crate) fn of<T>(count: usize) -> Result<Self> {
        let bytes = alloc::Layout::array::<T>(count).map_err(|_| Error::TooLarge)?.size();
        Ok(Self(Some(take(bytes)?)))
    }

    #[inline]
    pub(crate) fn start<T>(&self) -> *mut T {
        self.0.as_ref().map_or(std::ptr::null_mut(), |header| header.start.as_ptr().cast())
    }
}

impl Drop for Scratch {
    #[inline]
    fn drop(&mut self) {
        if let Some(header) = self.0.take() {
            give(header);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn classes_are_consecutive_and_waste_under_a_quarter() {
        let mut previous = class(0);
        assert_eq!(previous, (0, 256));
        for bytes in 257..1 << 20 {
            let (index, capacity) = class(bytes);
            assert!(bytes <= capacity && capacity < bytes + bytes / 4 + 1);
            assert_eq!(index, previous.0 + usize::from(capacity != previous.1));
            previous = (index, capacity);
        }
    }

    #[test]
    fn both_tiers_stay_within_their_limits() {
        for bytes in [LARGEST_SMALL, 8 << 20] {
            let held: Vec<_> = (0..100).map(|_| take(bytes).unwrap()).collect();
            held.into_iter().for_each(give);
        }
        assert!((1..=THREAD_LIMIT).contains(&SMALL.with_borrow(|small| small.bytes)));
        assert!((1..=SHARED_LIMIT).contains(&large().bytes));
    }
}
