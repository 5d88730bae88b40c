//! The audit: a table of what a closure did to tensors, and the likely mistakes among that.
//!
//! Operations report to the [`session`] of their thread. It keeps [`facts`] about their results, which a value finds again
//! through the [`Note`](crate::autograd::Note) that it carries. Each kind of finding has a file.

mod backward;
mod facts;
mod finding;
mod logits;
mod positions;
mod products;
mod session;
mod step;
mod symmetry;
mod writes;

pub(crate) use backward::{constant_gradient, detach, differentiates};
pub(crate) use facts::{Known, attach, number, operand, read, step};
pub use finding::{Finding, FindingKind};
pub(crate) use logits::CAST_OF_MASK;
pub(crate) use positions::matches;
pub(crate) use products::{concatenates, merges, slices, splits};
use session::Scope;
pub(crate) use session::{record, record_chain};
use std::fmt;
pub use step::AuditStep;
pub(crate) use writes::{Write, record_unsharing};

/// Runs `f`, and lists the tensor operations that it performs on this thread, with its [likely
/// mistakes](Audit::findings).
///
/// A fused chain is one step, named after its last operation. Every float result is searched for NaN and
/// infinity, so an audited run is slower. A backward pass is listed too, with a step for each operation's rule.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { B, F = 2 }
/// let x = tensor!([B, F] = [[1.0, 4.0], [0.0, 9.0]]);
/// let (total, report) = audit(|| tensor!(x.select(F, 0).ln().sum(B)));
/// println!("{report}");
/// assert_eq!(total.item(), f32::NEG_INFINITY);
/// assert_eq!(report.steps()[0].shape(), "[B=2]");
/// assert!(!report.steps()[0].copied());
/// assert_eq!(report.first_non_finite().unwrap().operation(), "sum");
/// ```
#[track_caller]
pub fn audit<R>(f: impl FnOnce() -> R) -> (R, Audit) {
    let scope = Scope::open();
    (f(), scope.report())
}

/// What [`audit`] saw. It prints as a table, with the findings below.
#[derive(Clone, Debug)]
pub struct Audit {
    steps: Vec<AuditStep>,
    findings: Vec<Finding>,
}

impl Audit {
    /// The operations, in the order in which they ran.
    #[must_use]
    pub fn steps(&self) -> &[AuditStep] {
        &self.steps
    }

    /// The likely mistakes, in the order in which they were made. One that a loop repeats is listed once.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// # use shapewise::FindingKind;
    /// axes! { B = 2, Class = 3 }
    /// let (logits, labels) = (arange((B, Class)), tensor!([B; i64] = [0, 2]));
    /// let probabilities = || logits.softmax(Class);
    /// let (_, wrong) = audit(|| probabilities().cross_entropy(&labels, Class));
    /// assert_eq!(wrong.findings()[0].kind(), FindingKind::ProbabilitiesAsLogits);
    /// let (_, right) = audit(|| logits.cross_entropy(&labels, Class));
    /// assert_eq!(right.findings(), []);
    /// ```
    #[must_use]
    pub fn findings(&self) -> &[Finding] {
        &self.findings
    }

    /// The first operation whose result held a NaN or an infinity, in a forward or a backward pass.
    #[must_use]
    pub fn first_non_finite(&self) -> Option<&AuditStep> {
        self.steps.iter().find(|step| !step.is_finite())
    }

    /// The bytes that all results took.
    #[must_use]
    pub fn bytes(&self) -> usize {
        self.steps.iter().map(AuditStep::bytes).sum()
    }
}

impl fmt::Display for Audit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let header =
            ["line", "operation", "axes", "strides", "type", "device", "storage", "bytes"].map(String::from);
        let rows: Vec<_> = [header].into_iter().chain(self.steps.iter().map(AuditStep::cells)).collect();
        let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        let widths: [usize; 8] = std::array::from_fn(width);
        let marked = self.steps.iter().enumerate().find_map(|(at, step)| Some((at + 1, step.non_finite?)));
        for (at, [cells @ .., bytes]) in rows.iter().enumerate() {
            f.write_str(if at == 0 { "" } else { "\n" })?;
            cells.iter().zip(widths).try_for_each(|(cell, width)| write!(f, "{cell:width$}  "))?;
            write!(f, "{bytes:>0$}", widths[7])?;
            if let Some((_, what)) = marked.filter(|&(row, _)| row == at) {
                write!(f, "  <- first {what}")?;
            }
        }
        self.findings.iter().try_for_each(|finding| write!(f, "\n{finding}"))
    }
}
