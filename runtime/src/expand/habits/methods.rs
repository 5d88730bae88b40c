//! Methods that a tensor lacks. The prelude has them, so that they have a message outside the macro too.
//!
//! They take `&mut self` because that is tried last: a user's own extension of the same name wins. They are written out
//! because rustc quotes a failed bound, and would quote the whole of a macro around it.

use super::{Clip, Gather, Log, MaskedFill, Matmul, Move, Pow, Reshape, Size, Tensors, Transpose};
use crate::Tensor;
use crate::shape::After;

/// Methods with a usual number of arguments. A new one goes in [`super::yielding`], where it can break no program.
#[doc(hidden)]
#[rustfmt::skip]
pub trait Habits {
    #[doc(hidden)] fn transpose<Out, A, B>(&mut self, _: A, _: B) -> Out where Tensors: Transpose<Out> { Tensors::never() }
    #[doc(hidden)] fn t<Out>(&mut self) -> Out where Tensors: Transpose<Out> { Tensors::never() }
    // In `x.matmul(w.t())`, the argument has had its message.
    #[doc(hidden)] fn matmul<Out, A>(&mut self, _: A) -> Out where After<A, Tensors>: Matmul<Out> { <After<A, Tensors>>::never() }
    #[doc(hidden)] fn masked_fill<Out, A, B>(&mut self, _: A, _: B) -> Out where Tensors: MaskedFill<Out> { Tensors::never() }
    #[doc(hidden)] fn gather<Out, A, B>(&mut self, _: A, _: B) -> Out where Tensors: Gather<Out> { Tensors::never() }
    #[doc(hidden)] fn index_select<Out, A, B>(&mut self, _: A, _: B) -> Out where Tensors: Gather<Out> { Tensors::never() }
    #[doc(hidden)] fn shape<Out>(&mut self) -> Out where Tensors: Size<Out> { Tensors::never() }
    #[doc(hidden)] fn log<Out>(&mut self) -> Out where Tensors: Log<Out> { Tensors::never() }
    #[doc(hidden)] fn powi<Out, A>(&mut self, _: A) -> Out where Tensors: Pow<Out> { Tensors::never() }
    #[doc(hidden)] fn powf<Out, A>(&mut self, _: A) -> Out where Tensors: Pow<Out> { Tensors::never() }
    #[doc(hidden)] fn clip<Out, A, B>(&mut self, _: A, _: B) -> Out where Tensors: Clip<Out> { Tensors::never() }
    #[doc(hidden)] fn cuda<Out>(&mut self) -> Out where Tensors: Move<Out> { Tensors::never() }
    #[doc(hidden)] fn cpu<Out>(&mut self) -> Out where Tensors: Move<Out> { Tensors::never() }
    // With no argument, rustc's own error shows the parameter's name.
    #[doc(hidden)]
    fn flatten<Out, A>(&mut self, there_is_no_flatten_so_use_merge_or_to_vec: A) -> Out
    where
        After<A, Tensors>: Reshape<Out>,
    {
        drop(there_is_no_flatten_so_use_merge_or_to_vec);
        <After<A, Tensors>>::never()
    }
}
impl<S, E, D> Habits for Tensor<S, E, D> {}

/// Declares methods that are called with any number of arguments.
///
/// On a tensor itself the impl fails, which is one error with the message of its bound, whatever the arguments. Through
/// a reference rustc shows no such message, so there the method exists, and has one argument.
macro_rules! any_arguments {
    ($($Methods:ident: $Message:ident [$($method:ident)*];)*) => {$(
        #[doc(hidden)]
        pub trait $Methods {
            $(#[doc(hidden)] fn $method<Out, A>(&mut self, _: A) -> Out where Tensors: $Message<Out> {
                Tensors::never()
            })*
        }
        impl<S, E, D> $Methods for Tensor<S, E, D> where Self: $Message<S> {}
        impl<S, E, D> $Methods for &Tensor<S, E, D> {}
        impl<S, E, D> $Methods for &mut Tensor<S, E, D> {}
    )*};
}
any_arguments! {
    Reshapes: Reshape [reshape view];
    Permutes: Transpose [permute];
    Sizes: Size [size];
}

#[diagnostic::on_unimplemented(
    message = "no method ends in `_`: a tensor is changed with `fill`, `assign`, or `+=` and its like",
    label = "this is PyTorch's spelling",
    note = "write `x.fill(0.0)`, `x.assign(&y)` or `x += &y`; to track a gradient, `let w = x.requires_grad();`",
    note = "error index: pytorch-spelling"
)]
pub trait InPlace {}

/// A user's own methods of these names would take `&mut self` too, so the impl never applies.
#[doc(hidden)]
#[rustfmt::skip]
pub trait Underscored: Sized {
    #[doc(hidden)] fn zero_(self) {}
    #[doc(hidden)] fn fill_(self) {}
    #[doc(hidden)] fn copy_(self) {}
    #[doc(hidden)] fn add_(self) {}
    #[doc(hidden)] fn sub_(self) {}
    #[doc(hidden)] fn mul_(self) {}
    #[doc(hidden)] fn div_(self) {}
    #[doc(hidden)] fn clamp_(self) {}
    #[doc(hidden)] fn masked_fill_(self) {}
    #[doc(hidden)] fn requires_grad_(self) {}
}
impl<S, E, D> Underscored for Tensor<S, E, D> where Self: InPlace {}

#[diagnostic::on_unimplemented(
    message = "no activation has this name: use another, or write its formula in `tensor!`, where it runs as one pass",
    label = "there are `relu`, `leaky_relu`, `elu`, `gelu`, `silu`, `mish`, `hard_swish`, `softplus`, `sigmoid` and `tanh`",
    note = "`hardswish` is `x.hard_swish()`, `relu6` is `x.clamp(0.0, 6.0)`, `hardtanh` is `x.clamp(-1.0, 1.0)`, and `selu` is `tensor!(1.050701 * x.elu(1.673263))`",
    note = "error index: pytorch-spelling"
)]
pub trait WriteItsFormulaInstead {}

/// Users often define these themselves, so the impl never applies.
#[doc(hidden)]
#[rustfmt::skip]
pub trait Activations: Sized {
    #[doc(hidden)] fn selu(self) {}
    #[doc(hidden)] fn relu6(self) {}
    #[doc(hidden)] fn hardtanh(self) {}
    #[doc(hidden)] fn hardswish(self) {}
}
impl<S, E, D> Activations for Tensor<S, E, D> where Self: WriteItsFormulaInstead {}
