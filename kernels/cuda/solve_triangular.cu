// Substitution, one block to a system. `solutions` starts as the right-hand sides, and both arrays are contiguous.
// A zero adds nothing and stays zero, whatever it meets.
#include "walk.cuh"

extern "C" __global__ void __launch_bounds__(MAX_THREADS)
solve_triangular(T* solutions, const T* matrices, i64 count, i64 n, i64 m, i64 is_lower, i64 is_unit) {
  for (i64 system = blockIdx.x; system < count; system += gridDim.x) {
    const T* a = matrices + system * n * n;
    T* x = solutions + system * n * m;
    for (i64 step = 0; step < n; step++) {
      const i64 j = is_lower ? step : n - 1 - step, first = is_lower ? j + 1 : 0;
      for (i64 column = threadIdx.x; column < m; column += blockDim.x)
        if (!is_unit && x[j * m + column] != 0) x[j * m + column] /= a[j * n + j];
      __syncthreads();
      for (i64 i = threadIdx.x; i < (n - 1 - step) * m; i += blockDim.x) {
        const T solved = x[j * m + i % m];
        if (solved != 0) x[first * m + i] -= a[(first + i / m) * n + j] * solved;
      }
      __syncthreads();
    }
  }
}
