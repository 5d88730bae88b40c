//! The second operand of `dot`: a tensor, or a packed matrix.

use crate::autograd::Raw;
use crate::named::Named;
use crate::ops::packed::Packed;
use crate::ops::packed::op::Matrix;
use crate::ops::packed::rules::Allows;
use crate::shape::axis::{Axes, AxisInfo};
use crate::tensor::device::SameDevice;
use crate::tensor::element::SameElement;
use crate::{Axis, Shape, Tensor};
use std::ops::Deref;

/// The operand with its types erased.
#[derive(Clone, Copy)]
pub struct Erased<'a>(pub(crate) Kind<'a>);

#[derive(Clone, Copy)]
pub(crate) enum Kind<'a> {
    Tensor(Named<'a>),
    Packed(&'a Matrix, &'static [AxisInfo]),
}

impl Named<'_> {
    #[track_caller]
    #[inline]
    pub fn dot_factor(self, other: Erased<'_>, over: Axes, out: &[AxisInfo]) -> Raw {
        match other.0 {
            Kind::Tensor(other) => self.dot(other, over, out),
            Kind::Packed(weights, axes) => self.dot_packed(weights, axes, over, out),
        }
    }
}

/// Either of the two behind any number of references and smart pointers, beside a tensor on `D`.
pub trait AsFactor<D> {
    type Shape;
    type Element;
    type Device;
    /// The only axis that it can be contracted over, or `()` if any will do.
    type Blocks;
    fn erased(&self) -> Erased<'_>;
}
impl<S: Shape, E, G, D> AsFactor<D> for Tensor<S, E, G> {
    type Shape = S;
    type Element = E;
    type Device = G;
    type Blocks = ();
    #[inline]
    fn erased(&self) -> Erased<'_> {
        Erased(Kind::Tensor(self.named("dot")))
    }
}
/// Like a layer's, its device is checked at run time.
impl<Out: Axis, In: Axis, D> AsFactor<D> for Packed<Out, In> {
    type Shape = (Out, In);
    type Element = f32;
    type Device = D;
    type Blocks = In;
    fn erased(&self) -> Erased<'_> {
        Erased(Kind::Packed(&self.matrix, <(Out, In)>::AXES))
    }
}
impl<P: Deref<Target: AsFactor<D>> + ?Sized, D> AsFactor<D> for P {
    type Shape = <P::Target as AsFactor<D>>::Shape;
    type Element = <P::Target as AsFactor<D>>::Element;
    type Device = <P::Target as AsFactor<D>>::Device;
    type Blocks = <P::Target as AsFactor<D>>::Blocks;
    #[inline]
    fn erased(&self) -> Erased<'_> {
        (**self).erased()
    }
}

/// A tensor with the axes `R`, the elements `E` and the device `D`, or [`Packed`] weights whose blocked axis is `Over`,
/// which meet `f32`.
#[diagnostic::on_unimplemented(
    message = "expected a tensor or packed weights, found `{Self}`",
    label = "this cannot be an operand of `dot`",
    note = "take a tensor out of a `Result` with `?`, and out of an `Option` with `unwrap`; a number multiplies with `*`",
    note = "error index: not-a-tensor"
)]
pub trait Factor<R, Over, E, D, Checked, OnDevice, At> {
    #[doc(hidden)]
    fn __erased(&self) -> Erased<'_>;
}
#[cfg(not(doc))]
impl<T, R, Over, E, D, Checked, OnDevice, S, F, G, B> Factor<R, Over, E, D, Checked, OnDevice, (S, F, G, B)>
    for T
where
    T: AsFactor<D, Shape = S, Element = F, Device = G, Blocks = B>,
    F: SameElement<E, Checked>,
    G: SameDevice<D, OnDevice>,
    B: Allows<Over, S, R>,
{
    #[inline]
    fn __erased(&self) -> Erased<'_> {
        self.erased()
    }
}
