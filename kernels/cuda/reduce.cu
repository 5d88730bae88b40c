// A fused element-wise program, folded over some axes. The host generates `Program` and `Fold`.
//
// A team takes one stop of `kept`, and its lanes share the stops of `folded`. Packs lie along
// whichever of the two is innermost in memory. A long fold is split over the grid's y axis into
// `partials`, which a second launch folds. No atomics are used, so every run gives the same bits.
//
// The program may have several results, whose totals then lie `outputs` apart.
//
// A sum can overflow though its mean fits. So a mean also sums its terms times `scale`, a power of two that is small
// enough to rule that out, and its partial sums are stored so scaled.
#include "team.cuh"

using V = Value<Out>;
constexpr int N = Program::OPERANDS, R = Program::RESULTS, W = Program::WIDTH;
// The stops that a lane loads together. Memory is kept busy only by about four loads in flight from each thread.
constexpr int BATCH = N <= 2 ? 4 : N <= 3 ? 2 : 1;
// Two blocks on a multiprocessor leave a thread 64 registers, which is too few for many operands.
constexpr int BLOCKS = N + R <= 6 ? 2 : 1;
constexpr bool IS_MEAN = same<Fold, Mean>;
static_assert(R == 1 || !IS_MEAN);

extern "C" __global__ void __launch_bounds__(MAX_THREADS, BLOCKS)
reduce(Out* out, V* partials, i64 outputs, f64 divisor, f64 scale, ARGUMENT Program program,
       ARGUMENT Walk<N> kept, ARGUMENT Walk<N> folded, Team team) {
  const Fold fold = {};
  const bool packs_kept = kept.width > 1;
  const Offsets<N> step = packs_kept ? kept.step() : folded.step();
  team.for_each(kept.count, [&](i64 task, bool exists) {
    Offsets<N> base = {};
    const int results = exists ? kept.locate(task, base) : 0;
    Values<V, W> totals[R], scaled = {};
    FOR_EACH(r, R) FOR_EACH(k, W) totals[r].at[k] = Fold::identity<V>();

    const i64 stride = i64(gridDim.y) * team.lanes();
#pragma unroll 1
    for (i64 index = i64(blockIdx.y) * team.lanes() + team.lane(); exists && index < folded.count; index += BATCH * stride) {
      // Past the end, the first stop is read again, and left out of the fold.
      const auto is_real = [&](int b) { return b == 0 || index + b * stride < folded.count; };
      Values<i64, BATCH> indices;
      FOR_EACH(b, BATCH) indices.at[b] = is_real(b) ? index + b * stride : index;
      Stops<N, BATCH> stops = folded.locate_all(indices, base);
      FOR_EACH(b, BATCH) stops.valid.at[b] *= results;
      program.run(out, stops, step, [&](int b, const Values<Values<V, W>, R>& values) {
        const int valid = is_real(b) ? stops.valid.at[b] : 0;
        FOR_EACH(k, W) if (k < valid) {
          FOR_EACH(r, R) totals[r].at[k] = fold(totals[r].at[k], values.at[r].at[k]);
          if constexpr (IS_MEAN) scaled.at[k] = fold(scaled.at[k], op_mul(values.at[0].at[k], V(scale)));
        }
      });
    }

    FOR_EACH(r, R) FOR_EACH(turn, W) {
      const int k = W - 1 - turn;
      if (k > 0 && !packs_kept) {
        totals[r].at[0] = fold(totals[r].at[0], totals[r].at[k]);
        if constexpr (IS_MEAN) scaled.at[0] = fold(scaled.at[0], scaled.at[k]);
        continue;
      }
      V total = team.reduce(totals[r].at[k], fold), by = V(divisor);
      if constexpr (IS_MEAN) {
        const V small = team.reduce(scaled.at[k], fold);
        if (!op_is_finite(total)) total = small, by = V(divisor * scale);
      }
      if (k >= results || team.lane() != 0) continue;
      const i64 at = r * outputs + base.of[0] + k * step.of[0];
      if constexpr (is_float<V>) total /= by;
      if (partials) partials[blockIdx.y * (R * outputs) + at] = total;
      else out[at] = narrow<Out>(total);
    }
  });
}
