// The steps that the two kernels for layer norm and RMS norm share.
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

// Pack `i` of some weights, or `neutral` if they are absent.
INLINE Pack<T, W> pack_from(Weights weights, const Tile& tile, int i, V neutral) {
  if (!weights.first) return pack_of(neutral);
  const Weights line = weights.from(tile.origin);
  if (line.is_aligned() && tile.has_all(i)) return load_whole(line.first + i * tile.stride, CACHED);
  return tile.assemble(line, i, 0);
}

INLINE void write_scaled(const Tile& tile, Line<T> out, Caching caching, const Held& held, V mean, V scale, Weights gain,
                         Weights bias) {
  const Line<T> line = out.from(tile.origin);
  FOR_EACH(i, HELD) {
    if (!tile.has(i)) continue;
    // Adding 0 would turn -0 into 0.
    const Pack<T, W> factors = pack_from(gain, tile, i, 1), terms = pack_from(bias, tile, i, -0.0);
    Values<V, W> values;
    FOR_EACH(k, W) values.at[k] = fma((held.at(i, k) - mean) * scale, widen(factors[k]), widen(terms[k]));
    tile.write_pack(line, i, values, caching);
  }
}
