//! Reductions and scans beyond a chain's own sum and mean.

use shapewise_kernels::{self as kernels, AxisSet, Binary, DType, Dims, Reduce, Result, Unary};

use super::expr::wide;
use super::{Expr, Raw};

impl Expr {
    /// A reduced value, repeated along the axes `over` that it lost from `dims`.
    pub fn repeated(reduced: &Raw, dims: &[usize], over: AxisSet) -> Expr {
        Expr::leaf(reduced).repeated_over(dims, over)
    }

    /// As [`Expr::repeated`], for a chain.
    pub(super) fn repeated_over(self, dims: &[usize], over: AxisSet) -> Expr {
        self.broadcast(dims, &(0..dims.len()).filter(|&axis| !over.contains(axis)).collect::<Dims>())
    }

    /// Whether this mask is true everywhere. It is for the CPU, since a GPU would have to be waited for.
    pub(super) fn holds(self) -> Result<bool> {
        let every = AxisSet::all(self.dims().len());
        Ok(self.reduce(Reduce::Min, every)?.array.as_slice() == Some(&[true]))
    }
}

impl Raw {
    /// The start of a chain that computes in `f32` if this value has half precision.
    pub fn wide(&self) -> Expr {
        Expr::leaf(self).widened()
    }

    pub fn cast(&self, dtype: DType) -> Result<Raw> {
        Expr::leaf(self).cast(dtype).eval()
    }

    /// A product, maximum or minimum, with its gradient.
    pub(super) fn reduce_stored(&self, op: Reduce, over: AxisSet) -> Result<Raw> {
        let x = self.detach();
        let y = Expr::leaf(&x).reduce(op, over)?;
        Ok(Raw::derived(y.array.clone(), &[self], move |grad, sink| {
            let repeated = |reduced: &Raw| Expr::repeated(reduced, x.dims(), over).widened();
            let share = if x.count() == 0 {
                Expr::leaf(&x)
            } else if op == Reduce::Prod {
                let others = x.product_of_others(over)?;
                repeated(&grad).cast(DType::F64).times_slope(Expr::leaf(&others))
            } else {
                // Equal extremes share the gradient evenly, and a NaN is an extreme.
                let is_nan = || x.wide().binary(Binary::Ne, x.wide());
                let wins = || x.wide().binary(Binary::Eq, repeated(&y)).binary(Binary::Or, is_nan());
                let each = repeated(&grad) / repeated(&wins().cast(wide(x.dtype())).sum(over)?);
                let none = each.number(0.0);
                wins().select(each, none)
            };
            sink.add(0, share.cast(x.dtype()).eval()?)
        }))
    }

    /// `ln(sum(exp(x)))`, shifted by the maximum so that it cannot overflow. Its slope is the softmax.
    pub fn logsumexp(&self, over: AxisSet) -> Result<Raw> {
        let x = self.detach();
        let peak = x.wide().reduce(Reduce::Max, over)?;
        let infinite = Expr::leaf(&peak).unary(Unary::IsFinite).unary(Unary::Not);
        let shift = Expr::leaf(&peak).fill_where(infinite, 0.0).eval()?;
        let total = (x.wide() - Expr::repeated(&shift, x.dims(), over)).unary(Unary::Exp).sum(over)?;
        let y = (Expr::leaf(&total).unary(Unary::Ln) + Expr::leaf(&shift)).cast(x.dtype()).eval()?;
        Ok(Raw::derived(y.array, &[self], move |grad, sink| {
            let weights = x.wide().eval()?.softmax(over, false)?;
            let share = Expr::repeated(&grad, x.dims(), over).widened().times_slope(Expr::leaf(&weights));
            sink.add(0, share.cast(x.dtype()).eval()?)
        }))
    }

    pub fn softmax(&self, over: AxisSet, log: bool) -> Result<Raw> {
        if self.count() == 0 {
            return Ok(self.unchanged());
        }
        self.along(&over.iter().collect::<Dims>(), |x, axis| {
            let y = Raw::from(kernels::softmax(&x.array, axis, log)?);
            Ok(Raw::derived(y.array.clone(), &[x], move |grad, sink| {
                let share = if log {
                    let total = grad.wide().sum(AxisSet::one(axis))?;
                    let total = Expr::repeated(&total, y.dims(), AxisSet::one(axis));
                    grad.wide() - total.times_slope(y.wide().unary(Unary::Exp))
                } else {
                    softmax_gradient(&y, &grad, axis)?
                };
                sink.add(0, share.cast(y.dtype()).eval()?)
            }))
        })
    }

    /// Running totals along `axis`, from its end if `reverse`.
    pub fn cumsum(&self, axis: usize, reverse: bool) -> Result<Raw> {
        let totals = kernels::cumsum(&self.array, axis, reverse)?;
        Ok(Raw::derived(totals, &[self], move |grad, sink| sink.add(0, grad.cumsum(axis, !reverse)?)))
    }

    /// The sum of the diagonal of the axes `a` and `b`.
    pub fn trace(&self, a: usize, b: usize) -> Result<Raw> {
        Expr::leaf(&self.diagonal(a.min(b), a.max(b))).sum(AxisSet::one(a.min(b)))
    }
}

/// The gradient of a softmax's input, from its result `y`.
pub(super) fn softmax_gradient(y: &Raw, grad: &Raw, axis: usize) -> Result<Expr> {
    let expected = grad.wide().times_slope(y.wide()).sum(AxisSet::one(axis))?;
    Ok((grad.wide() - Expr::repeated(&expected, y.dims(), AxisSet::one(axis))).times_slope(y.wide()))
}
