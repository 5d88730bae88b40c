//! Products with packed weights, and their values.
//!
//! | Module | Holds |
//! |---|---|
//! | `words` | the integer vectors of each instruction set |
//! | `formats` | how each quantised format gives its codes and scales |
//! | `integers`, `floats` | the products for quantised formats, and for the others |
//! | `pairs` | the product where the activations are `bf16` too |
//! | `values` | the weights as `f32` |

mod floats;
mod formats;
mod integers;
#[cfg(target_arch = "x86_64")]
mod pairs;
mod values;
mod words;

use std::ops::Range;

use super::parallel::split;
use crate::packing::PANEL;
use crate::{Array, PackedMatrix, Result};
use formats::with_format;
pub(crate) use values::{expand_packed, take_packed};

/// How far ahead a loop that streams its weights asks for them, in bytes.
const AHEAD: usize = 8 << 10;

pub(crate) fn packed_product(out: &mut Array, x: &Array, weights: PackedMatrix<'_>) -> Result<()> {
    let task = Task { out, x, weights, m: x.dims()[0], panel_bytes: PANEL * weights.row_bytes() };
    #[cfg(target_arch = "x86_64")]
    if x.dtype() == crate::DType::BF16
        && let Some(done) = pairs::multiply(&task)
    {
        return done;
    }
    let task = Task { x: &*crate::ops::as_singles(x)?, ..task };
    with_format!(weights.packing, |F| integers::multiply::<F>(&task), |E| floats::multiply::<E>(&task))
}

/// `out = x · weightsᵀ`, with a row-major `x` of `m` rows.
struct Task<'a> {
    out: &'a Array,
    x: &'a Array,
    weights: PackedMatrix<'a>,
    m: usize,
    panel_bytes: usize,
}

/// The rows of the weights that one vector covers.
#[derive(Clone, Copy)]
struct Strip {
    /// The place in their panel that is being read.
    at: *const u8,
    /// The first one's position in that.
    lane: usize,
}

impl Strip {
    #[inline(always)]
    fn of(weights: PackedMatrix<'_>, row: usize) -> Self {
        let at = weights.panels.first().wrapping_add(row / PANEL * PANEL * weights.row_bytes());
        Self { at, lane: row % PANEL }
    }

    /// Moves on by this many bytes of each row.
    #[inline(always)]
    fn skip(self, bytes: usize) -> Self {
        Self { at: self.at.wrapping_add(bytes * PANEL), ..self }
    }

    /// The fields of type `T` that start this many bytes further along each row.
    #[inline(always)]
    fn fields<T>(self, bytes: usize) -> *const T {
        self.skip(bytes).at.cast::<T>().wrapping_add(self.lane)
    }
}

impl Task<'_> {
    /// `C` strips of `lanes` rows, from row `first` on. Where they would pass the last panel, they repeat the first.
    #[inline(always)]
    fn strips<const C: usize>(&self, first: usize, lanes: usize) -> [Strip; C] {
        let mut strips = [Strip::of(self.weights, first); C];
        for (at, strip) in strips.iter_mut().enumerate().skip(1) {
            if lanes * C <= PANEL {
                strip.lane += at * lanes;
            } else if first + at * lanes < self.weights.rows {
                *strip = Strip::of(self.weights, first + at * lanes);
            }
        }
        strips
    }

    /// An element of the result, and how many its row has from there on.
    #[inline(always)]
    fn result(&self, row: usize, column: usize) -> (*mut f32, usize) {
        let n = self.weights.rows;
        (self.out.first().cast::<f32>().wrapping_add(row * n + column), n.saturating_sub(column))
    }

    /// Shares out the result in parts of `width` columns, and a multiple of `height` rows. Each thread's parts lie in
    /// the order of the weights. `rate` is the multiplications in a unit of work.
    fn share(
        &self,
        [height, width]: [usize; 2],
        rate: usize,
        part: &(dyn Fn(Range<usize>, Range<usize>) + Sync),
    ) -> Result<()> {
        /// Enough rows that a weight's trip from memory costs little beside its products.
        const BAND: usize = 256;
        let PackedMatrix { rows: n, columns: k, .. } = self.weights;
        let band = self.m.div_ceil(self.m.div_ceil(BAND)).next_multiple_of(height);
        let across = n.div_ceil(width);
        // Weights come from memory, and the next product's are waiting, so the helpers are awake and worth using early.
        let work = (self.m * n).saturating_mul(k) / rate + 4 * n * self.weights.row_bytes();
        split(self.m.div_ceil(band) * across, work, |units| {
            for at in units.start / across..units.end.div_ceil(across) {
                let [first, end] =
                    [units.start, units.end].map(|unit| unit.saturating_sub(at * across).min(across));
                part(at * band..self.m.min((at + 1) * band), first * width..n.min(end * width));
            }
            Ok(())
        })
    }
}

/// The bytes of weights to ask for while a tile of the result is computed.
#[derive(Clone, Copy)]
struct Ahead {
    next: *const u8,
    /// How many lines at each stop.
    lines: usize,
}

impl Ahead {
    /// For tile `at` of `count` that share the `bytes` of weights at `start`, and stop this often. Together they ask for
    /// as many again, further on.
    #[inline(always)]
    fn of(start: *const u8, bytes: usize, [at, count]: [usize; 2], stops: usize) -> Self {
        let lines = bytes.div_ceil(super::prefetch::LINE * stops * count);
        let offset = at * lines * stops * super::prefetch::LINE;
        Self { next: start.wrapping_add(bytes + offset), lines: if offset < bytes { lines } else { 0 } }
    }

    #[inline(always)]
    fn stop(&mut self) {
        for _ in 0..self.lines {
            super::prefetch::far(self.next);
            self.next = self.next.wrapping_add(super::prefetch::LINE);
        }
    }
}
