// Keeps what is hidden out of fused attention. A hidden pair has a weight of zero, but a tensor core multiplies whole
// tiles, and zero times a NaN or an infinity is NaN. Such a leak always leaves a sum that is not finite. So a block
// first takes no care, and only if it finds such a sum does it start again, with a second copy of its loop.
#pragma once
#include "attention.cuh"

// Scores of +inf share all of their row's weight, as in a softmax. They do so if they count as the greatest number.
INLINE f32 capped(f32 score) { return score == greatest<f32>() ? __uint_as_float(0x7f7fffff) : score; }

// Runs this block's tasks. `pass.run<WITH_CARE>(task)` returns whether this thread wrote a NaN or an infinity.
//
// The two loops share one number, so the second takes few registers from the first. A `break` from the first would
// make it spill. Nor can the second be a function of its own: where a kernel has a call, the compiler waits for each
// product of a warpgroup before it starts the next.
template <class Pass> INLINE void run_tasks(const Pass& pass) {
  u32 first_flawed = ~0u;
#pragma unroll 1
  for (u32 index = blockIdx.x; index < pass.schedule.tasks(); index += gridDim.x) {
    const bool is_flawed = pass.template run<false>(pass.schedule.task(index));
    // This barrier also frees shared memory for the next task.
    if (__syncthreads_or(is_flawed)) first_flawed = smaller(first_flawed, index);
  }
#pragma unroll 1
  for (u32 index = first_flawed; index < pass.schedule.tasks(); index += gridDim.x) {
    pass.template run<true>(pass.schedule.task(index));
    __syncthreads();  // shared memory is free for the next task
  }
}

// The rows of a tile that hold what a tensor core takes as NaN or infinite. Every warp finds the same ones.
template <int N> struct Flaws {
  Tile<N> tile;
  u32 rows[N / 32];

  INLINE explicit Flaws(Tile<N> tile) : tile(tile) {
    FOR_EACH(word, N / 32) {
      Search search;
#pragma unroll 1
      for (int chunk = 0; chunk < CHUNKS; chunk++)
        search.look_in(shared_at<Pack<u32, 4>>(tile.at(32 * word + lane(), chunk)));
      rows[word] = search.has_found() ? 1u << lane() : 0;
      FOR_EACH(level, 5) rows[word] |= __shfl_xor_sync(~0u, rows[word], 1 << level);
    }
  }

  // Adds each NaN and infinity to the sums of the rows that see it. Its weight is positive, and so changes nothing.
  INLINE void add_visible(Sums<DEPTH>& sums, const Sight& sight, const Task& task, int column) const {
    FOR_EACH(word, N / 32) FOR_EACH(half, 2) {
      u32 left = rows[word];
      if (left) left &= sight.seen(task.at, task.first_row + own_row(half), column + 32 * word, true);
#pragma unroll 1
      for (int row = 32 * word; left; row++, left >>= 1) {
        if (!(left & 1)) continue;
        bool all_are_nan = true;
        FOR_EACH(n, DEPTH / 8) {
          const int byte = (8 * n + own_column()) * sizeof(T);
          const Pack<T, 2> pair = shared_at<Pack<T, 2>>(tile.at(row, byte / 16) + byte % 16);
          FOR_EACH(i, 2) {
            f32& sum = sums.at[n][2 * half + i];
            if (!op_is_finite(widen(pair[i]))) sum += widen(pair[i]);
            all_are_nan &= op_is_nan(sum);
          }
        }
        if (all_are_nan) break;
      }
    }
  }

  // Puts zero in the place of each NaN and infinity, and the nearest safe number in that of any other flaw.
  // The whole block must call this, with no product under way.
  INLINE void remove() const {
    u32 any = 0;
    FOR_EACH(word, N / 32) any |= rows[word];
    if (!any) return;
    __syncthreads();  // the flaws are no longer read
#pragma unroll 1
    for (int index = threadIdx.x; index < N * CHUNKS; index += THREADS) {
      Pack<T, WIDTH<T>>& place = shared_at<Pack<T, WIDTH<T>>>(tile.start + 16 * index);
      const Pack<T, WIDTH<T>> chunk = place;
      Values<f32, WIDTH<T>> safe;
      FOR_EACH(k, WIDTH<T>) {
        const f32 x = widen(chunk[k]), most = is_half<T> ? greatest<f32>() : __uint_as_float(LEAST_FLAW - 1);
        safe.at[k] = op_is_finite(x) ? fmax(smaller(x, most), -most) : 0;
      }
      place = narrow_all<T>(safe);
    }
    finish_copies();  // for its fence, without which a warpgroup may read the old tile
    __syncthreads();  // the tile is safe
  }
};
