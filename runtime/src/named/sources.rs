//! Operations on two tensors that are not element-wise.

use super::Named;
use crate::axis::{Axes, AxisInfo};
use crate::engine::Raw;
use shapewise_kernels::{AxisSet, Dims, MAX_RANK, Source};

impl Named<'_> {
    /// For each axis of a result, where it is here (but never at `except`) and in `other`. Only the first
    /// `out.len()` count.
    #[inline]
    pub fn sources(self, other: Named<'_>, except: AxisSet, out: &[AxisInfo]) -> [Source; MAX_RANK] {
        let mut sources = [Source::default(); MAX_RANK];
        for (source, &axis) in sources.iter_mut().zip(out) {
            let left = self.sizes().find(axis).filter(|&at| !except.contains(at));
            let right = other.sizes().find(axis);
            *source = Source { left: left.map(|at| at as u8), right: right.map(|at| at as u8) };
        }
        sources
    }

    #[track_caller]
    pub fn dot(self, other: Named<'_>, over: Axes, out: &[AxisInfo]) -> Raw {
        self.meet(other, AxisSet::EMPTY);
        let mut pairs = [(0, 0); MAX_RANK];
        for (pair, (axis, given)) in pairs.iter_mut().zip(over.iter()) {
            *pair = (self.sizes().sized_at(self.op, axis, given), other.sizes().at(axis));
        }
        let sources = self.sources(other, AxisSet::EMPTY, out);
        self.check(self.raw.dot(other.raw, &pairs[..over.names.len()], &sources[..out.len()]))
    }

    #[track_caller]
    pub fn take(self, axis: Axes, ids: Named<'_>, out: &[AxisInfo]) -> Raw {
        let at = self.position(axis);
        self.meet(ids, AxisSet::one(at));
        let sources = self.sources(ids, AxisSet::one(at), out);
        self.look_up(at, || self.raw.take(at, ids.raw, &sources[..out.len()]))
    }

    /// This tensor along `own`, followed by `other` along `theirs`.
    #[track_caller]
    pub fn concat(self, other: Named<'_>, own: AxisInfo, theirs: AxisInfo) -> Raw {
        let at = self.sizes().at(own);
        self.meet(other, AxisSet::one(at));
        let order: Dims =
            self.axes.iter().map(|&axis| other.sizes().at(if axis == own { theirs } else { axis })).collect();
        self.check(Raw::concat(&[self.raw.clone(), other.raw.permute(&order)], at))
    }
}
