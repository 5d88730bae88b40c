// The position of each row's first NaN, or else of its first greatest or least element.
#include "parts.cuh"

// A lane meets its elements in order, so only a strictly better one replaces the best, and a filler never does.
template <bool GREATEST> INLINE Candidate<V> best_of(const Tile& tile, const Held& held, V worst) {
  V best = worst;
  int slot = tile.low;
  FOR_EACH(i, HELD) if (tile.has(i)) FOR_EACH(k, W) {
    const V x = held.at(i, k);
    const bool better = !(GREATEST ? x <= best : x >= best) & (best == best);
    best = better ? x : best;
    slot = better ? i * W + k : slot;
  }
  return {best, tile.origin + (slot / W * tile.stride + slot % W)};
}

extern "C" __global__ void __launch_bounds__(MAX_THREADS, 2)
arg_reduce(i64* out, const T* in, ARGUMENT Rows rows, u64 find_greatest, ARGUMENT Parts parts) {
  rows.for_each(in, [&](const Row& row) {
    const Extreme extreme = {find_greatest != 0};
    const auto add = [&](Candidate<V> earlier, const Tile& tile) {
      const V worst = find_greatest ? least<V>() : greatest<V>();
      const Held held = tile.read(row.in, worst);
      return extreme(earlier, find_greatest ? best_of<true>(tile, held, worst) : best_of<false>(tile, held, worst));
    };
    Candidate<V> best = {V(0), -1};
    if (!parts.summarise(rows, row, 0, parts.count, best, extreme, add)) return;
    if (row.len > 0 && rows.team.lane() == 0) out[row.out_offset] = best.index;
  });
}
