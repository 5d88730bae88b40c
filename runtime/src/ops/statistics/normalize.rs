//! Layer norm and RMS norm.

use super::spread::Spread;
use crate::autograd::{InputSet, Op, Raw, Saved, Saves, Sink, grad_enabled, record};
use crate::fuse::Expr;
use crate::named::Named;
use shapewise_kernels::{self as kernels, AxisSet, NormGradient, Reduce, Result};

impl Raw {
    /// Scales to a mean square of one over the axes `over`, after taking away their mean if `centre`. `gain` and
    /// `bias` have exactly those axes, in that order.
    pub fn normalize(
        &self,
        over: &[usize],
        centre: bool,
        eps: f64,
        gain: Option<&Raw>,
        bias: Option<&Raw>,
    ) -> Result<Raw> {
        let flat =
            |weights: Option<&Raw>| weights.map(|weights| weights.reshape(&[weights.count()])).transpose();
        let (gain, bias) = (flat(gain)?, flat(bias)?);
        self.along(over, |x, axis| normalize_axis(x, axis, centre, eps, gain.as_ref(), bias.as_ref()))
    }
}

fn normalize_axis(
    x: &Raw,
    axis: usize,
    centre: bool,
    eps: f64,
    gain: Option<&Raw>,
    bias: Option<&Raw>,
) -> Result<Raw> {
    let y = kernels::normalize(&x.array, axis, centre, eps, gain.map(Raw::array), bias.map(Raw::array))?;
    let op = Normalize { axis, centre, eps, has_gain: gain.is_some() };
    Ok(match (gain, bias) {
        (Some(gain), Some(bias)) => record(op, &[x, gain, bias], y),
        (Some(weights), None) | (None, Some(weights)) => record(op, &[x, weights], y),
        (None, None) => record(op, &[x], y),
    })
}

/// The elements, and then the gain and the bias, where there are any.
struct Normalize {
    axis: usize,
    centre: bool,
    eps: f64,
    has_gain: bool,
}

impl Op for Normalize {
    fn saves(&self, _: InputSet) -> Saves {
        Saves::inputs(0..=usize::from(self.has_gain))
    }

    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        let &Self { axis, centre, eps, has_gain } = self;
        let (x, gain) = (saved.input(0), has_gain.then(|| saved.input(1)));
        let others = (0..x.rank()).filter(|&at| at != axis).collect::<AxisSet>();
        sink.add_with(1 + usize::from(has_gain), || Expr::leaf(&upstream).sum(others))?;
        let mut add_gain = |terms: &dyn Fn() -> Expr| match gain {
            Some(_) => sink.add_with(1, || terms().sum(others)?.cast(x.dtype())),
            None => Ok(()),
        };
        // Empty rows have no statistics, and there may be more of them than memory has room for.
        if x.count() == 0 {
            add_gain(&|| x.wide())?;
            return sink.add(0, upstream);
        }

        let weights = gain.as_ref().map(Raw::array);
        // A back end's own kernel would leave the share out of the graph.
        if !grad_enabled()
            && let Some(fused) =
                kernels::normalize_gradient(&x.array, &upstream.array, axis, centre, eps, weights)?
        {
            let NormGradient { share, gain_terms } = fused;
            if let Some(terms) = gain_terms.map(Raw::from) {
                add_gain(&|| Expr::leaf(&terms))?;
            }
            return sink.add(0, share.into());
        }

        let unit = normalize_axis(&x.wide().eval()?, axis, centre, eps, None, None)?;
        add_gain(&|| upstream.wide().times_slope(Expr::leaf(&unit)))?;
        sink.add_with(0, || {
            let scaled = match &gain {
                Some(gain) => upstream.wide().times_slope(gain.wide().broadcast(x.dims(), &[axis])),
                None => upstream.wide(),
            };
            share_of(&x, &unit, scaled, axis, centre, eps)
        })
    }
}

/// The gradient of `x`, given its normalised elements, `unit`, and their gradient, `scaled`.
pub(super) fn share_of(
    x: &Raw,
    unit: &Raw,
    scaled: Expr,
    axis: usize,
    centre: bool,
    eps: f64,
) -> Result<Raw> {
    let row = AxisSet::one(axis);
    let repeated = |per_row: &Raw| Expr::repeated(per_row, x.dims(), row);
    let mean = |values: Expr| values.reduce(Reduce::Mean, row).map(|mean| repeated(&mean));
    let along = mean(scaled.clone().times_slope(Expr::leaf(unit)))?;
    let mut share = scaled.clone() - along.times_slope(Expr::leaf(unit));
    if centre {
        share = share - mean(scaled)?;
    }
    let (spread, squares) = Spread::of(x, row, centre, eps)?;
    share.times_slope(repeated(&spread.inverse_root(&squares, eps)?)).cast(x.dtype()).eval()
}

#[track_caller]
pub(super) fn check_eps(x: Named<'_>, eps: f64) {
    if eps.is_nan() || eps < 0.0 {
        x.fail(format_args!("`eps` must be 0 or more, not {eps}"));
    }
}
