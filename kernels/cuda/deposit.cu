// Writes bytes that came with the launch. Unlike a copy from the host, it takes its turn among the
// kernels, and leaves the host nothing to wait for.
#include "walk.cuh"

struct Parcel {
  u8 bytes[4000];
};

extern "C" __global__ void deposit(u8* out, i64 count, ARGUMENT Parcel parcel) {
  FOR_EACH_INDEX(index, count) out[index] = parcel.bytes[index];
}
