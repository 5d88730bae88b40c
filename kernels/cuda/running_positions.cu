// The position of the greatest or least element so far along rows. Of equals the last wins, and a NaN beats any number.
//
// A thread takes one part of a row. If there are several, a launch with no `out` first finds the best of each.
#include "walk.cuh"

using V = Value<T>;
enum { OUT, IN, BESTS, PART };

extern "C" __global__ void running_positions(i64* out, const T* in, i64* bests, ARGUMENT Walk<4> parts, i64 out_step,
                                             i64 in_step, i64 len, i64 part_len, u64 max) {
  FOR_EACH_INDEX(index, parts.count) {
    Offsets<4> at = {};
    parts.locate(index, at);
    const i64 part = at.of[PART], start = part * part_len, end = smaller(start + part_len, len);
    i64 best = -1;
    V value = V(0);
    const auto meet = [&](i64 position) {
      const V x = widen(in[at.of[IN] + position * in_step]);
      if (best < 0 || x != x || (max ? x >= value : x <= value)) best = position, value = x;
    };
    for (i64 earlier = 0; out && earlier < part; earlier++) meet(bests[at.of[BESTS] + earlier]);
    for (i64 position = start; position < end; position++) {
      meet(position);
      if (out) out[at.of[OUT] + position * out_step] = best;
    }
    if (!out) bests[at.of[BESTS] + part] = best;
  }
}
