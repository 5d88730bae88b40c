//! What the names say about sharded axes: where this process's part lies, who holds the others, and what is refused.
//!
//! An operation refuses a sharded axis unless it says otherwise: `positions` does so for an argument, and `gives` for a
//! result that gains or loses one.

use super::{Named, Sizes, check, fail};
use crate::autograd::{Collective, Raw};
use crate::shape::axis::{Axes, AxisInfo, write_shape};
use shapewise_kernels::processes::{self, Groups};
use shapewise_kernels::{Array, AxisSet, Dims, Result};
use std::fmt::{self, Display};
use std::ops::Range;
use std::panic::Location;

/// Where this process's part of a tensor lies in the whole.
#[derive(Clone, Copy)]
pub(crate) struct Window {
    pub whole: Dims,
    pub starts: Dims,
    pub dims: Dims,
}

/// Describes a collective in words that are the same on all processes if they agree.
#[track_caller]
pub(crate) fn describe(op: &str, detail: impl Display) -> String {
    format!("`{op}`{detail}, in {}", Location::caller())
}

impl Window {
    /// All of a tensor.
    pub fn all(dims: &[usize]) -> Self {
        Self { whole: dims.into(), starts: Dims::filled(0, dims.len()), dims: dims.into() }
    }

    /// Asks the other processes where a part with these axes and sizes lies.
    pub fn find(what: &str, axes: &[AxisInfo], dims: &[usize]) -> Result<Self> {
        let mut window = Self::all(dims);
        for (at, axis) in axes.iter().enumerate().filter(|(_, axis)| axis.is_sharded()) {
            let lens = processes::exchange(axis.group, what, dims[at] as u64)?;
            let total =
                |lens: &[u64]| lens.iter().fold(0, |all: usize, &len| all.saturating_add(len as usize));
            (window.starts[at], window.whole[at]) = (total(&lens[..axis.group.rank()]), total(&lens));
        }
        Ok(window)
    }

    /// The part of a new tensor. The processes check that they give it the same sizes, and the same `note`.
    #[track_caller]
    pub fn of_new(op: &str, shape: Axes, note: impl Display) -> Self {
        let whole = shape.whole_dims();
        if AxisInfo::groups(shape.names).active().is_empty() {
            return Self::all(&whole);
        }
        let own = shape.dims();
        let sizes = Sizes { axes: shape.names, dims: &own };
        let what = describe(op, format_args!(" of {}{note}", Sizes { dims: &whole, ..sizes }));
        let window = check(op, sizes, Self::find(&what, sizes.axes, sizes.dims));
        if window.whole != whole {
            fail(
                op,
                format_args!(
                    "the processes' parts of {shape} add up to {}",
                    Sizes { dims: &window.whole, ..sizes }
                ),
            );
        }
        window
    }

    /// The same part of a tensor that lacks this axis.
    pub fn without(mut self, axis: usize) -> Self {
        for dims in [&mut self.whole, &mut self.starts, &mut self.dims] {
            dims.remove(axis);
        }
        self
    }

    /// The same part of these axes.
    pub fn arranged(&self, axes: &[usize]) -> Self {
        let [whole, starts, dims] =
            [self.whole, self.starts, self.dims].map(|of| axes.iter().map(|&at| of[at]).collect());
        Self { whole, starts, dims }
    }

    /// With one more axis, of which this process has `own`.
    pub fn followed_by(mut self, own: Range<usize>, whole: usize) -> Self {
        self.whole.push(whole);
        self.starts.push(own.start);
        self.dims.push(own.len());
        self
    }

    pub fn is_all(&self) -> bool {
        self.dims == self.whole
    }

    /// This part of the whole, as a view.
    pub fn view(&self, whole: &Array) -> Array {
        let cut = |layout: shapewise_kernels::Layout, at| layout.slice(at, self.starts[at], self.dims[at], 1);
        whole.view((0..self.dims.len()).fold(*whole.layout(), cut))
    }

    /// This part of the whole, which does not keep the rest alive.
    pub fn cut(&self, whole: Array) -> Result<Array> {
        if self.is_all() { Ok(whole) } else { self.view(&whole).copy() }
    }
}

impl Sizes<'_> {
    /// The groups of several processes across which these axes are sharded.
    #[inline]
    pub fn groups(self) -> Groups {
        AxisInfo::groups(self.axes).active()
    }

    /// These sizes, but for those that differ from process to process.
    fn shared(self) -> impl Display {
        fmt::from_fn(move |f| {
            write_shape(f, self.iter().map(|(axis, len)| (axis, (!axis.is_sharded()).then_some(len))))
        })
    }

    /// The collective that an operation over some axes needs, if several processes hold those.
    #[track_caller]
    #[inline]
    pub fn across(self, op: &str, over: AxisSet) -> Option<Collective> {
        self.across_groups(op, over.iter().fold(Groups::NONE, |all, at| all | self.axes[at].group))
    }

    #[track_caller]
    #[inline]
    pub fn across_groups(self, op: &str, groups: Groups) -> Option<Collective> {
        let across = groups.active();
        if across.is_empty() {
            return None;
        }
        let what = describe(op, format_args!(" of {}", self.shared())).into();
        Some(Collective { what, across, varies: self.groups() | across })
    }

    /// Asks the other processes where this part lies. They check that they give the same `note`.
    #[track_caller]
    pub fn window(self, op: &str, note: impl Display) -> Window {
        if self.groups().is_empty() {
            return Window::all(self.dims);
        }
        check(
            op,
            self,
            Window::find(&describe(op, format_args!(" of {}{note}", self.shared())), self.axes, self.dims),
        )
    }

    /// The size of the whole axis at `at`.
    #[track_caller]
    #[inline]
    pub fn whole_len(self, op: &str, at: usize) -> usize {
        match (self.across(op, AxisSet::one(at)), self.axes[at].fixed) {
            (None, _) => self.dims[at],
            (Some(_), Some(len)) => len,
            (Some(collective), None) => check(op, self, collective.total(self.dims[at])),
        }
    }

    /// As [`positions`](Self::positions), for an operation that is right on sharded axes.
    #[track_caller]
    pub fn spanned(self, op: &str, axes: Axes) -> Dims {
        let mut positions = Dims::new();
        for (axis, given) in axes.iter() {
            positions.push(self.spanned_at(op, axis, given));
        }
        positions
    }

    /// Refuses any sharded axis, on one process too.
    #[track_caller]
    #[inline]
    pub fn require_whole(self, op: &str) {
        if let Some(&axis) = self.axes.iter().find(|axis| axis.is_sharded()) {
            self.refuse_part(op, axis);
        }
    }

    #[cold]
    #[track_caller]
    pub fn refuse_part(self, op: &str, axis: AxisInfo) -> ! {
        let whole = axis.unsharded();
        fail(
            op,
            format_args!(
                "it needs all of `{whole}`, but {self} has only this process's part; `all_gather` it first"
            ),
        )
    }

    /// Refuses a result that has a sharded axis which this operand lacks, or the reverse.
    #[track_caller]
    pub fn require_same_parts(self, op: &str, result: &[AxisInfo]) {
        if let Some(&lost) = self.axes.iter().find(|axis| axis.is_sharded() && !result.contains(axis)) {
            self.refuse_part(op, lost);
        }
        if let Some(&new) = result.iter().find(|axis| axis.is_sharded() && !self.axes.contains(axis)) {
            refuse_new_part(op, new);
        }
    }

    /// Refuses two axes of one group: a process would hold only the positions on their diagonal.
    #[track_caller]
    #[inline]
    pub fn require_separate_groups(self, op: &str, other: &[AxisInfo]) {
        for theirs in other.iter().filter(|axis| axis.is_sharded()) {
            if let Some(own) = self.axes.iter().find(|own| own.group.overlaps(theirs.group) && *own != theirs)
            {
                refuse_pair(op, own, theirs);
            }
        }
    }
}

#[cold]
#[track_caller]
pub(crate) fn refuse_pair(op: &str, first: impl Display, second: impl Display) -> ! {
    fail(
        op,
        format_args!(
            "`{first}` and `{second}` are sharded across the same processes, so no process has all their pairs; \
             leave one whole, or shard one across `Outer` and the other across `Inner`"
        ),
    )
}

#[cold]
#[track_caller]
pub(crate) fn refuse_new_part(op: &str, axis: AxisInfo) -> ! {
    let whole = axis.unsharded();
    fail(
        op,
        format_args!(
            "it cannot give the sharded axis `{axis}`; let it give all of `{whole}`, and `shard` that"
        ),
    )
}

impl Named<'_> {
    #[track_caller]
    pub fn spanned(self, axes: Axes) -> Dims {
        self.sizes().spanned(self.op, axes)
    }

    #[track_caller]
    pub fn spanned_set(self, axes: Axes) -> AxisSet {
        self.spanned(axes).iter().copied().collect()
    }

    #[track_caller]
    #[inline]
    pub fn across(self, over: AxisSet) -> Option<Collective> {
        self.sizes().across(self.op, over)
    }

    /// Adds up the processes' terms of a result with the axes `out`, for which axes of these groups were summed.
    #[track_caller]
    #[inline]
    pub fn summed(self, terms: Raw, groups: Groups, out: &[AxisInfo]) -> Raw {
        let Some(collective) = self.sizes().across_groups(self.op, groups) else { return terms };
        let varies = collective.varies | AxisInfo::groups(out).active();
        self.check(terms.summed_across(&Collective { varies, ..collective }))
    }

    #[track_caller]
    #[inline]
    pub fn require_whole(self) {
        self.sizes().require_whole(self.op);
    }
}
