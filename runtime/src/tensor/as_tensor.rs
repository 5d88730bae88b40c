//! Finding the tensor behind a reference.

use crate::{Shape, Tensor};
use std::ops::Deref;

/// A tensor behind any number of references and smart pointers.
#[allow(missing_docs)]
pub trait AsTensor {
    type Shape: Shape;
    type Element;
    type Device;
    fn as_tensor(&self) -> &Tensor<Self::Shape, Self::Element, Self::Device>;
}
impl<S: Shape, E, D> AsTensor for Tensor<S, E, D> {
    type Shape = S;
    type Element = E;
    type Device = D;
    fn as_tensor(&self) -> &Self {
        self
    }
}
impl<P: Deref<Target: AsTensor> + ?Sized> AsTensor for P {
    type Shape = <P::Target as AsTensor>::Shape;
    type Element = <P::Target as AsTensor>::Element;
    type Device = <P::Target as AsTensor>::Device;
    fn as_tensor(&self) -> &Tensor<Self::Shape, Self::Element, Self::Device> {
        (**self).as_tensor()
    }
}
