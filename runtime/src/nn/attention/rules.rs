//! The rules for the settings of attention's layers.

use super::Heads;
use crate::ops::attention::rules::{QueryAxis, ScoresOperand};
use crate::ops::attention::settings::{Attend, Settings};
use crate::shape::axis::{Dim, Twin};
use crate::shape::rules::sealed;
use crate::shape::{After, Concat};

/// The argument is an [`Attend`] for self-attention along `T`. Its mask and its bias have `Twin<T>`, and otherwise only
/// [`Heads`], `T` and the other axes that `Earlier` found. They are on the device `D`, and the bias holds `E`.
#[diagnostic::on_unimplemented(
    message = "expected the settings of attention, found `{Self}`",
    note = "write them as in `Attend::new().causal().visible(&mask)`",
    note = "error index: attention-axes"
)]
pub trait AttendsToItselfBy<T, E, D, Earlier, At> {
    sealed!();
    #[doc(hidden)]
    fn __settings(&self) -> Settings<'_>;
}
#[cfg(not(doc))]
impl<M, B, T: Dim, E, D, Others, Own, I, J, K, L> AttendsToItselfBy<T, E, D, (Others, I, J), (Own, K, L)>
    for Attend<'_, M, B>
where
    Others: Concat<(T, Heads), Out = Own>,
    M: ScoresOperand<Own, Twin<T>, bool, D, K>,
    B: ScoresOperand<Own, Twin<T>, E, D, L>,
{
    sealed!(impl);
    fn __settings(&self) -> Settings<'_> {
        self.erased
    }
}

/// The argument is an [`Attend`] for queries along `Time`, which the memory lacks. Its mask and its bias have the
/// memory's own axis, and otherwise only [`Heads`] and axes of the queries, as `Earlier` found them.
#[diagnostic::on_unimplemented(
    message = "expected the settings of attention, found `{Self}`",
    note = "write them as in `Attend::new().causal().visible(&mask)`",
    note = "error index: attention-axes"
)]
pub trait AttendsToMemoryBy<Time, E, D, Earlier, At> {
    sealed!();
    #[doc(hidden)]
    fn __settings(&self) -> Settings<'_>;
}
#[cfg(not(doc))]
impl<M, B, Time, E, D, Key, Shared, Queries, Own, I, J, K, L>
    AttendsToMemoryBy<Time, E, D, (Key, Shared, (Queries, I)), (Own, J, K, L)> for Attend<'_, M, B>
where
    After<Shared, Queries>: QueryAxis<Time, Shared, J>,
    After<J, Queries>: Concat<(Heads,), Out = Own>,
    M: ScoresOperand<Own, Key, bool, D, K>,
    B: ScoresOperand<Own, Key, E, D, L>,
{
    sealed!(impl);
    fn __settings(&self) -> Settings<'_> {
        self.erased
    }
}
