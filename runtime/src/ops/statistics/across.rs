//! Statistics over axes of which other processes hold parts. They are taken in `f64`, where no square of a narrower type
//! overflows, since a process cannot start again by itself as it otherwise would.

use crate::autograd::{Collective, Raw};
use crate::fuse::Expr;
use crate::named::Named;
use shapewise_kernels::{AxisSet, Binary, DType, Result, Unary};

/// What the processes' parts have in common.
pub(crate) struct Moments {
    /// This process's elements, less the mean if there is one.
    deviations: Expr,
    over: AxisSet,
    pub mean: Option<Raw>,
    /// The sum of the squares of all deviations, and how many there are.
    squares: Raw,
    pub count: usize,
}

impl Moments {
    pub fn of(x: &Raw, over: AxisSet, centre: bool, collective: &Collective) -> Result<Self> {
        let exact = Expr::leaf(x).cast(DType::F64);
        let count = collective.total(exact.count_over(over))?;
        // Equal elements must have no deviation. Their sum is exact if they are narrower, and otherwise a second mean mends the first.
        let mean = || {
            if x.dtype() != DType::F64 {
                return (Expr::leaf(&exact.clone().sum_across(over, collective)?) / count as f64).eval();
            }
            let near = Expr::leaf(&x.detach()).mean_across(over, count, collective)?;
            let rest = (exact.clone() - Expr::repeated(&near, x.dims(), over))
                .mean_across(over, count, collective)?;
            (Expr::leaf(&near) + Expr::leaf(&rest)).eval()
        };
        let mean = centre.then(mean).transpose()?;
        let deviations = mean.iter().fold(exact, |all, mean| all - Expr::repeated(mean, x.dims(), over));
        let squares = deviations.clone().unary(Unary::Square).sum_across(over, collective)?;
        Ok(Self { deviations, over, mean, squares, count })
    }

    pub fn variance(&self, correction: usize) -> Expr {
        Expr::leaf(&self.squares) / self.count.saturating_sub(correction) as f64
    }

    /// The deviations, scaled to a mean square of about 1.
    pub fn unit(&self, eps: f64) -> Result<Expr> {
        let scale = (self.variance(0) + eps).unary(Unary::Rsqrt).eval()?;
        Ok(self.deviations.clone() * Expr::repeated(&scale, self.deviations.dims(), self.over))
    }
}

/// The slope of a root at zero is taken to be zero, as in PyTorch.
fn root(square: Expr) -> Expr {
    let is_zero = square.clone().with(Binary::Eq, 0.0);
    square.fill_where(is_zero.clone(), 1.0).unary(Unary::Sqrt).fill_where(is_zero, 0.0)
}

impl Named<'_> {
    #[track_caller]
    pub(super) fn variance(self, over: AxisSet, correction: usize, takes_root: bool) -> Raw {
        let Some(collective) = self.across(over) else {
            return self.check(self.raw.variance(over, correction, takes_root));
        };
        let variance = self.check(Moments::of(self.raw, over, true, &collective)).variance(correction);
        self.check(if takes_root { root(variance) } else { variance }.cast(self.raw.dtype()).eval())
    }

    #[track_caller]
    pub(super) fn norm(self, over: AxisSet) -> Raw {
        let Some(collective) = self.across(over) else { return self.check(self.raw.norm(over)) };
        let Moments { squares, .. } = self.check(Moments::of(self.raw, over, false, &collective));
        self.check(root(Expr::leaf(&squares)).cast(self.raw.dtype()).eval())
    }

    /// As [`Raw::normalize`], on sharded axes too.
    #[track_caller]
    pub fn normalized(self, over: &[usize], centre: bool, eps: f64, [gain, bias]: [Option<&Raw>; 2]) -> Raw {
        let (x, set) = (self.raw, over.iter().copied().collect());
        let Some(collective) = self.across(set) else {
            return self.check(x.normalize(over, centre, eps, gain, bias));
        };
        let spread = |weights: &Raw| Expr::leaf(weights).cast(DType::F64).broadcast(x.dims(), over);
        let unit = self.check(Moments::of(x, set, centre, &collective).and_then(|moments| moments.unit(eps)));
        let scaled = gain.into_iter().fold(unit, |y, gain| y * spread(gain));
        self.check(bias.into_iter().fold(scaled, |y, bias| y + spread(bias)).cast(x.dtype()).eval())
    }
}
