// Looks through many arrays for an element that is NaN, infinite or too large. A block reads one chunk at a time.
#include "walk.cuh"

constexpr int MAX_RUNS = 96, CHUNK_BYTES = 1 << 14, THREADS = 256, PACKS = CHUNK_BYTES / THREADS / 16;

struct Run {
  const void* data;
  i64 count;
  // The bits of the largest magnitude that may pass.
  u64 limit;
  i64 first_chunk;
  u32 element_size, position;
};

struct Batch {
  i64 count, chunks;
  Run runs[MAX_RUNS];
};

INLINE u32 magnitude(f16 x) { return x.bits & 0x7fff; }
INLINE u32 magnitude(u32 bits) { return bits & ~0u >> 1; }
INLINE u64 magnitude(u64 bits) { return bits & ~0ull >> 1; }

// Whether this thread's part of a chunk exceeds the limit. Past the run's end, it reads the last pack again.
template <class Bits> INLINE bool exceeds(const Run& run, i64 chunk) {
  constexpr int W = WIDTH<Bits>;
  Values<const Bits*, PACKS> first;
  Values<int, PACKS> valid;
  FOR_EACH(b, PACKS) {
    const i64 at = W * smaller<i64>((chunk * PACKS + b) * THREADS + threadIdx.x, (run.count - 1) / W);
    first.at[b] = static_cast<const Bits*>(run.data) + at;
    valid.at[b] = smaller<i64>(W, run.count - at);
  }
  const auto packs = load_all<W>(first, 1, valid);
  const decltype(magnitude(Bits())) limit = run.limit;
  bool found = false;
  FOR_EACH(b, PACKS) FOR_EACH(k, W) found |= magnitude(packs.at[b][k]) > limit;
  return found;
}

extern "C" __global__ void screen(i32* passed, u64* status, ARGUMENT Batch batch) {
  for (i64 chunk = blockIdx.x; chunk < batch.chunks; chunk += gridDim.x) {
    int low = 0;
    for (int high = batch.count; high - low > 1;) {
      const int middle = (low + high) / 2;
      if (batch.runs[middle].first_chunk <= chunk) low = middle;
      else high = middle;
    }
    const Run& run = batch.runs[low];
    const i64 own = chunk - run.first_chunk;
    const bool found = run.element_size == 2   ? exceeds<f16>(run, own)
                       : run.element_size == 4 ? exceeds<u32>(run, own)
                                               : exceeds<u64>(run, own);
    if (found) {
      atomicMin(passed, 0);
      refuse_index(status, run.position, run.position);
    }
  }
}
