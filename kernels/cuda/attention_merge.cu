// Joins the results of attention over separate spans of keys, each weighted by its softmax's denominator.
#include "denominator.cuh"
#include "operations.cuh"
#include "walk.cuh"

// `parts` is [spans, rows, width], and `shares` is [spans, rows]. `denominators` may be null.
extern "C" __global__ void attention_merge(T* out, Denominator* denominators, const f32* parts,
                                           const Denominator* shares, i64 spans, i64 rows, Divisor width) {
  const i64 count = rows * width.value;
  FOR_EACH_INDEX(index, count) {
    const i64 row = width.quotient(index);
    f32 top = least<f32>(), total = 0, sum = 0;
#pragma unroll 8
    for (i64 span = 0; span < spans; span++) top = fmax(top, shares[span * rows + row].top);
    const f32 shift = top == least<f32>() ? 0 : top;
#pragma unroll 8
    for (i64 span = 0; span < spans; span++) {
      const Denominator share = shares[span * rows + row];
      const f32 weight = share.sum * quick_exp2(share.top - shift);
      total += weight;
      sum = fma(weight, parts[span * count + index], sum);
    }
    out[index] = narrow<T>(total == 0 ? sum : sum / total);
    if (denominators && index == row * width.value) denominators[row] = {top, total};
  }
}
