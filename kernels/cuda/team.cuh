// Threads that share one row, and how they combine what they hold.
#pragma once
#include "operations.cuh"
#include "walk.cuh"

template <class V> INLINE V exchange(V value, int distance) {
  if constexpr (sizeof(V) < 4) return V(__shfl_xor_sync(~0u, int(value), distance));
  else return __shfl_xor_sync(~0u, value, distance);
}

// A value and where it stands. Index -1 is no candidate at all.
template <class V> struct Candidate {
  V value;
  i64 index;
};

template <class V> INLINE Candidate<V> exchange(Candidate<V> mine, int distance) {
  return {exchange(mine.value, distance), exchange(mine.index, distance)};
}

// The sum over the lanes before this one, and over all of them.
template <class V> struct Prefix {
  V before, total;
};

template <class V> INLINE Prefix<V> exchange(Prefix<V> mine, int distance) {
  return {exchange(mine.before, distance), exchange(mine.total, distance)};
}

// Keeps a NaN, or else the more extreme value. A tie goes to the lower index.
struct Extreme {
  bool greatest;

  template <class V> INLINE Candidate<V> operator()(Candidate<V> a, Candidate<V> b) const {
    if (a.index < 0 || b.index < 0) return a.index < 0 ? b : a;
    const bool a_nan = a.value != a.value, b_nan = b.value != b.value;
    if (a.value == b.value || (a_nan && b_nan)) return a.index < b.index ? a : b;
    return a_nan || (greatest ? a.value > b.value : a.value < b.value) ? a : b;
  }
};

// A block divides into teams. Bits `low` to `high` of a thread's number are its lane in the team,
// and the others choose the team. Along contiguous rows `low` is 0; across them the teams are
// interleaved. Either way, neighbouring threads read neighbouring memory.
struct Team {
  i64 low, high;  // `low` is at most 5: interleaved teams fit in a warp

  INLINE int lanes() const { return 1 << (high - low); }
  INLINE int lane() const { return threadIdx.x >> low & (lanes() - 1); }

  // Calls `work(task, exists)` for this team's share of `count` tasks. A team with none left still
  // takes part, since the block meets at barriers.
  template <class Work> INLINE void for_each(i64 count, Work work) const {
    const int teams = blockDim.x >> (high - low);
    const int team = (threadIdx.x & ((1 << low) - 1)) | (threadIdx.x >> high << low);
    for (i64 first = i64(blockIdx.x) * teams; first < count; first += i64(gridDim.x) * teams)
      work(first + team, first + team < count);
  }

  // Folds one value from each lane, and gives every lane the result. The whole block must call this.
  template <class V, class Fold> INLINE V reduce(V value, Fold fold) const {
    value = within_warp(value, smaller(1 << high, WARP), fold);
    return (1 << high) <= WARP ? value : across_warps(value, fold, [](V part, int) { return part; });
  }

  // Whether any thread that must keep in step with this one has `flag`. The whole block must call this.
  INLINE bool anywhere(bool flag) const { return (1 << high) <= WARP ? __any_sync(~0u, flag) : __syncthreads_or(flag); }

  // Sums one value from each lane, starting from the last if `backwards`. The whole block must call this.
  template <class V> INLINE Prefix<V> scan(V value, bool backwards) const {
    V before = 0;
#pragma unroll 1
    for (int distance = 1 << low; distance < smaller(1 << high, WARP); distance *= 2) {
      const V other = exchange(value, distance);
      if (bool(threadIdx.x & distance) != backwards) before = op_add(before, other);
      value = op_add(value, other);
    }
    if ((1 << high) <= WARP) return {before, value};
    const auto add = [](Prefix<V> a, Prefix<V> b) {
      return Prefix<V>{op_add(a.before, b.before), op_add(a.total, b.total)};
    };
    const auto warps = across_warps(value, add, [&](V part, int ahead) {
      return Prefix<V>{(backwards ? ahead > 0 : ahead < 0) ? part : V(0), part};
    });
    return {op_add(warps.before, before), warps.total};
  }

  // Folds over the lanes that lie in one aligned group of `threads`, which is at most a warp.
  template <class V, class Fold> INLINE V within_warp(V value, int threads, Fold fold) const {
#pragma unroll 1
    for (int distance = 1 << low; distance < threads; distance *= 2) value = fold(value, exchange(value, distance));
    return value;
  }

  // Folds `term(part, how far its warp is ahead of this one)` over the team's warps, each of which has one `part`.
  // The lanes of a warp divide the parts among them, so that along contiguous rows each reads only one.
  template <class V, class Fold, class Term> INLINE auto across_warps(V part, Fold fold, Term term) const {
    __shared__ V parts[MAX_THREADS];
    const int thread = threadIdx.x, size = 1 << high;
    const int readers = smaller(WARP >> low, size / WARP), first = thread & ~(size - WARP);
    parts[thread] = part;
    __syncthreads();  // every part is written
    int source = first + (thread >> low & (readers - 1)) * WARP;
    auto total = term(parts[source], source - thread);
    while ((source += readers * WARP) < first + size) total = fold(total, term(parts[source], source - thread));
    __syncthreads();  // every part is read
    return within_warp(total, readers << low, fold);
  }
};
