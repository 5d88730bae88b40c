//! Arranges the axes of a linear system.

use crate::autograd::{Raw, inverse};
use crate::named::Named;
use crate::shape::axis::Axes;
use shapewise_kernels::{
    AxisSet, Dims, {self as kernels},
};

impl Named<'_> {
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
