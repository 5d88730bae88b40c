//! Which positions of an axis a resize reads for each new one, and with what weights. The conventions are PyTorch's.

use std::ops::Range;

use crate::{Result, pool};

/// How a value between the positions of an axis is made from its neighbours.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Filter {
    /// It is one of them. A resize takes the one under the start of the new position.
    Nearest,
    /// It is the one under the centre of the new position.
    NearestExact,
    /// It lies on the line through two.
    Linear,
    /// It lies on the cubic of Keys through four.
    Cubic,
}

impl Filter {
    /// How many neighbours it reads.
    pub fn taps(self) -> usize {
        match self {
            Self::Nearest | Self::NearestExact => 1,
            Self::Linear => 2,
            Self::Cubic => 4,
        }
    }
}

/// The slope of the cubic filter at a distance of 1.
pub const CUBIC_SLOPE: f64 = -0.75;
/// The same with antialiasing, where PyTorch follows Pillow.
const ANTIALIASED_CUBIC_SLOPE: f64 = -0.5;
/// Up to here an `f32` holds the centre of every position.
const EXACT_IN_F32: usize = 1 << 23;

/// The settings of a resize.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interpolation {
    /// How neighbours are weighed.
    pub filter: Filter,
    /// Whether the centres of the first and last positions stay in place, rather than their outer edges.
    pub align_corners: bool,
    /// Whether the filter is widened as the axis shrinks.
    pub antialias: bool,
}

/// The resize of one axis. Neither size is 0.
#[derive(Clone, Copy, Debug)]
pub struct Stretch {
    /// The settings.
    pub by: Interpolation,
    /// The old size.
    pub from: usize,
    /// The new size.
    pub to: usize,
}

/// One term of a weighted sum.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tap {
    /// The position that is read.
    pub source: usize,
    /// It is never 0, so that a NaN reaches only what depends on it.
    pub weight: f64,
}

/// Some rows of a sparse matrix.
#[derive(Debug, PartialEq)]
pub struct Taps {
    /// Where each row starts in `all`, and then where the last ends.
    pub starts: Vec<usize>,
    /// The terms of each row in turn, by rising source.
    pub all: Vec<Tap>,
    /// A range that holds every source, and is not empty.
    pub reach: Range<usize>,
}

fn with_room<T>(len: usize) -> Result<Vec<T>> {
    let mut list = Vec::new();
    pool::making_room(len.saturating_mul(size_of::<T>()), || list.try_reserve_exact(len).ok())?;
    Ok(list)
}

fn keys_cubic(distance: f64, slope: f64) -> f64 {
    match distance {
        ..1.0 => ((slope + 2.0) * distance - (slope + 3.0)) * distance * distance + 1.0,
        ..2.0 => (((distance - 5.0) * distance + 8.0) * distance - 4.0) * slope,
        _ => 0.0,
    }
}

/// The first of `0..len` for which `is_before` fails. It holds for all before that one, and for none after.
fn first_not(len: usize, is_before: impl Fn(usize) -> bool) -> usize {
    let (mut low, mut high) = (0, len);
    while low < high {
        let middle = low + (high - low) / 2;
        if is_before(middle) { low = middle + 1 } else { high = middle }
    }
    low
}

impl Stretch {
    /// The taps of some new positions. If `transposed`, they are those of some old positions in the gradient.
    pub fn taps(self, positions: Range<usize>, transposed: bool) -> Result<Taps> {
        if !transposed {
            return self.forward(positions);
        }
        let first = first_not(self.to, |at| self.reach(at).end <= positions.start).min(self.to - 1);
        let reach = first..first_not(self.to, |at| self.reach(at).start < positions.end).max(first + 1);
        let forward = self.forward(reach.clone())?;
        let row_of = |tap: &Tap| positions.contains(&tap.source).then(|| tap.source - positions.start);

        // A counting sort. Each count lies two places on, so that filling the rows leaves their starts behind.
        let mut starts = with_room(positions.len() + 2)?;
        starts.resize(positions.len() + 2, 0);
        forward.all.iter().filter_map(row_of).for_each(|row| starts[row + 2] += 1);
        (2..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        let mut all = with_room(forward.all.len())?;
        all.resize(starts[starts.len() - 1], Tap::default());
        for (source, taps) in reach.clone().zip(forward.rows()) {
            for tap in taps {
                let Some(row) = row_of(tap) else { continue };
                all[starts[row + 1]] = Tap { source, weight: tap.weight };
                starts[row + 1] += 1;
            }
        }
        starts.pop();
        Ok(Taps { starts, all, reach })
    }

    fn forward(self, positions: Range<usize>) -> Result<Taps> {
        let Interpolation { filter, antialias, .. } = self.by;
        let most = if antialias { (2.0 * self.support()) as usize + 1 } else { filter.taps() };
        let mut starts = with_room(positions.len() + 1)?;
        let mut all = with_room(positions.len().saturating_mul(most.min(self.from)))?;
        let reach = self.reach(positions.start).start..self.reach(positions.end - 1).end;
        for at in positions {
            starts.push(all.len());
            let mut push = |source, weight| {
                if weight != 0.0 {
                    all.push(Tap { source, weight });
                }
            };
            match filter {
                Filter::Nearest | Filter::NearestExact => push(self.nearest(at), 1.0),
                _ if antialias => self.widened(at, push),
                Filter::Linear => {
                    let position = self.position(at).clamp(0.0, (self.from - 1) as f64);
                    let before = position as i64;
                    let share = position - before as f64;
                    push(before as usize, 1.0 - share);
                    push(before as usize + 1, share);
                }
                Filter::Cubic => self.cubic(at, push),
            }
        }
        starts.push(all.len());
        Ok(Taps { starts, all, reach })
    }

    /// The old positions that a new one may read. Neither end falls as `at` rises.
    fn reach(self, at: usize) -> Range<usize> {
        let within =
            |first: f64, end: f64| (first as usize).min(self.from - 1)..(end as usize).clamp(1, self.from);
        match self.by.filter {
            Filter::Nearest | Filter::NearestExact => self.nearest(at)..self.nearest(at) + 1,
            _ if self.by.antialias => {
                within(self.centre(at) - self.support() + 0.5, self.centre(at) + self.support() + 0.5)
            }
            _ => within(self.position(at).floor() - 1.0, self.position(at).floor() + 3.0),
        }
    }

    /// PyTorch rounds in `f32`, which decides some ties.
    #[inline]
    fn nearest(self, at: usize) -> usize {
        let halves = 2 * at + usize::from(self.by.filter == Filter::NearestExact);
        if self.from.max(self.to) > EXACT_IN_F32 {
            return (halves as u128 * self.from as u128 / (2 * self.to as u128)) as usize;
        }
        let scale = self.from as i32 as f32 / self.to as i32 as f32;
        ((halves as i32 as f32 * 0.5 * scale) as u32 as usize).min(self.from - 1)
    }

    /// The old positions to each new one, as a fraction.
    #[inline]
    fn scale(self) -> [f64; 2] {
        match (self.by.align_corners, self.from as i64 as f64, self.to as i64 as f64) {
            (false, from, to) => [from, to],
            (true, _, 1.0) => [0.0, 1.0],
            (true, from, to) => [from - 1.0, to - 1.0],
        }
    }

    /// Where the middle of a new position lies, counting from the old axis's edge. It divides last, so that a whole
    /// number is exact.
    #[inline]
    fn centre(self, at: usize) -> f64 {
        let [old, new] = self.scale();
        (at as i64 as f64 + 0.5) * old / new
    }

    /// Where a new position lies among the old ones.
    #[inline]
    fn position(self, at: usize) -> f64 {
        let [old, new] = self.scale();
        if self.by.align_corners { at as i64 as f64 * old / new } else { self.centre(at) - 0.5 }
    }

    /// How far the widened filter reaches to either side.
    fn support(self) -> f64 {
        let [old, new] = self.scale();
        (old / new).max(1.0) * self.by.filter.taps() as f64 / 2.0
    }

    /// Taps beyond an end add to the weight of the position there.
    #[inline]
    fn cubic(self, at: usize, mut push: impl FnMut(usize, f64)) {
        let position = self.position(at);
        let before = if position < 0.0 { -1 } else { position as i64 };
        let source = |tap: i64| tap.clamp(0, self.from as i64 - 1) as usize;
        let mut weight = 0.0;
        for tap in before - 1..before + 3 {
            weight += keys_cubic((position - tap as f64).abs(), CUBIC_SLOPE);
            if tap == before + 2 || source(tap + 1) != source(tap) {
                push(source(tap), std::mem::take(&mut weight));
            }
        }
    }

    /// Taps beyond an end are dropped, and the others sum to 1.
    fn widened(self, at: usize, mut push: impl FnMut(usize, f64)) {
        let (centre, [old, new]) = (self.centre(at), self.scale());
        let narrowing = (new / old).min(1.0);
        let weight = |source: usize| {
            let distance = (source as i64 as f64 + 0.5 - centre).abs() * narrowing;
            match self.by.filter {
                Filter::Cubic => keys_cubic(distance, ANTIALIASED_CUBIC_SLOPE),
                _ => (1.0 - distance).max(0.0),
            }
        };
        let reach = self.reach(at);
        let total: f64 = reach.clone().map(weight).sum();
        reach.for_each(|source| push(source, weight(source) / total));
    }
}

impl Taps {
    /// The terms of each row.
    #[inline]
    pub fn rows(&self) -> impl ExactSizeIterator<Item = &[Tap]> {
        self.starts.windows(2).map(|ends| &self.all[ends[0]..ends[1]])
    }
}
