// QR factors by Householder reflections, and singular values and eigenvalues by Jacobi rotations. One block takes a
// contiguous matrix, in f64, and a thread takes a column or a pair of them. The steps, and the signs and the order of
// the results, are those of src/cpu/factor/decompose/small.rs.
#include "team.cuh"

#define EACH(i, count) for (i64 i = threadIdx.x; i < (count); i += blockDim.x)

// `Decomposition` in src/ops/matrix.rs. Each of the last two is followed by its values alone.
constexpr i64 QR = 0, SVD = 1, EIGH = 3;
constexpr int MOST_SWEEPS = 40;
constexpr f64 NEARLY = 0.999, NEGLIGIBLE = 1e-40, NOTHING = 1e-290;

struct Matrix {
  f64* start;
  i64 rows, columns;

  INLINE f64& operator()(i64 row, i64 column) const { return start[row * columns + column]; }
  INLINE f64* end() const { return start + rows * columns; }

  INLINE void set_identity() const {
    EACH(i, rows * columns) start[i] = i / columns == i % columns;
    __syncthreads();
  }

  // The sign of the first entry of a column that is nearly the largest.
  INLINE f64 leading_sign(i64 column) const {
    f64 largest = 0, leader = 0;
    for (i64 row = 0; row < rows; row++) largest = fmax(largest, fabs((*this)(row, column)));
    for (i64 row = rows - 1; row >= 0; row--)
      if (fabs((*this)(row, column)) >= NEARLY * largest) leader = (*this)(row, column);
    return leader < 0 ? -1 : 1;
  }
};

// Brings the largest element to about 1, and returns the factor that undoes this. A matrix that is not finite becomes
// zeros, and the factor NaN.
INLINE f64 normalize(Matrix a, Team block) {
  const auto greater = [](f64 x, f64 y) { return x > y || x != x ? x : y; };
  f64 largest = 0;
  EACH(i, a.rows * a.columns) largest = greater(largest, fabs(a.start[i]));
  largest = block.reduce(largest, greater);
  const bool is_finite = largest < greatest<f64>();
  const f64 scale = unit_scale(largest);
  EACH(i, a.rows * a.columns) a.start[i] = is_finite ? a.start[i] * scale : 0;
  __syncthreads();
  return is_finite ? 1 / scale : largest - largest;
}

// Reflects the columns of `a` from `first` on, by the normal that lies in column `step` from its diagonal down.
INLINE void reflect(Matrix a, i64 first, Matrix normals, i64 step, f64 weight) {
  EACH(i, a.columns - first) {
    f64 sum = 0;
    for (i64 row = step; row < a.rows; row++) sum += normals(row, step) * a(row, first + i);
    for (i64 row = step; row < a.rows; row++) a(row, first + i) -= weight * sum * normals(row, step);
  }
  __syncthreads();
}

// Fills `q` with orthonormal columns, and leaves the triangle above the diagonal of `a` and in `diagonal`. Each row of
// that still has to be multiplied by the sign of its diagonal.
INLINE void orthonormalize(Matrix a, Matrix q, f64* diagonal, f64* weights, Team block) {
  for (i64 step = 0; step < q.columns; step++) {
    f64 tail = 0;
    EACH(i, a.rows - step - 1) tail += a(step + 1 + i, step) * a(step + 1 + i, step);
    tail = block.reduce(tail, [](f64 x, f64 y) { return x + y; });
    if (threadIdx.x == 0) {
      const f64 head = a(step, step), size = sqrt(head * head + tail), length = head < 0 ? -size : size;
      diagonal[step] = tail > NOTHING ? -length : head;
      weights[step] = tail > NOTHING ? 1 / (length * (head + length)) : 0;
      a(step, step) = head + length;
    }
    __syncthreads();
    reflect(a, step + 1, a, step, weights[step]);
  }
  EACH(i, q.rows * q.columns) {
    const i64 column = i % q.columns;
    q.start[i] = i / q.columns != column ? 0 : diagonal[column] < 0 ? -1 : 1;
  }
  __syncthreads();
  for (i64 step = q.columns - 1; step >= 0; step--) reflect(q, step, a, step, weights[step]);
}

// The tangent of the smaller turn that makes [[a, off], [off, b]] diagonal.
INLINE f64 tangent_for(f64 a, f64 b, f64 off) {
  const f64 half = (b - a) / 2, root = sqrt(half * half + off * off);
  return off / (half + (half < 0 ? -root : root));
}

INLINE void rotate(f64* one, f64* other, i64 len, i64 stride, f64 tangent) {
  const f64 cosine = 1 / sqrt(tangent * tangent + 1), sine = cosine * tangent;
  for (i64 at = 0; at < len * stride; at += stride) {
    const f64 x = one[at], y = other[at];
    one[at] = cosine * x - sine * y;
    other[at] = sine * x + cosine * y;
  }
}

// Turns the columns of `a` and of `vectors` until those of `a` are orthogonal. If `a` is symmetric, its rows are turned
// too, until it is diagonal. The pairs of one sum share no column, and so are turned together.
INLINE void jacobi(Matrix a, Matrix vectors, f64* tangents, bool is_symmetric) {
  const i64 k = a.columns;
  const f64 tolerance = same<T, f64> ? 1e-31 * a.rows : 1e-19;
  for (int sweep = 0; sweep < MOST_SWEEPS; sweep++) {
    bool has_turned = false;
    for (i64 sum = 1; sum + 2 < 2 * k; sum++) {
      const i64 first = sum < k ? 0 : sum + 1 - k, pairs = (sum + 1) / 2 - first;
      EACH(pair, pairs) {
        const i64 p = first + pair, q = sum - p;
        f64 one = 0, other = 0, off = 0;
        if (is_symmetric) {
          one = a(p, p), other = a(q, q), off = a(p, q);
        } else {
          for (i64 row = 0; row < a.rows; row++)
            one += a(row, p) * a(row, p), other += a(row, q) * a(row, q), off += a(row, p) * a(row, q);
        }
        const bool counts = (is_symmetric ? off * off : smaller(one, other)) > NEGLIGIBLE;
        tangents[pair] = counts && off * off > tolerance * fabs(one * other) ? tangent_for(one, other, off) : 0;
        if (tangents[pair] == 0) continue;
        has_turned = true;
        rotate(a.start + p, a.start + q, a.rows, k, tangents[pair]);
        rotate(vectors.start + p, vectors.start + q, vectors.rows, k, tangents[pair]);
      }
      __syncthreads();
      if (!is_symmetric) continue;
      EACH(pair, pairs) {
        const i64 p = first + pair, q = sum - p;
        if (tangents[pair] == 0) continue;
        rotate(&a(p, 0), &a(q, 0), k, 1, tangents[pair]);
        a(p, q) = a(q, p) = 0;
      }
      __syncthreads();
    }
    if (!__syncthreads_or(has_turned)) return;
  }
}

// Lists the positions of the keys in ascending order. Equal ones keep their order.
INLINE void sort(const f64* keys, i64* order, i64 k) {
  __syncthreads();
  EACH(i, k) {
    i64 rank = 0;
    for (i64 j = 0; j < k; j++) rank += keys[j] < keys[i] || (keys[j] == keys[i] && j < i);
    order[rank] = i;
  }
  __syncthreads();
}

extern "C" __global__ void __launch_bounds__(MAX_THREADS)
decompose(T* lefts, T* all_values, T* rights, const T* matrices, f64* scratch, i64 each, i64 count, i64 m, i64 n,
          i64 method, Team block) {
  const i64 k = smaller(m, n);
  const bool is_symmetric = method >= EIGH, is_transposed = method != QR && m < n;
  const bool has_vectors = method == SVD || method == EIGH;
  for (i64 matrix = blockIdx.x; matrix < count; matrix += gridDim.x) {
    const Matrix a{scratch + matrix * each, is_transposed ? n : m, is_transposed ? m : n};
    const Matrix other{a.end(), a.rows, k}, vectors{other.end(), has_vectors ? k : 0, k};
    f64 *const keys = vectors.end(), *const diagonal = keys + k, *const weights = diagonal + k;
    i64* const order = reinterpret_cast<i64*>(weights + k);
    const i64 left = matrix * m * k, right = matrix * k * n;

    EACH(i, m * n) {
      const i64 row = i / a.columns, column = i % a.columns;
      const bool is_mirrored = is_transposed || (is_symmetric && row < column);
      a.start[i] = matrices[matrix * m * n + (is_mirrored ? column * n + row : i)];
    }
    const f64 unscale = normalize(a, block), valid = unscale / unscale;

    if (method == QR) {
      orthonormalize(a, other, diagonal, weights, block);
      EACH(i, m * k) lefts[left + i] = T(other.start[i] * valid);
      EACH(i, k * n) {
        const i64 row = i / n, column = i % n;
        const f64 entry = column < row ? 0 : column == row ? diagonal[row] : a(row, column);
        rights[right + i] = T(entry * (diagonal[row] < 0 ? -unscale : unscale) + 0.0);
      }
      continue;
    }

    vectors.set_identity();
    jacobi(a, vectors, weights, is_symmetric);
    EACH(column, k) {
      f64 square = 0;
      if (!is_symmetric)
        for (i64 row = 0; row < a.rows; row++) square += a(row, column) * a(row, column);
      keys[column] = is_symmetric ? a(column, column) : -sqrt(square);
    }
    sort(keys, order, k);
    EACH(i, k) all_values[matrix * k + i] = T(keys[order[i]] * (is_symmetric ? unscale : -unscale) + 0.0);
    if (!has_vectors) continue;

    if (!is_symmetric) {
      // Dividing by the values would leave no vectors for those that are 0.
      EACH(i, a.rows * k) other.start[i] = a(i / k, order[i % k]);
      __syncthreads();
      orthonormalize(other, a, diagonal, weights, block);
    }
    const bool is_left_long = !is_symmetric && !is_transposed;
    const Matrix u = is_left_long ? a : vectors, v = is_left_long ? vectors : a;
    EACH(i, k) {
      const i64 in_u = is_left_long ? i : order[i], in_v = is_left_long ? order[i] : i;
      const f64 sign = u.leading_sign(in_u) * valid;
      for (i64 row = 0; row < m; row++) lefts[left + row * k + i] = T(u(row, in_u) * sign + 0.0);
      if (!is_symmetric)
        for (i64 row = 0; row < n; row++) rights[right + i * n + row] = T(v(row, in_v) * sign + 0.0);
    }
  }
}
