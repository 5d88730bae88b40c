// The gradient of the input of layer norm or RMS norm, along rows that fit in registers. It also gives each row's mean
// and scale, from which the gain's gradient is a plain sum. All three tensors have one layout.
#include "normalize.cuh"

// Of a row's slopes, and of their products with its normalised elements.
struct Sums {
  V plain, along;
};

INLINE Sums exchange(Sums mine, int distance) { return {exchange(mine.plain, distance), exchange(mine.along, distance)}; }

extern "C" __global__ void __launch_bounds__(MAX_THREADS)
normalize_backward(T* out, V* means, V* scales, const T* in, const T* upstream, ARGUMENT Rows rows, u64 centre, f64 eps,
                   Weights gain) {
  rows.for_each(in, [&](const Row& row) {
    const Tile tile(row, rows.team, 0);
    const Held held = tile.read(row.in, 0), above = tile.read(rows.output(upstream, row), 0);
    Held factors;
    if (gain.first) factors = tile.read(gain, 0);
    else FOR_EACH(i, HELD) factors.packs[i] = pack_of(NO_GAIN);
    const Scaling scaling = scaling_of(rows, tile, held, centre, eps);
    const auto unit = [&](int i, int k) { return (held.at(i, k) - scaling.mean) * scaling.scale; };
    const auto slope = [&](int i, int k) { return above.at(i, k) * factors.at(i, k); };

    Sums sums = {};
    FOR_EACH(i, HELD) if (tile.has(i)) FOR_EACH(k, W) {
      sums.plain += slope(i, k);
      // A filler's slope is 0, but it may be infinitely many deviations from the mean.
      if (tile.has(i, k)) sums.along = fma(slope(i, k), unit(i, k), sums.along);
    }
    sums = rows.team.reduce(sums, [](Sums a, Sums b) { return Sums{a.plain + b.plain, a.along + b.along}; });
    const V plain = centre ? sums.plain / V(rows.len) : V(0), along = sums.along / V(rows.len);
    tile.write(rows.output(out, row), CACHED,
               [&](int i, int k) { return (fma(-unit(i, k), along, slope(i, k)) - plain) * scaling.scale; });
    if (row.len == 0 || rows.team.lane() != 0) return;
    means[row.index] = scaling.mean;
    scales[row.index] = scaling.scale;
  });
}
