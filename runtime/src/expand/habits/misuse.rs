//! Our own methods, called inside the macro with PyTorch's arguments.
//!
//! They are written out because rustc quotes a failed bound, and would quote the whole of a macro around it.

use super::{
    Choice, Classes, Correction, Dot, ElementType, Keepdim, Maximum, NoAxis, Order, Parts, Position, Range,
    SeveralAxes, Squeeze, Tensors, Transpose, Triangle, Unsqueeze,
};
use crate::expand::lazy::{Lazy, Plain};

/// A tensor on which one of our own methods is about to be called with the wrong arguments.
pub struct Misused;
/// Any other receiver.
pub struct Innocent<H>(H);

impl<S, E, D> Lazy<S, E, D> {
    pub fn habit(self) -> Misused {
        Misused
    }
}

impl<N: ?Sized, H> Plain<N, H> {
    pub fn habit(self) -> Innocent<H> {
        Innocent(self.0)
    }
}

macro_rules! innocent {
    ($($method:ident)*) => {
        impl<H> Innocent<H> {
            $(pub fn $method(self) -> H {
                self.0
            })*
        }
    };
}
innocent!(triangle);
innocent!(transpose squeeze unsqueeze dot no_axis keepdim several_axes maximum element_type order position parts range choice correction classes);

impl Misused {
    pub fn maximum<Out>(self) -> Out
    where
        Tensors: Maximum<Out>,
    {
        Tensors::never()
    }
    pub fn element_type<Out>(self) -> Out
    where
        Tensors: ElementType<Out>,
    {
        Tensors::never()
    }
    pub fn transpose<Out>(self) -> Out
    where
        Tensors: Transpose<Out>,
    {
        Tensors::never()
    }
    pub fn triangle<Out>(self) -> Out
    where
        Tensors: Triangle<Out>,
    {
        Tensors::never()
    }
    pub fn squeeze<Out>(self) -> Out
    where
        Tensors: Squeeze<Out>,
    {
        Tensors::never()
    }
    pub fn unsqueeze<Out>(self) -> Out
    where
        Tensors: Unsqueeze<Out>,
    {
        Tensors::never()
    }
    pub fn dot<Out>(self) -> Out
    where
        Tensors: Dot<Out>,
    {
        Tensors::never()
    }
    pub fn no_axis<Out>(self) -> Out
    where
        Tensors: NoAxis<Out>,
    {
        Tensors::never()
    }
    pub fn keepdim<Out>(self) -> Out
    where
        Tensors: Keepdim<Out>,
    {
        Tensors::never()
    }
    pub fn order<Out>(self) -> Out
    where
        Tensors: Order<Out>,
    {
        Tensors::never()
    }
    pub fn position<Out>(self) -> Out
    where
        Tensors: Position<Out>,
    {
        Tensors::never()
    }
    pub fn parts<Out>(self) -> Out
    where
        Tensors: Parts<Out>,
    {
        Tensors::never()
    }
    pub fn range<Out>(self) -> Out
    where
        Tensors: Range<Out>,
    {
        Tensors::never()
    }
    pub fn choice<Out>(self) -> Out
    where
        Tensors: Choice<Out>,
    {
        Tensors::never()
    }
    pub fn classes<Out>(self) -> Out
    where
        Tensors: Classes<Out>,
    {
        Tensors::never()
    }
    pub fn correction<Out>(self) -> Out
    where
        Tensors: Correction<Out>,
    {
        Tensors::never()
    }
    pub fn several_axes<Out>(self) -> Out
    where
        Tensors: SeveralAxes<Out>,
    {
        Tensors::never()
    }
}
