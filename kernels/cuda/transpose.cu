// A copy whose input and output are contiguous along different axes. A block reads a tile along one
// and writes it along the other, so that both sides are coalesced.
#include "walk.cuh"

// A block has as many threads as LINES lines of a tile have elements.
constexpr int TILE = 64, LINES = 4, EACH = TILE / LINES;
enum { OUT, IN, ROW, COLUMN };

// The output's rows are contiguous and `out_step` apart. The input's columns are, and `in_step` apart.
extern "C" __global__ void __launch_bounds__(256)
transpose(T* out, const T* in, ARGUMENT Walk<4> tiles, i64 rows, i64 columns, i64 out_step, i64 in_step) {
  // The spare word spreads a column over the banks.
  __shared__ T tile[TILE][TILE + (sizeof(T) < 4 ? 4 / sizeof(T) : 1)];
  const int x = threadIdx.x % TILE, y = threadIdx.x / TILE;
  for (i64 index = blockIdx.x; index < tiles.count; index += gridDim.x) {
    Offsets<4> at = {};
    tiles.locate(index, at);
    const i64 top = at.of[ROW], left = at.of[COLUMN];
    const int height = smaller<i64>(rows - top, TILE), width = smaller<i64>(columns - left, TILE);
    const int to_read = x < height ? width - y : 0, to_write = x < width ? height - y : 0;
    const T* from = in + at.of[IN] + (left + y) * in_step + top + x;
    T* to = out + at.of[OUT] + (top + y) * out_step + left + x;

    // All the loads start before any is waited for.
    T held[EACH] = {};
    FOR_EACH(i, EACH) {
      if (i * LINES < to_read) held[i] = *from;
      from += LINES * in_step;
    }
    FOR_EACH(i, EACH) tile[y + i * LINES][x] = held[i];
    __syncthreads();
    FOR_EACH(i, EACH) {
      if (i * LINES < to_write) *to = tile[x][y + i * LINES];
      to += LINES * out_step;
    }
    __syncthreads();
  }
}
