// One pass of Stockham's Fourier transform, whose radix may be as large as a block's shared memory.
//
// A block loads a group of butterflies, transforms each by the same method with small radices, and stores them. So a
// short row takes one launch. The first pass reads the operand where it lies, and the last writes the result. The
// chirps are for Bluestein's method. src/plan/cuda/fourier.rs plans the passes.
#include "walk.cuh"

struct Complex {
  T re, im;

  INLINE Complex operator+(Complex z) const { return {re + z.re, im + z.im}; }
  INLINE Complex operator*(T factor) const { return {re * factor, im * factor}; }
  INLINE Complex operator*(Complex z) const { return {re * z.re - im * z.im, re * z.im + im * z.re}; }
};

// `BLOCK_BYTES` in the plan.
constexpr u32 CAPACITY = 16384 / sizeof(Complex);

// A fraction of a full turn, which is less than 1. Quarter turns are exact.
INLINE Complex turn(u64 numerator, u64 denominator, bool counterclockwise) {
  const u64 eighths = 8 * numerator;
  const int quarter = (eighths > denominator) + (eighths > 3 * denominator) + (eighths > 5 * denominator) +
                      (eighths > 7 * denominator);
  const T angle = T(1.5707963267948966) * (T(i64(4 * numerator - quarter * denominator)) / T(denominator));
  const T c = cos(angle), s = sin(angle);
  Complex z = {quarter & 1 ? -s : c, quarter & 1 ? c : s};
  if (quarter & 2) z = z * T(-1);
  return {z.re, counterclockwise ? z.im : -z.im};
}

// `Form` in the plan.
enum : u64 { REAL, HALF, WHOLE, CHIRP };

// Rows in global memory. `format` is 1 for f16, 2 for bf16, and otherwise the numbers are of type T.
struct Signal {
  void* data;
  u64 format, form;
  i64 len, step, imaginary;
  u64 is_chirped;

  INLINE T get(i64 at) const {
    if (format == 0) return static_cast<const T*>(data)[at];
    return format == 1 ? widen(static_cast<const f16*>(data)[at]) : widen(static_cast<const bf16*>(data)[at]);
  }

  INLINE void set(i64 at, T value) const {
    if (format == 0) static_cast<T*>(data)[at] = value;
    else if (format == 1) static_cast<f16*>(data)[at] = narrow<f16>(f32(value));
    else static_cast<bf16*>(data)[at] = narrow<bf16>(f32(value));
  }

  INLINE bool is_own_mirror(i64 index) const { return index == 0 || 2 * index == len; }

  INLINE Complex chirp(u64 index, bool counterclockwise) const {
    return turn(index * index % u64(2 * len), 2 * len, counterclockwise);
  }
};

struct Pass {
  // The length of a row, the product of the earlier passes' radices, this one's, and the butterflies of a block.
  i64 len, done, radix, group;
  // The directions of this transform, and of the one that the chirps are for.
  u64 is_inverse, chirps_inverse;
  // The factors of the result, and of the mirrored frequencies of a half spectrum.
  f64 scale, mirrored;
};

INLINE Complex read(const Signal& x, i64 row, i64 index, const Pass& pass) {
  if (x.form == CHIRP) {
    const i64 distance = smaller(index, pass.len - index);
    return distance < x.len ? x.chirp(distance, !pass.chirps_inverse) : Complex{0, 0};
  }
  if (index >= x.len) return {0, 0};
  const bool is_image = x.form == HALF && 2 * index > x.len;
  const i64 at = row + (is_image ? x.len - index : index) * x.step;
  Complex z = {x.get(at), 0};
  if (x.form == WHOLE) z.im = x.get(at + x.imaginary);
  if (x.form == HALF && !x.is_own_mirror(index)) {
    const T im = x.get(at + x.imaginary);
    z = Complex{z.re, is_image ? -im : im} * T(pass.mirrored);
  }
  return x.is_chirped ? z * x.chirp(index, pass.chirps_inverse) : z;
}

INLINE void write(const Signal& out, i64 row, i64 index, Complex z, const Pass& pass) {
  if (index >= out.len || (out.form == HALF && 2 * index > out.len)) return;
  if (out.is_chirped) z = z * out.chirp(index, pass.chirps_inverse);
  if (out.form == HALF) z = out.is_own_mirror(index) ? Complex{z.re, 0} : z * T(pass.mirrored);
  const i64 at = row + index * out.step;
  out.set(at, z.re * T(pass.scale));
  if (out.form != REAL) out.set(at + out.imaginary, z.im * T(pass.scale));
}

// What is read is multiplied by `filter`, if there is one.
extern "C" __global__ void fourier(ARGUMENT Signal out, ARGUMENT Signal x, const Complex* filter, ARGUMENT Walk<2> rows,
                                   ARGUMENT Pass pass) {
  __shared__ Complex buffers[2][CAPACITY], turns[CAPACITY];
  const u32 radix = pass.radix;
  for (u32 at = threadIdx.x; at < radix; at += blockDim.x) turns[at] = turn(at, radix, pass.is_inverse);
  const i64 per_row = pass.len / radix, butterflies = rows.count * per_row;

  for (i64 first = blockIdx.x * pass.group; first < butterflies; first += gridDim.x * pass.group) {
    const u32 group = smaller(pass.group, butterflies - first), count = group * radix;
    // Neighbouring threads take neighbours in memory: the terms of one butterfly, or the same term of several.
    for (u32 at = threadIdx.x; at < count; at += blockDim.x) {
      const bool along = per_row == 1;
      const u32 own = along ? at / radix : at % group, term = along ? at % radix : at / group;
      const i64 row = along ? first + own : (first + own) / per_row, j = first + own - row * per_row;
      Offsets<2> starts = {};
      rows.locate(row, starts);
      const i64 index = j + term * per_row;
      Complex z = read(x, starts.of[1], index, pass);
      if (filter) z = z * filter[index];
      if (pass.done > 1) z = z * turn(j % pass.done * term, pass.done * radix, pass.is_inverse);
      buffers[0][own * radix + term] = z;
    }
    __syncthreads();

    int side = 0;
    for (u32 done = 1; done < radix; side ^= 1) {
      const u32 left = radix / done;
      u32 small = left % 4 == 0 ? 4 : 2;
      while (left % small != 0) small++;
      const u32 span = done * small, apart = radix / small;
      for (u32 at = threadIdx.x; at < count; at += blockDim.x) {
        const u32 place = at % radix, phase = place % span, advance = phase * (left / small);
        const u32 start = at - place + place / span * done + phase % done;
        Complex sum = buffers[side][start];
        for (u32 term = 1, angle = 0; term < small; term++) {
          angle += advance;
          if (angle >= radix) angle -= radix;
          sum = sum + buffers[side][start + term * apart] * turns[angle];
        }
        buffers[side ^ 1][at] = sum;
      }
      __syncthreads();
      done = span;
    }

    for (u32 at = threadIdx.x; at < count; at += blockDim.x) {
      const bool along = pass.done == 1;
      const u32 own = along ? at / radix : at % group, term = along ? at % radix : at / group;
      const i64 row = per_row == 1 ? first + own : (first + own) / per_row, j = first + own - row * per_row;
      const i64 k = along ? 0 : j % pass.done;
      Offsets<2> starts = {};
      rows.locate(row, starts);
      write(out, starts.of[0], (j - k) * radix + k + term * pass.done, buffers[side][own * radix + term], pass);
    }
    __syncthreads();
  }
}
