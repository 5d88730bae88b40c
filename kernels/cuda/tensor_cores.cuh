// The instructions that feed and run tensor cores, from sm_80 on. The emulator has its own version of this file.
#pragma once
#include "elements.cuh"

// Whether four warps can multiply together, straight from shared memory. Only sm_90a has that.
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
constexpr bool HAS_WARPGROUPS = true;
#else
constexpr bool HAS_WARPGROUPS = false;
#endif

// The address of the block's `SHARED_BYTES`, which is a multiple of 1024.
INLINE u32 shared_start() {
  extern __shared__ __align__(1024) u8 shared_bytes[];
  return __cvta_generic_to_shared(shared_bytes);
}

template <class V> INLINE V& shared_at(u32 address) { return *static_cast<V*>(__cvta_shared_to_generic(address)); }

// The shuffle tells the compiler that all lanes agree.
INLINE int warp_number() { return __shfl_sync(~0u, threadIdx.x / 32, 0); }

// Starts to copy 16 bytes into shared memory, or to write zeros there if they are not `present`.
INLINE void start_copy(u32 to, const void* from, bool present) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(present ? 16 : 0) : "memory");
}

// Waits for this thread's copies. Other threads see them after a barrier.
INLINE void finish_copies() {
  asm volatile("cp.async.wait_all;" ::: "memory");
  if constexpr (HAS_WARPGROUPS) asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

// Loads four matrices of 8 rows of 16 bytes. Each lane gives the address of one row.
template <bool TRANSPOSED> INLINE void load_matrices(u32 (&to)[4], u32 row) {
#define LOAD(form)                                                              \
  asm volatile("ldmatrix.sync.aligned.m8n8.x4" form ".shared.b16 {%0, %1, %2, %3}, [%4];" \
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3]) : "r"(row) : "memory")
  if constexpr (TRANSPOSED) LOAD(".trans");
  else LOAD("");
#undef LOAD
}

// A warp adds a product to 16 x 8 sums. The inner axis has 32 bytes. Of an f32, only the first 19 bits count.
template <class E> INLINE void warp_multiply(f32 (&sums)[4], const u32 (&a)[4], u32 b0, u32 b1) {
#define MULTIPLY(form)                                                                          \
  asm("mma.sync.aligned." form ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};" \
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])                              \
      : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))
  if constexpr (same<E, f16>) MULTIPLY("m16n8k16.row.col.f32.f16.f16");
  else if constexpr (same<E, bf16>) MULTIPLY("m16n8k16.row.col.f32.bf16.bf16");
  else MULTIPLY("m16n8k8.row.col.f32.tf32.tf32");
#undef MULTIPLY
}

// Describes rows of 128 bytes, swizzled in groups of eight, to a warpgroup. `chunk` is their address over 16.
INLINE u64 descriptor(u32 chunk) { return u64(0x40000040) << 32 | (chunk + 0x400000); }

#define FOUR(n) "+f"(sums[n][0]), "+f"(sums[n][1]), "+f"(sums[n][2]), "+f"(sums[n][3])
#define EIGHT_TIMES_FOUR(n) FOUR(n), FOUR(n + 1), FOUR(n + 2), FOUR(n + 3), FOUR(n + 4), FOUR(n + 5), FOUR(n + 6), FOUR(n + 7)
#define FIRST_SUMS                                                                                            \
  "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16, %17, %18, %19, %20, %21, %22, " \
  "%23, %24, %25, %26, %27, %28, %29, %30, %31"
#define LATER_SUMS                                                                                            \
  "%32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47, %48, %49, %50, %51, %52, " \
  "%53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define MULTIPLY(shape, ...)                                                                                 \
  if constexpr (same<E, f16>) asm volatile("wgmma.mma_async.sync.aligned." shape ".f32.f16.f16 " __VA_ARGS__); \
  else asm volatile("wgmma.mma_async.sync.aligned." shape ".f32.bf16.bf16 " __VA_ARGS__)

// A warpgroup starts on 64 x N sums of a bᵀ, for 16 columns of both. Unless it `ADDS`, the old sums are ignored.
// Here and below, an operand in shared memory is given as `descriptor` takes it.
template <class E, int N, bool ADDS> INLINE void group_multiply_transposed(f32 (*sums)[4], u32 a, u32 b) {
  static_assert(N == 64 || N == 128);
  if constexpr (N == 64) {
    MULTIPLY("m64n64k16", "{" FIRST_SUMS "}, %32, %33, %34, 1, 1, 0, 0;"
             : EIGHT_TIMES_FOUR(0) : "l"(descriptor(a)), "l"(descriptor(b)), "n"(int(ADDS)));
  } else {
    MULTIPLY("m64n128k16", "{" FIRST_SUMS ", " LATER_SUMS "}, %64, %65, %66, 1, 1, 0, 0;"
             : EIGHT_TIMES_FOUR(0), EIGHT_TIMES_FOUR(8) : "l"(descriptor(a)), "l"(descriptor(b)), "n"(int(ADDS)));
  }
}

// A warpgroup starts to add a b to 64 x 64 sums, for 16 columns of `a`, which it holds as `warp_multiply` takes them.
template <class E> INLINE void group_multiply(f32 (*sums)[4], const u32 (&a)[4], u32 b) {
  MULTIPLY("m64n64k16", "{" FIRST_SUMS "}, {%32, %33, %34, %35}, %36, 1, 1, 1, 1;"
           : EIGHT_TIMES_FOUR(0) : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(descriptor(b)));
}

#undef MULTIPLY
#undef LATER_SUMS
#undef FIRST_SUMS
#undef EIGHT_TIMES_FOUR
#undef FOUR

// These three stand before a batch of a warpgroup's products, after it, and before its sums are used.
// The last `LATER` batches may go on.
INLINE void open_batch() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
INLINE void close_batch() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
template <int LATER> INLINE void await_batches() { asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(LATER) : "memory"); }

// Keeps the compiler from moving work on a register across those three.
INLINE void pin(f32& value) { asm volatile("" : "+f"(value)::"memory"); }
INLINE void pin(u32& value) { asm volatile("" : "+r"(value)::"memory"); }
