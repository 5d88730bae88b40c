//! Running products, by position.
//!
//! Their derivatives are linear recurrences, and so are the derivatives of those.

use super::kernel::Scan;
use crate::autograd::{InputSet, Op, Raw, Saved, Saves, Sink, record};
use crate::fuse::Expr;
use shapewise_kernels::{self as kernels, DType, Result, Scalar};

impl Raw {
    pub fn cumprod(&self, axis: usize) -> Result<Raw> {
        let products = match kernels::cumprod(&self.array, axis)? {
            Some(products) => products,
            None => Scan::Products.run(std::slice::from_ref(&self.array), axis)?,
        };
        Ok(record(Cumprod { axis }, &[self], products))
    }
}

/// Each element's neighbour before it, and `first` for the one that has none.
fn previous(x: &Raw, axis: usize, first: f64) -> Result<Expr> {
    Ok(Expr::leaf(&x.pad(&[(axis, 1, 0)], Scalar::Float(first))?.slice(axis, 0, x.dims()[axis], 1)))
}

struct Cumprod {
    axis: usize,
}

impl Op for Cumprod {
    fn saves(&self, _: InputSet) -> Saves {
        Saves::INPUTS
    }

    /// A slope is the product of the factors before an element and of those after it. Either alone can leave the range
    /// of `f32`, so both are kept in `f64`.
    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        let (axis, x) = (self.axis, saved.input(0));
        let is_recorded = x.is_tracked() || upstream.is_tracked();
        if !is_recorded && let Some(share) = kernels::cumprod_gradient(&x.array, &upstream.array, axis)? {
            return sink.add(0, share.into());
        }
        let x = x.cast(DType::F64)?;
        let after = Recurrence { scan: Scan::Backward, axis }.run(&x, &upstream.cast(DType::F64)?)?;
        let share = Expr::leaf(&after).times_slope(previous(&x.cumprod(axis)?, axis, 1.0)?);
        sink.add(0, share.cast(upstream.dtype()).eval()?)
    }
}

struct Recurrence {
    scan: Scan,
    axis: usize,
}

impl Recurrence {
    fn run(self, a: &Raw, b: &Raw) -> Result<Raw> {
        let y = self.scan.run(&[a.array.clone(), b.array.clone()], self.axis)?;
        Ok(record(self, &[a, b], y))
    }
}

impl Op for Recurrence {
    fn saves(&self, _: InputSet) -> Saves {
        Saves { result: true, ..Saves::inputs([0]) }
    }

    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        let (axis, y) = (self.axis, saved.result());
        let scan = if self.scan == Scan::Forward { Scan::Backward } else { Scan::Forward };
        let by_b = Recurrence { scan, axis }.run(&saved.input(0), &upstream)?;
        sink.add_with(0, || match self.scan {
            Scan::Forward => Expr::leaf(&by_b).times_slope(previous(&y, axis, 0.0)?).eval(),
            _ => previous(&by_b, axis, 0.0)?.times_slope(Expr::leaf(&y)).eval(),
        })?;
        sink.add(1, by_b)
    }
}
