//! Reduces a chain over named axes.

use crate::autograd::Raw;
use crate::fuse::Expr;
use crate::named::{Chain, Named, Sizes, audit, check};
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
            Some(over) => sizes.spanned(op, over).iter().copied().collect(),
            None => AxisSet::all(dims.len()),
        };
        let collective = sizes.across(op, over);
        // `any` and `all` have an answer for no elements.
        if matches!(op, "max" | "min") {
            let whole = if collective.is_some() { sizes.window(op, "").whole } else { dims };
            Sizes { dims: &whole, ..sizes }.require_elements(op, over);
        }
        let facts = audit::step(op, [&self]);
        let reduced = match collective {
            None => self.expr.reduce(how, over),
            // The parts' own products could overflow where the whole does not.
            Some(_) if how == Reduce::Prod => {
                let factors =
                    Named { op, raw: &check(op, sizes, self.expr.eval()), axes: self.axes }.gathered(over);
                Expr::leaf(&factors).reduce(how, over)
            }
            Some(collective) => self.expr.reduce_across(how, over, &collective),
        };
        let mut raw = check(op, sizes, reduced);
        audit::record_chain(op, &mut raw, kept, facts);
        raw
    }
}
