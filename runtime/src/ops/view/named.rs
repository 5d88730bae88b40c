//! Views of one tensor.

use crate::autograd::Raw;
use crate::named::{Named, Sizes, Window, audit, fail, refuse_new_part};
use crate::shape::axis::{Axes, AxisInfo};
use shapewise_kernels::{Dims, Layout};
use std::ops::{Bound, RangeBounds};

/// A range of any of Rust's kinds.
#[derive(Clone, Copy)]
pub(crate) struct Span(Bound<usize>, Bound<usize>);

impl Span {
    pub fn of(range: &impl RangeBounds<usize>) -> Self {
        Self(range.start_bound().cloned(), range.end_bound().cloned())
    }
}

impl Sizes<'_> {
    /// The position of `axis`, once `index` is known to lie on it.
    #[track_caller]
    pub fn index(self, op: &str, axis: Axes, index: usize) -> usize {
        let at = self.positions(op, axis)[0];
        if index >= self.dims[at] {
            fail(op, format_args!("index {index} is past the end of axis `{}` in {self}", self.axes[at]));
        }
        at
    }

    /// The position of `axis`, and the start and length of a range that lies on it.
    #[track_caller]
    pub fn range(self, op: &'static str, axis: Axes, Span(start, end): Span) -> (usize, usize, usize) {
        let at = self.positions(op, axis)[0];
        // In 128 bits, `..=usize::MAX` is out of range and not an overflow.
        let start = match start {
            Bound::Included(start) => start as u128,
            Bound::Excluded(start) => start as u128 + 1,
            Bound::Unbounded => 0,
        };
        let end = match end {
            Bound::Included(end) => end as u128 + 1,
            Bound::Excluded(end) => end as u128,
            Bound::Unbounded => self.dims[at] as u128,
        };
        if start > end || end > self.dims[at] as u128 {
            fail(
                op,
                format_args!("the range {start}..{end} does not lie on axis `{}` in {self}", self.axes[at]),
            );
        }
        audit::slices(op, self.axes[at], self.dims[at], start as usize..end as usize);
        (at, start as usize, (end - start) as usize)
    }

    /// Checks that a new axis, which may have a size of its own, can have the size `len`.
    #[track_caller]
    pub fn allow(self, op: &str, new: Axes, len: usize) {
        if new.names[0].is_sharded() {
            refuse_new_part(op, new.names[0]);
        }
        self.allow_whole(op, new, len);
    }

    #[track_caller]
    fn allow_whole(self, op: &str, new: Axes, len: usize) {
        if let Some((axis, Some(size))) = new.wholes().next()
            && size != len
        {
            fail(op, format_args!("axis `{axis}` has size {size}, but from {self} it would get {len}"));
        }
    }

    /// The position of the sum `whole`, and the start and length of one of its `parts`.
    #[track_caller]
    pub fn part(self, op: &str, whole: Axes, parts: &[AxisInfo], part: Axes) -> (usize, usize, usize) {
        let at = self.positions(op, whole)[0];
        let (wanted, given) = part.iter().next().expect("a part is one axis");
        let (name, total) = (self.axes[at], self.dims[at]);
        let index =
            parts.iter().position(|&axis| axis == wanted).expect("the shape rules have found this part");
        let sum = |axes: &[AxisInfo]| axes.iter().try_fold(0usize, |sum, axis| sum.checked_add(axis.fixed?));
        let (before, after) = (sum(&parts[..index]), sum(&parts[index + 1..]));
        let rest = |a: usize, b: usize| total.checked_sub(a)?.checked_sub(b);
        let placed = match (before, given, after) {
            (Some(before), Some(len), Some(after)) => {
                rest(before, after).filter(|&room| room == len).map(|_| (before, len))
            }
            (Some(before), Some(len), None) => rest(before, len).map(|_| (before, len)),
            (Some(before), None, Some(after)) => rest(before, after).map(|len| (before, len)),
            (None, Some(len), Some(after)) => rest(len, after).map(|before| (before, len)),
            _ => fail(
                op,
                format_args!(
                    "run-time parts leave it open where `{wanted}` lies on `{name}` in {self}; \
                     give the size of a first or last part with `{wanted}::of(n)`, or use `slice_as`"
                ),
            ),
        };
        match placed {
            Some((start, len)) => {
                if start == 0 {
                    audit::matches(name, wanted);
                }
                (at, start, len)
            }
            None => fail(
                op,
                format_args!("the parts of `{name}`, with {part}, do not add up to its size in {self}"),
            ),
        }
    }

    /// The sizes after `whole` is split into `parts`, of which one may have no size yet.
    #[track_caller]
    pub fn split(self, op: &str, whole: Axes, parts: Axes) -> Dims {
        let at = self.spanned(op, whole)[0];
        self.require_first_part(op, self.axes[at], parts.names, true);
        let (name, total) = (self.axes[at], self.whole_len(op, at));
        let known = parts.wholes().filter_map(|(_, size)| size).try_fold(1usize, usize::checked_mul);
        let inferred = match (parts.wholes().filter(|(_, size)| size.is_none()).count(), known) {
            (0, Some(known)) if known == total => 0,
            (1, Some(known)) if known != 0 && total % known == 0 => total / known,
            (1, Some(0)) | (2.., _) => fail(
                op,
                format_args!(
                    "the sizes of {parts} cannot be inferred from `{name}` in {self}; give them with `of`"
                ),
            ),
            _ => fail(op, format_args!("axis `{name}` in {self} does not divide into {parts}")),
        };
        let mut sizes: Dims = parts.wholes().map(|(_, size)| size.unwrap_or(inferred)).collect();
        if name.is_sharded() {
            let (own, row) =
                (self.dims[at], sizes[1..].iter().fold(1, |row: usize, &len| row.saturating_mul(len)));
            if !own.is_multiple_of(row) {
                fail(
                    op,
                    format_args!(
                        "this process's part of `{name}` in {self} ends inside a row of {row}; declare the size of `{}`, \
                         or those of the later parts, so that it is cut between rows",
                        parts.names[0].unsharded()
                    ),
                );
            }
            sizes[0] = own.checked_div(row).unwrap_or_else(|| parts.names[0].part_of(sizes[0]));
        } else {
            audit::splits(name, total, sizes.iter().copied());
        }
        self.dims[..at].iter().chain(sizes.iter()).chain(&self.dims[at + 1..]).copied().collect()
    }

    /// A new name must be sharded as the old one is.
    #[track_caller]
    fn require_group(self, op: &str, old: AxisInfo, new: AxisInfo) {
        match old.group == new.group {
            true => {}
            false if old.is_sharded() => self.refuse_part(op, old),
            false => refuse_new_part(op, new),
        }
    }

    /// A process's part of a product is in one piece only if it is a part of the first factor.
    #[track_caller]
    fn require_first_part(self, op: &str, whole: AxisInfo, parts: &[AxisInfo], splits: bool) {
        if let Some(later) = parts[1..].iter().find(|axis| axis.is_sharded()) {
            fail(
                op,
                format_args!(
                    "only the first factor of `{whole}` can be sharded, and `{later}` is a later one"
                ),
            );
        }
        if splits { self.require_group(op, whole, parts[0]) } else { self.require_group(op, parts[0], whole) }
    }
}

impl Named<'_> {
    #[track_caller]
    pub fn select(self, axis: Axes, index: usize) -> Raw {
        self.raw.select(self.sizes().index(self.op, axis, index), index)
    }

    /// A range of `axis`, which becomes the axis `piece` if that is given.
    #[track_caller]
    pub fn slice(self, axis: Axes, range: Span, piece: Option<Axes>) -> Raw {
        let (at, start, len) = self.sizes().range(self.op, axis, range);
        if let Some(piece) = piece {
            self.sizes().allow(self.op, piece, len);
            if start == 0 {
                audit::matches(self.axes[at], piece.names[0]);
            }
        }
        self.raw.slice(at, start, len, 1)
    }

    #[track_caller]
    pub fn rename(self, from: Axes, to: Axes) -> Raw {
        let (at, new) = (self.spanned(from)[0], to.names[0]);
        self.sizes().require_group(self.op, self.axes[at], new);
        if let Some((_, Some(_))) = to.wholes().next() {
            self.sizes().allow_whole(self.op, to, self.sizes().whole_len(self.op, at));
        }
        audit::matches(from.names[0], to.names[0]);
        self.raw.clone()
    }

    #[track_caller]
    pub fn swap(self, both: Axes) -> Raw {
        let [a, b] = self.square(both);
        let mut order: Dims = (0..self.axes.len()).collect();
        order.swap(a, b);
        self.raw.permute(&order)
    }

    /// New axes in front, along which everything repeats.
    #[track_caller]
    pub fn expand(self, new: Axes) -> Raw {
        if !AxisInfo::groups(new.names).is_empty() {
            Window::of_new(self.op, new, "");
        }
        let dims: Dims = new.dims().iter().chain(self.raw.dims()).copied().collect();
        // The view takes no memory, but its element count must still be a `usize`.
        self.check(Layout::contiguous(&dims));
        new.dims().iter().rev().fold(self.raw.clone(), |raw, &len| raw.insert(0, len))
    }

    #[track_caller]
    pub fn split(self, whole: Axes, parts: Axes) -> Raw {
        self.check(self.raw.reshape(&self.sizes().split(self.op, whole, parts)))
    }

    /// A view with `parts` side by side where the earliest stood, and the sizes once they are one axis.
    #[track_caller]
    pub fn gather_parts(self, parts: Axes, whole: Axes) -> (Raw, Dims) {
        let (positions, dims) = (self.spanned(parts), self.raw.dims());
        self.sizes().require_first_part(self.op, whole.names[0], parts.names, false);
        let earliest = positions.iter().copied().min().expect("a product has parts");
        let later = || (earliest..dims.len()).filter(|at| !positions.contains(at));
        let len = self.product(positions.iter().map(|&at| dims[at]));
        if !whole.names[0].is_sharded() {
            self.sizes().allow(self.op, whole, len);
            audit::merges(whole.names[0], len, positions.iter().map(|&at| dims[at]));
        } else if let Some((_, Some(_))) = whole.wholes().next() {
            let rows = self.sizes().whole_len(self.op, positions[0]);
            let all = self.product(positions[1..].iter().map(|&at| dims[at]).chain([rows]));
            self.sizes().allow_whole(self.op, whole, all);
        }
        let order: Dims = (0..earliest).chain(positions.iter().copied()).chain(later()).collect();
        let merged =
            dims[..earliest].iter().copied().chain([len]).chain(later().map(|at| dims[at])).collect();
        (self.raw.permute(&order), merged)
    }

    /// `[Rest, over..]` with all other axes folded into `Rest`, and the sizes of those.
    #[track_caller]
    pub fn fold(self, over: Axes) -> (Raw, Dims) {
        let (positions, dims) = (self.spanned(over), self.raw.dims());
        let kept: Dims = (0..dims.len()).filter(|at| !positions.contains(at)).collect();
        let kept_dims: Dims = kept.iter().map(|&at| dims[at]).collect();
        let order: Dims = kept.iter().chain(&*positions).copied().collect();
        let rest = self.product(kept_dims.iter().copied());
        let folded: Dims = [rest].into_iter().chain(positions.iter().map(|&at| dims[at])).collect();
        (self.check(self.raw.permute(&order).reshape(&folded)), kept_dims)
    }

    /// Undoes [`fold`](Self::fold) on a result, wherever that has its `rest`.
    #[track_caller]
    pub fn unfold(self, rest: AxisInfo, kept: &[usize]) -> Raw {
        let (at, rows) = (self.sizes().at(rest), self.product(kept.iter().copied()));
        if self.raw.dims()[at] != rows {
            self.fail(format_args!(
                "the function was given `Rest` with size {rows}, but returned {}",
                self.sizes()
            ));
        }
        let front = self.raw.move_axis(at, 0);
        self.check(front.reshape(&kept.iter().chain(&front.dims()[1..]).copied().collect::<Dims>()))
    }

    /// Only an empty tensor can have sizes whose product overflows.
    #[track_caller]
    fn product(self, mut sizes: impl Iterator<Item = usize>) -> usize {
        self.check(sizes.try_fold(1usize, usize::checked_mul).ok_or(shapewise_kernels::Error::TooLarge))
    }
}

impl Named<'_> {
    /// `result`, once its size at `at` suits the new axis, if there is one.
    #[track_caller]
    pub fn renamed(self, result: Raw, at: usize, new: Option<Axes>) -> Raw {
        if let Some(new) = new {
            self.sizes().allow(self.op, new, result.dims()[at]);
        }
        result
    }

    #[track_caller]
    pub fn step_by(self, axis: Axes, step: usize, new: Option<Axes>) -> Raw {
        let at = self.position(axis);
        if step == 0 {
            self.fail("the step must be at least 1");
        }
        self.renamed(self.raw.slice(at, 0, self.raw.dims()[at].div_ceil(step), step), at, new)
    }

    #[track_caller]
    pub fn windows(self, axis: Axes, step: usize, which: Axes, within: Axes) -> Raw {
        let (at, size) = (self.position(axis), within.dims()[0]);
        if step == 0 || size == 0 {
            self.fail(format_args!(
                "the step, {step}, and the size of the window, {within}, must be at least 1"
            ));
        }
        let windows = self.raw.windows(at, size, step, 1);
        // The view takes no memory, but its element count must still be a `usize`.
        self.check(Layout::contiguous(windows.dims()));
        self.renamed(windows, at, Some(which))
    }

    /// The positions of two axes that must be of one size.
    #[track_caller]
    pub fn square(self, both: Axes) -> [usize; 2] {
        let (positions, sizes) = (self.positions(both), self.sizes());
        let [a, b] = [positions[0], positions[1]];
        if sizes.dims[a] != sizes.dims[b] {
            self.fail(format_args!(
                "axes `{}` and `{}` differ in size in {sizes}",
                sizes.axes[a], sizes.axes[b]
            ));
        }
        audit::matches(sizes.axes[a], sizes.axes[b]);
        [a, b]
    }
}
