// What the C++ that src/ptx.py writes is made of.
#pragma once
#include "prelude.h"

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long;
using u128 = unsigned __int128;
using s8 = signed char;
using s16 = short;
using s32 = int;
using s64 = long;
using s128 = __int128;
using f16 = _Float16;
using f32 = float;
using f64 = double;
using pred = bool;

// An integer is always written as 64 bits, so that a narrow load fills a wider register.
union Register {
  ::u8 u8; ::u16 u16; ::u32 u32; ::u64 u64;
  ::s8 s8; ::s16 s16; ::s32 s32; ::s64 s64;
  ::f16 f16; ::f32 f32; ::f64 f64;
  ::pred pred;
};

extern "C" {
#define HOOKS(size) void __tsan_read##size(u64 address); void __tsan_write##size(u64 address);
HOOKS(1) HOOKS(2) HOOKS(4) HOOKS(8) HOOKS(16)
int fesetround(int mode);
}

MATH1(trunc) MATH2(fmin) MATH2(copysign)
extern "C" double fma(double, double, double);

// The values of fenv.h.
enum Rounding { rn = 0, rm = 0x400, rp = 0x800, rz = 0xc00 };

// Shared memory has addresses of 32 bits.
#define SHARED u64(__bss_start)

inline f32 flushed(f32 x) { return fabs(x) < 0x1p-126f ? copysign(0.0f, x) : x; }
inline f64 flushed(f64 x) { return fabs(x) < 0x1p-1022 ? copysign(0.0, x) : x; }

// From a whole number. Unlike the host, a GPU saturates.
template <class T> T saturated(f64 x) {
  constexpr bool is_signed = T(-1) < 0;
  constexpr T greatest = T(~0ul >> (64 - 8 * sizeof(T) + is_signed)), least = is_signed ? -greatest - 1 : 0;
  return x != x ? 0 : x <= f64(least) ? least : x >= f64(greatest) ? greatest : T(x);
}

// Each digit of `selector` picks one of eight bytes, or with its top bit set, that byte's sign.
inline u32 permuted(u32 low, u32 high, u32 selector) {
  u32 result = 0;
  for (int at = 0; at < 4; at++, selector >>= 4) {
    const s8 byte = (u64(high) << 32 | low) >> 8 * (selector & 7);
    result |= u32(u8(selector & 8 ? byte >> 7 : byte)) << 8 * at;
  }
  return result;
}

template <class T> T field(T x, u8 start, u8 len) {
  return len ? T(x << (8 * sizeof x - start - len)) >> (8 * sizeof x - len) : 0;
}

template <class T> T with_field(T bits, T x, u8 start, u8 len) {
  const T mask = ((u128(1) << len) - 1) << start;
  return (x & ~mask) | (bits << start & mask);
}

// Begins a kernel whose parameters have these sizes.
#define PTX_KERNEL(name, ...)                                                                   \
  static void run_##name(const char* packed);                                                   \
  static constexpr unsigned long sizes_##name[] = {__VA_ARGS__};                                \
  extern "C" __attribute__((visibility("default"))) const KernelInfo emulated_##name = {        \
      run_##name, sizeof sizes_##name / 8, sizes_##name, {__ehdr_start, __bss_start}, {__bss_start, _end}}; \
  static void run_##name(const char* packed)
