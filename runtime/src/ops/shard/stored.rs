//! Between the parts that processes hold of a weight, and all of it, as a file has it.

use crate::autograd::{Collective, Raw};
use crate::named::Window;
use crate::shape::axis::AxisInfo;
use shapewise_kernels::processes::Groups;
use shapewise_kernels::{Dims, Result, Scalar};
use std::ops::Range;

impl Raw {
    /// Runs `f` on each of the equal blocks of an axis at once, and tells it where their own axis is.
    fn by_blocks(&self, at: usize, blocks: u8, f: impl FnOnce(&Raw, usize) -> Result<Raw>) -> Result<Raw> {
        if blocks == 1 {
            return f(self, at);
        }
        let (mut split, mut merged) = (self.shape(), self.shape());
        split[at] /= usize::from(blocks);
        split.insert(at, blocks.into());
        let result = f(&self.reshape(&split)?, at + 1)?;
        merged[at] = result.dims()[at + 1] * usize::from(blocks);
        result.reshape(&merged)
    }

    /// All of a value with these axes. It is the value itself if no other process has a part.
    pub fn whole(&self, axes: &[AxisInfo], what: &str) -> Result<Raw> {
        let (mut whole, mut varies) = (self.clone(), AxisInfo::groups(axes).active());
        for (at, axis) in axes.iter().enumerate().filter(|(_, axis)| !axis.group.active().is_empty()) {
            let collective = Collective { what: what.into(), across: axis.group.active(), varies };
            whole = whole.by_blocks(at, axis.blocks, |part, at| part.gathered(at, &collective))?;
            varies = varies - collective.across;
        }
        Ok(whole.settled(varies))
    }

    /// A copy of this process's part of a whole, outside the graph.
    pub(crate) fn part_for(&self, axes: &[AxisInfo], part: &Window) -> Result<Raw> {
        if part.is_all() {
            return Ok(self.detach());
        }
        let cut = |whole: Raw, (at, axis): (usize, &AxisInfo)| {
            let [start, len] = [part.starts[at], part.dims[at]].map(|len| len / usize::from(axis.blocks));
            whole.by_blocks(at, axis.blocks, |whole, at| Ok(whole.slice(at, start, len, 1)))
        };
        axes.iter().enumerate().try_fold(self.detach(), cut)?.copy()
    }
}

/// A value that a group holds as runs of its flattened elements, as it does an optimiser's state.
#[derive(Clone, Copy)]
pub(crate) struct Runs {
    pub group: Groups,
    /// The value's sizes.
    pub dims: Dims,
}

impl Runs {
    fn count(&self) -> usize {
        self.dims.iter().product()
    }

    /// The length of every run but the last ones.
    pub fn longest(&self) -> usize {
        self.count().div_ceil(self.group.size())
    }

    pub fn own(&self) -> Range<usize> {
        let start = |rank: usize| (rank * self.longest()).min(self.count());
        start(self.group.rank())..start(self.group.rank() + 1)
    }

    /// This process's run of the value, as a view if it can be.
    pub fn run_of(&self, value: &Raw) -> Result<Raw> {
        let own = self.own();
        Ok(value.detach().reshape(&[self.count()])?.slice(0, own.start, own.len(), 1))
    }

    /// The values whose runs these are, from one collective. They have one group, element type and device.
    pub fn joined(runs: &[(Runs, Raw)], what: &str) -> Result<Vec<Raw>> {
        let group = runs[0].0.group;
        let padded = |(of, run): &(Runs, Raw)| run.pad(&[(0, 0, of.longest() - run.count())], Scalar::Int(0));
        let own = Raw::concat(&runs.iter().map(padded).collect::<Result<Vec<_>>>()?, 0)?.insert(0, 1);
        let all = shapewise_kernels::processes::gather(group, what, own.array(), &vec![1; group.size()])?;
        let (all, mut start) = (Raw::from(all), 0);
        let value = |(of, _): &(Runs, Raw)| {
            start += of.longest();
            let flat = all.slice(1, start - of.longest(), of.longest(), 1).copy()?;
            flat.reshape(&[flat.count()])?.slice(0, 0, of.count(), 1).reshape(&of.dims)
        };
        runs.iter().map(value).collect()
    }
}
