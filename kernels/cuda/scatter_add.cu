// Adds values at indices of which only a few, those along `picks`, can collide. The first of several equal indices
// adds the values of all, in order, so no atomics are needed and every run of the program gives the same bits.
#include "operations.cuh"
#include "walk.cuh"

constexpr int W = WIDTH<T>;
enum { VALUES, DEST, IDS, PICK };

// `picks` walks the values and the indices. Nothing is written unless `status` says that every index is in range.
extern "C" __global__ void scatter_add(T* dest, const T* values, Indices ids, const u64* status, ARGUMENT Walk<4> walk,
                                       ARGUMENT Walk<2> picks, i64 step) {
  if (*status != ~0ull) return;
  FOR_EACH_INDEX(index, walk.count) {
    Offsets<4> at = {};
    const int valid = walk.locate(index, at), own = at.of[PICK];
    Offsets<2> own_pick = {};
    picks.locate(own, own_pick);
    const auto locate = [&](int pick) {
      Offsets<2> other = {{at.of[VALUES] - own_pick.of[0], at.of[IDS] - own_pick.of[1]}};
      picks.locate(pick, other);
      return other;
    };
    const i64 id = ids[at.of[IDS]];
    bool is_repeat = false;
    for (int pick = 0; pick < own; pick++) is_repeat |= ids[locate(pick).of[1]] == id;
    if (is_repeat) continue;

    T* target = dest + at.of[DEST] + id * step;
    const Pack<T, W> old = load<W>(target, walk.step().of[DEST], valid);
    Values<Value<T>, W> sums = {};
    for (int pick = own; pick < picks.count; pick++) {
      const Offsets<2> other = locate(pick);
      if (ids[other.of[1]] != id) continue;
      const Pack<T, W> terms = load<W>(values + other.of[0], walk.step().of[VALUES], valid);
#pragma unroll
      for (int k = 0; k < W; k++) sums.at[k] = op_add(sums.at[k], widen(terms[k]));
    }
#pragma unroll
    for (int k = 0; k < W; k++) sums.at[k] = op_add(widen(old[k]), sums.at[k]);
    store(target, walk.step().of[DEST], valid, narrow_all<T>(sums));
  }
}
