// The first launch of a stable sort: a block sorts one or more runs in shared memory.
#include "sort.cuh"

using Key = Choose<sizeof(T) == 8, i64, i32>;

// Keys order as the elements do, with NaN last and -0 equal to 0. An integer is its own key.
INLINE Key key_of(T element) {
  const auto x = widen(element);
  if constexpr (is_float<Value<T>>) {
    if (x != x) return greatest<Key>();
    const Key bits = x == 0 ? 0 : sizeof(Key) == 8 ? Key(__double_as_longlong(x)) : Key(__float_as_uint(x));
    return bits < 0 ? bits ^ greatest<Key>() : bits;
  } else {
    return x;
  }
}

// Sorts one thread's keys. Only neighbours are exchanged, so equal keys keep their order.
INLINE void sort_own(Key (&keys)[EACH], int (&origins)[EACH]) {
#pragma unroll
  for (int round = 0; round < EACH; round++) {
#pragma unroll
    for (int k = round % 2; k + 1 < EACH; k += 2) {
      if (keys[k] <= keys[k + 1]) continue;
      const Key key = keys[k];
      const int origin = origins[k];
      keys[k] = keys[k + 1], origins[k] = origins[k + 1];
      keys[k + 1] = key, origins[k + 1] = origin;
    }
  }
}

// `sorted`, which may be null, and `order` are contiguous rows of `len`. Each row is padded to `runs` runs of `run`
// keys, a power of two. The padding has the greatest key, so a stable sort leaves it at the end.
extern "C" __global__ void __launch_bounds__(MAX_THREADS, 2)
sort_runs(Key* sorted, i64* order, const T* in, ARGUMENT Walk<1> starts, i64 len, i64 step, i64 run, Divisor runs,
          u64 descending) {
  __shared__ Slots<Key> slots;
  __shared__ Slots<u16> slot_origins;
  const int threads = blockDim.x, own = threadIdx.x * EACH, run_len = run;
  int run_bits = 0;
  while (1 << run_bits < run_len) run_bits++;
  const i64 total = starts.count * runs.value * run;
  for (i64 base = i64(blockIdx.x) * threads * EACH; base < total; base += i64(gridDim.x) * threads * EACH) {
    // Finds the element for a slot, and returns whether there is one.
    const auto locate = [&](int slot, i64& row, i64& position) {
      row = runs.quotient((base + slot) >> run_bits);
      position = base + slot - (row * runs.value << run_bits);
      return row < starts.count && position < len;
    };
    Key keys[EACH];
    int origins[EACH];
    i64 row, position;
    Offsets<1> at = {};
    const bool exists = locate(own, row, position);
    if (exists) starts.locate(row, at);
    T elements[EACH] = {};
#pragma unroll
    for (int k = 0; k < EACH; k++)
      if (exists && position + k < len) elements[k] = in[at.of[0] + (position + k) * step];
#pragma unroll
    for (int k = 0; k < EACH; k++) {
      keys[k] = exists && position + k < len ? key_of(elements[k]) ^ (descending ? ~Key(0) : 0) : greatest<Key>();
      origins[k] = own + k;
    }
    sort_own(keys, origins);

#pragma unroll 1
    for (int merged = EACH;; merged *= 2) {
#pragma unroll
      for (int k = 0; k < EACH; k++) slots[own + k] = keys[k], slot_origins[own + k] = origins[k];
      __syncthreads();
      if (merged == run_len) break;
      const int first = own & -(2 * merged);
      merge(slots, first, first + merged, first + 2 * merged, own - first, keys, origins);
#pragma unroll
      for (int k = 0; k < EACH; k++) origins[k] = slot_origins[origins[k]];
      __syncthreads();
    }

#pragma unroll
    for (int k = 0; k < EACH; k++) {
      const int slot = k * threads + threadIdx.x;
      if (!locate(slot, row, position)) continue;
      if (sorted) sorted[row * len + position] = slots[slot];
      order[row * len + position] = position + (slot_origins[slot] - slot);
    }
    __syncthreads();
  }
}
