//! The lint for calls that turn one axis into another of a different size, as `pad_as` does.

use super::lints::{Lint, Refused, Shaped};
use crate::Shape;
use crate::shape::Yes;
use crate::shape::axis::Dim;
use crate::shape::size::{Fixed, Known};
use std::marker::PhantomData;
use std::ops::{Add, Div, Mul, Sub};
use typenum::{B1, IsLess, IsNotEqual, Min, U1, U2};

/// A way to resize an axis that provably does not turn the size `Old` into `New`.
pub trait Misses<Old, New> {}

/// Adds `N` positions.
pub struct Padded<N>(PhantomData<N>);
impl<N, Old: Add<N, Output: IsNotEqual<New, Output = B1>>, New> Misses<Old, New> for Padded<N> {}

/// Drops `N` positions.
pub struct Shortened<N>(PhantomData<N>);
impl<N, Old, New: Add<N, Output: IsNotEqual<Old, Output = B1>>> Misses<Old, New> for Shortened<N> {}

/// Repeats each position `N` times.
pub struct Repeated<N>(PhantomData<N>);
impl<N, Old: Mul<N, Output: IsNotEqual<New, Output = B1>>, New> Misses<Old, New> for Repeated<N> {}

/// Keeps as many positions as the new axis has.
pub struct Picked;
impl<Old: IsLess<New, Output = B1>, New> Misses<Old, New> for Picked {}

/// Turns real samples into their frequencies.
pub struct Halved;
impl<Old: Div<U2, Output: Add<U1, Output: IsNotEqual<New, Output = B1>>>, New> Misses<Old, New> for Halved {}

/// Turns frequencies into real samples.
pub struct Unhalved;
impl<Old, New> Misses<Old, New> for Unhalved where Halved: Misses<New, Old> {}

/// Keeps the lesser of a matrix's two sizes.
pub struct Factored<Column>(PhantomData<Column>);
impl<Column: Dim<Size = Known<Size>>, Size, Old, New> Misses<Old, New> for Factored<Column> where
    Old: Min<Size, Output: IsNotEqual<New, Output = B1>>
{
}

/// Counts the windows of a size that start `Step` apart.
pub struct Counted<Size, Step>(PhantomData<(Size, Step)>);
impl<Size, Step, Old, New> Misses<Old, New> for Counted<Size, Step> where
    Old: Add<Step, Output: Sub<Size, Output: Div<Step, Output: IsNotEqual<New, Output = B1>>>>
{
}

/// A stepped slice has a position for each window of size 1.
pub type Stepped<Step> = Counted<U1, Step>;

pub struct Windowed<Within, Step>(PhantomData<(Within, Step)>);
impl<Within: Dim<Size = Known<Size>>, Size, Step, Old, New> Misses<Old, New> for Windowed<Within, Step> where
    Counted<Size, Step>: Misses<Old, New>
{
}

pub struct Resized<A, C, How>(PhantomData<(A, C, How)>);

pub fn resize_fits<A, C, How, R>(_: PhantomData<R>) -> Lint<Resized<A, C, How>, R> {
    Lint::new()
}

#[diagnostic::on_unimplemented(
    message = "`{C}` has size {NEW}, which this call does not make of `{A}`, of size {OLD}",
    label = "the result is to be named `{C}`",
    note = "declare `{C}` with the size that the call gives, or name the result with a run-time axis",
    note = "error index: size-mismatch"
)]
pub trait ResizeFits<A, const OLD: usize, C, const NEW: usize, Unknown> {}

pub trait IfResizeDiffers<S, A, const OLD: usize, C, const NEW: usize>: Sized {
    fn lint<Unknown>(self) -> PhantomData<Refused<Unknown>>
    where
        S: Shape<Then<Yes>: ResizeFits<A, OLD, C, NEW, Unknown>>,
    {
        PhantomData
    }
}
impl<A, Old, const OLD: usize, C, New, const NEW: usize, How, R: Shaped>
    IfResizeDiffers<R::Shape, A, OLD, C, NEW> for Lint<Resized<A, C, How>, R>
where
    A: Dim<Size = Known<Old>, DeclaredSize = Fixed<OLD>>,
    C: Dim<Size = Known<New>, DeclaredSize = Fixed<NEW>>,
    How: Misses<Old, New>,
{
}
