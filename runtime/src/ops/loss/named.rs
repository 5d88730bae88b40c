//! Checks the operands of the losses, and lines them up by name.

use super::op::Shares;
use super::settings::CrossEntropy;
use crate::autograd::{Raw, wide};
use crate::fuse::Expr;
use crate::named::{Chain, Named, Sizes, audit};
use crate::shape::axis::{Axes, AxisInfo};
use crate::tensor::optional::OptionalTensor;
use shapewise_kernels::{self as kernels, AxisSet, Binary, DType, Reduce, Scalar, Unary};

/// Up to this many classes, each label is exact as an `f32`.
const EXACT_LABELS: usize = 1 << 24;

/// A [`CrossEntropy`] with its types erased.
pub(super) struct Settings<'a> {
    ignored: Option<i64>,
    smoothing: f64,
    weights: Option<Named<'a>>,
}

impl<'a> Settings<'a> {
    pub fn of(x: Named<'_>, settings: &'a CrossEntropy<impl OptionalTensor>) -> Self {
        Self {
            ignored: settings.ignored,
            smoothing: settings.smoothing,
            weights: x.setting(&settings.weights),
        }
    }
}

/// The loss at each position, in the type that is computed in.
pub(super) struct Terms {
    pub each: Expr,
    /// How much each position counts in the mean, unless all count once.
    counts: Option<Expr>,
}

impl Named<'_> {
    /// Another operand with some of this one's axes, repeated along the others.
    #[track_caller]
    fn lined_up(self, other: Named<'_>) -> Expr {
        Chain::leaf(other.raw, other.axes).spread(self.op, self.sizes(), self.raw.place())
    }

    /// `loss` of this prediction and a target, in this operand's order of axes.
    #[track_caller]
    pub(super) fn compare(self, target: Named<'_>, loss: impl FnOnce(Expr, Expr) -> Expr) -> Expr {
        audit::operand(target);
        loss(self.raw.wide(), self.lined_up(target).widened())
    }

    #[track_caller]
    pub(super) fn huber(self, target: Named<'_>, delta: f64) -> Expr {
        if !(delta.is_finite() && delta > 0.0) {
            self.fail(format_args!("`delta` must be a positive number, not {delta}"));
        }
        self.compare(target, |x, y| {
            // The square of `abs` would have no curvature at 0.
            let error = x - y;
            let gap = error.clone().unary(Unary::Abs);
            let (near, far) = (error.unary(Unary::Square) * 0.5, (gap.clone() - 0.5 * delta) * delta);
            gap.with(Binary::Ge, delta).select(far, near)
        })
    }

    /// Two terms that are never negative, so that a confident right answer does not cancel to zero. A term of no weight
    /// is 0 even at an infinite logit.
    #[track_caller]
    pub(super) fn binary_cross_entropy(self, target: Named<'_>, positive: Option<Named<'_>>) -> Expr {
        let mut weight = None;
        if let Some(positive) = positive {
            audit::operand(positive);
            weight = Some(self.lined_up(positive).widened());
        }
        self.compare(target, |logit, target| {
            // `abs` would have no slope at 0.
            let is_yes = logit.clone().with(Binary::Ge, 0.0);
            let confidence = is_yes.clone().select(logit.clone(), logit.unary(Unary::Neg));
            let doubt = confidence.clone().unary(Unary::Neg).unary(Unary::Softplus);
            let no = target.number(1.0) - target.clone();
            let wrong = is_yes.clone().select(no.clone(), target.clone());
            let miss = wrong.binary(Binary::MulUnlessZero, confidence);
            let Some(weight) = weight else { return doubt + miss };
            let weight_of_miss = is_yes.select(weight.number(1.0), weight.clone());
            doubt * (target * weight + no) + weight_of_miss.binary(Binary::MulUnlessZero, miss)
        })
    }

    /// Minus the log-probability of each label, with the axes `rows`.
    #[track_caller]
    pub(super) fn surprise(self, labels: Named<'_>, classes: Axes, rows: &[AxisInfo]) -> Expr {
        let (axis, wide) = (self.spanned(classes)[0], wide(self.raw.dtype()));
        let over = self.logits_over(classes);
        let collective = self.across(over);
        if collective.is_none() && self.raw.has_many_logits() && self.raw.dims()[axis] <= EXACT_LABELS {
            let picked = Named { raw: &self.raw.detach(), ..self }.take(classes, labels, rows);
            let labels = self.repeated_labels(labels, wide);
            if let Some(loss) = self.check(self.raw.surprise(axis, labels, &picked)) {
                return Expr::leaf(&loss);
            }
        }
        let logits = self.check(self.raw.cast(wide));
        let log_probabilities = self.check(logits.softmax_across(over, true, collective.as_ref()));
        Expr::leaf(&Named { raw: &log_probabilities, ..self }.take(classes, labels, rows)).unary(Unary::Neg)
    }

    /// A view with these sizes of each row's label, as a float.
    #[track_caller]
    fn repeated_labels(self, labels: Named<'_>, dtype: DType) -> Raw {
        self.check(self.lined_up(Named { raw: &self.check(labels.raw.cast(dtype)), ..labels }).eval())
    }

    /// The cross-entropy against labels or probabilities, with the axes `rows`.
    #[track_caller]
    pub(super) fn cross_entropy(
        self,
        target: Named<'_>,
        classes: Axes,
        rows: &'static [AxisInfo],
        settings: Settings<'_>,
    ) -> Terms {
        let Settings { ignored, smoothing, weights } = settings;
        if !(0.0..=1.0).contains(&smoothing) {
            self.fail(format_args!("`smoothing` must be from 0 to 1, not {smoothing}"));
        }
        let (axis, has_labels) = (self.spanned(classes)[0], target.axes.len() == rows.len());
        let part = Sizes { axes: classes.names, dims: &self.raw.dims()[axis..=axis] }.window(self.op, "");
        let shares = Shares { axis, first: part.starts[0], classes: part.whole[0], has_labels, smoothing };
        self.meet(target, AxisSet::EMPTY);
        if let Some(weights) = weights {
            self.meet(weights, AxisSet::EMPTY);
        }
        if !shares.has_labels {
            if let Some(label) = ignored {
                self.fail(format_args!(
                    "`ignore({label})` needs labels, but the target {} holds probabilities; mask \
                     `cross_entropy_each_with` instead",
                    target.sizes()
                ));
            }
            self.logits_over(classes);
            return Terms {
                each: self.against_shares(shares, &target.arranged(self.axes), weights),
                counts: None,
            };
        }
        let Some(ignored) = ignored else {
            return self.against_labels(target, classes, rows, shares, weights);
        };

        // An ignored label is replaced by one that can be looked up.
        target.points_into(self.axes[shares.axis], shares.classes);
        let labels = Expr::leaf(&target.arranged(rows)).cast(DType::I64);
        let ignored = Expr::constant(Scalar::Int(ignored), DType::I64, labels.dims(), labels.place());
        let is_ignored = labels.clone().binary(Binary::Eq, ignored);
        let usable = self.check(labels.fill_where(is_ignored.clone(), 0.0).eval());
        let usable = Named { raw: &usable, axes: rows, op: self.op };
        let Terms { each, counts } = self.against_labels(usable, classes, rows, shares, weights);
        let counts = counts.unwrap_or_else(|| each.number(1.0)).fill_where(is_ignored.clone(), 0.0);
        Terms { each: each.fill_where(is_ignored, 0.0), counts: Some(counts) }
    }

    #[track_caller]
    fn against_labels(
        self,
        labels: Named<'_>,
        classes: Axes,
        rows: &[AxisInfo],
        shares: Shares,
        weights: Option<Named<'_>>,
    ) -> Terms {
        let each = if shares.smoothing == 0.0 {
            self.surprise(labels, classes, rows)
        } else {
            let (len, wide) = (shares.classes, wide(self.raw.dtype()));
            self.logits_over(classes);
            labels.points_into(self.axes[shares.axis], len);
            self.look_up(shares.axis, || {
                kernels::require_indices(labels.raw.array(), len).map(|()| labels.raw.clone())
            });
            let labels = self.repeated_labels(labels, if len <= EXACT_LABELS { wide } else { DType::F64 });
            self.against_shares(shares, &labels, weights)
        };
        let Some(weights) = weights else { return Terms { each, counts: None } };
        // Half precision would round the many shares of each weight's gradient.
        let wide = self.check(weights.raw.wide().eval());
        let counts = Expr::leaf(&Named { raw: &wide, ..weights }.take(classes, labels, rows));
        let each = if shares.smoothing == 0.0 { counts.clone().times_slope(each) } else { each };
        Terms { each, counts: Some(counts) }
    }

    #[track_caller]
    pub(super) fn mean_loss(self, axes: &'static [AxisInfo], each: Expr) -> Raw {
        let mean = self.mean_of(axes, each);
        if mean.dtype() == self.raw.dtype() { mean } else { self.check(mean.cast(self.raw.dtype())) }
    }

    #[track_caller]
    pub(super) fn weighted_mean(self, axes: &'static [AxisInfo], Terms { each, counts }: Terms) -> Raw {
        let Some(counts) = counts else { return self.mean_loss(axes, each) };
        // A ratio of means, since a mean does not overflow where a sum would.
        let (loss, count) = (self.mean_of(axes, each), self.mean_of(axes, counts));
        self.check((Expr::leaf(&loss) / Expr::leaf(&count)).cast(self.raw.dtype()).eval())
    }

    /// The mean of all of a chain with these axes, over every process's part.
    #[track_caller]
    fn mean_of(self, axes: &'static [AxisInfo], each: Expr) -> Raw {
        let (dims, all) = (each.shape(), AxisSet::all(axes.len()));
        self.check(match (Sizes { axes, dims: &dims }).across(self.op, all) {
            Some(collective) => each.reduce_across(Reduce::Mean, all, &collective),
            None => each.reduce(Reduce::Mean, all),
        })
    }

    /// The loss of each row, against a target that gives every class a share.
    #[track_caller]
    fn against_shares(self, shares: Shares, target: &Raw, weights: Option<Named<'_>>) -> Expr {
        let collective = self.across(AxisSet::one(shares.axis));
        Expr::leaf(&self.check(shares.cross_entropy(
            self.raw,
            target,
            weights.map(|w| w.raw),
            collective.as_ref(),
        )))
    }
}
