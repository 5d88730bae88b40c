// The gradient of the input of layer norm or RMS norm, along rows that fit in registers. With a gain, it also gives
// the terms of which the gain's gradient is a plain sum. All four tensors have one layout. A row with no gradient
// from above passes none on, whatever it holds.
#include "normalize.cuh"

// Of a row's slopes, and of their products with its normalised elements.
struct Sums {
  V plain, along;
};

INLINE Sums exchange(Sums mine, int distance) { return {exchange(mine.plain, distance), exchange(mine.along, distance)}; }

extern "C" __global__ void __launch_bounds__(MAX_THREADS)
normalize_backward(T* out, V* gain_terms, const T* in, const T* upstream, ARGUMENT Rows rows, u64 centre, f64 eps,
                   Weights gain) {
  rows.for_each(in, [&](const Row& row) {
    const Tile tile(row, rows.team, 0);
    const V origin = origin_of(row, centre);
    const Held held = tile.read(row.in, origin), above = tile.read(rows.output(upstream, row), 0);
    Held factors;
    if (gain.first) factors = tile.read(gain, 0);
    else FOR_EACH(i, HELD) factors.packs[i] = pack_of(NO_GAIN);
    const Scaling scaling = scaling_of(rows, row, tile, held, origin, centre, eps);
    const auto unit = [&](int i, int k) { return scaling.unit(held.at(i, k)); };
    const auto slope = [&](int i, int k) { return op_mul_unless_zero(above.at(i, k), factors.at(i, k)); };
    if (gain.first)
      tile.write(rows.output(gain_terms, row), CACHED, [&](int i, int k) { return op_mul_unless_zero(above.at(i, k), unit(i, k)); });

    Sums sums = {};
    FOR_EACH(i, HELD) if (tile.has(i)) FOR_EACH(k, W) {
      sums.plain += slope(i, k);
      sums.along += op_mul_unless_zero(slope(i, k), unit(i, k));
    }
    sums = rows.team.reduce(sums, [](Sums a, Sums b) { return Sums{a.plain + b.plain, a.along + b.along}; });
    const V plain = centre ? sums.plain / V(rows.len) : V(0), along = sums.along / V(rows.len);
    tile.write(rows.output(out, row), CACHED, [&](int i, int k) {
      return op_mul_unless_zero(slope(i, k) - op_mul_unless_zero(along, unit(i, k)) - plain, scaling.scale) * scaling.shrink;
    });
  });
}
