// Adds values at checked indices. The indices that can collide form rows of `picks.count`, and
// `order` sorts each row. The first thread of each run of equal indices adds the whole run, in its
// original order, so no atomics are needed and every run of the program gives the same bits.
#include "operations.cuh"
#include "walk.cuh"

enum { DEST, VALUES, ROW, RANK };
constexpr int BLOCK = 1024;

extern "C" __global__ void scatter_add(T* dest, const T* values, Indices ids, const i64* order,
                                       ARGUMENT Walk<4> walk, ARGUMENT Walk<1> picks, i64 step, const u64* status) {
  if (*status != ~0ull) return;
  FOR_EACH_INDEX(index, walk.count) {
    Offsets<4> at = {};
    walk.locate(index, at);
    const i64* sorted = order + at.of[ROW];
    const auto id_at = [&](i64 rank) { return ids[at.of[ROW] + sorted[rank]]; };
    const i64 first = at.of[RANK], id = id_at(first);
    if (first > 0 && id_at(first - 1) == id) continue;

    T* target = dest + at.of[DEST] + id * step;
    Value<T> total = widen(*target), block = 0;
    for (i64 rank = first; rank < picks.count && id_at(rank) == id; rank++) {
      Offsets<1> pick = {{at.of[VALUES]}};
      picks.locate(sorted[rank], pick);
      block = op_add(block, widen(values[pick.of[0]]));
      // A long run is summed in blocks, or small terms would vanish beside the total.
      if ((rank - first + 1) % BLOCK == 0) {
        total = op_add(total, block);
        block = 0;
      }
    }
    *target = narrow<T>(op_add(total, block));
  }
}
