// For kernels that read a long row twice, and should fetch it from memory only once. A block keeps its first tiles in
// shared memory. It reads the others again backwards, since those that it read last are still in the caches.
#pragma once
#include "parts.cuh"

// A thread reads only what it wrote, so no barrier is needed.
extern __shared__ Pack<T, W> kept_packs[];
constexpr int KEPT_TILES = SHARED_BYTES / (sizeof(Held) * MAX_THREADS);

struct TwoReads {
  const Rows& rows;
  const Row& row;
  const Parts& parts;
  V filler;

  // Where this thread keeps the first of its packs, or -1 if it does not keep them.
  INLINE int slot_of(const Tile& tile) const {
    const u64 position = tile.origin + row.skew - parts.start();
    if (parts.stage != ALONE || position >= smaller<i64>(parts.len, KEPT_TILES * rows.tile_len())) return -1;
    return (u32(position) / (HELD * W) >> (rows.team.high - rows.team.low)) * HELD * MAX_THREADS + threadIdx.x;
  }

  INLINE Held first(const Tile& tile) const {
    const int slot = slot_of(tile);
    const Held held = tile.read(row.in, filler, slot < 0 ? CACHED : STREAMED);
    if (slot >= 0) FOR_EACH(i, HELD) kept_packs[slot + i * MAX_THREADS] = held.packs[i];
    return held;
  }

  // Calls `visit(tile, held)` for this block's part.
  template <class Visit> INLINE void again(Visit visit) const {
#pragma unroll 1
    for (i64 at = parts.last_tile(rows); at >= parts.start(); at -= rows.tile_len()) {
      const Tile tile(row, rows.team, at);
      if (!tile.has(0)) continue;
      Held held;
      if (const int slot = slot_of(tile); slot < 0) held = tile.read(row.in, filler, STREAMED);
      else FOR_EACH(i, HELD) held.packs[i] = kept_packs[slot + i * MAX_THREADS];
      visit(tile, held);
    }
  }
};
