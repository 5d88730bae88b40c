// A scatter that keeps the greatest, the least or the last of the values that meet.
//
// In a first launch they contend for slots, which start as all ones: the least rank wins, in whatever order the threads
// run. A second launch writes the winners. Nothing is written unless `status` says that every index is in range.
#include "walk.cuh"

using V = Value<T>;
enum { DEST, VALUES, IDS, SLOT, TURN };
enum { MAX, MIN, LAST };
constexpr u64 SIGN = 1ull << 63;

// A NaN has the rank 0, which is turned back into a NaN.
INLINE u64 rank_of(V x, bool max) {
  u64 ascending;
  if constexpr (is_float<V>) {
    if (x != x) return 0;
    const u64 bits = __double_as_longlong(f64(x));
    ascending = bits & SIGN ? ~bits : bits | SIGN;
  } else {
    ascending = u64(i64(x)) ^ SIGN;
  }
  return max ? ~ascending : ascending;
}

INLINE V value_of(u64 rank, bool max) {
  const u64 ascending = max ? ~rank : rank;
  if constexpr (is_float<V>) return V(__longlong_as_double(i64(ascending & SIGN ? ascending ^ SIGN : ~ascending)));
  else return V(i64(ascending ^ SIGN));
}

// To write the greatest or least, `walk` goes over the slots. Otherwise it goes over the values.
extern "C" __global__ void scatter_pick(T* dest, const T* values, Indices ids, const u64* status, u64* slots,
                                        ARGUMENT Walk<5> walk, i64 step, i64 slot_step, u64 pick, u64 writes) {
  if (*status != ~0ull) return;
  const bool max = pick == MAX;
  FOR_EACH_INDEX(index, walk.count) {
    Offsets<5> at = {};
    walk.locate(index, at);
    if (writes && pick != LAST) {
      const u64 rank = slots[at.of[SLOT]];
      if (rank < rank_of(widen(dest[at.of[DEST]]), max)) dest[at.of[DEST]] = narrow<T>(value_of(rank, max));
      continue;
    }
    const i64 id = ids[at.of[IDS]];
    u64* slot = slots + at.of[SLOT] + id * slot_step;
    const u64 rank = pick == LAST ? ~u64(at.of[TURN]) : rank_of(widen(values[at.of[VALUES]]), max);
    if (!writes) atomicMin(slot, rank);
    else if (*slot == rank) dest[at.of[DEST] + id * step] = values[at.of[VALUES]];
  }
}
