//! Where each element of an array sits in its buffer.

use crate::error::ensure;
use crate::{AxisSet, Dims, Error, MAX_RANK, Result};

/// Sizes, strides and an offset, all counted in elements.
///
/// The element at position `p` sits at `offset + Σ p[i] * strides[i]`. The kernels' `unsafe` code relies on
/// these invariants, which only this module and [`Array::view`](crate::Array::view) can break:
///
/// 1. There is one stride per axis, and at most [`MAX_RANK`] axes.
/// 2. Strides are never negative. A stride of 0 repeats an element.
/// 3. [`count`](Self::count) and [`end`](Self::end) saturate rather than wrap, so that a broadcast too large to
///    count is still a valid view, and is refused by whatever would have to walk it.
/// 4. An array's layout has `end()` no greater than the number of elements in its buffer.
/// 5. An empty layout addresses nothing, so its offset and strides mean nothing.
///
/// The views are pure, and panic on an axis or a range that does not exist.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    dims: Dims,
    strides: Dims,
    offset: usize,
}

impl Layout {
    /// The row-major layout of `dims`.
    #[inline]
    pub fn contiguous(dims: &[usize]) -> Result<Self> {
        Self::count_of(dims).map(|_| Self::row_major(dims))
    }

    /// The number of elements in an array of these sizes, if there can be one.
    #[inline]
    pub(crate) fn count_of(dims: &[usize]) -> Result<usize> {
        ensure!(dims.len() <= MAX_RANK, "a tensor has at most {MAX_RANK} axes, not {}", dims.len());
        // Sizes of 0 are passed over, since the other axes still need strides.
        let (reach, count) = dims.iter().fold((1usize, 1usize), |(reach, count), &len| {
            (reach.saturating_mul(len.max(1)), count.wrapping_mul(len))
        });
        if isize::try_from(reach).is_ok() { Ok(count) } else { Err(Error::TooLarge) }
    }

    /// As [`contiguous`](Self::contiguous), for sizes that [`count_of`](Self::count_of) accepts.
    #[inline(always)]
    pub(crate) fn row_major(dims: &[usize]) -> Self {
        // The commonest ranks of the smallest arrays, for which the general way below is a good part of the work.
        match *dims {
            [len] => return Self { dims: [len].into(), strides: [1].into(), offset: 0 },
            [rows, len] => {
                return Self { dims: [rows, len].into(), strides: [len.max(1), 1].into(), offset: 0 };
            }
            _ => {}
        }
        let (mut strides, mut step) = ([0; MAX_RANK], 1);
        // A fixed number of rounds keeps the strides in registers.
        for axis in (0..MAX_RANK).rev() {
            strides[axis] = step;
            step *= dims.get(axis).map_or(1, |&len| len.max(1));
        }
        let mut strides = Dims::from(strides);
        strides.truncate(dims.len());
        Self { dims: dims.into(), strides, offset: 0 }
    }

    /// Any layout. Panics unless there is one stride per axis.
    #[inline]
    pub fn new(dims: &[usize], strides: &[usize], offset: usize) -> Self {
        assert_eq!(dims.len(), strides.len(), "a layout needs one stride per axis");
        Self { dims: dims.into(), strides: strides.into(), offset }
    }

    /// The size of each axis.
    #[inline]
    pub fn dims(&self) -> &[usize] {
        &self.dims
    }

    /// The sizes, as a value.
    #[inline]
    pub fn shape(&self) -> Dims {
        self.dims
    }

    /// Writes a copy field by field. The whole is just large enough for the compiler to call `memcpy` instead.
    ///
    /// # Safety
    ///
    /// `to` must be valid for writes.
    #[inline(always)]
    pub(crate) unsafe fn duplicate_at(&self, to: *mut Self) {
        let Self { dims, strides, offset } = self;
        // SAFETY: the caller vouches for the memory, and no field needs dropping.
        unsafe {
            (*to).dims = *dims;
            (*to).strides = *strides;
            (*to).offset = *offset;
        }
    }

    /// The distance between neighbours along each axis.
    #[inline]
    pub fn strides(&self) -> &[usize] {
        &self.strides
    }

    /// Where the first element sits.
    #[inline]
    pub fn offset(&self) -> usize {
        self.offset
    }

    /// The number of axes.
    #[inline]
    pub fn rank(&self) -> usize {
        self.dims.len()
    }

    /// The number of elements.
    #[inline]
    pub fn count(&self) -> usize {
        self.dims.iter().fold(1, |count, &len| count.saturating_mul(len))
    }

    /// One past the last element addressed, or 0 if there is none.
    #[inline]
    pub fn end(&self) -> usize {
        let mut last = self.offset;
        for (len, stride) in self.axes() {
            let Some(steps) = len.checked_sub(1) else { return 0 };
            last = last.saturating_add(steps.saturating_mul(stride));
        }
        last.saturating_add(1)
    }

    /// Whether the elements are adjacent and in row-major order. They may start at any offset.
    #[inline]
    pub fn is_contiguous(&self) -> bool {
        let mut step = 1usize;
        let dense = self.axes().rev().all(|(len, stride)| {
            let fits = len == 1 || stride == step;
            step = step.saturating_mul(len);
            fits
        });
        dense || self.dims.contains(&0)
    }

    /// Whether two positions may address one element. `false` is certain; `true` may be caution.
    pub fn overlaps(&self) -> bool {
        if self.is_contiguous() {
            return false;
        }
        let mut order: Dims = (0..self.rank()).filter(|&axis| self.dims[axis] > 1).collect();
        order.sort_unstable_by_key(|&axis| self.strides[axis]);
        let mut reach = 0usize;
        order.iter().any(|&axis| {
            let collides = self.strides[axis] <= reach;
            reach = reach.saturating_add((self.dims[axis] - 1).saturating_mul(self.strides[axis]));
            collides
        })
    }

    /// Axis `i` of the result is axis `order[i]` of this layout.
    #[inline]
    #[must_use]
    pub fn permute(&self, order: &[usize]) -> Self {
        let mut view = *self;
        let mut seen = AxisSet::EMPTY;
        for (to, &from) in order.iter().enumerate() {
            (view.dims[to], view.strides[to]) = (self.dims[from], self.strides[from]);
            seen = seen.with(from);
        }
        assert!(seen == AxisSet::all(self.rank()), "{order:?} does not permute {} axes", self.rank());
        view
    }

    /// Fixes `axis` at position `at`, and removes it.
    #[inline]
    #[must_use]
    pub fn select(&self, axis: usize, at: usize) -> Self {
        let mut view = *self;
        let len = view.dims.remove(axis);
        assert!(at < len, "index {at} is out of range for size {len}");
        view.offset = view.offset.saturating_add(at.saturating_mul(view.strides.remove(axis)));
        view
    }

    /// Keeps `len` positions of `axis`: `start`, `start + step` and so on.
    #[inline]
    #[must_use]
    pub fn slice(&self, axis: usize, start: usize, len: usize, step: usize) -> Self {
        let size = self.dims[axis];
        let fits = len == 0 || start.saturating_add((len - 1).saturating_mul(step)) < size;
        assert!(fits, "{len} positions from {start} in steps of {step} are out of range for size {size}");
        let mut view = *self;
        view.dims[axis] = len;
        if len > 0 {
            view.offset = view.offset.saturating_add(start.saturating_mul(self.strides[axis]));
        }
        if len > 1 {
            view.strides[axis] = self.strides[axis].saturating_mul(step);
        }
        view
    }

    /// Adds an axis at position `at` that repeats everything `len` times.
    #[inline]
    #[must_use]
    pub fn insert(&self, at: usize, len: usize) -> Self {
        let mut view = *self;
        view.dims.insert(at, len);
        view.strides.insert(at, 0);
        view
    }

    /// Those of the first `leading` axes along which everything repeats.
    pub fn repeating(&self, leading: usize) -> AxisSet {
        (0..leading).filter(|&axis| self.strides[axis] == 0 && self.dims[axis] > 0).collect()
    }

    /// Removes `axes`, each of which is fixed at its first position.
    #[must_use]
    pub fn without(&self, axes: AxisSet) -> Self {
        axes.iter().rev().fold(*self, |view, axis| view.select(axis, 0))
    }

    /// Undoes [`without`](Self::without): adds `axes`, which repeat everything as often as `dims` says.
    #[must_use]
    pub(crate) fn repeated(&self, axes: AxisSet, dims: &[usize]) -> Self {
        axes.iter().fold(*self, |view, axis| view.insert(axis, dims[axis]))
    }

    /// The same elements in the same row-major order under new sizes, if any strides can express that.
    pub fn reshape(&self, dims: &[usize]) -> Option<Self> {
        let mut view = Self::contiguous(dims).ok()?;
        if view.count() != self.count() {
            return None;
        }
        view.offset = self.offset;
        if self.is_contiguous() {
            return Some(view);
        }
        // `left` elements, `step` apart, remain of the evenly spaced run that the old axes taken so far make.
        let mut old = self.axes().rev().filter(|&(len, _)| len > 1);
        let (mut left, mut step) = (1usize, 1usize);
        for (stride, &len) in view.strides.iter_mut().zip(dims).rev() {
            while !left.is_multiple_of(len) {
                let (next_len, next_step) = old.next()?;
                if left == 1 {
                    step = next_step;
                } else if next_step != step * left {
                    return None;
                }
                left *= next_len;
            }
            *stride = step;
            (left, step) = (left / len, step * len);
        }
        Some(view)
    }

    /// Turns `axis` into two: one counts windows that start `step` apart, and the next walks the `size`
    /// elements of a window, `dilation` apart. An axis shorter than a window has none.
    #[must_use]
    pub fn windows(&self, axis: usize, size: usize, step: usize, dilation: usize) -> Self {
        assert!(size > 0 && step > 0, "a window's size and step are at least 1");
        let span = (size - 1).saturating_mul(dilation).saturating_add(1);
        let count = self.dims[axis].checked_sub(span).map_or(0, |room| room / step + 1);
        let mut view = self.slice(axis, 0, count, step).insert(axis + 1, size);
        view.strides[axis + 1] = self.strides[axis].saturating_mul(if size > 1 { dilation } else { 1 });
        view
    }

    /// Walks axes `a` and `b` together. The diagonal takes the place of `a`, and `b` is removed.
    #[must_use]
    pub fn diagonal(&self, a: usize, b: usize) -> Self {
        assert_ne!(a, b, "a diagonal needs two axes");
        let mut view = *self;
        view.dims[a] = self.dims[a].min(self.dims[b]);
        view.strides[a] = self.strides[a].saturating_add(self.strides[b]);
        view.dims.remove(b);
        view.strides.remove(b);
        view
    }

    #[inline]
    fn axes(&self) -> impl DoubleEndedIterator<Item = (usize, usize)> {
        self.dims.iter().copied().zip(self.strides.iter().copied())
    }
}
