//! The positions of the elements of some ranks in a line, without sorting it.
//!
//! Each position is packed into one integer under its key, so all items differ, and ties keep their order.

use std::slice::{from_raw_parts, from_raw_parts_mut};

use super::keys::{Key, Order, unsigned, with_key};
use crate::cpu::lines::Slices;
use crate::cpu::simd::vectorize;
use crate::pool::Scratch;
use crate::{Array, DType, Result};

/// The work for one element.
const COST: usize = 16;

/// A key above a position.
trait Item: Copy + Ord {
    fn pack<K: Key>(key: K, at: usize) -> Self;
    fn position(self) -> i64;
}

impl Item for i64 {
    #[inline(always)]
    fn pack<K: Key>(key: K, at: usize) -> Self {
        key.into() << 32 | at as i64
    }

    fn position(self) -> i64 {
        self & 0xffff_ffff
    }
}

impl Item for u128 {
    #[inline(always)]
    fn pack<K: Key>(key: K, at: usize) -> Self {
        Self::from(unsigned(key)) << 64 | at as Self
    }

    fn position(self) -> i64 {
        self as i64
    }
}

pub(crate) fn rank_positions(out: &mut Array, x: &Array, axis: usize, ranks: &[usize]) -> Result<()> {
    let mut distinct = ranks.to_vec();
    distinct.sort_unstable();
    distinct.dedup();
    with_key!(x.dtype().size(), K => match size_of::<K>() < 8 && u32::try_from(x.dims()[axis]).is_ok() {
        true => run::<K, i64>(out, x, axis, ranks, &distinct),
        false => run::<K, u128>(out, x, axis, ranks, &distinct),
    })
}

fn run<K: Key, T: Item>(
    out: &mut Array,
    x: &Array,
    axis: usize,
    ranks: &[usize],
    distinct: &[usize],
) -> Result<()> {
    let (dtype, len) = (x.dtype(), x.dims()[axis]);
    let order = Order::new(dtype, false).with_nan_first();
    let slices = Slices { types: [DType::I64, dtype, dtype], cost: COST, abreast: 1 };
    slices.run(out, &[x], axis, &|[to, from, _], count| {
        let room = Scratch::of::<T>(len)?;
        // SAFETY: the buffer holds that many, the rows are slices of these lengths, and the output's are this call's alone.
        (0..count).for_each(|row| unsafe {
            let items = from_raw_parts_mut(room.start::<T>(), len);
            let elements = from_raw_parts(from.row_start::<K>(row), len);
            let found = from_raw_parts_mut(to.row_start::<i64>(row), ranks.len());
            let packed = &mut *items;
            let least = vectorize!(i32, |_zero| {
                let mut least = K::MAX;
                for (at, (item, &bits)) in packed.iter_mut().zip(elements).enumerate() {
                    let key = order.key(bits);
                    (*item, least) = (T::pack(key, at), least.min(key));
                }
                least
            });
            if dtype.is_float() && least == K::MIN {
                let first_nan = elements.iter().take_while(|&&bits| order.key(bits) != least).count();
                return found.fill(first_nan as i64);
            }
            settle(items, 0, distinct);
            found.iter_mut().zip(ranks).for_each(|(found, &rank)| *found = items[rank].position());
        });
        Ok(())
    })
}

/// Puts the item of each rank where a sort would. The ranks ascend, and the first item will have the rank `first`.
fn settle<T: Ord>(items: &mut [T], first: usize, ranks: &[usize]) {
    let middle = ranks.len() / 2;
    let Some(&rank) = ranks.get(middle) else { return };
    let (less, _, greater) = items.select_nth_unstable(rank - first);
    settle(less, first, &ranks[..middle]);
    settle(greater, rank + 1, &ranks[middle + 1..]);
}
