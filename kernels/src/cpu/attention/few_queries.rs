//! Attention from queries that are too few to fill the lanes of a vector, as two thin products.

use super::{Head, Shape, are_finite, scale, values};
use crate::Result;
use crate::cpu::grid::{Grid, transfer};
use crate::cpu::number::Real;
use crate::cpu::product::thin::Thin;
use crate::cpu::rows::Rows;
use crate::cpu::softmax::softmax_rows;
use crate::pool::Scratch;

/// The values of working memory that [`attend`] needs.
pub(super) fn room(Shape { queries, keys, depth, width, .. }: Shape) -> usize {
    keys.saturating_add(depth + width).saturating_mul(queries)
}

/// # Safety
///
/// The head must have this shape, with keys and values that lie in slices, and `memory` must have [`room`].
pub(super) unsafe fn attend<T: Real>(shape: Shape, head: &Head, memory: *mut T) -> Result<()> {
    let Shape { queries: m, depth, width, .. } = shape;
    // SAFETY: the caller vouches for the head and the memory.
    unsafe {
        let sees = |query: usize, key: usize| {
            key < shape.visible(query) && head.mask.is_none_or(|mask| *mask.at(query, key).start != 0)
        };
        let is_seen = |&key: &usize| (0..m).any(|query| sees(query, key));
        let end = (0..shape.keys).rfind(is_seen).map_or(0, |last| last + 1);
        let first = (0..end).find(is_seen).unwrap_or(0);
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
        for query in 0..m {
            let (scores, hidden) = (values::<T>(scores, query, keys), T::of(f64::NEG_INFINITY));
            scores[shape.visible(query).saturating_sub(first).min(keys)..].fill(hidden);
            if let Some(mask) = head.mask {
                let flags = mask.at(query, first).start;
                for (key, score) in scores.iter_mut().enumerate() {
                    *score =
                        std::hint::select_unpredictable(*flags.add(key * mask.column) != 0, *score, hidden);
                }
            }
        }
        softmax_rows::<T>(Rows { to: scores, from: scores, count: m }, keys, false);
        let mix = |v| Thin::new(result, scores, v, [m, keys, width]).in_place::<T>();
        mix(v);
        transfer(head.mixed, result, [m, width]);
        if (head.mask.is_none() && shape.visible(0) == shape.keys)
            || are_finite::<T>(values(result, 0, m * width))
        {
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
