//! Layer norm and RMS norm.

use shapewise_kernels::{self as kernels, AxisSet, NormGradient, Reduce, Result};

use super::spread::Spread;
use super::{Expr, Raw};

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
    // An absent weight's place is filled by `x`, and gets no share.
    let inputs = [x, gain.unwrap_or(x), bias.unwrap_or(x)];
    if !inputs.iter().any(|input| input.is_tracked()) {
        return Ok(y.into());
    }
    let (x, gain, has_bias) = (x.detach(), gain.map(Raw::detach), bias.is_some());
    Ok(Raw::derived(y, &inputs, move |grad, sink| {
        let (row, others) = (AxisSet::one(axis), (0..x.rank()).filter(|&at| at != axis).collect::<AxisSet>());
        if has_bias {
            sink.add_with(2, || Expr::leaf(&grad).sum(others))?;
        }
        let mut add_gain = |terms: &dyn Fn() -> Expr| match gain {
            Some(_) => sink.add_with(1, || terms().sum(others)?.cast(x.dtype())),
            None => Ok(()),
        };
        // Empty rows have no statistics, and there may be more of them than memory has room for.
        if x.count() == 0 {
            add_gain(&|| x.wide())?;
            return sink.add(0, grad);
        }

        let weights = gain.as_ref().map(Raw::array);
        if let Some(fused) = kernels::normalize_gradient(&x.array, &grad.array, axis, centre, eps, weights)? {
            let NormGradient { share, gain_terms } = fused;
            if let Some(terms) = gain_terms.map(Raw::from) {
                add_gain(&|| Expr::leaf(&terms))?;
            }
            return sink.add(0, share.into());
        }

        let unit = Raw::from(kernels::normalize(&x.wide().eval()?.array, axis, centre, eps, None, None)?);
        add_gain(&|| grad.wide().times_slope(Expr::leaf(&unit)))?;
        sink.add_with(0, || {
            let repeated = |per_row: &Raw| Expr::repeated(per_row, x.dims(), row);
            let mean = |values: Expr| values.reduce(Reduce::Mean, row).map(|mean| repeated(&mean));
            let upstream = match &gain {
                Some(gain) => grad.wide().times_slope(gain.wide().broadcast(x.dims(), &[axis])),
                None => grad.wide(),
            };
            let along = mean(upstream.clone().times_slope(Expr::leaf(&unit)))?;
            let mut share = upstream.clone() - along.times_slope(Expr::leaf(&unit));
            if centre {
                share = share - mean(upstream)?;
            }
            let (spread, squares) = Spread::of(&x, row, centre, eps)?;
            share.times_slope(repeated(&spread.inverse_root(&squares, eps)?)).cast(x.dtype()).eval()
        })
    }))
}
