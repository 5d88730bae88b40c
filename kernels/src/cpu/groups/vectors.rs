//! Samples with one position. A group is a short run, in which each element has a gain of its own.

use super::channels_first::moments;
use super::pieces::{Pieces, records};
use super::{Statistics, Sums, Task, parts};
use crate::cpu::number::Real;
use crate::cpu::parallel::split;
use crate::cpu::rows::sum_over;
use crate::cpu::simd::{Four, each_vector, vectorize};
use crate::cpu::with_wide_vectors;
use crate::{Array, DType, Place, Result};

/// The samples whose terms of the weights' gradients are summed in the elements' own type.
const CHUNK: usize = 64;

fn narrowed<T: Real>(weights: &[f64]) -> Vec<T> {
    weights.iter().map(|&weight| T::of(weight)).collect()
}

/// A group's normalised elements are `(x - centre) * scale + offset`.
#[inline(always)]
fn scaling<T: Real>([mean, scale]: Statistics) -> [T; 3] {
    let (centre, rest) = parts(mean);
    [centre, T::of(scale), T::of(-rest * scale)]
}

/// # Safety
///
/// Nothing else may be using `out` or `statistics`.
pub(super) unsafe fn normalize<T: Real>(task: &Task<'_>, out: &Array, statistics: &Array) -> Result<()> {
    let (channels, groups, members) = (task.channels, task.groups, task.members());
    let gain = narrowed::<T>(&task.gain);
    let bias = task.bias.as_ref().map_or_else(|| vec![T::ZERO; channels], |bias| narrowed(bias));
    task.require(task.gain.iter().all(|gain| gain.is_finite()));
    split(task.x.dims()[0], task.x.layout().count().saturating_mul(6), |samples| {
        let (mut x, mut out) = (Pieces::<T>::new(task.x, channels)?, Pieces::<T>::new(out, channels)?);
        for sample in samples {
            let row = sample * channels..(sample + 1) * channels;
            // SAFETY: no other thread has this sample.
            let own = unsafe { records::<Statistics>(statistics, sample * groups..(sample + 1) * groups) };
            let x = x.read(row.clone());
            own.iter_mut()
                .zip(x.chunks_exact(members))
                .for_each(|(own, x)| *own = task.statistics(moments(x)));
            let fill = |out: &mut [T]| {
                with_wide_vectors(
                    #[inline(always)]
                    || {
                        for (group, &own) in own.iter().enumerate() {
                            let ([centre, scale, offset], part) =
                                (scaling::<T>(own), group * members..(group + 1) * members);
                            let weights = gain[part.clone()].iter().zip(&bias[part.clone()]);
                            for ((y, x), (&gain, &bias)) in
                                out[part.clone()].iter_mut().zip(&x[part]).zip(weights)
                            {
                                *y = x.minus(centre).times(scale).plus(offset).times(gain).plus(bias);
                            }
                        }
                    },
                );
            };
            // SAFETY: as above.
            unsafe { out.write(row, fill) };
        }
        Ok(())
    })
}

/// Returns the [`Sums`] of the channels of each chunk of samples.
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
    let (samples, channels, members) = (task.x.dims()[0], task.channels, task.members());
    let (gain, count) = (narrowed::<T>(&task.gain), T::of(members as f64));
    let all = Array::allocate(&[samples.div_ceil(CHUNK), channels, 2], DType::F64, Place::Cpu)?;
    split(all.dims()[0], task.x.layout().count().saturating_mul(8), |chunks| {
        let new = |array| Pieces::<T>::new(array, channels);
        let (mut x, mut upstream, mut out) = (new(task.x)?, new(upstream)?, new(out)?);
        for chunk in chunks {
            let mut totals = vec![T::ZERO; 2 * channels];
            for sample in chunk * CHUNK..samples.min((chunk + 1) * CHUNK) {
                let (row, own) = (
                    sample * channels..(sample + 1) * channels,
                    &statistics[sample * task.groups..][..task.groups],
                );
                let (x, upstream) = (x.read(row.clone()).as_ptr(), upstream.read(row.clone()).as_ptr());
                let (gain, totals) = (gain.as_ptr(), totals.as_mut_ptr());
                // SAFETY: every access is within one group of a row, and no other thread has this sample.
                unsafe {
                    out.write(row, |out| {
                        let out = out.as_mut_ptr();
                        vectorize!(T, |zero| for (group, &own) in own.iter().enumerate() {
                            let ([centre, scale, offset], first) = (scaling::<T>(own), group * members);
                            macro_rules! terms {
                                ($zero:ident, $at:ident, $n:ident) => {{
                                    let gap = $zero.load(x.add(first + $at), $n) - $zero.splat(centre);
                                    let share = $zero.load(upstream.add(first + $at), $n);
                                    let unit =
                                        gap.mul_add($zero.splat(scale), $zero.splat(offset)).first($n, $zero);
                                    (unit, share, share * $zero.load(gain.add(first + $at), $n))
                                }};
                            }
                            let level =
                                sum_over!(T, zero, members, |at, n| terms!(zero, at, n).2).over(count);
                            let along = sum_over!(T, zero, members, |at, n| {
                                let (unit, _, scaled) = terms!(zero, at, n);
                                unit * scaled
                            });
                            let (level, along) = (zero.splat(level), zero.splat(along.over(count)));
                            each_vector!(zero, members, |at, n| {
                                let (unit, share, scaled) = terms!(zero, at, n);
                                let (plain, weighted) =
                                    (totals.add(first + at), totals.add(channels + first + at));
                                (zero.load(plain, n) + share).store(plain, n);
                                share.mul_add(unit, zero.load(weighted, n)).store(weighted, n);
                                ((scaled - level - along * unit) * zero.splat(scale))
                                    .store(out.add(first + at), n)
                            });
                        })
                    });
                }
            }
            // SAFETY: no other thread has this chunk.
            let sums = unsafe { records::<Sums>(&all, chunk * channels..(chunk + 1) * channels) };
            for (at, sums) in sums.iter_mut().enumerate() {
                *sums = [totals[at].to_f64(), totals[channels + at].to_f64()];
            }
        }
        Ok(())
    })?;
    Ok(all)
}
