// The element-wise operations. Each is `op_` and the name that the Rust enum gives it.
#pragma once
#include "elements.cuh"

#define UNARY(name) template <class V> INLINE V op_##name(V x)
#define BINARY(name) template <class V> INLINE V op_##name(V a, V b)
#define LIBRARY(name, function) UNARY(name) { return function(x); }
#define ROUNDING(name, function) \
  UNARY(name) { if constexpr (is_float<V>) return function(x); else return x; }
// Integers go through u64, because signed overflow is undefined.
#define WRAPPING(name, op) \
  BINARY(name) { if constexpr (is_float<V>) return a op b; else return V(u64(a) op u64(b)); }
#define BITWISE(name, op) BINARY(name) { return V(a op b); }
#define COMPARISON(name, op) template <class V> INLINE bool op_##name(V a, V b) { return a op b; }

WRAPPING(add, +) WRAPPING(sub, -) WRAPPING(mul, *)
BITWISE(and, &) BITWISE(or, |) BITWISE(xor, ^)
COMPARISON(lt, <) COMPARISON(le, <=) COMPARISON(gt, >) COMPARISON(ge, >=) COMPARISON(eq, ==) COMPARISON(ne, !=)
ROUNDING(floor, floor) ROUNDING(ceil, ceil) ROUNDING(round, rint)
LIBRARY(sqrt, sqrt) LIBRARY(rsqrt, rsqrt) LIBRARY(erf, erf)
LIBRARY(exp, exp) LIBRARY(exp_m1, expm1) LIBRARY(ln, log) LIBRARY(ln_1p, log1p)
LIBRARY(sin, sin) LIBRARY(cos, cos) LIBRARY(tan, tan)
LIBRARY(asin, asin) LIBRARY(acos, acos) LIBRARY(atan, atan)
LIBRARY(sinh, sinh) LIBRARY(cosh, cosh) LIBRARY(tanh, tanh)

// 2^x in one instruction, within 2 ULP. Results too small to be normal are 0.
INLINE f32 quick_exp2(f32 x) {
  f32 power;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x));
  return power;
}

template <class V> INLINE bool op_is_nan(V x) { return x != x; }

template <class V> INLINE bool op_is_finite(V x) {
  if constexpr (is_float<V>) return fabs(x) < greatest<V>();
  else return true;
}

BINARY(minimum) { return a < b || a != a ? a : b; }
BINARY(maximum) { return a > b || a != a ? a : b; }
BINARY(atan2) { return atan2(a, b); }
BINARY(mul_unless_zero) { return a == V(0) ? V(0) : a * b; }
BINARY(div_unless_zero) { return a == V(0) ? V(0) : a / b; }

// Negates the exponent, which is first kept to those whose powers are normal both ways.
INLINE f32 op_unit_scale(f32 x) {
  const u32 exponent = __float_as_uint(x) >> 23 & 0xff;
  return __uint_as_float((254 - (exponent < 1 ? 1 : smaller(exponent, 253u))) << 23);
}
INLINE f64 op_unit_scale(f64 x) {
  const i64 exponent = __double_as_longlong(x) >> 52 & 0x7ff;
  return __longlong_as_double((2046 - (exponent < 1 ? 1 : smaller<i64>(exponent, 2045))) << 52);
}

UNARY(neg) { if constexpr (is_float<V>) return -x; else return op_sub(V(0), x); }
UNARY(not) { if constexpr (same<V, bool>) return !x; else return V(~x); }
UNARY(abs) { if constexpr (is_float<V>) return fabs(x); else return x > V(0) ? x : is_signed<V> ? op_neg(x) : x; }
UNARY(sign) { return V((x > V(0)) - (V(0) > x)); }
UNARY(square) { return op_mul(x, x); }
UNARY(recip) { return V(1) / x; }
UNARY(relu) { return op_maximum(x, V(0)); }
UNARY(sigmoid) { return V(1) / (V(1) + exp(-x)); }
// The gates of -inf are 0, and so are its activations.
UNARY(silu) { return op_mul_unless_zero(op_sigmoid(x), x); }
UNARY(softplus) { return op_relu(x) + log1p(exp(-fabs(x))); }
// erfc and the sigmoid keep their precision in the left tail, where 1 + erf and 1 + tanh cancel.
UNARY(gelu) { return op_mul_unless_zero(V(0.5) * erfc(x * V(-0.70710678118654752440)), x); }
// The CPU's recipe, with `TAIL` from src/cpu/math.rs. With erfc, arithmetic would bound a chain, not memory.
INLINE f32 op_gelu(f32 x) {
  const f32 a = fabs(x);
  f32 power = fma(-9.401169e-7f, a, 1.6262042e-5f);
  power = fma(fma(fma(power, a, -7.619242e-5f), a, -3.9767986e-4f), a, 0.0073890965f);
  power = fma(fma(fma(fma(power, a, -0.05270388f), a, -0.4591486f), a, -1.1511106f), a, -1.0f);
  const f32 tail = a < 6 ? quick_exp2(power) : 0;
  return op_mul_unless_zero(x < 0 ? tail : 1 - tail, x);
}
UNARY(gelu_tanh) { return op_mul_unless_zero(op_sigmoid(V(1.59576912160573071176) * (x + V(0.044715) * x * x * x)), x); }

BINARY(pow) {
  if constexpr (is_float<V>) {
    return pow(a, b);
  } else {
    if (is_signed<V> && V(0) > b && op_abs(a) != V(1)) return V(0);
    u64 result = 1;
    for (u64 base = u64(a), bits = u64(b); bits; bits >>= 1, base *= base)
      if (bits & 1) result *= base;
    return V(result);
  }
}

template <class V> INLINE V op_div(V a, V b, u64* status) {
  if constexpr (!is_float<V>) {
    if (b == V(0)) return fail(status, 0), V(0);
    if (is_signed<V> && b == V(-1)) return op_neg(a);
  }
  return a / b;
}

template <class V> INLINE V op_rem(V a, V b, u64* status) {
  if constexpr (is_float<V>) {
    return fmod(a, b);
  } else {
    if (b == V(0)) return fail(status, 0), V(0);
    return is_signed<V> && b == V(-1) ? V(0) : V(a % b);
  }
}

// The ways to fold. A mean is a sum that the kernel divides.
#define FOLD(Name, name, start)                                                   \
  struct Name {                                                                   \
    template <class V> static INLINE V identity() { return start; }               \
    template <class V> INLINE V operator()(V a, V b) const { return op_##name(a, b); } \
  };
FOLD(Sum, add, V(0)) FOLD(Mean, add, V(0))
FOLD(Prod, mul, V(1)) FOLD(Max, maximum, least<V>()) FOLD(Min, minimum, greatest<V>())
