//! The functions of one element.

/// Calls a macro with any tokens that follow its name, and then the record of each function of one element.
#[macro_export]
macro_rules! unary_functions {
    ($($then:ident)::+ $(, $($first:tt)*)?) => { $($then)::+! { $($($first)*)?
        /// `-x`.
        Neg neg(Arithmetic) -> E {
            example: [],
            cpu: [
                f32 => vectors!(1, |x| x * x.splat(-1.0)),
                f64 => vectors!(2, |x| x * x.splat(-1.0)),
                i64 => elements!(4, |x| x.wrapping_neg()),
            ],
            cuda: ["-x", "0 - u64(x)"],
            gradient: |_, _, g| -g,
        }

        /// `!x`: logical on `bool`, and bitwise on integers.
        Not not(Bits) -> E {
            example: [],
            cpu: [i64 => elements!(4, |x| !x), u8 => arrays!(|x| x ^ 1)],
            cuda: ["x ^ (same<V, bool> ? 1 : -1)"],
        }

        /// The absolute value.
        Abs abs(Arithmetic) -> E {
            example: ["[-1.5, 2.0]" => "[N] = [1.5, 2.0]"],
            cpu: [
                f32 => vectors!(1, |x| x.abs()),
                f64 => through_f64!(|x| x.abs()),
                i64 => elements!(4, |x| x.wrapping_abs()),
            ],
            cuda: ["fabs(x)", "x > V(0) || !is_signed<V> ? x : op_neg(x)"],
            // The sign of NaN is 0, which would hide it from every earlier step.
            gradient: |x, _, g| g.times(x.eq(x).if_else(x.sign(), x)),
        }

        /// -1, 0 or 1, by the sign.
        Sign sign(Arithmetic) -> E {
            example: ["[-1.5, 0.0, 2.0]" => "[N] = [-1.0, 0.0, 1.0]"],
            cpu: [f32 | f64 | i64 => vectors!(1, |x| {
                let (zero, one) = (x.splat(E::ZERO), x.splat(E::ONE));
                zero.if_less(x, one, x.if_less(zero, zero - one, zero))
            })],
            cuda: ["(x > V(0)) - (V(0) > x)"],
            gradient: |_, _, g| g.constant(0.0),
        }

        /// Rounds down.
        Floor floor(Arithmetic) -> E {
            example: ["[-1.5, 2.5]" => "[N] = [-2.0, 2.0]"],
            cpu: [f32 => arrays!(|x| x.floor()), f64 => through_f64!(|x| x.floor()), i64 => vectors!(2, |x| x)],
            cuda: ["floor(x)", "x"],
            gradient: |_, _, g| g.constant(0.0),
        }

        /// Rounds up.
        Ceil ceil(Arithmetic) -> E {
            example: ["[-1.5, 2.5]" => "[N] = [-1.0, 3.0]"],
            cpu: [f32 => arrays!(|x| x.ceil()), f64 => through_f64!(|x| x.ceil()), i64 => vectors!(2, |x| x)],
            cuda: ["ceil(x)", "x"],
            gradient: |_, _, g| g.constant(0.0),
        }

        /// Rounds to the nearest whole number, and a half to the even one.
        Round round(Arithmetic) -> E {
            example: ["[1.5, 2.5, 2.6]" => "[N] = [2.0, 2.0, 3.0]"],
            cpu: [
                f32 => arrays!(|x| x.round_ties_even()),
                f64 => through_f64!(|x| x.round_ties_even()),
                i64 => vectors!(2, |x| x),
            ],
            cuda: ["rint(x)", "x"],
            gradient: |_, _, g| g.constant(0.0),
        }

        /// `x * x`.
        Square square(Arithmetic) -> E {
            example: ["[-1.5, 2.0]" => "[N] = [2.25, 4.0]"],
            cpu: [f32 | f64 | i64 => vectors!(1, |x| x * x)],
            cuda: ["x * x", "u64(x) * u64(x)"],
            gradient: |x, _, g| g.times(x + x),
        }

        /// `max(x, 0)`.
        Relu relu(Arithmetic) -> E {
            example: ["[-1.5, 2.0]" => "[N] = [0.0, 2.0]"],
            cpu: [
                f32 => activation!(1, |x| x.splat(0.0).max(x)),
                f64 | i64 => vectors!(1, |x| x.splat(E::ZERO).max(x)),
            ],
            cuda: ["op_maximum(x, V(0))"],
            gradient: |_, y, g| g.zero_where(y.le(0.0)),
        }

        /// `1 / x`.
        #[doc(alias = "reciprocal")]
        Recip recip(Float) -> E {
            example: ["[0.5, 4.0]" => "[N] = [2.0, 0.25]"],
            cpu: [f32 => vectors!(2, |x| x.splat(1.0) / x), f64 => vectors!(8, |x| x.splat(1.0) / x)],
            cuda: ["V(1) / x"],
            gradient: |_, y, g| -g.times(y).times(y),
        }

        /// The square root.
        Sqrt sqrt(Float) -> E {
            example: ["[0.25, 9.0]" => "[N] = [0.5, 3.0]"],
            cpu: [f32 => vectors!(2, |x| x.sqrt()), f64 => through_f64!(|x| x.sqrt())],
            cuda: ["sqrt(x)"],
            gradient: |_, y, g| g.over(y + y),
        }

        /// `1 / sqrt(x)`.
        Rsqrt rsqrt(Float) -> E {
            example: ["[0.25, 16.0]" => "[N] = [2.0, 0.25]"],
            cpu: [f32 => vectors!(4, |x| x.splat(1.0) / x.sqrt()), f64 => through_f64!(|x| 1.0 / x.sqrt())],
            cuda: ["rsqrt(x)"],
            gradient: |_, y, g| g.times(y * -0.5).times(y).times(y),
        }

        /// `e` to the power of `x`.
        Exp exp(Float) -> E {
            example: ["[0.0, 2.0]" => "[N] = [1.0, 7.389056]"],
            cpu: [f32 => activation!(2, |x| math::exp(x)), f64 => through_f64!(|x| x.exp())],
            cuda: ["exp(x)"],
            gradient: |_, y, g| g.times(y),
        }

        /// `exp(x) - 1`, accurate near zero.
        #[doc(alias = "expm1")]
        Expm1 exp_m1(Float) -> E {
            example: ["[0.0, 2.0]" => "[N] = [0.0, 6.389056]"],
            cpu: [f32 => vectors!(4, |x| math::expm1(x)), f64 => through_f64!(|x| x.exp_m1())],
            cuda: ["expm1(x)"],
            gradient: |_, y, g| g.times(y + 1.0),
        }

        /// The natural logarithm.
        #[doc(alias = "log")]
        Ln ln(Float) -> E {
            example: ["[1.0, 4.0]" => "[N] = [0.0, 1.386294]"],
            cpu: [f32 => vectors!(4, |x| math::ln(x)), f64 => through_f64!(|x| x.ln())],
            cuda: ["log(x)"],
            gradient: |x, _, g| g.over(x),
        }

        /// `ln(1 + x)`, accurate near zero.
        #[doc(alias = "log1p")]
        Ln1p ln_1p(Float) -> E {
            example: ["[0.0, 3.0]" => "[N] = [0.0, 1.386294]"],
            cpu: [f32 => vectors!(4, |x| math::ln_1p(x)), f64 => through_f64!(|x| x.ln_1p())],
            cuda: ["log1p(x)"],
            gradient: |x, _, g| g.over(x + 1.0),
        }

        // ANCHOR: log2
        /// The logarithm to base 2.
        Log2 log2(Float) -> E {
            example: ["[0.25, 10.0]" => "[N] = [-2.0, 3.321928]"],
            cpu: [
                // The nearest power of two is taken out first, so that its logarithm is exact.
                f32 => vectors!(5, |x| {
                    let power = (x.abs() * x.splat(consts::SQRT_2 as f32)).exponent();
                    let power = power.max(x.splat(-126.0)).min(x.splat(126.0));
                    math::ln(x.scale(x.splat(0.0) - power)).mul_add(x.splat(consts::LOG2_E as f32), power)
                }),
                f64 => through_f64!(|x| x.log2()),
            ],
            cuda: ["log2(x)"],
            gradient: |x, _, g| g.over(x * consts::LN_2),
        }
        // ANCHOR_END: log2

        /// The sine of an angle in radians.
        Sin sin(Float) -> E {
            example: ["[0.0, 1.0]" => "[N] = [0.0, 0.841471]"],
            cpu: [f32 => elements!(50, |x| x.sin()), f64 => through_f64!(|x| x.sin())],
            cuda: ["sin(x)"],
            gradient: |x, _, g| g.times(x.cos()),
        }

        /// The cosine of an angle in radians.
        Cos cos(Float) -> E {
            example: ["[0.0, 1.0]" => "[N] = [1.0, 0.540302]"],
            cpu: [f32 => elements!(50, |x| x.cos()), f64 => through_f64!(|x| x.cos())],
            cuda: ["cos(x)"],
            gradient: |x, _, g| -g.times(x.sin()),
        }

        /// The tangent of an angle in radians.
        Tan tan(Float) -> E {
            example: ["[0.0, 1.0]" => "[N] = [0.0, 1.557408]"],
            cpu: [f32 | f64 => through_f64!(|x| x.tan())],
            cuda: ["tan(x)"],
            gradient: |_, y, g| g.times(y.square() + 1.0),
        }

        /// The arcsine, in radians.
        Asin asin(Float) -> E {
            example: ["[0.0, 0.25]" => "[N] = [0.0, 0.25268]"],
            cpu: [f32 | f64 => through_f64!(|x| x.asin())],
            cuda: ["asin(x)"],
            gradient: |x, _, g| g.times((1.0 - x.square()).rsqrt()),
        }

        /// The arccosine, in radians.
        Acos acos(Float) -> E {
            example: ["[1.0, 0.25]" => "[N] = [0.0, 1.318116]"],
            cpu: [f32 | f64 => through_f64!(|x| x.acos())],
            cuda: ["acos(x)"],
            gradient: |x, _, g| -g.times((1.0 - x.square()).rsqrt()),
        }

        /// The arctangent, in radians.
        Atan atan(Float) -> E {
            example: ["[0.0, 2.0]" => "[N] = [0.0, 1.107149]"],
            cpu: [f32 | f64 => through_f64!(|x| x.atan())],
            cuda: ["atan(x)"],
            gradient: |x, _, g| g.over(x.square() + 1.0),
        }

        /// The hyperbolic sine.
        Sinh sinh(Float) -> E {
            example: ["[0.0, 1.0]" => "[N] = [0.0, 1.175201]"],
            cpu: [f32 | f64 => through_f64!(|x| x.sinh())],
            cuda: ["sinh(x)"],
            gradient: |x, _, g| g.times(x.cosh()),
        }

        /// The hyperbolic cosine.
        Cosh cosh(Float) -> E {
            example: ["[0.0, 1.0]" => "[N] = [1.0, 1.543081]"],
            cpu: [f32 | f64 => through_f64!(|x| x.cosh())],
            cuda: ["cosh(x)"],
            gradient: |x, _, g| g.times(x.sinh()),
        }

        /// The hyperbolic tangent.
        Tanh tanh(Float) -> E {
            example: ["[0.0, 1.0]" => "[N] = [0.0, 0.761594]"],
            cpu: [f32 => activation!(3, |x| math::tanh(x)), f64 => through_f64!(|x| x.tanh())],
            cuda: ["tanh(x)"],
            gradient: |_, y, g| g.times(1.0 - y.square()),
        }

        /// The error function.
        Erf erf(Float) -> E {
            example: ["[0.0, 1.0]" => "[N] = [0.0, 0.842701]"],
            cpu: [f32 => vectors!(3, |x| math::erf(x)), f64 => through_f64!(|x| libm::erf(x))],
            cuda: ["erf(x)"],
            gradient: |x, _, g| g.times((-x.square()).exp() * consts::FRAC_2_SQRT_PI),
        }

        /// `1 / (1 + exp(-x))`.
        Sigmoid sigmoid(Float) -> E {
            example: ["[0.0, 1.0]" => "[N] = [0.5, 0.731059]"],
            cpu: [f32 => activation!(3, |x| math::sigmoid(x)), f64 => through_f64!(|x| scalar::sigmoid(x))],
            cuda: ["V(1) / (V(1) + exp(-x))"],
            gradient: |_, y, g| g.times(y * (1.0 - y)),
        }

        /// The exact GELU, `x * (1 + erf(x / sqrt(2))) / 2`.
        Gelu gelu(Float) -> E {
            example: ["[-1.0, 1.0]" => "[N] = [-0.158655, 0.841345]"],
            cpu: [
                f32 => activation!(3, |x| math::gelu(x)),
                f64 => through_f64!(|x| scalar::gated(x, 0.5 * libm::erfc(-x * consts::FRAC_1_SQRT_2))),
            ],
            cuda: ["op_mul_unless_zero(normal_below(x), x)"],
            // Here and in the next two, a bell curve that has fallen to 0 outweighs an `x` that has grown to infinity.
            gradient: |x, _, g| {
                let below = (x * consts::FRAC_1_SQRT_2).erf() * 0.5 + 0.5;
                let density = (x.square() * -0.5).exp() * (0.5 * consts::FRAC_2_SQRT_PI * consts::FRAC_1_SQRT_2);
                g.times(below + density.times(x))
            },
        }

        /// The approximation of GELU by `tanh`, which GPT-2 uses.
        GeluTanh gelu_tanh(Float) -> E {
            example: ["[-1.0, 1.0]" => "[N] = [-0.158808, 0.841192]"],
            cpu: [
                f32 => activation!(3, |x| math::gelu_tanh(x)),
                f64 => through_f64!(|x| scalar::gated(x, scalar::sigmoid(x * (math::GELU_TANH[0] + math::GELU_TANH[1] * x * x)))),
            ],
            cuda: ["op_mul_unless_zero(op_sigmoid(V(1.59576912160573071176) * (x + V(0.044715) * x * x * x)), x)"],
            gradient: |x, _, g| {
                // The function is `x * sigmoid(u)`, where `u` is twice the argument of the tanh.
                let (square, scale, cubic) = (x.square(), 2.0 * consts::FRAC_2_SQRT_PI * consts::FRAC_1_SQRT_2, 0.044715);
                let gate = (x * (square * (scale * cubic) + scale)).sigmoid();
                g.times(gate + (gate * (1.0 - gate)).times(x * (square * (3.0 * scale * cubic) + scale)))
            },
        }

        /// `x * sigmoid(x)`.
        Silu silu(Float) -> E {
            example: ["[-1.0, 1.0]" => "[N] = [-0.268941, 0.731059]"],
            cpu: [
                f32 => activation!(3, |x| math::silu(x)),
                f64 => through_f64!(|x| scalar::gated(x, scalar::sigmoid(x))),
            ],
            cuda: ["op_mul_unless_zero(op_sigmoid(x), x)"],
            gradient: |x, _, g| {
                let gate = x.sigmoid();
                g.times(gate + (gate * (1.0 - gate)).times(x))
            },
        }

        /// `ln(1 + exp(x))`, without overflow.
        Softplus softplus(Float) -> E {
            example: ["[1.0, 100.0]" => "[N] = [1.313262, 100.0]"],
            cpu: [
                f32 => vectors!(6, |x| math::softplus(x)),
                f64 => through_f64!(|x| x.max(0.0) + (-x.abs()).exp().ln_1p()),
            ],
            cuda: ["op_relu(x) + log1p(exp(-fabs(x)))"],
            gradient: |x, _, g| g.times(x.sigmoid()),
        }

        /// Whether each element is NaN.
        #[doc(alias = "isnan")]
        IsNan is_nan(Element) -> bool {
            example: ["[1.0, f32::NAN]" => "[N; bool] = [false, true]"],
            cpu: [f32 | f64 | i64 | u8 => elements!(4, |x| Number::is_nan(x))],
            cuda: ["x != x"],
        }

        /// Whether each element is neither NaN nor infinite.
        #[doc(alias = "isfinite")]
        IsFinite is_finite(Element) -> bool {
            example: ["[1.0, f32::INFINITY]" => "[N; bool] = [true, false]"],
            cpu: [f32 | f64 | i64 | u8 => elements!(4, |x| x.minus(x) == E::ZERO)],
            cuda: ["fabs(x) < greatest<V>()", "true"],
        }

        /// The power of two that brings the magnitude into `1..2`, or the nearest one that is normal. Scaling by it is
        /// exact, and keeps squares within range.
        UnitScale unit_scale(Float) -> E {
            example: [],
            cpu: [f32 | f64 => elements!(8, |x| unit_scale(x))],
            cuda: ["unit_scale(x)"],
            gradient: |_, _, g| g.constant(0.0),
        }
    } };
}
