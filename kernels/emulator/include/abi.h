// What a kernel compiled for the host and the stand-in driver know of each other.
#pragma once

struct Index3 {
  unsigned x, y, z;
};

struct ThreadIds {
  Index3 thread, block, block_size, grid_size;
};

struct Span {
  const char *begin, *end;
};

// A module exports one of these for each kernel, as `emulated_NAME`.
struct KernelInfo {
  void (*call)(const char* packed_arguments);
  int argument_count;
  const unsigned long* argument_sizes;
  Span constants;  // the module's code and tables
  Span shared;     // its __shared__ variables
};

extern "C" {
extern ThreadIds emulator_ids;
void emulator_barrier(int line);
unsigned long emulator_shuffle_xor(unsigned mask, unsigned long bits, unsigned lane_mask);
// Every lane of the warp offers `GATHERED` bytes, and gets those of all lanes, in order.
constexpr int GATHERED = 32;
const void* emulator_gather(const void* offered);
// The copy happens as late as it may: at this thread's `emulator_finish_copies`. A null source gives zeros.
void emulator_start_copy(void* to, const void* from);
void emulator_finish_copies();
// The sum of the products of 32 bytes of each, as a tensor core takes them: f16, bf16 or tf32.
float emulator_dot(int type, const void* a, const void* b);
void emulator_atomic(void* address, unsigned long size);
}
