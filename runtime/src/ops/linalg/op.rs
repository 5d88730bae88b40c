//! Linear systems and factorisations over the last two axes.

use shapewise_kernels::{self as kernels, AxisSet, Binary, Reduce, Result, Unary};

use super::expr::wide;
use super::{Expr, Raw};

impl Raw {
    /// The `x` for which `self · x = b`, where this is `[.., n, n]` and `b` is `[.., n, m]`.
    pub fn solve(&self, b: &Raw) -> Result<Raw> {
        let (dtype, wide) = (self.dtype(), wide(self.dtype()));
        if wide != dtype {
            return self.cast(wide)?.solve(&b.cast(wide)?)?.cast(dtype);
        }
        let x = Raw::from(kernels::solve(&self.array, &b.array)?);
        let (a, saved) = (self.detach(), self.is_tracked().then(|| x.clone()));
        Ok(Raw::derived(x.array, &[self, b], move |grad, sink| {
            let by_b = a.transposed().solve(&grad)?.where_reached(&grad, AxisSet::one(a.rank() - 2))?;
            if let Some(x) = saved {
                sink.add(0, Expr::leaf(&by_b.gradient_matmul(&x.transposed())?).unary(Unary::Neg).eval()?)?;
            }
            sink.add(1, by_b)
        }))
    }

    /// The lower triangle `l` for which `l · lᵀ` is this symmetric matrix. The gradient is symmetric too.
    pub fn cholesky(&self) -> Result<Raw> {
        let (dtype, wide) = (self.dtype(), wide(self.dtype()));
        if wide != dtype {
            return self.cast(wide)?.cholesky()?.cast(dtype);
        }
        let l = Raw::from(kernels::cholesky(&self.array)?);
        Ok(Raw::derived(l.array.clone(), &[self], move |grad, sink| {
            // l⁻ᵀ · m · l⁻¹, where m is half of the lower triangle of lᵀ · grad, mirrored.
            let position = |from_end: usize| Expr::position(l.dims(), l.rank() - from_end, l.place());
            let (upper, is_lower) = (l.transposed(), position(2)?.binary(Binary::Ge, position(1)?));
            let product = upper.matmul(&grad)?;
            let mirrored =
                (is_lower.select(Expr::leaf(&product), Expr::leaf(&product.transposed())) * 0.5).eval()?;
            let share = upper.solve(&upper.solve(&mirrored)?.transposed())?;
            sink.add(0, share.where_reached(&grad, (l.rank() - 2..l.rank()).collect())?)
        }))
    }

    /// This share of a gradient, with zeros wherever `grad`, which has its sizes, is 0 all along the axes `over`.
    fn where_reached(&self, grad: &Raw, over: AxisSet) -> Result<Raw> {
        let unreached = Expr::leaf(grad).with(Binary::Eq, 0.0).reduce(Reduce::Min, over)?;
        Expr::leaf(self).fill_where(Expr::repeated(&unreached, self.dims(), over), 0.0).eval()
    }
}
