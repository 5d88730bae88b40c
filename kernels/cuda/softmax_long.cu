// Softmax or its logarithm along longer rows, in two reads: the first finds the maximum and the sum together.
#include "softmax.cuh"
#include "two_reads.cuh"

// The greatest of some elements, and the sum of their exponentials once they are shifted for it.
struct Mass {
  V top, sum;

  INLINE V sum_at(V shift) const { return sum * decay(shifted(top, shift)); }
};

INLINE Mass exchange(Mass mine, int distance) { return {exchange(mine.top, distance), exchange(mine.sum, distance)}; }

extern "C" __global__ void __launch_bounds__(MAX_THREADS, 2)
softmax_long(Out* out, const T* in, ARGUMENT Rows rows, u64 logarithm, ARGUMENT Parts parts) {
  rows.for_each(in, [&](const Row& row) {
    const TwoReads reads = {rows, row, parts, least<V>()};
    const auto merge = [](Mass a, Mass b) {
      const V top = Greater()(a.top, b.top);
      return Mass{top, a.sum_at(shift_for(top)) + b.sum_at(shift_for(top))};
    };
    const auto add = [&](Mass earlier, const Tile& tile) {
      const Held held = reads.first(tile);
      V top = earlier.top, sum = 0;
      tile.for_each(held, [&](V x) { top = Greater()(top, x); });
      const V shift = shift_for(top);
      tile.for_each(held, [&](V x) { sum += decay(shifted(x, shift)); });
      return Mass{top, earlier.sum_at(shift) + sum};
    };
    Mass mass = {least<V>(), 0};
    if (!parts.summarise(rows, row, 0, parts.count, mass, merge, add)) return;

    const V shift = shift_for(mass.top), scale = scale_for(mass.sum, logarithm);
    reads.again([&](const Tile& tile, const Held& held) {
      tile.write(rows.output(out, row), STREAMED, [&](int i, int k) {
        const V x = shifted(held.at(i, k), shift);
        return logarithm ? x - scale : decay(x) * scale;
      });
    });
  });
}
