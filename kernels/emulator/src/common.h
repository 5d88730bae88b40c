// Status codes, settings and reports, shared by the stand-in libraries.
#pragma once
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <functional>
#include <iterator>
#include <string>

using Address = std::uintptr_t;

// The values of CUresult.
enum Status {
  SUCCESS = 0,
  INVALID_VALUE = 1,
  OUT_OF_MEMORY = 2,
  NO_DEVICE = 100,
  INVALID_DEVICE = 101,
  INVALID_IMAGE = 200,
  INVALID_CONTEXT = 201,
  INVALID_HANDLE = 400,
  NOT_FOUND = 500,
  NOT_READY = 600,
  ILLEGAL_ADDRESS = 700,
  MISALIGNED_ADDRESS = 716,
  LAUNCH_FAILED = 719,
  CAPTURE_UNSUPPORTED = 900,
};

// What a device does for one launch.
using Work = std::function<Status()>;

// What the stand-in NVRTC calls a cubin: this header, then a shared object for the host.
struct ImageHeader {
  static constexpr std::uint64_t MAGIC = 0x44'45'54'41'4c'55'4d'45;  // "EMULATED"
  std::uint64_t magic, size;
};

inline std::string setting(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

inline long setting(const char* name, long usual) { return setting(name).empty() ? usual : std::stol(setting(name)); }

// As in sm_90.
inline int capability() { return setting("EMULATOR_CAPABILITY", 90); }

inline void log_event(const std::string& event) {
  static const std::string path = setting("EMULATOR_LOG");
  if (!path.empty()) std::ofstream(path, std::ios::app) << event << '\n';
}

template <class Code>
Code report(Code code, const std::string& message) {
  std::fprintf(stderr, "emulator: %s\n", message.c_str());
  return code;
}

// A temporary directory, removed with this value.
class Scratch {
 public:
  Scratch() : path(std::filesystem::temp_directory_path() / "emulator-XXXXXX") {
    if (!mkdtemp(path.data())) std::abort();
  }
  ~Scratch() { std::filesystem::remove_all(path); }

  std::string write(const std::string& name, const std::string& bytes) const {
    std::ofstream(path + "/" + name, std::ios::binary) << bytes;
    return path + "/" + name;
  }

  std::string read(const std::string& name) const {
    std::ifstream file(path + "/" + name, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
  }

  std::string path;
};

// For the stand-in cuBLAS, from the stand-in driver.
extern "C" {
// Runs `work` as a kernel on `stream` would run: in order, alone, and with the stream's context current.
// A stream that is being captured keeps it instead, unless it `allocates`.
Status emulator_run(void* stream, const Work& work, bool allocates);
// Why the current device may not access these bytes, or null. Only for use inside `emulator_run`.
const char* emulator_access(const void* address, std::size_t size, bool write);
// Fails unless a context is current, and its device has room for a handle.
Status emulator_room();
}
