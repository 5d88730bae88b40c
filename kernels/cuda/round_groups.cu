// Rounds each 32 activations to signed bytes with a scale, as src/cpu/packed/integers.rs does. A thread takes one group.
#include "packed.cuh"

extern "C" __global__ void round_groups(Rounded* out, const f32* x, i64 count) {
  FOR_EACH_INDEX(index, count) {
    f32 values[GROUP];
    u32 bits = 0;
    FOR_EACH(i, GROUP) {
      values[i] = x[index * GROUP + i];
      const u32 own = __float_as_uint(values[i]) & 0x7fffffff;
      bits = own > bits ? own : bits;
    }
    const f32 greatest = __uint_as_float(bits);
    Rounded rounded = {};
    rounded.scale = bits < 0x7f800000 ? greatest * (1.0f / 127) : __uint_as_float(0x7fc00000);
    i32 sum = 0;
    if (rounded.scale >= __uint_as_float(0x00800000)) {
      const f32 inverse = 127 / greatest;
      FOR_EACH(i, GROUP) {
        const i32 code = i32(rint(values[i] * inverse));
        rounded.codes[i / 4] |= i32(u32(code & 0xff) << i % 4 * 8);
        sum += code;
      }
    }
    rounded.total = rounded.scale * f32(sum);
    out[index] = rounded;
  }
}
