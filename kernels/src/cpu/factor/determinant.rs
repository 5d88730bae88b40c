//! Determinants and their slopes, from the pivots of an elimination.

use std::ops::Range;

use super::lanes::{Batch, LANES, Table, groups};
use super::lu::{Lu, factoring_work, sizes, solving_work};
use super::small::{eliminate, substitute};
use super::{LEAF, for_matrices};
use crate::cpu::grid::Grid;
use crate::cpu::number::Real;
use crate::cpu::simd::{Floats, vectorize};
use crate::pool::Scratch;
use crate::{Array, DType, Determinant, Error, Result};

pub(crate) fn determinant(out: &mut Array, a: &Array, wanted: Determinant) -> Result<()> {
    let ([count, n, _], out) = (sizes(a), &*out);
    let work = factoring_work(n).saturating_add(if wanted.is_matrix() { solving_work(n, n) } else { 0 });
    let large = if a.dtype() == DType::F64 { by_factors::<f64> } else { by_factors::<f32> };
    // SAFETY: the matrices lie inside their arrays, and no other task writes their part of the output.
    for_matrices(count, work, |matrices, shares| unsafe {
        if n <= LEAF { in_lanes(matrices, out, a, wanted) } else { large(matrices, out, a, wanted, shares) }
    })
}

/// A product of pivots, as `fraction * 2^exponent`, so that no partial product leaves the range of `f64`.
#[derive(Clone, Copy)]
struct Product {
    fraction: f64,
    exponent: i32,
}

impl Product {
    #[inline(always)]
    fn of(pivots: impl Iterator<Item = f64>) -> Self {
        let (mut fraction, mut exponent) = (1.0, 0i32);
        for pivot in pivots {
            if (1e-300..1e300).contains(&(fraction * pivot).abs()) {
                fraction *= pivot;
            } else {
                let [(a, a_exponent), (b, b_exponent)] = [fraction, pivot].map(libm::frexp);
                (fraction, exponent) = (a * b, exponent.saturating_add(a_exponent + b_exponent));
            }
        }
        Self { fraction, exponent }
    }

    #[inline(always)]
    fn times(self, factor: f64) -> f64 {
        let product = self.fraction * factor;
        if self.exponent == 0 { product } else { libm::scalbn(product, self.exponent) }
    }

    /// Writes the value, or the sign and the logarithm, of the matrix at `index`.
    #[inline(always)]
    unsafe fn write(self, out: &Array, index: usize, wanted: Determinant) {
        // SAFETY: the caller vouches for the position in the contiguous output.
        let write = |at: usize, value: f64| unsafe {
            match out.dtype() {
                DType::F64 => *out.first().cast::<f64>().add(at) = value,
                _ => *out.first().cast::<f32>().add(at) = value as f32,
            }
        };
        if wanted == Determinant::Value {
            return write(index, self.times(1.0) + 0.0);
        }
        write(index, f64::from(i8::from(self.fraction > 0.0) - i8::from(self.fraction < 0.0)));
        let log = self.fraction.abs().ln() + f64::from(self.exponent) * std::f64::consts::LN_2;
        write(out.layout().strides()[0] + index, log);
    }
}

unsafe fn by_factors<T: Real>(
    batch: Range<usize>,
    out: &Array,
    a: &Array,
    wanted: Determinant,
    shares: bool,
) -> Result<()> {
    let n = sizes(a)[1];
    let ((lu, _memory), identity) =
        (Lu::with_memory::<T>(n)?, wanted.is_matrix().then(|| Scratch::of::<T>(n * n)));
    let identity = identity.transpose()?;
    // SAFETY: the caller vouches for the matrices and the output, and the memory holds the factors and the identity.
    unsafe {
        if let Some(identity) = &identity {
            identity.start::<T>().write_bytes(0, n * n);
            (0..n).for_each(|at| *identity.start::<T>().add(at * (n + 1)) = T::ONE);
        }
        for index in batch {
            let product = match lu.factorize::<T>(Grid::matrix(a, index), shares) {
                Ok(()) => Product::of((0..n).map(|at| lu.signed_pivot::<T>(at))),
                Err(Error::Singular(_)) => Product { fraction: 0.0, exponent: 0 },
                Err(other) => return Err(other),
            };
            let Some(identity) = &identity else {
                product.write(out, index, wanted);
                continue;
            };
            if product.fraction == 0.0 {
                // Only this elimination goes on past a pivot of 0.
                in_lanes(index..index + 1, out, a, wanted)?;
                continue;
            }
            let x = Grid::matrix(out, index);
            lu.solve::<T>(x, Grid::dense(identity.start::<T>(), n), n, false, shares)?;
            if wanted == Determinant::Adjugate {
                let entries = std::slice::from_raw_parts_mut(x.row_start::<T>(0), n * n);
                entries.iter_mut().for_each(|entry| *entry = T::of(product.times(entry.to_f64())));
            }
        }
    }
    Ok(())
}

unsafe fn in_lanes(batch: Range<usize>, out: &Array, a: &Array, wanted: Determinant) -> Result<()> {
    let n = sizes(a)[1];
    let (a, width) = (Batch::of(a), if wanted.is_matrix() { 2 * n } else { n });
    let memory = Scratch::of::<[f64; LANES]>(n * width)?;
    let room = memory.start::<f64>();
    // SAFETY: the caller vouches for the output and the matrices, which fit the table.
    unsafe {
        vectorize!(f64, |zero| for group in groups(batch, zero.lanes()) {
            let table = Table { start: room.cast(), width };
            Table::load(table, group, a, [n, n]);
            if wanted.is_matrix() {
                table.part(0, n).set_identity(zero, [n, n]);
            }
            let (_, sign) = eliminate(zero, table, n);
            match wanted {
                Determinant::Inverse => substitute(table, n),
                Determinant::Adjugate => substitute_undivided(table, n, sign),
                Determinant::Value | Determinant::SignAndLog => {
                    table.set(0, 0, table.get(0, 0) * sign);
                    for lane in 0..group.count {
                        let pivots = (0..n).map(|at| *table.at(at, at).add(lane));
                        Product::of(pivots).write(out, group.first + lane, wanted);
                    }
                    continue;
                }
            }
            table.part(0, n).store(group, Batch::of(out), [n, n]);
        });
    }
    Ok(())
}

/// As [`substitute`], times the determinant. It multiplies the other rows by each pivot, and so never divides by one.
#[inline(always)]
unsafe fn substitute_undivided<V: Floats<f64>>(table: Table<V>, n: usize, sign: V) {
    // SAFETY: the caller has filled `n` rows.
    unsafe {
        for known in (1..n).rev() {
            let pivot = table.get(known, known);
            for row in 0..known {
                let factor = table.get(row, known);
                for column in n..table.width {
                    table.set(
                        row,
                        column,
                        pivot * table.get(row, column) - factor * table.get(known, column),
                    );
                }
            }
        }
        let mut earlier_pivots = sign;
        for row in 0..n {
            table.part(row, n).scale([1, n], earlier_pivots);
            earlier_pivots = earlier_pivots * table.get(row, row);
        }
    }
}
