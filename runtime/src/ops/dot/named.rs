//! Pairs the axes of a contraction.

use crate::autograd::Raw;
use crate::named::Named;
use crate::shape::axis::{Axes, AxisInfo};
use shapewise_kernels::{AxisSet, MAX_RANK};

impl Named<'_> {
    #[track_caller]
    pub fn dot(self, other: Named<'_>, over: Axes, out: &[AxisInfo]) -> Raw {
        self.meet(other, AxisSet::EMPTY);
        let mut pairs = [(0, 0); MAX_RANK];
        for (pair, (axis, given)) in pairs.iter_mut().zip(over.iter()) {
            *pair = (self.sizes().spanned_at(self.op, axis, given), other.sizes().at(axis));
        }
        let sources = self.sources(other, AxisSet::EMPTY, out);
        let own =
            self.check(self.raw.autocast_dot(other.raw, &pairs[..over.names.len()], &sources[..out.len()]));
        self.summed(own, AxisInfo::groups(over.names), out)
    }
}
