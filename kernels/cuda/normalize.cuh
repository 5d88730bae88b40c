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

// Adding 0 would turn -0 into 0, so that is what stands for an absent bias.
constexpr f32 NO_GAIN = 1, NO_BIAS = -0.0f;

// Pack `i` of some weights that start at the tile's origin, or `neutral` if they are absent.
template <bool WHOLE> INLINE Pack<T, W> pack_from(Weights line, bool is_present, const Tile& tile, int i, V neutral) {
  Pack<T, W> pack = pack_of(neutral);
  if (is_present) pack = WHOLE ? load_whole(line.first + i * tile.stride, CACHED) : tile.assemble(line, i, 0);
  return pack;
}

// If `WHOLE`, every pack is whole and aligned, in the output and in the weights.
template <bool WHOLE>
INLINE void write_scaled_as(const Tile& tile, Line<T> line, Caching caching, const Held& held, V mean, V scale, Weights gain,
                            Weights bias) {
  FOR_EACH(i, HELD) {
    if (!tile.has(i)) continue;
    const Pack<T, W> factors = pack_from<WHOLE>(gain.from(tile.origin), gain.first, tile, i, NO_GAIN);
    const Pack<T, W> terms = pack_from<WHOLE>(bias.from(tile.origin), bias.first, tile, i, NO_BIAS);
    Values<V, W> values;
    FOR_EACH(k, W) values.at[k] = fma((held.at(i, k) - mean) * scale, widen(factors[k]), widen(terms[k]));
    if (WHOLE) store_whole(line.first + i * tile.stride, narrow_all<T>(values), caching);
    else tile.write_pack(line, i, values, caching);
  }
}

INLINE void write_scaled(const Tile& tile, Line<T> out, Caching caching, const Held& held, V mean, V scale, Weights gain,
                         Weights bias) {
  const Line<T> line = out.from(tile.origin);
  const auto suits = [&](Weights weights) { return !weights.first || weights.from(tile.origin).is_aligned(); };
  if (line.is_aligned() && suits(gain) && suits(bias) && !tile.is_ragged())
    write_scaled_as<true>(tile, line, caching, held, mean, scale, gain, bias);
  else
    write_scaled_as<false>(tile, line, caching, held, mean, scale, gain, bias);
}
