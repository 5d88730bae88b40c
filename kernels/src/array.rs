//! A typed, strided view of a shared buffer.

use std::ops::Range;
use std::sync::Arc;
use std::{fmt, slice};

use crate::backend::Backend;
use crate::dtype::with_element;
use crate::error::ensure;
use crate::handle::Handle;
use crate::storage::Storage;
use crate::{DType, Element, Error, Layout, Place, Result, Scalar, pool};

/// A shared buffer, an element type and a [`Layout`]. Cloning takes constant time.
#[derive(Clone)]
pub struct Array(Handle);

impl Array {
    /// A row-major array with arbitrary contents. The caller must write every element before anyone reads one.
    pub(crate) fn allocate(dims: &[usize], dtype: DType, place: Place) -> Result<Self> {
        Self::allocate_with(dims, dtype, |bytes| Storage::allocate(bytes, place))
    }

    /// As [`allocate`](Self::allocate), in the buffer that `source` gives for a number of bytes.
    #[inline]
    pub(crate) fn allocate_with(
        dims: &[usize],
        dtype: DType,
        source: impl FnOnce(usize) -> Result<Storage>,
    ) -> Result<Self> {
        let storage = source(Layout::count_of(dims)?.saturating_mul(dtype.size()))?;
        Ok(Self(Handle::new(storage, dtype, || Layout::row_major(dims))))
    }

    /// A view of `storage`, which must be aligned for `dtype` and hold valid elements of it.
    pub(crate) fn of_storage(storage: Storage, dtype: DType, layout: Layout) -> Self {
        let array = Self(Handle::new(storage, dtype, || layout));
        array.check_holds(&layout);
        array
    }

    /// Takes over row-major elements, without a copy.
    pub fn from_vec<E: Element>(dims: &[usize], elements: Vec<E>) -> Result<Self> {
        check_count(dims, elements.len())?;
        Ok(Self(Handle::new(Storage::from_vec(elements), E::DTYPE, || Layout::row_major(dims))))
    }

    /// Copies row-major elements into a pooled buffer.
    pub fn from_slice<E: Element>(dims: &[usize], elements: &[E]) -> Result<Self> {
        check_count(dims, elements.len())?;
        let array = Self::allocate(dims, E::DTYPE, Place::Cpu)?;
        // SAFETY: the buffer is fresh, aligned and holds exactly this many elements.
        unsafe { array.first().cast::<E>().copy_from_nonoverlapping(elements.as_ptr(), elements.len()) };
        Ok(array)
    }

    /// Reads row-major, native-endian elements from a range of `owner`: in place if they are aligned, and
    /// otherwise through one copy. Any byte other than 0 is a true `bool`.
    pub fn from_bytes(
        dtype: DType,
        dims: &[usize],
        owner: Arc<dyn AsRef<[u8]> + Send + Sync>,
        range: Range<usize>,
    ) -> Result<Self> {
        let layout = Layout::contiguous(dims)?;
        let all = (*owner).as_ref();
        ensure!(all.get(range.clone()).is_some(), "bytes {range:?} lie outside a buffer of {}", all.len());
        let bytes = &all[range];
        let fits = layout.count().checked_mul(dtype.size()) == Some(bytes.len());
        if !fits || dtype == DType::Bool || !bytes.as_ptr().addr().is_multiple_of(dtype.size()) {
            // This refuses the wrong number of bytes.
            return Self::copy_bytes(dtype, dims, bytes);
        }
        // SAFETY: `bytes` came from `owner`.
        let storage = unsafe { Storage::borrow(bytes, owner.clone()) };
        Ok(Self(Handle::new(storage, dtype, || layout)))
    }

    /// Copies row-major, native-endian elements into a pooled buffer. Any byte other than 0 is a true `bool`.
    pub fn copy_bytes(dtype: DType, dims: &[usize], bytes: &[u8]) -> Result<Self> {
        let needed = Layout::count_of(dims)?.checked_mul(dtype.size()).ok_or(Error::TooLarge)?;
        ensure!(bytes.len() == needed, "{dims:?} of {dtype} needs {needed} bytes, not {}", bytes.len());
        Self::write_bytes(dtype, dims, |buffer| buffer.copy_from_slice(bytes))
    }

    /// Lets `fill` write row-major, native-endian elements into a zeroed buffer.
    pub fn build_bytes(dtype: DType, dims: &[usize], fill: impl FnOnce(&mut [u8])) -> Result<Self> {
        Self::write_bytes(dtype, dims, |buffer| {
            buffer.fill(0);
            fill(buffer);
        })
    }

    fn write_bytes(dtype: DType, dims: &[usize], fill: impl FnOnce(&mut [u8])) -> Result<Self> {
        let array = Self::allocate(dims, dtype, Place::Cpu)?;
        // SAFETY: nothing else refers to the buffer, and the pool's memory is always initialised.
        let buffer = unsafe { slice::from_raw_parts_mut(array.first(), array.0.storage.bytes()) };
        fill(buffer);
        if dtype == DType::Bool {
            buffer.iter_mut().for_each(|byte| *byte = u8::from(*byte != 0));
        }
        Ok(array)
    }

    /// A row-major array of `value`, cast to `dtype`.
    pub fn full(dims: &[usize], value: Scalar, dtype: DType, place: Place) -> Result<Self> {
        Self::allocate(dims, dtype, place)?.filled_by(|out| place.fill(out, value))
    }

    /// The `i64` values `0..len`.
    pub fn iota(len: usize, place: Place) -> Result<Self> {
        Self::allocate(&[len], DType::I64, place)?.filled_by(|out| place.iota(out))
    }

    /// Runs a kernel on a fresh output, unless it is empty: back ends never see an empty output.
    #[inline]
    pub(crate) fn filled_by(mut self, kernel: impl FnOnce(&mut Self) -> Result<()>) -> Result<Self> {
        if self.0.storage.bytes() > 0 {
            kernel(&mut self)?;
        }
        Ok(self)
    }

    /// Where the elements sit in the buffer.
    #[inline]
    pub fn layout(&self) -> &Layout {
        &self.0.layout
    }

    /// The size of each axis.
    #[inline]
    pub fn dims(&self) -> &[usize] {
        self.0.layout.dims()
    }

    /// The element type.
    #[inline]
    pub fn dtype(&self) -> DType {
        self.0.dtype
    }

    /// Where the buffer lives.
    #[inline]
    pub fn place(&self) -> Place {
        self.0.storage.place()
    }

    /// Another view of the same buffer. Panics if it reaches outside.
    #[inline]
    #[must_use]
    pub fn view(&self, layout: Layout) -> Self {
        self.check_holds(&layout);
        Self(Handle::new(self.0.storage.clone(), self.0.dtype, || layout))
    }

    /// As [`view`](Self::view), without touching the reference count.
    #[inline]
    #[must_use]
    pub fn into_view(mut self, layout: Layout) -> Self {
        self.set_layout(layout);
        self
    }

    /// As [`view`](Self::view), in place.
    #[inline]
    pub fn set_layout(&mut self, layout: Layout) {
        self.check_holds(&layout);
        self.0.layout = layout;
    }

    #[inline]
    fn check_holds(&self, layout: &Layout) {
        assert!(self.holds(layout), "{layout:?} reaches outside a buffer of {} bytes", self.storage_bytes());
    }

    #[inline]
    pub(crate) fn holds(&self, layout: &Layout) -> bool {
        layout.end().saturating_mul(self.0.dtype.size()) <= self.0.storage.bytes()
    }

    /// Whether both arrays view one buffer.
    #[inline]
    pub fn shares_storage(&self, other: &Self) -> bool {
        self.0.storage.is(&other.0.storage)
    }

    /// Whether this is the only view of a buffer that may be written.
    #[inline]
    pub fn is_writable(&self) -> bool {
        self.0.storage.is_writable()
    }

    pub(crate) fn foreign_read_only(&self) -> Option<bool> {
        self.0.storage.foreign_read_only()
    }

    /// Notes that a write has had to copy this buffer, which must be writable, and so that others may follow.
    pub fn note_filling(&mut self) {
        self.0.storage.note_filling();
    }

    /// Whether [`note_filling`](Self::note_filling) was called on some view of this buffer.
    #[inline]
    pub fn is_being_filled(&self) -> bool {
        self.0.storage.is_being_filled()
    }

    /// The size of the whole buffer.
    #[inline]
    pub fn storage_bytes(&self) -> usize {
        self.0.storage.bytes()
    }

    /// The address of the element at `offset`, in the address space of the array's place.
    #[inline]
    pub(crate) fn address(&self, offset: usize) -> *mut u8 {
        self.0.storage.start().wrapping_add(offset.wrapping_mul(self.0.dtype.size()))
    }

    /// The address of the first element.
    #[inline]
    pub(crate) fn first(&self) -> *mut u8 {
        self.address(self.0.layout.offset())
    }

    /// The whole buffer, if it is on the CPU and holds `E`.
    #[inline]
    pub fn storage_slice<E: Element>(&self) -> Option<&[E]> {
        (self.0.dtype == E::DTYPE && self.place() == Place::Cpu).then(|| {
            // SAFETY: the buffer is aligned and full of valid `E`, and a write needs the sole handle mutably.
            unsafe {
                slice::from_raw_parts(self.0.storage.start().cast(), self.0.storage.bytes() / size_of::<E>())
            }
        })
    }

    /// The elements, if they are contiguous, on the CPU and of type `E`.
    #[inline]
    pub fn as_slice<E: Element>(&self) -> Option<&[E]> {
        let all = self.storage_slice().filter(|_| self.0.layout.is_contiguous())?;
        let end = self.0.layout.end();
        Some(&all[self.0.layout.offset().min(end)..end])
    }

    /// As [`as_slice`](Self::as_slice), if they [may be written](Self::is_writable) too.
    pub fn as_mut_slice<E: Element>(&mut self) -> Option<&mut [E]> {
        let len = self.as_slice::<E>().filter(|_| self.is_writable())?.len();
        // An empty layout's offset means nothing.
        let first = if len == 0 { self.address(0) } else { self.first() };
        // SAFETY: `as_slice` has found these elements, and this is their sole handle, which is borrowed mutably.
        Some(unsafe { slice::from_raw_parts_mut(first.cast(), len) })
    }

    /// The elements' bytes, if they are contiguous and on the CPU.
    pub fn as_bytes(&self) -> Option<&[u8]> {
        with_element!(self.0.dtype, E => self.as_slice::<E>().map(|elements| {
            // SAFETY: no element type has padding.
            unsafe { slice::from_raw_parts(elements.as_ptr().cast(), size_of_val(elements)) }
        }))
    }

    /// The elements in row-major order, from any place.
    pub fn to_vec<E: Element>(&self) -> Result<Vec<E>> {
        ensure!(self.0.dtype == E::DTYPE, "the elements are {}, not {}", self.0.dtype, E::DTYPE);
        let Some(elements) = self.as_slice() else {
            return self.row_major_on_host()?.to_vec();
        };
        let mut vec = Vec::new();
        pool::making_room(size_of_val(elements), || vec.try_reserve_exact(elements.len()).ok())?;
        vec.extend_from_slice(elements);
        Ok(vec)
    }

    /// As [`to_vec`](Self::to_vec), but the sole, whole view of a `Vec` gives it back without a copy.
    pub fn into_vec<E: Element>(mut self) -> Result<Vec<E>> {
        if self.as_slice::<E>().is_some_and(|elements| size_of_val(elements) == self.storage_bytes())
            && let Some(elements) = self.0.storage.take_vec()
        {
            return Ok(elements);
        }
        self.to_vec()
    }

    /// The first element.
    pub fn scalar(&self) -> Result<Scalar> {
        ensure!(self.0.layout.count() > 0, "an empty tensor has no first element");
        let offset = self.0.layout.offset();
        match with_element!(self.0.dtype, E => self.storage_slice::<E>().map(|all| all[offset].to_scalar())) {
            Some(scalar) => Ok(scalar),
            None => self.view(Layout::new(&[], &[], offset)).to(Place::Cpu)?.scalar(),
        }
    }

    /// The same elements in a fresh row-major buffer.
    pub fn copy(&self) -> Result<Self> {
        let place = self.place();
        Self::allocate(self.dims(), self.0.dtype, place)?.filled_by(|out| place.copy(out, self))
    }

    /// As [`copy`](Self::copy), but what [repeats](Layout::repeating) along the first `leading` axes is stored once.
    pub fn copy_distinct(&self, leading: usize) -> Result<Self> {
        let repeating = self.layout().repeating(leading);
        let distinct = self.view(self.layout().without(repeating)).copy()?;
        let layout = distinct.layout().repeated(repeating, self.dims());
        Ok(distinct.into_view(layout))
    }

    /// The same elements at `place`. An array that is already there is shared, not copied.
    pub fn to(&self, place: Place) -> Result<Self> {
        if place == self.place() {
            return Ok(self.clone());
        }
        // The host cannot reach a device's memory, so the device makes the copy in either direction.
        let device = if place == Place::Cpu { self.place() } else { place };
        device.transfer(self, place)
    }

    /// The same elements, contiguous and on the CPU. An array that is so already is shared, not copied.
    pub fn row_major_on_host(&self) -> Result<Self> {
        let host = self.to(Place::Cpu)?;
        if host.layout().is_contiguous() { Ok(host) } else { host.copy() }
    }

    /// The same elements on the CPU, in memory from which [`to`](Self::to) copies to `destination` without
    /// waiting: page-locked, if that is a GPU.
    pub fn staged_for(&self, destination: Place) -> Result<Self> {
        let host = self.to(Place::Cpu)?;
        if destination == Place::Cpu || (host.is_page_locked() && host.0.layout.is_contiguous()) {
            return Ok(host);
        }
        Self::allocate_with(host.dims(), host.0.dtype, |bytes| destination.allocate_page_locked(bytes))?
            .filled_by(|out| Place::Cpu.copy(out, &host))
    }

    #[cfg(feature = "cuda")]
    pub(crate) fn cuda_memory(&self) -> Option<&crate::cuda::Memory> {
        self.0.storage.cuda_memory()
    }

    /// Tells a GPU's memory that this thread is about to write it in place.
    #[cfg(feature = "cuda")]
    pub(crate) fn note_write(&mut self) {
        if let Some(memory) = self.0.storage.cuda_memory_mut() {
            memory.note_write();
        }
    }

    /// Whether the buffer is page-locked host memory.
    pub fn is_page_locked(&self) -> bool {
        self.0.storage.is_page_locked()
    }
}

#[inline]
fn check_count(dims: &[usize], found: usize) -> Result<()> {
    let count = Layout::count_of(dims)?;
    ensure!(count == found, "{dims:?} needs {count} elements, not {found}");
    Ok(())
}

impl fmt::Debug for Array {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Array({} on {}, {:?})", self.0.dtype, self.place(), self.0.layout)
    }
}
