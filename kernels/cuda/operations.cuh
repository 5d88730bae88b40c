// The element-wise operations. "functions.cuh" is written from their records, and has each as `op_` and its name.
// What takes more than an expression is here.
#pragma once
#include "elements.cuh"

// 2^x in one instruction, within 2 ULP. Results too small to be normal are 0.
INLINE f32 quick_exp2(f32 x) {
  f32 power;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x));
  return power;
}

// Negates the exponent, which is first kept to those whose powers are normal both ways.
INLINE f32 unit_scale(f32 x) {
  const u32 exponent = __float_as_uint(x) >> 23 & 0xff;
  return __uint_as_float((254 - (exponent < 1 ? 1 : smaller(exponent, 253u))) << 23);
}
INLINE f64 unit_scale(f64 x) {
  const i64 exponent = __double_as_longlong(x) >> 52 & 0x7ff;
  return __longlong_as_double((2046 - (exponent < 1 ? 1 : smaller<i64>(exponent, 2045))) << 52);
}

// The normal distribution function. erfc keeps its precision in the left tail, where 1 + erf cancels.
INLINE f64 normal_below(f64 x) { return 0.5 * erfc(x * -0.70710678118654752440); }
// The CPU's recipe, with `TAIL` from src/cpu/math.rs. With erfc, arithmetic would bound a chain, not memory.
INLINE f32 normal_below(f32 x) {
  const f32 a = fabs(x);
  f32 power = fma(-9.401169e-7f, a, 1.6262042e-5f);
  power = fma(fma(fma(power, a, -7.619242e-5f), a, -3.9767986e-4f), a, 0.0073890965f);
  power = fma(fma(fma(fma(power, a, -0.05270388f), a, -0.4591486f), a, -1.1511106f), a, -1.0f);
  const f32 tail = a < 6 ? quick_exp2(power) : 0;
  return x < 0 ? tail : 1 - tail;
}

// tanh(softplus(x)), by the CPU's recipe.
template <class V> INLINE V mish_gate(V x) {
  const V power = exp(x > V(20) ? V(20) : x), grown = power * (power + V(2));
  return grown / (grown + V(2));
}

// Integers go through u64, here and in the records, because signed overflow is undefined.
template <class V> INLINE V whole_power(V a, V b) {
  if (is_signed<V> && V(0) > b && a != V(1) && a != V(-1)) return V(0);
  u64 result = 1;
  for (u64 base = u64(a), bits = u64(b); bits; bits >>= 1, base *= base)
    if (bits & 1) result *= base;
  return V(result);
}

template <class V> INLINE V whole_quotient(V a, V b, u64* status) {
  if (b == V(0)) return fail(status, 0), V(0);
  return is_signed<V> && b == V(-1) ? V(0 - u64(a)) : V(a / b);
}

template <class V> INLINE V whole_remainder(V a, V b, u64* status) {
  if (b == V(0)) return fail(status, 0), V(0);
  return is_signed<V> && b == V(-1) ? V(0) : V(a % b);
}

#include "functions.cuh"

// The ways to fold. A mean is a sum that the kernel divides.
#define FOLD(Name, name, start)                                                   \
  struct Name {                                                                   \
    template <class V> static INLINE V identity() { return start; }               \
    template <class V> INLINE V operator()(V a, V b) const { return op_##name(a, b); } \
  };
FOLD(Sum, add, V(0)) FOLD(Mean, add, V(0))
FOLD(Prod, mul, V(1)) FOLD(Max, maximum, least<V>()) FOLD(Min, minimum, greatest<V>())
