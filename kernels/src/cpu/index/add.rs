//! The loops of a scatter, for one thread.

use std::ops::Range;
use std::slice::{from_raw_parts, from_raw_parts_mut};

use super::pairing::{Id, Pairing, TILE, Tile, with_id};
use super::pick::{BF16_INFINITY, Extreme, F16_INFINITY, HalfExtreme, Last};
use crate::cpu::ahead::reading_ahead;
use crate::cpu::grid::{Grid, transfer};
use crate::cpu::prefetch;
use crate::cpu::simd::vectorize;
use crate::pool::Scratch;
use crate::{DType, Pick, Result};

/// Adds the values whose indices lie in `share`; unless that is all, each row of a tile must have one index. The indices
/// are valid, and no other thread has the elements of the table that they lead to.
pub(super) fn add_all(part: &Pairing, share: &Range<usize>) -> Result<()> {
    combine_all(part, share, None)
}

type Loop = unsafe fn(Tile, usize, &Range<usize>);

fn loop_for<I: Id>(held: DType, pick: Option<Pick>) -> Loop {
    match (pick, held) {
        (None, DType::F64) => add::<f64, I>,
        (None, DType::I64) => add::<i64, I>,
        (None, DType::I32) => add::<i32, I>,
        (None, DType::U8) => add::<u8, I>,
        (None, _) => add::<f32, I>,
        (Some(Pick::Max), _) => extreme_loop::<I, true>(held),
        (Some(Pick::Min), _) => extreme_loop::<I, false>(held),
        (Some(Pick::Last), _) => match held.size() {
            1 => add::<Last<u8>, I>,
            2 => add::<Last<u16>, I>,
            4 => add::<Last<u32>, I>,
            _ => add::<Last<u64>, I>,
        },
    }
}

fn extreme_loop<I: Id, const MAX: bool>(held: DType) -> Loop {
    match held {
        DType::F16 => add::<HalfExtreme<F16_INFINITY, MAX>, I>,
        DType::BF16 => add::<HalfExtreme<BF16_INFINITY, MAX>, I>,
        DType::F32 => add::<Extreme<f32, MAX>, I>,
        DType::F64 => add::<Extreme<f64, MAX>, I>,
        DType::I32 => add::<Extreme<i32, MAX>, I>,
        DType::I64 => add::<Extreme<i64, MAX>, I>,
        DType::U8 | DType::Bool => unreachable!("`scatter_pick` refuses these"),
    }
}

/// As [`add_all`], but with a `pick` it keeps one of the elements that meet.
pub(super) fn combine_all(part: &Pairing, share: &Range<usize>, pick: Option<Pick>) -> Result<()> {
    let whole = part.matrix(0);
    let held = whole.table.dtype;
    let add = with_id!(whole.ids.dtype, I => loop_for::<I>(held, pick));
    // Square tiles keep the order of each sum if the table has one of their axes.
    let turned = whole.dense.column > 1
        && whole.dense.row == 1
        && whole.size[0].min(whole.size[1]) >= 16
        && (whole.table.row, whole.table.column) != (0, 0);
    let shape = if turned { [16, 256] } else { part.strip() };
    let stage = (turned || whole.dense.dtype != held).then(|| Scratch::of::<u64>(TILE)).transpose()?;
    for mut tile in part.tiles(shape, false, 0..part.tile_count(shape)) {
        // SAFETY: the tile lies inside the arrays and fits in the stage, and its indices are valid.
        unsafe {
            if let Some(stage) = &stage {
                let staged = Grid { start: stage.start(), dtype: held, row: tile.size[1], column: 1 };
                transfer(staged, tile.dense, tile.size);
                tile.dense = staged;
            }
            add(tile, part.step, share);
        }
    }
    Ok(())
}

/// A type that is combined as it is stored.
pub(super) trait Term: Copy {
    fn plus(self, other: Self) -> Self;
}

macro_rules! terms {
    ($($T:ty: $plus:path),*) => {$(
        impl Term for $T {
            #[inline(always)]
            fn plus(self, other: Self) -> Self {
                $plus(self, other)
            }
        }
    )*};
}
terms!(f32: std::ops::Add::add, f64: std::ops::Add::add, i64: i64::wrapping_add, i32: i32::wrapping_add, u8: u8::wrapping_add);

/// Adds a tile whose indices are valid, and lead `step` elements each along the table.
unsafe fn add<T: Term, I: Id>(tile: Tile, step: usize, share: &Range<usize>) {
    let Tile { table, ids, dense, size: [rows, columns] } = tile;
    if ids.column == 0 {
        // The rows of this share are listed first, which takes no branch, and lets their targets be fetched early.
        let (start, len) = (share.start, share.len());
        let mut room = [std::mem::MaybeUninit::<(*mut T, *const T)>::uninit(); 256];
        for first in (0..rows).step_by(room.len()) {
            let mut count = 0;
            // SAFETY: the caller vouches for the tile and its indices, and `count` entries are written.
            unsafe {
                let id = |row: usize| (*ids.row_start::<I>(first + row)).position();
                reading_ahead(room.len().min(rows - first), id, |row, at| {
                    let pair = (
                        table.row_start::<T>(first + row).add(at * step),
                        dense.row_start::<T>(first + row).cast_const(),
                    );
                    room[count].write(pair);
                    count += usize::from(at.wrapping_sub(start) < len);
                });
                add_rows::<T>(
                    from_raw_parts(room.as_ptr().cast(), count),
                    columns,
                    [table.column, dense.column],
                );
            }
        }
        return;
    }
    for row in 0..rows {
        let (to, from, id) = (table.row_start::<T>(row), dense.row_start::<T>(row), ids.row_start::<I>(row));
        // SAFETY: the caller vouches for the tile and its indices.
        let each = |id_step: usize, table_step: usize, dense_step: usize, step: usize| unsafe {
            let read = |column: usize| {
                let at = (*id.add(column * id_step)).position();
                (to.add(column * table_step + at * step), *from.add(column * dense_step))
            };
            reading_ahead(columns, read, |_, (sum, term)| *sum = (*sum).plus(term));
        };
        match (ids.column, table.column, dense.column, step) {
            (1, 0, 1, 1) => each(1, 0, 1, 1),
            (1, 0, 0, 1) => each(1, 0, 0, 1),
            (id_step, table_step, dense_step, step) => each(id_step, table_step, dense_step, step),
        }
    }
}

/// Adds the second row of each pair to the first. They have these strides.
#[inline(never)]
unsafe fn add_rows<T: Term>(pairs: &[(*mut T, *const T)], len: usize, strides: [usize; 2]) {
    // SAFETY: the caller vouches for the rows.
    unsafe {
        if len == 1 {
            let read = |at: usize| (pairs[at].0, *pairs[at].1);
            return reading_ahead(pairs.len(), read, |_, (sum, term)| *sum = (*sum).plus(term));
        }
        if strides != [1, 1] {
            for &(sums, terms) in pairs {
                for (sum, term) in (0..len).map(|at| (sums.add(at * strides[0]), terms.add(at * strides[1])))
                {
                    *sum = (*sum).plus(*term);
                }
            }
            return;
        }
        vectorize!(i32, |_zero| for (index, &(sums, terms)) in pairs.iter().enumerate() {
            if let Some(&(sums, terms)) = pairs.get(index + 6) {
                prefetch::run(sums, len.min(64));
                prefetch::run(terms, len.min(64));
            }
            add_slice(from_raw_parts_mut(sums, len), from_raw_parts(terms, len));
        });
    }
}

#[inline(always)]
fn add_slice<T: Term>(sums: &mut [T], terms: &[T]) {
    let ((sums, last_sums), (terms, last_terms)) = (sums.as_chunks_mut::<8>(), terms.as_chunks::<8>());
    for (sums, terms) in sums.iter_mut().zip(terms) {
        *sums = std::array::from_fn(|at| sums[at].plus(terms[at]));
        // Left alone, the compiler would shuffle several runs together.
        std::hint::black_box(());
    }
    last_sums.iter_mut().zip(last_terms).for_each(|(sum, &term)| *sum = sum.plus(term));
}
