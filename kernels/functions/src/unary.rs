//! The functions of one element. The list goes on in `activations.rs`.

/// Calls a macro with any tokens that follow its name, and then the record of each function of one element.
#[macro_export]
macro_rules! unary_functions {
    ($($then:ident)::+ $(, $($first:tt)*)?) => { $crate::and_activations! { [$($then)::+] $($($first)*)?
        /// `-x`.
        Neg neg(Arithmetic) -> E {
            example: [],
            cpu: [f32 | f64 => light!(1, |x| x * x.of(-1.0)), i64 | i32 | u8 => arrays!(|x| E::ZERO.minus(x))],
            cuda: ["-x", "0 - u64(x)"],
            gradient: |_, _, g| -g,
        }

        /// `!x`: logical on `bool`, and bitwise on integers.
        Not not(Bits) -> E {
            example: [],
            cpu: [i64 | i32 | u8 => arrays!(|x| !x)],
            cuda: ["x ^ (same<V, bool> ? 1 : -1)"],
        }

        /// The absolute value.
        Abs abs(Arithmetic) -> E {
            example: ["[-1.5, 2.0]" => "[N] = [1.5, 2.0]"],
            cpu: [
                f32 | f64 => light!(1, |x| x.abs()),
                i64 | i32 => arrays!(|x| x.wrapping_abs()),
                u8 => arrays!(|x| x),
            ],
            cuda: ["fabs(x)", "x > V(0) || !is_signed<V> ? x : op_neg(x)"],
            // The sign of NaN is 0, which would hide it from every earlier step.
            gradient: |x, _, g| g.times(x.eq(x).if_else(x.sign(), x)),
        }

        /// -1, 0 or 1, by the sign.
        Sign sign(Arithmetic) -> E {
            example: ["[-1.5, 0.0, 2.0]" => "[N] = [-1.0, 0.0, 1.0]"],
            cpu: [
                f32 | f64 => light!(1, |x| x.of(0.0).if_less(x.abs(), x.of(1.0).copy_sign(x), x.of(0.0))),
                i64 | i32 | u8 => arrays!(|x| E::from(x > E::ZERO).minus(E::from(x < E::ZERO))),
            ],
            cuda: ["(x > V(0)) - (V(0) > x)"],
            gradient: |_, _, g| g.constant(0.0),
        }

        /// Rounds down.
        Floor floor(Arithmetic) -> E {
            example: ["[-1.5, 2.5]" => "[N] = [-2.0, 2.0]"],
            cpu: [f32 | f64 => light!(1, |x| x.floor()), i64 | i32 | u8 => arrays!(|x| x)],
            cuda: ["floor(x)", "x"],
            gradient: |_, _, g| g.constant(0.0),
        }

        /// Rounds up.
        Ceil ceil(Arithmetic) -> E {
            example: ["[-1.5, 2.5]" => "[N] = [-1.0, 3.0]"],
            cpu: [
                f32 | f64 => light!(1, |x| (x * x.of(-1.0)).floor() * x.of(-1.0)),
                i64 | i32 | u8 => arrays!(|x| x),
            ],
            cuda: ["ceil(x)", "x"],
            gradient: |_, _, g| g.constant(0.0),
        }

        /// Rounds to the nearest whole number, and a half to the even one.
        Round round(Arithmetic) -> E {
            example: ["[1.5, 2.5, 2.6]" => "[N] = [2.0, 2.0, 3.0]"],
            cpu: [f32 | f64 => light!(1, |x| x.nearest()), i64 | i32 | u8 => arrays!(|x| x)],
            cuda: ["rint(x)", "x"],
            gradient: |_, _, g| g.constant(0.0),
        }

        /// `x * x`.
        Square square(Arithmetic) -> E {
            example: ["[-1.5, 2.0]" => "[N] = [2.25, 4.0]"],
            cpu: [f32 | f64 => light!(1, |x| x * x), i64 | i32 | u8 => arrays!(|x| x.times(x))],
            cuda: ["x * x", "u64(x) * u64(x)"],
            gradient: |x, _, g| g.times(x + x),
        }

        /// `max(x, 0)`.
        Relu relu(Arithmetic) -> E {
            example: ["[-1.5, 2.0]" => "[N] = [0.0, 2.0]"],
            cpu: [f32 | f64 => light!(1, |x| x.of(0.0).max(x)), i64 | i32 | u8 => arrays!(|x| x.max(0))],
            cuda: ["op_maximum(x, V(0))"],
            gradient: |_, y, g| g.zero_where(y.le(0.0)),
        }

        /// `1 / x`.
        #[doc(alias = "reciprocal")]
        Recip recip(Float) -> E {
            example: ["[0.5, 4.0]" => "[N] = [2.0, 0.25]"],
            cpu: [f32 | f64 => light!(2, |x| x.of(1.0) / x)],
            cuda: ["V(1) / x"],
            gradient: |_, y, g| -g.times(y).times(y),
        }

        /// The square root.
        Sqrt sqrt(Float) -> E {
            example: ["[0.25, 9.0]" => "[N] = [0.5, 3.0]"],
            cpu: [f32 | f64 => light!(2, |x| x.sqrt())],
            cuda: ["sqrt(x)"],
            gradient: |_, y, g| g.over(y + y),
        }

        /// `1 / sqrt(x)`.
        Rsqrt rsqrt(Float) -> E {
            example: ["[0.25, 16.0]" => "[N] = [2.0, 0.25]"],
            cpu: [f32 | f64 => light!(4, |x| x.of(1.0) / x.sqrt())],
            cuda: ["rsqrt(x)"],
            gradient: |_, y, g| g.times(y * -0.5).times(y).times(y),
        }

        /// The cube root, which is negative for a negative number.
        Cbrt cbrt(Float) -> E {
            example: ["[-8.0, 0.125]" => "[N] = [-2.0, 0.5]"],
            cpu: [f32 | f64 => framed!(4, |x| math::cbrt(x))],
            cuda: ["cbrt(x)"],
            gradient: |_, y, g| g.over(y.square() * 3.0),
        }

        /// `e` to the power of `x`.
        Exp exp(Float) -> E {
            example: ["[0.0, 2.0]" => "[N] = [1.0, 7.389056]"],
            cpu: [f32 | f64 => framed!(2, |x| math::exp(x))],
            cuda: ["exp(x)"],
            gradient: |_, y, g| g.times(y),
        }

        /// `exp(x) - 1`, accurate near zero.
        #[doc(alias = "expm1")]
        Expm1 exp_m1(Float) -> E {
            example: ["[0.0, 2.0]" => "[N] = [0.0, 6.389056]"],
            cpu: [f32 | f64 => framed!(3, |x| math::expm1(x))],
            cuda: ["expm1(x)"],
            gradient: |_, y, g| g.times(y + 1.0),
        }

        /// The natural logarithm.
        #[doc(alias = "log")]
        Ln ln(Float) -> E {
            example: ["[1.0, 4.0]" => "[N] = [0.0, 1.386294]"],
            cpu: [f32 | f64 => framed!(4, |x| math::ln(x))],
            cuda: ["log(x)"],
            gradient: |x, _, g| g.over(x),
        }

        /// `ln(1 + x)`, accurate near zero.
        #[doc(alias = "log1p")]
        Ln1p ln_1p(Float) -> E {
            example: ["[0.0, 3.0]" => "[N] = [0.0, 1.386294]"],
            cpu: [f32 | f64 => framed!(5, |x| math::ln_1p(x))],
            cuda: ["log1p(x)"],
            gradient: |x, _, g| g.over(x + 1.0),
        }

        // ANCHOR: log2
        /// The logarithm to base 2.
        Log2 log2(Float) -> E {
            example: ["[0.25, 10.0]" => "[N] = [-2.0, 3.321928]"],
            cpu: [f32 | f64 => framed!(4, |x| math::log2(x))],
            cuda: ["log2(x)"],
            gradient: |x, _, g| g.over(x * consts::LN_2),
        }
        // ANCHOR_END: log2

        /// The logarithm to base 10.
        Log10 log10(Float) -> E {
            example: ["[1000.0, 2.0]" => "[N] = [3.0, 0.30103]"],
            cpu: [f32 | f64 => framed!(4, |x| math::log10(x))],
            cuda: ["log10(x)"],
            gradient: |x, _, g| (g * consts::LOG10_E).over(x),
        }

        /// The sine of an angle in radians.
        Sin sin(Float) -> E {
            example: ["[0.0, 1.0]" => "[N] = [0.0, 0.841471]"],
            cpu: [f32 | f64 => framed!(4, |x| math::or_else(math::sin(x), [x; 2], |x, _| x.sin()))],
            cuda: ["sin(x)"],
            gradient: |x, _, g| g.times(x.cos()),
        }

        /// The cosine of an angle in radians.
        Cos cos(Float) -> E {
            example: ["[0.0, 1.0]" => "[N] = [1.0, 0.540302]"],
            cpu: [f32 | f64 => framed!(4, |x| math::or_else(math::cos(x), [x; 2], |x, _| x.cos()))],
            cuda: ["cos(x)"],
            gradient: |x, _, g| -g.times(x.sin()),
        }

        /// The tangent of an angle in radians.
        Tan tan(Float) -> E {
            example: ["[0.0, 1.0]" => "[N] = [0.0, 1.557408]"],
            cpu: [f32 | f64 => framed!(4, |x| math::or_else(math::tan(x), [x; 2], |x, _| x.tan()))],
            cuda: ["tan(x)"],
            gradient: |_, y, g| g.times(y.square() + 1.0),
        }

        /// The arcsine, in radians.
        Asin asin(Float) -> E {
            example: ["[0.0, 0.25]" => "[N] = [0.0, 0.25268]"],
            cpu: [f32 | f64 => framed!(4, |x| math::asin(x))],
            cuda: ["asin(x)"],
            gradient: |x, _, g| g.times((1.0 - x.square()).rsqrt()),
        }

        /// The arccosine, in radians.
        Acos acos(Float) -> E {
            example: ["[1.0, 0.25]" => "[N] = [0.0, 1.318116]"],
            cpu: [f32 | f64 => framed!(4, |x| math::acos(x))],
            cuda: ["acos(x)"],
            gradient: |x, _, g| -g.times((1.0 - x.square()).rsqrt()),
        }

        /// The arctangent, in radians.
        Atan atan(Float) -> E {
            example: ["[0.0, 2.0]" => "[N] = [0.0, 1.107149]"],
            cpu: [f32 | f64 => framed!(4, |x| math::atan(x))],
            cuda: ["atan(x)"],
            gradient: |x, _, g| g.over(x.square() + 1.0),
        }

        /// The hyperbolic sine.
        Sinh sinh(Float) -> E {
            example: ["[0.0, 1.0]" => "[N] = [0.0, 1.175201]"],
            cpu: [f32 | f64 => framed!(4, |x| math::or_else(math::sinh(x), [x; 2], |x, _| x.sinh()))],
            cuda: ["sinh(x)"],
            gradient: |x, _, g| g.times(x.cosh()),
        }

        /// The hyperbolic cosine.
        Cosh cosh(Float) -> E {
            example: ["[0.0, 1.0]" => "[N] = [1.0, 1.543081]"],
            cpu: [f32 | f64 => framed!(3, |x| math::or_else(math::cosh(x), [x; 2], |x, _| x.cosh()))],
            cuda: ["cosh(x)"],
            gradient: |x, _, g| g.times(x.sinh()),
        }

        /// The hyperbolic tangent.
        Tanh tanh(Float) -> E {
            example: ["[0.0, 1.0]" => "[N] = [0.0, 0.761594]"],
            cpu: [f32 | f64 => framed!(3, |x| math::tanh(x))],
            cuda: ["tanh(x)"],
            gradient: |_, y, g| g.times(1.0 - y.square()),
        }

        /// The inverse of the hyperbolic sine.
        #[doc(alias = "arcsinh")]
        Asinh asinh(Float) -> E {
            example: ["[0.0, -1.0]" => "[N] = [0.0, -0.881374]"],
            cpu: [f32 | f64 => framed!(7, |x| math::asinh(x))],
            cuda: ["asinh(x)"],
            // Here and in the next, the root is the size itself long before the square overflows.
            gradient: |x, _, g| g.over(x.abs().gt(1e9).if_else(x.abs(), (x.square() + 1.0).sqrt())),
        }

        /// The inverse of the hyperbolic cosine, which is NaN below 1.
        #[doc(alias = "arccosh")]
        Acosh acosh(Float) -> E {
            example: ["[1.0, 2.0]" => "[N] = [0.0, 1.316958]"],
            cpu: [f32 | f64 => framed!(7, |x| math::acosh(x))],
            cuda: ["acosh(x)"],
            gradient: |x, _, g| g.over(x.abs().gt(1e9).if_else(x.abs(), ((x.abs() - 1.0) * (x.abs() + 1.0)).sqrt())),
        }

        /// The inverse of the hyperbolic tangent, which is infinite at ±1 and NaN beyond.
        #[doc(alias = "arctanh")]
        Atanh atanh(Float) -> E {
            example: ["[0.0, -0.5]" => "[N] = [0.0, -0.549306]"],
            cpu: [f32 | f64 => framed!(6, |x| math::atanh(x))],
            cuda: ["atanh(x)"],
            gradient: |x, _, g| g.over((1.0 - x) * (1.0 + x)),
        }

        /// The error function.
        Erf erf(Float) -> E {
            example: ["[0.0, 1.0]" => "[N] = [0.0, 0.842701]"],
            cpu: [f32 | f64 => framed!(4, |x| math::erf(x))],
            cuda: ["erf(x)"],
            gradient: |x, _, g| g.times((-x.square()).exp() * consts::FRAC_2_SQRT_PI),
        }

        /// Whether each element is NaN.
        #[doc(alias = "isnan")]
        IsNan is_nan(Element) -> bool {
            example: ["[1.0, f32::NAN]" => "[N; bool] = [false, true]"],
            cpu: [f32 | f64 | i64 | i32 | u8 => arrays!(|x| Number::is_nan(x))],
            cuda: ["x != x"],
        }

        /// Whether each element is neither NaN nor infinite.
        #[doc(alias = "isfinite")]
        IsFinite is_finite(Element) -> bool {
            example: ["[1.0, f32::INFINITY]" => "[N; bool] = [true, false]"],
            cpu: [f32 | f64 | i64 | i32 | u8 => arrays!(|x| x.minus(x) == E::ZERO)],
            cuda: ["fabs(x) < greatest<V>()", "true"],
        }

        /// The power of two that brings the magnitude into `1..2`, or the nearest one that is normal. Scaling by it is
        /// exact, and keeps squares within range.
        UnitScale unit_scale(Float) -> E {
            example: [],
            cpu: [f32 | f64 => light!(2, |x| math::unit_scale(x))],
            cuda: ["unit_scale(x)"],
            gradient: |_, _, g| g.constant(0.0),
        }
    } };
}
