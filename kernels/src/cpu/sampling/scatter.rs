//! The gradient of the pictures.

use super::tile::{POINTS, Tile};
use super::work;
use crate::cpu::grid::{Grid, transfer};
use crate::cpu::number::Real;
use crate::cpu::parallel::split;
use crate::plan::Matrix;
use crate::pool::Scratch;
use crate::{Array, Layout, Result, Sampling};

/// One thread takes `N` channels of one picture through all the points, with the channels of each pixel adjacent.
pub(super) fn picture_gradient<T: Real, const N: usize>(
    out: &Array,
    task: Sampling,
    grid: &Array,
    upstream: &Array,
) -> Result<()> {
    let (channels, space, strides) =
        (out.dims()[1], Layout::contiguous(&out.dims()[2..])?, out.layout().strides());
    let (parts, pixels) = (channels.div_ceil(N), space.count());
    let whole = Grid::of(out, Matrix { row: strides[1], column: strides[strides.len() - 1] });
    split(out.dims()[0] * parts, work(task, out, grid).saturating_add(out.layout().count()), |units| {
        let (mut tile, scratch) =
            (Tile::<T>::new(task, space.dims(), space.strides()), Scratch::of::<[T; N]>(pixels)?);
        for (batch, first) in units.map(|unit| (unit / parts, unit % parts * N)) {
            let (count, totals) = (N.min(channels - first), scratch.start::<[T; N]>());
            let mut shares = [[T::ZERO; N]; POINTS];
            // SAFETY: the offsets lie inside the totals, and no other unit has these channels of the result.
            unsafe {
                totals.write_bytes(0, pixels);
                for start in (0..grid.dims()[1]).step_by(POINTS) {
                    tile.locate(grid, batch, start);
                    tile.weigh(None);
                    let from = Grid::matrix(upstream, batch).at(first, start).transposed();
                    transfer(Grid::dense(shares.as_mut_ptr().cast::<T>(), N), from, [tile.len, count]);
                    unrolled!(tile.offsets.len(), |taps| {
                        let (offsets, weights) = (&tile.offsets[..taps], &tile.weights[..taps]);
                        for point in 0..tile.len.min(POINTS) {
                            let shares = shares[point];
                            for tap in 0..taps {
                                let (total, weight) = (totals.add(offsets[tap][point]), weights[tap][point]);
                                if weight != T::ZERO {
                                    let old = *total;
                                    *total = std::array::from_fn(|lane| {
                                        old[lane].plus(shares[lane].times(weight))
                                    });
                                }
                            }
                        }
                    });
                }
                let to = whole.skip(batch * strides[0]).at(first, 0);
                transfer(to, Grid::dense(totals.cast::<T>(), N).transposed(), [count, pixels]);
            }
        }
        Ok(())
    })
}
