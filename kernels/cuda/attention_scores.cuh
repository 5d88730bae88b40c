// The settings of fused attention that change a tile of scores or weights. Each costs nothing unless its flag is set.
#pragma once
#include "attention.cuh"
#include "dropout.cuh"

constexpr bool ADJUSTS = IS_CAPPED || HAS_BIAS;
constexpr f32 LOG2_E = 1.44269504088896340736;

// A bit for each of a thread's sums.
using Flags = u32;
static_assert(STEP / 2 <= 32);

struct Scoring {
  f64 scale, cap;
  Dropout dropout;

  // Turns the products of one tile into scores in units of ln 2. `bends` gets the slopes of the cap.
  INLINE void adjust(Sums<STEP>& sums, Sums<STEP>& bends, const Sight& sight, const Task& task, int column) const {
    const f32 inner = scale / cap, outer = in_units_of_ln_2(IS_CAPPED ? cap : scale);
    FOR_EACH(n, STEP / 8) FOR_EACH(i, 4) {
      f32 level = sums.at[n][i], term = 0;
      if constexpr (IS_CAPPED) {
        level = tanh(level * inner);
        bends.at[n][i] = (1 - level) * (1 + level);
      }
      if constexpr (HAS_BIAS) {
        const f32 bias = sight.bias_at(task.at, task.first_row + own_row(i / 2), column + 8 * n + own_column() + i % 2);
        term = bias * LOG2_E;
        // The least finite bias must not become one that hides.
        if (term == least<f32>() && bias != least<f32>()) term = __uint_as_float(0xff7fffff);
      }
      sums.at[n][i] = fma(level, outer, term);
    }
  }

  INLINE Flags kept(const Task& task, int column) const {
    const Draws draws = dropout.of(task.matrix);
    Flags flags = 0;
    FOR_EACH(n, STEP / 8) FOR_EACH(i, 4) {
      const int row = task.first_row + own_row(i / 2), other = column + 8 * n + own_column() + i % 2;
      flags |= Flags(OWNS_KEYS ? draws.keeps(other, row) : draws.keeps(row, other)) << (4 * n + i);
    }
    return flags;
  }

  INLINE f32 gain() const { return DROPS ? f32(dropout.gain) : 1; }
};

// Each sum times `gain` where it is kept, and times zero elsewhere. So a NaN stays one, and is still noticed.
INLINE Sums<STEP> thinned(Sums<STEP> sums, Flags kept, f32 gain) {
  if constexpr (DROPS) FOR_EACH(n, STEP / 8) FOR_EACH(i, 4) sums.at[n][i] *= kept >> (4 * n + i) & 1 ? gain : 0;
  return sums;
}
