#include "machine.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

#include "memory.h"

ThreadIds emulator_ids;

// Saves the callee-saved registers on this stack, stores the stack pointer, and resumes `to`.
// swapcontext would do, but makes a system call each time.
extern "C" void switch_stack(void** from, void* to);
asm(R"(
  .text
switch_stack:
  push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
  mov %rsp, (%rdi)
  mov %rsi, %rsp
  pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
  pop %rax
  jmp *%rax
)");

namespace {

constexpr unsigned WARP = 32, MAX_THREADS = 1024, SAVED_REGISTERS = 6;
constexpr std::size_t STACK = 256 << 10, PAGE = 4096;
constexpr unsigned short SEVERAL_THREADS = 0xffff;

enum class State { Running, AtBarrier, AtShuffle, Finished };

struct Fiber {
  void* stack_pointer;
  State state;
  int barrier_line;
  unsigned shuffle_mask, shuffle_source;
  unsigned long offered, received;
  unsigned gathers;
};

struct Copy {
  void* to;
  const void* from;
};

// The driver's lock lets one launch run at a time.
const Launch* launch;
Status fault;
Fiber fibers[MAX_THREADS];
std::vector<Copy> copies[MAX_THREADS];
// Two for each warp, in turn: a lane may offer again while another still reads.
char gathered[MAX_THREADS / WARP][2][WARP][GATHERED];
unsigned current;
void* scheduler;
char* stacks;
Region shared;
unsigned epoch, launch_epoch, block_epoch;

void record_fault(Status status, const char* what) {
  fault = report(status, std::string(what) + " in kernel " + launch->name + ", block " +
                             std::to_string(emulator_ids.block.x) + ", thread " + std::to_string(current));
}

void yield(State state) {
  fibers[current].state = state;
  switch_stack(&fibers[current].stack_pointer, scheduler);
}

// From a fiber, which is never resumed.
[[noreturn]] void trap(Status status, const char* what) {
  record_fault(status, what);
  yield(State::Finished);
  std::abort();
}

void fiber_main() {
  launch->kernel.call(launch->arguments.begin);
  if (!copies[current].empty()) trap(LAUNCH_FAILED, "a copy to shared memory that is never finished");
  yield(State::Finished);
}

void map_stacks() {
  stacks = static_cast<char*>(
      mmap(nullptr, MAX_THREADS * STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  for (unsigned i = 0; i < MAX_THREADS; i++) mprotect(stacks + i * STACK, PAGE, PROT_NONE);
}

void start_fiber(unsigned thread) {
  // Staggered, or the tops of all stacks would compete for the same cache sets.
  void** top = reinterpret_cast<void**>(stacks + (thread + 1) * STACK - thread % 61 * 64) - 2;
  *top = reinterpret_cast<void*>(fiber_main);
  fibers[thread].stack_pointer = top - SAVED_REGISTERS;
  fibers[thread].state = State::Running;
  fibers[thread].gathers = 0;
  copies[thread].clear();
}

void resume(unsigned thread) {
  const Index3 size = launch->block;
  current = thread;
  emulator_ids.thread = {thread % size.x, thread / size.x % size.y, thread / size.x / size.y};
  switch_stack(&scheduler, fibers[thread].stack_pointer);
}

// Runs a warp until each of its lanes is at a barrier or has finished.
void run_warp(unsigned first, unsigned lanes) {
  Fiber* warp = fibers + first;
  while (true) {
    unsigned waiting = 0;
    for (unsigned lane = 0; lane < lanes; lane++) {
      if (warp[lane].state == State::Running) resume(first + lane);
      if (fault) return;
      if (warp[lane].state == State::AtShuffle) waiting |= 1u << lane;
    }
    if (!waiting) return;
    bool progress = false;
    for (unsigned lane = 0; lane < lanes; lane++) {
      Fiber& fiber = warp[lane];
      if (fiber.state != State::AtShuffle || (fiber.shuffle_mask & ~waiting)) continue;
      if (fiber.shuffle_source >= WARP || !(fiber.shuffle_mask >> fiber.shuffle_source & 1))
        return record_fault(LAUNCH_FAILED, "shuffle from a lane outside its mask");
      fiber.received = warp[fiber.shuffle_source].offered;
      fiber.state = State::Running;
      progress = true;
    }
    if (!progress) return record_fault(LAUNCH_FAILED, "shuffle with a lane that never arrives");
  }
}

void run_block(unsigned threads) {
  block_epoch = ++epoch;
  std::fill(shared.shadow.begin(), shared.shadow.end(), Shadow{});
  for (unsigned thread = 0; thread < threads; thread++) start_fiber(thread);
  for (;; epoch++) {
    for (unsigned first = 0; first < threads && !fault; first += WARP)
      run_warp(first, std::min(WARP, threads - first));
    if (fault) return;
    const Fiber leader = fibers[0];
    for (current = 0; current < threads; current++) {
      Fiber& fiber = fibers[current];
      if (fiber.state != leader.state || (leader.state == State::AtBarrier && fiber.barrier_line != leader.barrier_line))
        return record_fault(LAUNCH_FAILED, "divergent __syncthreads");
      fiber.state = State::Running;
    }
    if (leader.state == State::Finished) return;
  }
}

bool within(Span span, Address address) { return address >= Address(span.begin) && address < Address(span.end); }

bool in_earlier_block(Access access) { return access.epoch > launch_epoch && access.epoch < block_epoch; }

// Nothing orders an access by another block, or by another thread since the last barrier.
bool unordered(Access access) { return in_earlier_block(access) || (access.epoch == epoch && access.thread != current); }

enum class Kind { Read, Write, Atomic };

void check_byte(Shadow& byte, Kind kind) {
  const Access now{epoch, static_cast<unsigned short>(current)};
  if (unordered(byte.write) && !(kind == Kind::Atomic && byte.atomic))
    trap(LAUNCH_FAILED, kind == Kind::Read ? "race: read after write" : "race: write after write");
  if (kind != Kind::Write && !byte.initialised) trap(LAUNCH_FAILED, "read of uninitialised memory");
  if (kind == Kind::Read) {
    if (!unordered(byte.read)) byte.read = now;
    else if (!in_earlier_block(byte.read)) byte.read.thread = SEVERAL_THREADS;
    return;
  }
  if (unordered(byte.read)) trap(LAUNCH_FAILED, "race: write after read");
  byte.write = now;
  byte.initialised = true;
  byte.atomic = kind == Kind::Atomic;
}

// Every load and store of a kernel comes here first.
void check(Address address, std::size_t size, std::size_t alignment, Kind kind) {
  if (address - Address(stacks) < MAX_THREADS * STACK || address - Address(gathered) < sizeof gathered) return;
  if (kind == Kind::Read && (address - Address(&emulator_ids) < sizeof emulator_ids ||
                             within(launch->arguments, address) || within(launch->kernel.constants, address)))
    return;
  Region* region = shared.holds(address, size) ? &shared : memory::find(address, size);
  if (!region) trap(ILLEGAL_ADDRESS, kind == Kind::Read ? "out-of-bounds read" : "out-of-bounds write");
  if (region->device != launch->device) trap(ILLEGAL_ADDRESS, "access to another device's memory");
  if (address % alignment) trap(MISALIGNED_ADDRESS, "misaligned access");
  for (Shadow *byte = region->at(address), *end = byte + size; byte < end; byte++) check_byte(*byte, kind);
}

}  // namespace

Status run_kernel(const Launch& next) {
  if (!stacks) map_stacks();
  launch = &next;
  fault = SUCCESS;
  launch_epoch = epoch;
  shared.begin = Address(next.kernel.shared.begin);
  shared.device = next.device;
  shared.shadow.resize(next.kernel.shared.end - next.kernel.shared.begin);
  emulator_ids.block_size = next.block;
  emulator_ids.grid_size = next.grid;
  for (unsigned z = 0; z < next.grid.z; z++)
    for (unsigned y = 0; y < next.grid.y; y++)
      for (unsigned x = 0; x < next.grid.x && !fault; x++) {
        emulator_ids.block = {x, y, z};
        run_block(next.block.x * next.block.y * next.block.z);
      }
  return fault;
}

extern "C" {

// Kernels are compiled with -fsanitize=thread only to make them call these. libtsan is not linked.
#define HOOKS(size)                                                                         \
  void __tsan_read##size(Address address) { check(address, size, size, Kind::Read); }       \
  void __tsan_write##size(Address address) { check(address, size, size, Kind::Write); }
HOOKS(1) HOOKS(2) HOOKS(4) HOOKS(8) HOOKS(16)
void __tsan_read_range(Address address, std::size_t size) { check(address, size, 1, Kind::Read); }
void __tsan_write_range(Address address, std::size_t size) { check(address, size, 1, Kind::Write); }
void __tsan_init() {}

void emulator_atomic(void* address, unsigned long size) { check(Address(address), size, size, Kind::Atomic); }

void emulator_barrier(int line) {
  fibers[current].barrier_line = line;
  yield(State::AtBarrier);
}

unsigned long emulator_shuffle_xor(unsigned mask, unsigned long bits, unsigned lane_mask) {
  Fiber& fiber = fibers[current];
  fiber.shuffle_mask = mask;
  fiber.shuffle_source = (current % WARP) ^ lane_mask;
  fiber.offered = bits;
  yield(State::AtShuffle);
  return fiber.received;
}

const void* emulator_gather(const void* offered) {
  auto& table = gathered[current / WARP][fibers[current].gathers++ % 2];
  std::memcpy(table[current % WARP], offered, GATHERED);
  emulator_shuffle_xor(~0u, 0, 0);
  return table;
}

void emulator_start_copy(void* to, const void* from) {
  check(Address(to), 16, 16, Kind::Write);
  if (from) check(Address(from), 16, 16, Kind::Read);
  std::for_each_n(shared.at(Address(to)), 16, [](Shadow& byte) { byte.initialised = false; });
  copies[current].push_back({to, from});
}

void emulator_finish_copies() {
  for (const auto [to, from] : copies[current]) {
    check(Address(to), 16, 16, Kind::Write);
    from ? std::memcpy(to, from, 16) : std::memset(to, 0, 16);
  }
  copies[current].clear();
}

float emulator_dot(int type, const void* a, const void* b) {
  enum { F16, BF16, TF32 };
  const auto element = [&](const void* from, int k) -> double {
    if (type == F16) return static_cast<const _Float16*>(from)[k];
    if (type == BF16) return __builtin_bit_cast(float, unsigned(static_cast<const unsigned short*>(from)[k]) << 16);
    return __builtin_bit_cast(float, static_cast<const unsigned*>(from)[k] & ~0x1fffu);
  };
  double sum = 0;
  for (int k = 0; k < (type == TF32 ? 8 : 16); k++) sum += element(a, k) * element(b, k);
  return sum;
}
}
