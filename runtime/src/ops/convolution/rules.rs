//! The rules of convolution and pooling. Both work along one, two or three axes, called the space.

use crate::AxisNames;
use crate::ops::convolution::settings::{Grouped, PoolSettings};
use crate::ops::convolution::sizes::{Slides, Spreads};
use crate::shape::axis::{Dim, Twin};
use crate::shape::rules::{Becomes, Has, HasShape, MayMix, Settled, TakesAxes, Without, sealed};
use crate::shape::{After, Concat, Prepend, Shape, Uncons};

/// One, two or three axes.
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
impl<A: Dim, B: Dim, C: Dim> Space for (A, B, C) {
    type Shown = (A::DeclaredSize, B::DeclaredSize, C::DeclaredSize);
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
impl<A, B, C, X, Y, Z> Alike<(X, Y, Z)> for (A, B, C) {
    type Checked = Self;
}

/// Renames each of the axes `Old` to its fellow in `New`, where it stands. A new name may be another old one, so each
/// position is found in the shape as it was.
pub trait RenameEach<Old, New, I> {
    type Out;
}
impl<S> RenameEach<(), (), ()> for S {
    type Out = S;
}
impl<S, Old: Uncons, New: Uncons, Head, Tail, End, Next, I, J> RenameEach<Old, New, (I, J)> for S
where
    S: Has<Old::Head, I> + RenameEach<Old::Tail, New::Tail, J, Out = Next>,
    Next: Has<Old::Head, I, Before = Head, After = Tail>,
    Tail: Prepend<New::Head, Out = End>,
    Head: Concat<End>,
{
    type Out = Head::Out;
}

/// Splits `conv`'s axes into the channels and the space.
#[diagnostic::on_unimplemented(
    message = "cannot convolve a tensor with axes `{Self}` over `{Over}`",
    label = "this takes the channel axis, then one, two or three axes to slide along",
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

/// Splits the axes of a transposed convolution's weight into the channels in, the channels out and the kernel.
#[diagnostic::on_unimplemented(
    message = "a weight with axes `{Self}` does not fit a transposed convolution of `{Channel}` along `{Along}`",
    label = "the weight's axes must be: `{Channel}`, channels out, then a kernel axis for each of `{Along}`",
    note = "the channels in come first, unlike those of `conv`; if the channels out are `{Channel}` too, the first axis is `Twin<{Channel}>`",
    note = "error index: convolution-axes"
)]
pub trait TransposedWeight<Channel, Along, Second, Kernel, I> {}
#[diagnostic::do_not_recommend]
impl<W, Channel, Along, Second, Kernel, First, Found, I>
    TransposedWeight<Channel, Along, Second, Kernel, (First, Found, I)> for W
where
    W: Uncons<Head = First, Tail: Uncons<Head = Second, Tail = Found>>,
    Found: Alike<Along, Checked: Shape<Then<First>: Reads<Channel, Grouped<false>, I>>>,
    // A weight in the order of `conv`'s would give the wrong channels, and with them a second error.
    After<I, Found>: Becomes<Kernel>,
{
}

/// The channels and the space of a transposed convolution's result, for which the call gave `Names`, or `()`. With
/// groups, the weight's `Second` axis has only one group's channels, and so cannot name them all.
pub trait Naming<Names, Channel, Second, Along> {
    type Produced;
    type New;
}
impl<Channel, Second, Along> Naming<(), Channel, Second, Along> for Grouped<false> {
    type Produced = Second;
    type New = Along;
}
impl<Channel, Second, Along> Naming<(), Channel, Second, Along> for Grouped<true> {
    type Produced = Channel;
    type New = Along;
}
impl<Names: Uncons, Channel, Second, Along> Naming<Names, Channel, Second, Along> for Grouped<false> {
    type Produced = Second;
    type New = Names;
}
impl<Names: Uncons, Channel, Second, Along> Naming<Names, Channel, Second, Along> for Grouped<true> {
    type Produced = Names::Head;
    type New = Names::Tail;
}

/// Whether a weight's axis may stand for the input's channels.
pub trait Reads<Channel, Grouping, I> {}
pub struct Itself;
pub struct ItsTwin;
impl<A> Reads<A, Grouped<false>, Itself> for A {}
impl<A> Reads<A, Grouped<false>, ItsTwin> for Twin<A> {}
impl<A, Channel> Reads<Channel, Grouped<true>, Itself> for A {}

/// The result of a convolution, once its operands fit.
#[diagnostic::on_unimplemented(
    message = "`{New}` must name one axis for each of `{Along}`",
    note = "a transposed convolution with `groups` takes a name for its channels before these",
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
    label = "this takes one, two or three axes of `{Self}`",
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

/// The tensor has the axes `L`, which are mixed: `Channel`, and then up to three to slide `Along`.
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

/// The weight `W` of a transposed convolution has `Channel`, the channels out, and a `Kernel` axis for each of `Along`.
/// `Out` is the tensor's shape with the channels out in place of `Channel`, and `New` in place of `Along`. The call
/// gave the result the `Names`, or `()` for none.
pub trait SpreadsWith<W, Groups, Channel, Along, Names, New, Kernel, Out, At> {
    sealed!();
}
#[cfg(not(doc))]
#[rustfmt::skip]
impl<T: HasShape<Shape = S>, S, W, Groups, Channel, Along, Names, New, Kernel, Out, Second, Produced, Window, Found, I, J>
    SpreadsWith<W, Groups, Channel, Along, Names, New, Kernel, Out, (Second, Produced, Window, Found, I, J)> for T
where
    After<Along, After<Groups, W>>: TransposedWeight<Channel, Along, Second, Window, I>,
    After<Window, Groups>: Naming<Names, Channel, Second, Along, Produced = Produced, New = New>,
    After<Produced, S>: Convolved<Channel, Along, Produced, New, Found, J>,
    After<Found, Window>: Becomes<Kernel>,
    Found: Becomes<Out>,
{
    sealed!(impl);
}

/// A transposed convolution with the settings `P` turns the sizes of `Along` into those of `New`, or only run time can
/// tell.
pub trait SpreadsBy<P, Along, Kernel, New> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, P, Along, Kernel, New, Old, Shown> SpreadsBy<P, Along, Kernel, New> for T
where
    After<Kernel, Along>: Space<Shown = Old>,
    After<Kernel, New>: Space<Shown = Shown>,
    After<Kernel, P>: Spreads<Along, Kernel, New, Old, Shown>,
{
    sealed!(impl);
}

/// The tensor has the one, two or three axes `L`, which are mixed and make the shape `Along`. `Out` has `New` in their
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
