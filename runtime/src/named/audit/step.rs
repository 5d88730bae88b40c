//! A row of the audit's table.

use crate::DType;
use crate::autograd::Raw;
use crate::fuse::Expr;
use crate::named::raise_deferred;
use crate::shape::axis::{AxisInfo, write_shape};
use shapewise_kernels::{AxisSet, Layout, Place, Reduce, Scalar, Unary};
use std::borrow::Cow;
use std::fmt;
use std::panic::Location;

/// One operation in an [`Audit`](super::Audit).
///
/// A step of a backward pass has the line, the axes and the strides of the operation whose rule it ran. Its results are
/// the gradients of that operation's inputs.
#[derive(Clone, Debug)]
pub struct AuditStep {
    location: &'static Location<'static>,
    operation: Cow<'static, str>,
    shape: String,
    strides: Vec<usize>,
    element_type: DType,
    pub(crate) place: Place,
    storage: Storage,
    bytes: usize,
    pub(super) non_finite: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Storage {
    View,
    Copy,
    InPlace,
    /// A step of a backward pass, whose memory is not followed.
    Gradient,
}

impl AuditStep {
    /// The step that gave `result`, or wrote to a region of it.
    #[track_caller]
    pub(super) fn new(
        operation: &'static str,
        result: &Raw,
        region: Option<&Layout>,
        axes: &'static [AxisInfo],
        storage: Storage,
    ) -> Self {
        let layout = *region.unwrap_or(result.array.layout());
        let sized = || axes.iter().zip(layout.dims()).map(|(&axis, &len)| (axis, Some(len)));
        let count = if storage == Storage::Copy { layout.count() } else { 0 };
        // What `expand` repeats is searched once.
        let distinct =
            if layout.count() == 0 { layout } else { layout.without(layout.repeating(layout.rank())) };
        Self {
            location: Location::caller(),
            operation: operation.into(),
            shape: fmt::from_fn(|f| write_shape(f, sized())).to_string(),
            strides: layout.strides().to_vec(),
            element_type: result.dtype(),
            place: result.place(),
            storage,
            bytes: count.saturating_mul(result.dtype().size()),
            non_finite: non_finite(&result.array.view(distinct).into()),
        }
    }

    /// The step that runs this one's rule.
    pub(super) fn backward(&self) -> Self {
        let operation = format!("backward of {}", self.operation).into();
        Self { operation, storage: Storage::Gradient, bytes: 0, non_finite: None, ..self.clone() }
    }

    /// The step for the rules of all operations that ran before the audit.
    pub(super) fn earlier(location: &'static Location<'static>, gradient: &Raw) -> Self {
        Self {
            location,
            operation: "backward".into(),
            shape: "[]".into(),
            strides: Vec::new(),
            element_type: gradient.dtype(),
            place: gradient.place(),
            storage: Storage::Gradient,
            bytes: 0,
            non_finite: None,
        }
    }

    /// The place in the source.
    #[must_use]
    pub fn location(&self) -> &'static Location<'static> {
        self.location
    }

    /// The method or operator, or in a backward pass `backward of` and that.
    #[must_use]
    pub fn operation(&self) -> &str {
        &self.operation
    }

    /// Whether this is a step of a backward pass.
    #[must_use]
    pub fn is_backward(&self) -> bool {
        self.storage == Storage::Gradient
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

    /// The bytes that the result took. Scratch space inside the operation is not counted, and nor are gradients.
    #[must_use]
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Whether the result is free of NaN and infinity.
    #[must_use]
    pub fn is_finite(&self) -> bool {
        self.non_finite.is_none()
    }

    pub(super) fn cells(&self) -> [String; 8] {
        let storage = match self.storage {
            Storage::View => "view",
            Storage::Copy => "copy",
            Storage::InPlace => "in place",
            Storage::Gradient => "gradient",
        };
        [
            short(self.location),
            self.operation.to_string(),
            self.shape.clone(),
            format!("{:?}", self.strides),
            self.element_type.to_string(),
            self.place.to_string(),
            storage.into(),
            self.bytes.to_string(),
        ]
    }
}

/// A place in the source, without its folders.
pub(super) fn short(location: &Location<'_>) -> String {
    let file = location.file().rsplit(['/', '\\']).next().unwrap_or_default();
    format!("{file}:{}", location.line())
}

pub(super) fn non_finite(value: &Raw) -> Option<&'static str> {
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
