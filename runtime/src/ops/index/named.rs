//! Checks the sizes and the positions of look-ups.

use crate::autograd::Raw;
use crate::named::Named;
use crate::shape::axis::{Axes, AxisInfo};
use shapewise_kernels::{self as kernels, AxisSet};

impl Named<'_> {
    #[track_caller]
    pub fn take(self, axis: Axes, ids: Named<'_>, out: &[AxisInfo]) -> Raw {
        let at = self.position(axis);
        self.meet(ids, AxisSet::one(at));
        ids.points_into(self.axes[at], self.raw.dims()[at]);
        let sources = self.sources(ids, AxisSet::one(at), out);
        self.look_up(at, || self.raw.take(at, ids.raw, &sources[..out.len()]))
    }

    #[track_caller]
    pub fn scatter_add(self, axis: Axes, ids: Named<'_>, values: Named<'_>) -> Raw {
        let at = self.position(axis);
        self.meet(ids, AxisSet::one(at));
        ids.points_into(self.axes[at], self.raw.dims()[at]);
        self.meet(values, AxisSet::one(at));
        ids.meet(values, AxisSet::EMPTY);
        let sources = self.sources(ids, AxisSet::one(at), values.axes);
        self.look_up(at, || self.raw.scatter_add(at, ids.raw, values.raw, &sources[..values.axes.len()]))
    }

    /// Where a mask along one axis is true. The count decides a size, so the host has to see the mask.
    #[track_caller]
    pub fn nonzero(self, found: Axes) -> Raw {
        let positions = self.check(kernels::nonzero(self.raw.array()));
        self.sizes().allow(self.op, found, positions.dims()[0]);
        self.finds_positions(&[0]);
        positions.into()
    }
}
