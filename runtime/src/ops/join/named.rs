//! Checks the sizes of the parts of a whole.

use crate::autograd::Raw;
use crate::named::{Named, fail};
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
        self.renamed(self.check(self.raw.pad(&[(at, before, after)], value)), at, new)
    }
}

impl Named<'_> {
    /// This tensor along `own`, followed by `other` along `theirs`.
    #[track_caller]
    pub fn concat(self, other: Named<'_>, own: AxisInfo, theirs: AxisInfo) -> Raw {
        let at = self.sizes().at(own);
        self.meet(other, AxisSet::one(at));
        let order: Dims =
            self.axes.iter().map(|&axis| other.sizes().at(if axis == own { theirs } else { axis })).collect();
        self.check(Raw::concat(&[self.raw.clone(), other.raw.permute(&order)], at))
    }
}
