//! Checking the sizes of steps, padding, windows, square matrices and scatters.

use super::{Named, fail};
use crate::axis::{Axes, AxisInfo};
use crate::engine::{Raw, inverse};
use shapewise_kernels::{self as kernels, Array, AxisSet, Dims, Layout, Scalar};

impl<'a> Named<'a> {
    /// The first of several parts that all have these axes.
    #[track_caller]
    pub fn first(op: &'static str, parts: &'a [Raw], axes: &'static [AxisInfo]) -> Self {
        let Some(raw) = parts.first() else { fail(op, "there are no parts to take the other sizes from") };
        Self { op, raw, axes }
    }

    /// [`meet`](Self::meet), with each of several parts that have this one's axes.
    #[track_caller]
    pub fn meet_all(self, parts: &[Raw], except: AxisSet) {
        for raw in parts {
            self.meet(Named { raw, ..self }, except);
        }
    }

    /// Where a mask along one axis is true. The count decides a size, so the host has to see the mask.
    #[track_caller]
    pub fn nonzero(self, found: Axes) -> Raw {
        let flags: Vec<bool> = self.check(self.raw.array().to_vec());
        let positions: Vec<i64> = (0..).zip(flags).filter_map(|(at, flag)| flag.then_some(at)).collect();
        self.sizes().allow(self.op, found, positions.len());
        let positions = Array::from_vec(&[positions.len()], positions);
        self.check(positions.and_then(|positions| positions.to(self.raw.place()))).into()
    }

    /// `result`, once its size at `at` suits the new axis, if there is one.
    #[track_caller]
    fn renamed(self, result: Raw, at: usize, new: Option<Axes>) -> Raw {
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
    pub fn pad(self, axis: Axes, before: usize, after: usize, value: Scalar, new: Option<Axes>) -> Raw {
        let at = self.position(axis);
        self.renamed(self.check(self.raw.pad(&[(at, before, after)], value)), at, new)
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
        [a, b]
    }

    #[track_caller]
    pub fn scatter_add(self, axis: Axes, ids: Named<'_>, values: Named<'_>) -> Raw {
        let at = self.position(axis);
        self.meet(ids, AxisSet::one(at));
        self.meet(values, AxisSet::one(at));
        ids.meet(values, AxisSet::EMPTY);
        let sources = self.sources(ids, AxisSet::one(at), values.axes);
        self.look_up(at, || self.raw.scatter_add(at, ids.raw, values.raw, &sources[..values.axes.len()]))
    }

    /// Solves this matrix, whose rows and columns are `both`, for `b`. The result has `b`'s order, with the columns
    /// in place of the rows.
    #[track_caller]
    pub fn solve(self, b: Named<'_>, both: Axes) -> kernels::Result<Raw> {
        let [row, column] = self.square(both);
        self.meet(b, AxisSet::one(column));
        let batch: Dims = (0..self.axes.len()).filter(|&at| at != row && at != column).collect();
        let matrices = self.raw.permute(&batch.iter().copied().chain([row, column]).collect::<Dims>());

        // The axes that only `b` has become the right-hand sides of one system.
        let mut order: Dims = batch.iter().chain([&row]).map(|&at| b.sizes().at(self.axes[at])).collect();
        let shared = order;
        (0..b.axes.len()).filter(|at| !shared.contains(at)).for_each(|at| order.push(at));
        let sides = b.raw.permute(&order);
        let (outer, inner) = sides.dims().split_at(shared.len());
        let merged: Dims = outer.iter().copied().chain([inner.iter().product()]).collect();
        Ok(matrices.solve(&sides.reshape(&merged)?)?.reshape(sides.dims())?.permute(&inverse(&order)))
    }
}
