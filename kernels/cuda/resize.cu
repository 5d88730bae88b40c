// A resize, or its transpose, along up to three axes at once. One thread sums the taps of each element.
#include "walk.cuh"

using V = Choose<same<T, f64>, f64, f32>;

// The terms of each position along one axis. An axis that is not used has one, at offset 0.
struct Tap {
  i64 offset;
  u64 weight;
};

// The walk gives the offset in `in` along the other axes, and then the position along each of the three. `tables`
// holds, from each of `starts`, where the taps of each position begin among `taps`.
extern "C" __global__ void resize(T* out, const T* in, ARGUMENT Walk<4> walk, const i64* tables, Offsets<3> starts,
                                  i64 taps_start, u64 picks) {
  const Tap* taps = reinterpret_cast<const Tap*>(tables + taps_start);
  FOR_EACH_INDEX(index, walk.count) {
    Offsets<4> at = {};
    walk.locate(index, at);
    const i64 *a = tables + starts.of[0] + at.of[1], *b = tables + starts.of[1] + at.of[2],
              *c = tables + starts.of[2] + at.of[3];
    const T* origin = in + at.of[0];
    if (picks) {
      out[index] = origin[taps[a[0]].offset + taps[b[0]].offset + taps[c[0]].offset];
      continue;
    }
    if constexpr (!is_signed<T>) {
      V total = 0;
      for (i64 i = a[0]; i < a[1]; i++) {
        V plane = 0;
        for (i64 j = b[0]; j < b[1]; j++) {
          const T* row = origin + taps[i].offset + taps[j].offset;
          V line = 0;
          for (i64 k = c[0]; k < c[1]; k++) line += from_bits<V>(taps[k].weight) * V(widen(row[taps[k].offset]));
          plane += from_bits<V>(taps[j].weight) * line;
        }
        total += from_bits<V>(taps[i].weight) * plane;
      }
      out[index] = narrow<T>(cast<T>(same<T, u8> ? total + V(0.5) : total));
    }
  }
}
