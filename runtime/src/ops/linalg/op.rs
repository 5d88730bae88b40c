//! Linear systems and factorisations over the last two axes.

use crate::autograd::{InputSet, Op, Raw, Saved, Saves, Sink, Tangents, grad_enabled, record, wide};
use crate::fuse::Expr;
use shapewise_kernels::{self as kernels, AxisSet, Binary, Factors, Reduce, Result, Unary};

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

    /// This share of a gradient, with zeros wherever `grad`, which has its sizes, is 0 all along the axes `over`.
    fn where_reached(&self, grad: &Raw, over: AxisSet) -> Result<Raw> {
        let unreached = Expr::leaf(grad).with(Binary::Eq, 0.0).reduce(Reduce::Min, over)?;
        let cleared =
            Expr::leaf(&self.detach()).fill_where(Expr::repeated(&unreached, self.dims(), over), 0.0);
        // The share is linear in `grad`, at 0 as anywhere else, so the next derivative must not see the mask.
        Ok(self.disguised_as(cleared.eval()?.array))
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
