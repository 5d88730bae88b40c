//! Grid sampling and its two gradients. Every sum has one thread and one order.

mod tile;

use std::ops::Range;

use half::{bf16, f16};

use super::grid::{Grid, transfer};
use super::number::{Number, Real};
use super::parallel::split;
use super::with_wide_vectors;
use crate::ops::Sampled;
use crate::plan::Matrix;
use crate::pool::Scratch;
use crate::{Array, DType, Layout, Result, Sampling};
use tile::{POINTS, Row, Tile};

/// The channels that are read together, which share the loads of offsets and weights.
const TOGETHER: usize = 4;

/// An element of a picture, which is read where it lies.
trait Pixel: Copy {
    type Wide: Real;
    fn wide(self) -> Self::Wide;
}

macro_rules! pixels {
    ($($E:ty => $Wide:ty: $convert:expr;)*) => {$(
        impl Pixel for $E {
            type Wide = $Wide;
            #[inline(always)]
            fn wide(self) -> $Wide {
                $convert(self)
            }
        }
    )*};
}
pixels! {
    f32 => f32: f32::from;
    f64 => f64: f64::from;
    f16 => f32: f16::to_f32_const;
    bf16 => f32: |x: bf16| f32::from_bits(u32::from(x.to_bits()) << 16);
}

pub(super) fn sample(out: &mut Array, task: Sampling, grid: &Array, which: Sampled<'_>) -> Result<()> {
    fn run<E: Pixel>(out: &Array, task: Sampling, grid: &Array, which: Sampled<'_>) -> Result<()> {
        match which {
            Sampled::Values { pictures } => values::<E>(out, task, pictures, grid),
            Sampled::GridGradient { pictures, upstream } => {
                grid_gradient::<E>(out, task, pictures, grid, upstream)
            }
            Sampled::PictureGradient { upstream } => match out.dims()[1] {
                1 => picture_gradient::<E::Wide, 1>(out, task, grid, upstream),
                2..=4 => picture_gradient::<E::Wide, 4>(out, task, grid, upstream),
                _ => picture_gradient::<E::Wide, 8>(out, task, grid, upstream),
            },
        }
    }
    match grid.dtype() {
        DType::F64 => run::<f64>(out, task, grid, which),
        DType::F16 => run::<f16>(out, task, grid, which),
        DType::BF16 => run::<bf16>(out, task, grid, which),
        _ => run::<f32>(out, task, grid, which),
    }
}

fn work(task: Sampling, pictures: &Array, grid: &Array) -> usize {
    let taps = task.filter.taps().pow(grid.dims()[2] as u32);
    (grid.dims()[0] * grid.dims()[1]).saturating_mul((pictures.dims()[1] + 4) * 2 * taps)
}

/// Calls `visit` with each tile of points, its batch and its first point.
fn each_tile<T: Real>(
    task: Sampling,
    pictures: &Array,
    grid: &Array,
    visit: &(dyn Fn(&mut Tile<T>, usize, usize) + Sync),
) -> Result<()> {
    let tiles = grid.dims()[1].div_ceil(POINTS);
    split(grid.dims()[0] * tiles, work(task, pictures, grid), |units| {
        let mut tile = Tile::new(task, &pictures.dims()[2..], &pictures.layout().strides()[2..]);
        for (batch, start) in units.map(|unit| (unit / tiles, unit % tiles * POINTS)) {
            tile.locate(grid, batch, start);
            visit(&mut tile, batch, start);
        }
        Ok(())
    })
}

fn few_at_a_time(channels: usize) -> impl Iterator<Item = Range<usize>> {
    (0..channels).step_by(TOGETHER).map(move |first| first..channels.min(first + TOGETHER))
}

/// Where some channels of one picture start. The last stands in for those that are missing.
fn planes<E, const N: usize>(pictures: &Array, batch: usize, channels: &Range<usize>) -> [*const E; N] {
    let strides = pictures.layout().strides();
    let offset =
        |lane: usize| batch * strides[0] + (channels.start + lane).min(channels.end - 1) * strides[1];
    std::array::from_fn(|lane| pictures.first().cast_const().cast::<E>().wrapping_add(offset(lane)))
}

fn values<E: Pixel>(out: &Array, task: Sampling, pictures: &Array, grid: &Array) -> Result<()> {
    each_tile::<E::Wide>(task, pictures, grid, &|tile, batch, start| {
        tile.weigh(None);
        let mut sums = [[E::Wide::ZERO; POINTS]; TOGETHER];
        for channels in few_at_a_time(pictures.dims()[1]) {
            // SAFETY: the offsets lie inside each plane, and no other tile has these points of the result.
            unsafe {
                match channels.len() {
                    1 => weighted_sums::<E, 1>(&mut sums, planes(pictures, batch, &channels), tile),
                    _ => weighted_sums::<E, TOGETHER>(&mut sums, planes(pictures, batch, &channels), tile),
                }
                let from = Grid::dense(sums.as_mut_ptr().cast::<E::Wide>(), POINTS);
                transfer(
                    Grid::matrix(out, batch).at(channels.start, start),
                    from,
                    [channels.len(), tile.len],
                );
            }
        }
    })
}

/// Runs `$body` with `$taps` as a constant for the commonest number, so that its loop is unrolled.
macro_rules! unrolled {
    ($count:expr, |$taps:ident| $body:expr) => {
        with_wide_vectors(
            #[inline(always)]
            || match $count {
                4 => {
                    let $taps = 4;
                    $body
                }
                $taps => $body,
            },
        )
    };
}

/// # Safety
///
/// The tile's offsets must lie inside each plane.
unsafe fn weighted_sums<E: Pixel, const N: usize>(
    sums: &mut [Row<E::Wide>; TOGETHER],
    planes: [*const E; N],
    tile: &Tile<E::Wide>,
) {
    unrolled!(tile.offsets.len(), |taps| {
        let (offsets, weights) = (&tile.offsets[..taps], &tile.weights[..taps]);
        for point in 0..tile.len.min(POINTS) {
            let mut totals = [tile.lost[point]; N];
            for tap in 0..taps {
                let (offset, weight) = (offsets[tap][point], weights[tap][point]);
                if weight != E::Wide::ZERO {
                    for lane in 0..N {
                        // SAFETY: the caller vouches for the offset.
                        totals[lane] =
                            totals[lane].plus(unsafe { *planes[lane].add(offset) }.wide().times(weight));
                    }
                }
            }
            (0..N).for_each(|lane| sums[lane][point] = totals[lane]);
        }
    });
}

fn grid_gradient<E: Pixel>(
    out: &Array,
    task: Sampling,
    pictures: &Array,
    grid: &Array,
    upstream: &Array,
) -> Result<()> {
    let zero = E::Wide::ZERO;
    each_tile::<E::Wide>(task, pictures, grid, &|tile, batch, start| {
        // For each tap, the pixel's product with the gradient over all channels.
        let mut products = vec![[zero; POINTS]; tile.offsets.len()];
        let mut spoilt = [zero; POINTS];
        let any_lost = tile.lost[..tile.len].iter().any(|lost| lost.is_nan());
        for channels in few_at_a_time(pictures.dims()[1]) {
            let mut shares = [[zero; POINTS]; TOGETHER];
            // SAFETY: the gradient has these channels and points, and the offsets lie inside each plane.
            unsafe {
                let to = Grid::dense(shares.as_mut_ptr().cast::<E::Wide>(), POINTS);
                transfer(
                    to,
                    Grid::matrix(upstream, batch).at(channels.start, start),
                    [channels.len(), tile.len],
                );
                match channels.len() {
                    1 => {
                        add_products::<E, 1>(&mut products, &shares, planes(pictures, batch, &channels), tile)
                    }
                    _ => add_products::<E, TOGETHER>(
                        &mut products,
                        &shares,
                        planes(pictures, batch, &channels),
                        tile,
                    ),
                }
            }
            if any_lost {
                let kept = (0..tile.len).filter(|&point| shares.iter().any(|share| share[point] != zero));
                kept.for_each(|point| spoilt[point] = tile.lost[point]);
            }
        }
        for axis in 0..grid.dims()[2] {
            tile.weigh(Some(axis));
            let mut totals = spoilt;
            for (slopes, products) in tile.weights.iter().zip(&products) {
                for ((total, &slope), &product) in totals[..tile.len].iter_mut().zip(slopes).zip(products) {
                    *total = total.plus(if slope == zero { zero } else { slope.times(product) });
                }
            }
            let to = Grid::matrix(out, batch).at(start, axis).transposed();
            // SAFETY: no other tile has these points of the result.
            unsafe { transfer(to, Grid::dense(totals.as_mut_ptr(), POINTS), [1, tile.len]) };
        }
    })
}

/// # Safety
///
/// The tile's offsets must lie inside each plane.
unsafe fn add_products<E: Pixel, const N: usize>(
    products: &mut [Row<E::Wide>],
    shares: &[Row<E::Wide>; TOGETHER],
    planes: [*const E; N],
    tile: &Tile<E::Wide>,
) {
    unrolled!(tile.offsets.len(), |taps| {
        let (offsets, products) = (&tile.offsets[..taps], &mut products[..taps]);
        for point in 0..tile.len.min(POINTS) {
            let shares: [E::Wide; N] = std::array::from_fn(|lane| shares[lane][point]);
            for tap in 0..taps {
                let term = |lane: usize| {
                    // SAFETY: the caller vouches for the offset.
                    unsafe { *planes[lane].add(offsets[tap][point]) }.wide().times(shares[lane])
                };
                let mut sum = (1..N).map(term).fold(term(0), Number::plus);
                if sum.is_nan() {
                    let kept = (0..N).filter(|&lane| shares[lane] != E::Wide::ZERO);
                    sum = kept.map(term).fold(E::Wide::ZERO, Number::plus);
                }
                products[tap][point] = products[tap][point].plus(sum);
            }
        }
    });
}

/// One thread takes `N` channels of one picture through all the points, with the channels of each pixel adjacent.
fn picture_gradient<T: Real, const N: usize>(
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
