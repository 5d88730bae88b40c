//! Sorts many short lines, or the first few places of longer ones, by insertion. Each lane of a vector has a line of its
//! own, so there are no branches.

use std::slice::from_raw_parts_mut;

use super::keys::{Key, Order, with_key};
use crate::cpu::grid::{Grid, transfer};
use crate::cpu::lines::Lines;
use crate::cpu::parallel::split;
use crate::cpu::simd::vectorize;
use crate::pool::Scratch;
use crate::{Array, Result};

/// Lines per batch.
const LANES: usize = 32;
/// How many elements of each are read at once.
const COLUMNS: usize = 64;

/// Fills `out` with the first positions of each line in this order, if this is the fastest way. An element costs a step
/// for each place, where other ways cost much for each line and little for each element of a long one.
pub(super) fn first_positions(out: &mut Array, x: &Array, axis: usize, order: Order) -> Option<Result<()>> {
    let (len, k) = (x.dims()[axis], out.dims()[axis]);
    let steps = if k == len { k / 2 } else { k } * order.size.div_ceil(4);
    if steps > 32 || len > 384.max(64 * k) || x.layout().count() / len < LANES / 2 {
        return None;
    }
    let lines = Some(Lines::new(out, &[x], axis)).filter(|lines| lines.height >= LANES / 2)?;
    let sort: unsafe fn(Order, [Grid; 2], [usize; 3]) -> Result<()> = with_key!(order.size, K => sort::<K>);
    Some(split(lines.batches(LANES), x.layout().count().saturating_mul(4 + steps), |batches| {
        let mut batches = batches.map(|index| lines.batch(LANES, index));
        // SAFETY: the batch lies inside both arrays, and no other has its lines.
        batches.try_for_each(|([to, from, _], rows)| unsafe { sort(order, [to, from], [rows, len, k]) })
    }))
}

/// One place of each line.
#[derive(Clone, Copy)]
#[repr(C)]
struct Place<K> {
    positions: [i32; LANES],
    keys: [K; LANES],
}

unsafe fn sort<K: Key>(order: Order, [to, from]: [Grid; 2], [rows, len, k]: [usize; 3]) -> Result<()> {
    let (stage, room) = (Scratch::of::<[K; LANES]>(COLUMNS.min(len))?, Scratch::of::<Place<K>>(k + 1)?);
    // SAFETY: the caller vouches for the rows, and the buffers have the sizes that are used. Lanes past `rows` hold
    // arbitrary numbers, which are never written out.
    unsafe {
        // Nothing comes before the extra place at the top.
        let places = from_raw_parts_mut(room.start::<Place<K>>(), k + 1);
        places[0].keys = [K::MIN; LANES];
        for start in (0..len).step_by(COLUMNS) {
            let columns = from_raw_parts_mut(stage.start::<[K; LANES]>(), COLUMNS.min(len - start));
            let staged = Grid { start: columns.as_mut_ptr().cast(), row: 1, column: LANES, ..from };
            transfer(staged, from.at(0, start), [rows, columns.len()]);
            let places = &mut *places;
            vectorize!(i32, |_zero| for (at, keys) in (start..).zip(columns) {
                for key in &mut *keys {
                    *key = order.key(*key);
                }
                if at < k {
                    places[at + 1] = Place { positions: [at as i32; LANES], keys: [K::MAX; LANES] };
                }
                for below in (1..=k.min(at + 1)).rev() {
                    let (above, place) = places.split_at_mut(below);
                    insert(keys, at as i32, &above[below - 1], &mut place[0]);
                }
            });
        }
        let found =
            Grid::dense(places[1..].as_mut_ptr().cast::<i32>(), size_of::<Place<K>>() / size_of::<i32>());
        transfer(to, found.transposed(), [rows, k]);
    }
    Ok(())
}

/// What a place holds once a new key has gone in: the key above it, the new one, or its own.
#[inline(always)]
fn insert<K: Key>(keys: &[K; LANES], at: i32, above: &Place<K>, place: &mut Place<K>) {
    for (lane, &key) in keys.iter().enumerate() {
        // A new position is greater than any other.
        let own = place.positions[lane].max(if key < place.keys[lane] { at } else { 0 });
        let moves = -i32::from(key < above.keys[lane]);
        place.positions[lane] = own ^ ((own ^ above.positions[lane]) & moves);
        place.keys[lane] = key.min(place.keys[lane]).max(above.keys[lane]);
    }
}
