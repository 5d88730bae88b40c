//! Long sums with a small result, shared out by their terms. Each thread then reads its own part of both operands.

use std::ops::Range;

use super::thin::Thin;
use crate::Result;
use crate::cpu::grid::Grid;
use crate::cpu::number::Number;
use crate::cpu::parallel::split;
use crate::pool::Scratch;

/// The most slabs of terms. Their number changes the sums, so it must not depend on that of the threads.
pub(super) const SLABS: usize = 16;

/// Has `multiply` write each of the `parts` of each slab's product, given a place for that product and the slab's
/// terms. Then it adds the slabs in order.
///
/// # Safety
///
/// `out` must be valid at `m` by `n`, and nothing else may be using it. Between them, the parts must write the whole product, as `T`.
pub(super) unsafe fn by_slabs<T: Number>(
    out: Grid,
    [m, k, n]: [usize; 3],
    [slabs, parts]: [usize; 2],
    work: usize,
    multiply: &(dyn Fn(Grid, Range<usize>, usize) -> Result<()> + Sync),
) -> Result<()> {
    // An odd number of cache lines keeps the rows of a result out of each other's cache sets.
    let row = n.next_multiple_of(16) | 16;
    let memory = Scratch::of::<T>(slabs * m * row)?;
    let results = Grid::dense(memory.start::<T>(), row);
    split(slabs * parts, work, |units| {
        units.into_iter().try_for_each(|unit| {
            let slab = unit / parts;
            multiply(results.at(slab * m, 0), slab * k / slabs..(slab + 1) * k / slabs, unit % parts)
        })
    })?;
    let mut ones = [T::ONE; SLABS];
    let rows = Grid::dense(ones.as_mut_ptr(), SLABS);
    (0..m).try_for_each(|at| {
        let matrix = Grid { row: m * row, ..results.at(at, 0) };
        // SAFETY: the caller vouches for the output, and for this row of each slab's result.
        unsafe { Thin::new(out.at(at, 0), rows, matrix, [1, slabs, n]).run::<T>() }
    })
}
