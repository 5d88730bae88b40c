//! Softmax and its relatives, by position.

use crate::autograd::{InputSet, Op, Raw, Saved, Saves, Sink, grad_enabled, record, wide};
use crate::fuse::Expr;
use shapewise_kernels::{
    Array, AxisSet, Binary, Dims, Place, Reduce, Result, Unary, {self as kernels},
};

impl Raw {
    /// `ln(sum(exp(x)))`, shifted by the maximum so that it cannot overflow. Its slope is the softmax.
    pub fn logsumexp(&self, over: AxisSet) -> Result<Raw> {
        let x = self.detach();
        let peak = x.wide().fold(Reduce::Max, over)?;
        let infinite = Expr::leaf(&peak).unary(Unary::IsFinite).unary(Unary::Not);
        let sums = Exponentials::of(&x, Expr::leaf(&peak).fill_where(infinite, 0.0).eval()?, over)?;
        let y = (sums.ln() + Expr::leaf(&sums.shift)).cast(x.dtype()).eval()?;
        let sums = (x.is_looked_at() && self.is_tracked() && sums.are_usual()?).then_some(sums);
        Ok(record(LogSumExp { over, sums, labels: None }, &[self], y.array))
    }

    /// Minus the log-softmax along `axis` at `labels`, in the type that is computed in, without storing the softmax.
    /// The labels have these sizes and that type, and `picked` has the logit at each. It gives `None` if a row is not
    /// usual.
    pub fn surprise(&self, axis: usize, labels: Raw, picked: &Raw) -> Result<Option<Raw>> {
        let over = AxisSet::one(axis);
        let Some(sums) = Exponentials::if_usual(&self.detach(), over)? else { return Ok(None) };
        let y = (sums.ln() - (picked.wide() - Expr::leaf(&sums.shift))).eval()?;
        Ok(Some(record(LogSumExp { over, sums: Some(sums), labels: Some(labels) }, &[self], y.array)))
    }

    /// Whether a result can be looked at for rare cases. A GPU would have to be waited for.
    pub fn is_looked_at(&self) -> bool {
        self.place() == Place::Cpu && self.count() > 0
    }

    /// Whether a loss should do without a stored softmax. For a few logits, that is cheaper than several passes.
    pub fn has_many_logits(&self) -> bool {
        self.is_looked_at() && self.count() >= 1 << 12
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

/// For each row, a number to take from its elements, and the sum of their exponentials after that.
pub(crate) struct Exponentials {
    shift: Raw,
    total: Raw,
}

impl Exponentials {
    fn of(x: &Raw, shift: Raw, over: AxisSet) -> Result<Self> {
        let total = (x.wide() - Expr::repeated(&shift, x.dims(), over)).unary(Unary::Exp).sum(over)?;
        Ok(Self { shift, total })
    }

    /// Those of `x`, which is not tracked, if they [are usual](Self::are_usual).
    pub fn if_usual(x: &Raw, over: AxisSet) -> Result<Option<Self>> {
        let sums = Self::of(x, x.wide().fold(Reduce::Max, over)?, over)?;
        Ok(sums.are_usual()?.then_some(sums))
    }

    /// The softmax of the `x` that they are of.
    pub fn softmax(&self, x: &Raw, over: AxisSet) -> Expr {
        let repeated = |each: &Raw| Expr::repeated(each, x.dims(), over);
        (x.wide() - repeated(&self.shift)).unary(Unary::Exp) / repeated(&self.total)
    }

    /// Minus its logarithm.
    pub fn surprise(&self, x: &Raw, over: AxisSet) -> Expr {
        self.ln().repeated_over(x.dims(), over) - (x.wide() - Expr::repeated(&self.shift, x.dims(), over))
    }

    fn ln(&self) -> Expr {
        Expr::leaf(&self.total).unary(Unary::Ln)
    }

    /// Whether each row has a finite maximum, and no NaN.
    fn are_usual(&self) -> Result<bool> {
        self.ln().unary(Unary::IsFinite).holds()
    }
}

struct LogSumExp {
    over: AxisSet,
    /// They are kept if they are known to be usual.
    sums: Option<Exponentials>,
    /// If the result is less the element at a label: each row's label, repeated along it.
    labels: Option<Raw>,
}

impl Op for LogSumExp {
    fn saves(&self, _: InputSet) -> Saves {
        Saves::INPUTS
    }

    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        let x = saved.input(0);
        let repeated = |each: Expr| each.repeated_over(x.dims(), self.over);
        let mut weights = match self.sums.as_ref().filter(|_| !grad_enabled()) {
            Some(sums) => sums.softmax(&x, self.over),
            None => Expr::leaf(&x.wide().eval()?.softmax(self.over, false)?),
        };
        if let (Some(labels), Some(axis)) = (&self.labels, self.over.iter().next()) {
            let classes = Raw::from(Array::iota(x.dims()[axis], x.place())?).cast(wide(x.dtype()))?;
            let is_label =
                Expr::leaf(&classes).broadcast(x.dims(), &[axis]).binary(Binary::Eq, Expr::leaf(labels));
            weights = weights - is_label.cast(classes.dtype());
        }
        let share = repeated(upstream.wide()).times_slope(weights);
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
