//! Checks the sizes of a search.

use crate::autograd::Raw;
use crate::named::Named;
use crate::shape::axis::{Axes, AxisInfo};
use shapewise_kernels::{self as kernels, AxisSet};

impl Named<'_> {
    #[track_caller]
    pub fn search(self, axis: Axes, values: Named<'_>, out: &[AxisInfo], right: bool) -> Raw {
        let at = self.position(axis);
        self.meet(values, AxisSet::one(at));
        let sources = &self.sources(values, AxisSet::one(at), out)[..out.len()];
        self.check(kernels::search_sorted(&self.raw.array, at, &values.raw.array, sources, right)).into()
    }
}
