//! Checks the sizes and the positions of writes to chosen elements.

use super::Destination;
use crate::autograd::Raw;
use crate::fuse::Expr;
use crate::named::{Chain, Named, Sizes, Sources, audit, check, fail, outside_tensor, refusing};
use crate::shape::axis::Axes;
use shapewise_kernels::{AxisSet, Dims, Layout, MAX_RANK, Scalar};

/// What is written at some positions.
pub(super) enum Written<'a> {
    Number(Scalar),
    Tensor(Named<'a>),
}

impl Destination<'_> {
    fn open(&self) -> Layout {
        *self.region.unwrap_or(self.owner.array.layout())
    }

    #[track_caller]
    pub(super) fn write_at(self, axis: Axes, ids: Named<'_>, written: Written<'_>) {
        let (op, axes, region) = (ids.op, self.axes, self.open());
        let (dims, view) = (region.shape(), Raw::from(self.owner.array.view(region)));
        let (sizes, open) = (Sizes { axes, dims: &dims }, Named { op, raw: &view, axes });
        let tensor = if let Written::Tensor(values) = written { Some(values) } else { None };
        let at = open.scattered_along(axis, ids, tensor);

        // The axes of the values as `take` gives them, which is the order of the writes.
        let own = ids.axes.iter().filter(|&&axis| sizes.find(axis).is_none_or(|found| found == at));
        let (mut order, mut rank) = ([axes[at]; MAX_RANK], 0);
        for &axis in axes[..at].iter().chain(own).chain(&axes[at + 1..]) {
            let Some(slot) = order.get_mut(rank) else {
                fail(op, format_args!("{sizes} and {} together have more than {MAX_RANK} axes", ids.sizes()))
            };
            (*slot, rank) = (axis, rank + 1);
        }
        let order = &order[..rank];
        let out: Sources = open.sources(ids, AxisSet::one(at), order)[..rank].iter().copied().collect();
        let (values, shown) = match written {
            Written::Tensor(values) => (values.arranged(order), Chain::leaf(values.raw, values.axes)),
            Written::Number(value) => {
                let len = |&axis| {
                    ids.sizes().find(axis).map_or_else(|| dims[sizes.at(axis)], |at| ids.raw.dims()[at])
                };
                let all = Raw::everywhere(
                    value,
                    view.dtype(),
                    &order.iter().map(len).collect::<Dims>(),
                    view.place(),
                );
                (open.check(all), self.stand_in().number(value, view.dtype()))
            }
        };
        drop(view);

        let write = audit::Write::begin(op, self.owner, &shown);
        let why = move |index| outside_tensor(index, at, Sizes { axes, dims: &dims });
        check(
            op,
            sizes,
            refusing(op, ids.raw.place(), why, || self.owner.put(&region, at, ids.raw, &values, out)),
        );
        self.owner.settle(sizes.groups());
        if let Some(write) = write {
            write.record(self.owner, Some(&region), axes, true);
        }
    }

    /// The owner is the only view of its buffer, so neither the mask nor the value reads that.
    #[track_caller]
    pub(super) fn write_where(self, op: &'static str, mask: Chain, value: Chain) {
        let (region, place) = (self.open(), self.owner.place());
        let sizes = Sizes { axes: self.axes, dims: region.dims() };
        let write = audit::Write::begin(op, self.owner, &value);
        let (mask, value) = (mask.spread(op, sizes, place), value.spread(op, sizes, place));
        let old = match self.owner.is_tracked() || value.is_tracked() {
            true => Expr::leaf(&self.owner.part(&region)),
            false => Expr::overwritten(&self.owner.array.view(region).into()),
        };
        check(op, sizes, self.owner.write(&region, None, mask.select(value, old)));
        self.owner.settle(sizes.groups());
        if let Some(write) = write {
            write.record(self.owner, Some(&region), self.axes, true);
        }
    }
}
