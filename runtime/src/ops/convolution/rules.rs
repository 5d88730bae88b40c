//! The rules of convolution and pooling. Both work along one axis or two, called the space.

use crate::AxisNames;
use crate::ops::convolution::settings::{Conv, Grouped, Pool, PoolSettings, RunTimeConv, RunTimePool};
use crate::shape::axis::{Dim, Twin};
use crate::shape::rules::{Becomes, Has, HasShape, MayMix, Settled, TakesAxes, Without, sealed};
use crate::shape::size::{Known, RunTime};
use crate::shape::{After, Concat, Prepend, Shape, Uncons};
use std::ops::{Add, Div, Mul, Sub};
use typenum::{Add1, B1, Const, Diff, Prod, Quot, Sub1, Sum, ToUInt, U1};

/// One axis or two.
pub trait Space {
    /// The sizes in a form fit for error messages.
    type Shown;
}
impl<A: Dim> Space for (A,) {
    type Shown = A::DeclaredSize;
}
impl<A: Dim, B: Dim> Space for (A, B) {
    type Shown = (A::DeclaredSize, B::DeclaredSize);
}

/// Two spaces with as many axes.
pub trait Alike<Other> {
    type Checked;
}
impl<A, X> Alike<(X,)> for (A,) {
    type Checked = Self;
}
impl<A, B, X, Y> Alike<(X, Y)> for (A, B) {
    type Checked = Self;
}

/// Renames each of the axes `Old` to its fellow in `New`, where it stands.
pub trait RenameEach<Old, New, I> {
    type Out;
}
impl<S> RenameEach<(), (), ()> for S {
    type Out = S;
}
impl<S, Old: Uncons, New: Uncons, Head, Tail, End, Next, I, J> RenameEach<Old, New, (I, J)> for S
where
    S: Has<Old::Head, I, Before = Head, After = Tail>,
    Tail: Prepend<New::Head, Out = End>,
    Head: Concat<End, Out = Next>,
    Next: RenameEach<Old::Tail, New::Tail, J>,
{
    type Out = Next::Out;
}

/// Splits `conv`'s axes into the channels and the space.
#[diagnostic::on_unimplemented(
    message = "cannot convolve a tensor with axes `{Self}` over `{Over}`",
    label = "this takes the channel axis, then one or two axes to slide along",
    note = "name axes that the tensor has, each once, as in `[Channel, Time]` or `[Channel, Height, Width]`",
    note = "error index: convolution-axes"
)]
pub trait Convolves<Over, Channel, Along, I> {}
#[diagnostic::do_not_recommend]
impl<S, Over, Channel, Along, Others, Same, I> Convolves<Over, Channel, Along, (Others, Same, I)> for S
where
    S: Without<Over, I, Rest = Others>,
    Others: Shape<Then<Over>: Uncons<Head = Channel, Tail = Same>>,
    Same: Alike<Same, Checked = Along>,
{
}

/// Splits a weight's axes into the channels out, the channels in and the kernel.
#[diagnostic::on_unimplemented(
    message = "a weight with axes `{Self}` does not fit a convolution of `{Channel}` along `{Along}`",
    label = "the weight's axes must be: channels out, `{Channel}`, then a kernel axis for each of `{Along}`",
    note = "if the channels out are `{Channel}` too, the second axis is `Twin<{Channel}>`; with `groups`, it may have any name",
    note = "error index: convolution-axes"
)]
pub trait ConvWeight<Channel, Along, Grouping, Produced, Kernel, I> {}
#[diagnostic::do_not_recommend]
impl<W, Channel, Along, Grouping, Produced, Kernel, Second, Found, I>
    ConvWeight<Channel, Along, Grouping, Produced, Kernel, (Second, Found, I)> for W
where
    W: Uncons<Head = Produced, Tail: Uncons<Head = Second, Tail = Found>>,
    Found: Alike<Along, Checked = Kernel>,
    Kernel: Shape<Then<Second>: Reads<Channel, Grouping, I>>,
{
}

/// Whether a weight's second axis may stand for the input's channels.
pub trait Reads<Channel, Grouping, I> {}
pub struct Itself;
pub struct ItsTwin;
impl<A> Reads<A, Grouped<false>, Itself> for A {}
impl<A> Reads<A, Grouped<false>, ItsTwin> for Twin<A> {}
impl<A, Channel> Reads<Channel, Grouped<true>, Itself> for A {}

/// The result of a convolution, once its operands fit.
#[diagnostic::on_unimplemented(
    message = "`{New}` must name one axis for each of `{Along}`",
    note = "error index: convolution-axes"
)]
pub trait Convolved<Channel, Along, Produced, New, Out, I> {}
#[diagnostic::do_not_recommend]
impl<S, Channel, Along, Produced, New, Out, I> Convolved<Channel, Along, Produced, New, Out, I> for S
where
    New: Alike<Along, Checked: Prepend<Produced>>,
    Along: Prepend<Channel>,
    S: RenameEach<Along::Out, <New::Checked as Prepend<Produced>>::Out, I, Out = Out>,
{
}

#[diagnostic::on_unimplemented(
    message = "cannot pool a tensor with axes `{Self}` along `{Along}`",
    label = "this takes one or two axes of `{Self}`",
    note = "name axes that the tensor has, each once, and as many for the result",
    note = "error index: convolution-axes"
)]
pub trait Pools<Along, New, Out, I> {}
#[diagnostic::do_not_recommend]
impl<S, Along, New, Out, Others, Names, I, J> Pools<Along, New, Out, (Others, Names, I, J)> for S
where
    S: Without<Along, I, Rest = Others>,
    Others: Shape<Then<New>: Alike<Along, Checked = Names>>,
    Names: Shape<Then<S>: RenameEach<Along, Names, J, Out = Out>>,
{
}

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
impl<Along, Kernel, New, X, Y, const GROUPED: bool> Slides<Along, Kernel, New, X, Y>
    for RunTimeConv<GROUPED>
{
}
#[diagnostic::do_not_recommend]
impl<Along, New, X, Y> Slides<Along, (), New, X, Y> for RunTimePool {}

#[diagnostic::do_not_recommend]
impl<Along, Kernel, New, X, Y, const S: usize, const P: usize, const D: usize, const GROUPED: bool>
    Slides<Along, Kernel, New, X, Y> for Conv<S, P, D, GROUPED>
where
    Const<S>: ToUInt,
    Const<P>: ToUInt,
    Const<D>: ToUInt,
    Kernel: Sizes,
    Along: EachSlides<Kernel::Pair, New, (Number<S>, Number<P>, Number<D>)>,
{
}

#[diagnostic::do_not_recommend]
impl<Along, New, X, Y, const SIZE: usize, const S: usize, const P: usize> Slides<Along, (), New, X, Y>
    for Pool<SIZE, S, P>
where
    Const<SIZE>: ToUInt,
    Const<S>: ToUInt,
    Const<P>: ToUInt,
    Along: EachSlides<(Known<Number<SIZE>>, Known<Number<SIZE>>), New, (Number<S>, Number<P>, U1)>,
{
}

type Number<const N: usize> = <Const<N> as ToUInt>::Output;

/// The sizes of a kernel's axes, with the only one repeated.
pub trait Sizes {
    type Pair;
}
impl<A: Dim> Sizes for (A,) {
    type Pair = (A::Size, A::Size);
}
impl<A: Dim, B: Dim> Sizes for (A, B) {
    type Pair = (A::Size, B::Size);
}

pub trait EachSlides<KernelSizes, New, Steps> {}
impl<A: Dim, K, Unused, X: Dim, Steps> EachSlides<(K, Unused), (X,), Steps> for (A,) where
    X::Size: Counts<A::Size, K, Steps>
{
}
impl<A: Dim, B: Dim, K, L, X: Dim, Y: Dim, Steps> EachSlides<(K, L), (X, Y), Steps> for (A, B)
where
    X::Size: Counts<A::Size, K, Steps>,
    Y::Size: Counts<B::Size, L, Steps>,
{
}

/// `Self` is the number of windows of size `K` on an axis of size `N`, or only run time can tell.
pub trait Counts<N, K, Steps> {}
impl<N, K, Steps> Counts<N, K, Steps> for RunTime {}
impl<Count, K, Steps> Counts<RunTime, K, Steps> for Known<Count> {}
impl<Count, N, Steps> Counts<Known<N>, RunTime, Steps> for Known<Count> {}
impl<Count, N, K, S, P, D> Counts<Known<N>, Known<K>, (S, P, D)> for Known<Count>
where
    K: Sub<B1, Output: Mul<D, Output: Add<B1>>>,
    N: Add<P, Output: Add<P, Output: Sub<Span<K, D>, Output: Div<S>>>>,
    Quot<Diff<Sum<Sum<N, P>, P>, Span<K, D>>, S>: Add<B1, Output = Count>,
{
}

type Span<K, D> = Add1<Prod<Sub1<K>, D>>;

/// The tensor has the axes `L`, which are mixed: `Channel`, and then one or two to slide `Along`.
pub trait ConvolvesAxes<L, Channel, Along, At>: TakesAxes<L> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, L, Given, Marked, Over, Channel, Along, I>
    ConvolvesAxes<L, Channel, Along, (Over, (), I)> for T
where
    L: AxisNames<NamedShape = Given>,
    After<Given, L>: AxisNames<MarkedOr<()> = Marked>,
    Marked: MayMix<L, Given, Over>,
    After<Over, S>: Convolves<Over, Channel, Along, I>,
{
    sealed!(impl);
}

/// The weight `W` has the channels out, `Channel`, and a `Kernel` axis for each of `Along`. `Out` is the tensor's
/// shape with the channels out in place of `Channel`, and `New` in place of `Along`.
pub trait FiltersWith<W, Groups, Channel, Along, New, Kernel, Out, At> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, W, Groups, Channel, Along, New, Kernel, Out, Produced, Window, Found, I, J>
    FiltersWith<W, Groups, Channel, Along, New, Kernel, Out, (Produced, Window, Found, I, J)> for T
where
    After<Along, After<Groups, W>>: ConvWeight<Channel, Along, Groups, Produced, Window, I>,
    After<Window, S>: Convolved<Channel, Along, Produced, New, Found, J>,
    After<Found, Window>: Becomes<Kernel>,
    Found: Becomes<Out>,
{
    sealed!(impl);
}

/// A convolution with the settings `P` turns the sizes of `Along` into those of `New`, or only run time can tell.
pub trait SlidesBy<P, Along, Kernel, New> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, P, Along, Kernel, New, Old, Shown> SlidesBy<P, Along, Kernel, New> for T
where
    After<Kernel, Along>: Space<Shown = Old>,
    After<Kernel, New>: Space<Shown = Shown>,
    After<Kernel, P>: Slides<Along, Kernel, New, Old, Shown>,
{
    sealed!(impl);
}

/// The tensor has the one or two axes `L`, which are mixed and make the shape `Along`. `Out` has `New` in their
/// place.
pub trait PoolsAxes<L, Along, New, Out, At>: TakesAxes<L> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, L, Given, Marked, Over, Along, New, Found, Out, I>
    PoolsAxes<L, Along, New, Out, (Over, Found, I)> for T
where
    L: AxisNames<NamedShape = Given>,
    After<Given, L>: AxisNames<MarkedOr<()> = Marked>,
    Marked: MayMix<L, Given, Over>,
    Over: Becomes<Along>,
    After<Over, S>: Pools<Over, New, Found, I>,
    Found: Becomes<Out>,
{
    sealed!(impl);
}

/// Pooling with the settings `P` turns the sizes of `Along` into those of `New`, or only run time can tell.
pub trait PoolsBy<P, Along, New, Earlier> {
    sealed!();
}
#[cfg(not(doc))]
impl<
    T: HasShape<Shape = S>,
    S,
    P: PoolSettings,
    Along,
    New,
    Earlier: Settled<Found = Found>,
    Found,
    Old,
    Shown,
> PoolsBy<P, Along, New, Earlier> for T
where
    After<Found, Along>: Space<Shown = Old>,
    After<Found, New>: Space<Shown = Shown>,
    After<Found, P::Then<P>>: Slides<Along, (), New, Old, Shown>,
{
    sealed!(impl);
}
