//! What stands in for an operation on a tensor whose elements it does not take.
//!
//! `exp` is a method of tensors of floats only. On any other, resolution finds the method here, which says what to
//! convert. Its result is unknown, so the rest of `ids.exp().ln()` gives no second error.

use crate::{Arithmetic, Element, Float, Tensor};

macro_rules! refuse {
    ($Class:ident: $($name:ident)*; $arguments:tt) => { $(refuse!(@ $Class $name $arguments);)* };
    (@ $Class:ident $name:ident [$($Argument:ident)*]) => {
        fn $name<$($Argument,)* Unknown>(&self $(, _: $Argument)*) -> Unknown
        where
            E: $Class,
        {
            unreachable!("a tensor with these elements has a method of its own")
        }
    };
}

macro_rules! unary {
    ($(#[$doc:meta])* $op:ident $name:ident(Element) $($rest:tt)*) => {};
    ($(#[$doc:meta])* $op:ident $name:ident($Class:ident) $($rest:tt)*) => { refuse!(@ $Class $name []); };
}
macro_rules! binary {
    ($(#[$doc:meta])* $op:ident $name:ident(Element) $($rest:tt)*) => {};
    ($(#[$doc:meta])* $op:ident $name:ident($Class:ident) $($rest:tt)*) => { refuse!(@ $Class $name [A1]); };
}

pub trait OtherElements<E> {
    shapewise_functions::each_method!(unary, binary);

    refuse!(Arithmetic: sum_all; []);
    refuse!(Arithmetic: cumprod cumsum remainder sum prod; [A1]);
    refuse!(Arithmetic: dot trace; [A1 A2]);
    refuse!(Arithmetic: scatter_add; [A1 A2 A3]);
    refuse!(Float: mean_all; []);
    refuse!(Float: map_elements mse l1 bce_with_logits bce_with_logits_each mean softmax; [A1]);
    refuse!(Float: log_softmax logsumexp norm; [A1]);
    refuse!(Float: map_axis reduce_axis zip_elements avg_pool cholesky huber huber_each; [A1 A2]);
    refuse!(Float: var std standardize; [A1 A2]);
    refuse!(Float: map_axis_as zip_axis conv avg_pool_as solve rms_norm; [A1 A2 A3]);
    refuse!(Float: attention conv_as layer_norm; [A1 A2 A3 A4]);
    refuse!(Float: causal_attention masked_attention; [A1 A2 A3 A4 A5]);
}

#[doc(hidden)]
impl<S, E: Element, D> OtherElements<E> for Tensor<S, E, D> {}
