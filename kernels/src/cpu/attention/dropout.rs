//! Dropout on a tile of weights.

use super::{QUERIES, values};
use crate::cpu::grid::Grid;
use crate::cpu::number::Real;
use crate::cpu::parallel::split;
use crate::cpu::simd::vectorize;
use crate::{Array, Result, WeightDropout};

/// The dropout of one matrix of weights, from one of its rows and columns on.
#[derive(Clone, Copy)]
pub(super) struct Draws {
    dropout: WeightDropout,
    /// Those of the first row and the first column.
    counters: [u32; 2],
}

impl Draws {
    /// With a row for each query, and a column for each key.
    pub(super) fn of(dropout: WeightDropout, matrix: usize) -> Self {
        Self { dropout, counters: dropout.counters(matrix) }
    }

    pub(super) fn at(self, row: usize, column: usize) -> Self {
        let [first_row, first_column] = self.counters;
        Self {
            counters: [first_row.wrapping_add(row as u32), first_column.wrapping_add(column as u32)],
            ..self
        }
    }

    pub(super) fn transposed(self) -> Self {
        Self { counters: [self.counters[1], self.counters[0]], ..self }
    }

    /// The word of a row, if `axis` is 0, or of a column.
    #[inline(always)]
    fn word(self, axis: usize, at: usize) -> u32 {
        WeightDropout::hash(self.counters[axis].wrapping_add(at as u32))
    }

    /// Multiplies each element by the gain or by zero. So a NaN stays one, and is still noticed.
    ///
    /// # Safety
    ///
    /// The matrix must hold `T` in dense rows, and be of this size.
    #[inline(never)]
    pub(super) unsafe fn thin<T: Real>(self, matrix: Grid, [rows, columns]: [usize; 2]) {
        let (threshold, gain) = (self.dropout.threshold(), T::of(self.dropout.gain()));
        // SAFETY: the caller vouches for the matrix.
        unsafe {
            vectorize!(T, |_zero| for first in (0..columns).step_by(QUERIES) {
                let mut words = [0; QUERIES];
                let words = &mut words[..QUERIES.min(columns - first)];
                for (at, word) in words.iter_mut().enumerate() {
                    *word = self.word(1, first + at);
                }
                for row in 0..rows {
                    let own = self.word(0, row);
                    for (x, &word) in
                        values::<T>(matrix.at(0, first), row, words.len()).iter_mut().zip(&*words)
                    {
                        let is_kept = WeightDropout::hash(own.wrapping_add(word)) >= threshold;
                        *x = x.times(std::hint::select_unpredictable(is_kept, gain, T::ZERO));
                    }
                }
            })
        }
    }
}

pub(crate) fn kept_weights(out: &mut Array, dropout: WeightDropout, [query, key]: [usize; 2]) -> Result<()> {
    let (&[queries, keys], count) =
        (out.dims().last_chunk().expect("a matrix has two axes"), out.layout().count());
    let (flags, threshold) = (Grid::dense(out.first(), keys), dropout.threshold());
    split(count / keys, count.saturating_mul(8), |rows| {
        for row in rows {
            let draws = Draws::of(dropout, row / queries).at(query + row % queries, key);
            let own = draws.word(0, 0);
            // SAFETY: the row lies in the output, and is this call's alone.
            for (at, flag) in unsafe { values::<u8>(flags, row, keys) }.iter_mut().enumerate() {
                *flag = u8::from(WeightDropout::hash(own.wrapping_add(draws.word(1, at))) >= threshold);
            }
        }
        Ok(())
    })
}
