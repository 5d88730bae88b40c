//! Other values for an input. No one kind finds every leak: a maximum ignores a smaller value, and a norm a shift.

use super::outputs::elements;
use crate::autograd::Raw;
use crate::{DType, Rng, seeded};
use shapewise_kernels::{Array, Result};

/// How many times larger than the input the large probes are. It lifts a faint leak above rounding, and stays under
/// the `-1e4` that an additive mask may be.
const GAIN: f64 = 64.0;

/// A tensor like the input, from which the changed positions take their values.
pub(super) struct Probe {
    pub values: Raw,
    /// Its size as a multiple of the input's, if it lies far outside the input's range.
    pub gain: Option<f64>,
}

pub(super) struct Probes {
    /// The large ones first, and of each size the strongest first.
    pub list: Vec<Probe>,
    /// More inputs to start from, in case the given one hides a leak, as a zero does in a product or `false` in `all`.
    pub other_starts: Vec<Raw>,
}

impl Probes {
    /// Integers stay within the range of those in `x`, since they may be ids. `along` is the axis under test.
    pub fn new(x: &Raw, along: usize) -> Result<Self> {
        let (given, dtype, rng) = (elements(x)?, x.dtype(), &mut seeded(0));
        let like =
            |values: Vec<f64>| Raw::from(Array::from_vec(x.dims(), values)?).cast(dtype)?.to(x.place());
        let mut drawn = |draw: &dyn Fn(f64) -> f64| like(given.iter().map(|_| draw(uniform(rng))).collect());
        let finite = Vec::from_iter(given.iter().copied().filter(|value| value.is_finite()));
        let (low, high) = range(&finite, dtype);
        let width = high - low + if dtype.is_float() { 0.0 } else { 1.0 };
        let within = |u: f64| low + if dtype.is_float() { u * width } else { (u * width).floor() };

        let mut list = Vec::new();
        if dtype.is_float() {
            let size = GAIN * low.abs().max(high.abs());
            let mean = finite.iter().map(|value| value.abs()).sum::<f64>() / finite.len() as f64;
            let gain = Some(if mean > 0.0 { size / mean } else { GAIN });
            let either = |u: f64| size * (u - 0.5 + 0.5_f64.copysign(u - 0.5));
            let large: [&dyn Fn(f64) -> f64; 3] =
                [&either, &|u| size * (0.5 + u / 2.0), &|u| -size * (0.5 + u / 2.0)];
            for draw in large {
                list.push(Probe { values: drawn(draw)?, gain });
            }
        }
        // Whole neighbours are valid input even where single elements are not, as in a covariance matrix.
        let neighbours = x.detach().roll(along, 1)?;
        let mirrored = like(given.iter().map(|value| low + high - value).collect())?;
        let small = [mirrored, drawn(&within)?, neighbours, drawn(&|_| high)?, drawn(&|_| low)?];
        let mut other_starts = vec![drawn(&within)?];
        if !dtype.is_float() {
            other_starts.extend([drawn(&|_| high)?, drawn(&|_| low)?]);
        }
        list.extend(small.map(|values| Probe { values, gain: None }));
        Ok(Self { list, other_starts })
    }
}

/// The least and the greatest value, moved apart if they are one.
fn range(values: &[f64], dtype: DType) -> (f64, f64) {
    let [low, high] = [f64::min, f64::max].map(|pick| values.iter().copied().reduce(pick).unwrap_or(0.0));
    match low {
        _ if low < high => (low, high),
        0.0 => (0.0, 1.0),
        _ if dtype.is_float() => (low.min(low / 2.0), low.max(low / 2.0)),
        _ => (low.min(0.0), low.max(0.0)),
    }
}

fn uniform(rng: &mut Rng) -> f64 {
    (rng.next_u64() >> 11) as f64 / (1_u64 << 53) as f64
}
