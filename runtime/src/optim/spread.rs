//! An optimiser whose state is spread over a group: each process updates one run of every parameter, and all exchange those.

use crate::autograd::Raw;
use crate::nn::walk::Slot;
use crate::ops::shard::stored::Runs;
use shapewise_kernels::Result;
use shapewise_kernels::processes::Groups;

/// New values leave once they add up to this much, on all processes together.
const BYTES: usize = 1 << 23;

/// How a parameter's state is spread across `group`, leaving out the directions in which the parameter itself is sharded.
pub(super) fn runs_of(parameter: &Raw, group: Groups) -> Option<Runs> {
    let group = group.active() - parameter.groups();
    (!group.is_empty()).then(|| Runs { group, dims: parameter.shape() })
}

/// The runs that this process has updated, and that the others have yet to get.
#[derive(Default)]
pub(super) struct Updated {
    /// The position of each one's slot.
    slots: Vec<usize>,
    runs: Vec<(Runs, Raw)>,
}

impl Updated {
    pub fn add(&mut self, slots: &mut [Slot<&mut Raw>], at: usize, runs: Runs, own: Raw) -> Result<()> {
        let kind = |(runs, own): (&Runs, &Raw)| (runs.group, own.dtype(), own.place());
        let bytes =
            self.runs.iter().map(|(runs, own)| runs.longest() * runs.group.size() * own.dtype().size());
        if bytes.sum::<usize>() >= BYTES
            || self.runs.first().is_some_and(|(a, b)| kind((a, b)) != kind((&runs, &own)))
        {
            self.share(slots)?;
        }
        self.slots.push(at);
        self.runs.push((runs, own));
        Ok(())
    }

    /// Gives the parameters their new values.
    pub fn share(&mut self, slots: &mut [Slot<&mut Raw>]) -> Result<()> {
        if self.runs.is_empty() {
            return Ok(());
        }
        let values = Runs::joined(&std::mem::take(&mut self.runs), "an optimiser's `step`")?;
        for (at, value) in self.slots.drain(..).zip(values) {
            slots[at].raw.array = value.into_array();
        }
        Ok(())
    }
}
