//! Methods that a tensor lacks, and that a user's own extension may have, with any receiver.
//!
//! On a tensor itself the impl never applies, and rustc shows the message of its bound. Through a shared reference it
//! shows no such message, so there the method exists, and takes `&mut self`, which is tried after all that a user can
//! call. Through a `&mut` that would come before a user's `&self`, so there is no such impl.

use super::{
    Clip, Convert, Count, Dropout, Interpolate, Inv, Log, Loss, Matmul, Narrow, Read, Repeat, Reshape,
    Tensors, Topk, Unbind,
};
use crate::Tensor;
use crate::shape::After;

#[doc(hidden)]
#[rustfmt::skip]
pub trait ReshapeHabits {
    #[doc(hidden)] fn view_as<Out, A>(&mut self, _: A) -> Out where Tensors: Reshape<Out> { Tensors::never() }
    #[doc(hidden)] fn reshape_as<Out, A>(&mut self, _: A) -> Out where Tensors: Reshape<Out> { Tensors::never() }
    #[doc(hidden)] fn unflatten<Out, A, B>(&mut self, _: A, _: B) -> Out where Tensors: Reshape<Out> { Tensors::never() }
}

#[doc(hidden)]
#[rustfmt::skip]
pub trait MatmulHabits {
    #[doc(hidden)] fn mm<Out, A>(&mut self, _: A) -> Out where After<A, Tensors>: Matmul<Out> { <After<A, Tensors>>::never() }
    #[doc(hidden)] fn bmm<Out, A>(&mut self, _: A) -> Out where After<A, Tensors>: Matmul<Out> { <After<A, Tensors>>::never() }
}

#[doc(hidden)]
#[rustfmt::skip]
pub trait LogHabits {
    #[doc(hidden)] fn log1p<Out>(&mut self) -> Out where Tensors: Log<Out> { Tensors::never() }
}

#[doc(hidden)]
#[rustfmt::skip]
pub trait ClipHabits {
    #[doc(hidden)] fn clamp_min<Out, A>(&mut self, _: A) -> Out where Tensors: Clip<Out> { Tensors::never() }
    #[doc(hidden)] fn clamp_max<Out, A>(&mut self, _: A) -> Out where Tensors: Clip<Out> { Tensors::never() }
}

#[doc(hidden)]
#[rustfmt::skip]
pub trait ConvertHabits {
    #[doc(hidden)] fn float<Out>(&mut self) -> Out where Tensors: Convert<Out> { Tensors::never() }
    #[doc(hidden)] fn double<Out>(&mut self) -> Out where Tensors: Convert<Out> { Tensors::never() }
    #[doc(hidden)] fn half<Out>(&mut self) -> Out where Tensors: Convert<Out> { Tensors::never() }
    #[doc(hidden)] fn long<Out>(&mut self) -> Out where Tensors: Convert<Out> { Tensors::never() }
    #[doc(hidden)] fn int<Out>(&mut self) -> Out where Tensors: Convert<Out> { Tensors::never() }
    #[doc(hidden)] fn bool<Out>(&mut self) -> Out where Tensors: Convert<Out> { Tensors::never() }
    #[doc(hidden)] fn astype<Out, A>(&mut self, _: A) -> Out where Tensors: Convert<Out> { Tensors::never() }
    #[doc(hidden)] fn type_as<Out, A>(&mut self, _: A) -> Out where Tensors: Convert<Out> { Tensors::never() }
}

#[doc(hidden)]
#[rustfmt::skip]
pub trait CountHabits {
    #[doc(hidden)] fn numel<Out>(&mut self) -> Out where Tensors: Count<Out> { Tensors::never() }
    #[doc(hidden)] fn dim<Out>(&mut self) -> Out where Tensors: Count<Out> { Tensors::never() }
}

#[doc(hidden)]
#[rustfmt::skip]
pub trait DropoutHabits {
    #[doc(hidden)] fn dropout<Out, A>(&mut self, _: A) -> Out where Tensors: Dropout<Out> { Tensors::never() }
}

#[doc(hidden)]
#[rustfmt::skip]
pub trait ReadHabits {
    #[doc(hidden)] fn tolist<Out>(&mut self) -> Out where Tensors: Read<Out> { Tensors::never() }
    #[doc(hidden)] fn numpy<Out>(&mut self) -> Out where Tensors: Read<Out> { Tensors::never() }
}

#[doc(hidden)]
#[rustfmt::skip]
pub trait UnbindHabits {
    #[doc(hidden)] fn unbind<Out, A>(&mut self, _: A) -> Out where Tensors: Unbind<Out> { Tensors::never() }
}

#[doc(hidden)]
#[rustfmt::skip]
pub trait TopkHabits {
    #[doc(hidden)] fn topk<Out, A>(&mut self, _: A) -> Out where Tensors: Topk<Out> { Tensors::never() }
}

#[doc(hidden)]
#[rustfmt::skip]
pub trait NarrowHabits {
    #[doc(hidden)] fn narrow<Out, A, B, C>(&mut self, _: A, _: B, _: C) -> Out where Tensors: Narrow<Out> { Tensors::never() }
    #[doc(hidden)] fn chunk<Out, A, B>(&mut self, _: A, _: B) -> Out where Tensors: Narrow<Out> { Tensors::never() }
}

#[doc(hidden)]
#[rustfmt::skip]
pub trait RepeatHabits {
    #[doc(hidden)] fn expand_as<Out, A>(&mut self, _: A) -> Out where Tensors: Repeat<Out> { Tensors::never() }
    #[doc(hidden)] fn broadcast_to<Out, A>(&mut self, _: A) -> Out where Tensors: Repeat<Out> { Tensors::never() }
    #[doc(hidden)] fn repeat<Out, A>(&mut self, _: A) -> Out where Tensors: Repeat<Out> { Tensors::never() }
}

#[doc(hidden)]
#[rustfmt::skip]
pub trait LossHabits {
    #[doc(hidden)] fn mse_loss<Out, A>(&mut self, _: A) -> Out where Tensors: Loss<Out> { Tensors::never() }
    #[doc(hidden)] fn l1_loss<Out, A>(&mut self, _: A) -> Out where Tensors: Loss<Out> { Tensors::never() }
    #[doc(hidden)] fn huber_loss<Out, A>(&mut self, _: A) -> Out where Tensors: Loss<Out> { Tensors::never() }
    #[doc(hidden)] fn smooth_l1_loss<Out, A>(&mut self, _: A) -> Out where Tensors: Loss<Out> { Tensors::never() }
    #[doc(hidden)] fn nll_loss<Out, A>(&mut self, _: A) -> Out where Tensors: Loss<Out> { Tensors::never() }
    #[doc(hidden)] fn binary_cross_entropy<Out, A>(&mut self, _: A) -> Out where Tensors: Loss<Out> { Tensors::never() }
    #[doc(hidden)] fn binary_cross_entropy_with_logits<Out, A>(&mut self, _: A) -> Out where Tensors: Loss<Out> { Tensors::never() }
}

#[doc(hidden)]
#[rustfmt::skip]
pub trait InterpolateHabits {
    #[doc(hidden)] fn interpolate<Out, A>(&mut self, _: A) -> Out where Tensors: Interpolate<Out> { Tensors::never() }
    #[doc(hidden)] fn upsample<Out, A>(&mut self, _: A) -> Out where Tensors: Interpolate<Out> { Tensors::never() }
}

#[doc(hidden)]
#[rustfmt::skip]
pub trait InvHabits {
    #[doc(hidden)] fn inv<Out>(&mut self) -> Out where Tensors: Inv<Out> { Tensors::never() }
    #[doc(hidden)] fn pinverse<Out>(&mut self) -> Out where Tensors: Inv<Out> { Tensors::never() }
}

macro_rules! yielding {
    ($($Methods:ident: $Message:ident),*) => {
        $(
            impl<S, E, D> $Methods for Tensor<S, E, D> where Self: $Message<S> {}
            impl<S, E, D> $Methods for &Tensor<S, E, D> {}
        )*

        /// For the prelude.
        pub mod in_scope {
            $(pub use super::$Methods as _;)*
        }
    };
}
yielding! {
    ReshapeHabits: Reshape, MatmulHabits: Matmul, LogHabits: Log, ClipHabits: Clip,
    ConvertHabits: Convert, CountHabits: Count, DropoutHabits: Dropout, ReadHabits: Read,
    UnbindHabits: Unbind, TopkHabits: Topk, NarrowHabits: Narrow,
    RepeatHabits: Repeat, LossHabits: Loss, InterpolateHabits: Interpolate, InvHabits: Inv
}
