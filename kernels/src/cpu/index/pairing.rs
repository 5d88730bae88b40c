//! A lookup as tiles, and the check of its indices.

use std::ops::Range;
use std::slice::from_raw_parts;

use crate::cpu::grid::Grid;
use crate::cpu::parallel::split;
use crate::cpu::simd::vectorize;
use crate::plan::{Lookup, Matrix, merge_axes, offset_at};
use crate::{Array, DType, Dims, Error, Result};

/// Elements per tile.
pub(super) const TILE: usize = 4096;

/// A type of index.
pub(super) trait Id: Copy + Into<i64> {
    /// A negative index lies past the end of any axis.
    #[inline(always)]
    fn position(self) -> usize {
        usize::try_from(self.into().cast_unsigned()).unwrap_or(usize::MAX)
    }
}

impl Id for i32 {}
impl Id for i64 {}

/// Runs `$body` with `$I` bound to the [`Id`] of `$dtype`.
macro_rules! with_id {
    ($dtype:expr, $I:ident => $body:expr) => {
        if $dtype == $crate::DType::I32 {
            type $I = i32;
            $body
        } else {
            type $I = i64;
            $body
        }
    };
}
pub(super) use with_id;

/// A matrix of the dense side, with its indices, and with the table as it is at index 0.
#[derive(Clone, Copy)]
pub(super) struct Tile {
    pub(super) table: Grid,
    pub(super) ids: Grid,
    pub(super) dense: Grid,
    pub(super) size: [usize; 2],
}

/// A [`Lookup`] over as few axes as will do, but at least two. The last two are those of a tile.
#[derive(Clone, Copy)]
pub(super) struct Pairing {
    pub(super) dims: Dims,
    /// Those of the table, the ids and the dense side.
    pub(super) strides: [Dims; 3],
    /// Where each of the three starts.
    pub(super) origins: [Grid; 3],
    pub(super) len: usize,
    pub(super) step: usize,
}

impl Pairing {
    pub(super) fn new(lookup: &Lookup, table: &Array, ids: &Array, dense: &Array) -> Self {
        Self::of(lookup, dense.layout().strides().into(), [table, ids, dense])
    }

    fn of(lookup: &Lookup, dense: Dims, arrays: [&Array; 3]) -> Self {
        let (mut dims, mut strides) = (lookup.dims, [lookup.table, lookup.ids, dense]);
        merge_axes(&mut dims, &mut strides);
        while dims.len() < 2 {
            dims.insert(0, 1);
            strides.iter_mut().for_each(|of| of.insert(0, 0));
        }
        let origins = arrays.map(|array| Grid::of(array, Matrix { row: 0, column: 0 }));
        Self { dims, strides, origins, len: lookup.len, step: lookup.step }
    }

    pub(super) fn count(&self) -> usize {
        self.dims.iter().product()
    }

    /// The same with only these positions of an axis.
    pub(super) fn part(&self, axis: usize, range: Range<usize>) -> Self {
        let mut part = *self;
        part.dims[axis] = range.len();
        part.origins = [0, 1, 2].map(|at| self.origins[at].skip(range.start * self.strides[at][axis]));
        part
    }

    /// The whole of one of the matrices that the last two axes make.
    #[inline]
    pub(super) fn matrix(&self, index: usize) -> Tile {
        let outer = self.dims.len() - 2;
        let [table, ids, dense] = [0, 1, 2].map(|at| {
            let strides = &self.strides[at];
            let start = self.origins[at].skip(offset_at(index, &self.dims[..outer], &strides[..outer]));
            Grid { row: strides[outer], column: strides[outer + 1], ..start }
        });
        Tile { table, ids, dense, size: [self.dims[outer], self.dims[outer + 1]] }
    }

    /// The size of tiles that follow one another in row-major order.
    pub(super) fn strip(&self) -> [usize; 2] {
        let columns = self.dims[self.dims.len() - 1].min(TILE);
        [TILE / columns, columns]
    }

    /// The number of tiles of up to this size.
    pub(super) fn tile_count(&self, shape: [usize; 2]) -> usize {
        let (outer, size) = self.dims.split_at(self.dims.len() - 2);
        outer.iter().product::<usize>() * size[0].div_ceil(shape[0]) * size[1].div_ceil(shape[1])
    }

    /// Some of those tiles. Within a matrix they go down first if `downwards`, and otherwise across.
    pub(super) fn tiles(
        &self,
        shape: [usize; 2],
        downwards: bool,
        range: Range<usize>,
    ) -> impl Iterator<Item = Tile> {
        let outer = self.dims.len() - 2;
        let [down, across] = [0, 1].map(|side| self.dims[outer + side].div_ceil(shape[side]));
        range.map(move |index| {
            if down * across == 1 {
                return self.matrix(index);
            }
            let (whole, at) = (self.matrix(index / (down * across)), index % (down * across));
            let (row, column) = if downwards { (at % down, at / down) } else { (at / across, at % across) };
            let (row, column) = (row * shape[0], column * shape[1]);
            let [table, ids, dense] = [whole.table, whole.ids, whole.dense].map(|grid| grid.at(row, column));
            let size = [shape[0].min(whole.size[0] - row), shape[1].min(whole.size[1] - column)];
            Tile { table, ids, dense, size }
        })
    }
}

/// Names the first bad index, in row-major order.
pub(crate) fn require_indices(ids: &Array, lookup: &Lookup) -> Result<()> {
    // An index that repeats is looked at once.
    let dims = lookup.dims.iter().zip(&*lookup.ids).map(|(&len, &stride)| if stride == 0 { 1 } else { len });
    let distinct = Lookup { dims: dims.collect(), table: lookup.ids, ..*lookup };
    let pairing = Pairing::of(&distinct, lookup.ids, [ids; 3]);
    let check: unsafe fn(Tile, usize) -> Result<()> =
        if ids.dtype() == DType::I32 { check::<i32> } else { check::<i64> };
    let shape = pairing.strip();
    split(pairing.tile_count(shape), pairing.count(), |range| {
        // SAFETY: the tile lies inside the ids.
        pairing.tiles(shape, false, range).try_for_each(|tile| unsafe { check(tile, lookup.len) })
    })
}

unsafe fn check<I: Id>(Tile { ids, size: [rows, columns], .. }: Tile, len: usize) -> Result<()> {
    for row in (0..rows).map(|row| ids.row_start::<I>(row)) {
        // SAFETY: the caller vouches for the tile.
        unsafe {
            if ids.column == 1 && columns >= 16 {
                let (row, last) = (from_raw_parts(row, columns), len.min(isize::MAX as usize) as i64 - 1);
                // The sign bit gathers the indices that are negative or lie past the last.
                let signs = vectorize!(i32, |_zero| {
                    let mut signs = last;
                    for &id in row {
                        signs |= id.into() | last.wrapping_sub(id.into());
                    }
                    signs
                });
                if signs >= 0 {
                    continue;
                }
            }
            if let Some(id) = (0..columns).map(|at| *row.add(at * ids.column)).find(|id| id.position() >= len)
            {
                return Err(Error::IndexOutOfRange { index: id.into(), len });
            }
        }
    }
    Ok(())
}
