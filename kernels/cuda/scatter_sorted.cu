// Adds values at sorted indices. Each run of equal indices is summed in a fixed order and written once, so no atomics
// are needed and every run of the program gives the same bits.
//
// A rank is a position in the sorted rows of indices, laid end to end. A team takes a few packs of the columns, one
// after another, and each of its lanes one rank. A short run is summed by its first lane, and a long one by a whole
// team. Where runs can be too long even for that, an earlier launch sums each aligned chunk of ranks that lies within
// one.
#include "team.cuh"

using V = Value<T>;
constexpr int W = WIDTH<T>;
using Sums = Values<V, W>;
enum { VALUES, DEST };

// A run is long if it holds two ranks that are multiples of this. The team with the first of them sums it.
constexpr int MARK = 16;
// The loads that a lane has in flight. Narrow elements need more registers for their sums.
constexpr int BATCH = W > 4 ? 2 : 4;

struct Segments {
  Walk<2> rows;
  Walk<1> picks;
  Walk<2> columns;
  Divisor row_len, column_groups;
  Team team;
  i64 chunk_bits;  // 0 if there are no chunks
  i64 packs_each;
};

// The ranks from `first` to `end`, but for those in the chunks from `first_chunk` to `end_chunk`.
// Give all four: in an arm of `?:`, NVRTC 13.0 leaves the fields that an initialiser omits undefined.
struct Stretch {
  i64 first, end, first_chunk, end_chunk;
};

// The run of equal indices that holds some rank.
struct Run {
  const Segments& segments;
  Indices ids;
  i64 row, row_start, row_end, id;

  INLINE Run(const Segments& segments, Indices ids, i64 rank)
      : segments(segments), ids(ids), row(segments.row_len.quotient(rank)),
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

  // Each of these three is empty unless `rank` stands for a stretch of its kind.

  INLINE Stretch short_run(i64 rank) const {
    const i64 second_mark = ((rank + MARK - 1) & -MARK) + MARK;
    const bool follows = holds(rank - 1), repeats = holds(rank + 1), is_long = holds(second_mark);
    if (follows || is_long) return {};
    return {rank, (repeats ? last_towards(rank + 1, second_mark) : rank) + 1, 0, 0};
  }

  INLINE Stretch long_run(i64 rank) const {
    if (!holds(rank + MARK) || holds(rank - MARK)) return {};
    const int bits = segments.chunk_bits;
    const i64 first = last_towards(rank, rank - MARK), end = last_towards(rank + MARK, row_end) + 1;
    const i64 first_chunk = ((first - 1) >> bits) + 1, end_chunk = end >> bits;
    if (bits > 0 && first_chunk < end_chunk) return {first, end, first_chunk, end_chunk};
    return {first, end, 0, 0};
  }

  INLINE Stretch whole_chunk(i64 rank) const {
    const i64 end = rank + (1ll << segments.chunk_bits);
    if (!holds(end - 1)) return {};
    return {rank, end, 0, 0};
  }

  // Adds one lane's share of a stretch, where `lanes` divide it, for the pack of columns at `values`.
  INLINE void add(Sums& sums, const T* values, int valid, const i64* order, Stretch stretch, int lane, int lanes) const {
    const i64 gap = stretch.first_chunk << segments.chunk_bits;
    const i64 gap_len = (stretch.end_chunk << segments.chunk_bits) - gap, end = stretch.end - gap_len;
#pragma unroll 1
    for (i64 rank = stretch.first + lane; rank < end; rank += BATCH * lanes) {
      i64 picks[BATCH];
      Pack<T, W> terms[BATCH] = {};
#pragma unroll
      for (int i = 0; i < BATCH; i++) {
        const i64 next = rank + i * lanes;
        picks[i] = next < end ? order[next < gap ? next : next + gap_len] : 0;
      }
#pragma unroll
      for (int i = 0; i < BATCH; i++) {
        if (rank + i * lanes >= end) continue;
        Offsets<1> pick = {};
        segments.picks.locate(picks[i], pick);
        terms[i] = load<W>(values + pick.of[0], segments.columns.step().of[VALUES], valid);
      }
#pragma unroll
      for (int i = 0; i < BATCH; i++)
#pragma unroll
        for (int k = 0; k < W; k++) sums.at[k] = op_add(sums.at[k], widen(terms[i][k]));
    }
  }
};

INLINE Sums exchange(Sums mine, int distance) {
#pragma unroll
  for (int k = 0; k < W; k++) mine.at[k] = exchange(mine.at[k], distance);
  return mine;
}

INLINE Sums add_each(Sums a, Sums b) {
#pragma unroll
  for (int k = 0; k < W; k++) a.at[k] = op_add(a.at[k], b.at[k]);
  return a;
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
    const i64 first_column =
        ((task - group * segments.column_groups.value) * segments.packs_each << team.low) + (threadIdx.x & ((1 << team.low) - 1));

    // All kinds of stretch go through one loop, since a copy of its body for each would take seconds to compile.
    // Turn -1 is for the chunk or for the short runs, and each later turn is for one mark.
#pragma unroll 1
    for (int turn = -1; turn < (sums_chunks ? 0 : lanes / MARK); turn++) {
      const bool is_mark = turn >= 0, by_team = is_mark || sums_chunks;
      const i64 rank = sums_chunks ? group << bits : group * lanes + (is_mark ? turn * MARK : lane);
      if (is_mark ? rank + MARK >= ranks || ids[rank] != ids[rank + MARK] : rank >= ranks) continue;
      const Run run(segments, ids, rank);
      const Stretch stretch = is_mark ? run.long_run(rank) : sums_chunks ? run.whole_chunk(rank) : run.short_run(rank);
      if (stretch.first == stretch.end) continue;

      Offsets<2> row = {};
      segments.rows.locate(run.row, row);
#pragma unroll 1
      for (int pack = 0; pack < int(segments.packs_each); pack++) {
        const i64 column = first_column + (pack << team.low);
        Offsets<2> at = row;
        const int valid = column < columns ? segments.columns.locate(column, at) : 0;
        const bool writes = valid > 0 && (!by_team || lane == 0);
        const i64 target_step = segments.columns.step().of[DEST];
        T* target = dest + at.of[DEST] + run.id * step;
        // This load is early, so that it overlaps those of the values.
        Pack<T, W> old = {};
        if (writes && !sums_chunks) old = load<W>(target, target_step, valid);
        Sums sums = {};
        if (valid > 0) {
          run.add(sums, values + at.of[VALUES], valid, order, stretch, by_team ? lane : 0, by_team ? lanes : 1);
#pragma unroll 1
          for (i64 chunk = stretch.first_chunk + lane; chunk < stretch.end_chunk; chunk += lanes)
            sums = add_each(sums, chunks[chunk * columns + column]);
        }
        if (by_team) sums = team.reduce(sums, [](Sums a, Sums b) { return add_each(a, b); });
        if (writes && sums_chunks) chunks[group * columns + column] = sums;
        if (!writes || sums_chunks) continue;
#pragma unroll
        for (int k = 0; k < W; k++) sums.at[k] = op_add(widen(old[k]), sums.at[k]);
        store(target, target_step, valid, narrow_all<T>(sums));
      }
    }
  }
}
