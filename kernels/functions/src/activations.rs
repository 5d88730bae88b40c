//! The activations of one element, which continue the list in `unary.rs`.

/// Calls a macro with the tokens that follow its name, and then the record of each of these functions.
#[doc(hidden)]
#[macro_export]
macro_rules! and_activations {
    ([$($then:ident)::+] $($earlier:tt)*) => { $($then)::+! { $($earlier)*
        /// `1 / (1 + exp(-x))`.
        Sigmoid sigmoid(Float) -> E {
            example: ["[0.0, 1.0]" => "[N] = [0.5, 0.731059]"],
            cpu: [f32 | f64 => framed!(3, |x| math::sigmoid(x))],
            cuda: ["V(1) / (V(1) + exp(-x))"],
            gradient: |_, y, g| g.times(y * (1.0 - y)),
        }

        /// The exact GELU, `x * (1 + erf(x / sqrt(2))) / 2`.
        Gelu gelu(Float) -> E {
            example: ["[-1.0, 1.0]" => "[N] = [-0.158655, 0.841345]"],
            cpu: [f32 | f64 => framed!(3, |x| math::gelu(x))],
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
            cpu: [f32 | f64 => framed!(3, |x| math::gelu_tanh(x))],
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
            cpu: [f32 | f64 => framed!(3, |x| math::silu(x))],
            cuda: ["op_mul_unless_zero(op_sigmoid(x), x)"],
            gradient: |x, _, g| {
                let gate = x.sigmoid();
                g.times(gate + (gate * (1.0 - gate)).times(x))
            },
        }

        /// `ln(1 + exp(x))`, without overflow.
        Softplus softplus(Float) -> E {
            example: ["[1.0, 100.0]" => "[N] = [1.313262, 100.0]"],
            cpu: [f32 | f64 => framed!(6, |x| math::softplus(x))],
            cuda: ["op_relu(x) + log1p(exp(-fabs(x)))"],
            gradient: |x, _, g| g.times(x.sigmoid()),
        }

        /// `x * tanh(softplus(x))`.
        Mish mish(Float) -> E {
            example: ["[-1.0, 1.0]" => "[N] = [-0.303401, 0.865098]"],
            cpu: [f32 | f64 => framed!(4, |x| math::mish(x))],
            cuda: ["op_mul_unless_zero(mish_gate(x), x)"],
            gradient: |x, _, g| {
                // With `off` as one less the sigmoid, the gate is (1 - off²) / (1 + off²). No step can overflow.
                let on = x.sigmoid();
                let off = 1.0 - on;
                let scale = (off.square() + 1.0).recip();
                g.times(scale * (on * (off + 1.0) + (on * off.square() * scale * 4.0).times(x)))
            },
        }

        /// `x * clamp(x + 3, 0, 6) / 6`, a cheap likeness of `silu`.
        #[doc(alias = "hardswish")]
        HardSwish hard_swish(Float) -> E {
            example: ["[-4.0, 1.5, 4.0]" => "[N] = [0.0, 1.125, 4.0]"],
            cpu: [f32 | f64 => light!(2, |x| math::hard_swish(x))],
            cuda: ["x <= V(-3) ? V(0) : x >= V(3) ? x : x * ((x + V(3)) * V(1.0 / 6))"],
            gradient: |x, _, g| x.ge(3.0).if_else(g, g.times(x * (1.0 / 3.0) + 0.5)).zero_where(x.le(-3.0)),
        }
    } };
}
