//! The shape audit: a table of what a closure did to tensors.

use crate::DType;
use crate::autograd::Raw;
use crate::fuse::Expr;
use crate::named::raise_deferred;
use crate::shape::axis::{AxisInfo, write_shape};
use shapewise_kernels::{AxisSet, Layout, Place, Reduce, Scalar, Unary};
use std::cell::RefCell;
use std::fmt;
use std::panic::Location;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// Audits on all threads. While it is zero, an operation pays one load for the feature.
static RUNNING: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// The steps of each audit on this thread, the innermost last.
    static OPEN: RefCell<Vec<Vec<AuditStep>>> = const { RefCell::new(Vec::new()) };
}

/// Runs `f`, and lists the tensor operations that it performs on this thread.
///
/// A fused chain is one step, named after its last operation. Every float result is searched for NaN and
/// infinity, so an audited run is slower. The steps inside a backward pass are not listed.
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
pub fn audit<R>(f: impl FnOnce() -> R) -> (R, Audit) {
    /// Ends the audit even if `f` panics.
    struct Running;
    impl Drop for Running {
        fn drop(&mut self) {
            OPEN.with_borrow_mut(Vec::pop);
            RUNNING.fetch_sub(1, Relaxed);
        }
    }
    OPEN.with_borrow_mut(|open| open.push(Vec::new()));
    RUNNING.fetch_add(1, Relaxed);
    let _running = Running;
    let result = f();
    let steps = OPEN.with_borrow_mut(|open| open.last_mut().map(std::mem::take)).unwrap_or_default();
    (result, Audit { steps })
}

/// What [`audit`] saw. It prints as a table.
#[derive(Clone, Debug)]
pub struct Audit {
    steps: Vec<AuditStep>,
}

/// One operation in an [`Audit`].
#[derive(Clone, Debug)]
pub struct AuditStep {
    location: &'static Location<'static>,
    operation: &'static str,
    shape: String,
    strides: Vec<usize>,
    element_type: DType,
    pub(crate) place: Place,
    storage: Storage,
    bytes: usize,
    non_finite: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Storage {
    View,
    Copy,
    InPlace,
}

/// Notes a result. It is a view if it shares the storage of `source`.
#[inline]
#[track_caller]
pub(crate) fn record(op: &'static str, result: &Raw, axes: &'static [AxisInfo], source: Option<&Raw>) {
    if RUNNING.load(Relaxed) != 0 {
        let is_view = source.is_some_and(|source| source.array().shares_storage(result.array()));
        add(op, result, None, axes, if is_view { Storage::View } else { Storage::Copy });
    }
}

/// Notes a write to a tensor, or to a region of it.
#[inline]
#[track_caller]
pub(crate) fn record_write(
    op: &'static str,
    target: &Raw,
    region: Option<&Layout>,
    axes: &'static [AxisInfo],
    in_place: bool,
) {
    if RUNNING.load(Relaxed) != 0 {
        add(op, target, region, axes, if in_place { Storage::InPlace } else { Storage::Copy });
    }
}

#[cold]
#[track_caller]
fn add(
    operation: &'static str,
    result: &Raw,
    region: Option<&Layout>,
    axes: &'static [AxisInfo],
    storage: Storage,
) {
    // A tensor may be used while the thread's locals are being destroyed.
    if OPEN.try_with(|open| open.borrow().is_empty()).unwrap_or(true) {
        return;
    }
    let layout = *region.unwrap_or(result.array().layout());
    let sized = || axes.iter().zip(layout.dims()).map(|(&axis, &len)| (axis, Some(len)));
    let step = AuditStep {
        location: Location::caller(),
        operation,
        shape: fmt::from_fn(|f| write_shape(f, sized())).to_string(),
        strides: layout.strides().to_vec(),
        element_type: result.dtype(),
        place: result.place(),
        storage,
        bytes: if storage == Storage::Copy {
            layout.count().saturating_mul(result.dtype().size())
        } else {
            0
        },
        non_finite: non_finite(&result.array().view(layout).into()),
    };
    OPEN.with_borrow_mut(|open| open.iter_mut().for_each(|steps| steps.push(step.clone())));
}

fn non_finite(value: &Raw) -> Option<&'static str> {
    let any = |mask: Expr| {
        let found =
            mask.fold(Reduce::Max, AxisSet::all(value.rank())).and_then(|found| found.array().scalar());
        found.inspect_err(raise_deferred) == Ok(Scalar::Bool(true))
    };
    if !value.dtype().is_float() || !any(Expr::leaf(value).unary(Unary::IsFinite).unary(Unary::Not)) {
        return None;
    }
    Some(if any(Expr::leaf(value).unary(Unary::IsNan)) { "NaN" } else { "infinity" })
}

impl Audit {
    /// The operations, in the order in which they ran.
    #[must_use]
    pub fn steps(&self) -> &[AuditStep] {
        &self.steps
    }

    /// The first operation whose result held a NaN or an infinity.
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

impl AuditStep {
    /// The place in the source.
    #[must_use]
    pub fn location(&self) -> &'static Location<'static> {
        self.location
    }

    /// The method or operator.
    #[must_use]
    pub fn operation(&self) -> &str {
        self.operation
    }

    /// The result's axes, in the form `[B=32, D=768]`.
    #[must_use]
    pub fn shape(&self) -> &str {
        &self.shape
    }

    /// The result's strides.
    #[must_use]
    pub fn strides(&self) -> &[usize] {
        &self.strides
    }

    /// The result's element type.
    #[must_use]
    pub fn element_type(&self) -> DType {
        self.element_type
    }

    /// Whether the result has storage of its own, and is neither a view nor written in place.
    #[must_use]
    pub fn copied(&self) -> bool {
        self.storage == Storage::Copy
    }

    /// The bytes that the result took. Scratch space inside the operation is not counted.
    #[must_use]
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Whether the result is free of NaN and infinity.
    #[must_use]
    pub fn is_finite(&self) -> bool {
        self.non_finite.is_none()
    }

    fn cells(&self) -> [String; 8] {
        let storage = match self.storage {
            Storage::View => "view",
            Storage::Copy => "copy",
            Storage::InPlace => "in place",
        };
        let file = self.location.file().rsplit(['/', '\\']).next().unwrap_or_default();
        [
            format!("{file}:{}", self.location.line()),
            self.operation.into(),
            self.shape.clone(),
            format!("{:?}", self.strides),
            self.element_type.to_string(),
            self.place.to_string(),
            storage.into(),
            self.bytes.to_string(),
        ]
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
        Ok(())
    }
}
