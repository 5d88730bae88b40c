//! Rotations of pairs of rows. Many are gathered, and then run over one strip of columns after another, which stays in
//! the cache.

use super::rows::Rows;
use crate::Result;
use crate::cpu::number::Real;
use crate::cpu::parallel::split;
use crate::cpu::simd::{MAX_LANES, vectorize};

/// How many are gathered.
const PLENTY: usize = 1 << 14;
const STRIP_BYTES: usize = 256;

#[derive(Clone, Copy)]
pub(super) struct Rotation {
    pub(super) cosine: f64,
    pub(super) sine: f64,
}

impl Rotation {
    /// The one that turns `[x, y]` onto the first axis, and where it ends there.
    #[inline(always)]
    pub(super) fn onto_axis(x: f64, y: f64) -> (Self, f64) {
        let square = x * x + y * y;
        if square < 1e-290 {
            return (Self { cosine: 1.0, sine: 0.0 }, x);
        }
        let length = square.sqrt();
        (Self { cosine: x / length, sine: y / length }, length)
    }
}

/// Vectors that start as the rows of the identity, if they are wanted at all.
pub(super) struct Vectors<T> {
    rows: Option<Rows<T>>,
    waiting: Vec<([u32; 2], [T; 2])>,
    shares: bool,
}

impl<T: Real> Vectors<T> {
    pub(super) fn new(is_wanted: bool, [count, len]: [usize; 2], shares: bool) -> Result<Self> {
        Ok(Self {
            rows: is_wanted.then(|| Rows::identity(count, len)).transpose()?,
            waiting: Vec::new(),
            shares,
        })
    }

    #[inline(always)]
    pub(super) fn rotate(&mut self, pair: [usize; 2], Rotation { cosine, sine }: Rotation) {
        if let Some(rows) = &self.rows {
            assert!(pair[0].max(pair[1]) < rows.count);
            self.waiting.push((pair.map(|row| row as u32), [T::of(cosine), T::of(sine)]));
        }
    }

    pub(super) fn keep_up(&mut self) -> Result<()> {
        if self.waiting.len() < PLENTY { Ok(()) } else { self.run() }
    }

    pub(super) fn finish(mut self) -> Result<Option<Rows<T>>> {
        self.run()?;
        Ok(self.rows)
    }

    fn run(&mut self) -> Result<()> {
        let Some(rows) = &self.rows else { return Ok(()) };
        // Past the square, the rows hold only zeros.
        let (grid, len, waiting) = (rows.grid(), rows.count.next_multiple_of(MAX_LANES), &self.waiting[..]);
        let (width, grid) = (STRIP_BYTES / size_of::<T>(), &grid);
        split(len.div_ceil(width), if self.shares { waiting.len() * len } else { 0 }, |strips| {
            for first in strips.map(|strip| strip * width) {
                let (strip, width) = (grid.at(0, first), width.min(len - first));
                // SAFETY: the strip is whole vectors of rows that `rotate` has checked, and no other unit uses it.
                unsafe {
                    vectorize!(T, |zero| for &([upper, lower], [cosine, sine]) in waiting {
                        let (upper, lower) =
                            (strip.row_start::<T>(upper as usize), strip.row_start::<T>(lower as usize));
                        let (cosine, sine, all) = (zero.splat(cosine), zero.splat(sine), zero.lanes());
                        let (minus_sine, mut at) = (zero - sine, 0);
                        while at < width {
                            let (x, y) = (zero.load(upper.add(at), all), zero.load(lower.add(at), all));
                            sine.mul_add(y, cosine * x).store(upper.add(at), all);
                            minus_sine.mul_add(x, cosine * y).store(lower.add(at), all);
                            at += all;
                        }
                    });
                }
            }
            Ok(())
        })?;
        self.waiting.clear();
        Ok(())
    }
}
