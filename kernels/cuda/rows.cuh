// For kernels that give each row of an input of `T` to one team, which holds a tile of it at a time.
#pragma once
#include "team.cuh"

using V = Value<T>;
// The elements in a pack. Sixteen single bytes would double the code, and the time to compile it.
constexpr int W = WIDTH<T> < 8 ? WIDTH<T> : 8;
// How many packs of a row each lane keeps in registers.
constexpr int HELD = 4;

// Elements that lie `step` apart.
template <class E> struct Line {
  E* first;
  i64 step;

  INLINE Line from(i64 position) const { return {first + position * step, step}; }
  INLINE bool is_aligned() const { return step == 1 && u64(first) % (W * sizeof(E)) == 0; }

  // Calls `visit(k, address)` for the first W elements. Counting in bytes halves the instructions for an address.
  template <class Visit> INLINE void for_pack(Visit visit) const {
    const char* address = reinterpret_cast<const char*>(first);
    FOR_EACH(k, W) {
      visit(k, (E*)address);
      address += step * i64(sizeof(E));
    }
  }
};

struct Row {
  i64 index, len;  // The length is 0 for a team that is only keeping company.
  i64 out_offset;
  Line<const T> in;
  // How far before the row its first pack starts, so that the others are aligned.
  int skew;
};

// One lane's elements from a tile. They are widened at each use, since half precision would otherwise take so
// many registers that some would spill.
struct Held {
  Pack<T, W> packs[HELD];

  INLINE V at(int i, int k) const { return widen(packs[i][k]); }
};

INLINE Pack<T, W> pack_of(V value) {
  Pack<T, W> pack = {};
  FOR_EACH(k, W) pack.put(k, narrow<T>(value));
  return pack;
}

// A `STREAMED` access asks the caches to evict its line first, which leaves room for those that are read again.
enum Caching { CACHED, STREAMED };

template <class To, class From> INLINE To same_bits(const From& from) {
  const union {
    From from;
    To to;
  } both = {from};
  return both.to;
}

template <class E> INLINE Pack<E, W> load_whole(const E* first, Caching caching) {
  if constexpr (sizeof(Pack<E, W>) == sizeof(uint4))
    if (caching == STREAMED) return same_bits<Pack<E, W>>(__ldcs(reinterpret_cast<const uint4*>(first)));
  return *reinterpret_cast<const Pack<E, W>*>(first);
}

template <class E> INLINE void store_whole(E* first, const Pack<E, W>& pack, Caching caching) {
  if constexpr (sizeof(pack) == sizeof(uint4))
    if (caching == STREAMED) return __stcs(reinterpret_cast<uint4*>(first), same_bits<uint4>(pack));
  *reinterpret_cast<Pack<E, W>*>(first) = pack;
}

// One lane's share of a tile: HELD packs, `stride` apart. Only the elements from `low` to `high` are in the row.
// Positions count from `origin`, so they fit 32 bits, and only a pack at an end of the row tests each element.
struct Tile {
  i64 origin;
  int stride, low, high;

  INLINE Tile(const Row& row, Team team, i64 start)
      : origin(start + (team.lane() * W - row.skew)), stride(team.lanes() * W), low(origin < 0 ? -int(origin) : 0),
        high(row.len < origin ? 0 : smaller<i64>(row.len - origin, HELD * stride)) {}

  INLINE bool has(int i) const { return i * stride < high; }
  INLINE bool has(int i, int k) const { return k < high - i * stride && (i > 0 || k >= low); }
  INLINE bool has_all(int i) const { return has(i, 0) && has(i, W - 1); }
  INLINE bool is_ragged() const { return low > 0 || u32((high & (stride - 1)) - 1) < W - 1; }

  // The number of elements that are in the row.
  INLINE int count() const {
    int total = -low;
    FOR_EACH(i, HELD) if (has(i)) total += smaller(W, high - i * stride);
    return total;
  }

  // Pack `i` of a line that starts at `origin`, by one access for each element.
  INLINE Pack<T, W> assemble(Line<const T> line, int i, V filler) const {
    Pack<T, W> pack = {};
    line.from(i * stride).for_pack([&](int k, const T* element) { pack.put(k, has(i, k) ? *element : narrow<T>(filler)); });
    return pack;
  }

  // A pack that is partly outside the row is filled up with `filler`. One that is wholly outside means nothing.
  // Each way of reading starts all its loads before it waits for any.
  INLINE Held read(Line<const T> row, V filler, Caching caching = CACHED) const {
    const Line<const T> line = row.from(origin);
    Held held = {};
    if (line.step != 1 && low == 0 && high == HELD * stride) {
      // Across rows, the test of each element would cost more than its load.
      FOR_EACH(i, HELD) line.from(i * stride).for_pack([&](int k, const T* element) { held.packs[i].put(k, *element); });
    } else if (!line.is_aligned() || is_ragged()) {
      FOR_EACH(i, HELD) held.packs[i] = assemble(line, i, filler);
    } else if (caching == STREAMED) {
      // Were the choice made at each load, both forms would name one register, and the second would wait for the first.
      FOR_EACH(i, HELD) if (has(i)) held.packs[i] = load_whole(line.first + i * stride, STREAMED);
    } else {
      FOR_EACH(i, HELD) if (has(i)) held.packs[i] = load_whole(line.first + i * stride, CACHED);
    }
    return held;
  }

  // Calls `visit(value)` for this lane's elements and fillers, in order.
  template <class Visit> INLINE void for_each(const Held& held, Visit visit) const {
    FOR_EACH(i, HELD) if (has(i)) FOR_EACH(k, W) visit(held.at(i, k));
  }

  // Stores pack `i` of a line that starts at `origin`.
  template <class E> INLINE void write_pack(Line<E> line, int i, const Values<V, W>& values, Caching caching = CACHED) const {
    const Pack<E, W> pack = narrow_all<E>(values);
    if (line.is_aligned() && has_all(i)) return store_whole(line.first + i * stride, pack, caching);
    line.from(i * stride).for_pack([&](int k, E* element) {
      if (has(i, k)) *element = pack[k];
    });
  }

  // Stores `value_of(i, k)` as each element.
  template <class E, class Make> INLINE void write(Line<E> row, Caching caching, Make value_of) const {
    const Line<E> line = row.from(origin);
    FOR_EACH(i, HELD) {
      if (!has(i)) continue;
      Values<V, W> values;
      FOR_EACH(k, W) values.at[k] = value_of(i, k);
      write_pack(line, i, values, caching);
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
