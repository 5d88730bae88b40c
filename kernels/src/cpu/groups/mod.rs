//! Group norm and its gradients. Short pieces are summed in the elements' own type, and their sums in `f64`.

mod channels_first;
mod channels_last;
mod pieces;
mod vectors;

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use super::copy::copy;
use super::number::Real;
use crate::{Array, DType, Groups, LEAST_MEAN_SQUARE, Place, Result};

/// The mean of a group, and one over the root of its variance and `eps`.
type Statistics = [f64; 2];

/// The sum over a channel of the result's gradient, and of its product with the normalised elements.
type Sums = [f64; 2];

/// A count of elements, their mean, and the sum of their squared deviations from it.
#[derive(Clone, Copy, Default)]
struct Moments {
    count: f64,
    mean: f64,
    squares: f64,
}

impl Moments {
    fn merged(self, other: Self) -> Self {
        let (count, gap) = (self.count + other.count, other.mean - self.mean);
        let step = gap * (other.count / count);
        Self {
            count,
            mean: self.mean + step,
            squares: self.squares + other.squares + self.count * step * gap,
        }
    }
}

/// What every layout needs.
struct Task<'a> {
    x: &'a Array,
    groups: usize,
    channels: usize,
    positions: usize,
    eps: f64,
    gain: Vec<f64>,
    bias: Option<Vec<f64>>,
    /// Whether some number has left its range, so that the result cannot be trusted.
    has_failed: AtomicBool,
}

/// A channel's result is `(x - centre) * factor + shift`.
#[derive(Clone, Copy)]
struct Affine<T> {
    centre: T,
    factor: T,
    shift: T,
}

/// A group's gradient is `upstream * gain * scale + (x - centre) * scale * tilt + shift`.
#[derive(Clone, Copy)]
struct Backward<T> {
    centre: T,
    scale: T,
    tilt: T,
    shift: T,
}

fn cast(x: &Array, dtype: DType) -> Result<Array> {
    Array::allocate(x.dims(), dtype, Place::Cpu)?.filled_by(|out| copy(out, x))
}

/// The mean as `T` holds it, and what that leaves over.
fn parts<T: Real>(mean: f64) -> (T, f64) {
    (T::of(mean), mean - T::of(mean).to_f64())
}

impl<'a> Task<'a> {
    fn new(groups: Groups, x: &'a Array, gain: &Array, bias: Option<&Array>) -> Result<Self> {
        let read = |weights: &Array| cast(weights, DType::F64)?.to_vec();
        let (channels, positions) = (x.dims()[groups.channel()], x.dims()[3 - groups.channel()]);
        let (gain, bias, has_failed) = (read(gain)?, bias.map(read).transpose()?, false.into());
        Ok(Self { x, groups: groups.count, channels, positions, eps: groups.eps, gain, bias, has_failed })
    }

    /// The channels to a group.
    fn members(&self) -> usize {
        self.channels / self.groups
    }

    #[inline(always)]
    fn require(&self, is_in_range: bool) {
        if !is_in_range {
            self.has_failed.store(true, Relaxed);
        }
    }

    #[inline]
    fn statistics(&self, Moments { count, mean, squares }: Moments) -> Statistics {
        let variance = squares / count + self.eps;
        self.require((LEAST_MEAN_SQUARE..f64::INFINITY).contains(&variance));
        [mean, variance.sqrt().recip()]
    }

    #[inline(always)]
    fn affine<T: Real>(&self, [mean, scale]: Statistics, channel: usize) -> Affine<T> {
        let ((centre, rest), factor) = (parts::<T>(mean), scale * self.gain[channel]);
        self.require(T::of(factor).to_f64().is_finite());
        let bias = self.bias.as_ref().map_or(0.0, |bias| bias[channel]);
        Affine { centre, factor: T::of(factor), shift: T::of(bias - rest * factor) }
    }

    /// Takes the sums of a group's channels, in which the elements were only moved by the centre, and completes them.
    fn backward<T: Real>(&self, [mean, scale]: Statistics, group: usize, sums: &mut [Sums]) -> Backward<T> {
        let ((centre, rest), mut level, mut along) = (parts::<T>(mean), 0.0, 0.0);
        for ([plain, weighted], gain) in sums.iter_mut().zip(&self.gain[group * self.members()..]) {
            *weighted = (*weighted - rest * *plain) * scale;
            (level, along) = (level + gain * *plain, along + gain * *weighted);
        }
        let share = scale / (sums.len() * self.positions) as f64;
        let shift = T::of(share * (rest * scale * along - level));
        Backward { centre, scale: T::of(scale), tilt: T::of(-share * along), shift }
    }
}

pub(super) fn normalize(
    groups: Groups,
    x: &Array,
    gain: &Array,
    bias: Option<&Array>,
) -> Result<Option<[Array; 2]>> {
    let task = Task::new(groups, x, gain, bias)?;
    let out = Array::allocate(x.dims(), x.dtype(), Place::Cpu)?;
    let statistics = Array::allocate(&[x.dims()[0], groups.count, 2], DType::F64, Place::Cpu)?;
    let run = match (groups.channels_last, x.dtype()) {
        (_, DType::F64) if task.positions == 1 => vectors::normalize::<f64>,
        _ if task.positions == 1 => vectors::normalize::<f32>,
        (false, DType::F64) => channels_first::normalize::<f64>,
        (false, _) => channels_first::normalize::<f32>,
        (true, DType::F64) => channels_last::normalize::<f64>,
        (true, _) => channels_last::normalize::<f32>,
    };
    // SAFETY: both arrays are fresh.
    unsafe { run(&task, &out, &statistics) }?;
    Ok((!task.has_failed.into_inner()).then_some([out, statistics]))
}

pub(super) fn gradients(
    groups: Groups,
    x: &Array,
    gain: &Array,
    statistics: &Array,
    upstream: &Array,
) -> Result<[Array; 3]> {
    let (task, statistics) = (Task::new(groups, x, gain, None)?, statistics.to_vec::<f64>()?);
    let share = Array::allocate(x.dims(), x.dtype(), Place::Cpu)?;
    let run = match (groups.channels_last, x.dtype()) {
        (_, DType::F64) if task.positions == 1 => vectors::gradients::<f64>,
        _ if task.positions == 1 => vectors::gradients::<f32>,
        (false, DType::F64) => channels_first::gradients::<f64>,
        (false, _) => channels_first::gradients::<f32>,
        (true, DType::F64) => channels_last::gradients::<f64>,
        (true, _) => channels_last::gradients::<f32>,
    };
    // SAFETY: the array is fresh.
    let rows = unsafe { run(&task, &share, statistics.as_chunks().0, upstream) }?;
    let rows = rows.as_slice::<f64>().expect("the sums are row-major").chunks(2 * task.channels);
    let mut totals = vec![0.0; 2 * task.channels];
    rows.for_each(|row| totals.iter_mut().zip(row).for_each(|(total, term)| *total += term));
    let totals = Array::from_vec(&[task.channels, 2], totals)?;
    let column = |at| cast(&totals.view(totals.layout().select(1, at)), x.dtype());
    Ok([share, column(1)?, column(0)?])
}
