//! The pixels that a few points read, and their weights. All the channels share them.

use crate::cpu::grid::{Grid, transfer};
use crate::cpu::number::Real;
use crate::cpu::simd::{Floats, vectorize};
use crate::plan::{CUBIC_SLOPE, Filter};
use crate::{Array, Dims, Outside, Ruler, Sampling};

/// Points to a tile: whole vectors, and no power of two, which would put the rows of a table in one cache set.
pub(super) const POINTS: usize = 144;

pub(super) type Row<T> = [T; POINTS];

/// The taps of each point along one axis.
#[derive(Clone)]
struct Line<T> {
    pixels: [Row<i32>; 4],
    weights: [Row<T>; 4],
    /// The derivatives of the weights by the coordinate.
    slopes: [Row<T>; 4],
}

pub(super) struct Tile<T> {
    task: Sampling,
    sizes: Dims,
    strides: Dims,
    lines: Vec<Line<T>>,
    /// How many points there are.
    pub len: usize,
    /// For each combination of one tap along each axis, where its pixel lies. That is always inside the picture.
    pub offsets: Vec<Row<usize>>,
    /// What [`weigh`](Self::weigh) has last computed for each combination.
    pub weights: Vec<Row<T>>,
    /// NaN for a point with no position, and 0 for the others.
    pub lost: Row<T>,
}

impl<T: Real> Tile<T> {
    /// For pictures whose space has these sizes and strides.
    pub fn new(task: Sampling, sizes: &[usize], strides: &[usize]) -> Self {
        let (zeros, taps) = ([T::ZERO; POINTS], task.filter.taps().pow(sizes.len() as u32));
        let line = Line { pixels: [[0; POINTS]; 4], weights: [zeros; 4], slopes: [zeros; 4] };
        let (lines, offsets, weights) = (vec![line; sizes.len()], vec![[0; POINTS]; taps], vec![zeros; taps]);
        Self {
            task,
            sizes: sizes.into(),
            strides: strides.into(),
            lines,
            len: 0,
            offsets,
            weights,
            lost: zeros,
        }
    }

    /// Takes the points of one batch of the grid, from `start` on, and finds their offsets.
    pub fn locate(&mut self, grid: &Array, batch: usize, start: usize) {
        let Self { task, sizes, strides, lines, offsets, lost, .. } = self;
        let (task, len) = (*task, POINTS.min(grid.dims()[1] - start));
        (self.len, *lost) = (len, [T::ZERO; POINTS]);
        let (points, taps) = (Grid::matrix(grid, batch).at(start, 0).transposed(), task.filter.taps());
        // SAFETY: the grid has these points, and a row holds whole vectors of them.
        unsafe {
            vectorize!(T, |zero| {
                for (axis, line) in lines.iter_mut().enumerate() {
                    let mut coordinates = [T::ZERO; POINTS];
                    transfer(Grid::dense(coordinates.as_mut_ptr(), POINTS), points.at(axis, 0), [1, len]);
                    line.fill(zero, task, sizes[axis], &coordinates[..len.next_multiple_of(16)], lost);
                }
                for (combination, offsets) in offsets.iter_mut().enumerate() {
                    offsets[..len].fill(0);
                    for (axis, line) in lines.iter().enumerate() {
                        // A long axis's last position may have been rounded up.
                        let (last, stride) = (sizes[axis] as u32 - 1, strides[axis]);
                        let pixels = &line.pixels[tap_along(axis, combination, taps)];
                        for (offset, &pixel) in offsets[..len].iter_mut().zip(pixels) {
                            *offset += (pixel as u32).min(last) as usize * stride;
                        }
                    }
                }
            })
        }
    }

    /// Computes the weights, or their derivatives by one coordinate.
    pub fn weigh(&mut self, by: Option<usize>) {
        let Self { task, lines, weights, len, .. } = self;
        let (taps, len) = (task.filter.taps(), *len);
        crate::with_wide_vectors(
            #[inline(always)]
            || {
                for (combination, products) in weights.iter_mut().enumerate() {
                    products[..len].fill(T::ONE);
                    for (axis, line) in lines.iter().enumerate() {
                        let factors = if by == Some(axis) { &line.slopes } else { &line.weights };
                        let factors = &factors[tap_along(axis, combination, taps)];
                        for (product, &factor) in products[..len].iter_mut().zip(factors) {
                            *product = product.times(factor);
                        }
                    }
                }
            },
        );
    }
}

/// Which of an axis's taps a combination has. Their number is a power of two.
#[inline(always)]
fn tap_along(axis: usize, combination: usize, taps: usize) -> usize {
    (combination >> (axis as u32 * taps.ilog2())) & (taps - 1)
}

/// A position's image between the two mirrors, and 1 or -1 for the way in which that moves.
#[inline(always)]
fn reflected<T: Real, V: Floats<T>>(position: V, Ruler { start, period, .. }: Ruler) -> (V, V) {
    let (zero, one, back) = (position.of(0.0), position.of(1.0), position.of(-1.0));
    if period == 0.0 {
        return (position * zero, zero);
    }
    let (gap, period) = (position - zero.of(start), zero.of(period));
    let phase = gap.abs() - (gap.abs() / period).floor() * period;
    let way = gap.if_less(zero, back, one) * phase.if_at_most(period - phase, one, back);
    (phase.min(period - phase) + zero.of(start), way)
}

impl<T: Real> Line<T> {
    /// # Safety
    ///
    /// The coordinates must be whole vectors, and at most a row.
    #[inline(always)]
    unsafe fn fill<V: Floats<T>>(
        &mut self,
        zero: V,
        task: Sampling,
        len: usize,
        coordinates: &[T],
        lost: &mut Row<T>,
    ) {
        let (ruler, one, n) = (task.ruler(len), zero.of(1.0), V::LANES);
        let (low, high, last) =
            (zero.of(ruler.limits[0]), zero.of(ruler.limits[1]), zero.of((len - 1) as f64));
        let (reflects, taps) = (task.outside == Outside::Reflection, task.filter.taps());
        for at in (0..coordinates.len()).step_by(n) {
            // SAFETY: a vector from here lies inside every row.
            unsafe {
                let mut rate = zero.of(ruler.scale);
                let mut position =
                    (zero.load(coordinates.as_ptr().add(at), n) + one) * rate + zero.of(ruler.start);
                if reflects {
                    let (image, way) = reflected(position, ruler);
                    (position, rate) = (image, rate * way);
                }
                let found = position.if_equal(position, one, zero);
                let lost = lost.as_mut_ptr().add(at);
                position.unless_nan(zero.load(lost, n)).store(lost, n);
                rate = low.if_less(position, position.if_less(high, rate, zero), zero);
                position = position.max(low).min(high);

                let mut pixel = position.floor();
                let (t, u) = (position - pixel, one - (position - pixel));
                let (weights, slopes) = match task.filter {
                    Filter::Nearest | Filter::NearestExact => {
                        pixel = position.nearest();
                        ([one; 4], [zero; 4])
                    }
                    Filter::Linear => ([u, t, zero, zero], [zero - one, one, zero, zero]),
                    Filter::Cubic => {
                        pixel = pixel - one;
                        let ([near_t, far_t], [near_u, far_u]) = (cubic(t, u), cubic(u, t));
                        (
                            [far_t.0, near_t.0, near_u.0, far_u.0],
                            [far_t.1, near_t.1, zero - near_u.1, zero - far_u.1],
                        )
                    }
                };
                for tap in 0..taps {
                    let image = if reflects && taps > 2 { reflected(pixel, ruler).0 } else { pixel };
                    let inside = image.max(zero).min(last);
                    let counts = if task.outside == Outside::Zeros {
                        inside.if_equal(pixel, found, zero)
                    } else {
                        found
                    };
                    inside.store_i32(self.pixels[tap].as_mut_ptr().add(at));
                    (weights[tap] * counts).store(self.weights[tap].as_mut_ptr().add(at), n);
                    (slopes[tap] * rate * counts).store(self.slopes[tap].as_mut_ptr().add(at), n);
                    pixel = pixel + one;
                }
            }
        }
    }
}

/// The cubic filter and its slope at the distances `t` and `1 + t`, where `u` is `1 - t`.
#[inline(always)]
fn cubic<T: Real, V: Floats<T>>(t: V, u: V) -> [(V, V); 2] {
    let (a, cubes, squares) = (t.of(CUBIC_SLOPE), t.of(CUBIC_SLOPE + 2.0) * t, t.of(CUBIC_SLOPE + 3.0));
    let near = ((cubes - squares) * t * t + t.of(1.0), (t.of(3.0) * cubes - squares - squares) * t);
    [near, (a * t * u * u, a * u * (u - t - t))]
}
