//! The one definition of each element-wise function. This crate is internal: depend on `shapewise` instead.
//!
//! It holds no code, only records. The kernels, the runtime and the macros each pass a macro of their own to
//! [`unary_functions!`] and [`binary_functions!`], and make from the records what they need.
//!
//! # A record
//!
//! | Part | Meaning |
//! |---|---|
//! | doc comment | That of the method. |
//! | `Ln ln(Float) -> E` | The variant, the method, the class of element types, and the result: `E` or `bool`. |
//! | `example` | The input and the result for the method's doc test. A function with none has no method. |
//! | `cpu` | A loop for each type that is computed in, as a form of `kernels/src/cpu/fused/forms.rs`. Half precision is computed as `f32`, and `bool` as `u8`. A form is compiled for each type that it lists. |
//! | `cuda` | An expression in `x`, or in `a` and `b`, which have the type `V`. If there is a second, it is for integers. Longer code goes in `kernels/cuda/operations.cuh`. |
//! | `gradient` | The operands' gradients as formulas in the operands, the result `y`, and its gradient `g`. Forward and higher derivatives follow from it. |
//!
//! A gradient of 0 must stay 0 whatever the slope, so that a branch which is not chosen adds nothing: write
//! `g.times(slope)` or `g.over(divisor)`. At ties, zeros and kinks a rule gives what PyTorch gives.
#![no_std]

mod activations;
mod binary;
mod unary;

/// Calls one of two macros for each function that has a method, with its docs, its heading and its example.
#[macro_export]
macro_rules! each_method {
    ($unary:ident, $binary:ident) => {
        $crate::unary_functions!($crate::each_method, @all $unary);
        $crate::binary_functions!($crate::each_method, @all $binary);
    };
    (@all $each:ident $(
        $(#[$doc:meta])* $Op:ident $name:ident($class:ident) -> $Out:ident { example: $example:tt, $($rest:tt)* }
    )*) => {
        $($crate::each_method!(@one $each $example $(#[$doc])* $Op $name($class) -> $Out);)*
    };
    (@one $each:ident [] $($heading:tt)*) => {};
    (@one $each:ident $example:tt $($heading:tt)*) => {
        $each! { $($heading)* $example }
    };
}
