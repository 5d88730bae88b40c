//! The functions of two elements of one type.

/// Calls a macro with any tokens that follow its name, and then the record of each function of two elements of one type.
#[macro_export]
macro_rules! binary_functions {
    ($($then:ident)::+ $(, $($first:tt)*)?) => { $($then)::+! { $($($first)*)?
        /// `a + b`. Integers wrap.
        Add add(Arithmetic) -> E {
            example: [],
            cpu: [f32 | f64 => light!(1, |a, b| a + b), i64 | i32 | u8 => arrays!(|a, b| a.plus(b))],
            cuda: ["a + b", "u64(a) + u64(b)"],
            gradient: |_, _, _, g| [g, g],
        }

        /// `a - b`. Integers wrap.
        Sub sub(Arithmetic) -> E {
            example: [],
            cpu: [f32 | f64 => light!(1, |a, b| a - b), i64 | i32 | u8 => arrays!(|a, b| a.minus(b))],
            cuda: ["a - b", "u64(a) - u64(b)"],
            gradient: |_, _, _, g| [g, -g],
        }

        /// `a * b`. Integers wrap.
        Mul mul(Arithmetic) -> E {
            example: [],
            cpu: [f32 | f64 => light!(1, |a, b| a * b), i64 | i32 | u8 => arrays!(|a, b| a.times(b))],
            cuda: ["a * b", "u64(a) * u64(b)"],
            gradient: |a, b, _, g| [g.times(b), g.times(a)],
        }

        /// `a / b`. Integers truncate.
        Div div(Arithmetic) -> E {
            example: [],
            cpu: [f32 | f64 => light!(2, |a, b| a / b), i64 | i32 | u8 => dividing!(/)],
            cuda: ["a / b", "whole_quotient(a, b, status)"],
            gradient: |_, b, y, g| [g.over(b), -g.over(b).times(y)],
        }

        /// `a % b`, which has the sign of `a`.
        Rem rem(Arithmetic) -> E {
            example: [],
            cpu: [
                f32 | f64 => vectors!(3, |a, b| math::or_else(math::rem(a, b), [a, b], |a, b| a % b)),
                i64 | i32 | u8 => dividing!(%),
            ],
            cuda: ["fmod(a, b)", "whole_remainder(a, b, status)"],
            // The quotient comes from the remainder, so that the two agree. By zero it is infinite, though that is NaN.
            gradient: |a, b, y, g| [g, -g.times(((a - y.zero_where(b.eq(0.0))) / b).round())],
        }

        /// A product that is 0 if `a` is, even if `b` is infinite or NaN.
        MulUnlessZero mul_unless_zero(Float) -> E {
            example: [],
            cpu: [f32 | f64 => light!(1, |a, b| a.unless_zero(a * b))],
            cuda: ["a == V(0) ? V(0) : a * b"],
            // Here and in the next, what an `a` of 0 leaves out stays out, even if its gradient is infinite.
            gradient: |a, b, _, g| [g.times(b), g.times(a).zero_where(a.eq(0.0) & !g.is_finite())],
        }

        /// A quotient that is 0 if `a` is, even if `b` is 0 or NaN.
        DivUnlessZero div_unless_zero(Float) -> E {
            example: [],
            cpu: [f32 | f64 => light!(2, |a, b| a.unless_zero(a / b))],
            cuda: ["a == V(0) ? V(0) : a / b"],
            gradient: |a, b, y, g| [g.over(b), -g.times(y.over(b)).zero_where(a.eq(0.0) & !g.is_finite())],
        }

        /// Raises to a power. Inside [`tensor!`](crate::tensor) the base may be a plain number: `2.0.pow(x)`.
        #[doc(alias = "powf", alias = "powi")]
        Pow pow(Arithmetic) -> E {
            example: ["[2.0, 3.0]", "3.0" => "[N] = [8.0, 27.0]"],
            cpu: [
                f32 | f64 => vectors!(12, |a, b| math::or_else(math::pow(a, b), [a, b], f64::powf)),
                i64 | i32 | u8 => elements!(20, |a, b| math::whole_power(a.into(), b.into()) as E),
            ],
            cuda: ["pow(a, b)", "whole_power(a, b)"],
            gradient: |a, b, y, g| {
                let by_base = match b.as_constant() {
                    Some(0.0) => g.constant(0.0),
                    Some(1.0) => g,
                    Some(2.0) => g.times(a + a),
                    Some(power) => g.times(a.pow(power - 1.0) * b),
                    None => {
                        let lower = a.pow(b - 1.0);
                        g.times(lower.times(b)).zero_where(b.eq(0.0) & !lower.is_finite())
                    }
                };
                [by_base, g.times(y.times(a.ln()).zero_where(a.eq(0.0) & b.ge(0.0)))]
            },
        }

        /// The angle of the point `(other, self)`, in radians.
        Atan2 atan2(Float) -> E {
            example: ["[0.0, 1.0]", "-2.0" => "[N] = [3.141593, 2.677945]"],
            cpu: [f32 | f64 => vectors!(5, |a, b| math::or_else(math::atan2(a, b), [a, b], f64::atan2))],
            cuda: ["atan2(a, b)"],
            gradient: |a, b, _, g| {
                // b / (a² + b²) and -a / (a² + b²), scaled so that no square overflows. They are 0 at the origin.
                let size = a.abs().maximum(b.abs());
                let (scale, is_flat) = (size.unit_scale(), size.eq(0.0) | size.eq(f64::INFINITY));
                let (a, b) = (a * scale, b * scale);
                let [by_a, by_b] = [b, a].map(|other| (other / (a.square() + b.square()) * scale).zero_where(is_flat));
                [g.times(by_a), -g.times(by_b)]
            },
        }

        /// The element if it is positive, and otherwise its product with `other`, the slope. PyTorch's default is 0.01.
        /// With a tensor of slopes that is learnt, this is a PReLU.
        #[doc(alias = "prelu")]
        LeakyRelu leaky_relu(Float) -> E {
            example: ["[-2.0, 3.0]", "0.1" => "[N] = [-0.2, 3.0]"],
            cpu: [f32 | f64 => light!(1, |a, b| a.if_less(a.of(0.0), b.unless_zero(a * b), a))],
            cuda: ["a < V(0) ? op_mul_unless_zero(b, a) : a"],
            gradient: |a, b, _, g| [a.gt(0.0).if_else(g, g.times(b)), g.times(a).zero_where(a.gt(0.0))],
        }

        /// The element `x` if it is positive, and otherwise `other * (exp(x) - 1)`. PyTorch calls that factor `alpha`,
        /// and its default is 1.
        Elu elu(Float) -> E {
            example: ["[-1.0, 3.0]", "1.0" => "[N] = [-0.632121, 3.0]"],
            cpu: [f32 | f64 => vectors!(3, |a, b| math::elu(a, b))],
            cuda: ["a < V(0) ? b * expm1(a) : a"],
            gradient: |a, b, _, g| {
                [a.gt(0.0).if_else(g, g.times(a.exp() * b)), g.times(a.exp_m1()).zero_where(a.gt(0.0))]
            },
        }

        /// The smaller of two values. NaN propagates.
        Min minimum(Element) -> E {
            example: ["[1.0, 3.0]", "2.0" => "[N] = [1.0, 2.0]"],
            cpu: [f32 | f64 => light!(1, |a, b| a.minimum(b)), i64 | i32 | u8 => arrays!(|a, b| a.min(b))],
            cuda: ["a < b || a != a ? a : b"],
            gradient: |a, b, _, g| {
                let share = a.eq(b).if_else(g * 0.5, g);
                [share.zero_where(a.gt(b)), share.zero_where(b.gt(a))]
            },
        }

        /// The larger of two values. NaN propagates.
        Max maximum(Element) -> E {
            example: ["[1.0, 3.0]", "2.0" => "[N] = [2.0, 3.0]"],
            cpu: [f32 | f64 => light!(1, |a, b| a.maximum(b)), i64 | i32 | u8 => arrays!(|a, b| a.max(b))],
            cuda: ["a > b || a != a ? a : b"],
            gradient: |a, b, _, g| {
                let share = a.eq(b).if_else(g * 0.5, g);
                [share.zero_where(a.lt(b)), share.zero_where(b.lt(a))]
            },
        }

        /// A mask of where `self < other`, which is its spelling inside [`tensor!`](crate::tensor).
        Lt lt(Element) -> bool {
            example: ["[1.0, 2.0, 3.0]", "2.0" => "[N; bool] = [true, false, false]"],
            cpu: [f32 | f64 | i64 | i32 | u8 => arrays!(|a, b| a < b)],
            cuda: ["a < b"],
        }

        /// A mask of where `self <= other`, which is its spelling inside [`tensor!`](crate::tensor).
        Le le(Element) -> bool {
            example: ["[1.0, 2.0, 3.0]", "2.0" => "[N; bool] = [true, true, false]"],
            cpu: [f32 | f64 | i64 | i32 | u8 => arrays!(|a, b| a <= b)],
            cuda: ["a <= b"],
        }

        /// A mask of where `self > other`, which is its spelling inside [`tensor!`](crate::tensor).
        Gt gt(Element) -> bool {
            example: ["[1.0, 2.0, 3.0]", "2.0" => "[N; bool] = [false, false, true]"],
            cpu: [f32 | f64 | i64 | i32 | u8 => reversed!(Lt)],
            cuda: ["a > b"],
        }

        /// A mask of where `self >= other`, which is its spelling inside [`tensor!`](crate::tensor).
        Ge ge(Element) -> bool {
            example: ["[1.0, 2.0, 3.0]", "2.0" => "[N; bool] = [false, true, true]"],
            cpu: [f32 | f64 | i64 | i32 | u8 => reversed!(Le)],
            cuda: ["a >= b"],
        }

        /// A mask of where `self == other`, which is its spelling inside [`tensor!`](crate::tensor).
        Eq eq(Element) -> bool {
            example: ["[1.0, 2.0, 3.0]", "2.0" => "[N; bool] = [false, true, false]"],
            cpu: [f32 | f64 | i64 | i32 | u8 => arrays!(|a, b| a == b)],
            cuda: ["a == b"],
        }

        /// A mask of where `self != other`, which is its spelling inside [`tensor!`](crate::tensor).
        Ne ne(Element) -> bool {
            example: ["[1.0, 2.0, 3.0]", "2.0" => "[N; bool] = [true, false, true]"],
            cpu: [f32 | f64 | i64 | i32 | u8 => arrays!(|a, b| a != b)],
            cuda: ["a != b"],
        }

        /// `a & b`.
        And and(Bits) -> E {
            example: [],
            cpu: [i64 | i32 | u8 => arrays!(|a, b| a & b)],
            cuda: ["a & b"],
        }

        /// `a | b`.
        Or or(Bits) -> E {
            example: [],
            cpu: [i64 | i32 | u8 => arrays!(|a, b| a | b)],
            cuda: ["a | b"],
        }

        /// `a ^ b`.
        Xor xor(Bits) -> E {
            example: [],
            cpu: [i64 | i32 | u8 => arrays!(|a, b| a ^ b)],
            cuda: ["a ^ b"],
        }

        /// `a << b`. A count that is negative, or not below the type's width, shifts every bit out.
        Shl shl(Integral) -> E {
            example: [],
            cpu: [i64 | i32 | u8 => arrays!(|a, b| if (0..E::BITS as E).contains(&b) { a << b } else { 0 })],
            cuda: ["u64(b) < 8 * sizeof(V) ? u64(a) << b : 0"],
        }

        /// `a >> b`, which copies the sign bit. Such a count shifts every bit out here too.
        Shr shr(Integral) -> E {
            example: [],
            cpu: [
                i64 | i32 => arrays!(|a, b| a >> b.cast_unsigned().min((E::BITS as E - 1).cast_unsigned())),
                // A mask, since the compiler makes no vectors of a branch here.
                u8 => arrays!(|a, b| (a >> (b & 7)) & u8::from(b < 8).wrapping_neg()),
            ],
            cuda: ["u64(b) < 8 * sizeof(V) ? a >> b : is_signed<V> && V(0) > a ? -1 : 0"],
        }
    } };
}
