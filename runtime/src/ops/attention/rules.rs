//! The rules of attention.

use crate::shape::rules::{Has, Replace, Without};
use crate::shape::{After, Concat, Shape};

/// `Own` is what the queries have besides `Over`, and `Shared` what the keys have besides `Over` and `Key`.
#[diagnostic::on_unimplemented(
    message = "queries `{Self}` and keys `{K}` do not fit attention over `{Over}` along `{Key}`",
    label = "both need `{Over}`, the keys need `{Key}`, and the queries need every other axis of the keys",
    note = "`rename` an axis, or `expand` the queries along one that only the keys have"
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
#[diagnostic::on_unimplemented(
    message = "values `{Self}` do not fit the keys",
    label = "the values need `{Key}`, the keys' axes `{Shared}`, and one axis more",
    note = "`rename`, `merge` or `expand` the values until they differ from the keys only in `{Over}`"
)]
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
    label = "it must be one of `{Self}`, and not one of `{Shared}`, which the keys have too"
)]
pub trait QueryAxis<Query, Shared, I> {}
#[diagnostic::do_not_recommend]
impl<Own: Has<Query, I, Rest: Without<Shared, J>>, Query, Shared, I, J> QueryAxis<Query, Shared, (I, J)>
    for Own
{
}

#[diagnostic::on_unimplemented(
    message = "a mask with axes `{Self}` does not fit the scores",
    label = "the mask may have `{Key}` and any of `{Own}`"
)]
pub trait MasksScores<Own, Key, I> {}
#[diagnostic::do_not_recommend]
impl<M, Own: Concat<(Key,), Out: Without<M, I>>, Key, I> MasksScores<Own, Key, I> for M {}
