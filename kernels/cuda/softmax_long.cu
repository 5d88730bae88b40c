// Softmax or its logarithm along longer rows, in two reads: the first finds the maximum and the sum together.
#include "parts.cuh"
#include "softmax.cuh"

// The greatest of some elements, and the sum of their exponentials once they are shifted for it.
struct Mass {
  V top, sum;

  INLINE V sum_at(V shift) const { return sum * decay(top - shift); }
};

INLINE Mass exchange(Mass mine, int distance) { return {exchange(mine.top, distance), exchange(mine.sum, distance)}; }

extern "C" __global__ void __launch_bounds__(MAX_THREADS, 2)
softmax_long(Out* out, const T* in, ARGUMENT Rows rows, u64 logarithm, ARGUMENT Parts parts) {
  rows.for_each(in, [&](const Row& row) {
    const auto merge = [](Mass a, Mass b) {
      const V top = Greater()(a.top, b.top);
      return Mass{top, a.sum_at(shift_for(top)) + b.sum_at(shift_for(top))};
    };
    const auto add = [&](Mass earlier, const Tile& tile) {
      Held held = tile.read(row.in, least<V>());
      V top = earlier.top, sum = 0;
      tile.for_each(held, [&](V x) { top = Greater()(top, x); });
      const V shift = shift_for(top);
      tile.for_each(held, [&](V x) { sum += decay(x - shift); });
      return Mass{top, earlier.sum_at(shift) + sum};
    };
    Mass mass = {least<V>(), 0};
    if (!parts.summarise(rows, row, parts.count, mass, merge, add)) return;

    const V shift = shift_for(mass.top), scale = scale_for(mass.sum, logarithm);
    parts.revisit(rows, row, [&](const Tile& tile) {
      Held held = tile.read(row.in, least<V>());
      if (logarithm) tile.for_each(held, [&](V& x) { x = x - shift - scale; });
      else tile.for_each(held, [&](V& x) { x = decay(x - shift) * scale; });
      tile.write(rows.output(out, row), [&](int i) { return held.packs[i]; });
    });
  });
}
