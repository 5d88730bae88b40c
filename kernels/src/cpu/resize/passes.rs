//! The loops that apply a table of taps along one axis.

use crate::Result;
use crate::cpu::grid::{Grid, transfer};
use crate::cpu::number::Real;
use crate::cpu::simd::{Vector, vectorize};
use crate::plan::{Tap, Taps};
use crate::pool::Scratch;

/// Fewer adjacent elements than this do not fill a vector.
pub(super) const THIN: usize = 8;
/// So this many rows are transposed, and each lane takes one.
pub(super) const SIDE_BY_SIDE: usize = 32;

/// Each row of `from` holds the reach of the taps, and each row of `to` their results. Every position has `inner`
/// adjacent elements.
#[derive(Clone, Copy)]
pub(super) struct Pass<'a> {
    pub to: Grid,
    pub from: Grid,
    pub rows: usize,
    pub inner: usize,
    pub taps: &'a Taps,
}

impl Pass<'_> {
    /// Copies the one source of each position.
    ///
    /// # Safety
    ///
    /// Both grids must be valid and of one type, and nothing else may be using `to`.
    pub unsafe fn pick(self) {
        // SAFETY: the conditions are the same.
        unsafe {
            // Constant sizes spare single elements and the usual pixels a call.
            match self.inner * self.to.dtype.size() {
                1 => self.copy(1),
                2 => self.copy(2),
                3 => self.copy(3),
                4 => self.copy(4),
                8 => self.copy(8),
                12 => self.copy(12),
                bytes => self.copy(bytes),
            }
        }
    }

    #[inline(always)]
    unsafe fn copy(self, bytes: usize) {
        let Self { to, from, rows, taps, .. } = self;
        for row in 0..rows {
            let (to, from) =
                (to.at(row, 0).start, from.at(row, 0).start.wrapping_sub(taps.reach.start * bytes));
            for (at, tap) in taps.all.iter().enumerate() {
                // SAFETY: the source lies within the reach, and there is one tap for each position.
                unsafe {
                    to.add(at * bytes).copy_from_nonoverlapping(from.wrapping_add(tap.source * bytes), bytes)
                };
            }
        }
    }

    /// Sums the taps of each position.
    ///
    /// # Safety
    ///
    /// As for [`pick`](Self::pick), and the type must be `T`.
    pub unsafe fn blend<T: Real>(self) -> Result<()> {
        let Self { to, from, rows, inner, taps } = self;
        // SAFETY: the caller vouches for the grids, and each buffer holds as many rows as are transposed at once.
        unsafe {
            if inner >= THIN {
                self.by_vectors::<T>();
            } else if rows * inner < THIN / 2 || 2 * taps.all.len() < taps.reach.len() {
                self.one_by_one::<T>();
            } else {
                let (read, written) = (taps.reach.len() * inner, taps.rows().len() * inner);
                let room = |len: usize| Scratch::of::<T>(len.saturating_mul(SIDE_BY_SIDE.min(rows)));
                let buffers = [room(read)?, room(written)?];
                for row in (0..rows).step_by(SIDE_BY_SIDE) {
                    let count = SIDE_BY_SIDE.min(rows - row);
                    let [before, after] =
                        buffers.each_ref().map(|buffer| Grid::dense(buffer.start::<T>(), count));
                    transfer(before, from.at(row, 0).transposed(), [read, count]);
                    Self { to: after, from: before, rows: 1, inner: inner * count, taps }.by_vectors::<T>();
                    transfer(to.at(row, 0), after.transposed(), [count, written]);
                }
            }
        }
        Ok(())
    }

    /// Where a row's position 0 would be.
    #[inline(always)]
    fn origin<T>(self, row: usize) -> *const T {
        self.from.row_start::<T>(row).wrapping_sub(self.taps.reach.start * self.inner)
    }

    unsafe fn one_by_one<T: Real>(self) {
        let Self { to, rows, inner, taps, .. } = self;
        for (row, lane) in (0..rows).flat_map(|row| (0..inner).map(move |lane| (row, lane))) {
            let (to, from) = (to.row_start::<T>(row), self.origin::<T>(row).wrapping_add(lane));
            for (at, taps) in taps.rows().enumerate() {
                // SAFETY: each source lies within the reach.
                unsafe {
                    let term = |tap: &Tap| T::of(tap.weight).times(*from.wrapping_add(tap.source * inner));
                    *to.add(at * inner + lane) = taps.iter().map(term).fold(T::ZERO, T::plus);
                }
            }
        }
    }

    #[inline(never)]
    unsafe fn by_vectors<T: Real>(self) {
        let Self { to, rows, inner, taps, .. } = self;
        // SAFETY: each source lies within the reach, and each vector within its position.
        unsafe {
            vectorize!(T, |zero| for row in 0..rows {
                let (mut to, from) = (to.row_start::<T>(row), self.origin::<T>(row));
                for taps in taps.rows() {
                    let (mut at, group, lanes) = (0, zero.group(), zero.lanes());
                    while at + group.lanes() <= inner {
                        sum(group, to.add(at), from.wrapping_add(at), taps, inner, group.lanes());
                        at += group.lanes();
                    }
                    if inner < lanes {
                        sum(zero, to, from, taps, inner, inner);
                        at = inner;
                    }
                    // The last vector overlaps the one before, since masked stores are slow on some processors.
                    while at < inner {
                        at = at.min(inner - lanes);
                        sum(zero, to.add(at), from.wrapping_add(at), taps, inner, lanes);
                        at += lanes;
                    }
                    to = to.add(inner);
                }
            })
        }
    }
}

#[inline(always)]
unsafe fn sum<T: Real, V: Vector<T>>(
    zero: V,
    to: *mut T,
    from: *const T,
    taps: &[Tap],
    step: usize,
    n: usize,
) {
    let mut total = zero;
    // SAFETY: the caller vouches for `n` elements at each source, and at `to`.
    unsafe {
        for tap in taps {
            total = zero
                .load(from.wrapping_add(tap.source * step), n)
                .mul_add(zero.splat(T::of(tap.weight)), total);
        }
        total.store(to, n);
    }
}
