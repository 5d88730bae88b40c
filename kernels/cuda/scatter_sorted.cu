// Adds values at sorted indices. Each run of equal indices is summed in a fixed order and written once, so no atomics
// are needed and every run of the program gives the same bits.
//
// A rank is a position in the sorted rows of indices, laid end to end. A team takes one pack of the columns, and each
// of its lanes one rank. A short run is summed by its first lane, and a long one by a whole team. Where runs can be
// too long even for that, an earlier launch sums each aligned chunk of ranks that lies within one.
#include "team.cuh"

using V = Value<T>;
constexpr int W = WIDTH<T>;
using Sums = Values<V, W>;
enum { VALUES, DEST };

// A run is long if it holds two ranks that are multiples of this. The team with the first of them sums it.
constexpr int MARK = 16;
// The loads that a lane has in flight.
constexpr int BATCH = 4;

struct Segments {
  Walk<2> rows;
  Walk<1> picks;
  Walk<2> columns;
  Divisor row_len, column_groups;
  Team team;
  i64 chunk_bits;  // 0 if there are no chunks
};

// One pack of the columns of the run of equal indices that holds some rank.
struct Run {
  const Segments& segments;
  Indices ids;
  Offsets<2> at;
  int valid;
  i64 row, row_start, row_end, id;

  INLINE Run(const Segments& segments, Indices ids, Offsets<2> column, int valid, i64 rank)
      : segments(segments), ids(ids), at(column), valid(valid), row(segments.row_len.quotient(rank)),
        row_start(row * segments.row_len.value), row_end(row_start + segments.row_len.value), id(ids[rank]) {}

  INLINE bool holds(i64 rank) const { return rank >= row_start && rank < row_end && ids[rank] == id; }

  // The rank of the run that is furthest towards `outside`, which is not in it.
  INLINE i64 last_towards(i64 inside, i64 outside) const {
    for (i64 middle; middle = (inside + outside) >> 1, middle != inside && middle != outside;) {
      if (holds(middle)) inside = middle;
      else outside = middle;
    }
    return inside;
  }

  // Moves `at` from the column to the column within the run's row.
  INLINE void enter_row() { segments.rows.locate(row, at); }

  // Adds the values of every `stride`th rank from `first` to `end`.
  INLINE void add(Sums& sums, const T* values, const i64* order, i64 first, i64 end, int stride) const {
#pragma unroll 1
    for (i64 rank = first; valid > 0 && rank < end; rank += BATCH * stride) {
      i64 picks[BATCH];
      Pack<T, W> terms[BATCH] = {};
#pragma unroll
      for (int i = 0; i < BATCH; i++) picks[i] = rank + i * stride < end ? order[rank + i * stride] : 0;
#pragma unroll
      for (int i = 0; i < BATCH; i++) {
        if (rank + i * stride >= end) continue;
        Offsets<1> pick = {{at.of[VALUES]}};
        segments.picks.locate(picks[i], pick);
        terms[i] = load<W>(values + pick.of[0], segments.columns.step().of[VALUES], valid);
      }
#pragma unroll
      for (int i = 0; i < BATCH; i++)
#pragma unroll
        for (int k = 0; k < W; k++) sums.at[k] = op_add(sums.at[k], widen(terms[i][k]));
    }
  }

  INLINE void add_to(T* dest, i64 step, Sums sums) const {
    T* target = dest + at.of[DEST] + id * step;
    const Pack<T, W> old = load<W>(target, segments.columns.step().of[DEST], valid);
#pragma unroll
    for (int k = 0; k < W; k++) sums.at[k] = op_add(widen(old[k]), sums.at[k]);
    store(target, segments.columns.step().of[DEST], valid, narrow_all<T>(sums));
  }
};

INLINE void sum_over(Team team, Sums& sums) {
#pragma unroll
  for (int k = 0; k < W; k++) sums.at[k] = team.reduce(sums.at[k], Sum());
}

// `order` gives the pick at each rank. `chunks` has a row of packs for each chunk, which a launch writes if
// `sums_chunks`, and otherwise reads. Nothing is written unless `status` says that every index is in range.
extern "C" __global__ void __launch_bounds__(MAX_THREADS, 2)
scatter_sorted(T* dest, Sums* chunks, const T* values, Indices ids, const i64* order, const u64* status,
               ARGUMENT Segments segments, i64 step, u64 sums_chunks) {
  if (*status != ~0ull) return;
  const Team team = segments.team;
  const int lane = team.lane(), lanes = team.lanes(), bits = segments.chunk_bits;
  const i64 ranks = segments.rows.count * segments.row_len.value, columns = segments.columns.count;
  const i64 groups = sums_chunks ? ranks >> bits : (ranks + lanes - 1) >> (team.high - team.low);
  for (i64 task = blockIdx.x; task < groups * segments.column_groups.value; task += gridDim.x) {
    const i64 group = segments.column_groups.quotient(task);
    const i64 column = ((task - group * segments.column_groups.value) << team.low) + (threadIdx.x & ((1 << team.low) - 1));
    Offsets<2> at = {};
    const int valid = column < columns ? segments.columns.locate(column, at) : 0;

    if (sums_chunks) {
      const i64 first = group << bits, end = (group + 1) << bits;
      Run run(segments, ids, at, valid, first);
      if (!run.holds(end - 1)) continue;
      Sums sums = {};
      run.enter_row();
      run.add(sums, values, order, first + lane, end, lanes);
      sum_over(team, sums);
      if (valid > 0 && lane == 0) chunks[group * columns + column] = sums;
      continue;
    }

    if (const i64 rank = group * lanes + lane; valid > 0 && rank < ranks) {
      Run run(segments, ids, at, valid, rank);
      const i64 second_mark = ((rank + MARK - 1) & -MARK) + MARK;
      const bool follows = run.holds(rank - 1), repeats = run.holds(rank + 1), is_long = run.holds(second_mark);
      if (!follows && !is_long) {
        Sums sums = {};
        run.enter_row();
        run.add(sums, values, order, rank, (repeats ? run.last_towards(rank + 1, second_mark) : rank) + 1, 1);
        run.add_to(dest, step, sums);
      }
    }

#pragma unroll 1
    for (i64 mark = group * lanes; mark < smaller((group + 1) * lanes, ranks - MARK); mark += MARK) {
      if (ids[mark] != ids[mark + MARK]) continue;
      Run run(segments, ids, at, valid, mark);
      if (!run.holds(mark + MARK) || run.holds(mark - MARK)) continue;
      const i64 first = run.last_towards(mark, mark - MARK), end = run.last_towards(mark + MARK, run.row_end) + 1;
      const i64 first_chunk = ((first - 1) >> bits) + 1, end_chunk = end >> bits;
      const bool has_chunks = bits > 0 && first_chunk < end_chunk;
      Sums sums = {};
      run.enter_row();
      run.add(sums, values, order, first + lane, has_chunks ? first_chunk << bits : end, lanes);
      if (has_chunks && valid > 0) {
        for (i64 chunk = first_chunk + lane; chunk < end_chunk; chunk += lanes)
#pragma unroll
          for (int k = 0; k < W; k++) sums.at[k] = op_add(sums.at[k], chunks[chunk * columns + column].at[k]);
        run.add(sums, values, order, (end_chunk << bits) + lane, end, lanes);
      }
      sum_over(team, sums);
      if (valid > 0 && lane == 0) run.add_to(dest, step, sums);
    }
  }
}
