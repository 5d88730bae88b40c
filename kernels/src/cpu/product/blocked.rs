//! General products, in blocks that fit the caches.
//!
//! A block of the right operand is copied into panels that stay in the second-level cache. Strips of the left
//! operand then pass over it one by one, each staying in the first-level cache while it meets every panel.

use super::Operands;
use super::scattered::Scattered;
use super::tile::{Block, Panels, ROWS};
use crate::Result;
use crate::cpu::grid::{Grid, transfer};
use crate::cpu::number::Number;
use crate::cpu::parallel::{split, threads_for};
use crate::cpu::prefetch::{self, Lines};
use crate::cpu::simd::{MAX_LANES, Vector, vectorize};
use crate::plan::Product;
use crate::pool::Scratch;

/// The most terms of a sum per block.
const DEPTH: usize = 384;
/// The most bytes of the right operand per block.
const BLOCK_BYTES: usize = 192 << 10;
/// A right operand of up to this many bytes is in the first-level cache as it lies, and is not copied.
const SMALL_BYTES: usize = 32 << 10;
/// Rows of the left operand copied together, when it cannot be read in place.
const GROUP: usize = 8 * ROWS;
/// The work on this many rows gives time to fetch one block.
const LEAD_ROWS: usize = 3 * GROUP;
/// Multiplications per unit of work.
const RATE: usize = 8;

/// The size of the equal parts, each a multiple of `unit`, that cut `len` into about `parts`.
fn part(len: usize, parts: usize, unit: usize) -> usize {
    len.div_ceil(parts).next_multiple_of(unit)
}

/// A `scattered` matrix takes the place of the right operand.
///
/// # Safety
///
/// The operands must be valid, and the output must hold `T` and be unshared.
pub(super) unsafe fn multiply<T: Number>(
    operands: &Operands<'_>,
    scattered: Option<&Scattered<'_>>,
) -> Result<()> {
    let Product { m, k, n, .. } = *operands.plan;
    let (count, work) = (operands.plan.count(), operands.volume() / RATE);
    if scattered.is_none()
        && operands.a.dtype == T::HELD
        && operands.b.has_slices::<T>(n)
        && n.is_multiple_of(MAX_LANES)
        && k.saturating_mul(n * size_of::<T>()) <= SMALL_BYTES
    {
        const HEIGHT: usize = 8 * ROWS;
        let strips = m.div_ceil(HEIGHT);
        return split(count * strips, work, |units| {
            for unit in units {
                let ([out, a, b], row) = (operands.at(unit / strips), unit % strips * HEIGHT);
                let (out, a, m) = (out.at(row, 0), a.at(row, 0), HEIGHT.min(m - row));
                // SAFETY: the strip lies inside the matrices, and the rows of `b` are whole vectors.
                unsafe {
                    Block { out, a, b, packed: None, m, k, n, accumulate: false }
                        .run::<T>(&mut { Lines::NONE })
                };
            }
            Ok(())
        });
    }
    let packing = Panels::current::<T>();
    let panel = packing.width;
    let depth = part(k, k.div_ceil(DEPTH), 1);
    // Columns are shared out first, since each part of the rows has to copy the right operand for itself.
    let parts = threads_for(work).div_ceil(count);
    let widest = (BLOCK_BYTES / size_of::<T>() / depth).next_multiple_of(panel);
    let across = n.div_ceil(widest);
    let across = if n >= m || across > 1 { across.next_multiple_of(parts) } else { 1 };
    let panels = n.div_ceil(panel);
    let across = across.min(panels);
    let (width, edge) =
        (panels.div_ceil(across) * panel, |part: usize| n.min(part * panels / across * panel));
    let height = part(m, if across.is_multiple_of(parts) { 1 } else { parts }, ROWS);
    let down = m.div_ceil(height);
    split(count * across * down, work, |units| {
        let memory = Scratch::of::<T>(depth * (width + GROUP))?;
        let blocks = units.flat_map(|unit| {
            let [out, a, b] = operands.at(unit / (across * down));
            let (row, column) = (unit / across % down * height, edge(unit % across));
            let n = edge(unit % across + 1) - column;
            (0..k).step_by(depth).map(move |step| {
                (
                    [step, column],
                    Block {
                        out: out.at(row, column),
                        a: a.at(row, step),
                        b: b.at(step, column),
                        packed: None,
                        m: height.min(m - row),
                        k: depth.min(k - step),
                        n,
                        accumulate: step > 0,
                    },
                )
            })
        });
        let mut blocks = blocks.peekable();
        while let Some((corner, block)) = blocks.next() {
            let next = blocks.peek().map_or(Lines::NONE, |(_, next)| Lines::of(next.b, [next.k, next.n]));
            // SAFETY: the block lies inside the matrices and fits the memory; no other unit writes it.
            unsafe {
                match scattered {
                    Some(matrix) if const { size_of::<T>() == 4 } => {
                        matrix.pack::<T>(memory.start(), packing, corner, [block.k, block.n]);
                    }
                    _ => pack::<T>(&block, memory.start(), packing),
                }
                through_panels::<T>(&block, next, memory.start(), packing);
            }
        }
        Ok(())
    })
}

/// Copies a block's right operand, which may have any strides and be narrow, into panels.
///
/// # Safety
///
/// The block must be valid, and `memory` must hold `k` rows of whole panels.
unsafe fn pack<T: Number>(&Block { b, k, n, .. }: &Block, memory: *mut T, packing: Panels) {
    let Panels { isa, lanes, width: panel } = packing;
    // SAFETY: the caller vouches for the block and the memory.
    unsafe {
        if b.has_slices::<T>(n) {
            return vectorize!(in isa, T, |zero| pack_rows(zero, memory, b, k, n));
        }
        let packed = |column: usize| Grid::dense(memory.add(column * k), panel);
        if !n.is_multiple_of(lanes) {
            // Stale bits past the last column could be subnormal numbers, which are slow to multiply.
            packed(n - n % panel).row_start::<T>(0).write_bytes(0, k * panel);
        }
        for column in (0..n).step_by(panel) {
            transfer(packed(column), b.at(0, column), [k, panel.min(n - column)]);
        }
    }
}

/// Runs a block whose right operand is packed in `memory`, and fetches the `next` one.
///
/// # Safety
///
/// The block must be valid, and `memory` must have room for one group after the panels.
unsafe fn through_panels<T: Number>(block: &Block, mut next: Lines, memory: *mut T, packing: Panels) {
    let (Block { out, a, m, k, n, .. }, panel) = (*block, packing.width);
    let group = Grid::dense(memory.wrapping_add(n.next_multiple_of(panel) * k), k);
    // Rows a multiple of the page size apart would all compete for the same few places in the cache.
    let crowded = (a.row * size_of::<T>()).is_multiple_of(4096) && n >= 8 * panel;
    let copies = a.dtype != T::HELD || (a.column > 2 * ROWS && n > panel) || crowded;
    for row in (0..m).step_by(GROUP) {
        // Fetched too early, the next block would only crowd this one out of the cache.
        let ahead = if m - row <= LEAD_ROWS { &mut next } else { &mut { Lines::NONE } };
        let (out, a, m) = (out.at(row, 0), a.at(row, 0), GROUP.min(m - row));
        // SAFETY: the caller vouches for the block and the memory.
        unsafe {
            if copies {
                transfer(group, a, [m, k]);
            }
            let (a, b) = (if copies { group } else { a }, Grid::dense(memory, panel));
            Block { out, a, b, packed: Some(packing), m, ..*block }.run::<T>(ahead);
        }
    }
}

/// Copies a matrix whose rows are slices into panels, the last of which is padded with zeros.
#[inline(always)]
unsafe fn pack_rows<T: Number, V: Vector<T>>(zero: V, to: *mut T, from: Grid, k: usize, n: usize) {
    /// A few rows at a time, across every panel, keeps both the reads and the writes in runs.
    const BAND: usize = 8;
    let panel = V::LANES * V::TILE;
    for band in (0..k).step_by(BAND) {
        for column in (0..n).step_by(panel) {
            for step in band..k.min(band + BAND) {
                let source = from.row_start::<T>(step).wrapping_add(column);
                prefetch::run(source.wrapping_add(BAND * from.row), panel);
                for at in (0..panel).step_by(V::LANES) {
                    // SAFETY: the caller vouches for the matrix, of which no more than `n` columns are read, and
                    // for `k` rows of whole panels.
                    unsafe {
                        let vector = zero.load(source.wrapping_add(at), (n - column).saturating_sub(at));
                        vector.store(to.add(column * k + step * panel + at), V::LANES);
                    }
                }
            }
        }
    }
}
