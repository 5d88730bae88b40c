// Looks through a product of which one operand is a gradient, and sums each element that is not finite again, without
// the terms in which the gradient is 0. The product is row-major, and `starts` finds each element's row and column.
#include "operations.cuh"
#include "walk.cuh"

using V = Value<T>;
constexpr int W = WIDTH<T>;
enum { GRADIENT, OTHER };

extern "C" __global__ void mend_product(Out* out, const T* gradient, const T* other, ARGUMENT Walk<2> starts, i64 len,
                                        Offsets<2> step) {
  FOR_EACH_INDEX(pack, (starts.count + W - 1) / W) {
    const int valid = smaller<i64>(W, starts.count - pack * W);
    const Pack<Out, W> found = load<W>(out + pack * W, 1, valid);
    int faults = 0;
    FOR_EACH(k, W) faults |= !op_is_finite(widen(found[k])) << k;
#pragma unroll 1
    for (int k = 0; faults != 0 && k < valid; k++, faults >>= 1) {
      if (faults % 2 == 0) continue;
      Offsets<2> at = {};
      starts.locate(pack * W + k, at);
      V total = 0;
#pragma unroll 4
      for (i64 term = 0; term < len; term++) {
        const V weight = widen(gradient[at.of[GRADIENT] + term * step.of[GRADIENT]]);
        total += op_mul_unless_zero(weight, widen(other[at.of[OTHER] + term * step.of[OTHER]]));
      }
      out[pack * W + k] = narrow<Out>(total);
    }
  }
}
