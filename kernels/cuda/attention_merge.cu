// Joins the results of attention over separate spans of keys, each weighted by its softmax's denominator.
#include "operations.cuh"
#include "walk.cuh"

// `parts` is [spans, rows, width], and `part_logs` is [spans, rows]. `logs` may be null.
extern "C" __global__ void attention_merge(T* out, f32* logs, const f32* parts, const f32* part_logs, i64 spans,
                                           i64 rows, Divisor width) {
  const i64 count = rows * width.value;
  FOR_EACH_INDEX(index, count) {
    const i64 row = width.quotient(index);
    f32 top = least<f32>(), total = 0, sum = 0;
#pragma unroll 8
    for (i64 span = 0; span < spans; span++) top = fmax(top, part_logs[span * rows + row]);
    const f32 shift = top == least<f32>() ? 0 : top;
#pragma unroll 8
    for (i64 span = 0; span < spans; span++) {
      const f32 weight = quick_exp2(part_logs[span * rows + row] - shift);
      total += weight;
      sum = fma(weight, parts[span * count + index], sum);
    }
    out[index] = narrow<T>(total == 0 ? 0 : sum / total);
    if (logs && index == row * width.value) logs[row] = shift + log2(total);
  }
}
