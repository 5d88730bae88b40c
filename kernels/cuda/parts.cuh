// For rows of any length. Each is cut into parts along the grid's y axis, and what a part needs to know of
// the others is a small summary, such as a sum. Summaries merge in a fixed order, with no atomics.
#pragma once
#include "rows.cuh"

// Either one launch does everything, or a first writes the summary of each part for a second.
enum Stage : u64 { ALONE, SUMMARISE, FINISH };
constexpr int SUMMARY_WORDS = 4;

struct Parts {
  i64 count, len;
  Stage stage;
  void* summaries;

  // A second launch starts with the parts that the first read last, which may still be in the cache.
  INLINE i64 own() const { return stage == FINISH ? gridDim.y - 1 - blockIdx.y : blockIdx.y; }
  INLINE i64 start() const { return own() * len; }
  // Where the tiles of the first `parts` parts end. This is the same for all teams, so they may meet at barriers.
  INLINE i64 end_of(const Rows& rows, i64 parts) const { return smaller(parts * len, rows.len + (rows.peeled ? W - 1 : 0)); }
  INLINE i64 end(const Rows& rows) const { return end_of(rows, own() + 1); }
  INLINE i64 last_tile(const Rows& rows) const { return (end(rows) - 1) & -i64(rows.tile_len()); }

  // Turns `total` from the summary of nothing into that of the parts from `low` to `high`, by `add(total, tile)`
  // and `merge(a, b)`. Returns false if this launch has nothing more to do. The whole block must call this.
  template <class Summary, class Merge, class Add>
  INLINE bool summarise(const Rows& rows, const Row& row, int low, int high, Summary& total, Merge merge, Add add) const {
    static_assert(sizeof(Summary) <= 8 * SUMMARY_WORDS);
    const Team team = rows.team;
    Summary* saved = static_cast<Summary*>(summaries) + row.index * count;
    if (stage == FINISH) {
#pragma unroll 1
      for (int part = low + team.lane(); row.len > 0 && part < high; part += team.lanes()) total = merge(total, saved[part]);
    } else {
      const i64 last = stage == ALONE ? end_of(rows, high) : end(rows);
#pragma unroll 1
      for (i64 at = stage == ALONE ? low * len : start(); at < last; at += rows.tile_len()) {
        const Tile tile(row, team, at);
        if (tile.has(0)) total = add(total, tile);
      }
    }
    total = team.reduce(total, merge);
    if (stage == SUMMARISE && row.len > 0 && team.lane() == 0) saved[own()] = total;
    return stage != SUMMARISE;
  }
};
