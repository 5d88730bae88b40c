// Running sums along rows. A part starts from the sum of those before it. Negative steps reverse the rows.
#include "parts.cuh"

// The sum of all earlier packs. In f32 it would stop growing on a long row.
using Carry = Choose<same<V, f32>, f64, V>;

extern "C" __global__ void __launch_bounds__(MAX_THREADS, 2)
cumsum(T* out, const T* in, ARGUMENT Rows rows, ARGUMENT Parts parts) {
  rows.for_each(in, [&](const Row& row) {
    const auto add = [&](Carry earlier, const Tile& tile) {
      Held held = tile.read(row.in, 0);
      V sum = 0;
      tile.for_each(held, [&](V x) { sum = op_add(sum, x); });
      return op_add(earlier, Carry(sum));
    };
    Carry carry = 0;
    if (parts.count > 1 && !parts.summarise(rows, row, parts.own(), carry, Sum(), add)) return;

    const i64 end = parts.end(rows);
#pragma unroll 1
    for (i64 at = parts.start(); at < end; at += rows.tile_len()) {
      const Tile tile(row, rows.team, at);
      Held held = tile.read(row.in, 0);
      FOR_EACH(i, HELD) {
        if (at + i * tile.stride >= end) continue;
        V* sums = held.packs[i].at;
        FOR_EACH(k, W - 1) sums[k + 1] = op_add(sums[k], sums[k + 1]);
        const Prefix<V> lanes = rows.team.scan(sums[W - 1]);
        FOR_EACH(k, W) sums[k] = V(op_add(carry, Carry(op_add(lanes.before, sums[k]))));
        carry = op_add(carry, Carry(lanes.total));
      }
      tile.write(rows.output(out, row), [&](int i) { return held.packs[i]; });
    }
  });
}
