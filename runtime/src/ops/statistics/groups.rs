//! Group norm.

use super::normalize::{check_eps, share_of};
use crate::autograd::{InputSet, Op, Raw, Saved, Saves, Sink, grad_enabled, inverse, record};
use crate::fuse::Expr;
use crate::named::Named;
use shapewise_kernels::{Array, AxisSet, Dims, Groups, Result};

impl Named<'_> {
    /// `over` is the channel axis, and then the other axes that a group spans.
    #[track_caller]
    pub fn group_norm(self, over: &[usize], count: usize, eps: f64, gain: &Raw, bias: Option<&Raw>) -> Raw {
        check_eps(self, eps);
        self.sizes().sized_at(self.op, self.axes[over[0]], None);
        if count == 0 || !self.raw.dims()[over[0]].is_multiple_of(count) {
            let (axis, sizes) = (self.axes[over[0]], self.sizes());
            self.fail(format_args!("axis `{axis}` in {sizes} does not divide into {count} groups"));
        }
        self.on_whole(over.iter().copied().collect(), |x| x.group_norm(over, count, eps, gain, bias))
    }
}

impl Raw {
    /// Brings the axes into one of the two orders that [`Groups`] takes, which needs no copy for the usual layouts.
    fn group_norm(
        &self,
        over: &[usize],
        count: usize,
        eps: f64,
        gain: &Raw,
        bias: Option<&Raw>,
    ) -> Result<Raw> {
        let (channel, space) = (over[0], over[1..].iter().copied().collect::<AxisSet>());
        let size =
            |axes: AxisSet| axes.iter().fold(1, |size: usize, at| size.saturating_mul(self.dims()[at]));
        let groups =
            Groups { count, eps, channels_last: size(space) > 1 && space.iter().all(|at| at < channel) };
        let mut last: Dims = space.iter().collect();
        last.insert(if groups.channels_last { last.len() } else { 0 }, channel);
        let mut dims =
            Dims::from([size((0..self.rank()).filter(|at| !over.contains(at)).collect()), size(space)]);
        dims.insert(groups.channel(), self.dims()[channel]);

        let order = self.order_ending(&last);
        let moved = self.permute(&order).contiguous()?;
        let x = moved.reshape(&dims)?;
        let y = match groups.normalize(x.array(), gain.array(), bias.map(Raw::array))? {
            Some([y, statistics]) => {
                let inputs = &[&x, gain, bias.unwrap_or(gain)][..2 + usize::from(bias.is_some())];
                record(GroupNorm { groups, statistics }, inputs, y)
            }
            None => {
                let unit =
                    by_rows(groups, &x.wide().eval()?, |rows| rows.normalize(&[2], true, eps, None, None))?;
                let spread = |weights: &Raw| weights.wide().broadcast(&dims, &[groups.channel()]);
                let y = bias.into_iter().fold(Expr::leaf(&unit) * spread(gain), |y, bias| y + spread(bias));
                y.cast(x.dtype()).eval()?
            }
        };
        y.reshape(moved.dims())?.permute(&inverse(&order)).contiguous()
    }
}

fn channels_first(groups: Groups, x: &Raw) -> Raw {
    x.move_axis(groups.channel(), 1)
}

/// The elements as `[sample, group, member]`.
fn rows_of(groups: Groups, x: &Raw) -> Result<Raw> {
    let x = channels_first(groups, x);
    x.reshape(&[x.dims()[0], groups.count, x.dims()[1] / groups.count * x.dims()[2]])
}

/// Runs `f` on [`rows_of`] `x`, and gives its result the axes of `x`.
fn by_rows(groups: Groups, x: &Raw, f: impl FnOnce(&Raw) -> Result<Raw>) -> Result<Raw> {
    Ok(f(&rows_of(groups, x)?)?.reshape(channels_first(groups, x).dims())?.move_axis(1, groups.channel()))
}

/// The elements, the gain, and then the bias if there is one.
struct GroupNorm {
    groups: Groups,
    statistics: Array,
}

impl Op for GroupNorm {
    fn saves(&self, _: InputSet) -> Saves {
        Saves::inputs([0, 1])
    }

    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        let (groups, x, gain) = (self.groups, saved.input(0), saved.input(1));
        // A back end's own kernel would leave the shares out of the graph.
        if !grad_enabled() {
            let shares = groups.gradients(x.array(), gain.array(), &self.statistics, upstream.array())?;
            return shares
                .into_iter()
                .enumerate()
                .try_for_each(|(input, share)| sink.add(input, share.into()));
        }
        let (wide, others) = (x.wide().eval()?, AxisSet::one(0).with(3 - groups.channel()));
        let unit = by_rows(groups, &wide, |rows| rows.normalize(&[2], true, groups.eps, None, None))?;
        sink.add_with(2, || Expr::leaf(&upstream).sum(others))?;
        sink.add_with(1, || upstream.wide().times_slope(Expr::leaf(&unit)).sum(others)?.cast(x.dtype()))?;
        sink.add_with(0, || {
            let scaled =
                upstream.wide().times_slope(gain.wide().broadcast(x.dims(), &[groups.channel()])).eval()?;
            let (unit, scaled) = (rows_of(groups, &unit)?, Expr::leaf(&rows_of(groups, &scaled)?));
            by_rows(groups, &x, |rows| share_of(rows, &unit, scaled, 2, true, groups.eps))
        })
    }
}
