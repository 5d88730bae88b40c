//! Element-wise functions.

mod fold;
pub(crate) mod operators;
pub(crate) mod power;

use crate::tensor::element::{Arithmetic, Float, Mask};
use crate::{Element, Placement, Shape, Tensor};
use operators::{FirstChoice, FirstOperand, NextOperand, Operand};
use power::Exponent;
use shapewise_kernels::{Binary, Unary};

macro_rules! example {
    ($call:expr, $input:expr, $output:expr) => {
        concat!(
            "\n```\n# use shapewise::prelude::*;\naxes! { N }\nlet x = tensor!([N] = ",
            $input,
            ");\n",
            "assert_close!(x.",
            $call,
            ", tensor!(",
            $output,
            "));\n```"
        )
    };
}

macro_rules! unary {
    ($(#[$doc:meta])* $op:ident $name:ident($class:ident) -> $Out:ident [$input:literal => $output:literal]) => {
        impl<S: Shape, E: $class, D: Placement> Tensor<S, E, D> {
            $(#[$doc])*
            #[doc = example!(concat!(stringify!($name), "()"), $input, $output)]
            #[track_caller]
            pub fn $name(&self) -> Tensor<S, $Out, D> {
                self.unary(Unary::$op)
            }
        }
    };
}

macro_rules! binary {
    ($(#[$doc:meta])* Pow $name:ident($class:ident) -> E [$input:literal, $other:literal => $output:literal]) => {
        impl<S: Shape, E: $class, D: Placement> Tensor<S, E, D> {
            $(#[$doc])*
            ///
            /// The exponent of floats may be a whole number of any integer type: `x.pow(2)`.
            #[doc = example!(concat!("pow(", $other, ")"), $input, $output)]
            #[track_caller]
            pub fn $name<R: Exponent<S, E, D, Out, Kind>, Out: Shape, Kind>(&self, exponent: R) -> Tensor<Out, E, D> {
                let base = self.chain();
                let exponent = exponent.exponent(&base);
                Tensor::from_raw(base.binary(Binary::Pow, exponent).run(Out::AXES))
            }
        }
    };
    ($(#[$doc:meta])* $op:ident $name:ident($class:ident) -> $Out:ident [$input:literal, $other:literal => $output:literal]) => {
        impl<S: Shape, E: $class, D: Placement> Tensor<S, E, D> {
            $(#[$doc])*
            #[doc = example!(concat!(stringify!($name), "(", $other, ")"), $input, $output)]
            #[track_caller]
            pub fn $name<R: Operand<S, E, D, Shape = Out>, Out: Shape>(&self, other: R) -> Tensor<Out, $Out, D> {
                self.binary(Binary::$op, other)
            }
        }
    };
}

shapewise_functions::each_method!(unary, binary);

impl<S: Shape, E: Element, D: Placement> Tensor<S, E, D> {
    /// Converts the elements as Rust's `as` does: from floats it saturates and takes NaN to 0, and between integers
    /// it wraps. A cast to `bool` is `!= 0`. A cast to the same type copies nothing.
    #[doc = example!("cast::<i32>()", "[1.9, -1.9]", "[N; i32] = [1, -1]")]
    #[track_caller]
    pub fn cast<To: Element>(&self) -> Tensor<S, To, D> {
        Tensor::from_raw(self.chain().cast(To::DTYPE).run(S::AXES))
    }

    /// Limits the elements to `low..=high`. NaN stays NaN.
    #[doc = example!("clamp(0.0, 1.0)", "[-1.0, 0.5, 2.0]", "[N] = [0.0, 0.5, 1.0]")]
    #[doc(alias = "clip")]
    #[track_caller]
    pub fn clamp<Low, High, Checked>(&self, low: Low, high: High) -> Self
    where
        Low: FirstOperand<S, E, D, Checked>,
        High: NextOperand<S, E, D, S, Checked>,
    {
        let chain = self.chain();
        let (low, high) = (low.__chain(&chain), high.__chain(&chain));
        Self::from_raw(chain.clamp(low, high).run(S::AXES))
    }

    /// Takes `yes` where this mask is true, and `no` elsewhere.
    ///
    /// Inside [`tensor!`](crate::tensor), any one of the three may be the operand that has all the axes, and a
    /// choice between two plain numbers is `f32`, `i64` or `bool`, as they are.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, T }
    /// let scores = tensor!([B, T] = [[1.0, 2.0], [3.0, 4.0]]);
    /// let visible = tensor!([T; bool] = [true, false]);
    /// let masked: Tensor![B, T] = tensor!(visible.if_else(scores, 0.0));
    /// assert_eq!(masked.to_vec(), [1.0, 0.0, 3.0, 0.0]);
    /// ```
    #[doc(alias = "where", alias = "masked_fill")]
    #[track_caller]
    pub fn if_else<Out: Element, Yes, No, K, Checked>(&self, yes: Yes, no: No) -> Tensor<S, Out, D>
    where
        E: Mask<Checked = K>,
        Yes: FirstChoice<S, Out, D, K, Checked>,
        No: NextOperand<S, Out, D, S, Checked>,
    {
        let mask = self.chain();
        let (yes, no) = (yes.__chain(&mask), no.__chain(&mask));
        Tensor::from_raw(mask.if_else(yes, no).run(S::AXES))
    }
}

impl<S: Shape, E: Arithmetic, D: Placement> Tensor<S, E, D> {
    /// The remainder with the sign of the divisor, as in Python and PyTorch. The operator `%` has the sign of the
    /// dividend, as in Rust.
    ///
    /// # Panics
    ///
    /// If an integer divisor is 0.
    #[doc = example!("remainder(3.0)", "[-1.0, 4.0]", "[N] = [2.0, 1.0]")]
    #[track_caller]
    pub fn remainder<R: Operand<S, E, D, Shape = Out>, Out: Shape>(&self, divisor: R) -> Tensor<Out, E, D> {
        let chain = self.chain();
        let divisor = divisor.__chain(&chain);
        Tensor::from_raw(chain.remainder(divisor).run(Out::AXES))
    }
}
