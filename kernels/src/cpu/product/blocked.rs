//! General products, in blocks that fit the caches.
//!
//! A block of the right operand is copied into panels that stay in the second-level cache. Strips of the left
//! operand then pass over it one by one, each staying in the first-level cache while it meets every panel.

use super::Operands;
use super::cut::Cut;
use super::scattered::Scattered;
use super::slabs::{SLABS, by_slabs};
use super::source::{Reads, is_source, with_source};
use super::tile::{Block, Panels, ROWS, STEPS};
use crate::Result;
use crate::cpu::grid::{Grid, transfer};
use crate::cpu::number::Number;
use crate::cpu::parallel::{split, threads_for};
use crate::cpu::prefetch::{self, LINE, Lines};
use crate::cpu::simd::{MAX_LANES, Vector, vectorize};
use crate::plan::Product;
use crate::pool::Scratch;

/// A right operand of up to this many bytes fits the first-level cache.
const SMALL_BYTES: usize = 32 << 10;
/// Rows of the left operand copied together, when it cannot be read in place.
const GROUP: usize = 8 * ROWS;
/// The work on this many rows gives time to fetch one block.
const LEAD_ROWS: usize = 3 * GROUP;
/// The most rows and columns of a result whose terms are shared out, and the fewest terms in a slab.
const SLAB_SIDE: usize = 128;
const SLAB_TERMS: usize = 512;
/// Multiplications per unit of work.
pub(super) const RATE: usize = 8;

/// A `scattered` matrix takes the place of the right operand.
///
/// # Safety
///
/// The operands must be valid and widen to `T`, and the output must be unshared.
pub(super) unsafe fn multiply<T: Number>(
    operands: &Operands<'_>,
    scattered: Option<&Scattered<'_>>,
) -> Result<()> {
    let (Operands { plan: &Product { m, k, n, .. }, a, b, out }, work) =
        (*operands, operands.volume() / RATE);
    let slabs = (k / (8 * m.max(n)).max(SLAB_TERMS)).min(SLABS) & !1;
    // SAFETY: the caller vouches for the operands, and each slab is a part of their terms.
    unsafe {
        if slabs == 0 || m.max(n) > SLAB_SIDE || scattered.is_some() || operands.plan.count() > 1 {
            return run::<T>(operands, scattered, false, work);
        }
        by_slabs::<T>(out, [m, k, n], [slabs, 1], work, &|out, terms, _| {
            let (plan, a, b) =
                (&Product { k: terms.len(), ..*operands.plan }, a.at(0, terms.start), b.at(terms.start, 0));
            run::<T>(&Operands { plan, a, b, out }, None, false, 0)
        })
    }
}

/// Writes the product, or `subtracts` it from an output that holds `T`. The `work` decides how many threads share it.
///
/// # Safety
///
/// As for [`multiply`].
pub(super) unsafe fn run<T: Number>(
    operands: &Operands<'_>,
    scattered: Option<&Scattered<'_>>,
    subtracts: bool,
    work: usize,
) -> Result<()> {
    let Product { m, k, n, .. } = *operands.plan;
    let (count, is_narrow) = (operands.plan.count(), operands.out.dtype != T::HELD);
    let sign = if subtracts { T::ZERO.minus(T::ONE) } else { T::ONE };
    let is_small = k.saturating_mul(n * size_of::<T>()) <= SMALL_BYTES;
    if scattered.is_none()
        && operands.a.dtype == T::HELD
        && is_small
        && (operands.a.column <= 2 * ROWS || m * k <= 4096)
    {
        // SAFETY: the conditions are the same.
        return unsafe { by_strips(operands, sign, subtracts, work) };
    }
    let packing = Panels::current::<T>();
    let cut @ Cut { depth, width, height, .. } =
        Cut::new::<T>(operands, packing.width, threads_for(work).div_ceil(count));
    let copies = must_copy::<T>(operands.a, width, packing.width);
    split(count * cut.units(), work, |units| {
        let copied_rows = if !copies {
            0
        } else if cut.span > 1 {
            height
        } else {
            GROUP
        };
        let held_rows = if !is_narrow {
            0
        } else if k > depth {
            height
        } else {
            GROUP
        };
        let copy_len = (copied_rows.min(m) * depth).next_multiple_of(MAX_LANES);
        let memory = Scratch::of::<T>(depth * width + copy_len + held_rows.min(m) * width)?;
        let panels = memory.start::<T>();
        let copy = panels.wrapping_add(depth * width);
        let held = Grid::dense(copy.wrapping_add(copy_len), width);
        let mut blocks = units.flat_map(|unit| cut.blocks(operands, unit, subtracts)).peekable();
        while let Some(([step, column], block)) = blocks.next() {
            let mut next = blocks.peek().map_or(Lines::NONE, |(_, next)| Lines::of(next.b, [next.k, next.n]));
            let pace = (STEPS * packing.width * size_of::<T>() / LINE)
                .div_ceil(block.m.min(LEAD_ROWS).div_ceil(ROWS));
            // SAFETY: the block lies inside the matrices and fits the memory; no other unit writes it.
            unsafe {
                match scattered {
                    Some(matrix) if const { size_of::<T>() == 4 } => {
                        matrix.pack::<T>(panels, packing, [step, column], [block.k, block.n]);
                    }
                    _ => pack::<T>(&block, panels, packing),
                }
                for row in (0..block.m).step_by(GROUP) {
                    let (out, a, m) = (block.out.at(row, 0), block.a.at(row, 0), GROUP.min(block.m - row));
                    let mut group = Block {
                        out,
                        a,
                        b: Grid::dense(panels, packing.width),
                        packed: Some(packing),
                        m,
                        ..block
                    };
                    if copies {
                        // A unit with all the columns keeps its copy for the blocks beside the first.
                        group.a = Grid::dense(copy, block.k).at(if cut.span > 1 { row } else { 0 }, 0);
                        if cut.span == 1 || column == 0 {
                            transfer(group.a, a, [m, block.k]);
                        }
                    }
                    if is_narrow {
                        group.out = held.at(if k > depth { row } else { 0 }, 0);
                    }
                    // Fetched too early, the next block would only crowd this one out of the cache.
                    group.run_with(sign, &mut next, if block.m - row <= LEAD_ROWS { pace } else { 0 });
                    if is_narrow && step + block.k == k {
                        transfer(out, group.out, [m, block.n]);
                    }
                }
            }
        }
        Ok(())
    })
}

/// Whether the left operand is copied before it meets a block of this `width`.
fn must_copy<T: Number>(a: Grid, width: usize, panel: usize) -> bool {
    // Rows a multiple of the page size apart would all compete for the same few places in the cache.
    let crowded = (a.row * size_of::<T>()).is_multiple_of(4096) && width >= 8 * panel;
    a.dtype != T::HELD || (a.column > 2 * ROWS && width > panel) || crowded
}

/// As [`run`], for a right operand that is one small block. It is packed only if it cannot be read in place.
unsafe fn by_strips<T: Number>(
    operands: &Operands<'_>,
    sign: T,
    accumulate: bool,
    work: usize,
) -> Result<()> {
    let Product { m, k, n, .. } = *operands.plan;
    let in_place = operands.b.has_slices::<T>(n) && n.is_multiple_of(MAX_LANES);
    let (packed, strips) = ((!in_place).then(Panels::current::<T>), m.div_ceil(GROUP));
    split(operands.plan.count() * strips, work, |units| {
        let memory =
            packed.map(|packing| Scratch::of::<T>(k * n.next_multiple_of(packing.width))).transpose()?;
        let mut last_packed = std::ptr::null_mut();
        for unit in units {
            let (index, row) = if strips == 1 { (unit, 0) } else { (unit / strips, unit % strips * GROUP) };
            let [out, a, b] = operands.at(index);
            let (out, a, m) = (out.at(row, 0), a.at(row, 0), GROUP.min(m - row));
            let mut block = Block { out, a, b, packed, m, k, n, accumulate };
            // SAFETY: the strip lies inside the matrices, and the rows of `b`, or of its panels, are whole vectors.
            unsafe {
                if let (Some(packing), Some(memory)) = (packed, &memory) {
                    if std::mem::replace(&mut last_packed, b.start) != b.start {
                        pack::<T>(&block, memory.start(), packing);
                    }
                    block.b = Grid::dense(memory.start::<T>(), packing.width);
                }
                block.run_with(sign, &mut { Lines::NONE }, 0);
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
pub(super) unsafe fn pack<T: Number>(&Block { b, k, n, .. }: &Block, memory: *mut T, packing: Panels) {
    let Panels { isa, lanes, width: panel } = packing;
    // SAFETY: the caller vouches for the block and the memory.
    unsafe {
        if (b.column == 1 || n == 1) && is_source(b.dtype) {
            return with_source!(b.dtype, W, S => {
                vectorize!(in isa, W, |zero| pack_rows::<W, S, _>(zero, memory.cast(), b, k, n))
            });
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

/// Copies a matrix whose rows are slices into panels, the last of which is padded with zeros.
#[inline(always)]
unsafe fn pack_rows<T: Number, S, V: Vector<T> + Reads<S>>(
    zero: V,
    to: *mut T,
    from: Grid,
    k: usize,
    n: usize,
) {
    /// A few rows at a time, across every panel, keeps both the reads and the writes in runs.
    const BAND: usize = 8;
    let panel = V::LANES * V::TILE;
    for band in (0..k).step_by(BAND) {
        for column in (0..n).step_by(panel) {
            for step in band..k.min(band + BAND) {
                let source = from.row_start::<S>(step).wrapping_add(column);
                prefetch::run(source.wrapping_add(BAND * from.row), panel);
                for at in (0..panel).step_by(V::LANES) {
                    // SAFETY: the caller vouches for the matrix, of which no more than `n` columns are read, and
                    // for `k` rows of whole panels.
                    unsafe {
                        let vector = zero.read(source.wrapping_add(at), (n - column).saturating_sub(at));
                        vector.store(to.add(column * k + step * panel + at), V::LANES);
                    }
                }
            }
        }
    }
}
