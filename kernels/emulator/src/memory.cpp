#include "memory.h"

#include <cstring>
#include <map>

namespace memory {
namespace {

constexpr std::size_t ALIGNMENT = 256;
// Left unused after each allocation, so that an overrun does not land in a valid neighbour.
constexpr std::size_t GAP = 4096;

std::map<Address, Region> regions;
std::map<int, std::size_t> used;

}  // namespace

Address allocate(int device, std::size_t size) {
  if (size > CAPACITY - used[device]) return 0;
  void* bytes = nullptr;
  if (posix_memalign(&bytes, ALIGNMENT, size + GAP)) return 0;
  used[device] += size;
  regions[Address(bytes)] = Region{Address(bytes), device, Shadows(size)};
  return Address(bytes);
}

bool has_room(int device) { return CAPACITY - used[device] >= 128 << 10; }

bool release(int device, Address address) {
  auto found = regions.find(address);
  if (found == regions.end() || found->second.device != device) return false;
  used[device] -= found->second.shadow.size();
  regions.erase(found);
  std::free(reinterpret_cast<void*>(address));
  return true;
}

Region* find(Address address, std::size_t size) {
  auto after = regions.upper_bound(address);
  if (after == regions.begin()) return nullptr;
  Region& region = std::prev(after)->second;
  return region.holds(address, size) ? &region : nullptr;
}

const char* access(int device, Address address, std::size_t size, bool write) {
  Region* region = find(address, size);
  if (!region) return write ? "out-of-bounds write" : "out-of-bounds read";
  if (region->device != device) return "access to another device's memory";
  for (Shadow *byte = region->at(address), *end = byte + size; byte < end; byte++) {
    if (write) byte->initialised = true;
    if (!byte->initialised) return "read of uninitialised memory";
  }
  return nullptr;
}

}  // namespace memory
