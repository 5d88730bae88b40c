//! The positions of the few greatest elements of a line, without sorting the others.

use std::cell::Cell;
use std::slice::from_raw_parts_mut;

use super::insertion;
use super::keys::Order;
use super::sort::least_first;
use crate::cpu::ahead::reading_ahead;
use crate::cpu::lines::Slices;
use crate::pool::Scratch;
use crate::{Array, DType, Result};

/// The number of positions is the length of the output's lines.
pub(crate) fn top_positions(out: &mut Array, x: &Array, axis: usize) -> Result<()> {
    let (order, len, k) = (Order::new(x.dtype(), true), x.dims()[axis], out.dims()[axis]);
    if let Some(done) = insertion::first_positions(out, x, axis, order) {
        return done;
    }
    // The best `k` elements lie in the `k` blocks whose own best are best. This size balances the two choices.
    let block = (2 * (len / k).isqrt()).next_power_of_two().clamp(32, 256);
    let (blocks, sifts) = (len.div_ceil(block), len / k >= 2 * block);
    let most = if sifts { blocks.max(k * block) } else { len };
    let slices =
        Slices { types: [DType::I64, x.dtype(), x.dtype()], cost: if sifts { 4 } else { 20 }, abreast: 1 };
    slices.run(out, &[x], axis, &|[to, from, _], count| {
        let room = Scratch::of::<u64>(most.saturating_mul(2))?;
        // SAFETY: the buffer holds that many.
        let (keys, spare) = unsafe { from_raw_parts_mut(room.start(), 2 * most) }.split_at_mut(most);
        for row in 0..count {
            // SAFETY: the output's row is a slice, and this call's alone.
            let best = unsafe { from_raw_parts_mut(to.row_start::<u64>(row), k) };
            let element = |at: usize| from.at(row, at).start;
            if sifts {
                // SAFETY: the row is a slice of this length.
                unsafe { order.write_minima(element(0), len, block, &mut keys[..blocks]) };
                keep_least(&mut keys[..blocks], spare, k);
                best.copy_from_slice(&spare[..k]);
                let (worst, mut kept) = (keys[..k].iter().fold(0, |worst, &key| key.max(worst)), 0);
                for start in best.iter().map(|&index| index as usize * block) {
                    let (first, size) = (kept, block.min(len - start));
                    // SAFETY: the block lies inside the row.
                    unsafe { order.write_keys(element(start), &mut keys[first..first + size]) };
                    for at in 0..size {
                        let key = keys[first + at];
                        if key <= worst {
                            (keys[kept], spare[kept]) = (key, (start + at) as u64);
                            kept += 1;
                        }
                    }
                }
                // Ties can leave many more than `k`, but seldom do.
                let order = Scratch::of::<u64>(kept)?;
                // SAFETY: the buffer holds that many.
                let order = unsafe { from_raw_parts_mut(order.start(), kept) };
                least_first(order, &keys[..kept])?;
                best.iter_mut().zip(order).for_each(|(position, at)| *position = spare[*at as usize]);
            } else {
                // SAFETY: the row is a slice of this length.
                unsafe { order.write_keys(element(0), &mut keys[..len]) };
                keep_least(&mut keys[..len], spare, k);
                least_first(best, &keys[..k])?;
                best.iter_mut().for_each(|at| *at = spare[*at as usize]);
            }
        }
        Ok(())
    })
}

/// Moves the `k` least keys to the front, in their order, and writes their positions to `places`, which is as long
/// as `keys`. Of equal keys the earlier are kept.
fn keep_least(keys: &mut [u64], places: &mut [u64], k: usize) {
    let copy = &mut places[..keys.len()];
    copy.copy_from_slice(keys);
    let (before, &mut worst, _) = copy.select_nth_unstable(k - 1);
    let (mut ties, mut kept) = (1 + before.iter().filter(|&&key| key == worst).count(), 0);
    let keys = Cell::from_mut(keys).as_slice_of_cells();
    reading_ahead(
        keys.len(),
        |at| keys[at].get(),
        |at, key| {
            keys[kept].set(key);
            places[kept] = at as u64;
            let is_tie = (key == worst) & (ties > 0);
            ties -= usize::from(is_tie);
            kept += usize::from((key < worst) | is_tie);
        },
    );
}
