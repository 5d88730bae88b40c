//! Values made from nothing but sizes. Each is composed where the device has no kernel for it.

use crate::autograd::Raw;
use crate::fuse::Expr;
use shapewise_kernels::{
    self as kernels, Array, Binary, DType, Layout, Pattern, Place, Result, Scalar, Unary,
};
use std::f64::consts::PI;

impl Raw {
    /// 0, 1, 2 and so on, in row-major order.
    pub fn counting(dims: &[usize], dtype: DType, place: Place) -> Result<Raw> {
        if dtype == DType::F32
            && let Some(counted) = kernels::pattern(Pattern::Count, dims, place)?
        {
            return Ok(counted.into());
        }
        Raw::from(Array::iota(Layout::contiguous(dims)?.count(), place)?).cast(dtype)?.reshape(dims)
    }

    /// Ones where the row equals the column, and zeros elsewhere.
    pub fn eye(rows: usize, columns: usize, dtype: DType, place: Place) -> Result<Raw> {
        let mut whole = Array::full(&[rows, columns], Scalar::Int(0), dtype, place)?;
        let diagonal = whole.layout().diagonal(0, 1);
        Expr::constant(Scalar::Int(1), dtype, diagonal.dims(), place).store(&mut whole, &diagonal, None)?;
        Ok(whole.into())
    }

    /// `len` evenly spaced `f32`. Each half counts from its own end, so both ends are exact.
    pub fn linspace(start: f64, end: f64, len: usize, place: Place) -> Result<Raw> {
        if let Some(spaced) = kernels::pattern(Pattern::Spaced { start, end }, &[len], place)? {
            return Ok(spaced.into());
        }
        let last = len.saturating_sub(1) as f64;
        let step = (end - start) / last.max(1.0);
        let at = Expr::position(&[len], 0, place)?.cast(DType::F64);
        let (rising, falling) = (at.clone() * step + start, (at.clone() - last) * step + end);
        at.with(Binary::Le, last / 2.0).select(rising, falling).cast(DType::F32).eval()
    }

    /// A periodic Hann window of `len` `f32`. Each half counts from its own end, so the two are mirror images.
    pub fn hann_window(len: usize, place: Place) -> Result<Raw> {
        if len <= 1 {
            return Ok(Array::full(&[len], Scalar::Int(1), DType::F32, place)?.into());
        }
        let at = Expr::leaf(&Raw::counting(&[len], DType::F32, place)?);
        let distance = at.clone().binary(Binary::Min, at.number(len as f64) - at);
        (distance * (PI / len as f64)).unary(Unary::Sin).unary(Unary::Square).eval()
    }

    /// [`Expr::causal`] for a matrix.
    pub fn causal_mask(dims: &[usize], place: Place) -> Result<Raw> {
        match kernels::pattern(Pattern::Causal, dims, place)? {
            Some(mask) => Ok(mask.into()),
            None => Expr::causal(dims, place)?.eval(),
        }
    }
}
