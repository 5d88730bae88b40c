//! The rules of attention.

use super::settings::{Attend, Settings};
use crate::Tensor;
use crate::shape::axis::AxisInfo;
use crate::shape::rules::{Has, HasShape, Replace, Without, sealed};
use crate::shape::{After, Concat, Shape};
use crate::tensor::device::SameDevice;
use crate::tensor::element::SameElement;

/// `Own` is what the queries have besides `Over`, and `Shared` what the keys have besides `Over` and `Key`.
#[diagnostic::on_unimplemented(
    message = "queries `{Self}` and keys `{K}` do not fit attention over `{Over}` along `{Key}`",
    label = "both need `{Over}`, the keys need `{Key}`, and the queries need every other axis of the keys",
    note = "`rename` an axis, or `expand` the queries along one that only the keys have",
    note = "error index: attention-axes"
)]
pub trait Attends<K, Over, Key, Own, Shared, I> {}
#[diagnostic::do_not_recommend]
impl<Q, K, Over, Key, Own, Shared, I, J, L, M, Found, Rest>
    Attends<K, Over, Key, Own, Shared, (I, J, L, M, Found, Rest)> for Q
where
    Q: Has<Over, I, Rest = Own>,
    Own: Shape<Then<K>: Has<Over, J, Rest: Has<Key, L, Rest = Found>>> + Without<Found, M, Rest = Rest>,
    Rest: Shape<Then<Found> = Shared>,
{
}

/// The values' one axis of their own takes the place of `Over` among the queries'.
pub trait Mixes<Q, Over, Key, Shared, Out, I> {}
#[diagnostic::do_not_recommend]
impl<V, Q, Over, Key, Shared, Out, Value, I, J, K> Mixes<Q, Over, Key, Shared, Out, (Value, I, J, K)> for V
where
    V: Without<Shared, I, Rest: Has<Key, J, Rest = (Value,)>>,
    After<Value, Q>: Replace<Over, (Value,), Out, K>,
{
}

#[diagnostic::on_unimplemented(
    message = "`{Query}` cannot be the queries' time axis",
    label = "it must be one of `{Self}`, and not one of `{Shared}`, which the keys have too",
    note = "error index: attention-axes"
)]
pub trait QueryAxis<Query, Shared, I> {}
#[diagnostic::do_not_recommend]
impl<Own: Has<Query, I, Rest: Without<Shared, J>>, Query, Shared, I, J> QueryAxis<Query, Shared, (I, J)>
    for Own
{
}

#[diagnostic::on_unimplemented(
    message = "a mask with axes `{Self}` does not fit the scores",
    label = "the mask may have `{Key}` and any of `{Own}`",
    note = "error index: attention-axes"
)]
pub trait MasksScores<Own, Key, I> {}
#[diagnostic::do_not_recommend]
impl<M, Own: Concat<(Key,), Out: Without<M, I>>, Key, I> MasksScores<Own, Key, I> for M {}

/// These are the axes of keys for the queries `Q`. Both have `Over`, the keys have `Key`, and the queries have all
/// the keys' other axes, which are `Shared`.
#[diagnostic::on_unimplemented(
    message = "queries `{Q}` and keys `{Self}` do not fit attention over `{Over}` along `{Key}`",
    label = "both need `{Over}`, the keys need `{Key}`, and the queries need every other axis of the keys",
    note = "`rename` an axis, or `expand` the queries along one that only the keys have",
    note = "error index: attention-axes"
)]
pub trait KeysFor<Q, Over, Key, Shared, At> {
    sealed!();
}
#[cfg(not(doc))]
#[diagnostic::do_not_recommend]
impl<K, Q, Over, Key, Shared, Own, I, Values> KeysFor<Q, Over, Key, Shared, ((Own, I), Values)> for K
where
    After<Key, Q>: Attends<K, Over, Key, Own, Shared, I>,
{
    sealed!(impl);
}

/// These are the axes of values: `Key`, the `Shared` axes, and one more. `Out` is `Q` with that one in place of
/// `Over`.
#[diagnostic::on_unimplemented(
    message = "values `{Self}` do not fit the keys",
    label = "the values need `{Key}`, the keys' axes `{Shared}`, and one axis more",
    note = "`rename`, `merge` or `expand` the values until they differ from the keys only in `{Over}`",
    note = "error index: attention-axes"
)]
pub trait ValuesFor<Q, Over, Key, Shared, Out, At> {
    sealed!();
}
#[cfg(not(doc))]
#[diagnostic::do_not_recommend]
impl<V, Q, Over, Key, Shared, Out, Keys, I> ValuesFor<Q, Over, Key, Shared, Out, (Keys, I)> for V
where
    After<Shared, V>: Mixes<Q, Over, Key, Shared, Out, I>,
{
    sealed!(impl);
}

/// The scores have each axis of the mask `M`. Their axes are `Key`, and those of the queries but `Over`.
pub trait VisibleBy<M, Over, Key, Shared, At> {
    sealed!();
    #[doc(hidden)]
    const __SCORES: &'static [AxisInfo];
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, M, Over, Key, Shared, Own, I, J> VisibleBy<M, Over, Key, Shared, (I, J)> for T
where
    After<Shared, S>: Has<Over, I, Rest = Own>,
    After<Own, M>: MasksScores<Own, Key, J>,
    Own: Concat<(Key,)>,
{
    sealed!(impl);
    const __SCORES: &'static [AxisInfo] = Own::Out::AXES;
}

/// The argument's axis, `Time`, is one of the queries' axes `Q`, and neither `Over` nor one of the `Shared` ones.
pub trait QueriesAlong<Q, Time, Over, Shared, At> {
    sealed!();
}
#[cfg(not(doc))]
impl<A, Q, Time, Over, Shared, Own, I, J> QueriesAlong<Q, Time, Over, Shared, (I, J)> for A
where
    After<Shared, Q>: Has<Over, I, Rest = Own>,
    Own: QueryAxis<Time, Shared, J>,
{
    sealed!(impl);
}

#[diagnostic::on_unimplemented(
    message = "a mask or bias with axes `{Self}` does not fit the scores",
    label = "it needs the keys' axis `{Key}`, and may have any of `{Own}`",
    note = "`rename` the axis that stands for the keys to `{Key}`; to hide single pairs in self-attention, `twin` the keys and the values too",
    note = "error index: attention-axes"
)]
pub trait FitsScores<Own, Key, I> {}
#[diagnostic::do_not_recommend]
impl<M, Own, Key, Others, I, J> FitsScores<Own, Key, (Others, I, J)> for M
where
    M: Has<Key, I, Rest = Others>,
    After<Others, Own>: Without<Others, J>,
{
}

/// A mask or a bias, or `()` for none.
pub trait ScoresOperand<Own, Key, E, D, I> {}
impl<Own, Key, E, D> ScoresOperand<Own, Key, E, D, ()> for () {}
impl<M, F, G, Own, Key, E, D, I> ScoresOperand<Own, Key, E, D, (I,)> for Tensor<M, F, G>
where
    After<Own, M>: FitsScores<Own, Key, I>,
    After<I, F>: SameElement<E>,
    After<I, G>: SameDevice<D>,
{
}

/// An [`Attend`]. If a rule's impl named that type, rustc would quote the impl in each error.
#[diagnostic::on_unimplemented(
    message = "expected the settings of attention, found `{Self}`",
    label = "this takes an `Attend`",
    note = "write them as in `Attend::new().causal().visible(&mask)`",
    note = "error index: attention-axes"
)]
pub trait AttendSettings {
    type Mask;
    type Bias;
    fn erased(&self) -> Settings<'_>;
}
#[diagnostic::do_not_recommend]
impl<M, B> AttendSettings for Attend<'_, M, B> {
    type Mask = M;
    type Bias = B;
    fn erased(&self) -> Settings<'_> {
        self.erased
    }
}

/// The argument is an [`Attend`]. Its mask and its bias have `Key`, and otherwise only axes of the queries `Q` but
/// `Over`. They are on the device `D`, and the bias holds `E`.
#[diagnostic::on_unimplemented(
    message = "expected the settings of attention, found `{Self}`",
    label = "this takes an `Attend`",
    note = "write them as in `Attend::new().causal().visible(&mask)`",
    note = "error index: attention-axes"
)]
pub trait AttendsBy<Q, Over, Key, Shared, E, D, At> {
    sealed!();
    #[doc(hidden)]
    fn __settings(&self) -> Settings<'_>;
}
#[cfg(not(doc))]
impl<A, M, B, Q, Over, Key, Shared, E, D, Own, I, J, K> AttendsBy<Q, Over, Key, Shared, E, D, (Own, I, J, K)>
    for A
where
    A: AttendSettings<Mask = M, Bias = B>,
    After<Shared, Q>: Has<Over, I, Rest = Own>,
    M: ScoresOperand<Own, Key, bool, D, J>,
    B: ScoresOperand<Own, Key, E, D, K>,
{
    sealed!(impl);
    fn __settings(&self) -> Settings<'_> {
        self.erased()
    }
}
