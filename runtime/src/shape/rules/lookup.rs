//! Finding axes by name.

use super::Decoy;
use crate::shape::axis::Dim;
use crate::shape::{Shape, Uncons};

/// A position. It shows up in errors, so it is not a typenum integer.
pub struct At<const I: usize>;

#[diagnostic::on_unimplemented(
    message = "no axis `{A}` in a tensor with axes `{Self}`",
    label = "`{A}` is not one of `{Self}`",
    note = "name one of the axes that the tensor has, or `rename` one of them to `{A}` first",
    note = "error index: absent-axis"
)]
pub trait Has<A, I> {
    type Rest: Shape;
    type Before: Shape;
    type After: Shape;
}

// Each position is a literal, since rust-analyzer does not work out a sum in a type.
macro_rules! has {
    ($rank:ident: $($a:ident)*) => { has!(@ [0 1 2 3 4 5 6 7] [] [$($a)*]); };
    (@ $i:tt [$($l:ident)*] []) => {};
    (@ [$i:tt $($later:tt)*] [$($l:ident)*] [$x:ident $($r:ident)*]) => {
        #[diagnostic::do_not_recommend]
        impl<$($l: Dim,)* $x: Dim, $($r: Dim),*> Has<$x, At<$i>> for ($($l,)* $x, $($r,)*) {
            type Rest = ($($l,)* $($r,)*);
            type Before = ($($l,)*);
            type After = ($($r,)*);
        }
        has!(@ [$($later)*] [$($l)* $x] [$($r)*]);
    };
}
crate::shape::each_rank!(has);

// With one impl alone, rustc would settle on a vector's own axis before it has read the argument, and then report
// a wrong name in its own words. This second one, which no axis matches, makes it wait.
#[diagnostic::do_not_recommend]
impl<A: Dim> Has<Decoy, Decoy> for (A,) {
    type Rest = ();
    type Before = ();
    type After = ();
}

/// Removes axes one by one, so the first one missing hides any others.
pub trait Without<Axes, I> {
    type Rest: Shape;
}
impl<S: Shape> Without<(), ()> for S {
    type Rest = S;
}
#[diagnostic::do_not_recommend]
impl<S, Axes: Uncons, I, J> Without<Axes, (I, J)> for S
where
    S: Has<Axes::Head, I, Rest: Without<Axes::Tail, J>>,
{
    type Rest = <S::Rest as Without<Axes::Tail, J>>::Rest;
}

/// `Out` is `T`, once the last of the positions that `Without` infers is known.
pub trait AllFound<T, Out> {}
impl<T> AllFound<T, T> for () {}
impl<I, J: AllFound<T, Out>, T, Out> AllFound<T, Out> for (I, J) {}
