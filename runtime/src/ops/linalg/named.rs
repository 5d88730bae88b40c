//! Arranges the axes of matrices and linear systems, and names the matrix that fails.

use crate::autograd::{Raw, inverse, wide};
use crate::named::Named;
use crate::shape::axis::Axes;
use crate::{Error, ErrorKind, Result, Shape, Tensor};
use shapewise_kernels::{self as kernels, AxisSet, Decomposition, Dims};

impl Named<'_> {
    /// The positions of the rows and the columns, which may differ in size.
    #[track_caller]
    pub(super) fn rectangle(self, both: Axes) -> [usize; 2] {
        let positions = self.positions(both);
        [positions[0], positions[1]]
    }

    /// This tensor with the rows and the columns last, and half precision as `f32`.
    pub(super) fn matrices(self, both: [usize; 2]) -> kernels::Result<Raw> {
        self.raw.permute(&self.raw.order_ending(&both)).cast(wide(self.raw.dtype()))
    }

    /// Undoes [`matrices`](Self::matrices) on a result.
    fn restored(self, both: [usize; 2], matrices: &Raw) -> kernels::Result<Raw> {
        Ok(matrices.cast(self.raw.dtype())?.permute(&inverse(&self.raw.order_ending(&both))))
    }

    pub(super) fn map_matrices(
        self,
        both: [usize; 2],
        f: impl FnOnce(&Raw) -> kernels::Result<Raw>,
    ) -> kernels::Result<Raw> {
        self.restored(both, &f(&self.matrices(both)?)?)
    }

    /// Has `solve` find the unknowns for `b`. The result has `b`'s order, with the columns in place of the rows.
    #[track_caller]
    pub(super) fn solve(
        self,
        b: Named<'_>,
        both @ [row, column]: [usize; 2],
        solve: impl FnOnce(&Raw, &Raw) -> kernels::Result<Raw>,
    ) -> kernels::Result<Raw> {
        self.meet(b, AxisSet::one(column));
        let matrices = self.matrices(both)?;

        // The axes that only `b` has become the right-hand sides of one system.
        let batch = (0..self.axes.len()).filter(|at| !both.contains(at));
        let mut order: Dims = batch.chain([row]).map(|at| b.sizes().at(self.axes[at])).collect();
        let shared = order;
        (0..b.axes.len()).filter(|at| !shared.contains(at)).for_each(|at| order.push(at));
        let sides = b.raw.permute(&order).cast(matrices.dtype())?;
        let (outer, inner) = sides.dims().split_at(shared.len());
        let merged: Dims = outer.iter().copied().chain([inner.iter().product()]).collect();
        let mut dims = sides.shape();
        dims[shared.len() - 1] = self.raw.dims()[column];
        let unknowns = solve(&matrices, &sides.reshape(&merged)?)?.cast(b.raw.dtype())?;
        Ok(unknowns.reshape(&dims)?.permute(&inverse(&order)))
    }

    /// The `N` factors that `method` has, from left to right. The values have `new` in place of the columns.
    #[track_caller]
    pub(super) fn decompose<const N: usize>(self, both: Axes, new: Axes, method: Decomposition) -> [Raw; N] {
        let both @ [row, column] =
            if method.is_symmetric() { self.square(both) } else { self.rectangle(both) };
        self.sizes().allow(self.op, new, self.raw.dims()[row].min(self.raw.dims()[column]));
        if method.is_symmetric() {
            self.expects_symmetry(both);
        }
        let arranged = |part: Raw| match part.rank() < self.axes.len() {
            true => Ok(part
                .cast(self.raw.dtype())?
                .move_axis(part.rank() - 1, column - usize::from(row < column))),
            false => self.restored(both, &part),
        };
        let parts = self.matrices(both).and_then(|matrices| {
            let mut parts = matrices.decompose(method)?;
            for part in &mut parts {
                *part = part.take().map(arranged).transpose()?;
            }
            Ok(parts)
        });
        let mut parts = self.check(parts).into_iter().flatten();
        std::array::from_fn(|_| parts.next().expect("the method has this many factors"))
    }

    /// A matrix's values are data, so a caller may want to recover from bad ones. Other failures panic as usual.
    #[track_caller]
    pub(super) fn if_regular<S: Shape, E, D>(
        self,
        both: [usize; 2],
        result: kernels::Result<Raw>,
    ) -> Result<Tensor<S, E, D>> {
        const FAULTS: [&str; 2] = ["singular", "not positive definite"];
        let part = self.sizes().window(self.op, "");
        let batch = || (0..self.axes.len()).rev().filter(|at| !both.contains(at));
        // The first bad matrix among those of every process, and its fault, as one number.
        let numbered = |mut own: usize, fault: usize| {
            let (mut index, mut stride) = (0, 1);
            for at in batch() {
                index += (part.starts[at] + own % part.dims[at]) * stride;
                (own, stride) = (own / part.dims[at], stride * part.whole[at]);
            }
            2 * index + fault
        };
        let mut first = match result {
            Err(kernels::Error::Singular(index)) => numbered(index, 0),
            Err(kernels::Error::NotPositiveDefinite(index)) => numbered(index, 1),
            _ => usize::MAX,
        };
        if let Some(collective) = self.across(AxisSet::all(self.axes.len())) {
            first = self.check(collective.each(first)).into_iter().fold(first, usize::min);
        }
        if first == usize::MAX {
            return Ok(self.gives_across(self.check(result)));
        }
        let (mut index, fault, mut position) = (first / 2, FAULTS[first % 2], String::new());
        for at in batch() {
            let (len, comma) = (part.whole[at], if position.is_empty() { "" } else { "," });
            position = format!(" {}={}{comma}{position}", self.axes[at], index % len);
            index /= len;
        }
        let (op, at, sizes) = (self.op, if position.is_empty() { "" } else { " at" }, self.sizes());
        let message = format!("`{op}`: the matrix{at}{position} is {fault}, in a tensor of shape {sizes}");
        Err(Error::new(ErrorKind::Value, message))
    }
}
