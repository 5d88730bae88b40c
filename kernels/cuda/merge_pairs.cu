// Merges each pair of sorted runs. A block finds the stretch of each run that falls in its tile of the result, and
// merges the two in shared memory, so that all reads and writes are coalesced.
#include "sort.cuh"
#include "team.cuh"

// `taken_from_first` for a whole warp, which tries 32 places at a time, since each try waits for memory.
INLINE i64 warp_taken_from_first(const T* a, i64 a_len, const T* b, i64 b_len, i64 count) {
  const Team warp = {0, 5};
  i64 low = count > b_len ? count - b_len : 0, high = smaller(count, a_len);
  while (low < high) {
    const i64 jump = (high - low + WARP - 1) / WARP, probe = low + (warp.lane() + 1) * jump - 1;
    low += jump * warp.within_warp(int(probe < high && a[probe] <= b[count - 1 - probe]), WARP, Sum());
    high = smaller(high, low + jump - 1);
  }
  return low;
}

// All four arrays are contiguous rows of `len`, each cut into `tiles` tiles. `merged_keys` may be null. `run` is a
// power of two, and at least a tile.
extern "C" __global__ void __launch_bounds__(MAX_THREADS, 3)
merge_pairs(T* merged_keys, i64* merged_order, const T* keys, const i64* order, i64 rows, i64 len, i64 run, Divisor tiles) {
  __shared__ Slots<T> slots;
  __shared__ Slots<u16> sources;
  __shared__ i64 taken[2];
  const int thread = threadIdx.x, own = thread * EACH;
  for (i64 tile = blockIdx.x; tile < rows * tiles.value; tile += gridDim.x) {
    const i64 row = tiles.quotient(tile), position = (tile - row * tiles.value) * BLOCK_KEYS;
    const i64 pair = position & -(2 * run), skipped = position - pair, a = row * len + pair;
    const i64 a_len = smaller(run, len - pair), b_len = smaller(run, len - pair - a_len);
    const int count = smaller<i64>(BLOCK_KEYS, len - position);
    if (thread < 2 * WARP) {
      const i64 found = warp_taken_from_first(keys + a, a_len, keys + a + a_len, b_len, skipped + thread / WARP * count);
      if (thread % WARP == 0) taken[thread / WARP] = found;
    }
    __syncthreads();
    const int middle = taken[1] - taken[0];
    const i64 a_start = a + taken[0], b_start = a + a_len + skipped - taken[0] - middle;
    const auto index_of = [&](int slot) { return (slot < middle ? a_start : b_start) + slot; };
    T own_keys[EACH];
    int from[EACH];
#pragma unroll
    for (int k = 0; k < EACH; k++) own_keys[k] = keys[index_of(smaller(k * MAX_THREADS + thread, count - 1))];
#pragma unroll
    for (int k = 0; k < EACH; k++) slots[k * MAX_THREADS + thread] = own_keys[k];
    __syncthreads();
    if (own < count) {
      merge(slots, 0, middle, count, own, own_keys, from);
#pragma unroll
      for (int k = 0; k < EACH; k++) sources[own + k] = from[k];
    }
    __syncthreads();
    i64 origins[EACH];
#pragma unroll
    for (int k = 0; k < EACH; k++) {
      from[k] = sources[smaller(k * MAX_THREADS + thread, count - 1)];
      origins[k] = order[index_of(from[k])];
    }
#pragma unroll
    for (int k = 0; k < EACH; k++) {
      const int slot = k * MAX_THREADS + thread;
      if (slot >= count) continue;
      if (merged_keys) merged_keys[a + skipped + slot] = slots[from[k]];
      merged_order[a + skipped + slot] = origins[k];
    }
  }
}
