// The steps that the kernels for layer norm and RMS norm share.
#pragma once
#include "rows.cuh"

// A gain or a bias. It is absent if `first` is null.
using Weights = Line<const T>;

INLINE V sum_of(const Tile& tile, const Held& held) {
  V sum = 0;
  tile.for_each(held, [&](V x) { sum += x; });
  return sum;
}

// The sum of the squared distances from `mean`.
INLINE V squares_of(const Tile& tile, const Held& held, V mean) {
  V squares = 0;
  const auto add = [&](V x) { squares = fma(x - mean, x - mean, squares); };
  if (!tile.is_ragged()) tile.for_each(held, add);
  else FOR_EACH(i, HELD) FOR_EACH(k, W) add(tile.has(i, k) ? held.at(i, k) : mean);
  return squares;
}

// What is taken from a row's elements, and what they are then multiplied by.
struct Scaling {
  V mean, scale;
};

// For a row that is one tile. The whole block must call this.
INLINE Scaling scaling_of(const Rows& rows, const Tile& tile, const Held& held, bool centre, f64 eps) {
  const V mean = centre ? rows.team.reduce(sum_of(tile, held), Sum()) / V(rows.len) : V(0);
  const V squares = rows.team.reduce(squares_of(tile, held, mean), Sum());
  return {mean, rsqrt(squares / V(rows.len) + V(eps))};
}

// A tile of some weights, or of `neutral` if they are absent.
INLINE Held held_of(Weights weights, const Tile& tile, V neutral) {
  if (weights.first) return tile.read(weights, 0);
  Held held;
  FOR_EACH(i, HELD) held.packs[i] = pack_of(neutral);
  return held;
}

INLINE void write_scaled(const Tile& tile, Line<T> out, Caching caching, const Held& held, V mean, V scale, Weights gain,
                         Weights bias) {
  // Adding 0 would turn -0 into 0.
  const Held factors = held_of(gain, tile, 1), terms = held_of(bias, tile, -0.0);
  tile.write(out, caching, [&](int i, int k) { return fma((held.at(i, k) - mean) * scale, factors.at(i, k), terms.at(i, k)); });
}
