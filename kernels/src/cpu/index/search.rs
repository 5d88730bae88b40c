//! Binary search. It is a lookup whose indices are the values that are looked for.

use std::hint::select_unpredictable;

use super::pairing::{Pairing, Tile};
use crate::cpu::order::keys::{Key, Order, with_key};
use crate::cpu::parallel::split;
use crate::plan::Lookup;
use crate::{Array, Result};

/// This many searches go in step, so that their loads overlap.
const ABREAST: usize = 8;

pub(crate) fn search_sorted(
    out: &mut Array,
    sorted: &Array,
    values: &Array,
    lookup: &Lookup,
    right: bool,
) -> Result<()> {
    let (pairing, order) = (Pairing::new(lookup, sorted, values, out), Order::new(sorted.dtype(), false));
    let search: unsafe fn(Tile, &Lookup, Order) =
        with_key!(sorted.dtype().size(), K => if right { search::<K, true> } else { search::<K, false> });
    let (shape, cost) = (pairing.strip(), 6 * (1 + lookup.len.ilog2() as usize));
    split(pairing.tile_count(shape), pairing.count().saturating_mul(cost), |range| {
        // SAFETY: the tile lies inside the arrays, and no other covers its part of the output.
        pairing.tiles(shape, false, range).for_each(|tile| unsafe { search(tile, lookup, order) });
        Ok(())
    })
}

/// Fills a tile. The searched axis is not empty. No search leaves it, even if it is not sorted.
unsafe fn search<K: Key, const RIGHT: bool>(tile: Tile, lookup: &Lookup, order: Order) {
    let Tile { mut table, ids: mut values, mut dense, mut size } = tile;
    if size[1] < ABREAST && size[0] > size[1] {
        [table, values, dense] = [table, values, dense].map(|grid| grid.transposed());
        size.reverse();
    }
    for row in 0..size[0] {
        for first in (0..size[1]).step_by(ABREAST) {
            // Lanes past the end repeat the last search.
            let columns: [usize; ABREAST] = std::array::from_fn(|lane| (first + lane).min(size[1] - 1));
            // SAFETY: the caller vouches for the tile, and `starts[lane] + len` never passes the axis's length.
            unsafe {
                let keys =
                    columns.map(|column| order.key(*values.row_start::<K>(row).add(column * values.column)));
                let lines = columns.map(|column| table.row_start::<K>(row).add(column * table.column));
                let goes_after = |lane: usize, at: usize| {
                    let key = order.key(*lines[lane].add(at * lookup.step));
                    if RIGHT { key <= keys[lane] } else { key < keys[lane] }
                };
                let (mut starts, mut len) = ([0; ABREAST], lookup.len);
                while len > 1 {
                    let half = len / 2;
                    for (lane, start) in starts.iter_mut().enumerate() {
                        *start = select_unpredictable(goes_after(lane, *start + half), *start + half, *start);
                    }
                    len -= half;
                }
                for (lane, (start, column)) in starts.into_iter().zip(columns).enumerate() {
                    let place = start + usize::from(goes_after(lane, start));
                    *dense.row_start::<i64>(row).add(column * dense.column) = place as i64;
                }
            }
        }
    }
}
