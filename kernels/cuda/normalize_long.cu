// Layer norm or RMS norm along longer rows, in two reads: the first finds the mean and the variance together.
#include "normalize.cuh"
#include "two_reads.cuh"

// The squares are of distances from the mean, so nothing cancels when the mean is large. RMS norm keeps it at 0.
// Both are in units that `shrink` has scaled, which each lane chooses for the elements that it has seen.
struct Moments {
  V count, shrink, mean, squares;

  INLINE Moments shrunk_to(V less) const {
    const V ratio = less * op_unit_scale(shrink);
    return {count, less, mean * ratio, squares * ratio * ratio};
  }
};

INLINE Moments exchange(Moments mine, int distance) {
  return {exchange(mine.count, distance), exchange(mine.shrink, distance), exchange(mine.mean, distance),
          exchange(mine.squares, distance)};
}

// The update of Chan, Golub and LeVeque. The two are put in order first, so that all lanes round alike.
struct Pool {
  INLINE Moments operator()(Moments a, Moments b) const {
    if (a.count == 0 || b.count == 0) return a.count == 0 ? b : a;
    const V shrink = smaller(a.shrink, b.shrink);
    a = a.shrunk_to(shrink), b = b.shrunk_to(shrink);
    const bool in_order = a.count > b.count || (a.count == b.count && a.mean < b.mean);
    const Moments most = in_order ? a : b, rest = in_order ? b : a;
    const V count = most.count + rest.count, gap = rest.mean - most.mean, move = gap * (rest.count / count);
    return {count, shrink, most.mean + move, most.squares + rest.squares + gap * move * most.count};
  }
};

extern "C" __global__ void __launch_bounds__(MAX_THREADS, 2)
normalize_long(T* out, const T* in, ARGUMENT Rows rows, u64 centre, f64 eps, Weights gain, Weights bias,
               ARGUMENT Parts parts) {
  rows.for_each(in, [&](const Row& row) {
    const V origin = origin_of(row, centre), most_shrink = shrink_for(0, eps);
    const TwoReads reads = {rows, row, parts, origin};
    const auto add = [&](Moments earlier, const Tile& tile) {
      const Held held = reads.first(tile);
      const V count = tile.count(), shrink = smaller(op_unit_scale(peak_of(tile, held, origin)), most_shrink);
      Scaling own = {shrink, origin * shrink, 0, 0};
      if (centre) own.mean = own.sum_of(tile, held) / count;
      return Pool()(earlier, Moments{count, shrink, own.mean, own.squares_of(tile, held)});
    };
    Moments moments = {};
    if (!parts.summarise(rows, row, 0, parts.count, moments, Pool(), add)) return;

    Scaling scaling = {moments.shrink, origin * moments.shrink, moments.mean, 0};
    scaling.finish(moments.squares / V(rows.len), eps);
    reads.again([&](const Tile& tile, const Held& held) {
      write_scaled(tile, rows.output(out, row), STREAMED, held, scaling, gain, bias);
    });
  });
}
