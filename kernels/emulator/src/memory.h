// Device memory, with a record beside every byte of who last touched it.
#pragma once
#include <vector>

#include "common.h"

// An epoch is the time between two barriers of one block. Epochs are never reused.
struct Access {
  unsigned epoch = 0;
  unsigned short thread = 0;
};

struct Shadow {
  Access write, read;
  bool initialised = false;
  bool atomic = false;
};

// A fresh `Shadow` is all zeros, so the records of bytes that nothing touches need take no memory.
template <class T>
struct Zeroed {
  using value_type = T;

  T* allocate(std::size_t count) { return static_cast<T*>(std::calloc(count, sizeof(T))); }
  void deallocate(T* first, std::size_t) { std::free(first); }
  void construct(T*) {}
  bool operator==(Zeroed) const { return true; }
  bool operator!=(Zeroed) const { return false; }
};

using Shadows = std::vector<Shadow, Zeroed<Shadow>>;

struct Region {
  Address begin = 0;
  int device = 0;
  Shadows shadow;

  bool holds(Address address, std::size_t size) const {
    return address >= begin && address - begin <= shadow.size() && size <= shadow.size() - (address - begin);
  }
  Shadow* at(Address address) { return shadow.data() + (address - begin); }
};

namespace memory {

// Small, so that a test can run out of it.
inline const std::size_t CAPACITY = setting("EMULATOR_MEMORY_MIB", 1024) << 20;

// Returns 0 if the device is full.
Address allocate(int device, std::size_t size);
// Whether there is room for a module or a cuBLAS handle, which take device memory too.
bool has_room(int device);
bool release(int device, Address address);
// The allocation that holds all of these bytes, or null.
Region* find(Address address, std::size_t size);
// Checks and records a copy's access. Returns what is wrong with it, or null.
const char* access(int device, Address address, std::size_t size, bool write);

}  // namespace memory
