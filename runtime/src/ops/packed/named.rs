//! Checks the sizes and devices of what meets a packed matrix.

use super::op::Matrix;
use crate::autograd::Raw;
use crate::named::{Named, Sizes, check_places, outside_tensor, refusing};
use crate::shape::axis::{Axes, AxisInfo};
use shapewise_kernels::{self as kernels, AxisSet, Dims, PackedMatrix, Source};

impl Named<'_> {
    /// The product with packed `weights`, whose `axes` are their rows and the blocked axis, which is `over`.
    #[track_caller]
    pub fn dot_packed(
        self,
        weights: &Matrix,
        axes: &'static [AxisInfo],
        over: Axes,
        out: &[AxisInfo],
    ) -> Raw {
        let (at, sizes) = (self.position(over), self.sizes());
        check_places(self.op, self.raw.place(), weights.raw.place());
        if let Some(clash) = sizes.clash(Sizes { axes, dims: &weights.sizes }, AxisSet::EMPTY) {
            self.fail(clash);
        }
        if let Some(rows) = sizes.find(axes[0]) {
            let source =
                |&axis| Source { left: Some(sizes.at(axis) as u8), right: (axis == axes[0]).then_some(0) };
            let sources: Vec<_> = out.iter().map(source).collect();
            return self.check(row_by_row(
                self.raw,
                [rows, at],
                weights.packed().expect("it is packed"),
                &sources,
            ));
        }
        let position = |&axis| sizes.find(axis).map_or(out.len() - 1, |own| own - usize::from(own > at));
        let order: Dims = out.iter().map(position).collect();
        self.check(self.raw.times_packed(at, weights).and_then(|y| y.permute(&order).contiguous()))
    }

    /// These are the indices of the rows.
    #[track_caller]
    pub fn take_rows(self, table: &Matrix, axes: &'static [AxisInfo]) -> Raw {
        let (sizes, place) = (table.sizes, self.raw.place());
        check_places(self.op, table.raw.place(), place);
        self.points_into(axes[0], sizes[0]);
        let why = move |index| outside_tensor(index, 0, Sizes { axes, dims: &sizes });
        let dims: Dims = self.raw.dims().iter().copied().chain([sizes[1]]).collect();
        self.check(refusing(self.op, place, why, || {
            let ids = self.raw.reshape(&[self.raw.count()])?;
            Raw::from(table.packed().expect("it is packed").take(ids.array())?).reshape(&dims)
        }))
    }
}

/// The product with an operand that has both of the weights' axes, and so is at least as large as they are.
fn row_by_row(
    x: &Raw,
    [rows, columns]: [usize; 2],
    weights: PackedMatrix<'_>,
    out: &[Source],
) -> kernels::Result<Raw> {
    let product = |piece: std::ops::Range<usize>| {
        x.slice(rows, piece.start, piece.len(), 1).dot(&weights.expand(piece)?.into(), &[(columns, 1)], out)
    };
    let pieces = weights.pieces().chain((x.dims()[rows] == 0).then_some(0..0));
    let along = out.iter().position(|source| source.right.is_some()).expect("the result has the rows");
    Raw::concat(&pieces.map(product).collect::<kernels::Result<Vec<_>>>()?, along)
}
