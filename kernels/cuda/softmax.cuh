// The arithmetic that the two softmax kernels share.
#pragma once
#include "rows.cuh"

// For x <= 0. The product adds as much error as the subtraction that gave `x` has already.
INLINE V decay(V x) {
  if constexpr (same<V, f32>) return quick_exp2(x * V(1.44269504088896340736));
  else return exp(x);
}

// This passes over a NaN, which spreads through the sum instead.
struct Greater {
  INLINE V operator()(V a, V b) const { return fmax(a, b); }
};

// A row that is all -inf would give inf - inf and 0 / 0.
INLINE V shift_for(V top) { return top == least<V>() ? V(0) : top; }
// An element of +inf is level with a shift of +inf.
INLINE V shifted(V x, V shift) { return x == shift ? V(0) : x - shift; }
INLINE V scale_for(V sum, bool is_log) { return sum == 0 ? V(0) : is_log ? log(sum) : V(1) / sum; }
