//! Lining up the operands of attention.

use crate::autograd::{Raw, inverse};
use crate::fuse::Expr;
use crate::named::Named;
use crate::shape::axis::{Axes, AxisInfo};
use shapewise_kernels::{AxisSet, Dims};

/// Which keys a query may see.
#[derive(Clone, Copy)]
pub(crate) enum Visible<'a> {
    All,
    /// Those up to its own place along this axis.
    Earlier(Axes),
    Where(Named<'a>),
}

impl Named<'_> {
    #[track_caller]
    pub fn attention(
        self,
        keys: Named<'_>,
        values: Named<'_>,
        over: Axes,
        along: Axes,
        visible: Visible<'_>,
    ) -> Raw {
        let (feature, key) = (self.position(over), keys.position(along));
        let key_axis = keys.axes[key];
        // Queries may use the keys' name for their own time axis, with another size.
        let own_time: AxisSet = self.sizes().find(key_axis).into_iter().collect();
        self.meet(keys, own_time);
        let value = (0..values.axes.len())
            .find(|&at| values.axes[at] == self.axes[feature] || keys.sizes().find(values.axes[at]).is_none())
            .expect("the shape rules have found the values' own axis");
        values.meet(keys, AxisSet::one(value));

        // Any axis that only the queries have can be the kernel's rows; the longest makes the best tiles.
        let dims = self.raw.dims();
        let rows = match visible {
            Visible::Earlier(time) => Some(self.position(time)),
            _ => (0..dims.len())
                .filter(|&at| own_time.contains(at) || keys.sizes().find(self.axes[at]).is_none())
                .max_by_key(|&at| dims[at]),
        };
        let batch: Dims = (0..dims.len()).filter(|&at| at != feature && Some(at) != rows).collect();
        let order: Dims = batch.iter().copied().chain(rows).chain([feature]).collect();
        let (n, queries) = (batch.len(), self.raw.permute(&order));
        let queries = if rows.is_some() { queries } else { queries.insert(n, 1) };

        // A view as `[batch.., tail..]`, in which `place` puts the axes that are not batch axes.
        let spread = |operand: Named<'_>, tail: [usize; 2], place: &dyn Fn(AxisInfo) -> Option<usize>| {
            let sizes: Dims = batch.iter().map(|&at| dims[at]).chain(tail).collect();
            let find = |axis| {
                place(axis).map(|at| n + at).or_else(|| batch.iter().position(|&at| self.axes[at] == axis))
            };
            let positions: Dims = operand
                .axes
                .iter()
                .map(|&axis| find(axis).expect("the shape rules have placed this axis"))
                .collect();
            Expr::leaf(operand.raw).broadcast(&sizes, &positions).eval()
        };
        let (count, width) = (keys.raw.dims()[key], dims[feature]);
        let among = |axes: [Option<AxisInfo>; 2]| move |axis| axes.iter().position(|&own| own == Some(axis));
        let k = self.check(spread(keys, [count, width], &among([Some(key_axis), Some(self.axes[feature])])));
        let v = self.check(spread(
            values,
            [count, values.raw.dims()[value]],
            &among([Some(key_axis), Some(values.axes[value])]),
        ));
        let mask = match visible {
            Visible::Where(mask) => {
                self.meet(mask, AxisSet::EMPTY);
                keys.meet(mask, AxisSet::EMPTY);
                let tail = among([rows.map(|at| self.axes[at]), Some(key_axis)]);
                Some(self.check(spread(mask, [queries.dims()[n], count], &tail)))
            }
            _ => None,
        };

        let (causal, scale) = (matches!(visible, Visible::Earlier(_)), (width.max(1) as f64).sqrt().recip());
        let mixed = self.check(queries.attention(&k, &v, mask.as_ref(), causal, scale));
        if rows.is_some() { mixed } else { mixed.select(n, 0) }.permute(&inverse(&order))
    }
}
