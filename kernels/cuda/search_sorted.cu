// Binary search along an axis, in the order of a sort: NaN is the greatest. One thread takes each value.
#include "walk.cuh"

using V = Value<T>;
enum { OUT, SORTED, VALUES };

INLINE bool precedes(V a, V b) { return a < b || (b != b && a == a); }

extern "C" __global__ void search_sorted(i64* out, const T* sorted, const T* values, ARGUMENT Walk<3> walk, i64 step,
                                         i64 len, u64 right) {
  FOR_EACH_INDEX(index, walk.count) {
    Offsets<3> at = {};
    walk.locate(index, at);
    const V value = widen(values[at.of[VALUES]]);
    i64 low = 0, high = len;
    while (low < high) {
      const i64 middle = low + (high - low) / 2;
      const V met = widen(sorted[at.of[SORTED] + middle * step]);
      if (right ? !precedes(value, met) : precedes(met, value)) low = middle + 1;
      else high = middle;
    }
    out[at.of[OUT]] = low;
  }
}
