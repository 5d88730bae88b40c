// An operation whose author writes the body of `row`, which the host appends. One thread takes each row.
//
// Outside a row, a read gives 0 and a write does nothing, so that a wrong index stays away from other memory.
#include "operations.cuh"
#include "walk.cuh"

using V = Value<T>;
constexpr int MAX_CONSTANTS = 8;

struct Input {
  const T* first;
  i64 step, len;

  INLINE V operator[](i64 i) const { return u64(i) < u64(len) ? widen(first[i * step]) : V(0); }
};

// One element of the result, or none.
struct Slot {
  T* address;

  INLINE operator V() const { return address ? widen(*address) : V(0); }
  INLINE void operator=(const Slot& other) const { *this = V(other); }
  template <class X> INLINE void operator=(X value) const {
    if (address) *address = narrow<T>(cast<T>(value));
  }
  template <class X> INLINE void operator+=(X value) const { *this = V(*this) + value; }
  template <class X> INLINE void operator-=(X value) const { *this = V(*this) - value; }
  template <class X> INLINE void operator*=(X value) const { *this = V(*this) * value; }
  template <class X> INLINE void operator/=(X value) const { *this = V(*this) / value; }
};

struct Output {
  T* first;
  i64 step, len;

  INLINE Slot operator[](i64 i) const { return {u64(i) < u64(len) ? first + i * step : nullptr}; }
};

// A lone input goes by all three names.
#define ROW INLINE void row(const Input x, const Input a, const Input b, const Output out, const f64* constant)
ROW;

extern "C" __global__ void along_axis(T* out, const T* a, const T* b, ARGUMENT Walk<3> starts, Offsets<3> step,
                                      i64 out_len, i64 len, ARGUMENT Values<f64, MAX_CONSTANTS> constants) {
  FOR_EACH_INDEX(index, starts.count) {
    Offsets<3> at = {};
    starts.locate(index, at);
    const Input first = {a + at.of[1], step.of[1], len}, second = {b + at.of[2], step.of[2], len};
    row(first, first, second, {out + at.of[0], step.of[0], out_len}, constants.at);
  }
}
