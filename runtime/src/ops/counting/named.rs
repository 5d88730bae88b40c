//! Checks the sizes and the positions of counts.

use super::op::Beside;
use crate::autograd::Raw;
use crate::named::{Chain, Named, outside_axis, refuse_new_part};
use crate::shape::axis::{Axes, AxisInfo};
use shapewise_kernels::Dims;

impl Named<'_> {
    #[track_caller]
    pub(super) fn unique(self, over: Axes, found: Axes, beside: Beside) -> (Raw, Option<Raw>) {
        self.require_whole();
        let over = self.positions(over);
        let (slices, at) = self.check(self.raw.as_one_axis(&over));
        let (values, mut other) = self.check(slices.unique(at, beside));
        if beside == Beside::Inverse {
            let dims: Dims = over.iter().map(|&axis| self.raw.dims()[axis]).collect();
            other = self.check(other.map(|inverse| inverse.reshape(&dims)).transpose());
        }
        (self.renamed(values, at, Some(found)), other)
    }

    #[track_caller]
    pub(super) fn bincount(self, over: Axes, bins: Axes, weights: Option<Chain>) -> Raw {
        let groups = AxisInfo::groups(over.names);
        let (over, name, len) = (self.spanned_set(over), bins.names[0], bins.dims()[0]);
        if name.is_sharded() {
            refuse_new_part(self.op, name);
        }
        self.points_into(name, len);
        #[allow(clippy::manual_map, reason = "a closure would lose the caller's line")]
        let weights = match weights {
            Some(weights) => Some(self.check(weights.spread(self.op, self.sizes(), self.raw.place()).eval())),
            None => None,
        };
        let counts = self.refusing(
            move |index, _| outside_axis(index, name, len),
            || self.raw.bincount(over, len, weights),
        );
        self.summed(counts, groups, &[])
    }
}
