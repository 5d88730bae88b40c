// Finds the first index that is not in 0..len.
#include "walk.cuh"

extern "C" __global__ void check_indices(u64* status, Indices ids, ARGUMENT Walk<1> walk, u64 len) {
  FOR_EACH_INDEX(index, walk.count) {
    Offsets<1> at = {};
    walk.locate(index, at);
    const i64 id = ids[at.of[0]];
    if (u64(id) >= len) refuse_index(status, index, id);
  }
}
