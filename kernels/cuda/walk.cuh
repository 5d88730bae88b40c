// From a thread's number to its elements. Sizes and strides are arguments, so that one compiled
// kernel serves every layout. All offsets have 64 bits.
//
// Every argument of a kernel is made of 8-byte words, which src/plan/cuda lays out to match.
#pragma once
#include "pack.cuh"

constexpr int MAX_RANK = 8, WARP = 32, MAX_THREADS = 512;

#define ARGUMENT const __grid_constant__

#define FOR_EACH_INDEX(index, count) \
  for (i64 index = i64(blockIdx.x) * blockDim.x + threadIdx.x; index < (count); index += i64(gridDim.x) * blockDim.x)

// Division by a multiplication and a shift: a GPU has no integer divider.
struct Divisor {
  i64 value;
  u64 magic;
  u32 shift, short_magic;

  INLINE i64 quotient(i64 n) const { return (__umul64hi(n, magic) + u64(n)) >> shift; }
  INLINE u32 quotient(u32 n) const { return (__umulhi(n, short_magic) + n) >> shift; }
};

// A position in each of N operands, in elements.
template <int N> struct Offsets {
  i64 of[N];
};

// B stops of a walk: where each lies, and how many elements it holds.
template <int N, int B> struct Stops {
  Offsets<N> at[B];
  Values<int, B> valid;

  template <int W, class T> INLINE Values<Pack<T, W>, B> read(const T* data, int operand, const Offsets<N>& step) const {
    Values<const T*, B> first;
    FOR_EACH(b, B) first.at[b] = data + at[b].of[operand];
    return load_all<W>(first, step.of[operand], valid);
  }
};

// Nested loops over N operands, innermost first. The innermost advances `width` elements at a time.
template <int N> struct Walk {
  i64 count, rank, width, innermost_len;
  // Whether every position and stride fits 31 bits. Multiplying such numbers takes a third of the instructions.
  u64 is_short;
  // The length of the second axis if the first two are walked in patches, or else 0.
  i64 patched_len;
  // If rows are peeled, how far into a pack operand 0 starts, or else -1.
  i64 phase;
  struct {
    Divisor len;
    Offsets<N> stride;
  } axes[MAX_RANK];

  // Adds the offsets of stop number `index` to `at`. Returns how many elements are there: `width`,
  // or fewer at the end of a row.
  INLINE int locate(i64 index, Offsets<N>& at) const {
    return is_short ? locate_as<u32>(index, at) : locate_as<i64>(index, at);
  }

  // As `locate`, for B stops that all start from `base`.
  template <int B> INLINE Stops<N, B> locate_all(const Values<i64, B>& index, const Offsets<N>& base) const {
    Stops<N, B> stops;
    FOR_EACH(b, B) stops.at[b] = base;
    if (is_short && rank == 1) {
      // Most walks are like this, and their stops need no branch.
      FOR_EACH(b, B) {
        const u32 first = u32(width) * u32(index.at[b]);
        advance(0, first, stops.at[b]);
        stops.valid.at[b] = smaller<u32>(width, u32(innermost_len) - first);
      }
    } else {
      FOR_EACH(b, B) stops.valid.at[b] = locate(index.at[b], stops.at[b]);
    }
    return stops;
  }

  template <class I> INLINE int locate_as(I index, Offsets<N>& at) const {
    const I first = I(width) * split_off(0, index);
    advance(0, first, at);
#pragma unroll 1
    for (int axis = 1; axis < int(rank); axis++) advance(axis, split_off(axis, index), at);
    return smaller<I>(width, I(innermost_len) - first);
  }

  // As `locate`, for a walk that may be peeled or in patches. Then a stop may hold nothing.
  INLINE int locate_in_any_order(i64 index, Offsets<N>& at) const {
    if (phase >= 0) return locate_peeled(index, at);
    if (patched_len == 0) return locate(index, at);
    // A patch is 32 rows of 8 stops, and a warp takes 16 rows of 2. So it uses every 32-byte sector that it
    // touches, whichever of the two axes an operand is contiguous along.
    u32 patch = u32(index) / 256;
    const u32 thread = u32(index) % 256;
    const u32 first = u32(width) * (split_off(0, patch) * 8 + thread / 64 * 2 + thread % 2);
    const u32 row = split_off(1, patch) * 32 + thread / 2 % 32;
    advance(0, first, at);
    advance(1, row, at);
#pragma unroll 1
    for (int axis = 2; axis < int(rank); axis++) advance(axis, split_off(axis, patch), at);
    return row < u32(patched_len) && first < u32(innermost_len) ? smaller<u32>(width, u32(innermost_len) - first) : 0;
  }

  // The first stop of each row is cut short, so that the others are aligned in operand 0.
  INLINE int locate_peeled(u32 index, Offsets<N>& at) const {
    const int whole = width * split_off(0, index);
#pragma unroll 1
    for (int axis = 1; axis < int(rank); axis++) advance(axis, split_off(axis, index), at);
    const int start = whole - int((phase + at.of[0]) & (width - 1));
    const int first = start < 0 ? 0 : start, end = smaller<int>(start + width, innermost_len);
    advance(0, u32(first), at);
    return first < end ? end - first : 0;
  }

  // Returns the position along `axis`, and leaves in `index` the part for the axes outside it.
  template <class I> INLINE I split_off(int axis, I& index) const {
    const I whole = index;
    if (axis + 1 == int(rank)) return whole;
    index = axes[axis].len.quotient(whole);
    return whole - index * I(axes[axis].len.value);
  }

  template <class I> INLINE void advance(int axis, I position, Offsets<N>& at) const {
#pragma unroll
    for (int n = 0; n < N; n++) at.of[n] += i64(position) * I(axes[axis].stride.of[n]);
  }

  // The distance between the elements of one stop.
  INLINE const Offsets<N>& step() const { return axes[0].stride; }
};

// Positions along an axis, which the caller holds as i32 or i64.
struct Indices {
  const void* data;
  u64 is_wide;

  INLINE i64 operator[](i64 at) const {
    return is_wide ? static_cast<const i64*>(data)[at] : static_cast<const i32*>(data)[at];
  }
};

constexpr int INDEX_WORDS = 3, INDEX_BITS = 22;

// Tells the host of a bad index. Each word holds the position above a part of the index, so the least
// position wins in all of them, and the host learns the index without reading an array that may be gone.
INLINE void refuse_index(u64* status, i64 position, i64 id) {
#pragma unroll
  for (int word = 0; word < INDEX_WORDS; word++)
    fail(status + word, u64(position) << INDEX_BITS | (u64(id) >> word * INDEX_BITS & ((1 << INDEX_BITS) - 1)));
}
