//! Determinants over the last two axes, of `f32` or `f64`.

use crate::autograd::{InputSet, Op, Raw, Saved, Saves, Sink, record};
use crate::fuse::Expr;
use shapewise_kernels::{self as kernels, AxisSet, Binary, Determinant, Result};

/// The most rows for which the slopes of the cofactors are found with no division, in time and memory that grow by
/// one more power of the size.
const MOST_ROWS_UNDIVIDED: usize = 12;

impl Raw {
    pub(super) fn det(&self) -> Result<Raw> {
        Ok(record(Det { is_log: false }, &[self], kernels::determinant(&self.array, Determinant::Value)?))
    }

    /// The sign, and the logarithm of the size.
    pub(super) fn slogdet(&self) -> Result<[Raw; 2]> {
        let both = kernels::determinant(&self.array, Determinant::SignAndLog)?;
        let [sign, log] = [0, 1].map(|at| both.view(both.layout().select(0, at)));
        Ok([sign.into(), record(Det { is_log: true }, &[self], log)])
    }

    fn cofactors(&self) -> Result<Raw> {
        Ok(record(
            Cofactors,
            &[self],
            kernels::determinant(&self.detach().transposed().array, Determinant::Adjugate)?,
        ))
    }
}

struct Det {
    is_log: bool,
}

impl Op for Det {
    fn saves(&self, _: InputSet) -> Saves {
        Saves::INPUTS
    }

    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        let a = saved.input(0);
        let slope = if self.is_log { a.transposed().unchecked_inverse() } else { a.cofactors() }?;
        sink.add(0, upstream.over_matrices(&a).times_slope(Expr::leaf(&slope)).eval()?)
    }
}

/// A gradient's own slopes are symmetric, so its `vjp` is its derivative in the direction `upstream`.
struct Cofactors;

impl Op for Cofactors {
    fn saves(&self, _: InputSet) -> Saves {
        Saves::ALL
    }

    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        let a = saved.input(0);
        let [n, _] = a.size();
        if a.count() == 0 {
            return sink.add(0, upstream);
        }
        let share = if n <= MOST_ROWS_UNDIVIDED {
            // A cofactor is linear in each row but its own, so each of those in turn gives way to the direction's.
            let dims = [a.count() / (n * n), n, n, n];
            let repeated = |x: &Raw| Ok(Expr::leaf(&x.reshape(&dims[..3])?).broadcast(&dims, &[0, 2, 3]));
            let position = |axis| Expr::position(&dims, axis, a.place());
            let is_replaced = position(1)?.binary(Binary::Eq, position(2)?);
            let cofactors =
                is_replaced.clone().select(repeated(&upstream)?, repeated(&a)?).eval()?.cofactors()?;
            Expr::leaf(&cofactors).fill_where(is_replaced, 0.0).sum(AxisSet::one(1))?.reshape(a.dims())?
        } else {
            let (cofactors, inverse) = (saved.result(), a.transposed().unchecked_inverse()?);
            let change = (Expr::leaf(&cofactors) * Expr::leaf(&upstream)).sum(a.matrix_axes())?;
            let turn = cofactors.matmul(&upstream.transposed())?.matmul(&inverse)?;
            (change.over_matrices(&a) * Expr::leaf(&inverse) - Expr::leaf(&turn)).eval()?
        };
        sink.add(0, share.where_reached(&upstream, a.matrix_axes())?)
    }
}
