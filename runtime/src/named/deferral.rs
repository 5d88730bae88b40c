//! Refusing bad data at the user's line, without making a GPU wait for the verdict.

use super::{Named, Sizes, fail};
use crate::autograd::Raw;
use crate::shape::axis::AxisInfo;
use shapewise_kernels::{self as kernels, Dims, Error, Place};
use std::panic::Location;

/// Runs an operation that checks indices at `place`. A bad one is a panic with the words of `why`: here on the CPU,
/// and at the next read on a GPU, where the message names this line. Any other error is returned.
#[track_caller]
pub(crate) fn refusing<T>(
    op: &'static str,
    place: Place,
    why: impl Fn(i64) -> String + Copy + Send + Sync + 'static,
    run: impl FnOnce() -> kernels::Result<T>,
) -> kernels::Result<T> {
    let line = Location::caller();
    let explain = move |index| deferred_message(op, &why(index), line, place);
    match kernels::deferring_checks(place, explain, run) {
        Err(Error::IndexOutOfRange { index, .. }) => fail(op, why(index)),
        result => result,
    }
}

/// The words for a bad index into the axis at `at` of a tensor.
pub(crate) fn outside_tensor(index: i64, at: usize, sizes: Sizes<'_>) -> String {
    format!("index {index} does not lie on axis `{}` in {sizes}", sizes.axes[at])
}

/// The words for a bad index into an axis that stands alone, as that of `one_hot` does.
pub(crate) fn outside_axis(index: i64, axis: AxisInfo, len: usize) -> String {
    format!("index {index} does not lie on axis `{axis}`, which has size {len}")
}

/// The words for a failure of the operation at `line`, which a later read has found.
pub(crate) fn deferred_message(op: &str, why: &str, line: &Location<'_>, place: Place) -> String {
    format!("`{op}`: {why}\n  at {line}, and found when {place} was next waited for")
}

/// Panics if this error is the failure of an earlier operation, which must not pass as one of the read that found it.
#[track_caller]
pub(crate) fn raise_deferred(error: &Error) {
    // A panic's message may print a tensor, and a second panic there would abort.
    if let Error::Deferred(message) = error
        && !std::thread::panicking()
    {
        panic!("{message}");
    }
}

impl Named<'_> {
    /// [`refusing`], for an operation on this tensor, whose sizes `why` is also given.
    #[track_caller]
    pub fn refusing(
        self,
        why: impl Fn(i64, Sizes<'_>) -> String + Copy + Send + Sync + 'static,
        run: impl FnOnce() -> kernels::Result<Raw>,
    ) -> Raw {
        let (axes, dims) = (self.axes, Dims::from(self.raw.dims()));
        self.check(refusing(
            self.op,
            self.raw.place(),
            move |index| why(index, Sizes { axes, dims: &dims }),
            run,
        ))
    }

    /// Runs an operation that looks indices up on the axis at `at`.
    #[track_caller]
    pub fn look_up(self, at: usize, run: impl FnOnce() -> kernels::Result<Raw>) -> Raw {
        self.refusing(move |index, sizes| outside_tensor(index, at, sizes), run)
    }
}
