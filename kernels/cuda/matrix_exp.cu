// The exponential in f64, one block to a contiguous matrix. It is halved until no row's sizes add up to more than 1,
// goes through a Taylor polynomial, and is squared as often as it was halved. `scratch` holds three matrices for each.
#include "team.cuh"

#define EACH(i, count) for (i64 i = threadIdx.x; i < (count); i += blockDim.x)

// The terms after this one are less than the rounding of T.
constexpr int DEGREE = same<T, f64> ? 19 : 11;

// Writes `diagonal * identity + factor * a b`.
INLINE void multiply(f64* out, const f64* a, const f64* b, i64 n, f64 factor, f64 diagonal) {
  EACH(i, n * n) {
    const i64 row = i / n, column = i % n;
    f64 sum = 0;
    for (i64 j = 0; j < n; j++) sum += a[row * n + j] * b[j * n + column];
    out[i] = factor * sum + (row == column ? diagonal : 0);
  }
  __syncthreads();
}

extern "C" __global__ void __launch_bounds__(MAX_THREADS)
matrix_exp(T* out, const T* matrices, f64* scratch, i64 count, i64 n, Team block) {
  const auto greater = [](f64 a, f64 b) { return a > b || a != a ? a : b; };
  for (i64 matrix = blockIdx.x; matrix < count; matrix += gridDim.x) {
    const T* given = matrices + matrix * n * n;
    f64 norm = 0;
    EACH(row, n) {
      f64 sum = 0;
      for (i64 j = 0; j < n; j++) sum += fabs(f64(given[row * n + j]));
      norm = greater(norm, sum);
    }
    norm = block.reduce(norm, greater);
    f64 scale = norm < greatest<f64>() ? 1 : norm - norm;
    int halvings = 0;
    for (; norm * scale >= 1; halvings++) scale /= 2;

    f64 *a = scratch + matrix * 3 * n * n, *total = a + n * n, *next = total + n * n;
    EACH(i, n * n) {
      a[i] = given[i] * scale;
      total[i] = i / n == i % n;
    }
    __syncthreads();
    for (int step = DEGREE; step > -halvings; step--) {
      if (step > 0) multiply(next, a, total, n, 1.0 / step, 1);
      else multiply(next, total, total, n, 1, 0);
      f64* const done = next;
      next = total;
      total = done;
    }
    EACH(i, n * n) out[matrix * n * n + i] = T(total[i]);
  }
}
