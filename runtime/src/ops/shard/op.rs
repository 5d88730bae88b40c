//! Cutting and gathering by position.

use crate::autograd::{Collective, Op, Raw, Saved, Sink, Tangents};
use crate::named::{Named, Window};
use shapewise_kernels::{AxisSet, Result, processes};

/// The processes' parts along an axis, on which they have these sizes.
#[derive(Clone)]
struct Gather {
    collective: Collective,
    axis: usize,
    lens: Vec<usize>,
}

impl Gather {
    fn run(self, part: &Raw) -> Result<Raw> {
        let (Collective { what, across, .. }, rows) =
            (&self.collective, part.detach().move_axis(self.axis, 0));
        let whole = Raw::from(processes::gather(*across, what, rows.array(), &self.lens)?);
        let whole = whole.move_axis(0, self.axis).contiguous()?.into_array();
        Ok(self.collective.clone().result(self, &part.disguised_as(part.array.clone()), whole))
    }
}

impl Op for Gather {
    fn vjp(&self, _: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        let rank = self.collective.across.rank();
        sink.add(0, upstream.own_part(self.axis, self.lens[..rank].iter().sum(), self.lens[rank]))
    }

    fn jvp(&self, _: &Saved<'_>, mut tangents: Tangents<'_>) -> Result<Raw> {
        self.clone().run(&tangents.or_zeros(0)?)
    }
}

impl Raw {
    /// A slice under a node of its own, even where it is all of the axis, since it differs between processes.
    pub fn own_part(&self, axis: usize, start: usize, len: usize) -> Raw {
        match len == self.dims()[axis] {
            true => self.disguised_as(self.array.clone()),
            false => self.slice(axis, start, len, 1),
        }
    }

    /// The processes' parts one after another along `axis`.
    pub fn gathered(&self, axis: usize, collective: &Collective) -> Result<Raw> {
        Gather { lens: collective.each(self.dims()[axis])?, collective: collective.clone(), axis }.run(self)
    }
}

impl Named<'_> {
    /// This operand with all of each of these axes.
    #[track_caller]
    pub fn gathered(self, over: AxisSet) -> Raw {
        let (mut whole, mut varies) = (self.raw.unchanged(), self.sizes().groups());
        for at in over.iter() {
            if let Some(collective) = self.across(AxisSet::one(at)) {
                whole = self.check(whole.gathered(at, &Collective { varies, ..collective }));
                varies = varies - collective.across;
            }
        }
        whole
    }

    /// Runs an operation that keeps the sizes on all of these axes, and keeps this process's part of its result.
    #[track_caller]
    pub fn on_whole(self, over: AxisSet, f: impl FnOnce(&Raw) -> Result<Raw>) -> Raw {
        let Some(collective) = self.across(over) else { return self.check(f(self.raw)) };
        let Window { starts, dims, .. } = self.sizes().window(self.op, "");
        let whole = self.check(f(&self.gathered(over))).settled(collective.varies - collective.across);
        over.iter().fold(whole, |whole, at| whole.own_part(at, starts[at], dims[at]))
    }
}
