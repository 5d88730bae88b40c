//! Memory that is shared with another library, in either direction.
//!
//! The other library has streams of its own, of which nothing is known here. So the whole GPU is waited for when memory
//! changes hands, and again before it is released.

use std::any::Any;
use std::ptr::NonNull;
use std::slice;

use crate::backend::Backend;
use crate::error::{ensure, invalid};
use crate::storage::{Header, Owner, Storage};
use crate::{Array, AxisSet, DType, Error, Layout, Place, Program, Reduce, Result, Scalar};

/// Every allocation on a GPU starts at a multiple of this. Launches are planned as if every buffer did.
const GPU_ALIGNMENT: usize = 256;

/// Keeps a value alive until no work on a device can be using its memory.
struct Guarded<T> {
    place: Place,
    value: T,
}

impl<T> Drop for Guarded<T> {
    fn drop(&mut self) {
        // This fails only on a device that has already failed, and so runs nothing more.
        let _ = self.place.wait_for_every_stream();
    }
}

/// Elements that belong to another library.
pub struct Foreign {
    /// The element at the lowest address.
    pub start: *mut u8,
    /// Where the elements lie, counted from `start`.
    pub layout: Layout,
    /// Their type.
    pub dtype: DType,
    /// Their device.
    pub place: Place,
    /// Whether a third library, to which they are passed on, must not write them either.
    pub is_read_only: bool,
    /// Gives the memory back when it is dropped.
    pub owner: Box<dyn Any + Send + Sync>,
}

impl Foreign {
    /// A view of the elements, which no kernel will write. They are copied if the kernels could not read them as they
    /// are: if they are misaligned, or are `bool`s that have a byte other than 0 or 1 in them or between them.
    ///
    /// # Safety
    ///
    /// While `owner` lives, the memory from `start` to the end of the layout must be readable at `place`, as must the
    /// bytes before it on a GPU, back to a multiple of 256. Nothing may write them while an array or a slice is being read.
    pub unsafe fn into_array(self) -> Result<Array> {
        let Self { start, layout, dtype, place, is_read_only, owner } = self;
        place.check()?;
        let (size, span) = (dtype.size(), layout.end());
        if span == 0 {
            return Array::allocate(layout.dims(), dtype, place);
        }
        let bytes = span.checked_mul(size).filter(|&bytes| isize::try_from(bytes).is_ok());
        let bytes = bytes.ok_or(Error::TooLarge)?;
        if !start.is_null() && !start.addr().is_multiple_of(size) {
            ensure!(place == Place::Cpu, "the {dtype} elements on {place} are not aligned to {size} bytes");
            // SAFETY: the caller vouches for these bytes, and `owner` is alive.
            let source = unsafe { slice::from_raw_parts(start, bytes) };
            let aligned = Array::copy_bytes(dtype, &[span], source)?;
            return Ok(aligned.into_view(layout));
        }

        place.wait_for_every_stream()?;
        let before = if place == Place::Cpu { 0 } else { start.addr() % GPU_ALIGNMENT };
        let base = NonNull::new(start.wrapping_sub(before));
        let base = base.ok_or_else(|| invalid(format_args!("the pointer to the elements is null")))?;
        let owner = Owner::Foreign { _owner: Box::new(Guarded { place, value: owner }), is_read_only };
        let storage = Storage::new(Header::new(base, before + bytes, place, owner));
        let layout = Layout::new(layout.dims(), layout.strides(), layout.offset() + before / size);
        if dtype == DType::Bool {
            let as_bytes = Array::of_storage(storage.clone(), DType::U8, layout);
            // Any view of the buffer can be made, so this goes for the bytes between the elements too.
            if !is_zeros_and_ones(&as_bytes.view(Layout::contiguous(&[before + bytes])?))? {
                return crate::map_cast(&as_bytes, DType::Bool);
            }
        }
        Ok(Array::of_storage(storage, dtype, layout))
    }
}

fn is_zeros_and_ones(bytes: &Array) -> Result<bool> {
    let (program, inputs) = (Program::identity(DType::U8), slice::from_ref(bytes));
    let largest =
        crate::map_reduce(program, inputs, bytes.dims(), bytes.place(), Reduce::Max, AxisSet::all(1))?;
    Ok(matches!(largest.scalar()?, Scalar::Int(0 | 1)))
}

/// A finished array that another library may use for as long as this lives.
pub struct Loan {
    array: Guarded<Array>,
    is_shared: bool,
    is_read_only: bool,
}

impl Loan {
    /// Waits for the elements. Like a read, it reports a [deferred](crate::deferring_checks) check that failed.
    pub fn new(array: Array) -> Result<Self> {
        #[cfg(feature = "cuda")]
        array.cuda_memory().inspect(|memory| memory.note_use());
        array.place().synchronize()?;
        // Foreign memory goes on as it came, since its owner can write it anyway.
        let foreign = array.foreign_read_only();
        let is_shared = foreign.is_none() && !array.is_writable();
        let is_read_only = is_shared || foreign == Some(true) || array.layout().overlaps();
        Ok(Self { array: Guarded { place: array.place(), value: array }, is_shared, is_read_only })
    }

    /// The elements.
    pub fn array(&self) -> &Array {
        &self.array.value
    }

    /// The address of the first element, in the address space of its place.
    pub fn first(&self) -> *mut u8 {
        self.array().first()
    }

    /// Whether the memory is ours, and another array or a mapped file has it too.
    pub fn is_shared(&self) -> bool {
        self.is_shared
    }

    /// Whether it is shared, repeats an element, or is foreign memory that must not be written.
    pub fn is_read_only(&self) -> bool {
        self.is_read_only
    }
}
