// Which weights of attention are kept: `WeightDropout` in src/ops/weighting.rs, bit for bit.
#pragma once
#include "elements.cuh"

// The draws of one matrix of weights.
struct Draws {
  u32 first_query, first_key, threshold;

  static INLINE u32 hash(u32 word) {
    word = (word ^ word >> 16) * 0x85EBCA6Bu;
    word = (word ^ word >> 13) * 0xC2B2AE35u;
    return word ^ word >> 16;
  }

  INLINE bool keeps(u32 query, u32 key) const { return hash(hash(first_query + query) + hash(first_key + key)) >= threshold; }
};

struct Dropout {
  u64 seed, threshold;
  f64 gain;
  u64 first, gaps[2][2];

  INLINE Draws of(u64 matrix) const {
    u64 at = first + matrix;
    for (int axis = 0; axis < 2; axis++) {
      if (gaps[axis][1] > 0) at += matrix / gaps[axis][0] * gaps[axis][1];
    }
    u64 bits = seed + at * 0x9E3779B97F4A7C15ull;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ull;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBull;
    bits ^= bits >> 31;
    return {u32(bits), u32(bits >> 32), u32(threshold)};
  }
};
