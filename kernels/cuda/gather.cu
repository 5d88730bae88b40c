// Reads a table at indices. One that is not in 0..len is reported, and gives zeros. The host makes a
// stop wide only where its elements share an index.
#include "walk.cuh"

extern "C" __global__ void gather(T* out, const T* table, Indices ids, ARGUMENT Walk<3> walk, i64 step, u64 len,
                                  u64* status) {
  FOR_EACH_INDEX(index, walk.count) {
    Offsets<3> at = {};
    const int valid = walk.locate(index, at);
    const i64 id = ids[at.of[2]];
    Pack<T, WIDTH<T>> picked = {};
    if (u64(id) < len) picked = load<WIDTH<T>>(table + at.of[1] + id * step, walk.step().of[1], valid);
    else refuse_index(status, index, id);
    store(out + at.of[0], walk.step().of[0], valid, picked);
  }
}
