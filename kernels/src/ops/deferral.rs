//! Lets a GPU go on while its checks of indices are still queued.

use std::sync::Arc;

use crate::Place;
use crate::backend::Backend;

/// Makes the message for a bad index.
pub(crate) type Explain = Arc<dyn Fn(i64) -> String + Send + Sync>;

/// Runs an operation whose arrays are at `place`. On a GPU it does not wait to learn whether its indices are in range.
/// If one is not, a later read or [`Place::synchronize`] fails with [`Deferred`](crate::Error::Deferred) and what
/// `explain` makes of that index. Meanwhile a gather gives zeros for it, and a scatter adds nothing at all.
#[inline]
pub fn deferring_checks<R>(
    place: Place,
    explain: impl Fn(i64) -> String + Send + Sync + 'static,
    run: impl FnOnce() -> R,
) -> R {
    place.defer_checks(|| Some(Arc::new(explain)), run)
}

/// As [`deferring_checks`], but a GPU reports nothing. It is for indices that cannot be bad, or that another
/// operation has checked.
#[inline]
pub fn trusting_indices<R>(place: Place, run: impl FnOnce() -> R) -> R {
    place.defer_checks(|| None, run)
}
