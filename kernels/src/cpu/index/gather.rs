//! Reading at positions that an array gives.

use super::pairing::{Id, Pairing, TILE, Tile, require_indices, with_id};
use crate::cpu::grid::{Grid, transfer};
use crate::cpu::parallel::split;
use crate::cpu::prefetch;
use crate::cpu::runs::copy_runs;
use crate::plan::Lookup;
use crate::pool::Scratch;
use crate::{Array, Result};

pub(crate) fn gather(out: &mut Array, table: &Array, ids: &Array, lookup: &Lookup) -> Result<()> {
    let pairing = Pairing::new(lookup, table, ids, out);
    // Where the table is better read down a tile than across it, the tile is gathered so and then transposed.
    let whole = pairing.matrix(0);
    let turned = match (whole.ids.row, whole.ids.column) {
        _ if whole.size[0].min(whole.size[1]) < 16 || pairing.count() < TILE => None,
        (0, _) if whole.table.row == 1 => Some([64, 64]),
        (_, 0) if lookup.step == 1 && whole.table.column > 1 => Some([256, 16]),
        _ => None,
    };
    let shape = turned.unwrap_or_else(|| pairing.strip());
    let (across, size) = (
        if turned.is_some() {
            (whole.ids.row, whole.table.row)
        } else {
            (whole.ids.column, whole.table.column)
        },
        table.dtype().size(),
    );
    let pick: unsafe fn(Tile, usize, usize) -> bool = with_id!(ids.dtype(), I => match across {
        (0, 1) => pick_runs::<I>,
        _ => [pick::<u8, I>, pick::<u16, I>, pick::<u32, I>, pick::<u64, I>][size.ilog2() as usize],
    });
    let cost = if across == (0, 1) { size.div_ceil(2) } else { 4 };
    split(pairing.tile_count(shape), pairing.count().saturating_mul(cost), |range| {
        let stage = turned.map(|_| Scratch::of::<u64>(TILE)).transpose()?;
        // SAFETY: the tile lies inside the arrays and fits in the stage, and no other covers its part of the output.
        let all_valid =
            pairing.tiles(shape, turned.is_some() && whole.ids.column == 0, range).all(|tile| unsafe {
                let Some(stage) = &stage else { return pick(tile, lookup.len, lookup.step) };
                let [rows, columns] = tile.size;
                let dense = Grid { start: stage.start(), row: rows, column: 1, ..tile.dense };
                let (table, ids) = (tile.table.transposed(), tile.ids.transposed());
                let valid = pick(Tile { table, ids, dense, size: [columns, rows] }, lookup.len, lookup.step);
                transfer(tile.dense, dense.transposed(), tile.size);
                valid
            });
        if all_valid { Ok(()) } else { require_indices(ids, lookup) }
    })
}

/// Fills a tile whose dense rows are slices, unless it meets an index that is not below `len`.
unsafe fn pick<T: Copy, I: Id>(
    Tile { table, ids, dense, size: [rows, columns] }: Tile,
    len: usize,
    step: usize,
) -> bool {
    for row in 0..rows {
        let (to, from, id) = (dense.row_start::<T>(row), table.row_start::<T>(row), ids.row_start::<I>(row));
        // SAFETY: the caller vouches for the tile, and each index is checked before it is used.
        unsafe {
            let each = |id_step: usize, table_step: usize, step: usize| {
                (0..columns).all(|column| {
                    let at = (*id.add(column * id_step)).position();
                    at < len && {
                        *to.add(column) = *from.add(column * table_step + at * step);
                        true
                    }
                })
            };
            let valid = match (ids.column, table.column, step) {
                (1, 0, 1) => each(1, 0, 1),
                (id_step, table_step, step) => each(id_step, table_step, step),
            };
            if !valid {
                return false;
            }
        }
    }
    true
}

/// As [`pick`], where each row is one run of the table.
unsafe fn pick_runs<I: Id>(
    Tile { table, ids, dense, size: [rows, columns] }: Tile,
    len: usize,
    step: usize,
) -> bool {
    let size = table.dtype.size();
    let (bytes, step, table_row, dense_row) =
        (columns * size, step.wrapping_mul(size), table.row * size, dense.row * size);
    // SAFETY: the caller vouches for the tile, and each index is checked before it is used.
    unsafe {
        let id = |row: usize| (*ids.row_start::<I>(row)).position();
        let source =
            |row: usize| table.start.wrapping_add(row * table_row).wrapping_add(id(row).wrapping_mul(step));
        copy_runs(rows, bytes, |row| {
            if bytes > 128 {
                prefetch::run(source((row + 4).min(rows - 1)), 256);
            }
            (id(row) < len).then(|| (dense.start.add(row * dense_row), source(row).cast_const()))
        })
    }
}
