// Layer norm if `centre`, and RMS norm if not, along rows that fit in registers, and so are read once.
#include "normalize.cuh"

extern "C" __global__ void __launch_bounds__(MAX_THREADS, 2)
normalize(T* out, const T* in, ARGUMENT Rows rows, u64 centre, f64 eps, Weights gain, Weights bias) {
  rows.for_each(in, [&](const Row& row) {
    const Tile tile(row, rows.team, 0);
    const V origin = origin_of(row, centre);
    const Held held = tile.read(row.in, origin);
    const Scaling scaling = scaling_of(rows, row, tile, held, origin, centre, eps);
    write_scaled(tile, rows.output(out, row), CACHED, held, scaling, gain, bias);
  });
}
