//! The sizes that convolution and pooling give, where the compiler can know them.

use crate::ops::convolution::settings::{Conv, Pool, RunTimeConv, RunTimePool};
use crate::shape::axis::Dim;
use crate::shape::size::{Known, RunTime};
use std::marker::PhantomData;
use std::ops::{Add, Div, Mul, Sub};
use typenum::{Add1, B1, Const, Diff, Min, Prod, Quot, Sub1, Sum, ToUInt, U1};

/// The sizes of `New` are those that the settings give, or only run time can tell.
#[diagnostic::on_unimplemented(
    message = "`{Along}` has size `{Shown}`, which these settings do not turn into `{ShownNew}`, the size of the result's `{New}`",
    label = "each size becomes (n + 2 * padding - dilation * (kernel - 1) - 1) / stride + 1",
    note = "declare axes of the new size and name them with `conv_as`, `max_pool_as` or `avg_pool_as`, or change the settings",
    note = "with generic axes, use `RunTimeConv` or `RunTimePool`, which are checked at run time",
    note = "error index: size-mismatch"
)]
pub trait Slides<Along, Kernel, New, Shown, ShownNew> {}

#[diagnostic::do_not_recommend]
impl<Along, Kernel, New, X, Y, const G: bool> Slides<Along, Kernel, New, X, Y> for RunTimeConv<G> {}
#[diagnostic::do_not_recommend]
impl<Along, New, X, Y> Slides<Along, (), New, X, Y> for RunTimePool {}

#[diagnostic::do_not_recommend]
#[rustfmt::skip]
impl<Along, Kernel, New, X, Y, const S: usize, const P: usize, const D: usize, const G: bool, const A: usize, const O: usize>
    Slides<Along, Kernel, New, X, Y> for Conv<S, P, D, G, A, O>
where
    Const<S>: ToUInt,
    Const<P>: ToUInt,
    Const<A>: ToUInt,
    Const<D>: ToUInt,
    Kernel: Sizes,
    Along: EachSlides<Kernel::Each, New, Windows<Number<S>, Number<P>, Number<A>, Number<D>, false>>,
{
}

#[diagnostic::do_not_recommend]
#[rustfmt::skip]
impl<Along, New, X, Y, const K: usize, const S: usize, const P: usize, const A: usize, const D: usize, const CEIL: bool>
    Slides<Along, (), New, X, Y> for Pool<K, S, P, A, D, CEIL>
where
    Const<K>: ToUInt,
    Const<S>: ToUInt,
    Const<P>: ToUInt,
    Const<A>: ToUInt,
    Const<D>: ToUInt,
    Along: EachSlides<Thrice<Known<Number<K>>>, New, Windows<Number<S>, Number<P>, Number<A>, Number<D>, CEIL>>,
{
}

/// As [`Slides`], for a transposed convolution.
#[diagnostic::on_unimplemented(
    message = "`{Along}` has size `{Shown}`, which this transposed convolution does not turn into `{ShownNew}`, the size of the result's `{New}`",
    label = "each size becomes (n - 1) * stride - 2 * padding + dilation * (kernel - 1) + output_padding + 1",
    note = "declare axes of the new size and name them with `conv_transpose_as`, or change the settings",
    note = "with generic axes, use `RunTimeConv`, which is checked at run time",
    note = "error index: size-mismatch"
)]
pub trait Spreads<Along, Kernel, New, Shown, ShownNew> {}

#[diagnostic::do_not_recommend]
impl<Along, Kernel, New, X, Y, const G: bool> Spreads<Along, Kernel, New, X, Y> for RunTimeConv<G> {}

#[diagnostic::do_not_recommend]
#[rustfmt::skip]
impl<Along, Kernel, New, X, Y, const S: usize, const P: usize, const D: usize, const G: bool, const A: usize, const O: usize>
    Spreads<Along, Kernel, New, X, Y> for Conv<S, P, D, G, A, O>
where
    Const<S>: ToUInt,
    Const<P>: ToUInt,
    Const<A>: ToUInt,
    Const<D>: ToUInt,
    Const<O>: ToUInt,
    Kernel: Sizes,
    Along: EachSlides<Kernel::Each, New, Transposed<Number<S>, Number<P>, Number<A>, Number<D>, Number<O>>>,
{
}

type Number<const N: usize> = <Const<N> as ToUInt>::Output;
type Thrice<K> = (K, K, K);

/// A stride, the padding before and after, and a dilation.
pub struct Windows<S, P, A, D, const CEIL: bool>(PhantomData<(S, P, A, D)>);
/// The same, and an output padding.
pub struct Transposed<S, P, A, D, O>(PhantomData<(S, P, A, D, O)>);

/// The sizes of a kernel's axes, filled up to three.
pub trait Sizes {
    type Each;
}
impl<A: Dim> Sizes for (A,) {
    type Each = (A::Size, (), ());
}
impl<A: Dim, B: Dim> Sizes for (A, B) {
    type Each = (A::Size, B::Size, ());
}
impl<A: Dim, B: Dim, C: Dim> Sizes for (A, B, C) {
    type Each = (A::Size, B::Size, C::Size);
}

pub trait EachSlides<KernelSizes, New, Steps> {}
impl<A: Dim, K, L, M, X: Dim, Steps> EachSlides<(K, L, M), (X,), Steps> for (A,) where
    X::Size: Counts<A::Size, K, Steps>
{
}
impl<A: Dim, B: Dim, K, L, M, X: Dim, Y: Dim, Steps> EachSlides<(K, L, M), (X, Y), Steps> for (A, B)
where
    X::Size: Counts<A::Size, K, Steps>,
    Y::Size: Counts<B::Size, L, Steps>,
{
}
impl<A: Dim, B: Dim, C: Dim, K, L, M, X: Dim, Y: Dim, Z: Dim, Steps> EachSlides<(K, L, M), (X, Y, Z), Steps>
    for (A, B, C)
where
    X::Size: Counts<A::Size, K, Steps>,
    Y::Size: Counts<B::Size, L, Steps>,
    Z::Size: Counts<C::Size, M, Steps>,
{
}

/// `Self` is what a kernel of size `K` makes of an axis of size `N`, or only run time can tell.
pub trait Counts<N, K, Steps> {}
impl<N, K, Steps> Counts<N, K, Steps> for RunTime {}
impl<Count, K, Steps> Counts<RunTime, K, Steps> for Known<Count> {}
impl<Count, N, Steps> Counts<Known<N>, RunTime, Steps> for Known<Count> {}
impl<Count, N, K, S, P, A, D> Counts<Known<N>, Known<K>, Windows<S, P, A, D, false>> for Known<Count>
where
    K: Spans<D>,
    N: Add<P, Output: Add<A, Output: Holds<K::Span, S, Count = Count>>>,
{
}
// The lesser of the windows that fit a longer axis, and of those that start before the elements end.
impl<Count, N, K, S, P, A, D, Fit, Start> Counts<Known<N>, Known<K>, Windows<S, P, A, D, true>>
    for Known<Count>
where
    K: Spans<D>,
    S: Sub<B1>,
    N: Add<P, Output: Holds<U1, S, Count = Start>>,
    Sum<N, P>: Add<A, Output: Add<Sub1<S>, Output: Holds<K::Span, S, Count = Fit>>>,
    Fit: Min<Start, Output = Count>,
{
}
impl<Count, N, K, S, P, A, D, O> Counts<Known<N>, Known<K>, Transposed<S, P, A, D, O>> for Known<Count>
where
    K: Spans<D>,
    N: Sub<
            B1,
            Output: Mul<
                S,
                Output: Add<K::Span, Output: Add<O, Output: Sub<P, Output: Sub<A, Output = Count>>>>,
            >,
        >,
{
}

/// The positions from the first of `Self` taps to the last.
pub trait Spans<Dilation> {
    type Span;
}
impl<K: Sub<B1, Output: Mul<D, Output: Add<B1>>>, D> Spans<D> for K {
    type Span = Add1<Prod<Sub1<K>, D>>;
}

/// The windows that fit in `Self` positions.
pub trait Holds<Span, Stride> {
    type Count;
}
impl<N: Sub<Span, Output: Div<S, Output: Add<B1>>>, Span, S> Holds<Span, S> for N {
    type Count = Add1<Quot<Diff<N, Span>, S>>;
}
