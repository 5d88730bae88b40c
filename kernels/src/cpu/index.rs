//! Gather and its adjoint.

use std::ops::Range;

use super::copy::{copy, widen};
use super::grid::{Grid, transfer};
use super::number::{Number, widened, with_number};
use super::parallel::split;
use super::walk::origin;
use crate::plan::{Lookup, merge_axes, offset_at};
use crate::{Array, DType, Dims, Error, Result};

/// A lookup as runs along its innermost axis. Strides are those of the table, the ids and the dense side.
struct Runs<'a> {
    dims: Dims,
    strides: [Dims; 3],
    run: usize,
    steps: [usize; 3],
    ids: &'a Array,
    lookup: &'a Lookup,
}

impl<'a> Runs<'a> {
    fn new(lookup: &'a Lookup, ids: &'a Array, dense: &Array) -> Self {
        let (mut dims, mut strides) =
            (lookup.dims, [lookup.table, lookup.ids, dense.layout().strides().into()]);
        merge_axes(&mut dims, &mut strides);
        let (run, steps) = (dims.pop().unwrap_or(1), strides.each_mut().map(|of| of.pop().unwrap_or(0)));
        Self { dims, strides, run, steps, ids, lookup }
    }

    fn count(&self) -> usize {
        self.dims.iter().product()
    }

    /// How far along the table the index at this offset of the ids points.
    #[inline]
    fn reach(&self, offset: usize) -> Result<usize> {
        let first = self.ids.first();
        // SAFETY: the offset is that of a position of the ids, which hold one of these two types.
        let index = unsafe {
            match self.ids.dtype() {
                DType::I32 => i64::from(*first.cast::<i32>().add(offset)),
                _ => *first.cast::<i64>().add(offset),
            }
        };
        match usize::try_from(index) {
            Ok(at) if at < self.lookup.len => Ok(at * self.lookup.step),
            _ => Err(Error::IndexOutOfRange { index, len: self.lookup.len }),
        }
    }

    /// Calls `visit` with an offset into the table, one into the dense side, and how many elements from there
    /// share an index.
    #[inline]
    fn each(&self, runs: Range<usize>, mut visit: impl FnMut(usize, usize, usize)) -> Result<()> {
        let [table_step, id_step, dense_step] = self.steps;
        for run in runs {
            let [table, id, dense] = self.strides.each_ref().map(|of| offset_at(run, &self.dims, of));
            if id_step == 0 {
                visit(table + self.reach(id)?, dense, self.run);
            } else {
                for at in 0..self.run {
                    visit(
                        table + at * table_step + self.reach(id + at * id_step)?,
                        dense + at * dense_step,
                        1,
                    );
                }
            }
        }
        Ok(())
    }
}

pub(crate) fn gather(out: &mut Array, table: &Array, ids: &Array, lookup: &Lookup) -> Result<()> {
    fn of<Bits: Copy>(runs: &Runs<'_>, range: Range<usize>, to: Grid, from: Grid) -> Result<()> {
        // SAFETY: the indices are checked, so the offsets lie inside both arrays; runs do not overlap.
        runs.each(range, |source, target, len| unsafe {
            if len == 1 {
                *to.start.cast::<Bits>().add(target) = *from.start.cast::<Bits>().add(source);
            } else {
                transfer(to.skip(target), from.skip(source), [1, len]);
            }
        })
    }
    let runs = Runs::new(lookup, ids, out);
    let (to, from) = (Grid { column: 1, ..origin(out) }, Grid { column: runs.steps[0], ..origin(table) });
    let of = [of::<u8>, of::<u16>, of::<u32>, of::<u64>][table.dtype().size().ilog2() as usize];
    let cost = if runs.steps[1] == 0 { 2 } else { 10 };
    split(runs.count(), out.layout().count().saturating_mul(cost), |range| of(&runs, range, to, from))
}

pub(crate) fn require_indices(ids: &Array, lookup: &Lookup) -> Result<()> {
    let runs = Runs::new(lookup, ids, ids);
    runs.each(0..runs.count(), |_, _, _| ())
}

pub(crate) fn scatter_add(dest: &mut Array, ids: &Array, values: &Array, lookup: &Lookup) -> Result<()> {
    let runs = Runs::new(lookup, ids, values);
    runs.each(0..runs.count(), |_, _, _| ())?;
    if dest.dtype() == widened(dest.dtype()) {
        return with_number!(dest.dtype(), T => accumulate::<T>(dest, values, &runs));
    }
    // A narrow type accumulates in a wide copy of the whole buffer, so that the same strides serve.
    let layout = *dest.layout();
    let mut whole = dest.view(crate::Layout::contiguous(&[layout.end()])?);
    let mut sums = widen(&whole)?.into_view(layout);
    scatter_add(&mut sums, ids, &widen(values)?, lookup)?;
    // `dest` is writable, and `whole` is its only other view.
    let sums = sums.into_view(*whole.layout());
    copy(&mut whole, &sums)
}

/// One thread does all of it, so that repeated indices add up in a fixed order.
fn accumulate<T: Number>(dest: &mut Array, values: &Array, runs: &Runs<'_>) -> Result<()> {
    let (to, from) = (dest.first().cast::<T>(), values.first().cast::<T>());
    let [to_step, _, from_step] = runs.steps;
    runs.each(0..runs.count(), |target, source, len| {
        for at in 0..len {
            // SAFETY: the indices are checked, so the offsets lie inside both arrays, and `dest` is writable.
            unsafe {
                let sum = to.add(target + at * to_step);
                *sum = (*sum).plus(*from.add(source + at * from_step));
            }
        }
    })
}
