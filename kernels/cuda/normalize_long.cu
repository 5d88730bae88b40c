// Layer norm or RMS norm along longer rows, in two reads: the first finds the mean and the variance together.
#include "normalize.cuh"
#include "two_reads.cuh"

// The squares are of distances from the mean, so nothing cancels when the mean is large. RMS norm keeps it at 0.
struct Moments {
  V count, mean, squares;
};

INLINE Moments exchange(Moments mine, int distance) {
  return {exchange(mine.count, distance), exchange(mine.mean, distance), exchange(mine.squares, distance)};
}

// The update of Chan, Golub and LeVeque. The two are put in order first, so that all lanes round alike.
struct Pool {
  INLINE Moments operator()(Moments a, Moments b) const {
    const bool in_order = a.count > b.count || (a.count == b.count && a.mean < b.mean);
    const Moments most = in_order ? a : b, rest = in_order ? b : a;
    if (rest.count == 0) return most;
    const V count = most.count + rest.count, gap = rest.mean - most.mean, move = gap * (rest.count / count);
    return {count, most.mean + move, most.squares + rest.squares + gap * move * most.count};
  }
};

extern "C" __global__ void __launch_bounds__(MAX_THREADS, 2)
normalize_long(T* out, const T* in, ARGUMENT Rows rows, u64 centre, f64 eps, Weights gain, Weights bias,
               ARGUMENT Parts parts) {
  rows.for_each(in, [&](const Row& row) {
    const TwoReads reads = {rows, row, parts, 0};
    const auto add = [&](Moments earlier, const Tile& tile) {
      const Held held = reads.first(tile);
      const V count = tile.count(), mean = centre ? sum_of(tile, held) / count : V(0);
      return Pool()(earlier, Moments{count, mean, squares_of(tile, held, mean)});
    };
    Moments moments = {};
    if (!parts.summarise(rows, row, 0, parts.count, moments, Pool(), add)) return;

    const V scale = rsqrt(moments.squares / V(rows.len) + V(eps));
    reads.again([&](const Tile& tile, const Held& held) {
      write_scaled(tile, rows.output(out, row), STREAMED, held, moments.mean, scale, gain, bias);
    });
  });
}
