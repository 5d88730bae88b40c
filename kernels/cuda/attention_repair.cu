// Mends a product of attention's weights, in which a hidden pair's zero may have met a NaN or an infinity. Each element
// that is not finite is summed again over the visible pairs alone. A block takes one tile, and skips a finite one.
#include "operations.cuh"
#include "walk.cuh"

constexpr int TILE = 16;
enum { OUT, WEIGHTS, VALUES, MASK, ROW, COLUMN };

template <class E> struct Matrix {
  E* first;
  i64 row_step, column_step;

  INLINE E& at(i64 batch, i64 row, i64 column) const { return first[batch + row * row_step + column * column_step]; }
};

// The weight at (i, j) is visible if j - i lies in `lowest..=highest`, and the mask, unless it is null, is true there.
extern "C" __global__ void attention_repair(Matrix<T> out, Matrix<const T> weights, Matrix<const T> values,
                                            Matrix<const u8> mask, i64 lowest, i64 highest, ARGUMENT Walk<6> tiles,
                                            i64 m, i64 k, i64 n) {
  __shared__ Value<T> left[TILE][TILE], right[TILE][TILE];
  __shared__ bool is_seen[TILE][TILE];
  const int y = threadIdx.x / TILE, x = threadIdx.x % TILE;
  for (i64 tile = blockIdx.x; tile < tiles.count; tile += gridDim.x) {
    Offsets<6> at = {};
    tiles.locate(tile, at);
    const i64 row = at.of[ROW] + y, column = at.of[COLUMN] + x;
    const bool is_flawed = row < m && column < n && !op_is_finite(widen(out.at(at.of[OUT], row, column)));
    if (!__syncthreads_or(is_flawed)) continue;
    Value<T> total = 0;
    for (i64 p = 0; p < k; p += TILE) {
      const i64 j = p + x;
      const bool sees = row < m && j < k && j - row >= lowest && j - row <= highest &&
                        (!mask.first || mask.at(at.of[MASK], row, j));
      is_seen[y][x] = sees;
      left[y][x] = sees ? widen(weights.at(at.of[WEIGHTS], row, j)) : 0;
      right[y][x] = p + y < k && column < n ? widen(values.at(at.of[VALUES], p + y, column)) : 0;
      __syncthreads();  // both tiles are written
      Value<T> part = 0;
      FOR_EACH(i, TILE) part += is_seen[y][i] ? left[y][i] * right[i][x] : 0;
      total += part;
      __syncthreads();  // both tiles are read
    }
    if (is_flawed) out.at(at.of[OUT], row, column) = narrow<T>(total);
  }
}
