//! The settings of a convolution, given in parentheses: `Conv::new().stride(2)`.

use super::Tensors;
use crate::expand::leaf::Temporary;
use crate::{Conv, Pool};

#[diagnostic::on_unimplemented(
    message = "a stride, a padding or a dilation goes in angle brackets, so that the compiler can check the sizes",
    label = "this takes no argument",
    note = "write `.stride::<2>()`, `.padding::<1>()` or `.dilation::<2>()`",
    note = "for numbers known only at run time, start with `RunTimeConv::new()` or `RunTimePool::size(2)`",
    note = "error index: wrong-arguments"
)]
pub trait InAngleBrackets<Out> {
    fn never() -> Out;
}

/// Stands in for the settings.
#[derive(Default)]
pub struct InParentheses;

/// After an error the receiver is unknown, and so is `Refused`, which silences the next step.
pub trait OwnSettings: Sized {
    type Refused: Default;
    fn settings(self) -> Self::Refused {
        Self::Refused::default()
    }
}
impl<const S: usize, const P: usize, const D: usize, const G: bool, const A: usize, const O: usize>
    OwnSettings for Temporary<Conv<S, P, D, G, A, O>>
{
    type Refused = InParentheses;
}
impl<const N: usize, const S: usize, const P: usize, const A: usize, const D: usize, const C: bool>
    OwnSettings for Temporary<Pool<N, S, P, A, D, C>>
{
    type Refused = InParentheses;
}

impl InParentheses {
    pub fn stride<N, Out>(self, _: N) -> Out
    where
        Tensors: InAngleBrackets<Out>,
    {
        Tensors::never()
    }
    pub fn padding<N, Out>(self, _: N) -> Out
    where
        Tensors: InAngleBrackets<Out>,
    {
        Tensors::never()
    }
    pub fn output_padding<N, Out>(self, _: N) -> Out
    where
        Tensors: InAngleBrackets<Out>,
    {
        Tensors::never()
    }
    pub fn dilation<N, Out>(self, _: N) -> Out
    where
        Tensors: InAngleBrackets<Out>,
    {
        Tensors::never()
    }
}
