// The steps that the two kernels for layer norm and RMS norm share.
#pragma once
#include "rows.cuh"

// A gain or a bias. It is absent if `first` is null.
using Weights = Line<const T>;

INLINE V sum_of(const Tile& tile, Held& held) {
  V sum = 0;
  tile.for_each(held, [&](V x) { sum += x; });
  return sum;
}

// Subtracts `mean` from each value, and returns the sum of their squares.
INLINE V centre_on(const Tile& tile, Held& held, V mean) {
  V squares = 0;
  tile.refill(held, mean);
  tile.for_each(held, [&](V& x) {
    x -= mean;
    squares = fma(x, x, squares);
  });
  return squares;
}

INLINE void write_scaled(const Tile& tile, Line<T> out, const Held& centred, V scale, Weights gain, Weights bias) {
  const Weights gains = gain.from(tile.origin), biases = bias.from(tile.origin);
  tile.write(out, [&](int i) {
    Pack<T, W> factors = {}, terms = {};
    if (gain.first) factors = tile.read_pack(gains, i);
    if (bias.first) terms = tile.read_pack(biases, i);
    Values<V, W> values;
    FOR_EACH(k, W) values.at[k] = centred.packs[i].at[k] * scale;
    if (gain.first) FOR_EACH(k, W) values.at[k] *= widen(factors[k]);
    if (bias.first) FOR_EACH(k, W) values.at[k] += widen(terms[k]);
    return values;
  });
}
