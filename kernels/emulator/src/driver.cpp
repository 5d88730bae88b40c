// The stand-in libcuda: the part of the driver API that the back end calls.
//
// Kernels run when they are launched. A copy from the host, or to page-locked memory, runs as late as
// the API allows, so that a missing wait shows as stale or uninitialised data.
//
// With EMULATOR_LOG, it appends a line to that file for each kernel, each graph, each copy between devices, each
// grant of peer access, and each call that would make the host wait for a real GPU.
#include <dlfcn.h>

#include <array>
#include <cstring>
#include <map>

#include "driver.h"
#include "memory.h"

namespace {

struct Event {
  Context* context;
  Stream* stream = nullptr;
  std::size_t position = 0;

  void wait() const {
    if (stream) stream->run_until(position);
  }
};

struct Module {
  Context* context;
  void* library;
};

constexpr std::size_t WORD = 8, MAX_ARGUMENT_BYTES = 4096;

std::array<Context, 2> contexts{{{0}, {1}}};
std::vector<Stream*> streams;
std::map<Address, std::size_t> page_locked;

int device_count() { return setting("EMULATOR_NO_DEVICE", 0) ? 0 : contexts.size(); }

bool peers_possible() { return !setting("EMULATOR_NO_PEER_ACCESS", 0); }

Status check_copy(const Context* context, Address address, std::size_t size, bool write) {
  const char* wrong = memory::access(context->device, address, size, write);
  return wrong ? report(INVALID_VALUE, std::string(wrong) + " in a copy") : SUCCESS;
}

// A null context stands for the host.
Status copy(Address to, const Context* to_context, Address from, const Context* from_context, std::size_t size) {
  if (from_context && check_copy(from_context, from, size, false)) return INVALID_VALUE;
  if (to_context && check_copy(to_context, to, size, true)) return INVALID_VALUE;
  std::memcpy(reinterpret_cast<void*>(to), reinterpret_cast<void*>(from), size);
  return SUCCESS;
}

bool is_page_locked(Address address) {
  auto after = page_locked.upper_bound(address);
  return after != page_locked.begin() && address - std::prev(after)->first < std::prev(after)->second;
}

bool valid_shape(Index3 grid, Index3 block) {
  const auto threads = std::uint64_t(block.x) * block.y * block.z;
  return grid.x && grid.y && grid.z && grid.x < 1u << 31 && grid.y <= 65535 && grid.z <= 65535 && threads &&
         threads <= 1024 && block.z <= 64;
}

// The back end packs arguments as 8-byte words, so each parameter must be a whole number of
// words, and together they must fill the buffer.
Status check_widths(const Function& function, std::size_t given) {
  std::size_t expected = 0;
  for (int i = 0; i < function.kernel.argument_count; i++) {
    const std::size_t size = function.kernel.argument_sizes[i];
    if (size % WORD)
      return report(INVALID_VALUE, "wrong argument width: parameter " + std::to_string(i) + " of kernel " +
                                       function.name + " is " + std::to_string(size) + " bytes wide");
    expected += size;
  }
  if (expected == given && given <= MAX_ARGUMENT_BYTES) return SUCCESS;
  return report(INVALID_VALUE, "wrong argument width: kernel " + function.name + " takes " +
                                   std::to_string(expected) + " bytes and was given " + std::to_string(given));
}

}  // namespace

Status prepare(Work& work, Function* function, Index3 grid, Index3 block, unsigned dynamic_shared, void** pointers,
               void** extra) {
  if (function->context != current) return report(INVALID_HANDLE, "a kernel of another context");
  if (!valid_shape(grid, block)) return report(INVALID_VALUE, "an empty or oversized grid or block");
  if (dynamic_shared > function->dynamic_shared_limit) return report(INVALID_VALUE, "too much dynamic shared memory");
  enum : Address { END, BUFFER, BUFFER_SIZE };
  if (pointers || !extra || Address(extra[0]) != BUFFER || Address(extra[2]) != BUFFER_SIZE || Address(extra[4]) != END)
    return report(INVALID_VALUE, "arguments must come as one packed buffer, whose size can be checked");
  const char* arguments = static_cast<const char*>(extra[1]);
  const std::size_t size = *static_cast<std::size_t*>(extra[3]);
  if (check_widths(*function, size)) return INVALID_VALUE;
  work = [=, copy = std::vector<char>(arguments, arguments + size)] {
    log_event("launch of " + function->name + " in blocks: " + std::to_string(1ul * grid.x * grid.y * grid.z));
    return run_kernel({function->name, function->kernel, current->device, grid, block, {copy.data(), copy.data() + size}});
  };
  return SUCCESS;
}

extern "C" {

Status emulator_run(void* handle, const Work& work, bool allocates) {
  Stream* stream = static_cast<Stream*>(handle);
  if (!stream || !stream->captured) return in_order(stream, work);
  if (allocates) return report(CAPTURE_UNSUPPORTED, "with no workspace, cuBLAS would put an allocation in the graph");
  return on_stream(stream, [&] { return stream->captured->push_back(work), SUCCESS; });
}

const char* emulator_access(const void* address, std::size_t size, bool write) {
  return memory::access(current->device, Address(address), size, write);
}

Status emulator_room() {
  return in_context([] { return memory::has_room(current->device) ? SUCCESS : OUT_OF_MEMORY; });
}

// Devices and contexts.

Status cuInit(unsigned) { return device_count() ? SUCCESS : NO_DEVICE; }
Status cuDriverGetVersion(int* version) { return *version = setting("EMULATOR_DRIVER_VERSION", 13000), SUCCESS; }
Status cuDeviceGetCount(int* count) { return *count = device_count(), SUCCESS; }
Status cuCtxSetCurrent(Context* context) { return current = context, SUCCESS; }
Status cuDevicePrimaryCtxRetain(Context** context, int device) { return *context = &contexts.at(device), SUCCESS; }
Status cuGetErrorString(Status, const char** text) { return *text = "reported by the emulator", SUCCESS; }

Status cuDeviceGet(int* device, int ordinal) {
  *device = ordinal;
  return ordinal >= 0 && ordinal < device_count() ? SUCCESS : INVALID_DEVICE;
}

Status cuDeviceCanAccessPeer(int* possible, int device, int peer) {
  return *possible = device != peer && peers_possible(), SUCCESS;
}

Status cuDeviceGetAttribute(int* value, int attribute, int) {
  enum { MULTIPROCESSORS = 16, MAJOR = 75, MINOR = 76, MEMORY_POOLS = 115 };
  switch (attribute) {
    // Few, so that small inputs make blocks loop.
    case MULTIPROCESSORS: return *value = 1, SUCCESS;
    case MAJOR: return *value = capability() / 10, SUCCESS;
    case MINOR: return *value = capability() % 10, SUCCESS;
    case MEMORY_POOLS: return *value = 1, SUCCESS;
    default: return report(INVALID_VALUE, "attribute " + std::to_string(attribute) + " is not emulated");
  }
}

// Streams and events.

Status cuStreamCreate(Stream** stream, unsigned) {
  return in_context([&] { return streams.push_back(*stream = new Stream(current)), SUCCESS; });
}

Status cuCtxSynchronize() {
  return in_context([] {
    for (Stream* stream : streams) {
      if (stream->context != current) continue;
      if (stream->captured) return report(CAPTURE_UNSUPPORTED, "a wait for a context, while a stream is being captured");
      stream->drain();
    }
    log_event("wait for a context");
    return current->fault;
  });
}

Status cuStreamSynchronize(Stream* stream) {
  return in_order(stream, [] { return log_event("wait for a stream"), SUCCESS; });
}

Status cuStreamWaitEvent(Stream* stream, Event* event, unsigned) {
  return on_stream(stream, [&] { return stream->pending.push_back([event = *event] { event.wait(); }), SUCCESS; });
}

Status cuEventCreate(Event** event, unsigned) {
  return in_context([&] { return *event = new Event{current}, SUCCESS; });
}

Status cuEventRecord(Event* event, Stream* stream) {
  return on_stream(stream, [&] {
    if (event->context != current) return report(INVALID_HANDLE, "an event of another context");
    return *event = {current, stream, stream->submitted()}, SUCCESS;
  });
}

Status cuEventQuery(Event* event) {
  return in_context([&] { return event->stream && event->stream->finished < event->position ? NOT_READY : SUCCESS; });
}

Status cuEventSynchronize(Event* event) {
  return in_context([&] { return log_event("wait for an event"), event->wait(), SUCCESS; });
}

Status cuEventDestroy_v2(Event* event) { return delete event, SUCCESS; }

// Memory.

Status cuDeviceGetDefaultMemPool(void** pool, int device) { return *pool = &contexts.at(device), SUCCESS; }
Status cuMemPoolSetAttribute(void*, int, void*) { return SUCCESS; }
Status cuMemPoolTrimTo(void*, std::size_t) { return SUCCESS; }

struct AccessDescription {
  int location_kind, device, flags;
};

Status cuMemPoolSetAccess(Context* pool, const AccessDescription* access, std::size_t count) {
  enum { DEVICE = 1, READ_AND_WRITE = 3 };
  std::lock_guard guard(driver_lock);
  if (count != 1 || access->location_kind != DEVICE || access->flags != READ_AND_WRITE ||
      access->device != 1 - pool->device)
    return report(INVALID_VALUE, "only full access for the other device is emulated");
  log_event("grant of peer access");
  if (!peers_possible()) return report(INVALID_DEVICE, "access for a device that is no peer");
  return pool->admits_peer = true, SUCCESS;
}

Status cuMemAllocAsync(Address* address, std::size_t size, Stream* stream) {
  return on_stream(stream, [&] {
    if (!size) return report(INVALID_VALUE, "an allocation of no bytes");
    *address = memory::allocate(current->device, size);
    return *address ? SUCCESS : OUT_OF_MEMORY;
  });
}

Status cuMemFreeAsync(Address address, Stream* stream) {
  return in_order(stream, [&] {
    if (memory::release(current->device, address)) return SUCCESS;
    return current->fault = report(INVALID_VALUE, "a free of memory that this device does not hold");
  });
}

Status cuMemHostAlloc(void** address, std::size_t size, unsigned) {
  return in_context([&] {
    if (!size) return report(INVALID_VALUE, "an allocation of no bytes");
    if (size > memory::CAPACITY || posix_memalign(address, 4096, size)) return OUT_OF_MEMORY;
    return page_locked[Address(*address)] = size, SUCCESS;
  });
}

Status cuMemFreeHost(void* address) {
  return in_context([&] {
    if (!page_locked.erase(Address(address))) return report(INVALID_VALUE, "a free of pageable memory");
    return std::free(address), SUCCESS;
  });
}

Status cuMemcpyHtoDAsync_v2(Address to, Address from, std::size_t size, Stream* stream) {
  return on_stream(stream, [&] {
    stream->pending.push_back([=, context = current, was_locked = is_page_locked(from)] {
      if (was_locked && !is_page_locked(from))
        context->fault = report(ILLEGAL_ADDRESS, "host memory was freed during its upload");
      else if (copy(to, context, from, nullptr, size)) context->fault = ILLEGAL_ADDRESS;
    });
    return SUCCESS;
  });
}

Status cuMemcpyDtoHAsync_v2(Address to, Address from, std::size_t size, Stream* stream) {
  return on_stream(stream, [&] {
    stream->pending.push_back([=, context = current] {
      if (copy(to, nullptr, from, context, size)) context->fault = ILLEGAL_ADDRESS;
    });
    if (is_page_locked(to)) return SUCCESS;
    log_event("wait for a copy to pageable memory");
    return stream->drain(), current->fault;
  });
}

Status cuMemcpyDtoDAsync_v2(Address to, Address from, std::size_t size, Stream* stream) {
  return in_order(stream, [&] { return copy(to, current, from, current, size); });
}

Status cuMemcpyPeerAsync(Address to, Context* to_context, Address from, Context* from_context, std::size_t size,
                         Stream* stream) {
  return in_order(stream, [&] {
    log_event(to_context->admits_peer && from_context->admits_peer ? "copy between peers" : "copy through the host");
    return copy(to, to_context, from, from_context, size);
  });
}

Status cuMemsetD8Async(Address to, unsigned char value, std::size_t size, Stream* stream) {
  return in_order(stream, [&] {
    if (check_copy(current, to, size, true)) return INVALID_VALUE;
    return std::memset(reinterpret_cast<void*>(to), value, size), SUCCESS;
  });
}

// Kernels.

Status cuModuleLoadData(Module** module, const char* image) {
  return in_context([&] {
    ImageHeader header;
    std::memcpy(&header, image, sizeof header);
    if (header.magic != ImageHeader::MAGIC) return INVALID_IMAGE;
    if (!memory::has_room(current->device)) return OUT_OF_MEMORY;
    const Scratch scratch;
    // dlopen knows a library by its path, so no two may share one.
    static int loaded;
    const auto path = scratch.write(std::to_string(loaded++) + ".so", {image + sizeof header, header.size});
    void* library = dlopen(path.c_str(), RTLD_NOW);
    if (!library) return report(INVALID_IMAGE, dlerror());
    return *module = new Module{current, library}, SUCCESS;
  });
}

Status cuModuleGetFunction(Function** function, Module* module, const char* name) {
  const void* kernel = dlsym(module->library, (std::string("emulated_") + name).c_str());
  if (!kernel) return NOT_FOUND;
  return *function = new Function{module->context, name, *static_cast<const KernelInfo*>(kernel)}, SUCCESS;
}

Status cuFuncSetAttribute(Function* function, int attribute, int value) {
  enum { MAX_DYNAMIC_SHARED_SIZE_BYTES = 8 };
  if (attribute != MAX_DYNAMIC_SHARED_SIZE_BYTES) return report(INVALID_VALUE, "this attribute is not emulated");
  const int kib = capability() == 90 ? 227 : capability() == 80 ? 163 : capability() == 75 ? 64 : 99;
  if (value > kib << 10) return report(INVALID_VALUE, "more shared memory than this GPU gives a block");
  return function->dynamic_shared_limit = value, SUCCESS;
}

Status cuLaunchKernel(Function* function, unsigned grid_x, unsigned grid_y, unsigned grid_z, unsigned block_x,
                      unsigned block_y, unsigned block_z, unsigned dynamic_shared, Stream* stream, void** pointers,
                      void** extra) {
  return in_order(stream, [&] {
    Work work;
    if (prepare(work, function, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, dynamic_shared, pointers, extra))
      return INVALID_VALUE;
    return current->fault = work(), SUCCESS;
  });
}
}
