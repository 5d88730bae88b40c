//! The rules of Fourier transforms.

use crate::shape::After;
use crate::shape::axis::Dim;
use crate::shape::rules::{Drops, Extends, HasShape, MayMix, Replace, TakesAxis, sealed};
use crate::tensor::device::SameDevice;
use crate::tensor::element::SameElement;
use crate::tensor::optional::OptionalTensor;
use crate::{AxisName, Tensor};

/// This holds for every element type if shapewise is built with its feature `fft`, and for none without it.
#[diagnostic::on_unimplemented(
    message = "Fourier transforms need the feature `fft` of shapewise",
    label = "this build of shapewise lacks that feature",
    note = "add `fft` to the features of shapewise in Cargo.toml",
    note = "error index: missing-feature"
)]
pub trait FftFeature {
    sealed!();
}
#[cfg(all(feature = "fft", not(doc)))]
impl<E> FftFeature for E {
    sealed!(impl);
}

/// As [`MixesAxis`](crate::rules::MixesAxis). `Out` has the axes `New` in place of that axis, and `Parts` last.
pub trait GivesSpectrum<A, New, Parts, Out, At>: TakesAxis<A> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, A, Given, Name, New, Parts, Others, Real, Room, Found, Out, I>
    GivesSpectrum<A, New, Parts, Out, (Name, I, (Others, Real, Room, Found))> for T
where
    A: AxisName<NamedAxis = Given>,
    Given: MayMix<A, Given, Name>,
    After<Name, S>: Replace<Name, (), Others, I>,
    After<I, After<Parts, Others>>: Extends<New, Real>,
    Real: Extends<(Parts,), Room>,
    After<Room, S>: Replace<Name, New, Found, I>,
    Found: Extends<(Parts,), Out>,
{
    sealed!(impl);
}

/// The tensor has the axes `A` and `Parts`, whose positions are mixed. `Out` has `New` in place of `A`.
pub trait MapsComplex<A, Parts, New, Out, At>: TakesAxis<A> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, A, Given, Name, Parts, New, Others, Out, I, J>
    MapsComplex<A, Parts, New, Out, (Name, Others, (I, J))> for T
where
    A: AxisName<NamedAxis = Given>,
    Given: MayMix<A, Given, Name>,
    After<Name, S>: Drops<After<Name, After<Parts, (Name, Parts)>>, Others, I>,
    After<Others, S>: Replace<Name, (New,), Out, J>,
{
    sealed!(impl);
}

/// As [`MapsComplex`], but `Out` lacks `Parts`.
pub trait ReadsSpectrum<A, Parts, New, Out, At>: TakesAxis<A> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, A, Given, Name, Parts, New, Others, Real, Out, I, J, K>
    ReadsSpectrum<A, Parts, New, Out, (Name, Others, (Real, I, J, K))> for T
where
    A: AxisName<NamedAxis = Given>,
    Given: MayMix<A, Given, Name>,
    After<Name, S>: Drops<After<Name, After<Parts, (Name, Parts)>>, Others, I>,
    After<Others, S>: Replace<Parts, (), Real, J>,
    Real: Replace<Name, (New,), Out, K>,
{
    sealed!(impl);
}

/// The tensor has the axes `A`, `Freq` and `Parts`, whose positions are mixed. `Out` has `New` in place of `A`, and
/// lacks the other two.
pub trait ReadsFrames<A, Freq, Parts, New, Out, At>: TakesAxis<A> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, A, Given, Name, Freq, Parts, New, Others, Real, Out, I, J, K>
    ReadsFrames<A, Freq, Parts, New, Out, (Name, Others, (Real, I, J, K))> for T
where
    A: AxisName<NamedAxis = Given>,
    Given: MayMix<A, Given, Name>,
    After<Name, S>: Drops<After<Name, After<Freq, After<Parts, (Name, Freq, Parts)>>>, Others, I>,
    After<Others, S>: Drops<After<Others, (Freq, Parts)>, Real, J>,
    Real: Replace<Name, (New,), Out, K>,
{
    sealed!(impl);
}

/// There is no window, or it has one axis, and the elements `E` and the device `D` of the signal.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the window of this signal",
    label = "its elements and device must be those of the signal: `{E}` and `{D}`",
    note = "convert it, as in `.cast::<{E}>()`, or move it with `to`",
    note = "error index: element-mismatch"
)]
pub trait FrameWindow<E, D>: OptionalTensor {
    sealed!();
}
#[cfg(not(doc))]
#[diagnostic::do_not_recommend]
impl<E, D> FrameWindow<E, D> for () {
    sealed!(impl);
}
#[cfg(not(doc))]
#[diagnostic::do_not_recommend]
impl<W: Dim, F: SameElement<E>, G: SameDevice<D>, E, D> FrameWindow<E, D> for &Tensor<(W,), F, G> {
    sealed!(impl);
}
