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

/// How scores stand to probabilities.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scale {
    Probabilities(Origin),
    Logarithms(Origin),
    /// A mask as numbers.
    ZerosAndOnes,
    /// These two are on the way to a sigmoid that is written out.
    Exponentials,
    OnePlusExponentials,
}

pub(crate) const CAST_OF_MASK: &str = "cast of a mask";
const SIGMOID: &str = "sigmoid";
/// The operations that take logits along no axis.
const TAKE_LOGITS: &[&str] = &["sigmoid", "bce_with_logits", "bce_with_logits_each"];

/// The scale of an operation's result.
pub(super) fn scale_after(
    session: &mut Session,
    step: Origin,
    operands: &[Option<Meaning>],
) -> Option<Scale> {
    use Meaning::{Number, Scores};
    use Scale::{Exponentials, Logarithms, OnePlusExponentials, Probabilities, ZerosAndOnes};
    if let (true, [Some(Scores(Probabilities(from))), ..]) = (TAKE_LOGITS.contains(&step.op), operands) {
        report(session, step, *from);
    }
    // A sigmoid that is stretched is a soft limit on logits. Nobody stretches a softmax for that.
    let scaled = |from: Origin, factor: f64| {
        (factor.abs() <= 1.0 || from.op != SIGMOID).then_some(Probabilities(from))
    };
    let sigmoid = Some(Probabilities(Origin { op: SIGMOID, ..step }));
    match (step.op.trim_end_matches('='), operands) {
        ("softmax" | "sigmoid", _) => Some(Probabilities(step)),
        ("log_softmax", _) => Some(Logarithms(step)),
        ("ln", &[Some(Scores(Probabilities(from)))]) => Some(Logarithms(from)),
        ("exp", &[Some(Scores(Logarithms(from)))]) => Some(Probabilities(from)),
        ("exp", _) => Some(Exponentials),
        (CAST_OF_MASK, _) => Some(ZerosAndOnes),

        (
            "+",
            [Some(Scores(Exponentials)), Some(Number(1.0))] | [Some(Number(1.0)), Some(Scores(Exponentials))],
        ) => Some(OnePlusExponentials),
        ("/", [Some(Number(1.0) | Scores(Exponentials)), Some(Scores(OnePlusExponentials))])
        | ("recip", [Some(Scores(OnePlusExponentials))]) => sigmoid,

        // Averaging, smoothing, a temperature, a mask and dropout leave them what they were.
        (
            "mean" | "mean_all" | "avg_pool" | "avg_pool_as" | "Dropout",
            &[Some(Scores(Probabilities(from)))],
        ) => Some(Probabilities(from)),
        (
            "*",
            &([Some(Scores(Probabilities(from))), Some(Number(n))]
            | [Some(Number(n)), Some(Scores(Probabilities(from)))]),
        ) => scaled(from, n),
        (
            "*",
            &([Some(Scores(scale @ Probabilities(_))), Some(Scores(ZerosAndOnes))]
            | [Some(Scores(ZerosAndOnes)), Some(Scores(scale @ Probabilities(_)))]),
        ) => Some(scale),
        ("/", &[Some(Scores(Probabilities(from))), Some(Number(n))]) => scaled(from, n.recip()),
        ("+", _) | ("-", [Some(Number(1.0)), _]) => match shared(operands)? {
            Scores(scale @ Probabilities(_)) => Some(scale),
            _ => None,
        },
        _ => None,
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
        let over = self.set(axes);
        if is_open() {
            // Their values give away probabilities that were made by hand, or before the audit.
            let sums_to_one = self.check(is_distribution(&self.raw.detach(), over));
            with(|session, line| match session.facts_of(self.raw).meaning {
                Some(Meaning::Scores(Scale::Probabilities(from))) => {
                    report(session, Origin { op: self.op, line }, from)
                }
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
