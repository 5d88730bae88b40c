// Merges all the sorted runs of each row at once: a key finds its place in every other run by bisection.
// That is more work than merging pairs, but takes one launch.
#include "walk.cuh"

// How many runs a thread searches together, so that their loads overlap.
constexpr int TOGETHER = 4;

// All four arrays are contiguous rows of `len`, which fits 31 bits. `merged_keys` may be null. `run` is a power of two.
extern "C" __global__ void merge_runs(T* merged_keys, i64* merged_order, const T* keys, const i64* order, i64 rows,
                                      i64 len, i64 run, Divisor per_row) {
  const int row_len = len, run_len = run;
  FOR_EACH_INDEX(index, rows * len) {
    const i64 row = per_row.quotient(index) * len, origin = order[index];
    const T key = keys[index], *rivals = keys + row;
    const int position = index - row, own = position & -run_len;
    int place = position - own;
    for (int first = 0; first < row_len; first += TOGETHER * run_len) {
      int ahead[TOGETHER] = {};
      for (int jump = run_len; jump > 0; jump /= 2) {
#pragma unroll
        for (int k = 0; k < TOGETHER; k++) {
          const int start = first + k * run_len, probe = start + ahead[k] + jump - 1;
          const T rival = rivals[smaller(probe, row_len - 1)];
          // On a tie the earlier run goes first, which keeps the sort stable.
          const bool precedes = (rival < key) | ((rival == key) & (start < own));
          if (precedes & (start != own) & (probe < smaller(start + run_len, row_len))) ahead[k] += jump;
        }
      }
#pragma unroll
      for (int k = 0; k < TOGETHER; k++) place += ahead[k];
    }
    if (merged_keys) merged_keys[row + place] = key;
    merged_order[row + place] = origin;
  }
}
