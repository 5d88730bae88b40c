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

    /// Where the axis of a scatter is, once its operands are found to fit.
    #[track_caller]
    pub fn scattered_along(self, axis: Axes, ids: Named<'_>, values: Option<Named<'_>>) -> usize {
        let at = self.position(axis);
        self.meet(ids, AxisSet::one(at));
        ids.points_into(self.axes[at], self.raw.dims()[at]);
        if let Some(values) = values {
            self.meet(values, AxisSet::one(at));
            ids.meet(values, AxisSet::EMPTY);
        }
        at
    }

    #[track_caller]
    pub fn scatter_add(self, axis: Axes, ids: Named<'_>, values: Named<'_>) -> Raw {
        let at = self.scattered_along(axis, ids, Some(values));
        let sources = self.sources(ids, AxisSet::one(at), values.axes);
        self.look_up(at, || self.raw.scatter_add(at, ids.raw, values.raw, &sources[..values.axes.len()]))
    }

    #[track_caller]
    pub fn take_where(self, mask: Named<'_>, found: Axes) -> Raw {
        self.meet(mask, AxisSet::EMPTY);
        let (listed, at) = self.check(self.raw.as_one_axis(&self.positions(Axes::named(mask.axes))));
        let positions = self.check(kernels::nonzero(mask.raw.array()));
        self.renamed(self.check(listed.take_list(at, &positions.into())), at, Some(found))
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
