//! Cross-entropy against a target that has a share for every class, by position.

use crate::autograd::{Collective, InputSet, Op, Raw, Saved, Saves, Sink, grad_enabled, record};
use crate::fuse::Expr;
use crate::ops::softmax::op::Exponentials;
use shapewise_kernels::{AxisSet, Binary, Result, Unary};

/// How a target becomes a share for each class.
#[derive(Clone, Copy)]
pub(super) struct Shares {
    /// The axis of the classes.
    pub axis: usize,
    /// The first class that this process has, and how many there are in all.
    pub first: usize,
    pub classes: usize,
    /// Whether the target holds each row's label, as a float that is repeated along the row, and not probabilities.
    pub has_labels: bool,
    pub smoothing: f64,
}

impl Shares {
    /// The smoothed target.
    fn plain(self, x: &Raw, target: &Raw) -> Result<Expr> {
        let (kept, even) = (1.0 - self.smoothing, self.smoothing / self.classes as f64);
        if self.has_labels {
            let classes = Raw::counting(&[self.classes], target.dtype(), x.place())?.slice(
                0,
                self.first,
                x.dims()[self.axis],
                1,
            );
            let is_label =
                Expr::leaf(&classes).broadcast(x.dims(), &[self.axis]).binary(Binary::Eq, Expr::leaf(target));
            return Ok(is_label.select(x.wide().number(kept + even), x.wide().number(even)));
        }
        Ok(if self.smoothing == 0.0 { target.wide() } else { target.wide() * kept + even })
    }

    fn weighted(self, terms: Expr, weights: Option<&Raw>) -> Expr {
        let Some(weights) = weights else { return terms };
        let dims = terms.shape();
        terms.times_slope(weights.wide().broadcast(&dims, &[self.axis]))
    }

    /// The sum over each row of the shares times minus the log-softmax of `x`, in the type that is computed in. The
    /// target has the sizes of `x`, and the weights have one axis.
    pub fn cross_entropy(
        self,
        x: &Raw,
        target: &Raw,
        weights: Option<&Raw>,
        collective: Option<&Collective>,
    ) -> Result<Raw> {
        let over = AxisSet::one(self.axis);
        let loss = |target: &Raw, weights: Option<&Raw>, surprise: Expr| {
            self.weighted(self.plain(x, target)?, weights).times_slope(surprise).sum(over)
        };
        // With many logits, it pays not to store the softmax.
        if collective.is_none()
            && x.has_many_logits()
            && let Some(sums) = Exponentials::if_usual(&x.detach(), over)?
        {
            let surprise = sums.surprise(&x.detach(), over);
            let y = loss(&target.detach(), weights.map(Raw::detach).as_ref(), surprise)?;
            let inputs = Vec::from_iter([x, target].into_iter().chain(weights));
            return Ok(record(SharedSurprise { shares: self, sums }, &inputs, y.array));
        }
        let logarithms = x.wide().eval()?.softmax_across(over, true, collective)?;
        let own = loss(target, weights, Expr::leaf(&logarithms).unary(Unary::Neg))?;
        collective.into_iter().try_fold(own, |own, collective| own.summed_across(collective))
    }
}

/// The logits, the target, and perhaps the weights.
struct SharedSurprise {
    shares: Shares,
    sums: Exponentials,
}

impl Op for SharedSurprise {
    fn saves(&self, _: InputSet) -> Saves {
        Saves::INPUTS
    }

    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        let (x, target, weights, shares) = (saved.input(0), saved.input(1), saved.optional(2), self.shares);
        let (over, weights) = (AxisSet::one(shares.axis), weights.as_ref());
        let repeated = |each: &Raw| Expr::repeated(each, x.dims(), over);
        let (surprise, softmax) = if grad_enabled() {
            let logs = x.wide().eval()?.softmax(over, true)?;
            (Expr::leaf(&logs).unary(Unary::Neg), Expr::leaf(&logs).unary(Unary::Exp))
        } else {
            (self.sums.surprise(&x, over), self.sums.softmax(&x, over))
        };
        sink.add_with(0, || {
            let wanted = shares.weighted(shares.plain(&x, &target)?, weights);
            let sum_to_one = shares.has_labels && weights.is_none();
            let predicted = if sum_to_one { softmax } else { softmax * repeated(&wanted.clone().sum(over)?) };
            repeated(&upstream).times_slope(predicted - wanted).cast(x.dtype()).eval()
        })?;
        sink.add_with(1, || {
            let kept = (upstream.wide() * (1.0 - shares.smoothing)).repeated_over(x.dims(), over);
            shares.weighted(kept, weights).times_slope(surprise.clone()).cast(x.dtype()).eval()
        })?;
        if weights.is_none() {
            return Ok(());
        }
        sink.add_with(2, || {
            let terms = repeated(&upstream).times_slope(shares.plain(&x, &target)?).times_slope(surprise);
            terms.sum((0..x.rank()).filter(|&axis| axis != shares.axis).collect())?.cast(x.dtype())
        })
    }
}
