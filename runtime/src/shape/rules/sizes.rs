//! Facts about sizes.
//!
//! The trailing parameters have defaults, which keep a user's bound short. Most exist to be printed. `Holds` is
//! inferred only if the fact is true, so a result can wait for it.

use super::{Has, prerequisite};
use crate::Shape;
use crate::shape::axis::{AxisInfo, Dim, Measured, ProductOf, SumOf};
use crate::shape::size::{Agrees, Known, RunTime};
use typenum::U1;

pub trait Is<T, Holds = ()> {}
impl<T> Is<T> for T {}

/// The axis is declared with size 1, so that [`squeeze`](crate::Tensor::squeeze) can drop it.
#[diagnostic::on_unimplemented(
    message = "cannot squeeze `{Self}`: its size is `{Shown}`, not 1",
    label = "only an axis that is declared with size 1 can be squeezed",
    note = "take one position with `.select({Self}, 0)`, or reduce it with `.sum({Self})`",
    note = "error index: squeeze"
)]
pub trait Squeezable<Shown = <Self as Dim>::DeclaredSize> {}
#[diagnostic::do_not_recommend]
impl<A: Dim<Size: Is<Known<U1>>>, Shown> Squeezable<Shown> for A {}

#[diagnostic::on_unimplemented(
    message = "cannot unsqueeze `{Self}`, which has size `{Shown}`",
    label = "only an axis that is declared with size 1 can be squeezed",
    note = "repeat the tensor along it with `.expand({Self})`; for a batch of one, write `.expand(B::of(1))`",
    note = "error index: squeeze"
)]
pub trait Unsqueezable<Shown, Checked> {}
prerequisite!(Unsqueezable<Shown> if Squeezable<Shown>);

/// [`Measured`], for an axis that is brought in. It may be there already, which would be a second error.
#[diagnostic::on_unimplemented(
    message = "a size is missing from `{Self}`",
    label = "a run-time or generic axis needs its size",
    note = "give it with `of`, as in `B::of(32)`, or take it from a tensor with `x.axis(B)`",
    note = "error index: missing-size"
)]
pub trait HasSizes<Checked> {}
prerequisite!(HasSizes<> if Measured);

/// The axis gets its size at run time, so that [`slice`](crate::Tensor::slice) and
/// [`concat`](crate::Tensor::concat) can change the size and keep the name.
///
/// ```
/// # use shapewise::prelude::*;
/// fn steps<T: Axis + Resizable>(x: &Tensor![T]) -> Tensor![T] {
///     tensor!(x.slice(T, 1..) - x.slice(T, ..x.len(T) - 1))
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` has size `{Shown}`, so a shorter or longer axis needs another name",
    label = "only a run-time axis can change its size",
    note = "name the result with `slice_as` or `join`; for a generic axis, add the bound `{Self}: Resizable`",
    note = "error index: fixed-axis-resized"
)]
pub trait Resizable<Shown = <Self as Dim>::DeclaredSize, Holds = ()> {}
#[diagnostic::do_not_recommend]
impl<A: Dim<Size: Is<RunTime, Holds>>, Shown, Holds> Resizable<Shown, Holds> for A {}

/// The axis has the size of `C`, or only run time can tell. [`rename`](crate::Tensor::rename) and
/// [`swap`](crate::Tensor::swap) need this. One bound serves both directions, and the twins of both axes.
///
/// ```
/// # use shapewise::prelude::*;
/// fn keys<T: Axis + SameSize<S>, S: Axis, D: Axis>(x: &Tensor![T, D]) -> Tensor![S, D] {
///     tensor!(x.rename(T, S))
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` has size `{Shown}`, but `{C}` has size `{ShownC}`",
    label = "the sizes must be equal",
    note = "take a piece with `slice_as`; for generic axes, add the bound `{Self}: SameSize<{C}>`",
    note = "error index: size-mismatch"
)]
pub trait SameSize<C: Dim, Shown = <Self as Dim>::DeclaredSize, ShownC = <C as Dim>::DeclaredSize, Holds = ()>:
    Dim<Size: Agrees<C::Size, Holds>> + About<C::Size, It = C::Size> + About<C::Size, It: Agrees<Self::Size>>
{
}
#[diagnostic::do_not_recommend]
impl<A, C, X, Y, Holds> SameSize<C, X, Y, Holds> for A
where
    A: Dim<Size: Agrees<C::Size, Holds>>,
    C: Dim<Size: Agrees<A::Size>>,
{
}

/// Lets a supertrait state a fact about `T`. Unlike a where-clause, that is implied wherever the trait is.
pub trait About<T> {
    type It;
}
impl<A, T> About<T> for A {
    type It = T;
}

/// The axis is declared as the product of `Parts`, in that order. [`split`](crate::Tensor::split) and
/// [`merge`](crate::Tensor::merge) need this.
///
/// ```
/// # use shapewise::prelude::*;
/// fn heads<D: Axis + Splits<(H, Dh)>, H: Axis, Dh: Axis>(x: &Tensor![D]) -> Tensor![H, Dh] {
///     tensor!(x.split(D, [H, Dh]))
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "axis `{Self}` is not declared as the product of `{Parts}`",
    label = "`{Self}` is declared as `{Declared}`, of size `{Shown}`",
    note = "list the parts as they are declared, as in `D = H * Dh`",
    note = "for another factoring, first `rename` to an axis that is declared with it",
    note = "a generic axis needs the bound `{Self}: Splits<{Parts}>`",
    note = "error index: not-a-product"
)]
pub trait Splits<Parts, Shown = <Self as Dim>::DeclaredSize, Declared = <Self as Dim>::Parts, Holds = ()> {}
#[diagnostic::do_not_recommend]
impl<A: Dim<Parts: Is<ProductOf<Parts>, Holds>>, Parts, X, Y, Holds> Splits<Parts, X, Y, Holds> for A {}

/// The axis is declared as the sum of `Parts`, in that order. [`join`](crate::Tensor::join) and
/// [`part`](crate::Tensor::part) need this.
///
/// ```
/// # use shapewise::prelude::*;
/// fn both<W: Axis + Joins<(A, C)>, A: Axis, C: Axis>(a: &Tensor![A], c: &Tensor![C]) -> Tensor![W] {
///     tensor!(a.join(c, [A, C], W))
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "axis `{Self}` is not declared as the sum of `{Parts}`",
    label = "`{Self}` is declared as `{Declared}`, of size `{Shown}`",
    note = "list the parts as they are declared, as in `Both = Joint + Pair`",
    note = "a generic axis needs the bound `{Self}: Joins<{Parts}>`",
    note = "error index: not-a-sum"
)]
pub trait Joins<Parts, Shown = <Self as Dim>::DeclaredSize, Declared = <Self as Dim>::Parts, Holds = ()> {}
#[diagnostic::do_not_recommend]
impl<A: Dim<Parts: Is<SumOf<Parts>, Holds>>, Parts, X, Y, Holds> Joins<Parts, X, Y, Holds> for A {}

/// The axis is declared as a sum with `A` among its parts.
#[diagnostic::on_unimplemented(
    message = "axis `{Self}` is not declared as a sum with the part `{A}`",
    label = "`{Self}` has `{Declared}`",
    note = "declare it so, as in `Both = Joint + Pair`, or take a range with `slice_as`",
    note = "error index: not-a-sum"
)]
pub trait HasPart<A, Declared, Parts, I> {
    const PARTS: &'static [AxisInfo];
}
#[diagnostic::do_not_recommend]
impl<W: Dim + Joins<Parts>, Parts: Shape + Has<A, I>, A, X, I> HasPart<A, X, Parts, I> for W {
    const PARTS: &'static [AxisInfo] = Parts::AXES;
}
