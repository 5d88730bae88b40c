// For kernels that give each row of an input of `T` to one team, which holds a tile of it at a time.
#pragma once
#include "team.cuh"

using V = Value<T>;
// The elements in a pack. Sixteen single bytes would need too many registers once they were widened.
constexpr int W = WIDTH<T> < 8 ? WIDTH<T> : 8;
// How many packs of a row each lane keeps in registers.
constexpr int HELD = 4;

#define FOR_EACH(index, count) _Pragma("unroll") for (int index = 0; index < (count); index++)

// Elements that lie `step` apart.
template <class E> struct Line {
  E* first;
  i64 step;

  INLINE Line from(i64 position) const { return {first + position * step, step}; }
  INLINE bool is_aligned() const { return step == 1 && u64(first) % (W * sizeof(E)) == 0; }
};

struct Row {
  i64 index, len;  // The length is 0 for a team that is only keeping company.
  i64 out_offset;
  Line<const T> in;
  // How far before the row its first pack starts, so that the others are aligned.
  int skew;
};

// One lane's values from a tile.
struct Held {
  Values<V, W> packs[HELD];
};

// One lane's share of a tile: HELD packs, `stride` apart. Only the elements from `low` to `high` are in the row.
// Positions count from `origin`, so they fit 32 bits, and only a pack at an end of the row tests each element.
struct Tile {
  i64 origin;
  int stride, low, high;

  INLINE Tile(const Row& row, Team team, i64 start)
      : origin(start + (team.lane() * W - row.skew)), stride(team.lanes() * W), low(origin < 0 ? -int(origin) : 0),
        high(row.len < origin ? 0 : smaller<i64>(row.len - origin, HELD * stride)) {}

  INLINE bool has(int i) const { return i * stride < high; }
  INLINE bool has(int i, int k) const { return i * stride + k < high && (i > 0 || k >= low); }
  INLINE bool has_all(int i) const { return has(i, 0) && has(i, W - 1); }
  INLINE bool is_ragged() const { return low > 0 || u32((high & (stride - 1)) - 1) < W - 1; }

  // The number of elements that are in the row.
  INLINE int count() const {
    int total = -low;
    FOR_EACH(i, HELD) if (has(i)) total += smaller(W, high - i * stride);
    return total;
  }

  // A pack that is partly outside the row is filled up with `filler`, and one that is wholly outside is zeros.
  // The wide loads all start before any is waited for.
  INLINE Held read(Line<const T> row, V filler) const {
    const Line<const T> line = row.from(origin);
    const bool aligned = line.is_aligned();
    Pack<T, W> packs[HELD] = {};
    FOR_EACH(i, HELD) if (aligned && has_all(i)) packs[i] = *reinterpret_cast<const Pack<T, W>*>(line.first + i * stride);
    Held held;
    FOR_EACH(i, HELD) FOR_EACH(k, W) held.packs[i].at[k] = widen(packs[i][k]);
    if (aligned && !is_ragged()) return held;
    FOR_EACH(i, HELD) {
      if (!has(i) || (aligned && has_all(i))) continue;
      const T* element = line.from(i * stride).first;
      FOR_EACH(k, W) {
        held.packs[i].at[k] = has(i, k) ? widen(*element) : filler;
        element += line.step;
      }
    }
    return held;
  }

  // Pack `i` of a line that already starts at `origin`.
  INLINE Pack<T, W> read_pack(Line<const T> line, int i) const {
    if (line.is_aligned() && has_all(i)) return *reinterpret_cast<const Pack<T, W>*>(line.first + i * stride);
    Pack<T, W> pack = {};
    const T* element = line.from(i * stride).first;
    FOR_EACH(k, W) {
      if (has(i, k)) pack.put(k, *element);
      element += line.step;
    }
    return pack;
  }

  INLINE void refill(Held& held, V filler) const {
    if (!is_ragged()) return;
    FOR_EACH(i, HELD) FOR_EACH(k, W) if (!has(i, k)) held.packs[i].at[k] = filler;
  }

  // Calls `visit(value)` for this lane's elements and fillers, in order.
  template <class Visit> INLINE void for_each(Held& held, Visit visit) const {
    FOR_EACH(i, HELD) if (has(i)) FOR_EACH(k, W) visit(held.packs[i].at[k]);
  }

  // Stores `values_of(i)` as each pack.
  template <class E, class Make> INLINE void write(Line<E> row, Make values_of) const {
    const Line<E> line = row.from(origin);
    const bool aligned = line.is_aligned();
    FOR_EACH(i, HELD) {
      if (!has(i)) continue;
      const Pack<E, W> pack = narrow_all<E>(values_of(i));
      if (aligned && has_all(i)) {
        *reinterpret_cast<Pack<E, W>*>(line.first + i * stride) = pack;
        continue;
      }
      E* element = line.from(i * stride).first;
      FOR_EACH(k, W) {
        if (has(i, k)) *element = pack[k];
        element += line.step;
      }
    }
  }
};

struct Rows {
  Walk<2> starts;  // in the output and the input
  i64 len;
  Offsets<2> step;
  Team team;
  u64 peeled;

  INLINE int tile_len() const { return team.lanes() * HELD * W; }
  template <class E> INLINE Line<E> output(E* out, const Row& row) const { return {out + row.out_offset, step.of[0]}; }

  // Calls `work(row)` for each row of this team.
  template <class Work> INLINE void for_each(const T* in, Work work) const {
    team.for_each(starts.count, [&](i64 index, bool exists) {
      Offsets<2> at = {};
      if (exists) starts.locate(index, at);
      const T* first = in + at.of[1];
      const int skew = peeled && exists ? u64(first) / sizeof(T) % W : 0;
      work(Row{index, exists ? len : 0, at.of[0], {first, step.of[1]}, skew});
    });
  }
};
