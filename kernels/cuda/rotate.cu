// Turns the first `turned` elements along an axis in pairs, and copies the rest. A thread writes one element.
#include "walk.cuh"

enum { X, ANGLES, POSITION };

// `angles` has each cosine where `x` has a point's first coordinate, and each sine where it has the second.
extern "C" __global__ void rotate(T* out, const T* x, const Value<T>* angles, ARGUMENT Walk<3> walk, i64 x_step,
                                  i64 angle_step, i64 turned, u64 interleaved, u64 inverse) {
  FOR_EACH_INDEX(index, walk.count) {
    Offsets<3> at = {};
    walk.locate(index, at);
    const i64 position = at.of[POSITION];
    if (position >= turned) {
      out[index] = x[at.of[X]];
      continue;
    }
    const bool is_second = interleaved ? position % 2 : position >= turned / 2;
    const i64 apart = (interleaved ? 1 : turned / 2) * (is_second ? -1 : 1);
    const Value<T> own = angles[at.of[ANGLES]], other = angles[at.of[ANGLES] + apart * angle_step];
    const Value<T> cosine = is_second ? other : own, sine = is_second ? own : -other;
    const Value<T> across = widen(x[at.of[X] + apart * x_step]) * (inverse ? -sine : sine);
    out[index] = narrow<T>(fma(widen(x[at.of[X]]), cosine, across));
  }
}
