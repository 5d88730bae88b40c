// The element types, under their Rust names, and conversions between them. NVRTC has no headers.
#pragma once

#define INLINE __device__ __forceinline__

using f32 = float;
using f64 = double;
using i32 = int;
using i64 = long long;
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
struct f16 { u16 bits; };
struct bf16 { u16 bits; };

template <class A, class B> constexpr bool same = false;
template <class A> constexpr bool same<A, A> = true;
template <class V> constexpr bool is_float = same<V, f32> || same<V, f64>;
template <class V> constexpr bool is_signed = same<V, i32> || same<V, i64>;
template <class T> constexpr bool is_half = same<T, f16> || same<T, bf16>;

template <bool, class Yes, class No> struct Choice { using Type = Yes; };
template <class Yes, class No> struct Choice<false, Yes, No> { using Type = No; };
template <bool If, class Yes, class No> using Choose = typename Choice<If, Yes, No>::Type;

template <class T> INLINE T widen(T x) { return x; }
INLINE f32 widen(bf16 x) { return __uint_as_float(u32(x.bits) << 16); }
INLINE f32 widen(f16 x) {
  const u16 bits = x.bits;
  f32 value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

// The type in which elements of type T are computed.
template <class T> using Value = decltype(widen(T()));

// Rounds a computed value for storage.
template <class T> INLINE T narrow(Value<T> x) {
  if constexpr (same<T, f16>) {
    u16 bits;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
    return {bits};
  } else if constexpr (same<T, bf16>) {
    const u32 bits = __float_as_uint(x);
    return {u16(x != x ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16)};
  } else {
    return x;
  }
}

// A value from the low bits of a kernel argument.
template <class V> INLINE V from_bits(u64 bits) {
  if constexpr (same<V, f32>) return __uint_as_float(u32(bits));
  else if constexpr (same<V, f64>) return __longlong_as_double(i64(bits));
  else return V(bits);
}

template <class V> INLINE V greatest() {
  if constexpr (is_float<V>) return __uint_as_float(0x7f800000);
  else if constexpr (is_signed<V>) return V(~0ull >> (65 - 8 * sizeof(V)));
  else return V(0xff);
}

template <class V> INLINE V least() {
  if constexpr (is_float<V>) return -greatest<V>();
  else if constexpr (is_signed<V>) return -greatest<V>() - 1;
  else return V(0);
}

// Clears the low `count` bits, and sets the next one if any of them was set.
INLINE u64 to_odd(u64 bits, int count) {
  const u64 low = (1ull << count) - 1;
  return (bits | ((bits & low) + low)) & ~low;
}

// An f32 that rounds to either half type as `x` does. src/rounding.rs says why.
template <class V> INLINE f32 before_half(V x) {
  if constexpr (same<V, f64>) return f32(__longlong_as_double(i64(to_odd(__double_as_longlong(x), 40))));
  else if constexpr (same<V, i64>) return before_half(f64(x > -(1ll << 53) && x < 1ll << 53 ? x : i64(to_odd(x, 11))));
  else if constexpr (same<V, i32>) return before_half(f64(x));
  else return f32(x);
}

// As Rust's `as`. Saturation is spelled out, since C++ leaves it undefined.
template <class T, class V> INLINE Value<T> cast(V x) {
  if constexpr (is_float<V> && !is_float<Value<T>> && !same<T, bool>)
    return x != x ? T(0) : x <= V(least<T>()) ? least<T>() : x >= V(greatest<T>()) ? greatest<T>() : T(x);
  else if constexpr (is_half<T>)
    return widen(narrow<T>(before_half(x)));
  else
    return T(x);
}

template <class V> INLINE V smaller(V a, V b) { return a < b ? a : b; }

// Tells the host that the work at `position` failed. The least position wins.
INLINE void fail(u64* status, i64 position) { atomicMin(status, u64(position)); }
