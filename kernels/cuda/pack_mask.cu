// Turns rows of `len` flags, which lie `step` apart, into row-major words of 32 bits. A warp makes one word.
#include "walk.cuh"

// The walk's operands are the flags, and the position along a row.
extern "C" __global__ void pack_mask(u32* words, const T* flags, ARGUMENT Walk<2> walk, i64 len, i64 step) {
  FOR_EACH_INDEX(index, walk.count * WARP) {
    Offsets<2> at = {};
    walk.locate(index / WARP, at);
    const int bit = index % WARP;
    u32 word = at.of[1] + bit < len && flags[at.of[0] + bit * step] ? 1u << bit : 0;
    for (int distance = 1; distance < WARP; distance *= 2) word |= __shfl_xor_sync(~0u, word, distance);
    if (bit == 0) words[index / WARP] = word;
  }
}
