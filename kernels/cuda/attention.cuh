// What the passes of fused attention share. A block owns `ROWS` queries, or keys if `OWNS_KEYS`, and the others
// stream past them. Below, those that it owns are rows, and the others are columns.
//
// The host also defines which settings are compiled in: `HAS_WINDOW`, `HAS_BIAS`, `IS_BIAS_WIDE`, `IS_CAPPED` and
// `DROPS`, and `SUMS_BIAS` for a pass that finds the gradient of the bias.
#pragma once
#include "denominator.cuh"
#include "operations.cuh"
#include "tiles.cuh"
#include "walk.cuh"

// The last two are the gradient of the bias, and the number of the matrix.
enum { QUERIES, KEYS, VALUES, MASK, UPSTREAM, BIAS, BIAS_SUMS, MATRIX, OPERANDS };

// One tile of rows, in one matrix of the batch, which lies `at` these offsets.
struct Task {
  u32 matrix;
  int first_row;
  Offsets<OPERANDS> at;
};

// Which rows, of which matrices of the batch, a block takes.
struct Schedule {
  Walk<OPERANDS> batch;
  i64 tiles, section;

  INLINE u32 tasks() const { return batch.count * tiles; }

  // A section is as many matrices as fit in the cache. In each, the tiles that see most under a causal mask come
  // first, so that short ones fill the gaps at the end.
  INLINE Task task(u32 index) const {
    const u32 whole = section * tiles;
    const u32 first = index / whole * u32(section), size = smaller<u32>(section, u32(batch.count) - first);
    const u32 matrix = first + index % whole % size, tile = index % whole / size;
    Task found = {matrix, int(OWNS_KEYS ? tile : u32(tiles) - 1 - tile) * ROWS, {}};
    batch.locate(matrix, found.at);
    return found;
  }
};

// Which columns each row sees.
struct Sight {
  // One bit for each pair, in words of 32 columns, or null.
  const u32* mask;
  i64 row_step, word_step;
  i64 rows, columns;
  // The least and the greatest that a column less a row which sees it can be. Causality sets only one of them.
  i64 lowest, highest;
  const Choice<IS_BIAS_WIDE, f32, T>::Type* bias;
  i64 bias_row_step, bias_column_step;

  // A row sees nothing outside `begin..end`. Both grow with the row.
  INLINE int begin(int row) const { return (OWNS_KEYS || HAS_WINDOW) && row > -int(lowest) ? row + int(lowest) : 0; }
  INLINE int end(int row) const {
    return OWNS_KEYS && !HAS_WINDOW ? int(columns) : smaller<int>(columns, row + int(highest) + 1);
  }

  // Past the edges, the last row and the last column repeat.
  INLINE f32 bias_at(const Offsets<OPERANDS>& at, int row, int column) const {
    const int inner_row = smaller(row, int(rows) - 1), inner_column = smaller(column, int(columns) - 1);
    return widen(bias[at.of[BIAS] + inner_row * bias_row_step + inner_column * bias_column_step]);
  }

  // A bit for each of the 32 columns from `first` on. Without care, a bias of -inf is left to give a weight of zero.
  INLINE u32 seen(const Offsets<OPERANDS>& at, int row, int first, bool with_care) const {
    const auto below = [](int count) { return count <= 0 ? 0 : count >= 32 ? ~0u : (1u << count) - 1; };
    u32 bits = row < int(rows) ? below(end(row) - first) & ~below(begin(row) - first) : 0;
    if (mask && bits) bits &= mask[at.of[MASK] + row * row_step + first / 32 * word_step];
    if (HAS_BIAS && with_care && bits) {
#pragma unroll 1
      for (int bit = 0; bit < 32; bit++) bits &= ~(u32(bias_at(at, row, first + bit) == least<f32>()) << bit);
    }
    return bits;
  }
};

// What one band of rows sees of one tile of columns. With care, a band never finds the tile empty.
struct View {
  bool is_empty, is_whole;
  u32 bits[2][STEP / 32];

  INLINE View(const Sight& sight, const Task& task, int warp, int column, bool with_care) {
    const int top = task.first_row + warp * 16 / BAND * BAND, bottom = top + BAND - 1;
    is_empty = !with_care && (top >= int(sight.rows) || column >= sight.end(bottom) || column + STEP <= sight.begin(top));
    is_whole = !sight.mask && !(HAS_BIAS && with_care) && column >= sight.begin(bottom) && column + STEP <= sight.end(top);
    if (is_empty || is_whole) return;
    FOR_EACH(half, 2) FOR_EACH(word, STEP / 32)
      bits[half][word] = sight.seen(task.at, task.first_row + own_row(half), column + 32 * word, with_care) >> own_column();
  }

  INLINE void hide(Sums<STEP>& sums, f32 stand_in) const {
    if (is_whole) return;
    FOR_EACH(n, STEP / 8) FOR_EACH(i, 4)
      if (!(bits[i / 2][n / 4] >> (n % 4 * 8 + i % 2) & 1)) sums.at[n][i] = stand_in;
  }
};

// Two tiles that stream past, and a note of `NOTE_BYTES`. There are two such stages: one loads while one is used.
constexpr int NOTE_BYTES = OWNS_KEYS ? 8 * STEP : 0;

struct Stage {
  Tile<STEP> first, second;
  u32 note;

  INLINE Stage(u32 start, int index)
      : first{start + index * 2 * Tile<STEP>::BYTES}, second{first.start + Tile<STEP>::BYTES},
        note(start + 4 * Tile<STEP>::BYTES + index * NOTE_BYTES) {}
};

// Calls `use(stage, column)` for each tile of `begin..end`, after `load` has filled the stage. The stages lie from
// `start` on. Copies that were started before this call are finished before any use, and when it returns.
template <class Load, class Use> INLINE void stream(u32 start, int begin, int end, Load load, Use use) {
  if (begin < end) load(Stage(start, 0), begin);
  int index = 0;
#pragma unroll 1
  for (int column = begin; column < end; column += STEP, index ^= 1) {
    finish_copies();
    __syncthreads();  // this stage is loaded, and the other is free
    if (column + STEP < end) load(Stage(start, index ^ 1), column + STEP);
    use(Stage(start, index), column);
  }
  finish_copies();
}

INLINE f32 in_units_of_ln_2(f64 scale) { return scale * 1.44269504088896340736; }
