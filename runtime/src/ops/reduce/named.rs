//! Reduces a chain over named axes.

use crate::autograd::Raw;
use crate::named::{Chain, Sizes, audit, check};
use crate::shape::axis::{Axes, AxisInfo};
use shapewise_kernels::{AxisSet, Reduce};

impl Chain {
    /// Runs the chain into a reduction over the named axes, or over all. The others are `kept`.
    #[track_caller]
    pub(crate) fn reduce(
        self,
        op: &'static str,
        how: Reduce,
        over: Option<Axes>,
        kept: &'static [AxisInfo],
    ) -> Raw {
        let dims = self.expr.shape();
        let sizes = Sizes { axes: self.axes, dims: &dims };
        let over = match over {
            Some(over) => sizes.positions(op, over).iter().copied().collect(),
            None => AxisSet::all(dims.len()),
        };
        // `any` and `all` have an answer for no elements.
        if matches!(op, "max" | "min") {
            sizes.require_elements(op, over);
        }
        let facts = audit::step(op, [&self]);
        let mut raw = check(op, sizes, self.expr.reduce(how, over));
        audit::record_chain(op, &mut raw, kept, facts);
        raw
    }
}
