// Moves elements between two layouts, bit for bit.
#include "walk.cuh"

extern "C" __global__ void copy(T* out, const T* in, ARGUMENT Walk<2> walk) {
  FOR_EACH_INDEX(index, walk.count) {
    Offsets<2> at = {};
    const int valid = walk.locate_in_any_order(index, at);
    if (valid == 0) continue;
    store(out + at.of[0], walk.step().of[0], valid, load<WIDTH<T>>(in + at.of[1], walk.step().of[1], valid));
  }
}
