// The steps that the kernels for layer norm and RMS norm share.
#pragma once
#include "rows.cuh"

// A gain or a bias. It is absent if `first` is null.
using Weights = Line<const T>;

// `LEAST_MEAN_SQUARE` in src/ops/rows.rs.
constexpr V LEAST_MEAN_SQUARE = 1e-30;

// Layer norm counts from the median of a row's `origin_samples`: see src/ops/rows.rs. It is also the tiles' filler.
INLINE V origin_of(const Row& row, bool centre) {
  if (!centre || row.len == 0) return 0;
  const auto at = [&](i64 position) { return widen(*row.in.from(position).first); };
  const V a = at(row.len / 7), b = at(row.len / 2), c = at(row.len - 1 - row.len / 5);
  return fmax(smaller(fmax(a, b), c), smaller(a, b));
}

// A power of two that keeps the squares of elements up to `peak` within range, and `eps` beside them.
INLINE V shrink_for(V peak, f64 eps) { return op_unit_scale(fmax(peak, sqrt(V(eps)))); }

INLINE V peak_of(const Tile& tile, const Held& held, V origin) {
  V peak = fabs(origin);
  tile.for_each(held, [&](V x) { peak = fmax(peak, fabs(x)); });
  return peak;
}

// How a row's elements are normalised. `origin` and `mean` are in units that `shrink` has scaled.
struct Scaling {
  V shrink, origin, mean, scale;

  INLINE V gap(V x) const { return fma(x, shrink, -origin); }
  INLINE V unit(V x) const { return fma(gap(x), scale, -mean * scale); }

  INLINE V sum_of(const Tile& tile, const Held& held) const {
    V sum = 0;
    tile.for_each(held, [&](V x) { sum += gap(x); });
    return sum;
  }

  // The sum of the squared distances from the mean.
  INLINE V squares_of(const Tile& tile, const Held& held) const {
    V squares = 0;
    const auto add = [&](V deviation) { squares = fma(deviation, deviation, squares); };
    if (!tile.is_ragged()) tile.for_each(held, [&](V x) { add(gap(x) - mean); });
    else FOR_EACH(i, HELD) FOR_EACH(k, W) add(tile.has(i, k) ? gap(held.at(i, k)) - mean : V(0));
    return squares;
  }

  // Only equal elements have no squares once they are shrunk, and then `eps` may have vanished too. So they
  // go back to their own units.
  INLINE void finish(V variance, f64 eps) {
    if (variance == 0 && shrink < 1) origin /= shrink, mean /= shrink, shrink = 1;
    scale = rsqrt(variance + V(eps) * shrink * shrink);
  }
};

// For a row that is one tile. The whole block must call this.
INLINE Scaling scaling_of(const Rows& rows, const Row& row, const Tile& tile, const Held& held, V origin, bool centre, f64 eps) {
  Scaling scaling = {1, origin, 0, 0};
#pragma unroll 1
  for (bool is_last = same<T, f16>;; is_last = true) {
    if (centre) scaling.mean = rows.team.reduce(scaling.sum_of(tile, held), Sum()) / V(rows.len);
    const V variance = rows.team.reduce(scaling.squares_of(tile, held), Sum()) / V(rows.len), total = variance + V(eps);
    if (is_last || !rows.team.anywhere(row.len > 0 && !(total >= LEAST_MEAN_SQUARE && op_is_finite(total))))
      return scaling.finish(variance, eps), scaling;
    scaling.shrink = shrink_for(rows.team.reduce(peak_of(tile, held, origin), Max()), eps);
    scaling.origin = origin * scaling.shrink;
  }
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
INLINE void write_scaled_as(const Tile& tile, Line<T> line, Caching caching, const Held& held, Scaling scaling, Weights gain,
                            Weights bias) {
  FOR_EACH(i, HELD) {
    if (!tile.has(i)) continue;
    const Pack<T, W> factors = pack_from<WHOLE>(gain.from(tile.origin), gain.first, tile, i, NO_GAIN);
    const Pack<T, W> terms = pack_from<WHOLE>(bias.from(tile.origin), bias.first, tile, i, NO_BIAS);
    Values<V, W> values;
    FOR_EACH(k, W) values.at[k] = fma(scaling.unit(held.at(i, k)), widen(factors[k]), widen(terms[k]));
    if (WHOLE) store_whole(line.first + i * tile.stride, narrow_all<T>(values), caching);
    else tile.write_pack(line, i, values, caching);
  }
}

INLINE void write_scaled(const Tile& tile, Line<T> out, Caching caching, const Held& held, Scaling scaling, Weights gain,
                         Weights bias) {
  const Line<T> line = out.from(tile.origin);
  const auto suits = [&](Weights weights) { return !weights.first || weights.from(tile.origin).is_aligned(); };
  if (line.is_aligned() && suits(gain) && suits(bias) && !tile.is_ragged())
    write_scaled_as<true>(tile, line, caching, held, scaling, gain, bias);
  else
    write_scaled_as<false>(tile, line, caching, held, scaling, gain, bias);
}
