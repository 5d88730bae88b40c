//! Sums of squared deviations, and the statistics that rest on them: `var`, `std` and `norm`.
//!
//! They are right wherever the result fits the element type. Deviations count from one of the elements, which is exact
//! for elements that are close, however large they are. Elements are scaled by a power of two, which is exact too,
//! so that their squares neither overflow nor underflow.

use crate::autograd::{InputSet, Op, Raw, Saved, Saves, Sink, record};
use crate::fuse::Expr;
use shapewise_kernels::{
    AxisSet, Binary, DType, Dims, LEAST_MEAN_SQUARE, Place, Reduce, Result, Unary, origin_samples,
};

/// How far some elements lie from their mean, or from 0. Half precision is widened.
pub(super) struct Spread {
    x: Raw,
    over: AxisSet,
    /// A typical one of the elements, if deviations are from the mean.
    origin: Option<Raw>,
    /// The magnitude that is scaled to about 1, if there is any scaling.
    peak: Option<Raw>,
    /// The mean of the scaled distances from the origin.
    mean: Option<Raw>,
}

impl Spread {
    /// The spread over some axes, and its sum of squares in scaled units. `eps` is what the caller will add to the
    /// mean square: the scaling keeps that in range too. No statistic depends on the origin or the scale, so they are
    /// constants.
    pub fn of(x: &Raw, over: AxisSet, centre: bool, eps: f64) -> Result<(Spread, Raw)> {
        let origin = (centre && x.count() > 0).then(|| origin_of(&x.detach(), over)).transpose()?;
        let mut spread = Spread { x: x.clone(), over, origin, peak: None, mean: None };

        // The square of any `f16` fits `f32`. The CPU can look whether others did, where a GPU would have to wait.
        let fits = spread.x.dtype() == DType::F16 || spread.x.count() == 0;
        if fits || spread.x.place() == Place::Cpu {
            let squares = spread.sum_squares()?;
            let mean_square = Expr::leaf(&squares) / spread.count() + eps;
            let is_normal = mean_square.clone().with(Binary::Ge, LEAST_MEAN_SQUARE);
            if fits || is_normal.binary(Binary::And, mean_square.with(Binary::Lt, f64::INFINITY)).holds()? {
                return Ok((spread, squares));
            }
        }
        let sizes = x.detach().wide().unary(Unary::Abs).with(Binary::Max, eps.sqrt());
        spread.peak = Some(sizes.reduce(Reduce::Max, over)?);
        let squares = spread.sum_squares()?;
        Ok((spread, squares))
    }

    fn count(&self) -> f64 {
        self.over.iter().map(|axis| self.x.dims()[axis] as f64).product()
    }

    fn sum_squares(&mut self) -> Result<Raw> {
        self.mean = None;
        if self.origin.is_some() {
            self.mean = Some(self.deviations().reduce(Reduce::Mean, self.over)?);
        }
        self.deviations().unary(Unary::Square).sum(self.over)
    }

    /// The power of two by which each group of elements is scaled.
    fn scale(&self) -> Option<Expr> {
        self.peak.as_ref().map(|peak| Expr::leaf(peak).unary(Unary::UnitScale))
    }

    fn repeated(&self, each: Expr) -> Expr {
        each.repeated_over(self.x.dims(), self.over)
    }

    /// In scaled units.
    fn deviations(&self) -> Expr {
        let scaled = |x: Expr| self.scale().into_iter().fold(x, |x, scale| x * self.repeated(scale));
        let origin = self.origin.iter().map(|origin| scaled(self.repeated(Expr::leaf(origin))));
        let mean = self.mean.iter().map(|mean| self.repeated(Expr::leaf(mean)));
        origin.chain(mean).fold(scaled(self.x.wide()), |x, less| x - less)
    }

    /// A length for each group, from scaled units to the elements' own.
    fn unscaled(&self, length: Expr) -> Expr {
        self.scale().into_iter().fold(length, |length, scale| length / scale)
    }

    /// `1 / sqrt(mean square + eps)` in the elements' own units, given the sum of squares.
    pub fn inverse_root(&self, squares: &Raw, eps: f64) -> Result<Raw> {
        let mean_square = Expr::leaf(squares) / self.count();
        let Some(scale) = self.scale() else { return (mean_square + eps).unary(Unary::Rsqrt).eval() };
        let scaled_eps = scale.clone() * eps * scale.clone();
        let root = (mean_square + scaled_eps.clone()).unary(Unary::Rsqrt) * scale;
        // Beside large elements `eps` vanishes, though it is all that there is if they are equal. A constant has no
        // curvature, so it stands in only where the root's own derivatives could overflow.
        let has_vanished = scaled_eps.with(Binary::Lt, 1e-10);
        let is_constant = Expr::leaf(squares).with(Binary::Eq, 0.0).binary(Binary::And, has_vanished);
        root.fill_where(is_constant, eps.sqrt().recip()).eval()
    }
}

/// For each group, the median of the elements at its [`origin_samples`].
fn origin_of(x: &Raw, over: AxisSet) -> Result<Raw> {
    let axes: Dims = over.iter().collect();
    let sample = |which: usize| {
        axes.iter().rfold(x.clone(), |x, &axis| x.select(axis, origin_samples(x.dims()[axis])[which])).wide()
    };
    let [a, b, c] = [0, 1, 2].map(sample);
    a.clone()
        .binary(Binary::Max, b.clone())
        .binary(Binary::Min, c)
        .binary(Binary::Max, a.binary(Binary::Min, b))
        .eval()
}

impl Raw {
    /// The squared deviations from the mean, summed and divided by the count less `correction`; its root if `root`.
    pub fn variance(&self, over: AxisSet, correction: usize, root: bool) -> Result<Raw> {
        let count: usize = over.iter().map(|axis| self.dims()[axis]).product();
        self.mean_square(over, true, count.saturating_sub(correction) as f64, root)
    }

    /// The Euclidean length.
    pub fn norm(&self, over: AxisSet) -> Result<Raw> {
        self.mean_square(over, false, 1.0, true)
    }

    fn mean_square(&self, over: AxisSet, centre: bool, divisor: f64, root: bool) -> Result<Raw> {
        let (spread, squares) = Spread::of(&self.detach(), over, centre, 0.0)?;
        let scaled = move |squares: &Raw| Expr::leaf(squares) / divisor;
        let once = if root { scaled(&squares).unary(Unary::Sqrt) } else { spread.unscaled(scaled(&squares)) };
        let y = spread.unscaled(once).cast(self.dtype()).eval()?;
        let Spread { origin, peak, mean, .. } = spread;
        Ok(record(MeanSquare { over, divisor, root, origin, peak, mean, squares }, &[self], y.array))
    }
}

/// It keeps all of a [`Spread`] but the elements.
#[derive(Clone)]
struct MeanSquare {
    over: AxisSet,
    divisor: f64,
    root: bool,
    origin: Option<Raw>,
    peak: Option<Raw>,
    mean: Option<Raw>,
    squares: Raw,
}

impl Op for MeanSquare {
    fn saves(&self, _: InputSet) -> Saves {
        Saves::INPUTS
    }

    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        let Self { over, divisor, root, origin, peak, mean, squares } = self.clone();
        let mut spread = Spread { x: saved.input(0), over, origin, peak, mean };
        let squares = if spread.x.is_tracked() { spread.sum_squares()? } else { squares };
        // The deviations sum to zero, so no gradient passes through the mean.
        let slope = if root {
            // The slope of a root at zero is taken to be zero, as in PyTorch.
            let length = (Expr::leaf(&squares) / divisor).unary(Unary::Sqrt) * divisor;
            let is_zero = length.clone().with(Binary::Eq, 0.0);
            spread.deviations() * spread.repeated(length.unary(Unary::Recip).fill_where(is_zero, 0.0))
        } else {
            let slope = spread.deviations() * (2.0 / divisor);
            spread.scale().into_iter().fold(slope, |slope, scale| slope / spread.repeated(scale))
        };
        let share = spread.repeated(upstream.wide()).times_slope(slope);
        sink.add(0, share.cast(upstream.dtype()).eval()?)
    }
}
