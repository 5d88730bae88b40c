// Stands in for cuda/tensor_cores.cuh, with the layouts that the PTX manual gives for each instruction.
// A warpgroup's product happens when it is started, so a missing wait for one does not show.
#pragma once

constexpr bool HAS_WARPGROUPS = __CUDA_ARCH__ == 900;

alignas(1024) static u8 shared_bytes[SHARED_BYTES];

INLINE u32 shared_start() { return 1024; }
template <class V> INLINE V& shared_at(u32 address) { return *reinterpret_cast<V*>(shared_bytes + address - 1024); }
INLINE int warp_number() { return threadIdx.x / 32; }

inline void start_copy(u32 to, const void* from, bool present) {
  emulator_start_copy(&shared_at<u8>(to), present ? from : nullptr);
}

inline void finish_copies() { emulator_finish_copies(); }

struct Offer {
  u32 words[GATHERED / 4];
};

UNCHECKED inline const Offer* gather(const Offer& mine) { return static_cast<const Offer*>(emulator_gather(&mine)); }

template <bool TRANSPOSED> void load_matrices(u32 (&to)[4], u32 row) {
  const Offer* lanes = gather({{row}});
  const int g = threadIdx.x % 32 / 4, c = threadIdx.x % 4;
  for (int m = 0; m < 4; m++) {
    const auto element = [&](int row, int column) { return u32(shared_at<u16>(lanes[8 * m + row].words[0] + 2 * column)); };
    to[m] = TRANSPOSED ? element(2 * c, g) | element(2 * c + 1, g) << 16 : element(g, 2 * c) | element(g, 2 * c + 1) << 16;
  }
}

template <class E> constexpr int TYPE = same<E, f16> ? 0 : same<E, bf16> ? 1 : 2;

// The 32 bytes of one row or column, of which four neighbouring lanes hold two registers each.
UNCHECKED inline Offer line(const Offer* lanes, int number, int first, int second) {
  Offer whole;
  for (int c = 0; c < 4; c++) {
    whole.words[c] = lanes[4 * number + c].words[first];
    whole.words[4 + c] = lanes[4 * number + c].words[second];
  }
  return whole;
}

template <class E> UNCHECKED void warp_multiply(f32 (&sums)[4], const u32 (&a)[4], u32 b0, u32 b1) {
  const Offer* lanes = gather({{a[0], a[1], a[2], a[3], b0, b1}});
  for (int i = 0; i < 4; i++) {
    const Offer row = line(lanes, threadIdx.x % 32 / 4, i / 2, 2 + i / 2);
    const Offer column = line(lanes, threadIdx.x % 4 * 2 + i % 2, 4, 5);
    sums[i] += emulator_dot(TYPE<E>, &row, &column);
  }
}

// The hardware swizzles an address by its own bits.
INLINE u32 swizzled(u32 address) { return address ^ (address >> 7 & 7) << 4; }

inline Offer shared_row(u32 address) {
  Offer whole;
  for (int word = 0; word < 8; word++) whole.words[word] = shared_at<u32>(swizzled(address + 4 * word));
  return whole;
}

template <class E, int N, bool ADDS> void group_multiply_transposed(f32 (*sums)[4], u32 a_chunk, u32 b_chunk) {
  const u32 a = 16 * a_chunk, b = 16 * b_chunk;
  // A product needs all lanes.
  gather({});
  const int top = threadIdx.x % 128 / 32 * 16 + threadIdx.x % 32 / 4;
  const Offer rows[2] = {shared_row(a + top * 128), shared_row(a + (top + 8) * 128)};
  for (int n = 0; n < N / 4; n++) {
    const Offer column = shared_row(b + (n / 2 * 8 + threadIdx.x % 4 * 2 + n % 2) * 128);
    for (int half = 0; half < 2; half++) {
      f32& sum = sums[n / 2][2 * half + n % 2];
      sum = (ADDS ? sum : 0) + emulator_dot(TYPE<E>, rows + half, &column);
    }
  }
}

template <class E> void group_multiply(f32 (*sums)[4], const u32 (&a)[4], u32 b_chunk) {
  const u32 b = 16 * b_chunk;
  const Offer* lanes = gather({{a[0], a[1], a[2], a[3]}});
  const Offer rows[2] = {line(lanes, threadIdx.x % 32 / 4, 0, 2), line(lanes, threadIdx.x % 32 / 4, 1, 3)};
  for (int n = 0; n < 8; n++) {
    u16 columns[2][16];
    for (int k = 0; k < 16; k++) {
      const u32 pair = shared_at<u32>(swizzled(b + k * 128 + n * 16 + threadIdx.x % 4 * 4));
      columns[0][k] = pair;
      columns[1][k] = pair >> 16;
    }
    for (int i = 0; i < 4; i++) sums[n][i] += emulator_dot(TYPE<E>, rows + i / 2, columns[i % 2]);
  }
}

INLINE void open_batch() {}
INLINE void close_batch() {}
template <int LATER> INLINE void await_batches() {}
template <class V> INLINE void pin(V&) {}
