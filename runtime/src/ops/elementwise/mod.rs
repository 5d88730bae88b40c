//! Element-wise functions. One definition gives the method, and its two forms inside `tensor!`, where it fuses.

use super::operators::{FirstOperand, Operand};
use crate::device::SameDevice;
use crate::element::{Arithmetic, Computes, Float, Floats, Mask};
use crate::lowering::{Chooses, Lazy, MeetsElements, MeetsNumber, Pending, Resumes, Side};
use crate::rules::Becomes;
use crate::shape::After;
use crate::{Element, Placement, Shape, Tensor};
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
    ($(#[$doc:meta])* $name:ident: $op:ident, $E:ident: $class:ident -> $Out:ty, $input:literal => $output:literal) => {
        impl<S: Shape, $E: Element, D: Placement> Tensor<S, $E, D> {
            $(#[$doc])*
            #[doc = example!(concat!(stringify!($name), "()"), $input, $output)]
            #[track_caller]
            pub fn $name(&self) -> Tensor<S, $Out, D> where $E: $class {
                self.unary(Unary::$op)
            }
        }

        #[allow(missing_docs)]
        impl<S, $E, D> Lazy<S, $E, D> {
            pub fn $name(&self) -> Lazy<S, $Out, D> where $E: $class {
                Lazy::new(self.chain().unary(Unary::$op))
            }
        }

        #[allow(missing_docs, clippy::wrong_self_convention)]
        impl Pending {
            pub fn $name<Out: Resumes>(self) -> Out {
                Out::resume(self.0.unary(Unary::$op))
            }
        }
    };
}

macro_rules! binary {
    ($(#[$doc:meta])* $name:ident: $op:ident, $E:ident: $class:ident as $Gate:ident -> $Out:ty, $input:literal, $other:literal => $output:literal) => {
        impl<S: Shape, $E: Element, D: Placement> Tensor<S, $E, D> {
            $(#[$doc])*
            #[doc = example!(concat!(stringify!($name), "(", $other, ")"), $input, $output)]
            #[track_caller]
            pub fn $name<R: Operand<S, $E, D, Shape = Out>, Out: Shape>(&self, other: R) -> Tensor<Out, $Out, D>
            where $E: $class {
                self.binary(Binary::$op, other)
            }
        }

        #[allow(missing_docs)]
        impl<S, Own, D> Lazy<S, Own, D> {
            #[track_caller]
            pub fn $name<R: Side<Element<K> = F, Device = G>, F, G, K, N, $E, At>(&self, other: R) -> Lazy<S, $Out, At>
            where
                Own: $Gate<K>,
                After<R, K>: MeetsNumber<R::Number, N>,
                N: MeetsElements<F, $E>,
                G: SameDevice<D, At>,
            {
                let chain = self.chain();
                let other = other.beside::<K, N>(&chain);
                Lazy::new(chain.binary(Binary::$op, other))
            }
        }
    };
}

unary! {
    /// The absolute value.
    abs: Abs, E: Arithmetic -> E, "[-1.5, 2.0]" => "[N] = [1.5, 2.0]"
}
unary! {
    /// -1, 0 or 1, by the sign.
    sign: Sign, E: Arithmetic -> E, "[-1.5, 0.0, 2.0]" => "[N] = [-1.0, 0.0, 1.0]"
}
unary! {
    /// Rounds down.
    floor: Floor, E: Arithmetic -> E, "[-1.5, 2.5]" => "[N] = [-2.0, 2.0]"
}
unary! {
    /// Rounds up.
    ceil: Ceil, E: Arithmetic -> E, "[-1.5, 2.5]" => "[N] = [-1.0, 3.0]"
}
unary! {
    /// Rounds to the nearest whole number, and a half to the even one.
    round: Round, E: Arithmetic -> E, "[1.5, 2.5, 2.6]" => "[N] = [2.0, 2.0, 3.0]"
}
unary! {
    /// `x * x`.
    square: Square, E: Arithmetic -> E, "[-1.5, 2.0]" => "[N] = [2.25, 4.0]"
}
unary! {
    /// `max(x, 0)`.
    relu: Relu, E: Arithmetic -> E, "[-1.5, 2.0]" => "[N] = [0.0, 2.0]"
}
unary! {
    /// `1 / x`.
    #[doc(alias = "reciprocal")]
    recip: Recip, E: Float -> E, "[0.5, 4.0]" => "[N] = [2.0, 0.25]"
}
unary! {
    /// The square root.
    sqrt: Sqrt, E: Float -> E, "[0.25, 9.0]" => "[N] = [0.5, 3.0]"
}
unary! {
    /// `1 / sqrt(x)`.
    rsqrt: Rsqrt, E: Float -> E, "[0.25, 16.0]" => "[N] = [2.0, 0.25]"
}
unary! {
    /// `e` to the power of `x`.
    exp: Exp, E: Float -> E, "[0.0, 2.0]" => "[N] = [1.0, 7.389056]"
}
unary! {
    /// `exp(x) - 1`, accurate near zero.
    #[doc(alias = "expm1")]
    exp_m1: Expm1, E: Float -> E, "[0.0, 2.0]" => "[N] = [0.0, 6.389056]"
}
unary! {
    /// The natural logarithm.
    #[doc(alias = "log")]
    ln: Ln, E: Float -> E, "[1.0, 4.0]" => "[N] = [0.0, 1.386294]"
}
unary! {
    /// `ln(1 + x)`, accurate near zero.
    #[doc(alias = "log1p")]
    ln_1p: Ln1p, E: Float -> E, "[0.0, 3.0]" => "[N] = [0.0, 1.386294]"
}
unary! {
    /// The sine of an angle in radians.
    sin: Sin, E: Float -> E, "[0.0, 1.0]" => "[N] = [0.0, 0.841471]"
}
unary! {
    /// The cosine of an angle in radians.
    cos: Cos, E: Float -> E, "[0.0, 1.0]" => "[N] = [1.0, 0.540302]"
}
unary! {
    /// The tangent of an angle in radians.
    tan: Tan, E: Float -> E, "[0.0, 1.0]" => "[N] = [0.0, 1.557408]"
}
unary! {
    /// The arcsine, in radians.
    asin: Asin, E: Float -> E, "[0.0, 0.25]" => "[N] = [0.0, 0.25268]"
}
unary! {
    /// The arccosine, in radians.
    acos: Acos, E: Float -> E, "[1.0, 0.25]" => "[N] = [0.0, 1.318116]"
}
unary! {
    /// The arctangent, in radians.
    atan: Atan, E: Float -> E, "[0.0, 2.0]" => "[N] = [0.0, 1.107149]"
}
unary! {
    /// The hyperbolic sine.
    sinh: Sinh, E: Float -> E, "[0.0, 1.0]" => "[N] = [0.0, 1.175201]"
}
unary! {
    /// The hyperbolic cosine.
    cosh: Cosh, E: Float -> E, "[0.0, 1.0]" => "[N] = [1.0, 1.543081]"
}
unary! {
    /// The hyperbolic tangent.
    tanh: Tanh, E: Float -> E, "[0.0, 1.0]" => "[N] = [0.0, 0.761594]"
}
unary! {
    /// The error function.
    erf: Erf, E: Float -> E, "[0.0, 1.0]" => "[N] = [0.0, 0.842701]"
}
unary! {
    /// `1 / (1 + exp(-x))`.
    sigmoid: Sigmoid, E: Float -> E, "[0.0, 1.0]" => "[N] = [0.5, 0.731059]"
}
unary! {
    /// The exact GELU, `x * (1 + erf(x / sqrt(2))) / 2`.
    gelu: Gelu, E: Float -> E, "[-1.0, 1.0]" => "[N] = [-0.158655, 0.841345]"
}
unary! {
    /// The approximation of GELU by `tanh`, which GPT-2 uses.
    gelu_tanh: GeluTanh, E: Float -> E, "[-1.0, 1.0]" => "[N] = [-0.158808, 0.841192]"
}
unary! {
    /// `x * sigmoid(x)`.
    silu: Silu, E: Float -> E, "[-1.0, 1.0]" => "[N] = [-0.268941, 0.731059]"
}
unary! {
    /// `ln(1 + exp(x))`, without overflow.
    softplus: Softplus, E: Float -> E, "[1.0, 100.0]" => "[N] = [1.313262, 100.0]"
}
unary! {
    /// Whether each element is NaN.
    #[doc(alias = "isnan")]
    is_nan: IsNan, E: Element -> bool, "[1.0, f32::NAN]" => "[N; bool] = [false, true]"
}
unary! {
    /// Whether each element is neither NaN nor infinite.
    #[doc(alias = "isfinite")]
    is_finite: IsFinite, E: Element -> bool, "[1.0, f32::INFINITY]" => "[N; bool] = [true, false]"
}

binary! {
    /// Raises to a power. Inside [`tensor!`](crate::tensor) the base may be a plain number: `2.0.pow(x)`.
    #[doc(alias = "powf", alias = "powi")]
    pow: Pow, E: Arithmetic as Computes -> E, "[2.0, 3.0]", "3.0" => "[N] = [8.0, 27.0]"
}
binary! {
    /// The angle of the point `(other, self)`, in radians.
    atan2: Atan2, E: Float as Floats -> E, "[0.0, 1.0]", "-2.0" => "[N] = [3.141593, 2.677945]"
}
binary! {
    /// The smaller of two values. NaN propagates.
    minimum: Min, E: Element as Becomes -> E, "[1.0, 3.0]", "2.0" => "[N] = [1.0, 2.0]"
}
binary! {
    /// The larger of two values. NaN propagates.
    maximum: Max, E: Element as Becomes -> E, "[1.0, 3.0]", "2.0" => "[N] = [2.0, 3.0]"
}
binary! {
    /// A mask of where `self < other`, which is its spelling inside [`tensor!`](crate::tensor).
    lt: Lt, E: Element as Becomes -> bool, "[1.0, 2.0, 3.0]", "2.0" => "[N; bool] = [true, false, false]"
}
binary! {
    /// A mask of where `self <= other`, which is its spelling inside [`tensor!`](crate::tensor).
    le: Le, E: Element as Becomes -> bool, "[1.0, 2.0, 3.0]", "2.0" => "[N; bool] = [true, true, false]"
}
binary! {
    /// A mask of where `self > other`, which is its spelling inside [`tensor!`](crate::tensor).
    gt: Gt, E: Element as Becomes -> bool, "[1.0, 2.0, 3.0]", "2.0" => "[N; bool] = [false, false, true]"
}
binary! {
    /// A mask of where `self >= other`, which is its spelling inside [`tensor!`](crate::tensor).
    ge: Ge, E: Element as Becomes -> bool, "[1.0, 2.0, 3.0]", "2.0" => "[N; bool] = [false, true, true]"
}
binary! {
    /// A mask of where `self == other`, which is its spelling inside [`tensor!`](crate::tensor).
    eq: Eq, E: Element as Becomes -> bool, "[1.0, 2.0, 3.0]", "2.0" => "[N; bool] = [false, true, false]"
}
binary! {
    /// A mask of where `self != other`, which is its spelling inside [`tensor!`](crate::tensor).
    ne: Ne, E: Element as Becomes -> bool, "[1.0, 2.0, 3.0]", "2.0" => "[N; bool] = [true, false, true]"
}

impl<S: Shape, E: Element, D: Placement> Tensor<S, E, D> {
    /// Converts the elements as Rust's `as` does: from floats it saturates and takes NaN to 0, and between integers
    /// it wraps. A cast to `bool` is `!= 0`. A cast to the same type copies nothing.
    #[doc = example!("cast::<i32>()", "[1.9, -1.9]", "[N; i32] = [1, -1]")]
    #[track_caller]
    pub fn cast<To: Element>(&self) -> Tensor<S, To, D> {
        Tensor::from_raw(self.chain().cast(To::DTYPE).run(S::AXES))
    }

    /// The remainder with the sign of the divisor, as in Python and PyTorch. The operator `%` has the sign of the
    /// dividend, as in Rust.
    ///
    /// # Panics
    ///
    /// If an integer divisor is 0.
    #[doc = example!("remainder(3.0)", "[-1.0, 4.0]", "[N] = [2.0, 1.0]")]
    #[track_caller]
    pub fn remainder<R: Operand<S, E, D, Shape = Out>, Out: Shape>(&self, divisor: R) -> Tensor<Out, E, D>
    where
        E: Arithmetic,
    {
        let chain = self.chain();
        let divisor = divisor.__chain(&chain);
        Tensor::from_raw(chain.remainder(divisor).run(Out::AXES))
    }

    /// Limits the elements to `low..=high`. NaN stays NaN.
    #[doc = example!("clamp(0.0, 1.0)", "[-1.0, 0.5, 2.0]", "[N] = [0.0, 0.5, 1.0]")]
    #[doc(alias = "clip")]
    #[track_caller]
    pub fn clamp<Low, High, Checked>(&self, low: Low, high: High) -> Self
    where
        Low: FirstOperand<S, E, D, Checked>,
        After<Checked, High>: Operand<S, E, D, Shape = S>,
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
        After<K, Yes>: FirstOperand<S, Out, D, Checked>,
        After<Checked, No>: Operand<S, Out, D, Shape = S>,
    {
        let mask = self.chain();
        let (yes, no) = (yes.__chain(&mask), no.__chain(&mask));
        Tensor::from_raw(mask.if_else(yes, no).run(S::AXES))
    }
}

#[allow(missing_docs)]
impl<S, E, D> Lazy<S, E, D> {
    pub fn cast<To: Element>(&self) -> Lazy<S, To, D> {
        Lazy::new(self.chain().cast(To::DTYPE))
    }

    #[track_caller]
    pub fn remainder<R: Side<Element<K> = F, Device = G>, F, G, K>(&self, divisor: R) -> Self
    where
        E: Computes<K>,
        After<R, K>: MeetsElements<F> + MeetsNumber<R::Number>,
        G: SameDevice<D>,
    {
        let chain = self.chain();
        let divisor = divisor.beside::<K, K>(&chain);
        Self::new(chain.remainder(divisor))
    }

    #[track_caller]
    pub fn clamp<Low, F, G, High, Fh, H>(&self, low: Low, high: High) -> Self
    where
        Low: Side<Element<E> = F, Device = G>,
        High: Side<Element<E> = Fh, Device = H>,
        After<Low, After<High, E>>: MeetsElements<F> + MeetsNumber<Low::Number>,
        After<Low, After<High, E>>: MeetsElements<Fh> + MeetsNumber<High::Number>,
        After<H, G>: SameDevice<D>,
        After<G, H>: SameDevice<D>,
    {
        let chain = self.chain();
        let (low, high) = (low.beside::<E, E>(&chain), high.beside::<E, E>(&chain));
        Self::new(chain.clamp(low, high))
    }

    #[track_caller]
    pub fn if_else<Yes, F, G, No, Fo, H, K, Out, Checked>(&self, yes: Yes, no: No) -> Lazy<S, Checked, D>
    where
        E: Mask<Checked = K>,
        After<K, After<No, Yes>>: Chooses<No, Out>,
        Yes: Side<Element<Out> = F, Device = G>,
        No: Side<Element<Out> = Fo, Device = H>,
        After<No, Out>: MeetsElements<F> + MeetsNumber<Yes::Number>,
        After<No, Out>: MeetsElements<Fo, Checked> + MeetsNumber<No::Number>,
        After<H, G>: SameDevice<D>,
        After<G, H>: SameDevice<D>,
    {
        let mask = self.chain();
        let (yes, no) = (yes.beside::<Out, Out>(&mask), no.beside::<Out, Out>(&mask));
        Lazy::new(mask.if_else(yes, no))
    }
}

#[allow(missing_docs)]
impl Pending {
    pub fn cast<Out: Resumes>(self) -> Out {
        Out::resume(self.0.cast(Out::DTYPE))
    }
}
