// Tiles of matrices in shared memory, and their products on tensor cores.
//
// The host defines `DEPTH`, the columns of a tile; `ROWS`, the rows that a block owns, 16 to a warp; `STEP`, the
// rows of the tiles that stream past them; and `ROUNDS_TO_TF32`.
#pragma once
#include "pack.cuh"
#include "tensor_cores.cuh"

constexpr int THREADS = 2 * ROWS;
// A row is moved in chunks of 16 bytes.
constexpr int CHUNKS = DEPTH / WIDTH<T>;
constexpr bool BY_WARPGROUP = HAS_WARPGROUPS && is_half<T>;
// The rows whose threads must all take part in a product.
constexpr int BAND = BY_WARPGROUP ? 64 : 16;

// Rows in global memory, each of whole, aligned chunks.
struct Matrix {
  T* first;
  i64 step, len, width;

  INLINE Matrix shifted(i64 offset) const { return {first + offset, step, len, width}; }
  // One of a row-major batch.
  INLINE Matrix nth(i64 index) const { return shifted(index * len * step); }
};

// A warp's 16 rows of N sums. With g = lane / 4 and c = lane % 4 * 2, `at[n]` holds columns 8 n + c and the next,
// first of row g and then of row g + 8.
template <int N> struct Sums {
  f32 at[N / 8][4];

  INLINE void pin_all() {
    if constexpr (BY_WARPGROUP) FOR_EACH(i, N / 2) pin(at[i / 4][i % 4]);
  }
};

INLINE int lane() { return threadIdx.x % 32; }
// Of the block's rows, the first or the second for which this thread holds sums.
INLINE int own_row(int half) { return threadIdx.x / 32 * 16 + lane() / 4 + 8 * half; }
INLINE int own_column() { return lane() % 4 * 2; }

// Folds over the four lanes that share a row.
template <class Fold> INLINE f32 along_row(f32 value, Fold fold) {
  value = fold(value, __shfl_xor_sync(~0u, value, 1));
  return fold(value, __shfl_xor_sync(~0u, value, 2));
}

// The bits of the least magnitude that a tensor core takes as infinite. `Split` rounds the very greatest f32 up.
constexpr u32 LEAST_FLAW = same<T, f16> ? 0x7c00 : same<T, bf16> ? 0x7f80 : 0x7f7ff000;

// Looks in chunks for a flaw: an element of that magnitude or more, or a NaN.
struct Search {
  // The sum of `GAP` and a flaw's magnitude carries into the place of its sign.
  static constexpr u32 SIGNS = is_half<T> ? 0x80008000 : 0x80000000;
  static constexpr u32 GAP = SIGNS - LEAST_FLAW * (is_half<T> ? 0x10001 : 1);
  u32 carries = 0;

  INLINE void look_in(const Pack<u32, 4>& chunk) { FOR_EACH(i, 4) carries |= (chunk[i] & ~SIGNS) + GAP; }
  INLINE bool has_found() const { return carries & SIGNS; }
};

// Panels of 128 bytes by N rows. A row's number permutes its chunks, which spreads a column over all banks.
template <int N> struct Tile {
  static constexpr int BYTES = N * CHUNKS * 16, ROWS_AT_ONCE = THREADS / CHUNKS;
  u32 start;

  INLINE u32 at(int row, int chunk) const { return start + (chunk / 8 * N + row) * 128 + (chunk ^ row) % 8u * 16; }
  // For a warpgroup, which applies the permutation itself.
  INLINE u32 unswizzled(int row, int chunk) const { return start / 16 + (chunk / 8 * N + row) * 8 + chunk % 8; }

  // Calls `move(address here, address there, whether it exists there)` for this thread's chunks.
  template <class Move> INLINE void pair_with(const Matrix& matrix, int first_row, Move move) const {
    const int chunk = threadIdx.x % CHUNKS, row = threadIdx.x / CHUNKS;
    const int left = chunk * WIDTH<T> < int(matrix.width) ? int(matrix.len) - first_row - row : 0;
    T* there = matrix.first + (first_row + row) * matrix.step + chunk * WIDTH<T>;
    FOR_EACH(i, N / ROWS_AT_ONCE) {
      // Eight rows on, the permutation is the same.
      constexpr int PERIOD = ROWS_AT_ONCE < 8 ? 8 : ROWS_AT_ONCE;
      const int down = i * ROWS_AT_ONCE;
      move(at(row + down % PERIOD, chunk) + down / PERIOD * PERIOD * 128, there, down < left);
      there += ROWS_AT_ONCE * matrix.step;
    }
  }

  // What lies outside the matrix becomes zero.
  INLINE void start_load(const Matrix& matrix, int first_row) const {
    pair_with(matrix, first_row, [](u32 here, const T* there, bool exists) { start_copy(here, there, exists); });
  }

  // Rounds each row's sums times its factor, and writes them by way of this tile. The whole block must call this.
  // Returns whether this thread wrote a flaw.
  INLINE bool store(const Matrix& matrix, int first_row, const Sums<DEPTH>& sums, const f32 (&factor)[2]) const {
    __syncthreads();  // the tile is no longer read
    FOR_EACH(n, DEPTH / 8) FOR_EACH(half, 2) {
      const int byte = (8 * n + own_column()) * sizeof(T);
      const Values<f32, 2> pair = {{sums.at[n][2 * half] * factor[half], sums.at[n][2 * half + 1] * factor[half]}};
      shared_at<Pack<T, 2>>(at(own_row(half), byte / 16) + byte % 16) = narrow_all<T>(pair);
    }
    __syncthreads();  // the tile is whole
    Search search;
    pair_with(matrix, first_row, [&](u32 here, T* there, bool exists) {
      if (!exists) return;
      const Pack<u32, 4> chunk = shared_at<Pack<u32, 4>>(here);
      *reinterpret_cast<Pack<u32, 4>*>(there) = chunk;
      search.look_in(chunk);
    });
    return search.has_found();
  }
};

// Registers of f32 as sums of two parts that a tensor core can take. Three products of the parts are nearly as
// precise as one in f32.
template <int N> struct Split {
  u32 high[N], low[N];

  INLINE void set(int i, u32 bits) {
    high[i] = (bits + 0x1000) & ~0x1fff;
    low[i] = __float_as_uint(__uint_as_float(bits) - __uint_as_float(high[i]));
    // With no low part to carry it, a NaN must not be rounded away.
    if (ROUNDS_TO_TF32 && __uint_as_float(bits) != __uint_as_float(bits)) high[i] = bits;
  }
};

// A tensor core rounds its sums towards zero, so the small terms are kept apart from the large.
INLINE void multiply_parts(f32 (&large)[4], f32 (&small)[4], const Split<4>& a, u32 b0, u32 b1) {
  Split<2> b;
  b.set(0, b0);
  b.set(1, b1);
  warp_multiply<f32>(large, a.high, b.high[0], b.high[1]);
  if (ROUNDS_TO_TF32) return;
  warp_multiply<f32>(small, a.low, b.high[0], b.high[1]);
  warp_multiply<f32>(small, a.high, b.low[0], b.low[1]);
}

// The low part of an infinity is NaN, which only the small terms hold.
INLINE f32 joined(f32 large, f32 small) { return fabs(large) == greatest<f32>() ? large : large + small; }

// Starts on `sums` = a bᵀ, for this warp's rows of `a`.
template <class E = T> INLINE void start_product(Sums<STEP>& sums, Tile<ROWS> a, Tile<STEP> b, int warp) {
  if constexpr (BY_WARPGROUP && is_half<E>) {
    open_batch();
    FOR_EACH(k, CHUNKS / 2) {
      const u32 left = a.unswizzled(warp / 4 * 64, 2 * k), right = b.unswizzled(0, 2 * k);
      if (k == 0) group_multiply_transposed<E, STEP, false>(sums.at, left, right);
      else group_multiply_transposed<E, STEP, true>(sums.at, left, right);
    }
    close_batch();
  } else {
    Sums<STEP> small = {};
    sums = {};
    FOR_EACH(k, CHUNKS / 2) {
      u32 left[4], right[4];
      Split<4> parts;
      load_matrices<false>(left, a.at(16 * warp + lane() % 16, 2 * k + lane() / 16));
      if constexpr (!is_half<E>) FOR_EACH(i, 4) parts.set(i, left[i]);
      FOR_EACH(pair, STEP / 16) {
        load_matrices<false>(right, b.at(lane() / 16 * 8 + lane() % 8, 2 * k + lane() / 8 % 2) + 16 * pair * 128);
        FOR_EACH(i, 2) {
          const int n = 2 * pair + i;
          if constexpr (is_half<E>) warp_multiply<E>(sums.at[n], left, right[2 * i], right[2 * i + 1]);
          else multiply_parts(sums.at[n], small.at[n], parts, right[2 * i], right[2 * i + 1]);
        }
      }
    }
    if constexpr (!is_half<E> && !ROUNDS_TO_TF32)
      FOR_EACH(n, STEP / 8) FOR_EACH(i, 4) sums.at[n][i] = joined(sums.at[n][i], small.at[n][i]);
  }
}

// Starts to add a b to `sums`.
template <class E = T> INLINE void start_adding_product(Sums<DEPTH>& sums, const Sums<STEP>& a, Tile<STEP> b) {
  if constexpr (is_half<E>) {
    u32 left[STEP / 16][4];
    FOR_EACH(k, STEP / 16) FOR_EACH(i, 4) {
      const f32* pair = a.at[2 * k + i / 2] + i % 2 * 2;
      left[k][i] = narrow_pair<E>(pair[0], pair[1]);
      if constexpr (BY_WARPGROUP) pin(left[k][i]);
    }
    if constexpr (BY_WARPGROUP) {
      sums.pin_all();
      open_batch();
      FOR_EACH(k, STEP / 16) FOR_EACH(n, DEPTH / 64)
        group_multiply<E>(sums.at + 8 * n, left[k], b.unswizzled(16 * k, 8 * n));
      close_batch();
    } else {
      FOR_EACH(k, STEP / 16) FOR_EACH(pair, DEPTH / 16) {
        u32 right[4];
        load_matrices<true>(right, b.at(lane() % 16, 2 * pair + lane() / 16) + 16 * k * 128);
        FOR_EACH(i, 2) warp_multiply<E>(sums.at[2 * pair + i], left[k], right[2 * i], right[2 * i + 1]);
      }
    }
  } else {
    // A lane holds columns c and c + 1, where a tensor core expects c / 2 and c / 2 + 4. The order of a sum's terms
    // is free, so `b` is read to match.
    Split<4> left[STEP / 8];
    FOR_EACH(k, STEP / 8) FOR_EACH(i, 4) left[k].set(i, __float_as_uint(a.at[k][i % 2 * 2 + i / 2]));
    FOR_EACH(n, DEPTH / 8) {
      const auto right = [&](int k, int row) {
        return shared_at<u32>(b.at(own_column() + row, 2 * n + lane() / 16) + lane() / 4 % 4 * 4 + 8 * k * 128);
      };
      f32 large[4] = {}, small[4] = {};
      FOR_EACH(k, STEP / 8) multiply_parts(large, small, left[k], right(k, 0), right(k, 1));
      FOR_EACH(i, 4) sums.at[n][i] += ROUNDS_TO_TF32 ? large[i] : joined(large[i], small[i]);
    }
  }
}

// Waits for the products that give these sums. The `LATER` products that were started last may go on.
template <int LATER = 0, class... All> INLINE void finish_products(All&... sums) {
  if constexpr (BY_WARPGROUP) await_batches<LATER>();
  (sums.pin_all(), ...);
}
