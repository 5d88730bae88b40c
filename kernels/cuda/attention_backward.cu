// The gradients of fused attention. Each pass computes the weights again, from the denominators that the forward pass
// kept. One pass owns queries, and the next owns keys and their values. So every gradient has one writer, at the
// price of two more products, and no atomics are needed.
//
// The first pass leaves a `Note` on each query for the second. Each matrix has `noted` of them: whole tiles.
//
// If the first pass `SUMS_BIAS`, a task is a tile of each of the `members`, which are the matrices that share a bias.
// They take turns, so each element of its gradient has one writer too.
#include "attention.cuh"
#include "attention_care.cuh"
#include "attention_scores.cuh"

// A weight is 2 to the power of its score less `log`. `mean` is the weighted mean of the weights' gradients.
// A `log` that would be too large to be precise is NaN, which leaves the query to a careful pass.
struct Note {
  f32 log, mean;
};

// The `log` of a query whose result has a gradient of all zeros. Such a query is hidden from every key.
INLINE f32 unused() { return greatest<f32>(); }

// In memory, the notes on two neighbouring queries, which one thread of the second pass needs.
struct Notes {
  Pack<f32, 2> logs, means;
};

static_assert(SHARED_BYTES == 2 * Tile<ROWS>::BYTES + 4 * Tile<STEP>::BYTES + 2 * NOTE_BYTES);

// The mean is also the product of a row of the result with its gradient. The whole warp must call this.
INLINE Note note_on(int row, const Matrix& mixed, const Matrix& upstream, const Denominator* denominators) {
  using Chunk = Pack<T, WIDTH<T>>;
  const bool exists = row < int(mixed.len);
  f32 sum = 0, size = 0;
  FOR_EACH(i, CHUNKS / 4) {
    const int column = (4 * i + lane() % 4) * WIDTH<T>;
    if (!exists || column >= int(mixed.width)) continue;
    const Chunk a = *reinterpret_cast<const Chunk*>(mixed.first + row * mixed.step + column);
    const Chunk b = *reinterpret_cast<const Chunk*>(upstream.first + row * upstream.step + column);
    FOR_EACH(k, WIDTH<T>) {
      const f32 slope = widen(b[k]);
      if (slope != 0) sum = fma(widen(a[k]), slope, sum);
      size += fabs(slope);
    }
  }
  Denominator whole = {};
  if (exists) whole = denominators[row];
  const f32 mean = along_row(sum, Sum());
  if (along_row(size, Sum()) == 0) return {unused(), 0};
  // A row that sees nothing would give inf - inf.
  if (whole.sum == 0) return {0, mean};
  return {fabs(whole.top) > LARGE ? __uint_as_float(0x7fc00000) : whole.top + log2(whole.sum), mean};
}

// The weight of a score in a careful pass. `whole` is read only where `log` does not serve.
INLINE f32 careful_weight(f32 score, f32 log, const Denominator* whole) {
  if (log == unused()) return 0;
  return op_is_nan(log) ? quick_exp2(capped(score) - whole->top - log2(whole->sum)) : quick_exp2(score - log);
}

struct Backward {
  // The first is the gradient of the queries or of the keys. Only the pass that owns keys writes the second.
  Matrix by_rows, by_values;
  Notes* notes;
  i64 noted;
  const Denominator* denominators;
  Matrix mixed, upstream, queries, keys, values;
  Sight sight;
  Schedule schedule;
  Scoring scoring;
  f32* bias_sums;
  Walk<OPERANDS> members;

  template <bool WITH_CARE> INLINE bool run(const Task& group) const {
    if constexpr (SUMS_BIAS) {
      bool is_flawed = false;
#pragma unroll 1
      for (i64 member = 0; member < members.count; member++) {
        Task task = group;
        members.locate(member, task.at);
        task.matrix = task.at.of[MATRIX];
        is_flawed |= run_one<WITH_CARE>(task, member == 0);
        __syncthreads();  // shared memory is free for the next member
      }
      return is_flawed;
    } else {
      return run_one<WITH_CARE>(group, true);
    }
  }

  // The first member overwrites, so that a careful pass can start again.
  INLINE void add_to_bias(const Sums<STEP>& slopes, const Task& task, int column, bool is_first) const {
    FOR_EACH(n, STEP / 8) FOR_EACH(i, 4) {
      const int query = task.first_row + own_row(i / 2), key = column + 8 * n + own_column() + i % 2;
      if (query >= int(sight.rows) || key >= int(sight.columns)) continue;
      f32& sum = bias_sums[task.at.of[BIAS_SUMS] + query * sight.columns + key];
      sum = is_first ? slopes.at[n][i] : sum + slopes.at[n][i];
    }
  }

  template <bool WITH_CARE> INLINE bool run_one(const Task& task, bool is_first) const {
    const Tile<ROWS> own{shared_start()}, partner{own.start + own.BYTES};
    const int warp = warp_number(), first_row = task.first_row;
    const u32 matrix = task.matrix;
    const Offsets<OPERANDS>& at = task.at;
    const f32 factor = ADJUSTS ? 1 : in_units_of_ln_2(scoring.scale), scale = scoring.scale;
    const Matrix q = queries.shifted(at.of[QUERIES]), k = keys.shifted(at.of[KEYS]);
    const Matrix v = values.shifted(at.of[VALUES]), g = upstream.shifted(at.of[UPSTREAM]);
    own.start_load(OWNS_KEYS ? k : q, first_row);
    partner.start_load(OWNS_KEYS ? v : g, first_row);
    Notes* const all_notes = notes + matrix * noted / 2;
    Note mine[2] = {};
    if constexpr (!OWNS_KEYS) FOR_EACH(half, 2) {
      const int row = first_row + own_row(half);
      mine[half] = note_on(row, mixed.nth(matrix), g, denominators + matrix * mixed.len);
      if (own_column() > 0) continue;
      all_notes[row / 2].logs.words[row % 2] = mine[half].log;
      all_notes[row / 2].means.words[row % 2] = mine[half].mean;
    }

    // A flaw in a value counts only where it meets a gradient that is not zero, and there the mean passes it on.
    if constexpr (WITH_CARE && OWNS_KEYS) {
      finish_copies();
      __syncthreads();  // the values are loaded
      Flaws<ROWS>(partner).remove();
    }

    Sums<DEPTH> row_sums = {}, value_sums = {};
    const auto load = [&](Stage stage, int column) {
      stage.first.start_load(OWNS_KEYS ? q : k, column);
      stage.second.start_load(OWNS_KEYS ? g : v, column);
      const int thread = threadIdx.x;
      if (thread < NOTE_BYTES / 16) start_copy(stage.note + 16 * thread, all_notes + column / 2 + thread, true);
    };
    const int begin = sight.begin(first_row) / STEP * STEP, end = sight.end(first_row + ROWS - 1);
    stream(partner.start + partner.BYTES, begin, end, load, [&](Stage stage, int column) {
      const View view(sight, task, warp, column, WITH_CARE);
      if (view.is_empty) return;
      if constexpr (WITH_CARE && !OWNS_KEYS) Flaws<STEP>(stage.second).remove();
      Sums<STEP> weights, slopes;
      start_product(weights, own, stage.first, warp);
      start_product(slopes, partner, stage.second, warp);
      const auto notes_on = [&](int n) -> const Notes& { return shared_at<Notes>(stage.note + 16 * (4 * n + lane() % 4)); };
      const auto logs_on = [&](int n) {
        return OWNS_KEYS ? notes_on(n).logs : Pack<f32, 2>{{mine[0].log, mine[1].log}};
      };
      if constexpr (WITH_CARE) {
        finish_products(weights, slopes);
        // A flaw in a query or a key has made its scores NaN, which the slopes pass on, or else infinite.
        Flaws<STEP>(stage.first).remove();
        if constexpr (OWNS_KEYS) {
          const Flaws<STEP> flaws(stage.second);
          flaws.add_visible(value_sums, sight, task, column);
          flaws.remove();
        }
      }
      const Flags kept = DROPS ? scoring.kept(task, column) : 0;
      finish_products<1>(weights);
      Sums<STEP> bends;
      if constexpr (ADJUSTS) scoring.adjust(weights, bends, sight, task, column);
      // The product is rounded first, as a huge one is in the forward pass.
      FOR_EACH(n, STEP / 8) {
        const Pack<f32, 2> logs = logs_on(n);
        FOR_EACH(i, 4) {
          const f32 score = weights.at[n][i] * factor, log = logs[OWNS_KEYS ? i % 2 : i / 2];
          const int query = OWNS_KEYS ? column + 8 * n + own_column() + i % 2 : first_row + own_row(i / 2);
          const Denominator* whole = denominators + matrix * mixed.len + query;
          weights.at[n][i] = WITH_CARE ? careful_weight(score, log, whole) : quick_exp2(score - log);
        }
      }
      view.hide(weights, 0);
      if constexpr (OWNS_KEYS) start_adding_product(value_sums, thinned(weights, kept, 1), stage.second);
      finish_products<OWNS_KEYS>(slopes);
      if constexpr (DROPS) slopes = thinned(slopes, kept, scoring.gain());
      FOR_EACH(n, STEP / 8) {
        const Pack<f32, 2> mean = OWNS_KEYS ? notes_on(n).means : Pack<f32, 2>{{mine[0].mean, mine[1].mean}};
        FOR_EACH(i, 4) slopes.at[n][i] = weights.at[n][i] * (slopes.at[n][i] - mean[OWNS_KEYS ? i % 2 : i / 2]);
        if constexpr (WITH_CARE) {
          const Pack<f32, 2> logs = logs_on(n);
          FOR_EACH(i, 4) if (logs[OWNS_KEYS ? i % 2 : i / 2] == unused()) slopes.at[n][i] = bends.at[n][i] = 0;
        }
      }
      if constexpr (SUMS_BIAS) {
        view.hide(slopes, 0);
        add_to_bias(slopes, task, column, is_first);
      }
      if constexpr (IS_CAPPED) FOR_EACH(i, STEP / 2) slopes.at[i / 4][i % 4] *= bends.at[i / 4][i % 4];
      view.hide(slopes, 0);
      start_adding_product(row_sums, slopes, stage.first);
      if constexpr (OWNS_KEYS) finish_products(row_sums, value_sums);
      else finish_products(row_sums);
    });

    bool is_flawed = own.store(by_rows.nth(matrix), first_row, row_sums, {scale, scale});
    if constexpr (OWNS_KEYS)
      is_flawed |= partner.store(by_values.nth(matrix), first_row, value_sums, {scoring.gain(), scoring.gain()});
    return is_flawed;
  }
};

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) attention_backward(ARGUMENT Backward pass) {
  run_tasks(pass);
}
