//! Checks the sizes and the positions of look-ups.

use crate::autograd::Raw;
use crate::fuse::Expr;
use crate::named::{Named, outside_axis};
use crate::shape::axis::{Axes, AxisInfo};
use shapewise_kernels::{self as kernels, AxisSet, Binary, DType, Dims, Scalar, Source};

impl Named<'_> {
    #[track_caller]
    pub fn take(self, axis: Axes, ids: Named<'_>, out: &[AxisInfo]) -> Raw {
        let at = self.spanned(axis)[0];
        self.meet(ids, AxisSet::one(at));
        if self.axes[at].is_sharded() && ids.axes.contains(&self.axes[at]) {
            self.sizes().refuse_part(self.op, self.axes[at]);
        }
        let sources = self.sources(ids, AxisSet::one(at), out);
        if self.across(AxisSet::one(at)).is_some() {
            return self.take_across(at, ids, &sources[..out.len()], out);
        }
        ids.points_into(self.axes[at], self.raw.dims()[at]);
        self.look_up(at, || self.raw.take(at, ids.raw, &sources[..out.len()]))
    }

    /// Each process looks up the positions that it holds, and gives zeros for the others.
    #[track_caller]
    fn take_across(self, at: usize, ids: Named<'_>, sources: &[Source], out: &[AxisInfo]) -> Raw {
        let (part, dtype) = (self.sizes().window(self.op, ""), self.raw.dtype());
        let (axis, start, own, len) = (self.axes[at], part.starts[at], part.dims[at], part.whole[at]);
        ids.points_into(axis, len);
        let terms = self.refusing(
            move |index, _| outside_axis(index, axis, len),
            || {
                kernels::require_indices(ids.raw.array(), len)?;
                let local = Expr::leaf(ids.raw).cast(DType::I64) - start as f64;
                let is_before = local.clone().with(Binary::Lt, 0.0);
                let is_elsewhere = is_before.binary(Binary::Or, local.clone().with(Binary::Ge, own as f64));
                let table = self.raw.pad(&[(at, 0, usize::from(own == 0))], Scalar::Int(0))?;
                let found =
                    table.take_trusted(at, &local.fill_where(is_elsewhere.clone(), 0.0).eval()?, sources)?;
                let place =
                    |axis| out.iter().position(|own| own == axis).expect("the result has the ids' axes");
                let is_elsewhere =
                    is_elsewhere.broadcast(found.dims(), &ids.axes.iter().map(place).collect::<Dims>());
                let summable = if matches!(dtype, DType::U8 | DType::Bool) { DType::I32 } else { dtype };
                Expr::leaf(&found).cast(summable).fill_where(is_elsewhere, 0.0).eval()
            },
        );
        self.check(self.summed(terms, axis.group, out).cast(dtype))
    }

    /// Where the axis of a scatter is, once its operands are found to fit.
    #[track_caller]
    pub fn scattered_along(self, axis: Axes, ids: Named<'_>, values: Option<Named<'_>>) -> usize {
        // What other processes write would not arrive.
        if let Some(&own) = ids.axes.iter().find(|axis| axis.is_sharded() && !self.axes.contains(axis)) {
            ids.sizes().refuse_part(self.op, own);
        }
        self.added_along(axis, ids, values)
    }

    #[track_caller]
    fn added_along(self, axis: Axes, ids: Named<'_>, values: Option<Named<'_>>) -> usize {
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
        let at = self.added_along(axis, ids, Some(values));
        let sources = &self.sources(ids, AxisSet::one(at), values.axes)[..values.axes.len()];
        let others = ids.sizes().groups() - self.sizes().groups();
        if others.is_empty() {
            return self.look_up(at, || self.raw.scatter_add(at, ids.raw, values.raw, sources));
        }
        let zeros = self.check(self.raw.zeros_like().and_then(|zeros| zeros.wide().eval()));
        let terms = self.look_up(at, || zeros.scatter_add(at, ids.raw, &values.raw.wide().eval()?, sources));
        let added = Expr::leaf(&values.summed(terms, others, self.axes));
        self.check((self.raw.wide() + added).cast(self.raw.dtype()).eval())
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
