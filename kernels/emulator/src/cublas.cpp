// The stand-in libcublas: column-major reference loops, behind the argument rules of the manual.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <vector>

#include "common.h"

namespace {

enum BlasStatus {
  BLAS_SUCCESS = 0,
  BLAS_ALLOC_FAILED = 3,
  BLAS_INVALID_VALUE = 7,
  BLAS_EXECUTION_FAILED = 13,
  BLAS_NOT_SUPPORTED = 15,
};
enum Type { F32 = 0, F64 = 1, F16 = 2, BF16 = 14 };
enum Compute { COMPUTE_32F = 68, COMPUTE_64F = 70, COMPUTE_32F_FAST_TF32 = 77 };

struct Handle {
  void* stream = nullptr;
  void* workspace = nullptr;
};

std::size_t size_of(Type type) { return type == F64 ? 8 : type == F32 ? 4 : 2; }

// Rounds to nearest, ties to even, clearing the lowest `dropped` bits.
float shortened(float value, int dropped) {
  if (std::isnan(value)) return NAN;
  auto bits = __builtin_bit_cast(std::uint32_t, value);
  bits += (1u << (dropped - 1)) - 1 + (bits >> dropped & 1);
  return __builtin_bit_cast(float, bits >> dropped << dropped);
}

// A batch of matrices as they are stored: `columns` runs of `rows` elements.
struct Matrix {
  char* data;
  Type type;
  long rows, columns, leading, batch_stride;

  char* at(long batch, long row, long column) const {
    return data + (batch * batch_stride + column * leading + row) * size_of(type);
  }

  // By the manual, every run must start on 16 bytes.
  bool suits_fast_kernels() const { return (Address(data) | (leading | batch_stride) * size_of(type)) % 16 == 0; }

  const char* fault(long batches, bool write) const {
    if (Address(data) % size_of(type)) return "misaligned access";
    for (long batch = 0; batch < batches; batch++)
      for (long column = 0; column < columns && rows; column++)
        if (const char* wrong = emulator_access(at(batch, 0, column), rows * size_of(type), write)) return wrong;
    return nullptr;
  }

  double load(long batch, long row, long column) const {
    const void* from = at(batch, row, column);
    switch (type) {
      case F64: return *static_cast<const double*>(from);
      case F32: return *static_cast<const float*>(from);
      case F16: return *static_cast<const _Float16*>(from);
      default: return __builtin_bit_cast(float, std::uint32_t(*static_cast<const std::uint16_t*>(from)) << 16);
    }
  }

  void store(long batch, long row, long column, double value) const {
    void* to = at(batch, row, column);
    switch (type) {
      case F64: *static_cast<double*>(to) = value; break;
      case F32: *static_cast<float*>(to) = value; break;
      case F16: *static_cast<_Float16*>(to) = float(value); break;
      default: *static_cast<std::uint16_t*>(to) = __builtin_bit_cast(std::uint32_t, shortened(value, 16)) >> 16;
    }
  }
};

struct Product {
  Matrix a, b, c;
  bool transpose_a, transpose_b;
  long depth, batches;
  Compute compute;
  double alpha;
  const char* fault = nullptr;

  bool types_supported() const {
    if (a.type != b.type) return false;
    if (compute == COMPUTE_64F) return a.type == F64 && c.type == F64;
    if (compute == COMPUTE_32F_FAST_TF32) return a.type == F32 && c.type == F32;
    return compute == COMPUTE_32F && a.type != F64 && (c.type == a.type || c.type == F32);
  }

  // The `lines` vectors of length `depth` that one operand contributes, side by side.
  std::vector<double> unpack(const Matrix& matrix, long batch, long lines, bool along_columns) const {
    std::vector<double> values(lines * depth);
    for (long line = 0; line < lines; line++)
      for (long p = 0; p < depth; p++) {
        const double value = along_columns ? matrix.load(batch, p, line) : matrix.load(batch, line, p);
        values[line * depth + p] = compute == COMPUTE_32F_FAST_TF32 ? shortened(value, 13) : value;
      }
    return values;
  }

  void run() {
    if ((fault = a.fault(batches, false)) || (fault = b.fault(batches, false)) || (fault = c.fault(batches, true)))
      return;
    for (long batch = 0; batch < batches; batch++) {
      const auto left = unpack(a, batch, c.rows, transpose_a), right = unpack(b, batch, c.columns, !transpose_b);
      for (long j = 0; j < c.columns; j++)
        for (long i = 0; i < c.rows; i++) {
          double sum = 0;
          for (long p = 0; p < depth; p++) {
            sum += left[i * depth + p] * right[j * depth + p];
            // No more precise than a GPU, or a test could pass here and fail there.
            if (compute != COMPUTE_64F) sum = float(sum);
          }
          c.store(batch, i, j, alpha * sum);
        }
    }
  }
};

BlasStatus refuse(BlasStatus status, const std::string& why) { return report(status, "cuBLAS: " + why); }

double scalar(const void* value, Compute compute) {
  return compute == COMPUTE_64F ? *static_cast<const double*>(value) : *static_cast<const float*>(value);
}

}  // namespace

extern "C" {

BlasStatus cublasGetProperty(int property, int* value) {
  enum { MAJOR_VERSION };
  return *value = property == MAJOR_VERSION ? setting("EMULATOR_CUBLAS_VERSION", 13) : 0, BLAS_SUCCESS;
}

BlasStatus cublasCreate_v2(Handle** handle) {
  return emulator_room() ? BLAS_ALLOC_FAILED : (*handle = new Handle, BLAS_SUCCESS);
}

// As the manual says, it also resets the workspace.
BlasStatus cublasSetStream_v2(Handle* handle, void* stream) { return *handle = {stream}, BLAS_SUCCESS; }

BlasStatus cublasSetWorkspace_v2(Handle* handle, void* workspace, std::size_t) {
  if (Address(workspace) % 256) return refuse(BLAS_INVALID_VALUE, "a misaligned workspace");
  return handle->workspace = workspace, BLAS_SUCCESS;
}

BlasStatus cublasSetMathMode(Handle*, int) { return BLAS_SUCCESS; }

BlasStatus cublasGemmStridedBatchedEx(Handle* handle, int transpose_a, int transpose_b, int m, int n, int k,
                                      const void* alpha, char* a, Type a_type, int lda, long long a_stride,
                                      char* b, Type b_type, int ldb, long long b_stride, const void* beta,
                                      char* c, Type c_type, int ldc, long long c_stride, int batches,
                                      Compute compute, int /* algorithm */) {
  Product product{{a, a_type, transpose_a ? k : m, transpose_a ? m : k, lda, a_stride},
                  {b, b_type, transpose_b ? n : k, transpose_b ? k : n, ldb, b_stride},
                  {c, c_type, m, n, ldc, c_stride},
                  bool(transpose_a), bool(transpose_b), k, batches, compute, scalar(alpha, compute)};
  // The planted bug: a caller that takes a slice of a matrix for a whole one.
  if (!setting("EMULATOR_WRONG_LEADING_DIMENSION").empty()) product.a.leading = std::max(1L, product.a.rows);

  if (m < 0 || n < 0 || k < 0 || batches < 0) return refuse(BLAS_INVALID_VALUE, "a negative size");
  if (!product.types_supported()) return refuse(BLAS_NOT_SUPPORTED, "this mix of types");
  if (scalar(beta, compute) != 0) return refuse(BLAS_NOT_SUPPORTED, "only beta = 0 is emulated");
  for (const Matrix& matrix : {product.a, product.b, product.c}) {
    if (matrix.leading < std::max(1L, matrix.rows)) return refuse(BLAS_INVALID_VALUE, "a leading dimension is too small");
    if (batches > 1 && !matrix.batch_stride) return refuse(BLAS_INVALID_VALUE, "a batch stride of 0");
  }
  const Work work = [product]() mutable {
    const bool is_fast = product.a.suits_fast_kernels() && product.b.suits_fast_kernels() && product.c.suits_fast_kernels();
    log_event(is_fast ? "product of aligned matrices" : "product of unaligned matrices");
    product.run();
    return product.fault ? report(ILLEGAL_ADDRESS, std::string("cuBLAS: ") + product.fault) : SUCCESS;
  };
  return emulator_run(handle->stream, work, !handle->workspace) ? BLAS_EXECUTION_FAILED : BLAS_SUCCESS;
}

BlasStatus cublasGemmEx(Handle* handle, int transpose_a, int transpose_b, int m, int n, int k, const void* alpha,
                        char* a, Type a_type, int lda, char* b, Type b_type, int ldb, const void* beta, char* c,
                        Type c_type, int ldc, Compute compute, int algorithm) {
  return cublasGemmStridedBatchedEx(handle, transpose_a, transpose_b, m, n, k, alpha, a, a_type, lda, 0, b, b_type,
                                    ldb, 0, beta, c, c_type, ldc, 0, 1, compute, algorithm);
}
}
