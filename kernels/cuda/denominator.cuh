// What fused attention keeps of each softmax.
#pragma once
#include "elements.cuh"

// `sum` times 2 to the power of `top`. One logarithm would lose `sum` beside a huge `top`.
struct __align__(8) Denominator {
  f32 top, sum;
};

// A score of more than this, in units of ln 2, has too few bits after the point to share a number with a small one.
constexpr f32 LARGE = 1 << 16;
