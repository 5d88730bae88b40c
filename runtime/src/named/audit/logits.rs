//! Probabilities that are used as logits.

use super::FindingKind;
use super::facts::{Meaning, Origin, shared};
use super::session::{Session, is_open, with};
use crate::DType;
use crate::autograd::Raw;
use crate::fuse::Expr;
use crate::named::Named;
use crate::shape::axis::Axes;
use shapewise_kernels::{AxisSet, Binary, Reduce, Result, Scalar, Unary};

pub(crate) const CAST_OF_MASK: &str = "cast of a mask";
const SIGMOID: &str = "sigmoid";
/// The operations that take logits along no axis.
const TAKE_LOGITS: &[&str] = &[
    "sigmoid",
    "bce_with_logits",
    "bce_with_logits_each",
    "bce_with_logits_with",
    "bce_with_logits_each_with",
];

/// How an operation's result stands to probabilities. This also reports those that it takes as logits.
pub(super) fn meaning_after(session: &mut Session, step: Origin, operands: &[Meaning]) -> Meaning {
    use Meaning::{
        Exponentials, LogSumOfExponentials, Logarithms, Number, OnePlusExponentials, Probabilities,
        SumOfExponentials, Unknown, ZerosAndOnes,
    };
    if let (true, &[Probabilities(from), ..]) = (TAKE_LOGITS.contains(&step.op), operands) {
        report(session, step, from);
    }
    // A sigmoid that is stretched is a soft limit on logits. Nobody stretches a softmax for that.
    let scaled = |from: Origin, by: f64| {
        if by.abs() > 1.0 && from.op == SIGMOID { Unknown } else { Probabilities(from) }
    };
    match (step.op.trim_end_matches('='), operands) {
        ("softmax" | SIGMOID, _) => Probabilities(step),
        ("log_softmax", _) => Logarithms(step),
        ("ln", &[Probabilities(from)]) => Logarithms(from),
        ("exp", &[Logarithms(from)]) => Probabilities(from),
        (CAST_OF_MASK, _) => ZerosAndOnes,

        // A sigmoid that is written out.
        ("exp", _) => Exponentials,
        ("+", [Exponentials, Number(1.0)] | [Number(1.0), Exponentials]) => OnePlusExponentials,
        ("/", [Number(1.0) | Exponentials, OnePlusExponentials]) | ("recip", [OnePlusExponentials]) => {
            Probabilities(Origin { op: SIGMOID, ..step })
        }

        // A softmax that is written out, perhaps with a mask, or a guard against a sum of zero.
        ("*", [Exponentials, ZerosAndOnes] | [ZerosAndOnes, Exponentials]) => Exponentials,
        ("sum" | "sum_all", [Exponentials]) => SumOfExponentials,
        ("+", [SumOfExponentials, Number(_)] | [Number(_), SumOfExponentials]) => SumOfExponentials,
        ("/", [Exponentials, SumOfExponentials]) => Probabilities(Origin { op: "softmax", ..step }),
        ("logsumexp", _) | ("ln", [SumOfExponentials]) => LogSumOfExponentials,
        ("-", [_, LogSumOfExponentials]) => Logarithms(Origin { op: "log_softmax", ..step }),

        // Averaging, smoothing, a temperature, a mask and dropout leave them what they were.
        ("mean" | "mean_all" | "avg_pool" | "avg_pool_as" | "Dropout", &[same @ Probabilities(_)]) => same,
        ("adaptive_avg_pool", &[same @ Probabilities(_)]) => same,
        ("*", &[same @ Probabilities(_), ZerosAndOnes] | &[ZerosAndOnes, same @ Probabilities(_)]) => same,
        ("*", &[Probabilities(from), Number(n)] | &[Number(n), Probabilities(from)]) => scaled(from, n),
        ("/", &[Probabilities(from), Number(n)]) => scaled(from, n.recip()),
        ("+", _) | ("-", [Number(1.0), _]) if matches!(shared(operands), Probabilities(_)) => {
            shared(operands)
        }
        _ => Unknown,
    }
}

fn report(session: &mut Session, step: Origin, from: Origin) {
    let given = if from.op == "log_softmax" { format!("the `exp` of {from}") } else { from.to_string() };
    let message = format!(
        "`{}` takes logits, but was given probabilities from {given}; pass it the scores that went into that `{}`",
        step.op, from.op
    );
    session.find(FindingKind::ProbabilitiesAsLogits, step.line, message);
}

impl Named<'_> {
    /// Where the axes are along which this operand must hold logits.
    #[track_caller]
    pub fn logits_over(self, axes: Axes) -> AxisSet {
        let over = self.spanned_set(axes);
        if is_open() {
            // Their values give away probabilities that were made by hand, or before the audit.
            let sums_to_one = self.check(is_distribution(&self.raw.detach(), over));
            with(|session, line| match session.facts_of(self.raw).meaning {
                Meaning::Probabilities(from) => report(session, Origin { op: self.op, line }, from),
                _ if sums_to_one => {
                    let message = format!(
                        "`{}` takes logits, but was given probabilities, as from a `softmax`: none is negative, and they \
                         sum to 1 over {axes}; pass it the scores that they were made from, or their `ln()`",
                        self.op
                    );
                    session.find(FindingKind::ProbabilitiesAsLogits, line, message);
                }
                _ => {}
            });
        }
        over
    }

    /// Where the axes are along which this operand must hold the logarithms of probabilities, and `target` the
    /// probabilities themselves.
    #[track_caller]
    pub fn logarithms_over(self, axes: Axes, target: Named<'_>) -> AxisSet {
        let over = self.spanned_set(axes);
        if is_open() {
            let sums_to_one = self.check(is_distribution(&self.raw.detach(), over));
            with(|session, line| {
                let fault = match (session.facts_of(self.raw).meaning, session.facts_of(target.raw).meaning) {
                    (Meaning::Probabilities(from), _) => format!("is called on probabilities from {from}"),
                    _ if sums_to_one => format!("is called on probabilities, which sum to 1 over {axes}"),
                    (_, Meaning::Logarithms(from)) => {
                        format!("has log-probabilities from {from} for its target")
                    }
                    _ => return,
                };
                let message = format!(
                    "`{}` {fault}; call it on the result of `log_softmax`, and pass it that of `softmax`",
                    self.op
                );
                session.find(FindingKind::ProbabilitiesAsLogits, line, message);
            });
        }
        over
    }
}

/// Whether each row is a distribution. Rows that are all uniform or all one-hot may as well be logits.
fn is_distribution(x: &Raw, over: AxisSet) -> Result<bool> {
    if x.count() == 0 {
        return Ok(false);
    }
    let any = |mask: Expr| {
        let every = AxisSet::all(mask.dims().len());
        Ok(mask.fold(Reduce::Max, every)?.array().scalar()? == Scalar::Bool(true))
    };
    let slack = if matches!(x.dtype(), DType::F16 | DType::BF16) { 5e-3 } else { 1e-5 };
    let error = (Expr::leaf(&x.wide().sum(over)?) - 1.0).unary(Unary::Abs);
    if any(error.with(Binary::Le, slack).unary(Unary::Not))? || any(x.wide().with(Binary::Lt, 0.0))? {
        return Ok(false);
    }
    let largest = Expr::repeated(&x.wide().fold(Reduce::Max, over)?, x.dims(), over);
    any(x.wide().with(Binary::Gt, 0.0).binary(Binary::And, x.wide().binary(Binary::Lt, largest)))
}
