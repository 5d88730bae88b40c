//! Attention from queries that are too few to fill the lanes of a vector, as two thin products.

use super::adjust::{add_bias, hides, soft_cap};
use super::{Head, Shape, are_finite, scale, values};
use crate::Result;
use crate::cpu::grid::{Grid, transfer};
use crate::cpu::number::Real;
use crate::cpu::product::thin::Thin;
use crate::cpu::rows::Rows;
use crate::cpu::softmax::softmax_rows;
use crate::pool::Scratch;

/// The values of working memory that [`attend`] needs.
pub(super) fn room(shape @ Shape { queries, depth, width, has_bias, .. }: Shape) -> usize {
    shape
        .visible(0..queries)
        .len()
        .saturating_mul(1 + usize::from(has_bias))
        .saturating_add(depth + width)
        .saturating_mul(queries)
}

/// # Safety
///
/// The head must have this shape, with keys and values that lie in slices, and `memory` must have [`room`].
pub(super) unsafe fn attend<T: Real>(shape: Shape, head: &Head, memory: *mut T) -> Result<()> {
    let Shape { queries: m, depth, width, .. } = shape;
    // SAFETY: the caller vouches for the head and the memory.
    unsafe {
        let sees = |query: usize, key: usize| {
            shape.visible(query..query + 1).contains(&key)
                && head.mask.is_none_or(|mask| *mask.at(query, key).start != 0)
                && head.bias.is_none_or(|bias| !hides(bias.at(query, key)))
        };
        let is_seen = |&key: &usize| (0..m).any(|query| sees(query, key));
        let end = shape.visible(0..m).rfind(is_seen).map_or(0, |last| last + 1);
        let first = shape.visible(0..m).take_while(|&key| key < end).find(is_seen).unwrap_or(0);
        let (keys, k, v) = (end - first, head.k.at(first, 0), head.v.at(first, 0));
        let q = Grid::dense(memory, depth);
        let result = Grid::dense(q.row_start::<T>(m), width);
        let scores = Grid::dense(result.row_start::<T>(m), keys);
        if keys == 0 {
            values(result, 0, m * width).fill(T::ZERO);
            transfer(head.mixed, result, [m, width]);
            return Ok(());
        }
        transfer(q, head.q, [m, depth]);
        scale::<T>(values(q, 0, m * depth), shape.scale);
        Thin::new(scores, q, k.transposed(), [m, depth, keys]).in_place::<T>();
        if let Some(cap) = shape.soft_cap {
            soft_cap::<T>(scores, [m, keys], cap, None);
        }
        if let Some(bias) = head.bias {
            add_bias::<T>(scores, [m, keys], bias.at(0, first), scores.at(m, 0));
        }
        let mut hides_some = head.mask.is_some() || head.bias.is_some();
        for query in 0..m {
            let (scores, hidden) = (values::<T>(scores, query, keys), T::of(f64::NEG_INFINITY));
            let visible = shape.visible(query..query + 1);
            let [start, end] = [visible.start, visible.end].map(|key| key.saturating_sub(first).min(keys));
            scores[..start].fill(hidden);
            scores[end..].fill(hidden);
            hides_some |= start > 0 || end < keys;
            if let Some(mask) = head.mask {
                let flags = mask.at(query, first).start;
                for (key, score) in scores.iter_mut().enumerate() {
                    *score =
                        std::hint::select_unpredictable(*flags.add(key * mask.column) != 0, *score, hidden);
                }
            }
        }
        softmax_rows::<T>(Rows { to: scores, from: scores, count: m }, keys, false);
        if let Some(draws) = head.draws {
            draws.at(0, first).thin::<T>(scores, [m, keys]);
        }
        let mix = |v| Thin::new(result, scores, v, [m, keys, width]).in_place::<T>();
        mix(v);
        transfer(head.mixed, result, [m, width]);
        if !hides_some || are_finite::<T>(values(result, 0, m * width)) {
            return Ok(());
        }
        let memory = Scratch::of::<T>(keys.saturating_mul(width))?;
        let dense = |row| Grid { start: memory.start(), row, column: 1, ..v };
        let copy = if v.column == 1 { dense(width) } else { dense(keys).transposed() };
        for query in 0..m {
            transfer(copy, v, [keys, width]);
            for key in (0..keys).filter(|key| !sees(query, first + key)) {
                (0..width).for_each(|at| copy.at(key, at).start.write_bytes(0, v.dtype.size()));
            }
            mix(copy);
            transfer(head.mixed.at(query, 0), result.at(query, 0), [1, width]);
        }
    }
    Ok(())
}
