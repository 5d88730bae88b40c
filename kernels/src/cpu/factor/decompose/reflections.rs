//! Householder reflections, which bring a matrix down to a triangle or to a band of two or three diagonals.
//!
//! A reflection takes `weight * (row · normal) * normal` from a row. Its normal has the length of that row, and
//! starts with zeros.

use std::ops::Range;

use super::band::Band;
use super::rows::{Rows, add, dot};
use crate::Result;
use crate::cpu::grid::Grid;
use crate::cpu::number::Real;
use crate::cpu::product::subtract_product;
use crate::cpu::simd::vectorize;

/// How many reflections are made at once, by matrix products.
const PANEL: usize = 32;
/// A squared length below which the reciprocal could overflow.
const NOTHING: f64 = 1e-290;

/// Reflections in the order in which they were found. The normal in row `i` is 0 before column `i`.
pub(super) struct Reflections<T> {
    normals: Rows<T>,
    weights: Vec<T>,
}

/// Turns a row into the normal that leaves only the entry `at` of those from there on. It returns what that entry
/// becomes, and the weight.
fn find<T: Real>(row: &mut [T], at: usize) -> (f64, T) {
    let (before, rest) = row.split_at_mut(at + 1);
    let (head, mut sums) = (before[at].to_f64(), [0.0; 8]);
    let (whole, last) = rest.as_chunks::<8>();
    for chunk in whole {
        sums.iter_mut().zip(chunk).for_each(|(sum, entry)| *sum += entry.to_f64().powi(2));
    }
    let tail: f64 = last.iter().map(|entry| entry.to_f64().powi(2)).chain(sums).sum();
    before.fill(T::ZERO);
    before[at] = T::ONE;
    if tail < NOTHING {
        return (head, T::ZERO);
    }
    let length = (head * head + tail).sqrt().copysign(head);
    let scale = 1.0 / (head + length);
    rest.iter_mut().for_each(|entry| *entry = T::of(entry.to_f64() * scale));
    (-length, T::of((head + length) / length))
}

/// Reflects some rows by the normal in row `step`, which is not among them.
fn reflect<T: Real>(matrix: &mut Rows<T>, rows: Range<usize>, step: usize, weight: T) {
    assert!(step < rows.start && rows.end <= matrix.count);
    let (matrix, normal, span) = (&*matrix, matrix.start(step), matrix.span(step));
    // SAFETY: the rows are the matrix's, which is borrowed.
    unsafe {
        vectorize!(T, |zero| for row in rows {
            let factor = T::ZERO.minus(weight).times(dot(zero, [matrix.start(row), normal], &span));
            add(zero, matrix.start(row), [(factor, normal)], &span);
        });
    }
}

/// Reflects `count` rows of `len` entries by a few normals, in their order or `backwards`.
///
/// # Safety
///
/// Both matrices must be valid and hold `T`, and nothing else may be using `rows`.
unsafe fn reflect_by_panel<T: Real>(
    (rows, [count, len]): (Grid, [usize; 2]),
    (normals, weights): (Grid, &[T]),
    backwards: bool,
    shares: bool,
) -> Result<()> {
    let panel = weights.len();
    let (mut factors, overlaps) = (Rows::<T>::zeros(panel, count)?, Rows::<T>::zeros(panel, panel)?);
    // SAFETY: the caller vouches for the matrices, and the other two are of these sizes.
    unsafe {
        subtract_product::<T>(factors.grid(), normals, rows.transposed(), [panel, len, count], shares)?;
        subtract_product::<T>(overlaps.grid(), normals, normals.transposed(), [panel, len, panel], shares)?;
        // Each reflection meets the rows as the earlier ones have left them.
        for step in 0..panel {
            let (at, earlier) =
                if backwards { (panel - 1 - step, panel - step..panel) } else { (step, 0..step) };
            let (all, overlaps, span) = (&factors, overlaps.row(at), factors.span(0));
            vectorize!(T, |zero| for other in earlier {
                add(zero, all.start(at), [(T::ZERO.minus(overlaps[other]), all.start(other))], &span);
            });
            let scale = T::ZERO.minus(weights[at]);
            factors.row_mut(at).iter_mut().for_each(|factor| *factor = factor.times(scale));
        }
        subtract_product::<T>(rows, factors.grid().transposed(), normals, [count, panel, len], shares)
    }
}

impl<T: Real> Reflections<T> {
    /// Undoes the reflections on each row. It is quicker if the rows are those of the identity.
    pub(super) fn undo(&self, rows: &mut Rows<T>, is_identity: bool, shares: bool) -> Result<()> {
        assert_eq!(rows.len, self.normals.len);
        for (panel, weights) in self.weights.chunks(PANEL).enumerate().rev() {
            let (first, skipped) = (panel * PANEL, if is_identity { panel * PANEL } else { 0 });
            let part = (rows.grid().at(skipped, first), [rows.count - skipped, rows.len - first]);
            // SAFETY: both parts lie inside their matrices, and the rows are borrowed.
            unsafe { reflect_by_panel(part, (self.normals.grid().at(first, first), weights), true, shares) }?;
        }
        Ok(())
    }
}

/// The reflections that make a matrix an upper triangle, and the columns of that. The rows given are its columns.
pub(super) fn triangle<T: Real>(mut columns: Rows<T>, shares: bool) -> Result<(Reflections<T>, Rows<T>)> {
    let (count, len) = (columns.count, columns.len);
    let k = count.min(len);
    let (mut triangle, mut weights) = (Rows::zeros(count, k)?, Vec::with_capacity(k));
    for first in (0..k).step_by(PANEL) {
        let end = k.min(first + PANEL);
        for step in first..end {
            triangle.row_mut(step)[..step].copy_from_slice(&columns.row(step)[..step]);
            let (diagonal, weight) = find(columns.row_mut(step), step);
            triangle.row_mut(step)[step] = T::of(diagonal);
            weights.push(weight);
            reflect(&mut columns, step + 1..end, step, weight);
        }
        if end < count {
            let later = (columns.grid().at(end, first), [count - end, len - first]);
            // SAFETY: both parts lie inside the matrix, and apart.
            unsafe {
                reflect_by_panel(later, (columns.grid().at(first, first), &weights[first..]), false, shares)
            }?;
        }
    }
    (k..count).for_each(|column| triangle.row_mut(column).copy_from_slice(columns.row(column)));
    Ok((Reflections { normals: columns, weights }, triangle))
}

/// The band of three diagonals that reflections from both sides make of a symmetric matrix.
pub(super) fn symmetric_band<T: Real>(mut matrix: Rows<T>) -> Result<(Band, Reflections<T>)> {
    let n = matrix.count;
    let (mut band, mut weights, mut image) = (Band::default(), Vec::new(), Rows::<T>::zeros(1, n)?);
    for step in 0..n - 1 {
        band.diagonal.push(matrix.row(step)[step].to_f64());
        let (beside, weight) = find(matrix.row_mut(step), step + 1);
        band.beside.push(beside);
        weights.push(weight);
        image.row_mut(0)[step] = T::ZERO;
        let (matrix, normal, image, span) =
            (&matrix, matrix.start(step), image.start(0), matrix.span(step + 1));
        // SAFETY: all the rows have `n` entries and their padding, and both matrices are this function's own.
        unsafe {
            vectorize!(T, |zero| {
                for row in step + 1..n {
                    *image.add(row) =
                        T::ZERO.minus(weight).times(dot(zero, [matrix.start(row), normal], &span));
                }
                let overlap = T::of(-0.5).times(weight).times(dot(zero, [image, normal], &span));
                add(zero, image, [(overlap, normal)], &span);
                // Going back up starts with the rows that are still in the cache.
                for row in (step + 1..n).rev() {
                    add(
                        zero,
                        matrix.start(row),
                        [(*normal.add(row), image), (*image.add(row), normal)],
                        &span,
                    );
                }
            });
        }
    }
    band.diagonal.push(matrix.row(n - 1)[n - 1].to_f64());
    Ok((band, Reflections { normals: matrix, weights }))
}

/// The band of two diagonals that a tall matrix becomes, and the reflections of its columns and of its rows. The rows
/// given are its columns.
pub(super) fn upper_band<T: Real>(mut columns: Rows<T>) -> Result<(Band, [Reflections<T>; 2])> {
    let k = columns.count;
    let (mut normals, mut image) = (Rows::<T>::zeros(k, k)?, Rows::<T>::zeros(1, columns.len)?);
    let (mut band, mut weights) = (Band::default(), [Vec::new(), Vec::new()]);
    for step in 0..k {
        let (diagonal, weight) = find(columns.row_mut(step), step);
        band.diagonal.push(diagonal);
        weights[0].push(weight);
        if step + 1 == k {
            break;
        }
        reflect(&mut columns, step + 1..k, step, weight);
        (step + 1..k).for_each(|at| normals.row_mut(step)[at] = columns.row(at)[step]);
        let (beside, weight) = find(normals.row_mut(step), step + 1);
        band.beside.push(beside);
        weights[1].push(weight);
        image.all_mut().fill(T::ZERO);
        let (columns, normal, image, span) =
            (&columns, normals.row(step), image.start(0), columns.span(step + 1));
        // SAFETY: the image is as long as a column, and both matrices are this function's own.
        unsafe {
            vectorize!(T, |zero| {
                let mut at = k;
                while at > step + 4 {
                    at -= 4;
                    add(
                        zero,
                        image,
                        [0, 1, 2, 3].map(|next| (normal[at + next], columns.start(at + next))),
                        &span,
                    );
                }
                for (at, &factor) in normal[..at].iter().enumerate().skip(step + 1) {
                    add(zero, image, [(factor, columns.start(at))], &span);
                }
                for (at, &factor) in normal.iter().enumerate().skip(step + 1) {
                    add(zero, columns.start(at), [(T::ZERO.minus(weight).times(factor), image)], &span);
                }
            });
        }
    }
    let [long, short] = weights;
    Ok((band, [Reflections { normals: columns, weights: long }, Reflections { normals, weights: short }]))
}
