//! Checks the sizes of the parts of a whole.

use super::Border;
use crate::autograd::Raw;
use crate::named::{Named, audit, fail};
use crate::shape::axis::{Axes, AxisInfo};
use shapewise_kernels::{AxisSet, Dims, Scalar};

impl<'a> Named<'a> {
    /// The first of several parts that all have these axes.
    #[track_caller]
    pub fn first(op: &'static str, parts: &'a [Raw], axes: &'static [AxisInfo]) -> Self {
        let Some(raw) = parts.first() else { fail(op, "there are no parts to take the other sizes from") };
        Self { op, raw, axes }
    }

    /// [`meet`](Self::meet), with each of several parts that have this one's axes.
    #[track_caller]
    pub fn meet_all(self, parts: &[Raw], except: AxisSet) {
        for raw in parts {
            self.meet(Named { raw, ..self }, except);
        }
    }

    #[track_caller]
    pub fn pad(self, axis: Axes, before: usize, after: usize, value: Scalar, new: Option<Axes>) -> Raw {
        let at = self.position(axis);
        self.audit_padding(at, before, after, new);
        self.renamed(self.check(self.raw.pad(&[(at, before, after)], value)), at, new)
    }

    #[track_caller]
    pub fn pad_with(self, axis: Axes, before: usize, after: usize, border: Border, new: Option<Axes>) -> Raw {
        let at = self.position(axis);
        self.check_border(at, before.max(after), border);
        self.audit_padding(at, before, after, new);
        self.renamed(self.check(self.raw.pad_with(&[(at, before, after)], border)), at, new)
    }

    /// Refuses a margin that the axis at `at` is too short to fill.
    #[track_caller]
    pub fn check_border(self, at: usize, margin: usize, border: Border) {
        let most = border.longest_margin(self.raw.dims()[at]);
        if margin > most {
            self.fail(format_args!(
                "with `Border::{border:?}`, axis `{}` in {} can be padded by at most {most} at each end, not by {margin}",
                self.axes[at],
                self.sizes()
            ));
        }
    }

    #[track_caller]
    fn audit_padding(self, at: usize, before: usize, after: usize, new: Option<Axes>) {
        match new {
            None => audit::concatenates(self.op, self.axes[at], [before, self.raw.dims()[at], after]),
            Some(new) if before == 0 => audit::matches(self.axes[at], new.names[0]),
            Some(_) => {}
        }
    }
}

impl Named<'_> {
    /// The parts end to end, each along its own axis. The first is this tensor, which decides the order of the axes.
    #[track_caller]
    pub fn concat<const N: usize>(self, parts: [(Named<'_>, AxisInfo); N]) -> Raw {
        let at = self.sizes().at(parts[0].1);
        for (part, along) in parts {
            part.sizes().sized_at(self.op, along, None);
        }
        for &(other, _) in &parts[1..] {
            self.meet(other, AxisSet::one(at));
        }
        let arranged = parts.map(|(part, along)| {
            let axes = self.axes.iter().enumerate().map(|(i, &axis)| if i == at { along } else { axis });
            part.raw.permute(&axes.map(|axis| part.sizes().at(axis)).collect::<Dims>())
        });
        audit::concatenates(self.op, self.axes[at], arranged.iter().map(|part| part.dims()[at]));
        self.check(Raw::concat(&arranged, at))
    }
}
