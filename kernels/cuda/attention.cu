// softmax(scale q kᵀ) v in one pass: the scores never leave the registers. Each row measures its scores from a
// `top` near the greatest so far, and scales down what it has summed when that has to move. Scores are in units of ln 2.
//
// `denominators`, unless it is null, gets that of each softmax. The grid's y axis gives each `span` of keys to a
// block of its own. Then the results go to `parts`, for `attention_merge.cu`.
#include "attention.cuh"
#include "attention_care.cuh"
#include "attention_scores.cuh"

static_assert(SHARED_BYTES == Tile<ROWS>::BYTES + 4 * Tile<STEP>::BYTES);

// A score may exceed `top` by this much. Its weight still fits half precision, and `top` seldom moves.
constexpr f32 SLACK = 8;

struct Forward {
  Matrix out;
  Denominator* denominators;
  f32* parts;
  Matrix queries, keys, values;
  Sight sight;
  Schedule schedule;
  i64 span;
  Scoring scoring;

  template <bool WITH_CARE> INLINE bool run(const Task& task) const {
    const Tile<ROWS> own{shared_start()};
    const int warp = warp_number(), first_row = task.first_row;
    const u32 matrix = task.matrix;
    const Offsets<OPERANDS>& at = task.at;
    const f32 factor = ADJUSTS ? 1 : in_units_of_ln_2(scoring.scale);
    own.start_load(queries.shifted(at.of[QUERIES]), first_row);
    Sums<DEPTH> mixed = {};
    f32 top[2] = {least<f32>(), least<f32>()}, total[2] = {};

    const auto load = [&](Stage stage, int column) {
      stage.first.start_load(keys.shifted(at.of[KEYS]), column);
      stage.second.start_load(values.shifted(at.of[VALUES]), column);
    };
    const int start = blockIdx.y * int(span), end = smaller(start + int(span), sight.end(first_row + ROWS - 1));
    const int nearest = sight.begin(first_row) / STEP * STEP, begin = HAS_WINDOW && nearest > start ? nearest : start;
    stream(own.start + own.BYTES, begin, end, load, [&](Stage stage, int column) {
      const View view(sight, task, warp, column, WITH_CARE);
      if (view.is_empty) return;
      Sums<STEP> scores;
      start_product(scores, own, stage.first, warp);
      finish_products(scores);
      if constexpr (ADJUSTS) {
        Sums<STEP> bends;
        scoring.adjust(scores, bends, sight, task, column);
      }
      // Only a positive factor keeps the order, and so can wait for the subtraction.
      if (!(factor > 0)) FOR_EACH(i, STEP / 2) scores.at[i / 4][i % 4] *= factor;
      view.hide(scores, least<f32>());

      f32 peak[2], unapplied = factor > 0 ? factor : 1;
      FOR_EACH(half, 2) {
        // This passes over a NaN, which spreads through the sums instead.
        f32 most[2] = {scores.at[0][2 * half], scores.at[0][2 * half + 1]};
        FOR_EACH(n, STEP / 8 - 1) FOR_EACH(i, 2) most[i] = fmax(most[i], scores.at[n + 1][2 * half + i]);
        peak[half] = along_row(fmax(most[0], most[1]), [](f32 a, f32 b) { return fmax(a, b); }) * unapplied;
        if constexpr (WITH_CARE) peak[half] = capped(peak[half]);
      }
      if (peak[0] - top[0] > SLACK || peak[1] - top[1] > SLACK) FOR_EACH(half, 2) {
        const f32 decay = peak[half] > top[half] ? quick_exp2(top[half] - peak[half]) : 1;
        top[half] = fmax(top[half], peak[half]);
        total[half] *= decay;
        FOR_EACH(n, DEPTH / 8) FOR_EACH(i, 2) mixed.at[n][2 * half + i] *= decay;
      }
      // A row that has seen nothing would give inf - inf.
      const f32 shift[2] = {top[0] == least<f32>() ? 0 : top[0], top[1] == least<f32>() ? 0 : top[1]};
      // A large product must be rounded before `top` is taken from it, as `top` was, or the difference could be huge.
      if (fmax(fabs(shift[0]), fabs(shift[1])) > LARGE) {
        FOR_EACH(i, STEP / 2) scores.at[i / 4][i % 4] *= unapplied;
        if constexpr (WITH_CARE) FOR_EACH(i, STEP / 2) scores.at[i / 4][i % 4] = capped(scores.at[i / 4][i % 4]);
        unapplied = 1;
      }
      FOR_EACH(half, 2) {
        f32 sum[2] = {total[half]};
        FOR_EACH(n, STEP / 8) FOR_EACH(i, 2) {
          f32& score = scores.at[n][2 * half + i];
          score = quick_exp2(fma(score, unapplied, -shift[half]));
          sum[i] = n == 0 && i == 1 ? score : sum[i] + score;
        }
        total[half] = sum[0] + sum[1];
      }
      if constexpr (WITH_CARE) {
        const Flaws<STEP> flaws(stage.second);
        flaws.add_visible(mixed, sight, task, column);
        flaws.remove();
      }
      if constexpr (DROPS) scores = thinned(scores, scoring.kept(task, column), 1);
      start_adding_product(mixed, scores, stage.second);
      finish_products(mixed);
    });

    bool is_flawed = false;
    f32 share[2];
    FOR_EACH(half, 2) {
      const f32 sum = along_row(total[half], Sum());
      share[half] = sum == 0 ? 0 : scoring.gain() / sum;
      const int row = first_row + own_row(half);
      if (row >= int(out.len)) continue;
      const i64 place = (blockIdx.y * schedule.batch.count + matrix) * out.len + row;
      if (denominators && own_column() == 0) denominators[place] = {top[half], sum};
      if (!parts) continue;
      FOR_EACH(n, DEPTH / 8) FOR_EACH(i, 2) {
        const int column = 8 * n + own_column() + i;
        const f32 part = mixed.at[n][2 * half + i] * share[half];
        if (column < int(out.width)) parts[place * out.width + column] = part;
        is_flawed |= !op_is_finite(part);
      }
    }
    return parts ? is_flawed : own.store(out.nth(matrix), first_row, mixed, share);
  }
};

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS) attention(ARGUMENT Forward pass) { run_tasks(pass); }
