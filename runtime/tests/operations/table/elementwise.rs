//! Element-wise functions.

use super::*;

records! {
    RECORDS:
    "neg" number (x: [A, B]) => tensor!(-x);
    "not" bool (x: [A, B]) => tensor!(!x);
    "abs" number (x: [A, B]) => x.abs();
    "sign" number (x: [A, B]) => x.sign();
    "square" number (x: [A, B]) => x.square();
    "relu" number (x: [A, B]) => x.relu();
    "floor" number (x: [A, B]) => x.floor();
    "ceil" number (x: [A, B]) => x.ceil();
    "round" number (x: [A, B]) => x.round();
    "recip" float (x: [A, B]) => x.recip();
    "sqrt" float (x: [A, B]) => x.sqrt();
    "rsqrt" float (x: [A, B]) => x.rsqrt();
    "exp" float (x: [A, B]) => x.exp();
    "exp_m1" float (x: [A, B]) => x.exp_m1();
    "ln" float (x: [A, B]) => x.ln();
    "ln_1p" float (x: [A, B]) => x.ln_1p();
    "log2" float (x: [A, B]) => x.log2();
    "sin" float (x: [A, B]) => x.sin();
    "cos" float (x: [A, B]) => x.cos();
    "tan" float (x: [A, B]) => x.tan();
    "asin" float (x: [A, B]) => x.asin();
    "acos" float (x: [A, B]) => x.acos();
    "atan" float (x: [A, B]) => x.atan();
    "sinh" float (x: [A, B]) => x.sinh();
    "cosh" float (x: [A, B]) => x.cosh();
    "tanh" float (x: [A, B]) => x.tanh();
    "erf" float (x: [A, B]) => x.erf();
    "sigmoid" float (x: [A, B]) => x.sigmoid();
    "gelu" float (x: [A, B]) => x.gelu();
    "gelu_tanh" float (x: [A, B]) => x.gelu_tanh();
    "silu" float (x: [A, B]) => x.silu();
    "softplus" float (x: [A, B]) => x.softplus();
    "is_nan" any (x: [A, B]) => x.is_nan();
    "is_finite" any (x: [A, B]) => x.is_finite();
    "clamp" number (x: [A, B]) => x.clamp(E::of(-1.0), E::of(2.0));
    "clamp/tensors" any (x: [A, B, D], low: [B], high: [D]) => tensor!(x.clamp(low, high));
    "cast/f64" any (x: [A, B]) => x.cast::<f64>();
    "cast/i32" float (x: [A, B]) => x.cast::<i32>();
    "cast/bool" any (x: [A, B]) => x.cast::<bool>();
    "add" number (x: [A, B, D], y: [D, A]) => tensor!(x + y);
    "sub" number (x: [A, B, D], y: [D, A]) => tensor!(x - y);
    "mul" number (x: [A, B, D], y: [D, A]) => tensor!(x * y);
    "div" number (x: [A, B, D], y: [D, A]) => tensor!(x / y);
    "rem" number (x: [A, B], y: [B]) => tensor!(x % y);
    "remainder" number (x: [A, B], y: [B]) => tensor!(x.remainder(y));
    "atan2" float (x: [A, B, D], y: [D, A]) => tensor!(x.atan2(y));
    "minimum" any (x: [A, B, D], y: [D, A]) => tensor!(x.minimum(y));
    "maximum" any (x: [A, B, D], y: [D, A]) => tensor!(x.maximum(y));
    "lt" any (x: [A, B, D], y: [D, A]) => tensor!(x < y);
    "le" any (x: [A, B, D], y: [D, A]) => tensor!(x <= y);
    "gt" any (x: [A, B, D], y: [D, A]) => tensor!(x > y);
    "ge" any (x: [A, B, D], y: [D, A]) => tensor!(x >= y);
    "eq" any (x: [A, B, D], y: [D, A]) => tensor!(x == y);
    "ne" any (x: [A, B, D], y: [D, A]) => tensor!(x != y);
    "and" bool (x: [A, B, D], y: [D, A]) => tensor!(x & y);
    "or" bool (x: [A, B, D], y: [D, A]) => tensor!(x | y);
    "xor" bool (x: [A, B, D], y: [D, A]) => tensor!(x ^ y);
    "pow" float (x: [A, B], y: [B]) => tensor!(x.pow(y));
    "pow/number" number (x: [A, B]) => x.pow(E::of(3.0));
    "if_else" any (mask: [A, B; bool], x: [A, B], y: [B]) => tensor!(mask.if_else(x, y));
    "mul/chain" float (x: [A, B], gain: [B], shift: [A]) => tensor!(((x * gain + shift).gelu() * x).mean(B));
}
