//! The list of element-wise functions.

macro_rules! each_function {
    ($unary:ident, $binary:ident) => {
        $unary! {
            /// The absolute value.
            abs: Abs, E: Arithmetic -> E, "[-1.5, 2.0]" => "[N] = [1.5, 2.0]"
        }
        $unary! {
            /// -1, 0 or 1, by the sign.
            sign: Sign, E: Arithmetic -> E, "[-1.5, 0.0, 2.0]" => "[N] = [-1.0, 0.0, 1.0]"
        }
        $unary! {
            /// Rounds down.
            floor: Floor, E: Arithmetic -> E, "[-1.5, 2.5]" => "[N] = [-2.0, 2.0]"
        }
        $unary! {
            /// Rounds up.
            ceil: Ceil, E: Arithmetic -> E, "[-1.5, 2.5]" => "[N] = [-1.0, 3.0]"
        }
        $unary! {
            /// Rounds to the nearest whole number, and a half to the even one.
            round: Round, E: Arithmetic -> E, "[1.5, 2.5, 2.6]" => "[N] = [2.0, 2.0, 3.0]"
        }
        $unary! {
            /// `x * x`.
            square: Square, E: Arithmetic -> E, "[-1.5, 2.0]" => "[N] = [2.25, 4.0]"
        }
        $unary! {
            /// `max(x, 0)`.
            relu: Relu, E: Arithmetic -> E, "[-1.5, 2.0]" => "[N] = [0.0, 2.0]"
        }
        $unary! {
            /// `1 / x`.
            #[doc(alias = "reciprocal")]
            recip: Recip, E: Float -> E, "[0.5, 4.0]" => "[N] = [2.0, 0.25]"
        }
        $unary! {
            /// The square root.
            sqrt: Sqrt, E: Float -> E, "[0.25, 9.0]" => "[N] = [0.5, 3.0]"
        }
        $unary! {
            /// `1 / sqrt(x)`.
            rsqrt: Rsqrt, E: Float -> E, "[0.25, 16.0]" => "[N] = [2.0, 0.25]"
        }
        $unary! {
            /// `e` to the power of `x`.
            exp: Exp, E: Float -> E, "[0.0, 2.0]" => "[N] = [1.0, 7.389056]"
        }
        $unary! {
            /// `exp(x) - 1`, accurate near zero.
            #[doc(alias = "expm1")]
            exp_m1: Expm1, E: Float -> E, "[0.0, 2.0]" => "[N] = [0.0, 6.389056]"
        }
        $unary! {
            /// The natural logarithm.
            #[doc(alias = "log")]
            ln: Ln, E: Float -> E, "[1.0, 4.0]" => "[N] = [0.0, 1.386294]"
        }
        $unary! {
            /// `ln(1 + x)`, accurate near zero.
            #[doc(alias = "log1p")]
            ln_1p: Ln1p, E: Float -> E, "[0.0, 3.0]" => "[N] = [0.0, 1.386294]"
        }
        $unary! {
            /// The sine of an angle in radians.
            sin: Sin, E: Float -> E, "[0.0, 1.0]" => "[N] = [0.0, 0.841471]"
        }
        $unary! {
            /// The cosine of an angle in radians.
            cos: Cos, E: Float -> E, "[0.0, 1.0]" => "[N] = [1.0, 0.540302]"
        }
        $unary! {
            /// The tangent of an angle in radians.
            tan: Tan, E: Float -> E, "[0.0, 1.0]" => "[N] = [0.0, 1.557408]"
        }
        $unary! {
            /// The arcsine, in radians.
            asin: Asin, E: Float -> E, "[0.0, 0.25]" => "[N] = [0.0, 0.25268]"
        }
        $unary! {
            /// The arccosine, in radians.
            acos: Acos, E: Float -> E, "[1.0, 0.25]" => "[N] = [0.0, 1.318116]"
        }
        $unary! {
            /// The arctangent, in radians.
            atan: Atan, E: Float -> E, "[0.0, 2.0]" => "[N] = [0.0, 1.107149]"
        }
        $unary! {
            /// The hyperbolic sine.
            sinh: Sinh, E: Float -> E, "[0.0, 1.0]" => "[N] = [0.0, 1.175201]"
        }
        $unary! {
            /// The hyperbolic cosine.
            cosh: Cosh, E: Float -> E, "[0.0, 1.0]" => "[N] = [1.0, 1.543081]"
        }
        $unary! {
            /// The hyperbolic tangent.
            tanh: Tanh, E: Float -> E, "[0.0, 1.0]" => "[N] = [0.0, 0.761594]"
        }
        $unary! {
            /// The error function.
            erf: Erf, E: Float -> E, "[0.0, 1.0]" => "[N] = [0.0, 0.842701]"
        }
        $unary! {
            /// `1 / (1 + exp(-x))`.
            sigmoid: Sigmoid, E: Float -> E, "[0.0, 1.0]" => "[N] = [0.5, 0.731059]"
        }
        $unary! {
            /// The exact GELU, `x * (1 + erf(x / sqrt(2))) / 2`.
            gelu: Gelu, E: Float -> E, "[-1.0, 1.0]" => "[N] = [-0.158655, 0.841345]"
        }
        $unary! {
            /// The approximation of GELU by `tanh`, which GPT-2 uses.
            gelu_tanh: GeluTanh, E: Float -> E, "[-1.0, 1.0]" => "[N] = [-0.158808, 0.841192]"
        }
        $unary! {
            /// `x * sigmoid(x)`.
            silu: Silu, E: Float -> E, "[-1.0, 1.0]" => "[N] = [-0.268941, 0.731059]"
        }
        $unary! {
            /// `ln(1 + exp(x))`, without overflow.
            softplus: Softplus, E: Float -> E, "[1.0, 100.0]" => "[N] = [1.313262, 100.0]"
        }
        $unary! {
            /// Whether each element is NaN.
            #[doc(alias = "isnan")]
            is_nan: IsNan, E: Element -> bool, "[1.0, f32::NAN]" => "[N; bool] = [false, true]"
        }
        $unary! {
            /// Whether each element is neither NaN nor infinite.
            #[doc(alias = "isfinite")]
            is_finite: IsFinite, E: Element -> bool, "[1.0, f32::INFINITY]" => "[N; bool] = [true, false]"
        }

        $binary! {
            /// Raises to a power. Inside [`tensor!`](crate::tensor) the base may be a plain number: `2.0.pow(x)`.
            #[doc(alias = "powf", alias = "powi")]
            pow: Pow, E: Arithmetic as Computes -> E, "[2.0, 3.0]", "3.0" => "[N] = [8.0, 27.0]"
        }
        $binary! {
            /// The angle of the point `(other, self)`, in radians.
            atan2: Atan2, E: Float as Floats -> E, "[0.0, 1.0]", "-2.0" => "[N] = [3.141593, 2.677945]"
        }
        $binary! {
            /// The smaller of two values. NaN propagates.
            minimum: Min, E: Element as Becomes -> E, "[1.0, 3.0]", "2.0" => "[N] = [1.0, 2.0]"
        }
        $binary! {
            /// The larger of two values. NaN propagates.
            maximum: Max, E: Element as Becomes -> E, "[1.0, 3.0]", "2.0" => "[N] = [2.0, 3.0]"
        }
        $binary! {
            /// A mask of where `self < other`, which is its spelling inside [`tensor!`](crate::tensor).
            lt: Lt, E: Element as Becomes -> bool, "[1.0, 2.0, 3.0]", "2.0" => "[N; bool] = [true, false, false]"
        }
        $binary! {
            /// A mask of where `self <= other`, which is its spelling inside [`tensor!`](crate::tensor).
            le: Le, E: Element as Becomes -> bool, "[1.0, 2.0, 3.0]", "2.0" => "[N; bool] = [true, true, false]"
        }
        $binary! {
            /// A mask of where `self > other`, which is its spelling inside [`tensor!`](crate::tensor).
            gt: Gt, E: Element as Becomes -> bool, "[1.0, 2.0, 3.0]", "2.0" => "[N; bool] = [false, false, true]"
        }
        $binary! {
            /// A mask of where `self >= other`, which is its spelling inside [`tensor!`](crate::tensor).
            ge: Ge, E: Element as Becomes -> bool, "[1.0, 2.0, 3.0]", "2.0" => "[N; bool] = [false, true, true]"
        }
        $binary! {
            /// A mask of where `self == other`, which is its spelling inside [`tensor!`](crate::tensor).
            eq: Eq, E: Element as Becomes -> bool, "[1.0, 2.0, 3.0]", "2.0" => "[N; bool] = [false, true, false]"
        }
        $binary! {
            /// A mask of where `self != other`, which is its spelling inside [`tensor!`](crate::tensor).
            ne: Ne, E: Element as Becomes -> bool, "[1.0, 2.0, 3.0]", "2.0" => "[N; bool] = [true, false, true]"
        }
    };
}
pub(crate) use each_function;
