//! Layer norm and RMS norm.

use shapewise_kernels::{self as kernels, AxisSet, NormGradient, Reduce, Result, Unary};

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
        // Empty rows have nothing to average, and there may be more of them than memory has room for.
        let averaged = if x.dims()[axis] == 0 { AxisSet::all(x.rank()) } else { row };
        let mean = |values: Expr| values.reduce(Reduce::Mean, averaged);
        let repeated = |per_row: &Raw| Expr::repeated(per_row, x.dims(), averaged);
        if has_bias {
            sink.add_with(2, || Expr::leaf(&grad).sum(others))?;
        }

        let fused = kernels::normalize_gradient(
            &x.array,
            &grad.array,
            axis,
            centre,
            eps,
            gain.as_ref().map(Raw::array),
        )?;
        let centred = |mean: &Raw| x.wide() - repeated(mean);
        let (share, centred, scale) = if let Some(NormGradient { share, mean, scale }) = fused {
            (Some(share), if centre { centred(&mean.into()) } else { x.wide() }, scale.into())
        } else {
            let centred = if centre { centred(&mean(x.wide())?) } else { x.wide() };
            let variance = mean(centred.clone().unary(Unary::Square))?;
            (None, centred, (Expr::leaf(&variance) + eps).unary(Unary::Rsqrt).eval()?)
        };
        let unit = centred * repeated(&scale);
        let mut upstream = grad.wide();
        if let Some(gain) = &gain {
            sink.add_with(1, || (grad.wide() * unit.clone()).sum(others)?.cast(x.dtype()))?;
            upstream = upstream * gain.wide().broadcast(x.dims(), &[axis]);
        }
        sink.add_with(0, || {
            if let Some(share) = share {
                return Ok(share.into());
            }
            let mut share = upstream.clone() - unit.clone() * repeated(&mean(upstream.clone() * unit)?);
            if centre {
                share = share - repeated(&mean(upstream)?);
            }
            (share * repeated(&scale)).cast(x.dtype()).eval()
        })
    }))
}
