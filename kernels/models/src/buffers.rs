//! Storage, its handles, the pool and the count of live bytes.
//!
//! Loom cannot watch a buffer's bytes, so a [`Plain`] stands for them. The models share it through the standard
//! `Arc`, which loom cannot see either, so only the code under test orders anything.

use std::sync::Arc;

use loom::thread::{JoinHandle, spawn, yield_now};

use crate::handle::Handle;
use crate::storage::Storage;
use crate::sync::Plain;
use crate::{DType, Layout, Model, Place, live_bytes, pool};

pub(crate) const MODELS: &[Model] = &[
    ("freeing", || with_globals(an_owner_is_dropped_once_after_every_read)),
    ("writing", || with_globals(a_sole_handle_writes_after_every_read)),
    ("unwrapping", || with_globals(a_vec_is_taken_back_after_every_read)),
    ("recycling small", || with_globals(|| a_buffer_is_reused_after_every_read(100))),
    ("recycling large", || with_globals(|| a_buffer_is_reused_after_every_read(LARGE))),
    ("sharing the pool", || with_globals(a_pooled_buffer_goes_to_one_taker_or_is_freed)),
];

/// A size that goes to the queue that all threads share.
const LARGE: usize = 65 << 10;

fn empty_the_pool() {
    pool::making_room(0, || None::<()>).unwrap_err();
}

/// Makes the statics before the model starts a thread, and checks that it leaves nothing alive.
fn with_globals(model: impl FnOnce()) {
    empty_the_pool();
    assert_eq!(live_bytes::total(), 0);
    model();
    assert_eq!(live_bytes::total(), 0);
    empty_the_pool();
}

/// Reads `bytes`, which must be zero, on a thread that then drops `holder`.
fn reader(holder: impl Send + 'static, bytes: &Arc<Plain>) -> JoinHandle<()> {
    let bytes = Arc::clone(bytes);
    spawn(move || {
        assert_eq!(bytes.get(), 0);
        drop(holder);
    })
}

fn an_owner_is_dropped_once_after_every_read() {
    struct Mapping(Arc<Plain>);
    impl AsRef<[u8]> for Mapping {
        fn as_ref(&self) -> &[u8] {
            &[0; 4]
        }
    }
    impl Drop for Mapping {
        fn drop(&mut self) {
            self.0.set(self.0.get() + 1);
        }
    }
    let bytes = Arc::<Plain>::default();
    let owner = Arc::new(Mapping(bytes.clone()));
    // SAFETY: the bytes come from the owner.
    let storage = unsafe { Storage::borrow((*owner).as_ref(), owner.clone()) };
    drop(owner);
    let readers = [reader(storage.clone(), &bytes), reader(storage.clone(), &bytes)];
    assert!(!storage.clone().is_writable());
    drop(storage);
    readers.into_iter().for_each(|reader| reader.join().unwrap());
    assert_eq!(bytes.get(), 1);
}

fn a_sole_handle_writes_after_every_read() {
    let (bytes, storage) = (Arc::<Plain>::default(), Storage::allocate(4, Place::Cpu).unwrap());
    let handle = Handle::new(storage, DType::U8, || Layout::new(&[4], &[1], 0));
    let readers = [reader(handle.clone(), &bytes), reader(handle.clone(), &bytes)];
    while !handle.storage.is_writable() {
        yield_now();
    }
    bytes.set(1);
    readers.into_iter().for_each(|reader| reader.join().unwrap());
}

fn a_vec_is_taken_back_after_every_read() {
    let (bytes, mut storage) = (Arc::<Plain>::default(), Storage::from_vec(vec![7u8]));
    let reader = reader(storage.clone(), &bytes);
    while storage.take_vec() != Some(vec![7u8]) {
        yield_now();
    }
    bytes.set(1);
    reader.join().unwrap();
}

/// A buffer whose first byte tells it from a fresh one, which is zeroed.
fn marked(size: usize) -> Storage {
    let storage = Storage::allocate(size, Place::Cpu).unwrap();
    // SAFETY: the buffer is not empty, and this is its only handle.
    unsafe { *storage.start() = 1 };
    storage
}

/// Takes a buffer, and writes to `bytes` if it is the marked one.
fn take_and_write(size: usize, bytes: &Plain) -> Storage {
    let storage = Storage::allocate(size, Place::Cpu).unwrap();
    assert!(storage.is_writable());
    // SAFETY: the buffer is not empty.
    if unsafe { *storage.start() } == 1 {
        bytes.set(bytes.get() + 1);
    }
    storage
}

fn a_buffer_is_reused_after_every_read(size: usize) {
    let (bytes, storage) = (Arc::<Plain>::default(), marked(size));
    let reader = reader(storage.clone(), &bytes);
    drop(storage);
    drop(take_and_write(size, &bytes));
    reader.join().unwrap();
}

fn a_pooled_buffer_goes_to_one_taker_or_is_freed() {
    let bytes = Arc::<Plain>::default();
    drop(marked(LARGE));
    let theirs = bytes.clone();
    let (taker, emptier) = (spawn(move || take_and_write(LARGE, &theirs)), spawn(empty_the_pool));
    let buffers = [take_and_write(LARGE, &bytes), taker.join().unwrap()];
    emptier.join().unwrap();
    assert!(bytes.get() <= 1 && !buffers[0].is(&buffers[1]));
    assert_eq!(live_bytes::total(), 2 * LARGE);
}
