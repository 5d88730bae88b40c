// CUDA C++ as host C++: the keywords, intrinsics and maths that the kernels use. Like NVRTC, it
// brings in no system header.
#pragma once
#include "abi.h"

#define __global__
#define __device__
// Really inlined, because g++ puts no hook on a struct that a call takes from memory or returns into it.
#define __forceinline__ inline __attribute__((always_inline))
#define __grid_constant__
#define __launch_bounds__(...)
#define __align__(n) alignas(n)
// Blocks run one at a time, so one copy serves. Nothing else in a module is a mutable static, so
// its .bss section is exactly its shared memory.
#define __shared__ static

#define threadIdx (emulator_ids.thread)
#define blockIdx (emulator_ids.block)
#define blockDim (emulator_ids.block_size)
#define gridDim (emulator_ids.grid_size)
#define __syncthreads() emulator_barrier(__LINE__)

#define UNCHECKED __attribute__((no_sanitize("thread"), noinline))

#define MATH1(name)                  \
  extern "C" double name(double);    \
  extern "C" float name##f(float);   \
  inline float name(float x) { return name##f(x); }
#define MATH2(name)                         \
  extern "C" double name(double, double);   \
  extern "C" float name##f(float, float);   \
  inline float name(float x, float y) { return name##f(x, y); }
MATH1(fabs) MATH1(floor) MATH1(ceil) MATH1(rint) MATH1(sqrt) MATH1(exp) MATH1(expm1) MATH1(log)
MATH1(log1p) MATH1(sin) MATH1(cos) MATH1(tan) MATH1(asin) MATH1(acos) MATH1(atan) MATH1(sinh)
MATH1(cosh) MATH1(tanh) MATH1(erf) MATH1(erfc) MATH1(exp2) MATH1(log2) MATH2(fmax) MATH2(pow) MATH2(fmod) MATH2(atan2)
MATH1(log10) MATH1(cbrt) MATH1(asinh) MATH1(acosh) MATH1(atanh)
extern "C" float fmaf(float, float, float);
inline float fma(float x, float y, float z) { return fmaf(x, y, z); }
extern "C" double fma(double, double, double);
inline float rsqrt(float x) { return 1 / sqrt(x); }
inline double rsqrt(double x) { return 1 / sqrt(x); }

inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline int __dp4a(int a, int b, int sum) {
  for (int byte = 0; byte < 4; byte++) sum += (signed char)(a >> 8 * byte) * (signed char)(b >> 8 * byte);
  return sum;
}
inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long)a * b >> 32; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return (unsigned __int128)a * b >> 64;
}

// Loads and stores with a hint for the caches, which changes no result.
struct alignas(16) uint4 {
  unsigned x, y, z, w;
};
__forceinline__ uint4 __ldcs(const uint4* from) { return *from; }
__forceinline__ void __stcs(uint4* to, uint4 value) { *to = value; }

// The PTX instructions that src/nvrtc.cpp accepts as inline assembly.
inline float ptx_cvt_f32_f16(unsigned short bits) { return __builtin_bit_cast(_Float16, bits); }
inline unsigned short ptx_cvt_rn_f16_f32(float x) { return __builtin_bit_cast(unsigned short, (_Float16)x); }
inline float ptx_ex2_approx_ftz_f32(float x) { return x < -126 ? 0 : exp2(x); }

inline unsigned ptx_cvt_rn_f16x2_f32(float high, float low) {
  return unsigned(ptx_cvt_rn_f16_f32(high)) << 16 | ptx_cvt_rn_f16_f32(low);
}

inline unsigned nearest_bf16(float x) {
  const unsigned below = __float_as_uint(x) >> 16, rest = __float_as_uint(x) & 0xffff;
  return x != x ? 0x7fff : below + (rest > 0x8000 || (rest == 0x8000 && below % 2));
}

inline unsigned ptx_cvt_rn_bf16x2_f32(float high, float low) { return nearest_bf16(high) << 16 | nearest_bf16(low); }

template <class T>
UNCHECKED T __shfl_xor_sync(unsigned mask, T value, int lane_mask) {
  unsigned long bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  bits = emulator_shuffle_xor(mask, bits, lane_mask);
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}

inline int __any_sync(unsigned mask, int flag) {
  for (int distance = 1; distance < 32; distance *= 2) flag |= __shfl_xor_sync(mask, flag, distance);
  return flag != 0;
}

UNCHECKED inline int emulator_barrier_or(int line, int flag) {
  static int found;
  found = 0;
  emulator_barrier(line);
  found |= flag != 0;
  emulator_barrier(line);
  flag = found;
  emulator_barrier(line);
  return flag;
}
#define __syncthreads_or(flag) emulator_barrier_or(__LINE__, flag)

template <class T>
UNCHECKED T atomicMin(T* address, T value) {
  emulator_atomic(address, sizeof value);
  T old = *address;
  *address = value < old ? value : old;
  return old;
}

// Calls a kernel with arguments taken from one packed buffer, as cuLaunchKernel does.
template <auto Kernel>
struct Entry;

template <class... Argument, void (*Kernel)(Argument...)>
struct Entry<Kernel> {
  static constexpr unsigned long sizes[] = {sizeof(Argument)..., 0};

  static constexpr unsigned long offset(int index) { return index ? offset(index - 1) + sizes[index - 1] : 0; }

  template <int... Index>
  UNCHECKED static void unpack(const char* packed) {
    Kernel(*(const Argument*)(packed + offset(Index))...);
  }

  static void call(const char* packed) { unpack<__integer_pack(int(sizeof...(Argument)))...>(packed); }
  static constexpr int count = sizeof...(Argument);
};

// Defined by the linker.
extern "C" __attribute__((visibility("hidden"))) const char __ehdr_start[], __bss_start[], _end[];

#define EXPORT_KERNEL(name)                                                              \
  extern "C" __attribute__((visibility("default"))) const KernelInfo emulated_##name = { \
      Entry<name>::call, Entry<name>::count, Entry<name>::sizes, {__ehdr_start, __bss_start}, {__bss_start, _end}};
