//! Lining up the operands of attention.

use super::scores::{Bias, Pairs};
use super::settings::Settings;
use crate::autograd::{Raw, inverse};
use crate::fuse::Expr;
use crate::named::Named;
use crate::shape::axis::{Axes, AxisInfo};
use shapewise_kernels::{AxisSet, Dims};

impl Named<'_> {
    /// A mask or a bias of these queries, once it is checked against them. If they have the keys' axis too, its axis of
    /// that name is the keys'.
    #[track_caller]
    pub fn on_scores<'a>(self, operand: Named<'a>, key_axis: AxisInfo) -> Named<'a> {
        let operand = Named { op: self.op, ..operand };
        self.meet(operand, self.sizes().find(key_axis).into_iter().collect());
        operand
    }

    /// `time` is the queries' axis, if the settings need one.
    #[track_caller]
    pub fn attention(
        self,
        keys: Named<'_>,
        values: Named<'_>,
        [over, along]: [Axes; 2],
        time: Option<Axes>,
        settings: &Settings<'_>,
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
        let rows = match time {
            Some(time) => Some(self.position(time)),
            None => (0..dims.len())
                .filter(|&at| own_time.contains(at) || keys.sizes().find(self.axes[at]).is_none())
                .max_by_key(|&at| dims[at]),
        };
        let batch: Dims = (0..dims.len()).filter(|&at| at != feature && Some(at) != rows).collect();
        let order: Dims = batch.iter().copied().chain(rows).chain([feature]).collect();
        let (n, queries) = (batch.len(), self.raw.permute(&order));
        let queries = if rows.is_some() { queries } else { queries.insert(n, 1) };

        // Where an operand's axes go in `[batch.., tail..]`, given the two of the tail. If those are one, it is the last.
        let positions = |operand: Named<'_>, tail: [Option<AxisInfo>; 2]| -> Dims {
            let find = |&axis: &AxisInfo| {
                let in_tail = tail.iter().rposition(|&own| own == Some(axis)).map(|at| n + at);
                in_tail.or_else(|| batch.iter().position(|&at| self.axes[at] == axis))
            };
            operand
                .axes
                .iter()
                .map(|axis| find(axis).expect("the shape rules have placed this axis"))
                .collect()
        };
        let spread = |operand: Named<'_>, sizes: [usize; 2], tail| {
            let sizes: Dims = batch.iter().map(|&at| dims[at]).chain(sizes).collect();
            Expr::leaf(operand.raw).broadcast(&sizes, &positions(operand, tail)).eval()
        };
        let (count, width) = (keys.raw.dims()[key], dims[feature]);
        let k = self.check(spread(keys, [count, width], [Some(key_axis), Some(self.axes[feature])]));
        let tail = [Some(key_axis), Some(values.axes[value])];
        let v = self.check(spread(values, [count, values.raw.dims()[value]], tail));

        let (tail, mut pairs) = ([rows.map(|at| self.axes[at]), Some(key_axis)], Pairs::default());
        if let Some(mask) = settings.mask {
            let mask = self.on_scores(mask, key_axis);
            keys.meet(mask, AxisSet::EMPTY);
            pairs.mask = Some(self.check(spread(mask, [queries.dims()[n], count], tail)));
        }
        if let Some(bias) = settings.bias {
            let bias = self.on_scores(bias, key_axis);
            keys.meet(bias, AxisSet::EMPTY);
            pairs.bias = Some(Bias::new(bias.raw, &positions(bias, tail), n + 2));
        }
        let weighting = settings.weighting(width, &settings.batch_of(self, &batch));
        let mixed = self.check(queries.attention(&k, &v, &pairs, weighting));
        if rows.is_some() { mixed } else { mixed.select(n, 0) }.permute(&inverse(&order))
    }
}
