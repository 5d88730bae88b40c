//! The factors of one matrix that is not small: its scaling, and the order and the signs of what is found.

use super::super::lu::sizes;
use super::NEARLY;
use super::reflections::{symmetric_band, triangle, upper_band};
use super::rotations::Vectors;
use super::rows::Rows;
#[cfg(feature = "faer")]
use super::with_faer::{self, Field};
use crate::cpu::grid::{Grid, transfer};
use crate::cpu::number::Real;
#[cfg(not(feature = "faer"))]
use crate::cpu::number::Real as Field;
use crate::{Array, Decomposition, Parts, Result};

/// Values in any order, and the vectors that go with them, as rows. A singular value may still be negative.
pub(super) struct Spectrum<T> {
    pub(super) values: Vec<f64>,
    /// The eigenvectors, or the longer singular vectors.
    pub(super) long: Option<Rows<T>>,
    pub(super) short: Option<Rows<T>>,
}

/// # Safety
///
/// The parts must be those of `a` for this method, and nothing else may be using those of the matrix at `index`.
pub(super) unsafe fn decompose<T: Field>(
    index: usize,
    out: &Parts,
    a: &Array,
    method: Decomposition,
    shares: bool,
) -> Result<()> {
    let ([_, m, n], matrix) = (sizes(a), Grid::matrix(a, index));
    let by_rows = method.is_symmetric() || (m < n && method != Decomposition::Qr);
    let (from, size) = if by_rows { (matrix, [m, n]) } else { (matrix.transposed(), [n, m]) };
    let mut rows = Rows::<T>::zeros(size[0], size[1])?;
    // SAFETY: the caller vouches for the matrix, and the rows are of its size.
    unsafe { transfer(rows.grid(), from, size) };
    if method.is_symmetric() {
        (0..n).for_each(|row| (0..row).for_each(|column| rows.row_mut(column)[row] = rows.row(row)[column]));
    }
    let write = |part: &Option<Array>, rows: &Rows<T>, as_columns: bool| {
        let Some(to) = part.as_ref().map(|part| Grid::matrix(part, index)) else { return };
        // SAFETY: the caller vouches for the part, which is of the size of these rows.
        unsafe {
            transfer(if as_columns { to.transposed() } else { to }, rows.grid(), [rows.count, rows.len])
        }
    };
    let give_up = || {
        for part in [&out.left, &out.values, &out.right].into_iter().flatten() {
            let ([_, rows, columns], start) = (sizes(part), Grid::matrix(part, index).row_start::<T>(0));
            // SAFETY: the caller vouches for the part, which is contiguous.
            unsafe { std::slice::from_raw_parts_mut(start, rows * columns) }.fill(T::of(f64::NAN));
        }
        Ok(())
    };
    let Some(unscale) = normalize(&mut rows) else { return give_up() };

    if method == Decomposition::Qr {
        let [mut q, mut r] = qr(rows, shares)?;
        let signs = Vec::from_iter((0..q.count).map(|at| if r.row(at)[at] < T::ZERO { -1.0 } else { 1.0 }));
        signs.iter().enumerate().for_each(|(at, &sign)| scale(q.row_mut(at), sign));
        let factors = Vec::from_iter(signs.iter().map(|sign| T::of(sign * unscale)));
        for column in 0..n {
            let entries = r.row_mut(column).iter_mut().zip(&factors).take(column + 1);
            entries.for_each(|(entry, &factor)| *entry = entry.times(factor));
        }
        write(&out.left, &q, true);
        write(&out.right, &r, true);
        return Ok(());
    }

    let (is_symmetric, has_vectors) = (method.is_symmetric(), out.left.is_some());
    let found = if is_symmetric { eigh(rows, has_vectors, shares) } else { svd(rows, has_vectors, shares) }?;
    let Some(mut spectrum) = found else { return give_up() };
    spectrum.sort(|value| if is_symmetric { value } else { -value.abs() });
    let Spectrum { values, long, short } = spectrum;
    let mut row = Rows::zeros(1, values.len())?;
    for (to, &value) in row.row_mut(0).iter_mut().zip(&values) {
        *to = T::of(if is_symmetric { value } else { value.abs() } * unscale);
    }
    write(&out.values, &row, false);
    let (Some(mut left), mut right) = (if m >= n { (long, short) } else { (short, long) }) else {
        return Ok(());
    };
    for (at, value) in values.iter().enumerate() {
        let sign = leading_sign(left.row(at));
        scale(left.row_mut(at), sign);
        right.iter_mut().for_each(|right| scale(right.row_mut(at), sign * value.signum()));
    }
    write(&out.left, &left, true);
    right.iter().for_each(|right| write(&out.right, right, false));
    Ok(())
}

/// The columns of both factors, from those of the matrix.
fn qr<T: Real>(columns: Rows<T>, shares: bool) -> Result<[Rows<T>; 2]> {
    let len = columns.len;
    let (reflections, r) = triangle(columns, shares)?;
    let mut q = Rows::identity(r.len, len)?;
    reflections.undo(&mut q, true, shares)?;
    Ok([q, r])
}

fn eigh<T: Field>(matrix: Rows<T>, has_vectors: bool, shares: bool) -> Result<Option<Spectrum<T>>> {
    #[cfg(feature = "faer")]
    if has_vectors
        && matrix.count >= with_faer::LEAST
        && let found @ Some(_) = with_faer::eigh(&matrix)?
    {
        return Ok(found);
    }
    let mut vectors = Vectors::new(has_vectors, [matrix.count; 2], shares)?;
    let (band, reflections) = symmetric_band(matrix)?;
    let Some(values) = band.eigenvalues(&mut vectors)? else { return Ok(None) };
    let mut long = vectors.finish()?;
    long.iter_mut().try_for_each(|rows| reflections.undo(rows, false, shares))?;
    Ok(Some(Spectrum { values, long, short: None }))
}

/// For the columns of a tall matrix.
fn svd<T: Field>(columns: Rows<T>, has_vectors: bool, shares: bool) -> Result<Option<Spectrum<T>>> {
    #[cfg(feature = "faer")]
    if has_vectors
        && columns.count >= with_faer::LEAST
        && let found @ Some(_) = with_faer::svd(&columns)?
    {
        return Ok(found);
    }
    let of_length = |len| Vectors::new(has_vectors, [columns.count, len], shares);
    let mut vectors = [of_length(columns.len)?, of_length(columns.count)?];
    let (band, reflections) = upper_band(columns)?;
    let Some(values) = band.singular_values(&mut vectors)? else { return Ok(None) };
    let [long, short] = vectors.map(Vectors::finish);
    let (mut long, mut short) = (long?, short?);
    for (rows, reflections) in [&mut long, &mut short].into_iter().zip(reflections) {
        rows.iter_mut().try_for_each(|rows| reflections.undo(rows, false, shares))?;
    }
    Ok(Some(Spectrum { values, long, short }))
}

impl<T: Real> Spectrum<T> {
    fn sort(&mut self, key: impl Fn(f64) -> f64) {
        for at in 0..self.values.len() {
            let values = &self.values;
            let lesser =
                |least: usize, next: usize| if key(values[next]) < key(values[least]) { next } else { least };
            let least = (at..values.len()).fold(at, lesser);
            if least > at {
                self.values.swap(at, least);
                [&mut self.long, &mut self.short].into_iter().flatten().for_each(|rows| rows.swap(at, least));
            }
        }
    }
}

/// The greatest size among some numbers, and NaN if there is one. Their bits are in the same order.
fn largest<T: Real>(entries: &[T]) -> f64 {
    if T::IS_SINGLE {
        f32::from_bits(entries.iter().fold(0, |most, entry| most.max(entry.bits() as i32 & i32::MAX)) as u32)
            .into()
    } else {
        f64::from_bits(entries.iter().fold(0, |most, entry| most.max(entry.bits() & (u64::MAX >> 1))))
    }
}

/// Brings the largest element to about 1, and returns the factor that undoes this, if all are finite.
fn normalize<T: Real>(rows: &mut Rows<T>) -> Option<f64> {
    let largest = Some(largest(rows.all_mut())).filter(|largest| largest.is_finite())?;
    let limit = T::MAX_EXPONENT as i32 - 1;
    let exponent = (libm::frexp(largest).1 - 1).clamp(-limit, limit);
    scale(rows.all_mut(), libm::scalbn(1.0, -exponent));
    Some(libm::scalbn(1.0, exponent))
}

fn scale<T: Real>(entries: &mut [T], factor: f64) {
    if factor != 1.0 {
        let factor = T::of(factor);
        entries.iter_mut().for_each(|entry| *entry = entry.times(factor));
    }
}

/// The sign of the first entry that is [nearly](NEARLY) the largest.
fn leading_sign<T: Real>(vector: &[T]) -> f64 {
    let least = largest(vector) * NEARLY;
    vector.iter().map(|entry| entry.to_f64()).find(|entry| entry.abs() >= least).map_or(1.0, f64::signum)
}
