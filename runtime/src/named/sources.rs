//! Where the axes of a result come from.

use super::Named;
use crate::shape::axis::AxisInfo;
use shapewise_kernels::{AxisSet, MAX_RANK, Source};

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
}

/// A list of sources that lives inline, so that a gradient rule can keep it for free.
#[derive(Clone, Copy)]
pub struct Sources {
    list: [Source; MAX_RANK],
    len: usize,
}

impl Sources {
    /// Each result axis as a position in the left operand, in the right, or in both.
    pub fn new(axes: impl IntoIterator<Item = (Option<usize>, Option<usize>)>) -> Self {
        let narrow = |axis: Option<usize>| axis.map(|axis| axis as u8);
        axes.into_iter().map(|(left, right)| Source { left: narrow(left), right: narrow(right) }).collect()
    }
}

impl FromIterator<Source> for Sources {
    fn from_iter<I: IntoIterator<Item = Source>>(sources: I) -> Self {
        let mut all = Sources { list: [Source { left: None, right: None }; MAX_RANK], len: 0 };
        for source in sources {
            all.list[all.len] = source;
            all.len += 1;
        }
        all
    }
}

impl std::ops::Deref for Sources {
    type Target = [Source];
    fn deref(&self) -> &[Source] {
        &self.list[..self.len]
    }
}
