//! Checks that fail only when the mistake can be proven: `distinct(gate(&result)).lint()`.
//!
//! Nothing is provable of a generic axis, so generic code needs no where-clause for them, and run-time checks take
//! over. A lint that fails returns a gate of unknown shape, on which the next one waits for ever.

use super::refused;
use crate::shape::axis::Dim;
use crate::shape::rules::Has;
use crate::shape::size::{Fixed, Known, RunTime};
use crate::shape::{After, Uncons, Yes};
use crate::{Shape, Tensor, ViewMut};
use std::marker::PhantomData;
use typenum::{B1, IsLess, IsLessOrEqual, IsNotEqual};

pub struct Lint<Mistake, R>(PhantomData<(Mistake, R)>);

impl<Mistake, R> Lint<Mistake, R> {
    pub(super) fn new() -> Self {
        Self(PhantomData)
    }
}

/// A result of type `R` against which nothing is proven.
pub struct Clean<R>(PhantomData<R>);
pub struct Refused<Unknown>(PhantomData<Unknown>);

pub fn gate<R>(_: &R) -> PhantomData<Clean<R>> {
    PhantomData
}

pub trait Verdict<R, Out> {
    fn pass(result: R) -> Out;
}
impl<R> Verdict<R, R> for Clean<R> {
    fn pass(result: R) -> R {
        result
    }
}
// The result is cut loose, so that what follows neither fails because of it nor wakes the lints that are waiting.
impl<Unknown, R, Out> Verdict<R, Out> for Refused<Unknown> {
    fn pass(_: R) -> Out {
        refused()
    }
}

pub fn pass<V: Verdict<R, Out>, R, Out>(_: PhantomData<V>, result: R) -> Out {
    V::pass(result)
}

pub trait Shaped {
    type Shape;
}
impl<S, E, D> Shaped for Clean<Tensor<S, E, D>> {
    type Shape = S;
}
impl<S, E, D> Shaped for Clean<ViewMut<'_, S, E, D>> {
    type Shape = S;
}
impl<S, E, D, Other> Shaped for Clean<(Tensor<S, E, D>, Other)> {
    type Shape = S;
}
impl<S, E, D, Second, Third> Shaped for Clean<(Tensor<S, E, D>, Second, Third)> {
    type Shape = S;
}
impl<S, E, D, Error> Shaped for Clean<Result<Tensor<S, E, D>, Error>> {
    type Shape = S;
}
impl<Unknown> Shaped for Refused<Unknown> {
    type Shape = Unknown;
}

pub trait Otherwise<R> {
    fn settled(&self) -> Lint<Twice, R> {
        Lint::new()
    }
    fn lint(&self) -> PhantomData<R> {
        PhantomData
    }
}
impl<Mistake, R> Otherwise<R> for Lint<Mistake, R> {}

pub struct Here<I>(PhantomData<I>);
pub struct Later<I>(PhantomData<I>);

pub trait Repeats<I> {}
impl<S: Uncons<Tail: Has<S::Head, I>>, I> Repeats<Here<I>> for S {}
impl<S: Uncons<Tail: Repeats<I>>, I> Repeats<Later<I>> for S {}

#[diagnostic::on_unimplemented(
    message = "the result would have an axis twice: `{S}`",
    label = "this brings in an axis that the tensor already has",
    note = "choose another name for it; a second axis of the same size as `A` is `Twin<A>`",
    note = "error index: axis-twice"
)]
pub trait Distinct<S, Unknown> {}

/// Waits for every axis. One that an earlier error left unknown would pass for any other.
pub trait Settled {
    type Then<T>;
    fn then<T>(value: T) -> Self::Then<T>;
}
impl Settled for () {
    type Then<T> = T;
    fn then<T>(value: T) -> T {
        value
    }
}
impl<S: Uncons<Tail: Settled>> Settled for S {
    type Then<T> = After<S::Head, <S::Tail as Settled>::Then<T>>;
    fn then<T>(value: T) -> Self::Then<T> {
        S::Tail::then(value)
    }
}

pub struct Twice;

pub fn distinct<R>(_: PhantomData<R>) -> Lint<Twice, R> {
    Lint::new()
}

/// Holds `IfTwice` back until the shape is known, for the reason that [`known`](super::known) gives.
pub trait IfShaped<S: Settled>: Sized {
    fn settled(self) -> S::Then<Self> {
        S::then(self)
    }
}
impl<R: Shaped<Shape: Settled>> IfShaped<R::Shape> for Lint<Twice, R> {}

pub trait IfTwice<S, I>: Sized {
    fn lint<Unknown>(self) -> PhantomData<Refused<Unknown>>
    where
        S: Settled<Then<Yes>: Distinct<S, Unknown>>,
    {
        PhantomData
    }
}
impl<R: Shaped<Shape: Repeats<I>>, I> IfTwice<R::Shape, I> for Lint<Twice, R> {}

/// Compares the fixed size of an axis with a number in the source.
macro_rules! size_lint {
    ($function:ident, $Mistake:ident, $Probe:ident, size $Comparison:ident number) => {
        pub struct $Mistake<A, U, const N: usize>(PhantomData<(A, U)>);

        pub fn $function<A, U, const N: usize, R>(_: PhantomData<R>) -> Lint<$Mistake<A, U, N>, R> {
            Lint::new()
        }

        impl<A, Len, U, const SIZE: usize, const N: usize, R: Shaped> $Probe<R::Shape, A, SIZE, N>
            for Lint<$Mistake<A, U, N>, R>
        where
            A: Dim<Size = Known<Len>, DeclaredSize = Fixed<SIZE>>,
            Len: $Comparison<U, Output = B1>,
        {
        }
    };
}

size_lint!(index_fits, PastEnd, IfPastEnd, size IsLessOrEqual number);
size_lint!(range_fits, RangePastEnd, IfRangePastEnd, size IsLess number);
size_lint!(piece_fits, PieceDiffers, IfPieceDiffers, size IsNotEqual number);
size_lint!(literal_fits, Miscount, IfMiscount, size IsNotEqual number);
size_lint!(name_fits, NameKept, IfNameKept, size IsNotEqual number);
size_lint!(coordinates_fit, CoordinatesDiffer, IfCoordinatesDiffer, size IsNotEqual number);
size_lint!(parts_fit, PartsDiffer, IfPartsDiffer, size IsNotEqual number);
size_lint!(complex_fits, NotComplex, IfNotComplex, size IsNotEqual number);
size_lint!(vectors_fit, VectorsDiffer, IfVectorsDiffer, size IsNotEqual number);

// These are written out because rustc quotes a failed bound, and would quote the whole of a macro around it.

#[diagnostic::on_unimplemented(
    message = "index {N} is past the end of `{A}`, which has size {SIZE}",
    label = "`{A}` has no such position",
    note = "positions count from 0, so the last is `{A}::LEN - 1`",
    note = "error index: out-of-range"
)]
pub trait InRange<A, const SIZE: usize, const N: usize, Unknown> {}

pub trait IfPastEnd<S, A, const SIZE: usize, const N: usize>: Sized {
    fn lint<Unknown>(self) -> PhantomData<Refused<Unknown>>
    where
        S: Shape<Then<Yes>: InRange<A, SIZE, N, Unknown>>,
    {
        PhantomData
    }
}

#[diagnostic::on_unimplemented(
    message = "this range ends at {N}, but `{A}` has size {SIZE}",
    label = "it runs past the end of `{A}`",
    note = "end the range at `{A}::LEN` at most",
    note = "error index: out-of-range"
)]
pub trait RangeFits<A, const SIZE: usize, const N: usize, Unknown> {}

pub trait IfRangePastEnd<S, A, const SIZE: usize, const N: usize>: Sized {
    fn lint<Unknown>(self) -> PhantomData<Refused<Unknown>>
    where
        S: Shape<Then<Yes>: RangeFits<A, SIZE, N, Unknown>>,
    {
        PhantomData
    }
}

#[diagnostic::on_unimplemented(
    message = "this range has {N} positions, but `{A}` has size {SIZE}",
    label = "the piece is to be named `{A}`",
    note = "take `{A}::LEN` positions, or name the piece with a run-time axis",
    note = "error index: size-mismatch"
)]
pub trait PieceFits<A, const SIZE: usize, const N: usize, Unknown> {}

pub trait IfPieceDiffers<S, A, const SIZE: usize, const N: usize>: Sized {
    fn lint<Unknown>(self) -> PhantomData<Refused<Unknown>>
    where
        S: Shape<Then<Yes>: PieceFits<A, SIZE, N, Unknown>>,
    {
        PhantomData
    }
}

#[diagnostic::on_unimplemented(
    message = "`{A}` has size {SIZE}, but the literal has {N} entries along it",
    label = "this list runs along `{A}`",
    note = "write `{A}::LEN` entries; the outermost brackets belong to the first axis",
    note = "error index: size-mismatch"
)]
pub trait LiteralFits<A, const SIZE: usize, const N: usize, Unknown> {}

pub trait IfMiscount<S, A, const SIZE: usize, const N: usize>: Sized {
    fn lint<Unknown>(self) -> PhantomData<Refused<Unknown>>
    where
        S: Shape<Then<Yes>: LiteralFits<A, SIZE, N, Unknown>>,
    {
        PhantomData
    }
}

#[diagnostic::on_unimplemented(
    message = "`{A}` has size {SIZE}, but there are {N} tensors to stack along it",
    label = "each tensor becomes one position of `{A}`",
    note = "stack `{A}::LEN` tensors, or stack them along a run-time axis",
    note = "error index: size-mismatch"
)]
pub trait PartsFit<A, const SIZE: usize, const N: usize, Unknown> {}

pub trait IfPartsDiffer<S, A, const SIZE: usize, const N: usize>: Sized {
    fn lint<Unknown>(self) -> PhantomData<Refused<Unknown>>
    where
        S: Shape<Then<Yes>: PartsFit<A, SIZE, N, Unknown>>,
    {
        PhantomData
    }
}

#[diagnostic::on_unimplemented(
    message = "`{A}` has size {SIZE}, but is to hold a real and an imaginary part",
    label = "a complex number lies along `{A}`",
    note = "declare `{A}` with size {N}",
    note = "error index: size-mismatch"
)]
pub trait ComplexFits<A, const SIZE: usize, const N: usize, Unknown> {}

pub trait IfNotComplex<S, A, const SIZE: usize, const N: usize>: Sized {
    fn lint<Unknown>(self) -> PhantomData<Refused<Unknown>>
    where
        S: Shape<Then<Yes>: ComplexFits<A, SIZE, N, Unknown>>,
    {
        PhantomData
    }
}

#[diagnostic::on_unimplemented(
    message = "`{A}` has size {SIZE}, but a cross product needs an axis of size {N}",
    label = "the vectors lie along `{A}`",
    note = "name the axis of the {N} coordinates; bring others to that size with `pad_as` or `slice_as`",
    note = "error index: size-mismatch"
)]
pub trait VectorsFit<A, const SIZE: usize, const N: usize, Unknown> {}

pub trait IfVectorsDiffer<S, A, const SIZE: usize, const N: usize>: Sized {
    fn lint<Unknown>(self) -> PhantomData<Refused<Unknown>>
    where
        S: Shape<Then<Yes>: VectorsFit<A, SIZE, N, Unknown>>,
    {
        PhantomData
    }
}

#[diagnostic::on_unimplemented(
    message = "`{A}` has size {SIZE}, so an axis of size {N} needs another name",
    label = "only a run-time axis can change its size",
    note = "declare an axis of the new size, and resize to that",
    note = "error index: fixed-axis-resized"
)]
pub trait NameFits<A, const SIZE: usize, const N: usize, Unknown> {}

pub trait IfNameKept<S, A, const SIZE: usize, const N: usize>: Sized {
    fn lint<Unknown>(self) -> PhantomData<Refused<Unknown>>
    where
        S: Shape<Then<Yes>: NameFits<A, SIZE, N, Unknown>>,
    {
        PhantomData
    }
}

#[diagnostic::on_unimplemented(
    message = "`{A}` has size {SIZE}, but the number of axes that are sampled is {N}",
    label = "this axis holds the coordinates of a point",
    note = "a grid has one coordinate for each axis that is sampled, in the order that those are listed",
    note = "error index: picture-axes"
)]
pub trait CoordinatesFit<A, const SIZE: usize, const N: usize, Unknown> {}

pub trait IfCoordinatesDiffer<S, A, const SIZE: usize, const N: usize>: Sized {
    fn lint<Unknown>(self) -> PhantomData<Refused<Unknown>>
    where
        S: Shape<Then<Yes>: CoordinatesFit<A, SIZE, N, Unknown>>,
    {
        PhantomData
    }
}

/// The parts of a split that came without a size.
pub struct Open<Parts>(PhantomData<Parts>);

pub fn inferable<Parts, R>(_: PhantomData<R>) -> Lint<Open<Parts>, R> {
    Lint::new()
}

/// Skips the fixed axes at the front, if a run-time axis follows them.
pub trait AfterRunTime {
    type Tail;
}
impl<S: Uncons> AfterRunTime for S
where
    <S::Head as Dim>::Size: Skip<S::Tail>,
{
    type Tail = <<S::Head as Dim>::Size as Skip<S::Tail>>::Tail;
}

pub trait Skip<Others> {
    type Tail;
}
impl<Others> Skip<Others> for RunTime {
    type Tail = Others;
}
impl<U, Others: AfterRunTime> Skip<Others> for Known<U> {
    type Tail = Others::Tail;
}

#[diagnostic::on_unimplemented(
    message = "more than one of `{Parts}` has a run-time size, so the split cannot be inferred",
    label = "only one part may go without a size",
    note = "give the others with `of`, as in `[H::of(12), Dh]`",
    note = "error index: missing-size"
)]
pub trait Inferable<Parts, Unknown> {}

pub trait IfOpen<S, Parts>: Sized {
    fn lint<Unknown>(self) -> PhantomData<Refused<Unknown>>
    where
        S: Shape<Then<Yes>: Inferable<Parts, Unknown>>,
    {
        PhantomData
    }
}
impl<Parts: AfterRunTime<Tail: AfterRunTime>, R: Shaped> IfOpen<R::Shape, Parts> for Lint<Open<Parts>, R> {}
