//! The position of the greatest or least element of each line.

use std::slice::{from_raw_parts, from_raw_parts_mut};

use super::keys::{Key, Order, with_key};
use crate::cpu::grid::{Grid, transfer};
use crate::cpu::lines::Lines;
use crate::cpu::parallel::{split, threads_for};
use crate::cpu::simd::vectorize;
use crate::pool::Scratch;
use crate::{Array, Result};

/// Elements per tile.
const TILE: usize = 8192;
/// The longest piece of a line, within which a position fits in `u32`.
const LONGEST_PIECE: usize = 1 << 31;

/// A line's least key, and where it first occurs.
type Found = (i64, usize);

/// Searches each of the rows, which have this length.
type Search = unsafe fn(Order, Grid, usize, &mut [Found]) -> Result<()>;

pub(crate) fn arg_reduce(out: &mut Array, x: &Array, axis: usize, max: bool) -> Result<()> {
    let (order, lines) = (Order::new(x.dtype(), max).with_nan_first(), Lines::new(out, &[x], axis));
    let from = lines.grids[1];
    // Of an element that repeats, the first wins.
    let len = if from.column == 0 { 1 } else { lines.lens[1] };
    let (search, rows): (Search, _) = if lines.height >= 16 && (from.row == 1 || len < 32) {
        (with_key!(order.size, K => across::<K>), if from.row == 1 { 1024 } else { 256 })
    } else {
        (with_key!(order.size, K => along::<K>), if from.column == 1 { TILE.div_ceil(len) } else { 16 })
    };
    let (rows, work) = (rows.min(lines.height), lines.count().saturating_mul(len).saturating_mul(2));
    let (batches, threads) = (lines.batches(rows), threads_for(work));
    // Too few batches to share are cut along their lines as well.
    let wanted = if threads > 1 { (4 * threads).div_ceil(batches) } else { 1 };
    let piece = len.div_ceil(wanted).next_multiple_of(64).min(LONGEST_PIECE);
    let pieces = len.div_ceil(piece);
    let store = |to: Grid, row: usize, (_, at): Found| {
        // SAFETY: the row is one of a batch of the output, which only one thread finishes.
        unsafe { *to.row_start::<i64>(row) = at as i64 }
    };
    if pieces == 1 {
        return split(batches, work, |batches| {
            let room = Scratch::of::<Found>(rows)?;
            for ([to, from, _], count) in batches.map(|index| lines.batch(rows, index)) {
                // SAFETY: the rows lie inside the input, and there is room for what is found in them.
                unsafe {
                    let found = from_raw_parts_mut(room.start(), count);
                    search(order, from, len, found)?;
                    found.iter().enumerate().for_each(|(row, &found)| store(to, row, found));
                }
            }
            Ok(())
        });
    }
    let units = batches.saturating_mul(pieces);
    let room = Scratch::of::<Found>(units.saturating_mul(rows))?;
    let all = Grid { start: room.start(), row: rows, ..from };
    let found_in = |unit: usize| { all }.row_start::<Found>(unit);
    split(units, work, |mut units| {
        units.try_for_each(|unit| {
            let (([_, from, _], count), start) = (lines.batch(rows, unit / pieces), unit % pieces * piece);
            // SAFETY: the piece lies inside the input, and each unit has its own room.
            unsafe {
                let found = from_raw_parts_mut(found_in(unit), count);
                search(order, from.at(0, start), piece.min(len - start), found)
            }
        })
    })?;
    for index in 0..batches {
        let ([to, ..], count) = lines.batch(rows, index);
        for row in 0..count {
            // SAFETY: every unit has been searched.
            let each = (0..pieces).map(|at| (at, unsafe { *found_in(index * pieces + at).add(row) }));
            let least = each.map(|(at, (key, within))| (key, at * piece + within)).min();
            least.into_iter().for_each(|found| store(to, row, found));
        }
    }
    Ok(())
}

/// A [`Search`] in which each lane of a vector has a row of its own.
unsafe fn across<K: Key>(order: Order, from: Grid, len: usize, found: &mut [Found]) -> Result<()> {
    let rows = found.len();
    let (keys, places) = (Scratch::of::<K>(rows)?, Scratch::of::<u32>(rows)?);
    let stage = (from.row != 1).then(|| Scratch::of::<K>(rows * len)).transpose()?;
    // SAFETY: the caller vouches for the rows, and the buffers have the sizes that are used.
    unsafe {
        let from = stage.as_ref().map_or(from, |stage| {
            let copy = Grid { start: stage.start(), row: 1, column: rows, ..from };
            transfer(copy, from, [rows, len]);
            copy
        });
        let (keys, places) =
            (from_raw_parts_mut(keys.start(), rows), from_raw_parts_mut(places.start(), rows));
        keys.fill(K::MAX);
        places.fill(0);
        vectorize!(i32, |_zero| {
            let column = |at: usize| from_raw_parts(from.transposed().row_start::<K>(at), rows);
            // To look at the last column again changes nothing.
            for first in (0..len).step_by(4) {
                let at = |more: usize| (first + more).min(len - 1);
                improve(
                    order,
                    [column(first), column(at(1)), column(at(2)), column(at(3))],
                    first as u32,
                    keys,
                    places,
                );
            }
            for ((found, &key), &place) in found.iter_mut().zip(&*keys).zip(&*places) {
                *found = (key.into(), place as usize);
            }
        });
    }
    Ok(())
}

#[inline(always)]
fn improve<K: Key>(order: Order, columns: [&[K]; 4], first: u32, keys: &mut [K], places: &mut [u32]) {
    let (len, places) = (keys.len(), &mut places[..keys.len()]);
    let [a, b, c, d] = [&columns[0][..len], &columns[1][..len], &columns[2][..len], &columns[3][..len]];
    for row in 0..len {
        let (mut least, mut place) = (keys[row], 0);
        for (bits, at) in [(a[row], first), (b[row], first + 1), (c[row], first + 2), (d[row], first + 3)] {
            let key = order.key(bits);
            (least, place) = (key.min(least), if key < least { at } else { place });
        }
        // Positions only grow. A choice between the old and the new would compile to a slow masked store.
        (keys[row], places[row]) = (least, place.max(places[row]));
    }
}

/// A [`Search`] that takes one row at a time.
unsafe fn along<K: Key>(order: Order, from: Grid, len: usize, found: &mut [Found]) -> Result<()> {
    let rows = found.len();
    let block = if from.column == 1 { len } else { (TILE / rows).min(len) };
    let stage = (from.column != 1).then(|| Scratch::of::<K>(rows * block)).transpose()?;
    for start in (0..len).step_by(block) {
        let (part, columns) = (from.at(0, start), block.min(len - start));
        // SAFETY: the part lies inside the rows, and fits in the stage.
        unsafe {
            let part = stage.as_ref().map_or(part, |stage| {
                let copy = Grid { start: stage.start(), row: columns, column: 1, ..from };
                transfer(copy, part, [rows, columns]);
                copy
            });
            let found = &mut *found;
            vectorize!(i32, |_zero| for (row, found) in found.iter_mut().enumerate() {
                let (key, at) = first_least::<K>(order, from_raw_parts(part.row_start(row), columns));
                if start == 0 || key < found.0 {
                    *found = (key, start + at);
                }
            });
        }
    }
    Ok(())
}

/// One pass finds the block that first holds the least key, and a second finds its place in that block.
#[inline(always)]
fn first_least<K: Key>(order: Order, row: &[K]) -> Found {
    let size = 1024 / size_of::<K>();
    let (mut least, mut start) = (K::MAX, 0);
    for (index, block) in row.chunks(size).enumerate() {
        let key = order.least(block);
        (least, start) = if key < least { (key, index * size) } else { (least, start) };
    }
    let mut first = u32::MAX;
    for (&bits, at) in row[start..row.len().min(start + size)].iter().zip(0..) {
        first = first.min(at | u32::from(order.key(bits) != least).wrapping_neg());
    }
    (least.into(), start + first as usize)
}
