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

impl<S: Shape, E: Float, D: Placement> Tensor<S, E, D> {
    /// The point at `weight` on the straight line from these elements to `end`. A weight of 0 gives exactly these, one
    /// of 1 exactly `end`, and any outside that range goes on along the line.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { T, Joint }
    /// let path = tensor!([T, Joint] = [[0.0, 8.0], [4.0, 8.0]]);
    /// let (rest, progress) = (tensor!([Joint] = [2.0, 0.0]), tensor!([T] = [0.25, 1.0]));
    /// let eased: Tensor![T, Joint] = tensor!(path.lerp(rest, progress));
    /// assert_eq!(eased.to_vec(), [0.5, 6.0, 2.0, 0.0]);
    /// assert_eq!(path.lerp(0.0, 0.5).to_vec(), [0.0, 4.0, 2.0, 4.0]);
    /// ```
    #[doc(alias = "mix")]
    #[track_caller]
    pub fn lerp<End, Weight, Checked>(&self, end: End, weight: Weight) -> Self
    where
        End: FirstOperand<S, E, D, Checked>,
        Weight: NextOperand<S, E, D, S, Checked>,
    {
        let chain = self.chain();
        let (end, weight) = (end.__chain(&chain), weight.__chain(&chain));
        Self::from_raw(chain.lerp(end, weight).run(S::AXES))
    }

    /// Replaces NaN by 0, and each infinity by the nearest finite number of the type. What is replaced has a gradient of 0.
    #[doc = example!("nan_to_num()", "[f32::NAN, f32::INFINITY, 1.0]", "[N] = [0.0, f32::MAX, 1.0]")]
    #[track_caller]
    pub fn nan_to_num(&self) -> Self {
        Self::from_raw(self.chain().nan_to_num().run(S::AXES))
    }

    /// Replaces NaN by `nan`, ∞ by `positive` and -∞ by `negative`. Each is a number or a tensor.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { T, Sensor }
    /// let read = tensor!([T, Sensor] = [[f32::NAN, 1.0], [f32::INFINITY, f32::NAN]]);
    /// let usual = tensor!([Sensor] = [5.0, 7.0]);
    /// let filled: Tensor![T, Sensor] = tensor!(read.nan_to_num_with(usual, 100.0, -100.0));
    /// assert_eq!(filled.to_vec(), [5.0, 1.0, 100.0, 7.0]);
    /// ```
    #[track_caller]
    pub fn nan_to_num_with<Nan, Positive, Negative, Checked>(
        &self,
        nan: Nan,
        positive: Positive,
        negative: Negative,
    ) -> Self
    where
        Nan: FirstOperand<S, E, D, Checked>,
        Positive: NextOperand<S, E, D, S, Checked>,
        Negative: NextOperand<S, E, D, S, Checked>,
    {
        let chain = self.chain();
        let replacements = [nan.__chain(&chain), positive.__chain(&chain), negative.__chain(&chain)];
        Self::from_raw(chain.nan_to_num_with(replacements).run(S::AXES))
    }
}
