// The stand-in libnccl. Its processes meet in a temporary folder, where each leaves one file for each collective.
#include <chrono>
#include <cstring>
#include <thread>
#include <vector>

#include "common.h"

extern "C" {
Status cuStreamSynchronize(void* stream);
Status cuMemcpyHtoDAsync_v2(Address to, Address from, std::size_t size, void* stream);
Status cuMemcpyDtoHAsync_v2(Address to, Address from, std::size_t size, void* stream);
}

namespace {

// From nccl.h.
enum Result { NCCL_SUCCESS = 0, UNHANDLED_CUDA_ERROR = 1, SYSTEM_ERROR = 2, INVALID_ARGUMENT = 4, INVALID_USAGE = 5 };
enum Type { UINT8 = 1, INT32 = 2, INT64 = 4, FLOAT32 = 7, FLOAT64 = 8 };
constexpr int SUM = 0;
struct Id {
  char folder[128];
};

struct Communicator {
  std::filesystem::path folder;
  int rank, size;
  long calls = 0;
};

std::size_t size_of(Type type) { return type == UINT8 ? 1 : type == INT32 || type == FLOAT32 ? 4 : 8; }

// Every process's bytes. Real NCCL would hang on calls that differ, which this reports.
Result exchange(Communicator& own, const std::string& call, Address from, std::size_t bytes, void* stream,
                std::vector<std::string>& all) {
  std::string sent(bytes, 0);
  if (bytes && (cuMemcpyDtoHAsync_v2(Address(sent.data()), from, bytes, stream) || cuStreamSynchronize(stream)))
    return UNHANDLED_CUDA_ERROR;
  const auto file = [&, number = std::to_string(own.calls++)](int rank) {
    return own.folder / (number + "." + std::to_string(rank));
  };
  const auto draft = file(own.rank).concat(".draft");
  std::ofstream(draft, std::ios::binary) << call << '\n' << sent;
  std::filesystem::rename(draft, file(own.rank));
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(2);
  for (int rank = 0; rank < own.size; rank++) {
    while (!std::filesystem::exists(file(rank))) {
      if (std::chrono::steady_clock::now() > deadline) return SYSTEM_ERROR;
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
    std::ifstream in(file(rank), std::ios::binary);
    std::string theirs;
    if (!std::getline(in, theirs) || theirs != call) return INVALID_USAGE;
    all.emplace_back(std::istreambuf_iterator<char>(in), std::istreambuf_iterator<char>());
  }
  return NCCL_SUCCESS;
}

Result store(Address to, const std::string& bytes, void* stream) {
  if (bytes.empty()) return NCCL_SUCCESS;
  const bool failed = cuMemcpyHtoDAsync_v2(to, Address(bytes.data()), bytes.size(), stream) || cuStreamSynchronize(stream);
  return failed ? UNHANDLED_CUDA_ERROR : NCCL_SUCCESS;
}

template <class T>
void add(std::string& total, const std::string& terms) {
  for (std::size_t at = 0; at < total.size(); at += sizeof(T)) {
    T left, right;
    std::memcpy(&left, &total[at], sizeof(T));
    std::memcpy(&right, &terms[at], sizeof(T));
    left += right;
    std::memcpy(&total[at], &left, sizeof(T));
  }
}

std::string described(const char* name, std::size_t count, Type type, int root = 0) {
  return name + (" " + std::to_string(count)) + " " + std::to_string(type) + " " + std::to_string(root);
}

}  // namespace

extern "C" {

const char* ncclGetErrorString(Result result) { return result == INVALID_USAGE ? "invalid usage" : "an error of the stand-in"; }

Result ncclGetUniqueId(Id* id) {
  const std::string pattern = std::filesystem::temp_directory_path() / "nccl-XXXXXX";
  if (pattern.size() >= sizeof id->folder) return SYSTEM_ERROR;
  return mkdtemp(std::strcpy(id->folder, pattern.c_str())) ? NCCL_SUCCESS : SYSTEM_ERROR;
}

Result ncclCommInitRank(Communicator** made, int size, Id id, int rank) {
  if (rank < 0 || rank >= size || !std::filesystem::is_directory(id.folder)) return INVALID_ARGUMENT;
  *made = new Communicator{id.folder, rank, size};
  std::vector<std::string> all;
  return exchange(**made, described("join", size, UINT8), 0, 0, nullptr, all);
}

// The calls of a group run at once, which is right if every process makes them in one order.
Result ncclGroupStart() { return NCCL_SUCCESS; }
Result ncclGroupEnd() { return NCCL_SUCCESS; }

Result ncclAllReduce(Address from, Address to, std::size_t count, Type type, int op, Communicator* own, void* stream) {
  if (op != SUM || type == UINT8) return INVALID_ARGUMENT;
  std::vector<std::string> all;
  if (auto failed = exchange(*own, described("sum", count, type), from, count * size_of(type), stream, all)) return failed;
  const auto adder = type == FLOAT32 ? add<float> : type == FLOAT64 ? add<double> : type == INT32 ? add<unsigned> : add<std::uint64_t>;
  for (int rank = 1; rank < own->size; rank++) adder(all[0], all[rank]);
  return store(to, all[0], stream);
}

Result ncclAllGather(Address from, Address to, std::size_t count, Type type, Communicator* own, void* stream) {
  std::vector<std::string> all;
  if (auto failed = exchange(*own, described("gather", count, type), from, count * size_of(type), stream, all)) return failed;
  for (int rank = 1; rank < own->size; rank++) all[0] += all[rank];
  return store(to, all[0], stream);
}

Result ncclBroadcast(Address from, Address to, std::size_t count, Type type, int root, Communicator* own, void* stream) {
  if (root < 0 || root >= own->size) return INVALID_ARGUMENT;
  std::vector<std::string> all;
  const std::size_t bytes = root == own->rank ? count * size_of(type) : 0;
  if (auto failed = exchange(*own, described("broadcast", count, type, root), from, bytes, stream, all)) return failed;
  return store(to, all[root], stream);
}

}  // extern "C"
