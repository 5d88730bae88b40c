//! Checks on what a user's rule gives.

use crate::autograd::{Op, Outline, Raw, Saved, Sink, grad_enabled, record};
use crate::named::Sizes;
use crate::shape::axis::AxisInfo;
use shapewise_kernels::{Error, Result};
use std::fmt::Display;

/// Runs a rule on `arguments`, which are gradients or tangents. In a pass that is recorded, a result that the rule has
/// computed outside the graph refuses to be differentiated. To take it for a constant would be wrong in silence.
pub(crate) fn guarded(
    saved: &Saved<'_>,
    arguments: Vec<Raw>,
    title: impl Fn() -> String,
    rule: impl FnOnce(Vec<Raw>) -> Result<Vec<Raw>>,
) -> Result<Vec<Raw>> {
    if !grad_enabled() {
        return rule(arguments);
    }
    // With tracked arguments, a rule that stays in the graph gives tracked results.
    let arguments = Vec::from_iter(arguments.iter().map(Raw::variable));
    let origin = Vec::from_iter(arguments.iter().cloned().chain([saved.stand_in()?]));
    let sealed = |result: Raw| match result.is_tracked() {
        true => result,
        false => record(Opaque { title: title() }, &origin, result.into_array()),
    };
    Ok(rule(arguments)?.into_iter().map(sealed).collect())
}

const OUTSIDE: &str = "is not computed from its argument by tensor operations, so no other derivative follows from it; \
                       for a gradient of zero, write `grad * 0.0`";

/// Whether a pass failed only because a rule has computed outside the graph.
pub(super) fn is_opaque(error: &Error) -> bool {
    matches!(error, Error::Invalid(why) if why.ends_with(OUTSIDE))
}

struct Opaque {
    title: String,
}

impl Op for Opaque {
    fn vjp(&self, _: &Saved<'_>, _: Raw, _: &mut Sink<'_>) -> Result<()> {
        Err(Error::Invalid(format!("{} {OUTSIDE}", self.title)))
    }
}

/// Fails unless a derivative has the run-time sizes and the device of the value that it belongs to.
pub(crate) fn check_outline(
    title: impl Display,
    axes: &'static [AxisInfo],
    found: &Raw,
    (role, wanted): (&str, Outline),
) -> Result<()> {
    if found.outline() == wanted {
        return Ok(());
    }
    let ([sizes, own], at) = ([&wanted.dims, found.dims()].map(|dims| Sizes { axes, dims }), found.place());
    Err(Error::Invalid(format!("{title} is {own} on {at}, but its {role} is {sizes} on {}", wanted.place)))
}
