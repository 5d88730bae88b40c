// softmax(scale q kᵀ) v in one pass: the scores never leave the registers. Each row keeps its greatest score so far,
// and scales down what it has summed when that grows.
//
// `logs`, unless it is null, gets the base-2 logarithm of each softmax's denominator. The grid's y axis gives each
// `span` of keys to a block of its own. Then the results go to `parts`, for `attention_merge.cu`.
#include "attention.cuh"

static_assert(SHARED_BYTES == Tile<ROWS>::BYTES + 4 * Tile<STEP>::BYTES);

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS)
attention(Matrix out, f32* logs, f32* parts, Matrix queries, Matrix keys, Matrix values, Sight sight,
          ARGUMENT Schedule schedule, i64 span, f64 scale) {
  const Tile<ROWS> own{shared_start()};
  const int warp = warp_number();
  const f32 factor = in_units_of_ln_2(scale);
  schedule.for_each([&](u32 matrix, const Offsets<OPERANDS>& at, int first_row) {
    own.start_load(queries.shifted(at.of[QUERIES]), first_row);
    Sums<DEPTH> mixed = {};
    f32 top[2] = {least<f32>(), least<f32>()}, total[2] = {};

    const auto load = [&](Stage stage, int column) {
      stage.first.start_load(keys.shifted(at.of[KEYS]), column);
      stage.second.start_load(values.shifted(at.of[VALUES]), column);
    };
    const int begin = blockIdx.y * int(span), end = smaller(begin + int(span), sight.end(first_row + ROWS - 1));
    stream(own.start + own.BYTES, begin, end, load, [&](Stage stage, int column) {
      const View view(sight, at.of[MASK], first_row, warp, column);
      if (view.is_empty) return;
      Sums<STEP> scores;
      start_product(scores, own, stage.first, warp);
      finish_products(scores);
      view.score(scores, factor);

      UNROLLED(half, 2) {
        // This passes over a NaN, which spreads through the sums instead.
        f32 peak = top[half];
        UNROLLED(n, STEP / 8) peak = fmax(peak, fmax(scores.at[n][2 * half], scores.at[n][2 * half + 1]));
        peak = along_row(peak, [](f32 a, f32 b) { return fmax(a, b); });
        // A row that has seen nothing would give inf - inf.
        const f32 shift = peak == least<f32>() ? 0 : peak, decay = quick_exp2(top[half] - shift);
        f32 sum[2] = {};
        UNROLLED(n, STEP / 8) UNROLLED(i, 2) {
          f32& score = scores.at[n][2 * half + i];
          score = quick_exp2(score - shift);
          sum[i] = n == 0 ? score : sum[i] + score;
        }
        top[half] = peak;
        total[half] = fma(total[half], decay, sum[0] + sum[1]);
        UNROLLED(n, DEPTH / 8) UNROLLED(i, 2) mixed.at[n][2 * half + i] *= decay;
      }
      start_adding_product(mixed, scores, stage.second);
      finish_products(mixed);
    });

    f32 share[2];
    UNROLLED(half, 2) {
      const f32 sum = along_row(total[half], Sum());
      share[half] = sum == 0 ? 0 : 1 / sum;
      const int row = first_row + own_row(half);
      if (row >= int(out.len)) continue;
      const i64 place = (blockIdx.y * schedule.batch.count + matrix) * out.len + row;
      if (logs && own_column() == 0) logs[place] = top[half] + log2(sum);
      if (!parts) continue;
      UNROLLED(n, DEPTH / 8) UNROLLED(i, 2) {
        const int column = 8 * n + own_column() + i;
        if (column < int(out.width)) parts[place * out.width + column] = mixed.at[n][2 * half + i] * share[half];
      }
    }
    if (!parts) own.store(out.nth(matrix), first_row, mixed, share);
  });
}
