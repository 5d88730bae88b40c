// Determinants and their slopes, by elimination in f64 with one block to a contiguous matrix. For a slope, the
// identity stands beside the matrix in `scratch`.
#include "team.cuh"

#define EACH(i, count) for (i64 i = threadIdx.x; i < (count); i += blockDim.x)

// `Determinant` in src/ops/matrix.rs, in which 0 is the value itself.
constexpr i64 SIGN_AND_LOG = 1, ADJUGATE = 2, INVERSE = 3;

// Makes the first `n` columns an upper triangle, and returns -1 after an odd number of exchanges, or else 1.
INLINE f64 eliminate(f64* a, i64 n, i64 width, Team block) {
  const Extreme greatest{true};
  f64 sign = 1;
  for (i64 j = 0; j + 1 < n; j++) {
    Candidate<f64> pivot{0, -1};
    EACH(i, n - j) pivot = greatest(pivot, Candidate<f64>{fabs(a[(j + i) * width + j]), j + i});
    pivot = block.reduce(pivot, greatest);
    __syncthreads();
    if (pivot.value == 0) continue;
    if (pivot.index != j) sign = -sign;
    EACH(column, width) {
      const f64 kept = a[j * width + column];
      a[j * width + column] = a[pivot.index * width + column];
      a[pivot.index * width + column] = kept;
    }
    __syncthreads();
    const i64 rest = width - j - 1;
    EACH(i, (n - j - 1) * rest) {
      const i64 row = j + 1 + i / rest, column = j + 1 + i % rest;
      // Rounding the product keeps the difference of two equal rows at exactly 0.
      a[row * width + column] -= fma(a[row * width + j] / a[j * width + j], a[j * width + column], 0.0);
    }
    __syncthreads();
  }
  return sign;
}

// The product of the pivots is kept as `fraction * 2^exponent`, so that no partial product leaves the range.
INLINE void multiply_pivots(T* out, i64 count, const f64* a, i64 n, f64 fraction, i64 wanted) {
  f64 exponent = 0;
  for (i64 j = 0; j < n; j++) {
    const f64 pivot = a[j * n + j], scale = unit_scale(pivot);
    fraction *= pivot * scale;
    const f64 rescale = unit_scale(fraction);
    fraction *= rescale;
    exponent -= rint(log2(scale)) + rint(log2(rescale));
  }
  if (wanted == SIGN_AND_LOG) {
    out[0] = T(int(fraction > 0) - int(fraction < 0));
    out[count] = T(log(fabs(fraction)) + exponent * 0.6931471805599453);
    return;
  }
  const i64 whole = exponent < -2000 ? -2000 : exponent > 2000 ? 2000 : i64(exponent);
  const auto power = [](i64 of) { return from_bits<f64>(u64(of + 1023) << 52); };
  out[0] = T(fraction * power(whole / 2) * power(whole - whole / 2) + 0.0);
}

// Each thread takes whole columns. For the adjugate, it multiplies the other rows by each pivot, and never divides.
INLINE void substitute(T* out, f64* a, i64 n, f64 sign, i64 wanted) {
  const i64 width = 2 * n;
  EACH(column, n) {
    f64* x = a + n + column;
    for (i64 j = n - 1; j >= 0; j--) {
      const f64 pivot = a[j * width + j], others = wanted == INVERSE ? 1 : pivot;
      if (wanted == INVERSE) x[j * width] /= pivot;
      for (i64 row = 0; row < j; row++) x[row * width] = others * x[row * width] - a[row * width + j] * x[j * width];
    }
    f64 earlier_pivots = sign;
    for (i64 row = 0; row < n; row++) {
      out[row * n + column] = T(wanted == INVERSE ? x[row * width] : x[row * width] * earlier_pivots);
      earlier_pivots *= a[row * width + row];
    }
  }
}

extern "C" __global__ void __launch_bounds__(MAX_THREADS)
determinant(T* out, const T* matrices, f64* scratch, i64 count, i64 n, i64 wanted, Team block) {
  const bool is_matrix = wanted == ADJUGATE || wanted == INVERSE;
  const i64 width = is_matrix ? 2 * n : n;
  for (i64 matrix = blockIdx.x; matrix < count; matrix += gridDim.x) {
    f64* a = scratch + matrix * n * width;
    EACH(i, n * width) {
      const i64 row = i / width, column = i % width;
      a[i] = column < n ? f64(matrices[(matrix * n + row) * n + column]) : f64(column - n == row);
    }
    __syncthreads();
    const f64 sign = eliminate(a, n, width, block);
    if (is_matrix) substitute(out + matrix * n * n, a, n, sign, wanted);
    else if (threadIdx.x == 0) multiply_pivots(out + matrix, count, a, n, sign, wanted);
  }
}
