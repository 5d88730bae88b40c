//! Reductions, by position.

use crate::autograd::{InputSet, Op, Raw, Saved, Saves, Sink, record, wide};
use crate::fuse::Expr;
use shapewise_kernels::{self as kernels, AxisSet, Binary, DType, Reduce, Result};

impl Expr {
    /// Runs the chain and reduces it over some axes. It is stored only if a gradient needs its elements.
    pub fn reduce(self, op: Reduce, over: AxisSet) -> Result<Raw> {
        if self.is_tracked() && !matches!(op, Reduce::Sum | Reduce::Mean) {
            let x = self.eval()?;
            let y = Expr::leaf(&x.detach()).reduce(op, over)?.array;
            return Ok(if op == Reduce::Prod {
                record(Product { over }, &[x], y)
            } else {
                record(Extreme { over }, &[x], y)
            });
        }
        if op == Reduce::Prod && self.dtype().is_float() { self.product(over) } else { self.fold(op, over) }
    }
}

impl Raw {
    /// The position of the first largest or smallest element over these axes taken as one; NaN beats every number.
    pub fn arg_reduce(&self, over: &[usize], max: bool) -> Result<Raw> {
        if let [axis] = *over {
            return kernels::arg_reduce(&self.array, axis, max).map(Raw::from);
        }
        let moved = self.detach().permute(&self.order_ending(over));
        let (kept, folded) = moved.dims().split_at(self.rank() - over.len());
        let rows = moved.reshape(&[kept.iter().product(), folded.iter().product()])?;
        rows.arg_reduce(&[1], max)?.reshape(kept)
    }

    /// The sum of the diagonal of the axes `a` and `b`.
    pub fn trace(&self, a: usize, b: usize) -> Result<Raw> {
        Expr::leaf(&self.diagonal(a.min(b), a.max(b))).sum(AxisSet::one(a.min(b)))
    }
}

struct Product {
    over: AxisSet,
}

impl Op for Product {
    fn saves(&self, _: InputSet) -> Saves {
        Saves::INPUTS
    }

    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        let x = saved.input(0);
        if x.count() == 0 {
            return sink.add(0, x.zeros_like()?);
        }
        let upstream = Expr::repeated(&upstream.cast(DType::F64)?, x.dims(), self.over);
        sink.add(0, upstream.times_slope(x.product_of_others(self.over)?).cast(x.dtype()).eval()?)
    }
}

impl Raw {
    /// Where an element is the extreme of its row, or a NaN, which then is.
    pub(super) fn equals(&self, extreme: &Raw, over: AxisSet) -> Expr {
        let is_nan = self.wide().binary(Binary::Ne, self.wide());
        self.wide()
            .binary(Binary::Eq, Expr::repeated(extreme, self.dims(), over).widened())
            .binary(Binary::Or, is_nan)
    }
}

/// A maximum or a minimum. Equal extremes share the gradient evenly, and a NaN is an extreme.
struct Extreme {
    over: AxisSet,
}

impl Op for Extreme {
    fn saves(&self, _: InputSet) -> Saves {
        Saves::ALL
    }

    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        let (x, y) = (saved.input(0).detach(), saved.result().detach());
        if x.count() == 0 {
            return sink.add(0, x);
        }
        let repeated = |reduced: &Raw| Expr::repeated(reduced, x.dims(), self.over).widened();
        let wins = || x.equals(&y, self.over);
        let each = repeated(&upstream) / repeated(&wins().cast(wide(x.dtype())).sum(self.over)?);
        let none = each.number(0.0);
        sink.add(0, wins().select(each, none).cast(x.dtype()).eval()?)
    }
}
