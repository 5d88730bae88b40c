// Running sums along rows, from the end if `reverse`. A part starts from the sum of those before it.
#include "parts.cuh"

// The sum of all earlier packs. In f32 it would stop growing on a long row.
using Carry = Choose<same<V, f32>, f64, V>;

// Finds the running sums of pack `i`, and returns its total.
template <bool REVERSE> INLINE V sum_along(const Held& held, int i, Values<V, W>& sums) {
  V sum = 0;
  FOR_EACH(turn, W) {
    const int k = REVERSE ? W - 1 - turn : turn;
    sums.at[k] = sum = turn == 0 ? held.at(i, k) : op_add(sum, held.at(i, k));
  }
  return sum;
}

extern "C" __global__ void __launch_bounds__(MAX_THREADS, 2)
cumsum(T* out, const T* in, ARGUMENT Rows rows, u64 reverse, ARGUMENT Parts parts) {
  rows.for_each(in, [&](const Row& row) {
    const auto add = [&](Carry earlier, const Tile& tile) {
      V sum = 0;
      tile.for_each(tile.read(row.in, 0), [&](V x) { sum = op_add(sum, x); });
      return op_add(earlier, Carry(sum));
    };
    Carry carry = 0;
    const int low = reverse ? parts.own() + 1 : 0, high = reverse ? parts.count : parts.own();
    if (parts.count > 1 && !parts.summarise(rows, row, low, high, carry, Sum(), add)) return;

    const i64 start = parts.start(), end = parts.end(rows), jump = reverse ? -rows.tile_len() : rows.tile_len();
#pragma unroll 1
    for (i64 at = reverse ? parts.last_tile(rows) : start; at >= start && at < end; at += jump) {
      const Tile tile(row, rows.team, at);
      const Held held = tile.read(row.in, 0);
      const Line<T> line = rows.output(out, row).from(tile.origin);
      FOR_EACH(turn, HELD) {
        const int i = reverse ? HELD - 1 - turn : turn;
        if (at + i * tile.stride >= end) continue;
        Values<V, W> sums;
        const V total = reverse ? sum_along<true>(held, HELD - 1 - turn, sums) : sum_along<false>(held, turn, sums);
        const Prefix<V> lanes = rows.team.scan(tile.has(i) ? total : V(0), reverse);
        const V before = V(op_add(carry, Carry(lanes.before)));
        FOR_EACH(k, W) sums.at[k] = op_add(before, sums.at[k]);
        carry = op_add(carry, Carry(lanes.total));
        if (tile.has(i)) tile.write_pack(line, i, sums);
      }
    }
  });
}
