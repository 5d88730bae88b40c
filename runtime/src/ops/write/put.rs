//! Writing at positions that are given by data, in place and by position.

use crate::autograd::{InputSet, Op, Raw, Saved, Saves, Sink, record};
use crate::fuse::{Expr, own_in_layout};
use crate::named::Sources;
use crate::ops::scatter::targets::Targets;
use shapewise_kernels::{self as kernels, Layout, Pick, Result, Scalar};

impl Raw {
    /// Writes `values` where [`Raw::take`] would read them in a region of this value, as for [`Raw::write`]. The last
    /// write to a position stays, so `out` must list the axes that only `ids` has in their order.
    pub(super) fn put(
        &mut self,
        region: &Layout,
        axis: usize,
        ids: &Raw,
        values: &Raw,
        out: Sources,
    ) -> Result<()> {
        let layout = *self.array.layout();
        own_in_layout(self, &layout)?;
        // A view would be a second handle to the buffer, which could then not be written.
        self.array.set_layout(*region);
        let written =
            kernels::scatter_pick(&mut self.array, axis, &ids.array, &values.array, &out, Pick::Last);
        self.array.set_layout(layout);
        written?;
        if self.is_tracked() || values.is_tracked() {
            let op = Put { part: (*region != layout).then_some((layout, *region)), axis, out };
            *self = record(op, &[&*self, ids, values], self.array.clone());
        }
        Ok(())
    }
}

/// The whole, the positions and the values. It saves only the positions.
struct Put {
    /// The layout of the whole and the region, unless all of it was open to the write.
    part: Option<(Layout, Layout)>,
    axis: usize,
    out: Sources,
}

impl Op for Put {
    fn saves(&self, _: InputSet) -> Saves {
        Saves::inputs([1])
    }

    fn vjp(&self, saved: &Saved<'_>, mut upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        let (&Self { part, axis, out }, ids, values) = (self, saved.input(1), saved.outline(2));
        if let Some((layout, _)) = &part {
            own_in_layout(&mut upstream, layout)?;
        }
        sink.add_with(2, || {
            let open = part.map_or_else(|| upstream.clone(), |(_, region)| upstream.part(&region));
            let picked = open.take_trusted(axis, &ids, &out)?;
            if picked.count() == 0 {
                return Ok(picked);
            }
            let is_last = Targets::new(open.dims(), axis, &ids, &out).is_last(&values.dims)?;
            is_last.select(Expr::leaf(&picked), Expr::leaf(&picked).number(0.0)).eval()
        })?;
        sink.add_with(0, || {
            upstream.make_writable()?;
            let region = part.map_or(*upstream.array.layout(), |(_, region)| region);
            let zeros = Raw::everywhere(Scalar::Int(0), upstream.dtype(), &values.dims, values.place)?;
            kernels::trusting_indices(values.place, || upstream.put(&region, axis, &ids, &zeros, out))?;
            Ok(upstream)
        })
    }
}
