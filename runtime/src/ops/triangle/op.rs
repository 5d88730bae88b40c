//! Triangles, by position.

use crate::autograd::{Op, Raw, Saved, Sink, Tangents, record, wide};
use crate::fuse::Expr;
use shapewise_kernels::{self as kernels, Binary, DType, Result};

/// Keeps the elements whose column is at most their row plus `offset` if `lower`, and otherwise at least that.
#[derive(Clone, Copy)]
pub(super) struct Triangle {
    /// The row and the column.
    pub axes: [usize; 2],
    pub offset: isize,
    pub lower: bool,
}

impl Triangle {
    pub fn of(self, x: &Raw) -> Result<Raw> {
        if x.count() == 0 {
            return Ok(x.unchanged());
        }
        let kept = match kernels::triangle(&x.array, self.axes, self.offset, self.lower)? {
            Some(kept) => kept,
            None => self.chosen(&x.detach())?.array,
        };
        Ok(record(self, &[x], kept))
    }

    fn chosen(self, x: &Raw) -> Result<Raw> {
        let size = self.axes.map(|axis| x.dims()[axis]);
        // A diagonal further out hides no more and no less, and would overflow.
        let offset = (self.offset as f64).clamp(-(size[0] as f64), size[1] as f64);
        // Positions that are floats like the elements are compared in the same loop that chooses.
        let dtype = match size[0].saturating_add(size[1]) {
            span if span >> f32::MANTISSA_DIGITS > 0 => DType::I64,
            _ if x.dtype().is_float() => wide(x.dtype()),
            _ => DType::I32,
        };
        let position = |axis: usize| Expr::position(&[size[axis]], 0, x.place()).map(|at| at.cast(dtype));
        let (edge, column) =
            ((position(0)? + offset).broadcast(&size, &[0]), position(1)?.broadcast(&size, &[1]));
        let is_kept = column.binary(if self.lower { Binary::Le } else { Binary::Ge }, edge);
        is_kept.broadcast(x.dims(), &self.axes).select(Expr::leaf(x), Expr::leaf(x).number(0.0)).eval()
    }
}

impl Op for Triangle {
    fn vjp(&self, _: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        sink.add(0, self.of(&upstream)?)
    }

    fn jvp(&self, _: &Saved<'_>, mut tangents: Tangents<'_>) -> Result<Raw> {
        self.of(&tangents.or_zeros(0)?)
    }
}
