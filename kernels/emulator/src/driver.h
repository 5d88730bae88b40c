// What the parts of the stand-in libcuda share.
#pragma once
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "machine.h"

struct Context {
  int device;
  // As on a GPU, a kernel's fault shows at a later call, and at every call after that.
  Status fault = SUCCESS;
  // Whether the other device may access this one's pool.
  bool admits_peer = false;
};

struct Stream {
  explicit Stream(Context* context) : context(context) {}

  Context* context;
  std::deque<std::function<void()>> pending;
  std::size_t finished = 0;
  // While it is being captured, the work that it was given.
  std::optional<std::vector<Work>> captured;

  std::size_t submitted() const { return finished + pending.size(); }

  void run_until(std::size_t count) {
    for (; finished < count; finished++, pending.pop_front()) pending.front()();
  }
  void drain() { run_until(submitted()); }
};

struct Function {
  Context* context;
  std::string name;
  const KernelInfo& kernel;
  unsigned dynamic_shared_limit = 48 << 10;
};

inline std::mutex driver_lock;
inline thread_local Context* current;

// Runs the body of a call that needs a current context.
template <class Body>
Status in_context(Body body) {
  std::lock_guard guard(driver_lock);
  if (!current) return report(INVALID_CONTEXT, "no context is current on this thread");
  return current->fault ? current->fault : body();
}

template <class Body>
Status on_stream(Stream* stream, Body body) {
  return in_context([&] {
    if (!stream || stream->context != current) return report(INVALID_HANDLE, "a stream of another context");
    return body();
  });
}

// For work that runs at once, after all that the stream holds.
template <class Body>
Status in_order(Stream* stream, Body body) {
  return on_stream(stream, [&] {
    if (stream->captured) return report(CAPTURE_UNSUPPORTED, "only cuBLAS may use a stream that is being captured");
    stream->drain();
    return current->fault ? current->fault : body();
  });
}

// Checks a launch, and turns it into work that holds a copy of its arguments.
Status prepare(Work& work, Function* function, Index3 grid, Index3 block, unsigned dynamic_shared, void** pointers,
               void** extra);
