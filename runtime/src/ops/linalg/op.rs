//! Linear systems over the last two axes, and what the derivatives of matrices share.

use crate::autograd::{InputSet, Op, Raw, Saved, Saves, Sink, Tangents, grad_enabled, record, wide};
use crate::fuse::Expr;
use shapewise_kernels::{
    self as kernels, AxisSet, Binary, Determinant, Dims, Error, Factors, MatrixHalf, Reduce, Result, Unary,
};

impl Raw {
    /// The `x` for which `self · x = b`, where this is `[.., n, n]` and `b` is `[.., n, m]`.
    pub fn solve(&self, b: &Raw) -> Result<Raw> {
        let (dtype, wide) = (self.dtype(), wide(self.dtype()));
        if wide != dtype {
            return self.cast(wide)?.solve(&b.cast(wide)?)?.cast(dtype);
        }
        let is_recorded = (self.is_tracked() || b.is_tracked()) && b.count() > 0;
        let factors = if is_recorded { kernels::factorize(&self.array)? } else { None };
        let x = match &factors {
            Some(factors) => factors.solve(&b.array, false),
            None => kernels::solve(&self.array, &b.array),
        };
        Ok(record(Solve { factors }, &[self, b], x?))
    }

    /// The lower triangle `l` for which `l · lᵀ` is this symmetric matrix. The gradient is symmetric too.
    pub fn cholesky(&self) -> Result<Raw> {
        let (dtype, wide) = (self.dtype(), wide(self.dtype()));
        if wide != dtype {
            return self.cast(wide)?.cholesky()?.cast(dtype);
        }
        Ok(record(Cholesky, &[self], kernels::cholesky(&self.array)?))
    }

    // The rest take only `f32` and `f64`.

    /// As [`solve`](Self::solve), with one triangle. A 0 on its diagonal gives a result that is not finite.
    pub(super) fn solve_triangular(&self, b: &Raw, half: MatrixHalf) -> Result<Raw> {
        Ok(record(Substitute(half), &[self, b], kernels::solve_triangular(&self.array, &b.array, half)?))
    }

    /// As [`solve_triangular`](Self::solve_triangular), but a 0 on the diagonal is an error.
    pub(super) fn solve_regular_triangle(&self, b: &Raw, half: MatrixHalf) -> Result<Raw> {
        if !half.is_unit && b.count() > 0 {
            let diagonal = self.detach().diagonal(self.rank() - 2, self.rank() - 1);
            let are_zero = Expr::leaf(&diagonal).with(Binary::Eq, 0.0).eval()?.array.into_vec::<bool>()?;
            if are_zero.iter().fold(false, |any, is_zero| any | is_zero) {
                let before = are_zero.iter().take_while(|&&is_zero| !is_zero).count();
                return Err(Error::Singular(before / self.size()[0]));
            }
        }
        self.solve_triangular(b, half)
    }

    pub(super) fn inverse(&self) -> Result<Raw> {
        Ok(record(Invert, &[self], kernels::solve(&self.array, &self.identities()?.array)?))
    }

    /// As [`inverse`](Self::inverse), but a singular matrix gives a result that is not finite.
    pub(super) fn unchecked_inverse(&self) -> Result<Raw> {
        Ok(record(Invert, &[self], kernels::determinant(&self.array, Determinant::Inverse)?))
    }

    /// The numbers of rows and columns.
    pub(super) fn size(&self) -> [usize; 2] {
        *self.dims().last_chunk().expect("a matrix has two axes")
    }

    pub(super) fn matrix_axes(&self) -> AxisSet {
        (self.rank() - 2..self.rank()).collect()
    }

    /// The identity, with these sizes.
    pub(super) fn identities(&self) -> Result<Raw> {
        let ([rows, columns], positions) = (self.size(), self.matrix_axes().iter().collect::<Dims>());
        Expr::leaf(&Raw::eye(rows, columns, self.dtype(), self.place())?)
            .broadcast(self.dims(), &positions)
            .eval()
    }

    /// A mask of these sizes, which compares each element's row with its column.
    pub(super) fn where_row_is(&self, comparison: Binary) -> Result<Expr> {
        let position = |axis: usize| Expr::position(&self.size(), axis, self.place());
        let mask = position(0)?.binary(comparison, position(1)?).eval()?;
        Ok(Expr::leaf(&mask).broadcast(self.dims(), &[self.rank() - 2, self.rank() - 1]))
    }

    /// One number for each matrix, repeated over those of `like`.
    pub(super) fn over_matrices(&self, like: &Raw) -> Expr {
        Expr::repeated(self, like.dims(), like.matrix_axes())
    }

    /// Whether this gradient is 0 all along the axes `over`.
    pub(super) fn is_zero_along(&self, over: AxisSet) -> Result<Raw> {
        Expr::leaf(self).with(Binary::Eq, 0.0).reduce(Reduce::Min, over)
    }

    /// This share of a gradient, with zeros wherever `grad`, which has its sizes, is 0 all along the axes `over`.
    pub(super) fn where_reached(&self, grad: &Raw, over: AxisSet) -> Result<Raw> {
        self.cleared_where(Expr::repeated(&grad.is_zero_along(over)?, self.dims(), over))
    }

    /// This share of a gradient, with zeros where that gradient does not reach.
    pub(super) fn cleared_where(&self, unreached: Expr) -> Result<Raw> {
        let cleared = Expr::leaf(&self.detach()).fill_where(unreached, 0.0);
        // The share is linear in the gradient, at 0 as anywhere else, so the next derivative must not see the mask.
        Ok(self.disguised_as(cleared.eval()?.array))
    }
}

struct Substitute(MatrixHalf);

impl Op for Substitute {
    fn saves(&self, tracked: InputSet) -> Saves {
        Saves { result: tracked.contains(0), ..Saves::inputs([0]) }
    }

    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        let (a, MatrixHalf { is_lower, is_unit }) = (saved.input(0), self.0);
        let by_b = a.transposed().solve_triangular(&upstream, MatrixHalf { is_lower: !is_lower, is_unit })?;
        sink.add_with(0, || {
            let is_unread = a.where_row_is(match (is_lower, is_unit) {
                (true, true) => Binary::Le,
                (true, false) => Binary::Lt,
                (false, true) => Binary::Ge,
                (false, false) => Binary::Gt,
            })?;
            let product = by_b.gradient_matmul(&saved.result().transposed())?;
            Expr::leaf(&product).unary(Unary::Neg).fill_where(is_unread, 0.0).eval()
        })?;
        sink.add(1, by_b)
    }
}

struct Invert;

impl Op for Invert {
    fn saves(&self, _: InputSet) -> Saves {
        Saves::RESULT
    }

    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        // -yᵀ · upstream · yᵀ, in an order that keeps the gradient on the left.
        let y = saved.result();
        let half = upstream.transposed().gradient_matmul(&y)?.transposed();
        sink.add(0, Expr::leaf(&half.gradient_matmul(&y.transposed())?).unary(Unary::Neg).eval()?)
    }

    fn jvp(&self, saved: &Saved<'_>, mut tangents: Tangents<'_>) -> Result<Raw> {
        let y = saved.result();
        Expr::leaf(&y.matmul(&tangents.or_zeros(0)?)?.matmul(&y)?).unary(Unary::Neg).eval()
    }
}

struct Solve {
    /// They spare a backward pass that is not recorded a second elimination.
    factors: Option<Factors>,
}

impl Op for Solve {
    fn saves(&self, tracked: InputSet) -> Saves {
        Saves { result: tracked.contains(0), ..Saves::inputs([0]) }
    }

    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        let a = saved.input(0);
        let by_b = match &self.factors {
            Some(factors) if !grad_enabled() => factors.solve(&upstream.array, true)?.into(),
            _ => a.transposed().solve(&upstream)?,
        };
        let by_b = by_b.where_reached(&upstream, AxisSet::one(a.rank() - 2))?;
        sink.add_with(0, || {
            Expr::leaf(&by_b.gradient_matmul(&saved.result().transposed())?).unary(Unary::Neg).eval()
        })?;
        sink.add(1, by_b)
    }

    fn jvp(&self, saved: &Saved<'_>, tangents: Tangents<'_>) -> Result<Raw> {
        let side = tangents.sum(|input, tangent| match input {
            0 => Expr::leaf(&tangent.matmul(&saved.result())?).unary(Unary::Neg).eval(),
            _ => Ok(tangent),
        });
        saved.input(0).solve(&side?)
    }
}

struct Cholesky;

impl Op for Cholesky {
    fn saves(&self, _: InputSet) -> Saves {
        Saves::RESULT
    }

    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        // l⁻ᵀ · m · l⁻¹, where m is half of the lower triangle of lᵀ · upstream, mirrored.
        let l = saved.result();
        let position = |from_end: usize| Expr::position(l.dims(), l.rank() - from_end, l.place());
        let (upper, is_lower) = (l.transposed(), position(2)?.binary(Binary::Ge, position(1)?));
        let product = upper.matmul(&upstream)?;
        let mirrored =
            (is_lower.select(Expr::leaf(&product), Expr::leaf(&product.transposed())) * 0.5).eval()?;
        let share = upper.solve(&upper.solve(&mirrored)?.transposed())?;
        sink.add(0, share.where_reached(&upstream, (l.rank() - 2..l.rank()).collect())?)
    }
}
