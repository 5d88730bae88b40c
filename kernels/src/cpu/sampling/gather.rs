//! The two kernels that read the pictures: the samples, and the gradient of the grid.

use std::array::from_fn;

use super::tile::{POINTS, Row, Tile};
use super::{Pixel, work};
use crate::cpu::grid::{Grid, transfer};
use crate::cpu::number::{Number, Real};
use crate::cpu::parallel::split;
use crate::{Array, Result, Sampling};

/// What is computed from each part of the pictures.
#[derive(Clone, Copy)]
pub(super) struct Slab<'a> {
    pub task: Sampling,
    /// The samples. With `upstream`, it is the row-major gradient of the grid, in the type that is computed in, and
    /// each part adds to it.
    pub out: &'a Array,
    pub grid: &'a Array,
    pub upstream: Option<&'a Array>,
}

impl Slab<'_> {
    /// Reads a part of the pictures that starts at this batch and channel, `N` channels at a time.
    ///
    /// # Safety
    ///
    /// `N` adjacent elements of type `E` must be readable from every `N`th channel of each pixel.
    pub unsafe fn read<E: Pixel, const N: usize>(
        self,
        part: &Array,
        [start, first]: [usize; 2],
    ) -> Result<()> {
        let (dims, strides) = (part.dims(), part.layout().strides());
        let (tiles, zero) = (self.grid.dims()[1].div_ceil(POINTS), E::Wide::ZERO);
        split(dims[0] * tiles, work(self.task, part, self.grid), |units| {
            let (mut tile, mut lanes) =
                (Tile::<E::Wide>::new(self.task, &dims[2..], &strides[2..]), [[zero; N]; POINTS]);
            // For each tap, its pixel's product with the gradient over all the channels.
            let mut products = vec![[zero; POINTS]; self.upstream.map_or(0, |_| tile.offsets.len())];
            for (own, point) in units.map(|unit| (unit / tiles, unit % tiles * POINTS)) {
                tile.locate(self.grid, start + own, point);
                match self.upstream {
                    None => tile.weigh(None),
                    Some(_) => products.fill([zero; POINTS]),
                }
                let any_lost = tile.lost[..tile.len].iter().fold(false, |any, lost| any | lost.is_nan());
                let mut spoilt = [zero; POINTS];
                for channel in (0..dims[1]).step_by(N) {
                    let plane =
                        part.first().cast::<E>().wrapping_add(own * strides[0] + channel * strides[1]);
                    let (count, len) = (N.min(dims[1] - channel), tile.len);
                    let near =
                        |lanes: &mut Row<[E::Wide; N]>| Grid::dense(lanes.as_mut_ptr().cast::<E::Wide>(), N);
                    let far =
                        |array| Grid::matrix(array, start + own).at(first + channel, point).transposed();
                    // SAFETY: the offsets lie inside the plane, and no other tile has these points.
                    unsafe {
                        let Some(upstream) = self.upstream else {
                            weighted_sums(&mut lanes, plane, &tile);
                            transfer(far(self.out), near(&mut lanes), [len, count]);
                            continue;
                        };
                        // The lanes past `count` are never written, and so are 0.
                        transfer(near(&mut lanes), far(upstream), [len, count]);
                        add_products(&mut products, &lanes, plane, &tile);
                    }
                    if any_lost {
                        let kept = (0..len).filter(|&at| lanes[at].iter().any(|&share| share != zero));
                        kept.for_each(|at| spoilt[at] = tile.lost[at]);
                    }
                }
                if self.upstream.is_some() {
                    let to = Grid::matrix(self.out, start + own).at(point, 0);
                    // SAFETY: no other tile has these points.
                    unsafe { add_slopes(to, &mut tile, &products, &spoilt) };
                }
            }
            Ok(())
        })
    }
}

/// # Safety
///
/// `N` elements must be readable at each of the tile's offsets.
#[inline(never)]
unsafe fn weighted_sums<E: Pixel, const N: usize>(
    sums: &mut Row<[E::Wide; N]>,
    plane: *const E,
    tile: &Tile<E::Wide>,
) {
    unrolled!(tile.offsets.len(), |taps| {
        let (offsets, weights) = (&tile.offsets[..taps], &tile.weights[..taps]);
        for point in 0..tile.len.min(POINTS) {
            let mut totals = [tile.lost[point]; N];
            for tap in 0..taps {
                let weight = weights[tap][point];
                if weight != E::Wide::ZERO {
                    // SAFETY: the caller vouches for the offset.
                    let pixel = unsafe { *plane.add(offsets[tap][point]).cast::<[E; N]>() };
                    for (total, value) in totals.iter_mut().zip(&pixel) {
                        *total = total.plus(value.wide().times(weight));
                    }
                }
            }
            sums[point] = totals;
        }
    });
}

/// # Safety
///
/// As for [`weighted_sums`].
#[inline(never)]
unsafe fn add_products<E: Pixel, const N: usize>(
    products: &mut [Row<E::Wide>],
    shares: &Row<[E::Wide; N]>,
    plane: *const E,
    tile: &Tile<E::Wide>,
) {
    crate::with_wide_vectors(
        #[inline(always)]
        || {
            for (products, offsets) in products.iter_mut().zip(&tile.offsets) {
                for ((product, &offset), shares) in products[..tile.len].iter_mut().zip(offsets).zip(shares) {
                    // SAFETY: the caller vouches for the offset.
                    let pixel = unsafe { &*plane.add(offset).cast::<[E; N]>() };
                    let mut terms: [E::Wide; N] = from_fn(|lane| pixel[lane].wide().times(shares[lane]));
                    for half in [8, 4, 2, 1] {
                        for lane in 0..if half < N { half } else { 0 } {
                            terms[lane] = terms[lane].plus(terms[lane + half]);
                        }
                    }
                    *product =
                        product.plus(if terms[0].is_nan() { kept_terms(pixel, shares) } else { terms[0] });
                }
            }
        },
    );
}

/// The product without the channels whose gradient is 0.
#[cold]
#[inline(never)]
fn kept_terms<E: Pixel>(pixel: &[E], shares: &[E::Wide]) -> E::Wide {
    let kept = pixel.iter().zip(shares).filter(|(_, share)| **share != E::Wide::ZERO);
    kept.fold(E::Wide::ZERO, |sum, (value, &share)| sum.plus(value.wide().times(share)))
}

/// # Safety
///
/// `to` must have a row of `T` for each point, with a column for each axis, which nothing else is using.
#[inline(never)]
unsafe fn add_slopes<T: Real>(to: Grid, tile: &mut Tile<T>, products: &[Row<T>], spoilt: &Row<T>) {
    for axis in 0..to.row {
        tile.weigh(Some(axis));
        let mut totals = *spoilt;
        for (slopes, products) in tile.weights.iter().zip(products) {
            for ((total, &slope), &product) in totals[..tile.len].iter_mut().zip(slopes).zip(products) {
                *total = total.plus(if slope == T::ZERO { T::ZERO } else { slope.times(product) });
            }
        }
        for (point, &total) in totals[..tile.len].iter().enumerate() {
            // SAFETY: the caller vouches for the element.
            unsafe {
                *to.row_start::<T>(point).add(axis) = (*to.row_start::<T>(point).add(axis)).plus(total)
            };
        }
    }
}
