//! Values made from nothing but sizes.

use crate::autograd::Raw;
use crate::fuse::Expr;
use shapewise_kernels::{Binary, DType, Place, Result};

impl Raw {
    /// Ones where the row equals the column, and zeros elsewhere.
    pub fn eye(rows: usize, columns: usize, dtype: DType, place: Place) -> Result<Raw> {
        let position = |axis| Expr::position(&[rows, columns], axis, place);
        position(0)?.binary(Binary::Eq, position(1)?).cast(dtype).eval()
    }

    /// `len` evenly spaced numbers. Each half counts from its own end, so both ends are exact.
    pub fn linspace(start: f64, end: f64, len: usize, dtype: DType, place: Place) -> Result<Raw> {
        let last = len.saturating_sub(1) as f64;
        let step = (end - start) / last.max(1.0);
        let at = Expr::position(&[len], 0, place)?.cast(DType::F64);
        let (rising, falling) = (at.clone() * step + start, (at.clone() - last) * step + end);
        at.with(Binary::Le, last / 2.0).select(rising, falling).cast(dtype).eval()
    }
}
