//! Plans for running extremes, and for scatters that keep one of the values that meet.

use super::Walk;
use crate::Dims;
use crate::plan::Lookup;

/// How many elements of a row one thread scans. It also reads the best of each earlier part, so a root balances the two.
pub fn part_len(rows: usize, len: usize) -> usize {
    if rows >= 1 << 16 { len } else { len.isqrt().max(64) }
}

/// The slots of `scatter_pick.cu` for each index, and the walks of its two launches.
pub fn contest(lookup: &Lookup, values: Dims, keeps_last: bool) -> (usize, [Walk; 2]) {
    let Lookup { dims, table, ids, len, step } = *lookup;
    // Which write is the last depends on the indices alone, so elements that share theirs share a slot.
    let is_shared = |axis: usize| keeps_last && table[axis] > 0 && ids[axis] == 0;
    let counting = |counts: &dyn Fn(usize) -> bool| {
        let (mut strides, mut count) = (Dims::filled(0, dims.len()), 1);
        for axis in (0..dims.len()).rev().filter(|&axis| counts(axis)) {
            (strides[axis], count) = (count, count * dims[axis]);
        }
        (strides, count)
    };
    let (slots, slot_step) = counting(&|axis| table[axis] > 0 && !is_shared(axis));
    let (turns, _) = counting(&|axis| table[axis] == 0);
    let strides = vec![table, values, ids, slots, turns];
    let contenders = (0..dims.len()).map(|axis| if is_shared(axis) { 1 } else { dims[axis] }).collect();
    let contend = Walk::new(contenders, strides.clone());
    if keeps_last {
        return (slot_step, [contend, Walk::new(dims, strides)]);
    }
    let after = |first: usize, of: Dims| -> Dims {
        [first]
            .into_iter()
            .chain((0..dims.len()).filter(|&axis| table[axis] > 0).map(|axis| of[axis]))
            .collect()
    };
    let unused = Dims::filled(0, after(len, dims).len());
    let strides = vec![after(step, table), unused, unused, after(slot_step, slots), unused];
    (slot_step, [contend, Walk::new(after(len, dims), strides)])
}
