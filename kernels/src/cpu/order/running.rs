//! The greatest or least element so far along a line, or its position.

use std::hint::select_unpredictable;
use std::slice::{from_raw_parts, from_raw_parts_mut};

use super::keys::{Key, Order, with_key};
use crate::cpu::lines::Slices;
use crate::cpu::with_wide_vectors;
use crate::{Array, Result};

/// Far along a line, most blocks of this many hold nothing better, and vectors find that out.
const BLOCK: usize = 32;

pub(crate) fn running_positions(out: &mut Array, x: &Array, axis: usize, max: bool) -> Result<()> {
    with_key!(x.dtype().size(), K => run(out, x, axis, max, |at, _: K| at as i64))
}

pub(crate) fn running_extremes(out: &mut Array, x: &Array, axis: usize, max: bool) -> Result<()> {
    with_key!(x.dtype().size(), K => run(out, x, axis, max, |_, bits: K| bits))
}

/// Writes what `report` makes of the best element so far and its position. `T` is as wide as the output's elements.
fn run<K: Key, T: Copy>(
    out: &mut Array,
    x: &Array,
    axis: usize,
    max: bool,
    report: impl Fn(usize, K) -> T + Sync,
) -> Result<()> {
    let (order, len) = (Order::new(x.dtype(), max).with_nan_first(), x.dims()[axis]);
    let slices = Slices { types: [out.dtype(), x.dtype(), x.dtype()], cost: 6, abreast: 1 };
    slices.run(out, &[x], axis, &|[to, from, _], count| {
        for row in 0..count {
            // SAFETY: the rows are slices of this length, and the output's are this call's alone.
            let (to, from) = unsafe {
                (
                    from_raw_parts_mut(to.row_start::<T>(row), len),
                    from_raw_parts(from.row_start::<K>(row), len),
                )
            };
            let mut leader = (K::MAX, report(0, from[0]));
            let ((blocks, last), (sources, rest)) = (to.as_chunks_mut::<BLOCK>(), from.as_chunks::<BLOCK>());
            if !blocks.is_empty() {
                with_wide_vectors(
                    #[inline(always)]
                    || {
                        for (index, (to, from)) in blocks.iter_mut().zip(sources).enumerate() {
                            if from.iter().fold(K::MAX, |least, &bits| least.min(order.key(bits))) > leader.0
                            {
                                *to = [leader.1; BLOCK];
                            } else {
                                leader = follow(to, from, order, leader, |at, bits| {
                                    report(index * BLOCK + at, bits)
                                });
                            }
                        }
                    },
                );
            }
            follow(last, rest, order, leader, |at, bits| report(len - rest.len() + at, bits));
        }
        Ok(())
    })
}

/// Goes on from the least key so far and what is reported of it, and returns those at the end.
#[inline(always)]
fn follow<K: Key, T: Copy>(
    to: &mut [T],
    from: &[K],
    order: Order,
    (mut least, mut best): (K, T),
    report: impl Fn(usize, K) -> T,
) -> (K, T) {
    for (at, (to, &bits)) in to.iter_mut().zip(from).enumerate() {
        let key = order.key(bits);
        best = select_unpredictable(key <= least, report(at, bits), best);
        (least, *to) = (least.min(key), best);
    }
    (least, best)
}
