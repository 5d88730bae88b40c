// Writes rows of packed weights as f32: those that `ids` names, or with no `ids`, those from `first` on. A thread
// writes up to 32 columns of one. An index that is out of range, which another kernel reports, gives zeros.
#include "packed.cuh"

extern "C" __global__ void packed_values(f32* out, Packed weights, Indices ids, i64 id_step, i64 first, i64 count,
                                         i64 row_step, i64 column_step) {
  FOR_EACH_INDEX(index, count * ((weights.columns + GROUP - 1) / GROUP)) {
    const i64 at = index % count, start = index / count * GROUP, row = ids.data ? ids[at * id_step] : first + at;
    const bool exists = u64(row) < u64(weights.rows);
    f32* to = out + at * row_step + start * column_step;
    if (exists && weights.block_len > 1) {
      const Group group = weights.group(row, start / GROUP);
      FOR_EACH(i, GROUP) {
        const f32 code = (signed char)(group.codes[i / 4] >> i % 4 * 8);
        to[i * column_step] = fma(code, group.scales[i / 16], group.offset);
      }
    } else {
      for (i64 i = 0; i < smaller<i64>(GROUP, weights.columns - start); i++)
        to[i * column_step] = exists ? weights.number(row, start + i) : 0;
    }
  }
}
