//! Softmax and its relatives, by position.

use crate::autograd::{InputSet, Op, Raw, Saved, Saves, Sink, record};
use crate::fuse::Expr;
use shapewise_kernels::{
    AxisSet, Dims, Reduce, Result, Unary, {self as kernels},
};

impl Raw {
    /// `ln(sum(exp(x)))`, shifted by the maximum so that it cannot overflow. Its slope is the softmax.
    pub fn logsumexp(&self, over: AxisSet) -> Result<Raw> {
        let x = self.detach();
        let peak = x.wide().fold(Reduce::Max, over)?;
        let infinite = Expr::leaf(&peak).unary(Unary::IsFinite).unary(Unary::Not);
        let shift = Expr::leaf(&peak).fill_where(infinite, 0.0).eval()?;
        let total = (x.wide() - Expr::repeated(&shift, x.dims(), over)).unary(Unary::Exp).sum(over)?;
        let y = (Expr::leaf(&total).unary(Unary::Ln) + Expr::leaf(&shift)).cast(x.dtype()).eval()?;
        Ok(record(LogSumExp { over }, &[self], y.array))
    }

    pub fn softmax(&self, over: AxisSet, log: bool) -> Result<Raw> {
        if self.count() == 0 {
            return Ok(self.unchanged());
        }
        self.along(&over.iter().collect::<Dims>(), |x, axis| {
            Ok(record(Softmax { row: AxisSet::one(axis), log }, &[x], kernels::softmax(&x.array, axis, log)?))
        })
    }
}

struct LogSumExp {
    over: AxisSet,
}

impl Op for LogSumExp {
    fn saves(&self, _: InputSet) -> Saves {
        Saves::INPUTS
    }

    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        let x = saved.input(0);
        let weights = x.wide().eval()?.softmax(self.over, false)?;
        let share =
            Expr::repeated(&upstream, x.dims(), self.over).widened().times_slope(Expr::leaf(&weights));
        sink.add(0, share.cast(x.dtype()).eval()?)
    }
}

struct Softmax {
    row: AxisSet,
    log: bool,
}

impl Op for Softmax {
    fn saves(&self, _: InputSet) -> Saves {
        Saves::RESULT
    }

    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        let y = saved.result();
        let total = |terms: Expr| terms.sum(self.row).map(|total| Expr::repeated(&total, y.dims(), self.row));
        let share = match self.log {
            true => upstream.wide() - total(upstream.wide())?.times_slope(y.wide().unary(Unary::Exp)),
            false => (upstream.wide() - total(upstream.wide().times_slope(y.wide()))?).times_slope(y.wide()),
        };
        sink.add(0, share.cast(y.dtype()).eval()?)
    }
}
