//! The rules for the settings of attention's layers.

use super::Heads;
use crate::ops::attention::rules::{AttendSettings, QueryAxis, ScoresOperand};
use crate::ops::attention::settings::Settings;
use crate::shape::axis::{Dim, Twin};
use crate::shape::rules::{Becomes, sealed};
use crate::shape::{After, Concat};

/// The argument is an [`Attend`](crate::Attend) for self-attention along `T`. Its mask and its bias have `Twin<T>`, and
/// otherwise only [`Heads`], `T` and the other axes that `Earlier` found. They are on `D`, and the bias holds `E`.
#[diagnostic::on_unimplemented(
    message = "expected the settings of attention, found `{Self}`",
    label = "this takes an `Attend`",
    note = "write them as in `Attend::new().causal().visible(&mask)`",
    note = "error index: attention-axes"
)]
pub trait AttendsToItselfBy<T, E, D, Earlier, At> {
    sealed!();
    #[doc(hidden)]
    fn __settings(&self) -> Settings<'_>;
}
#[cfg(not(doc))]
impl<A, M, B, T: Dim, E, D, Others, Own, I, J, K, L> AttendsToItselfBy<T, E, D, (Others, I, J), (Own, K, L)>
    for A
where
    A: AttendSettings<Mask = M, Bias = B>,
    Others: Concat<(T, Heads), Out = Own>,
    M: ScoresOperand<Own, Twin<T>, bool, D, K>,
    B: ScoresOperand<Own, Twin<T>, E, D, L>,
{
    sealed!(impl);
    fn __settings(&self) -> Settings<'_> {
        self.erased()
    }
}

/// The argument's axis, `Time`, is one of the queries' axes `Q` that `Earlier` did not find to be shared with the
/// memory. `Out` is `Q`.
pub trait QueriesMemoryAlong<Q, Time, Out, Earlier, At> {
    sealed!();
}
#[cfg(not(doc))]
impl<A, Q, Time, Out, Key, Shared, Own, I, J, K>
    QueriesMemoryAlong<Q, Time, Out, (Key, Shared, (Own, I)), (J, K)> for A
where
    After<Shared, Own>: QueryAxis<Time, Shared, (J, K)>,
    After<J, Q>: Becomes<Out>,
{
    sealed!(impl);
}

/// The argument is an [`Attend`](crate::Attend) for a memory. Its mask and its bias have the memory's own axis, and
/// otherwise only [`Heads`] and axes of the queries, as `Earlier` found them. They are on `D`, and the bias holds `E`.
#[diagnostic::on_unimplemented(
    message = "expected the settings of attention, found `{Self}`",
    label = "this takes an `Attend`",
    note = "write them as in `Attend::new().causal().visible(&mask)`",
    note = "error index: attention-axes"
)]
pub trait AttendsToMemoryBy<E, D, Earlier, At> {
    sealed!();
    #[doc(hidden)]
    fn __settings(&self) -> Settings<'_>;
}
#[cfg(not(doc))]
impl<A, M, B, E, D, Key, Shared, Queries, Own, I, K, L>
    AttendsToMemoryBy<E, D, (Key, Shared, (Queries, I)), (Own, K, L)> for A
where
    A: AttendSettings<Mask = M, Bias = B>,
    After<Shared, Queries>: Concat<(Heads,), Out = Own>,
    M: ScoresOperand<Own, Key, bool, D, K>,
    B: ScoresOperand<Own, Key, E, D, L>,
{
    sealed!(impl);
    fn __settings(&self) -> Settings<'_> {
        self.erased()
    }
}
