//! Each sample is a matrix with a column for each channel. Threads sum tiles of its rows, and then write them.

use std::ops::Range;

use super::pieces::{Pieces, records};
use super::{Backward, Moments, Statistics, Sums, Task, parts};
use crate::cpu::number::Real;
use crate::cpu::parallel::split;
use crate::cpu::with_wide_vectors;
use crate::{Array, DType, Place, Result};

/// The rows of a tile. Its sums are short, and yet outweigh the work on each column.
const ROWS: usize = 128;
/// Fewer columns than this would not keep the vectors busy.
const LEAST_COLUMNS: usize = 64;
const RUN: usize = 2048;

/// A row holds the channels of a few positions, so column `c` belongs to channel `c % channels`.
#[derive(Clone, Copy)]
struct Tiling {
    columns: usize,
    /// The elements of a sample, and the most in a tile.
    sample: usize,
    longest: usize,
    per_sample: usize,
}

impl Tiling {
    fn of(task: &Task<'_>) -> Self {
        let mut folds = (1..=LEAST_COLUMNS.div_ceil(task.channels)).rev();
        let columns = task.channels * folds.find(|&fold| task.positions.is_multiple_of(fold)).unwrap_or(1);
        let sample = task.channels * task.positions;
        let longest = sample.min(ROWS * columns);
        Self { columns, sample, longest, per_sample: sample.div_ceil(longest) }
    }

    fn elements(self, tile: usize) -> Range<usize> {
        let (start, within) = (tile / self.per_sample * self.sample, tile % self.per_sample * self.longest);
        start + within..start + self.sample.min(within + self.longest)
    }

    /// A tile in runs of whole rows, each of which stays in the first-level cache while it is converted.
    fn runs(self, tile: usize) -> impl Iterator<Item = Range<usize>> {
        let (Range { start, end }, len) = (self.elements(tile), (RUN / self.columns).max(1) * self.columns);
        (start..end).step_by(len).map(move |start| start..end.min(start + len))
    }
}

/// Sets each column of `row` to `value(group, channel)`.
#[inline(always)]
fn spread<T: Copy>(task: &Task<'_>, row: &mut [T], value: impl Fn(usize, usize) -> T) {
    let members = task.members();
    for (group, columns) in row[..task.channels].chunks_mut(members).enumerate() {
        columns
            .iter_mut()
            .zip(group * members..)
            .for_each(|(column, channel)| *column = value(group, channel));
    }
    (task.channels..row.len()).for_each(|column| row[column] = row[column - task.channels]);
}

/// Sets each column's total to the sum of `term(row, column)`. Four rows at a time spare most loads and stores of it.
#[inline(always)]
fn sum_columns<T: Real, const N: usize>(
    totals: &mut [T],
    tiles: [&[T]; N],
    term: impl Fn([T; N], usize) -> T,
) {
    let columns = totals.len();
    let (rows, mut row) = (tiles[0].len() / columns, 0);
    let line = |row: usize| tiles.map(|tile| &tile[row * columns..][..columns]);
    totals.fill(T::ZERO);
    while row + 4 <= rows {
        let [a, b, c, d] = [line(row), line(row + 1), line(row + 2), line(row + 3)];
        for (at, total) in totals.iter_mut().enumerate() {
            let of = |line: [&[T]; N]| {
                // SAFETY: each line is as long as the totals.
                term(std::array::from_fn(|which| unsafe { *line[which].get_unchecked(at) }), at)
            };
            *total = total.plus(of(a).plus(of(b)).plus(of(c).plus(of(d))));
        }
        row += 4;
    }
    for line in (row..rows).map(line) {
        for (at, total) in totals.iter_mut().enumerate() {
            *total = total.plus(term(std::array::from_fn(|which| line[which][at]), at));
        }
    }
}

/// # Safety
///
/// Nothing else may be using `out` or `statistics`.
pub(super) unsafe fn normalize<T: Real>(task: &Task<'_>, out: &Array, statistics: &Array) -> Result<()> {
    let (tiling, groups, members) = (Tiling::of(task), task.groups, task.members());
    let (columns, samples) = (tiling.columns, task.x.dims()[0]);
    let (tiles, work) = (samples * tiling.per_sample, task.x.layout().count().saturating_mul(2));
    let partial = Array::allocate(&[tiles, groups, 3], DType::F64, Place::Cpu)?;
    split(tiles, work, |tiles| {
        let (mut x, mut buffer) = (Pieces::<T>::new(task.x, tiling.longest)?, vec![T::ZERO; 2 * columns]);
        let (means, squares) = buffer.split_at_mut(columns);
        for tile in tiles {
            // Deviations are counted from the first row, which is exact for elements that are close.
            let x = x.read(tiling.elements(tile));
            let (origins, rows) = (&x[..columns], (x.len() / columns) as f64);
            with_wide_vectors(
                #[inline(always)]
                || {
                    // SAFETY: the origins and the means are as long as the totals.
                    let gap = |x: T, at: usize| x.minus(unsafe { *origins.get_unchecked(at) });
                    sum_columns(means, [x], |[x], at| gap(x, at));
                    means.iter_mut().for_each(|mean| *mean = mean.over(T::of(rows)));
                    let means = &*means;
                    sum_columns(squares, [x], |[x], at| {
                        // SAFETY: as above.
                        let deviation = gap(x, at).minus(unsafe { *means.get_unchecked(at) });
                        deviation.times(deviation)
                    });
                },
            );
            // SAFETY: no other thread has this tile.
            let partial = unsafe { records::<Moments>(&partial, tile * groups..(tile + 1) * groups) };
            for (group, moments) in partial.iter_mut().enumerate() {
                let own = || {
                    (group * members..columns).step_by(task.channels).flat_map(|first| first..first + members)
                };
                let (origin, count) = (origins[group * members].to_f64(), (columns / groups) as f64);
                let gap = |at: usize| origins[at].to_f64() - origin + means[at].to_f64();
                let mean = own().map(gap).sum::<f64>() / count;
                let squares = own().map(|at| squares[at].to_f64() + rows * (gap(at) - mean).powi(2)).sum();
                *moments = Moments { count: rows * count, mean: origin + mean, squares };
            }
        }
        Ok(())
    })?;

    // SAFETY: the threads have finished with the one, and the caller vouches for the other.
    let (partial, statistics) = unsafe {
        (
            records::<Moments>(&partial, 0..tiles * groups),
            records::<Statistics>(statistics, 0..samples * groups),
        )
    };
    for (partial, statistics) in partial.chunks(tiling.per_sample * groups).zip(statistics.chunks_mut(groups))
    {
        for (group, statistics) in statistics.iter_mut().enumerate() {
            let later = partial[group..].iter().step_by(groups).skip(1).copied();
            *statistics = task.statistics(later.fold(partial[group], Moments::merged));
        }
    }

    let statistics = &*statistics;
    split(tiles, work, |tiles| {
        let (mut x, mut out) =
            (Pieces::<T>::new(task.x, tiling.longest)?, Pieces::<T>::new(out, tiling.longest)?);
        let [mut centres, mut factors, mut shifts] = [(); 3].map(|()| vec![T::ZERO; columns]);
        for tile in tiles.clone() {
            if tile == tiles.start || tile.is_multiple_of(tiling.per_sample) {
                let own = &statistics[tile / tiling.per_sample * groups..];
                spread(task, &mut centres, |group, _| parts(own[group][0]).0);
                spread(task, &mut factors, |group, channel| task.affine::<T>(own[group], channel).factor);
                spread(task, &mut shifts, |group, channel| task.affine::<T>(own[group], channel).shift);
            }
            for run in tiling.runs(tile) {
                let x = x.read(run.clone());
                let fill = |out: &mut [T]| {
                    with_wide_vectors(
                        #[inline(always)]
                        || {
                            let (centres, factors, shifts) =
                                (&centres[..columns], &factors[..columns], &shifts[..columns]);
                            for (out, x) in out.chunks_exact_mut(columns).zip(x.chunks_exact(columns)) {
                                for at in 0..columns {
                                    out[at] = x[at].minus(centres[at]).times(factors[at]).plus(shifts[at]);
                                }
                            }
                        },
                    );
                };
                // SAFETY: no other thread has this tile.
                unsafe { out.write(run, fill) };
            }
        }
        Ok(())
    })
}

/// Returns the [`Sums`] of each sample's channels.
///
/// # Safety
///
/// Nothing else may be using `out`.
pub(super) unsafe fn gradients<T: Real>(
    task: &Task<'_>,
    out: &Array,
    statistics: &[Statistics],
    upstream: &Array,
) -> Result<Array> {
    let (tiling, groups, channels) = (Tiling::of(task), task.groups, task.channels);
    let (columns, samples) = (tiling.columns, task.x.dims()[0]);
    let (tiles, work) = (samples * tiling.per_sample, task.x.layout().count().saturating_mul(3));
    let new = |array| Pieces::<T>::new(array, tiling.longest);
    let partial = Array::allocate(&[tiles, channels, 2], DType::F64, Place::Cpu)?;
    split(tiles, work, |tiles| {
        let (mut x, mut upstream) = (new(task.x)?, new(upstream)?);
        let [mut centres, mut plain, mut weighted] = [(); 3].map(|()| vec![T::ZERO; columns]);
        for tile in tiles {
            let own = &statistics[tile / tiling.per_sample * groups..];
            spread(task, &mut centres, |group, _| parts(own[group][0]).0);
            let (x, upstream) = (x.read(tiling.elements(tile)), upstream.read(tiling.elements(tile)));
            with_wide_vectors(
                #[inline(always)]
                || {
                    let centres = &centres[..];
                    // SAFETY: the centres are as long as the totals.
                    let gap = |x: T, at: usize| x.minus(unsafe { *centres.get_unchecked(at) });
                    sum_columns(&mut weighted, [x, upstream], |[x, upstream], at| upstream.times(gap(x, at)));
                    sum_columns(&mut plain, [upstream], |[upstream], _| upstream);
                },
            );
            // SAFETY: no other thread has this tile.
            let sums = unsafe { records::<Sums>(&partial, tile * channels..(tile + 1) * channels) };
            sums.fill([0.0; 2]);
            for (plain, weighted) in plain.chunks(channels).zip(weighted.chunks(channels)) {
                for (sums, (plain, weighted)) in sums.iter_mut().zip(plain.iter().zip(weighted)) {
                    *sums = [sums[0] + plain.to_f64(), sums[1] + weighted.to_f64()];
                }
            }
        }
        Ok(())
    })?;

    let all = Array::allocate(&[samples, channels, 2], DType::F64, Place::Cpu)?;
    // SAFETY: the threads have finished with the one, and the other is fresh.
    let (partial, sums) = unsafe {
        (records::<Sums>(&partial, 0..tiles * channels), records::<Sums>(&all, 0..samples * channels))
    };
    sums.fill([0.0; 2]);
    for (tile, terms) in partial.chunks(channels).enumerate() {
        for (sums, terms) in sums[tile / tiling.per_sample * channels..].iter_mut().zip(terms) {
            *sums = [sums[0] + terms[0], sums[1] + terms[1]];
        }
    }
    let each = statistics.iter().zip(sums.chunks_mut(task.members())).zip((0..groups).cycle());
    let backward =
        Vec::<Backward<T>>::from_iter(each.map(|((&own, sums), group)| task.backward(own, group, sums)));

    split(tiles, work, |tiles| {
        let (mut x, mut upstream, mut out) = (new(task.x)?, new(upstream)?, new(out)?);
        let [mut centres, mut scales, mut tilts, mut shifts, mut factors] =
            [(); 5].map(|()| vec![T::ZERO; columns]);
        for tile in tiles.clone() {
            if tile == tiles.start || tile.is_multiple_of(tiling.per_sample) {
                let first = tile / tiling.per_sample * groups;
                spread(task, &mut centres, |group, _| backward[first + group].centre);
                spread(task, &mut scales, |group, _| backward[first + group].scale);
                spread(task, &mut tilts, |group, _| backward[first + group].tilt);
                spread(task, &mut shifts, |group, _| backward[first + group].shift);
                spread(task, &mut factors, |group, channel| {
                    T::of(statistics[first + group][1] * task.gain[channel])
                });
            }
            for run in tiling.runs(tile) {
                let (x, upstream) = (x.read(run.clone()), upstream.read(run.clone()));
                let fill = |out: &mut [T]| {
                    with_wide_vectors(
                        #[inline(always)]
                        || {
                            let (centres, scales, tilts) =
                                (&centres[..columns], &scales[..columns], &tilts[..columns]);
                            let (shifts, factors) = (&shifts[..columns], &factors[..columns]);
                            let rows = x.chunks_exact(columns).zip(upstream.chunks_exact(columns));
                            for (out, (x, upstream)) in out.chunks_exact_mut(columns).zip(rows) {
                                for at in 0..columns {
                                    let unit = x[at].minus(centres[at]).times(scales[at]);
                                    out[at] = upstream[at]
                                        .times(factors[at])
                                        .plus(unit.times(tilts[at]).plus(shifts[at]));
                                }
                            }
                        },
                    );
                };
                // SAFETY: no other thread has this tile.
                unsafe { out.write(run, fill) };
            }
        }
        Ok(())
    })?;
    Ok(all)
}
