//! Short lists and sets of axes, stored inline.

use std::fmt;
use std::ops::{Deref, DerefMut};

/// The most axes an array can have.
pub const MAX_RANK: usize = 8;

/// One number per axis. Growing it past [`MAX_RANK`] panics.
#[derive(Clone, Copy, Default)]
pub struct Dims {
    items: [usize; MAX_RANK],
    len: usize,
}

impl Dims {
    /// No axes.
    pub const fn new() -> Self {
        Self::filled(0, 0)
    }

    /// `value`, `len` times.
    #[inline]
    pub const fn filled(value: usize, len: usize) -> Self {
        assert!(len <= MAX_RANK, "a tensor has at most 8 axes");
        Self { items: [value; MAX_RANK], len }
    }

    /// The numbers `0..len`.
    #[inline]
    pub const fn counting(len: usize) -> Self {
        assert!(len <= MAX_RANK, "a tensor has at most 8 axes");
        Self { items: [0, 1, 2, 3, 4, 5, 6, 7], len }
    }

    /// Appends an axis.
    #[inline]
    pub fn push(&mut self, value: usize) {
        assert!(self.len < MAX_RANK, "a tensor has at most 8 axes");
        self.items[self.len] = value;
        self.len += 1;
    }

    /// Removes the last axis.
    #[inline]
    pub fn pop(&mut self) -> Option<usize> {
        let last = *self.last()?;
        self.len -= 1;
        Some(last)
    }

    /// Inserts an axis before position `at`.
    #[inline]
    pub fn insert(&mut self, at: usize, mut value: usize) {
        for item in &mut self[at..] {
            value = std::mem::replace(item, value);
        }
        self.push(value);
    }

    /// Removes the axis at position `at`.
    #[inline]
    pub fn remove(&mut self, at: usize) -> usize {
        let removed = self[at..].iter_mut().rev().fold(0, |next, item| std::mem::replace(item, next));
        assert!(at < self.len, "no axis at position {at}");
        self.len -= 1;
        removed
    }

    /// Keeps the first `len` axes.
    #[inline]
    pub fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }
}

impl Deref for Dims {
    type Target = [usize];

    #[inline]
    fn deref(&self) -> &[usize] {
        &self.items[..self.len]
    }
}

impl DerefMut for Dims {
    #[inline]
    fn deref_mut(&mut self) -> &mut [usize] {
        &mut self.items[..self.len]
    }
}

impl From<&[usize]> for Dims {
    #[inline]
    fn from(items: &[usize]) -> Self {
        let mut dims = Self::filled(0, items.len());
        // A fixed number of rounds, where a copy of `len` words would call `memcpy`.
        for (at, item) in dims.items.iter_mut().enumerate() {
            *item = items.get(at).copied().unwrap_or(0);
        }
        dims
    }
}

impl<const N: usize> From<[usize; N]> for Dims {
    #[inline]
    fn from(items: [usize; N]) -> Self {
        items[..].into()
    }
}

impl FromIterator<usize> for Dims {
    #[inline]
    fn from_iter<I: IntoIterator<Item = usize>>(items: I) -> Self {
        let mut dims = Self::new();
        dims.extend(items);
        dims
    }
}

impl Extend<usize> for Dims {
    #[inline]
    fn extend<I: IntoIterator<Item = usize>>(&mut self, items: I) {
        items.into_iter().for_each(|item| self.push(item));
    }
}

impl PartialEq for Dims {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        same(self, other)
    }
}

impl Eq for Dims {}

impl fmt::Debug for Dims {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self[..].fmt(f)
    }
}

/// Slice equality without the call to `memcmp`, which costs more than the few words it would compare.
#[inline]
pub(crate) fn same(a: &[usize], b: &[usize]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a == b)
}

/// A set of axis positions.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub struct AxisSet(u32);

impl AxisSet {
    /// No axes.
    pub const EMPTY: Self = Self(0);

    /// Just `axis`.
    #[inline]
    pub const fn one(axis: usize) -> Self {
        Self(1 << axis)
    }

    /// Every axis of an array of this rank.
    #[inline]
    pub const fn all(rank: usize) -> Self {
        Self((1 << rank) - 1)
    }

    /// This set and `axis`.
    #[inline]
    #[must_use]
    pub const fn with(self, axis: usize) -> Self {
        Self(self.0 | 1 << axis)
    }

    /// Whether `axis` is a member.
    #[inline]
    pub const fn contains(self, axis: usize) -> bool {
        self.0 >> axis & 1 == 1
    }

    /// The members, in increasing order.
    #[inline]
    pub fn iter(self) -> impl DoubleEndedIterator<Item = usize> + Clone {
        (0..(u32::BITS - self.0.leading_zeros()) as usize).filter(move |&axis| self.contains(axis))
    }

    /// The sizes of the axes that are not members.
    #[inline]
    pub fn others_of(self, dims: &[usize]) -> Dims {
        (0..dims.len()).filter(|&axis| !self.contains(axis)).map(|axis| dims[axis]).collect()
    }

    /// The strides over `dims` of a row-major array that lacks these axes, and so repeats along them.
    #[inline]
    pub(crate) fn strides_without(self, dims: &[usize]) -> Dims {
        let (mut strides, mut stride) = (Dims::filled(0, dims.len()), 1);
        for axis in (0..dims.len()).rev().filter(|&axis| !self.contains(axis)) {
            strides[axis] = stride;
            stride *= dims[axis];
        }
        strides
    }

    /// The number of members.
    #[inline]
    pub const fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    /// Whether there are no members.
    #[inline]
    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }
}

impl FromIterator<usize> for AxisSet {
    fn from_iter<I: IntoIterator<Item = usize>>(axes: I) -> Self {
        axes.into_iter().fold(Self::EMPTY, Self::with)
    }
}

impl fmt::Debug for AxisSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}
