//! The shape rules of layers.

use crate::ops::attention::rules::{Attends, MasksScores};
use crate::ops::convolution::rules::RenameEach;
use crate::shape::axis::AxisInfo;
use crate::shape::rules::{Becomes, Has, Reorder, Replace, Without, sealed};
use crate::shape::{After, Concat, Shape};
use crate::{Float, Tensor};

/// A layer with these elements takes a tensor of `F`. The layer's type is the subject, so that `F` can be inferred.
#[diagnostic::on_unimplemented(
    message = "element types differ: `{Self}` and `{F}`",
    label = "`{F}` meets `{Self}` here",
    note = "convert one side, as in `.cast::<{Self}>()`",
    note = "error index: element-mismatch"
)]
pub trait TakesElements<F>: Float {
    #[doc(hidden)]
    fn __same<S, D>(x: &Tensor<S, F, D>) -> &Tensor<S, Self, D>;
}
#[diagnostic::do_not_recommend]
impl<E: Float> TakesElements<E> for E {
    fn __same<S, D>(x: &Tensor<S, E, D>) -> &Tensor<S, E, D> {
        x
    }
}

/// These axes include `A`, which a layer reads. `Out` has `New` in its place.
#[diagnostic::on_unimplemented(
    message = "this layer reads the axis `{A}`, but the tensor has axes `{Self}`",
    label = "`{A}` is not one of `{Self}`",
    note = "pass a tensor with the axis `{A}`: `merge` the axes that it is the product of, or `rename` one that means the same",
    note = "if the tensor is right, this is the wrong layer, or it was declared with the wrong axis",
    note = "error index: layer-axes"
)]
pub trait Feeds<A, New, Out, At> {
    sealed!();
}
#[cfg(not(doc))]
#[diagnostic::do_not_recommend]
impl<S: Replace<A, (New,), Out, I>, A, New, Out, I> Feeds<A, New, Out, I> for S {
    sealed!(impl);
}

/// [`Feeds`] for several axes.
#[diagnostic::on_unimplemented(
    message = "this layer reads the axes `{Old}`, but the tensor has axes `{Self}`",
    label = "each of `{Old}` must be one of `{Self}`",
    note = "pass a tensor with these axes; if another axis means the same, `rename` it first",
    note = "error index: layer-axes"
)]
pub trait FeedsEach<Old, New, Out, At> {
    sealed!();
}
#[cfg(not(doc))]
#[diagnostic::do_not_recommend]
impl<S, Old, New, Out, Others, I, J> FeedsEach<Old, New, Out, (Others, I, J)> for S
where
    S: Without<Old, I, Rest = Others>,
    Others: Shape<Then<S>: RenameEach<Old, New, J, Out = Out>>,
{
    sealed!(impl);
}

#[diagnostic::on_unimplemented(
    message = "this input needs a state with axes `{Self}`, but the state has `{State}`",
    label = "the state has the input's axes, with the hidden axis in place of the one that the cell reads",
    note = "start from `cell.initial_state(&x)`, and pass one time step, as from `x.select(T, t)`",
    note = "error index: layer-axes"
)]
pub trait Carries<State, I> {}
#[diagnostic::do_not_recommend]
impl<S: Reorder<State, I>, State, I> Carries<State, I> for S {}

/// These are the axes of a state: those of `Y`, in any order. `Out` is the same shape. It is checked after `Earlier`.
pub trait StateFor<Y, Out, Earlier, At> {
    sealed!();
}
#[cfg(not(doc))]
impl<R, Y, Out, Earlier, At> StateFor<Y, Out, Earlier, At> for R
where
    After<Earlier, Y>: Carries<R, At>,
    After<At, R>: Becomes<Out>,
{
    sealed!(impl);
}

/// These are the axes of a memory for the queries `Q`. Both have `Over`, the memory has `Key`, and the queries have
/// all the memory's other axes. `Out` is `Q`.
#[diagnostic::on_unimplemented(
    message = "queries `{Q}` and keys `{Self}` do not fit attention over `{Over}` along `{Key}`",
    label = "both need `{Over}`, the keys need `{Key}`, and the queries need every other axis of the keys",
    note = "`rename` an axis, or `expand` the queries along one that only the keys have",
    note = "error index: attention-axes"
)]
pub trait MemoryFor<Q, Over, Key, Out, At> {
    sealed!();
}
#[cfg(not(doc))]
#[diagnostic::do_not_recommend]
impl<M, Q, Over, Key, Out, Own, Shared, I> MemoryFor<Q, Over, Key, Out, (Key, Shared, (Own, I))> for M
where
    After<Key, Q>: Attends<M, Over, Key, Own, Shared, I>,
    After<Shared, Q>: Becomes<Out>,
{
    sealed!(impl);
}

#[diagnostic::on_unimplemented(
    message = "a mask with axes `{Self}` lacks the keys' axis `{Key}`",
    label = "the mask says which keys are visible",
    note = "for self-attention, the keys' axis is the twin: pass `&mask.twin(T)`",
    note = "error index: attention-axes"
)]
pub trait PicksKeys<Key, I> {}
#[diagnostic::do_not_recommend]
impl<M: Has<Key, I>, Key, I> PicksKeys<Key, I> for M {}

/// The mask `V` has the keys' axis, and otherwise only axes of the queries, as `Earlier` found them.
pub trait MasksMemory<V, Earlier, At> {
    sealed!();
    #[doc(hidden)]
    const __SCORES: &'static [AxisInfo];
}
#[cfg(not(doc))]
impl<T, V, Key, Shared, Own, I, J, K> MasksMemory<V, (Key, Shared, (Own, I)), (J, K)> for T
where
    After<Shared, V>: PicksKeys<Key, J>,
    After<J, V>: MasksScores<Own, Key, K>,
    Own: Concat<(Key,)>,
{
    sealed!(impl);
    const __SCORES: &'static [AxisInfo] = Own::Out::AXES;
}

/// The keys `K` and the values `V` both have the axes `S`, in any order, with `T` in the place of `Past`.
pub trait Caches<K, V, S, T, Past, At> {
    sealed!();
}
#[cfg(not(doc))]
impl<C, S, K, V, T, Past, New, I, J, L> Caches<K, V, S, T, Past, (New, I, J, L)> for C
where
    After<T, S>: Replace<Past, (T,), New, I>,
    After<New, K>: Continues<New, J>,
    After<J, V>: Continues<New, L>,
{
    sealed!(impl);
}

#[diagnostic::on_unimplemented(
    message = "this cache takes keys and values with axes `{New}`, but was given `{Self}`",
    label = "they have the cache's axes in any order, with the new positions in place of the past ones",
    note = "`split` the heads off first, and name the axis along which the new positions lie",
    note = "error index: layer-axes"
)]
pub trait Continues<New, I> {}
#[diagnostic::do_not_recommend]
impl<K: Reorder<New, I>, New, I> Continues<New, I> for K {}
