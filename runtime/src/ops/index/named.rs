//! Checks the sizes and the positions of look-ups.

use crate::autograd::Raw;
use crate::named::Named;
use crate::shape::axis::{Axes, AxisInfo};
use shapewise_kernels::{Array, AxisSet};

impl Named<'_> {
    #[track_caller]
    pub fn take(self, axis: Axes, ids: Named<'_>, out: &[AxisInfo]) -> Raw {
        let at = self.position(axis);
        self.meet(ids, AxisSet::one(at));
        let sources = self.sources(ids, AxisSet::one(at), out);
        self.look_up(at, || self.raw.take(at, ids.raw, &sources[..out.len()]))
    }

    #[track_caller]
    pub fn scatter_add(self, axis: Axes, ids: Named<'_>, values: Named<'_>) -> Raw {
        let at = self.position(axis);
        self.meet(ids, AxisSet::one(at));
        self.meet(values, AxisSet::one(at));
        ids.meet(values, AxisSet::EMPTY);
        let sources = self.sources(ids, AxisSet::one(at), values.axes);
        self.look_up(at, || self.raw.scatter_add(at, ids.raw, values.raw, &sources[..values.axes.len()]))
    }

    /// Where a mask along one axis is true. The count decides a size, so the host has to see the mask.
    #[track_caller]
    pub fn nonzero(self, found: Axes) -> Raw {
        let flags: Vec<bool> = self.check(self.raw.array().to_vec());
        let positions: Vec<i64> = (0..).zip(flags).filter_map(|(at, flag)| flag.then_some(at)).collect();
        self.sizes().allow(self.op, found, positions.len());
        let positions = Array::from_vec(&[positions.len()], positions);
        self.check(positions.and_then(|positions| positions.to(self.raw.place()))).into()
    }
}
