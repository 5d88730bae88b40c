//! The exponential of a matrix. It is halved until no row's sizes add up to more than 1, goes through a Taylor
//! polynomial, and is squared as often as it was halved. The polynomial is one in the fourth power, whose coefficients
//! are sums of the lower powers, which takes few products.

use std::ops::Range;

use super::for_matrices;
use super::lanes::{Batch, LANES, Table, groups};
use super::lu::sizes;
use crate::cpu::grid::{Grid, transfer};
use crate::cpu::number::Real;
use crate::cpu::product::subtract_product;
use crate::cpu::simd::{Floats, vectorize};
use crate::pool::Scratch;
use crate::{Array, DType, Result};

/// The most rows of a matrix that is worked on in lanes. A gradient takes the exponential of twice as many.
const SMALL: usize = 24;

/// The reciprocals of the factorials, four at a time.
const COEFFICIENTS: [[f64; 4]; 5] = {
    let (mut all, mut at, mut factorial) = ([[1.0; 4]; 5], 1, 1.0);
    while at < 20 {
        factorial *= at as f64;
        all[at / 4][at % 4] = 1.0 / factorial;
        at += 1;
    }
    all
};

/// Those after which the rest is less than the rounding of a type.
fn coefficients(dtype: DType) -> &'static [[f64; 4]] {
    if dtype == DType::F64 { &COEFFICIENTS } else { &COEFFICIENTS[..3] }
}

pub(crate) fn matrix_exp(out: &mut Array, a: &Array) -> Result<()> {
    let ([count, n, _], out) = (sizes(a), &*out);
    let large = if a.dtype() == DType::F64 { by_products::<f64> } else { by_products::<f32> };
    // SAFETY: the matrices lie inside their arrays, and no other task writes these of the output.
    for_matrices(count, (n * n).saturating_mul(64 + n), |mut matrices, shares| unsafe {
        if n <= SMALL {
            return in_lanes(matrices, [out, a].map(Batch::of), n, coefficients(a.dtype()));
        }
        matrices.try_for_each(|index| large(Grid::matrix(out, index), Grid::matrix(a, index), n, shares))
    })
}

unsafe fn by_products<T: Real>(out: Grid, a: Grid, n: usize, shares: bool) -> Result<()> {
    let (len, memory) = (n * n, Scratch::of::<T>(5 * n * n)?);
    // SAFETY: the memory is initialised and of this size. The caller vouches for the output, which is contiguous.
    let (room, out) = unsafe {
        transfer(Grid::dense(memory.start::<T>(), n), a, [n, n]);
        let slice = |start, len| std::slice::from_raw_parts_mut::<T>(start, len);
        (slice(memory.start(), 5 * len), slice(out.row_start(0), len))
    };
    let subtract = |out: &mut [T], a: &[T], b: &[T]| {
        let [a, b] = [a, b].map(|matrix| Grid::dense(matrix.as_ptr().cast_mut(), n));
        // SAFETY: each slice is a whole matrix, and the operands are only read.
        unsafe { subtract_product::<T>(Grid::dense(out.as_mut_ptr(), n), a, b, [n; 3], shares) }
    };
    let minus_product = |out: &mut [T], a: &[T], b: &[T]| {
        out.fill(T::ZERO);
        subtract(out, a, b)
    };
    let mut matrices = room.chunks_exact_mut(len);
    let [first, minus_second, third, minus_fourth, spare] =
        std::array::from_fn(|_| matrices.next().expect("there is room for five"));

    let mut norm = 0f64;
    for row in first.chunks_exact(n) {
        let sum: f64 = row.iter().map(|entry| entry.to_f64().abs()).sum();
        if !sum.is_finite() {
            out.fill(T::of(f64::NAN));
            return Ok(());
        }
        norm = norm.max(sum);
    }
    let halvings = libm::frexp(norm).1.max(0);
    let scale = libm::scalbn(1.0, -halvings);
    first.iter_mut().for_each(|entry| *entry = T::of(entry.to_f64() * scale));
    minus_product(minus_second, first, first)?;
    minus_product(third, minus_second, first)?;
    minus_product(minus_fourth, minus_second, minus_second)?;

    // The two matrices take turns, so that the last step writes the output.
    let blocks = coefficients(T::HELD);
    let (mut total, mut next) =
        if (blocks.len() + halvings as usize).is_multiple_of(2) { (out, spare) } else { (spare, out) };
    for (step, block) in blocks.iter().rev().enumerate() {
        let [c0, c1, c2, c3] = block.map(T::of);
        for (((sum, &a1), &a2), &a3) in next.iter_mut().zip(&*first).zip(&*minus_second).zip(&*third) {
            *sum = c3.times(a3).minus(c2.times(a2)).plus(c1.times(a1));
        }
        next.iter_mut().step_by(n + 1).for_each(|sum| *sum = sum.plus(c0));
        if step > 0 {
            subtract(next, minus_fourth, total)?;
        }
        std::mem::swap(&mut total, &mut next);
    }
    for _ in 0..halvings {
        minus_product(next, total, total)?;
        std::mem::swap(&mut total, &mut next);
    }
    if halvings > 0 {
        total.iter_mut().for_each(|entry| *entry = T::ZERO.minus(*entry));
    }
    Ok(())
}

unsafe fn in_lanes(
    batch: Range<usize>,
    [out, a]: [Batch<'_>; 2],
    n: usize,
    blocks: &[[f64; 4]],
) -> Result<()> {
    let width = n | 1;
    let memory = Scratch::of::<[f64; LANES]>(6 * n * width)?;
    let room = memory.start::<f64>();
    // SAFETY: the caller vouches for the matrices, six of which fit the table.
    unsafe {
        vectorize!(f64, |zero| for group in groups(batch, zero.lanes()) {
            let table = Table { start: room.cast(), width };
            Table::load(table, group, a, [n, n]);
            exponential(zero, table, n, blocks).store(group, out, [n, n]);
        });
    }
    Ok(())
}

/// The exponential of the first of six matrices that lie one below the other. The result is another of them.
#[inline(always)]
unsafe fn exponential<V: Floats<f64>>(zero: V, first: Table<V>, n: usize, blocks: &[[f64; 4]]) -> Table<V> {
    let [second, third, fourth, mut total, mut next] = [1, 2, 3, 4, 5].map(|at| first.part(at * n, 0));
    let (half, one, infinity) = (zero.splat(0.5), zero.splat(1.0), zero.splat(f64::INFINITY));
    // SAFETY: the caller has filled the first matrix, and each of the others is written before it is read.
    unsafe {
        let mut norm = half;
        for row in 0..n {
            let mut sum = zero;
            for column in 0..n {
                sum = sum + first.get(row, column).abs();
            }
            norm = norm.maximum(sum);
        }
        let halvings = norm.if_less(infinity, norm, half).exponent() + one;
        first.scale([n, n], norm.if_less(infinity, one.scale_far(zero - halvings), zero.splat(f64::NAN)));
        multiply(second, [first, first], n);
        multiply(third, [second, first], n);
        multiply(fourth, [second, second], n);

        for (step, block) in blocks.iter().rev().enumerate() {
            if step > 0 {
                multiply(next, [fourth, total], n);
            }
            for row in 0..n {
                for column in 0..n {
                    let mut sum = if step > 0 { next.get(row, column) } else { zero };
                    sum = third.get(row, column).mul_add(zero.splat(block[3]), sum);
                    sum = second.get(row, column).mul_add(zero.splat(block[2]), sum);
                    total.set(row, column, first.get(row, column).mul_add(zero.splat(block[1]), sum));
                }
                total.set(row, row, total.get(row, row) + zero.splat(block[0]));
            }
        }
        for step in 0..halvings.across(V::max).head() as usize {
            multiply(next, [total, total], n);
            for row in 0..n {
                for column in 0..n {
                    let (squared, done) = (next.get(row, column), total.get(row, column));
                    next.set(row, column, zero.splat(step as f64).if_less(halvings, squared, done));
                }
            }
            std::mem::swap(&mut total, &mut next);
        }
    }
    total
}

/// Two rows and two columns at a time. With an odd size, the last is taken twice.
#[inline(always)]
unsafe fn multiply<V: Floats<f64>>(out: Table<V>, [a, b]: [Table<V>; 2], n: usize) {
    for top in (0..n).step_by(2) {
        for left in (0..n).step_by(2) {
            let (bottom, right) = ((top + 1).min(n - 1), (left + 1).min(n - 1));
            // SAFETY: the caller has filled the operands, and a table is made only beside a vector.
            unsafe {
                let mut sums = [V::zero(); 4];
                for at in 0..n {
                    let (upper, lower, one, other) =
                        (a.get(top, at), a.get(bottom, at), b.get(at, left), b.get(at, right));
                    sums = [
                        upper.mul_add(one, sums[0]),
                        upper.mul_add(other, sums[1]),
                        lower.mul_add(one, sums[2]),
                        lower.mul_add(other, sums[3]),
                    ];
                }
                out.set(top, left, sums[0]);
                out.set(top, right, sums[1]);
                out.set(bottom, left, sums[2]);
                out.set(bottom, right, sums[3]);
            }
        }
    }
}
