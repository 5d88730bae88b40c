// Multiplies rows of activations by the transpose of packed weights. A block takes one panel and up to HEIGHT rows, so
// each weight is read once for all of those. Its threads are the panel's lanes, times SLICES that share out the terms.
#include "packed.cuh"

constexpr int HEIGHT = 8, SLICES = 16;

// `x` holds `Rounded` groups for a quantised format, and f32 for another.
extern "C" __global__ void packed_product(f32* out, const void* x, Packed weights, i64 m) {
  __shared__ f32 parts[HEIGHT][SLICES][PANEL];
  const int lane = threadIdx.x % PANEL, slice = threadIdx.x / PANEL;
  const i64 tiles = (m + HEIGHT - 1) / HEIGHT, k = weights.columns;
  for (i64 unit = blockIdx.x; unit < tiles * ((weights.rows + PANEL - 1) / PANEL); unit += gridDim.x) {
    const i64 top = unit % tiles * HEIGHT, column = unit / tiles * PANEL + lane;
    const int height = smaller<i64>(HEIGHT, m - top);
    f32 totals[HEIGHT] = {};
    if (weights.block_len == 1) {
      for (i64 term = slice; term < k; term += SLICES) {
        const f32 weight = weights.number(column, term);
        FOR_EACH(row, HEIGHT) {
          if (row < height) totals[row] = fma(weight, static_cast<const f32*>(x)[(top + row) * k + term], totals[row]);
        }
      }
    } else {
      for (i64 index = slice; index < k / GROUP; index += SLICES) {
        const Group group = weights.group(column, index);
        FOR_EACH(row, HEIGHT) {
          if (row >= height) continue;
          const Rounded own = static_cast<const Rounded*>(x)[(top + row) * (k / GROUP) + index];
          i32 sums[2] = {};
          FOR_EACH(word, GROUP / 4) sums[word / 4] = __dp4a(group.codes[word], own.codes[word], sums[word / 4]);
          const f32 scaled = fma(f32(sums[0]), group.scales[0], f32(sums[1]) * group.scales[1]);
          totals[row] = fma(scaled, own.scale, fma(group.offset, own.total, totals[row]));
        }
      }
    }
    FOR_EACH(row, HEIGHT) parts[row][slice][lane] = totals[row];
    __syncthreads();
    if (slice < height && column < weights.rows) {
      f32 total = 0;
      FOR_EACH(other, SLICES) total += parts[slice][other][lane];
      out[(top + slice) * weights.rows + column] = total;
    }
    __syncthreads();
  }
}
