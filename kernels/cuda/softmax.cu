// Softmax or its logarithm along rows that fit in registers, and so are read once. `Out` may be narrower than `T`.
#include "softmax.cuh"

extern "C" __global__ void __launch_bounds__(MAX_THREADS, 2)
softmax(Out* out, const T* in, ARGUMENT Rows rows, u64 logarithm) {
  rows.for_each(in, [&](const Row& row) {
    const Tile tile(row, rows.team, 0);
    const Held held = tile.read(row.in, least<V>());
    V top = least<V>(), sum = 0, terms[HELD][W];
    tile.for_each(held, [&](V x) { top = Greater()(top, x); });
    const V shift = shift_for(rows.team.reduce(top, Greater()));
    FOR_EACH(i, HELD) FOR_EACH(k, W) terms[i][k] = shifted(held.at(i, k), shift);
    FOR_EACH(i, HELD) if (tile.has(i)) FOR_EACH(k, W) {
      const V power = decay(terms[i][k]);
      sum += power;
      if (!logarithm) terms[i][k] = power;
    }
    const V scale = scale_for(rows.team.reduce(sum, Sum()), logarithm);

    // One of the two steps is exact, so a single instruction serves both results.
    const V factor = logarithm ? V(1) : scale, offset = logarithm ? -scale : V(0);
    tile.write(rows.output(out, row), CACHED, [&](int i, int k) { return fma(terms[i][k], factor, offset); });
  });
}
