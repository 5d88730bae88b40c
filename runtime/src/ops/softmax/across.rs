//! Softmax and its relatives over axes of which other processes hold parts.

use crate::autograd::{Collective, Raw};
use crate::fuse::Expr;
use crate::named::Named;
use shapewise_kernels::{AxisSet, Reduce, Result, Unary};

impl Raw {
    /// The elements less `shift`, and the sum of their exponentials.
    fn exponentials_across(
        &self,
        shift: &Raw,
        over: AxisSet,
        collective: &Collective,
    ) -> Result<(Expr, Raw)> {
        let shifted = self.wide() - Expr::repeated(shift, self.dims(), over);
        Ok((shifted.clone(), shifted.unary(Unary::Exp).sum_across(over, collective)?))
    }

    /// The softmax or its logarithm, over all the processes' parts if there is a collective.
    pub fn softmax_across(&self, over: AxisSet, log: bool, collective: Option<&Collective>) -> Result<Raw> {
        let Some(collective) = collective else { return self.softmax(over, log) };
        let peak = self.detach().wide().extreme_across(Reduce::Max, over, collective)?;
        let (shifted, total) = self.exponentials_across(&peak, over, collective)?;
        let y = match log {
            true => shifted - Expr::leaf(&total).unary(Unary::Ln).repeated_over(self.dims(), over),
            false => shifted.unary(Unary::Exp) / Expr::repeated(&total, self.dims(), over),
        };
        y.cast(self.dtype()).eval()
    }
}

impl Named<'_> {
    #[track_caller]
    pub(super) fn softmax(self, over: AxisSet, log: bool) -> Raw {
        self.check(self.raw.softmax_across(over, log, self.across(over).as_ref()))
    }

    #[track_caller]
    pub(super) fn logsumexp(self, over: AxisSet) -> Raw {
        let (x, Some(collective)) = (self.raw, self.across(over)) else {
            return self.check(self.raw.logsumexp(over));
        };
        let across = || {
            let peak = x.detach().wide().extreme_across(Reduce::Max, over, &collective)?;
            let infinite = Expr::leaf(&peak).unary(Unary::IsFinite).unary(Unary::Not);
            let shift = Expr::leaf(&peak).fill_where(infinite, 0.0).eval()?;
            let (_, total) = x.exponentials_across(&shift, over, &collective)?;
            (Expr::leaf(&total).unary(Unary::Ln) + Expr::leaf(&shift)).cast(x.dtype()).eval()
        };
        self.check(across())
    }
}
