// Merging in shared memory, for a stable sort. On a tie the earlier run goes first.
#pragma once
#include "walk.cuh"

// The keys that a thread holds, and that a block holds.
constexpr int EACH = 4, BLOCK_KEYS = EACH * MAX_THREADS;

// How many of the first `count` keys of a merge come from the first run. `a(i)` and `b(i)` read the two runs.
template <class I, class A, class B> INLINE I taken_from_first(A a, I a_len, B b, I b_len, I count) {
  I low = count > b_len ? count - b_len : 0, high = smaller(count, a_len);
  while (low < high) {
    const I middle = (low + high) >> 1;
    if (a(middle) <= b(count - 1 - middle)) low = middle + 1;
    else high = middle;
  }
  return low;
}

// A spare slot after every 32 spreads the threads, which are EACH slots apart, over the banks.
template <class E> struct Slots {
  E elements[BLOCK_KEYS + BLOCK_KEYS / WARP];

  INLINE E& operator[](int slot) { return elements[slot + (slot >> 5)]; }
};

// Merges the runs `first..middle` and `middle..end`, and gives the EACH keys that follow the first `skipped`,
// with the slots that they came from. Those past the end of the merge mean nothing.
template <class Key>
INLINE void merge(Slots<Key>& slots, int first, int middle, int end, int skipped, Key (&keys)[EACH], int (&from)[EACH]) {
  const int taken = taken_from_first([&](int i) { return slots[first + i]; }, middle - first,
                                     [&](int i) { return slots[middle + i]; }, end - middle, skipped);
  int a = first + taken, b = middle + skipped - taken;
  Key a_key = slots[smaller(a, end - 1)], b_key = slots[smaller(b, end - 1)];
#pragma unroll
  for (int k = 0; k < EACH; k++) {
    const bool takes_a = b >= end || (a < middle && a_key <= b_key);
    keys[k] = takes_a ? a_key : b_key;
    from[k] = takes_a ? a++ : b++;
    if (k + 1 == EACH) break;
    const Key next = slots[smaller(from[k] + 1, end - 1)];
    a_key = takes_a ? next : a_key;
    b_key = takes_a ? b_key : next;
  }
}
