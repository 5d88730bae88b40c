//! The exponential over the last two axes, of `f32` or `f64`.

use crate::autograd::{InputSet, Op, Raw, Saved, Saves, Sink, Tangents, record};
use crate::fuse::Expr;
use shapewise_kernels::{self as kernels, Binary, Result, Unary};

impl Raw {
    pub(super) fn matrix_exp(&self) -> Result<Raw> {
        Ok(record(Exponential, &[self], kernels::matrix_exp(&self.array)?))
    }

    /// The exponential's derivative in a direction, which is a corner of that of `[[self, direction], [0, self]]`.
    fn exp_derivative(&self, direction: &Raw) -> Result<Raw> {
        let (rows, columns, [n, _]) = (self.rank() - 2, self.rank() - 1, self.size());
        // A long direction would cost more squarings than the matrix needs, and their accuracy.
        let length = Expr::leaf(&direction.detach()).unary(Unary::Abs).sum(self.matrix_axes())?;
        let scale = Expr::leaf(&length).with(Binary::Max, 1.0).unary(Unary::UnitScale).eval()?;
        let top = Raw::concat(
            &[self.clone(), (Expr::leaf(direction) * scale.over_matrices(self)).eval()?],
            columns,
        )?;
        let block = Raw::concat(&[top, Raw::concat(&[self.zeros_like()?, self.clone()], columns)?], rows)?;
        let corner = block.matrix_exp()?.slice(rows, 0, n, 1).slice(columns, n, n, 1);
        (Expr::leaf(&corner) / scale.over_matrices(self)).eval()
    }
}

struct Exponential;

impl Op for Exponential {
    fn saves(&self, _: InputSet) -> Saves {
        Saves::INPUTS
    }

    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        let share = saved.input(0).transposed().exp_derivative(&upstream)?;
        sink.add(0, share.where_reached(&upstream, share.matrix_axes())?)
    }

    fn jvp(&self, saved: &Saved<'_>, mut tangents: Tangents<'_>) -> Result<Raw> {
        saved.input(0).exp_derivative(&tangents.or_zeros(0)?)
    }
}
