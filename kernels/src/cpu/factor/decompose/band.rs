//! Makes a band diagonal by QR steps with Wilkinson's shift, each of which chases a bulge down it. The band is in `f64`,
//! and comes from a matrix whose largest element was about 1.

use super::rotations::{Rotation, Vectors};
use crate::Result;
use crate::cpu::number::Real;

/// A value takes about two.
const MOST_STEPS_FOR_EACH: usize = 30;
const NEGLIGIBLE: f64 = f64::EPSILON / 2.0;

#[derive(Default)]
pub(super) struct Band {
    pub(super) diagonal: Vec<f64>,
    /// The diagonal above that, and in a symmetric matrix also the one below.
    pub(super) beside: Vec<f64>,
}

/// The eigenvalue of `[[a, off], [off, b]]` that is nearer to `b`.
fn shift([a, b, off]: [f64; 3]) -> f64 {
    let half = (a - b) / 2.0;
    b - off * off / (half + (half * half + off * off).sqrt().copysign(half))
}

impl Band {
    /// Calls `step` with the first and the last row of the lowest part that is not yet diagonal, until there is none.
    /// It gives the diagonal, unless that takes too many steps.
    fn reduce<T: Real>(
        mut self,
        mut step: impl FnMut(&mut [f64], &mut [f64], [usize; 2]) -> Result<()>,
    ) -> Result<Option<Vec<f64>>> {
        let precision = 0.25 / (1u64 << T::FRACTION_BITS) as f64;
        let (diagonal, beside) = (&mut self.diagonal[..], &mut self.beside[..]);
        let mut last = beside.len();
        for _ in 0..=MOST_STEPS_FOR_EACH * diagonal.len() {
            let splits = |&at: &usize| {
                beside[at].abs() <= NEGLIGIBLE.max(precision * (diagonal[at].abs() + diagonal[at + 1].abs()))
            };
            let Some(joint) = (0..last).rev().find(|at| !splits(at)) else { return Ok(Some(self.diagonal)) };
            let first = (0..joint).rev().find(splits).map_or(0, |at| at + 1);
            last = joint + 1;
            if first > 0 {
                beside[first - 1] = 0.0;
            }
            step(diagonal, beside, [first, last])?;
        }
        Ok(None)
    }

    /// The eigenvalues of a symmetric band, in no order.
    pub(super) fn eigenvalues<T: Real>(self, vectors: &mut Vectors<T>) -> Result<Option<Vec<f64>>> {
        self.reduce::<T>(|diagonal, beside, [first, last]| {
            let shift = shift([diagonal[last - 1], diagonal[last], beside[last - 1]]);
            let (mut lead, mut bulge) = (diagonal[first] - shift, beside[first]);
            for at in first..last {
                let (rotation @ Rotation { cosine, sine }, length) = Rotation::onto_axis(lead, bulge);
                vectors.rotate([at, at + 1], rotation);
                if at > first {
                    beside[at - 1] = length;
                }
                let mixed = sine * (diagonal[at + 1] - diagonal[at]) + 2.0 * cosine * beside[at];
                diagonal[at] += sine * mixed;
                diagonal[at + 1] -= sine * mixed;
                lead = cosine * mixed - beside[at];
                if at + 1 < last {
                    (bulge, beside[at + 1]) = (sine * beside[at + 1], cosine * beside[at + 1]);
                }
            }
            beside[last - 1] = lead;
            vectors.keep_up()
        })
    }

    /// The singular values of an upper band, in no order and with either sign.
    pub(super) fn singular_values<T: Real>(
        self,
        [left, right]: &mut [Vectors<T>; 2],
    ) -> Result<Option<Vec<f64>>> {
        self.reduce::<T>(|diagonal, beside, [first, last]| {
            // No bulge would get past a tiny element of the diagonal, but the rest of its row can be turned away. The
            // element stays, since a gradient divides by it.
            if let Some(row) = (first..last).rev().find(|&at| diagonal[at].abs() <= NEGLIGIBLE) {
                let mut bulge = std::mem::take(&mut beside[row]);
                for at in row + 1..=last {
                    let rotation;
                    (rotation, diagonal[at]) = Rotation::onto_axis(diagonal[at], bulge);
                    left.rotate([at, row], rotation);
                    if at < last {
                        (bulge, beside[at]) = (-rotation.sine * beside[at], rotation.cosine * beside[at]);
                    }
                }
                return left.keep_up();
            }
            let squared =
                |at: usize| diagonal[at].powi(2) + if at > first { beside[at - 1].powi(2) } else { 0.0 };
            let shift = shift([squared(last - 1), squared(last), diagonal[last - 1] * beside[last - 1]]);
            let (mut lead, mut bulge) = (squared(first) - shift, diagonal[first] * beside[first]);
            for at in first..last {
                let (rotation @ Rotation { cosine, sine }, length) = Rotation::onto_axis(lead, bulge);
                right.rotate([at, at + 1], rotation);
                if at > first {
                    beside[at - 1] = length;
                }
                let (corner, next) = (cosine * beside[at] - sine * diagonal[at], cosine * diagonal[at + 1]);
                let (rotation @ Rotation { cosine, sine }, length) =
                    Rotation::onto_axis(cosine * diagonal[at] + sine * beside[at], sine * diagonal[at + 1]);
                left.rotate([at, at + 1], rotation);
                (diagonal[at], diagonal[at + 1]) = (length, cosine * next - sine * corner);
                lead = cosine * corner + sine * next;
                if at + 1 < last {
                    (bulge, beside[at + 1]) = (sine * beside[at + 1], cosine * beside[at + 1]);
                }
            }
            beside[last - 1] = lead;
            left.keep_up()?;
            right.keep_up()
        })
    }
}
