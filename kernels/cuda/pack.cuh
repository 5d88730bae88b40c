// Neighbouring elements, moved by one instruction where they are contiguous and aligned.
#pragma once
#include "elements.cuh"

#define FOR_EACH(index, count) _Pragma("unroll") for (int index = 0; index < (count); index++)

// How many elements make a 16-byte access.
template <class T> constexpr int WIDTH = 16 / sizeof(T);

// W values, each in a register of its own.
template <class V, int W> struct Values {
  V at[W];
};

// W elements as they lie in memory. Those narrower than a register stay together in words until they
// are used: to take them apart at the load would make a thread wait for each load before the next.
template <class T, int W> struct __align__(sizeof(T) * W) Pack {
  using Word = Choose<sizeof(T) >= 4, T, Choose<sizeof(T) * W >= 4, u32, u16>>;
  static constexpr int PER_WORD = sizeof(Word) / sizeof(T), BITS = 8 * sizeof(T);
  Word words[W / PER_WORD];

  INLINE T operator[](int k) const {
    if constexpr (PER_WORD == 1) return words[k];
    else if constexpr (is_half<T>) return {u16(words[k / PER_WORD] >> k % PER_WORD * BITS)};
    else return T(u8(words[k / PER_WORD] >> k % PER_WORD * BITS));
  }

  // Element `k` must still be zero.
  INLINE void put(int k, T element) {
    if constexpr (PER_WORD == 1) words[k] = element;
    else if constexpr (is_half<T>) words[k / PER_WORD] |= Word(element.bits) << k % PER_WORD * BITS;
    else words[k / PER_WORD] |= Word(element) << k % PER_WORD * BITS;
  }
};

template <class T, int W> INLINE bool is_packed(const T* first, i64 step, int valid) {
  return step == 1 && valid == W && u64(first) % sizeof(Pack<T, W>) == 0;
}

// Past `valid`, the first element repeats: whatever is computed from it fails only if that one does. The way to load
// is chosen once for all B packs, so that every load starts before any is waited for.
template <int W, int B, class T>
INLINE Values<Pack<T, W>, B> load_all(const Values<const T*, B>& first, i64 step, const Values<int, B>& valid) {
  bool are_packed = true;
  FOR_EACH(b, B) are_packed &= is_packed<T, W>(first.at[b], step, valid.at[b]);
  Values<Pack<T, W>, B> packs = {};
  if (are_packed) {
    FOR_EACH(b, B) packs.at[b] = *reinterpret_cast<const Pack<T, W>*>(first.at[b]);
  } else if (step == 0) {
    FOR_EACH(b, B) {
      const T only = *first.at[b];
      FOR_EACH(k, W) packs.at[b].put(k, only);
    }
  } else {
    FOR_EACH(b, B) FOR_EACH(k, W) packs.at[b].put(k, first.at[b][k < valid.at[b] ? k * step : 0]);
  }
  return packs;
}

template <int W, class T> INLINE Pack<T, W> load(const T* first, i64 step, int valid) {
  return load_all<W, 1, T>({{first}}, step, {{valid}}).at[0];
}

template <class T, int W> INLINE void store(T* first, i64 step, int valid, const Pack<T, W>& pack) {
  if (is_packed<T, W>(first, step, valid)) {
    *reinterpret_cast<Pack<T, W>*>(first) = pack;
    return;
  }
#pragma unroll
  for (int k = 0; k < W; k++)
    if (k < valid) first[k * step] = pack[k];
}

// Two values rounded to half precision, the first in the low bits.
template <class T> INLINE u32 narrow_pair(f32 low, f32 high) {
#if __CUDA_ARCH__ >= 800
  u32 word;
  if constexpr (same<T, f16>) asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
  else asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(high), "f"(low));
  return word;
#else
  return narrow<T>(low).bits | u32(narrow<T>(high).bits) << 16;
#endif
}

template <class T, int W> INLINE Pack<T, W> narrow_all(const Values<Value<T>, W>& values) {
  Pack<T, W> pack = {};
  if constexpr (is_half<T>) {
#pragma unroll
    for (int k = 0; k < W; k += 2) pack.words[k / 2] = narrow_pair<T>(values.at[k], values.at[k + 1]);
  } else {
#pragma unroll
    for (int k = 0; k < W; k++) pack.put(k, values.at[k]);
  }
  return pack;
}
