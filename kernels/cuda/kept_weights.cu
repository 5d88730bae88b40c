// Which weights of attention dropout keeps, in matrices of `queries` by `keys` that start at a given query and key.
#include "dropout.cuh"
#include "walk.cuh"

extern "C" __global__ void kept_weights(T* out, i64 count, Divisor queries, Divisor keys, i64 first_query, i64 first_key,
                                        Dropout dropout) {
  FOR_EACH_INDEX(index, count) {
    const i64 row = keys.quotient(index), matrix = queries.quotient(row);
    out[index] = dropout.of(matrix).keeps(first_query + row - matrix * queries.value, first_key + index - row * keys.value);
  }
}
