//! Triangles, by position.

use crate::autograd::Raw;
use crate::fuse::Expr;
use shapewise_kernels::{Binary, DType, Result};

impl Raw {
    /// Keeps the elements whose column compares by `side` with their row plus `offset`. `axes` is the row and the column.
    pub(super) fn triangle(&self, axes: &[usize], offset: isize, side: Binary) -> Result<Raw> {
        if self.count() == 0 {
            return Ok(self.unchanged());
        }
        let size = [self.dims()[axes[0]], self.dims()[axes[1]]];
        // A diagonal further out hides no more and no less, and would overflow.
        let offset = (offset as f64).clamp(-(size[0] as f64), size[1] as f64);
        // Narrow positions take fewer vectors to compare.
        let dtype =
            if i32::try_from(size[0].saturating_add(size[1])).is_ok() { DType::I32 } else { DType::I64 };
        let position = |axis: usize| Expr::position(&[size[axis]], 0, self.place()).map(|at| at.cast(dtype));
        let (edge, column) =
            ((position(0)? + offset).broadcast(&size, &[0]), position(1)?.broadcast(&size, &[1]));
        let x = Expr::leaf(self);
        let zero = x.number(0.0);
        column.binary(side, edge).broadcast(self.dims(), axes).select(x, zero).eval()
    }
}
