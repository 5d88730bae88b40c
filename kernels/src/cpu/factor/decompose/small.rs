//! The factors of small matrices, one in each lane. A row of a table is a column of its matrix.

use std::ops::Range;

use super::super::lanes::{Batch, Group, LANES, Table, groups};
use super::super::lu::sizes;
use super::NEARLY;
use super::jacobi::{diagonalize, dot, orthogonalize};
use crate::cpu::math::unit_scale;
use crate::cpu::simd::{Floats, vectorize};
use crate::pool::Scratch;
use crate::{Array, DType, Decomposition, Parts, Result};

/// A squared length below which the reciprocal could overflow.
const NOTHING: f64 = 1e-290;

/// What is the same for all the matrices.
#[derive(Clone, Copy)]
struct Task<'a> {
    a: Batch<'a>,
    left: Option<Batch<'a>>,
    values: Option<Batch<'a>>,
    right: Option<Batch<'a>>,
    size: [usize; 2],
    /// The square of the cosine at which two vectors count as orthogonal.
    tolerance: f64,
}

/// # Safety
///
/// The parts must be those of `a` for this method, and nothing else may be using those of these matrices.
pub(super) unsafe fn decompose(
    batch: Range<usize>,
    out: &Parts,
    a: &Array,
    method: Decomposition,
) -> Result<()> {
    let [_, m, n] = sizes(a);
    let [left, values, right] = [&out.left, &out.values, &out.right].map(|part| part.as_ref().map(Batch::of));
    let tolerance = if a.dtype() == DType::F64 { 1e-31 * m.max(n) as f64 } else { 1e-19 };
    let (task, k) = (Task { a: Batch::of(a), left, values, right, size: [m, n], tolerance }, m.min(n));
    let memory = Scratch::of::<[f64; LANES]>(2 * m * n + k * (k + 3))?;
    let room = memory.start::<f64>();
    // SAFETY: the caller vouches for the matrices, and the tables of each method fit the memory.
    unsafe {
        match method {
            Decomposition::Qr => vectorize!(f64, |zero| for group in groups(batch, zero.lanes()) {
                qr(zero, room, group, task);
            }),
            _ if method.is_symmetric() => vectorize!(f64, |zero| for group in groups(batch, zero.lanes()) {
                eigh(zero, room, group, task);
            }),
            _ => vectorize!(f64, |zero| for group in groups(batch, zero.lanes()) {
                svd(zero, room, group, task);
            }),
        }
    }
    Ok(())
}

#[inline(always)]
unsafe fn qr<V: Floats<f64>>(zero: V, room: *mut f64, group: Group, task: Task<'_>) {
    let (Some(left), Some(right), [m, n]) = (task.left, task.right, task.size) else { return };
    let (k, columns) = (m.min(n), Table::<V> { start: room.cast(), width: m });
    let (q, notes) = (columns.part(n, 0), columns.after(n + k, k));
    // SAFETY: as for `decompose`.
    unsafe {
        columns.load(group, task.a.transposed(), [n, m]);
        let (unscale, valid) = normalize(zero, columns, [n, m]);
        orthonormalize(zero, columns, [n, m], q, notes);
        for row in 0..k {
            let diagonal = notes.get(0, row);
            let scale = diagonal.if_less(zero, zero - unscale, unscale);
            columns.set(row, row, diagonal);
            for column in 0..n {
                columns.set(
                    column,
                    row,
                    if column < row { zero } else { columns.get(column, row) } * scale + zero,
                );
            }
        }
        q.scale([k, m], valid);
        q.store(group, left.transposed(), [k, m]);
        columns.store(group, right.transposed(), [n, k]);
    }
}

#[inline(always)]
unsafe fn svd<V: Floats<f64>>(zero: V, room: *mut f64, group: Group, task: Task<'_>) {
    // A wide matrix is taken transposed. Each row has a long vector, the short one that goes with it, and their value.
    let [m, n] = task.size;
    let (k, len, has_vectors) = (m.min(n), m.max(n), task.left.is_some());
    let columns = Table::<V> { start: room.cast(), width: len + 1 + if has_vectors { k } else { 0 } };
    let (short, long, last) = (columns.part(0, len), columns.after(k, len), columns.width - 1);
    let notes = long.after(k, k);
    // SAFETY: as for `decompose`.
    unsafe {
        columns.load(group, if m >= n { task.a.transposed() } else { task.a }, [k, len]);
        let (unscale, valid) = normalize(zero, columns, [k, len]);
        if has_vectors {
            short.set_identity(zero, [k, k]);
        }
        orthogonalize(zero, columns, [k, len, last], task.tolerance);
        for row in 0..k {
            columns.set(row, last, zero - dot(columns, [row, row], 0..len).sqrt());
        }
        sort(columns, k, if has_vectors { 0 } else { last });
        columns.part(0, last).scale([k, 1], zero - unscale);
        if let Some(values) = task.values {
            columns.part(0, last).store(group, values.transposed(), [k, 1]);
        }
        let (Some(left), Some(right)) = (task.left, task.right) else { return };
        // Dividing by the values would leave no vectors for those that are 0.
        orthonormalize(zero, columns, [k, len], long, notes);
        let (u, v) = if m >= n { (long, short) } else { (short, long) };
        for row in 0..k {
            let sign = leading_sign(zero, u.part(row, 0), m) * valid;
            u.part(row, 0).scale([1, m], sign);
            v.part(row, 0).scale([1, n], sign);
        }
        u.store(group, left.transposed(), [k, m]);
        v.store(group, right, [k, n]);
    }
}

#[inline(always)]
unsafe fn eigh<V: Floats<f64>>(zero: V, room: *mut f64, group: Group, task: Task<'_>) {
    // Each row of the matrix is followed by an eigenvector and its value.
    let n = task.size[0];
    let matrix = Table::<V> { start: room.cast(), width: n + 1 + if task.left.is_some() { n } else { 0 } };
    let (vectors, last) = (matrix.part(0, n), matrix.width - 1);
    // SAFETY: as for `decompose`.
    unsafe {
        matrix.load(group, task.a, [n, n]);
        for row in 0..n {
            for column in 0..row {
                matrix.set(column, row, matrix.get(row, column));
            }
        }
        let (unscale, valid) = normalize(zero, matrix, [n, n]);
        if task.left.is_some() {
            vectors.set_identity(zero, [n, n]);
        }
        diagonalize(zero, matrix, [n, last], task.tolerance);
        for row in 0..n {
            matrix.set(row, last, matrix.get(row, row));
        }
        sort(matrix, n, n);
        matrix.part(0, last).scale([n, 1], unscale);
        if let Some(values) = task.values {
            matrix.part(0, last).store(group, values.transposed(), [n, 1]);
        }
        let Some(left) = task.left else { return };
        for row in 0..n {
            vectors.part(row, 0).scale([1, n], leading_sign(zero, vectors.part(row, 0), n) * valid);
        }
        vectors.store(group, left.transposed(), [n, n]);
    }
}

/// Brings the largest element to about 1, and returns the factor that undoes this, and 1. A matrix that is not finite
/// becomes zeros, and both are then NaN.
#[inline(always)]
unsafe fn normalize<V: Floats<f64>>(zero: V, table: Table<V>, [rows, columns]: [usize; 2]) -> (V, V) {
    let (mut largest, mut faults) = (zero, zero);
    // SAFETY: the caller has filled the table.
    unsafe {
        for row in 0..rows {
            for column in 0..columns {
                let entry = table.get(row, column);
                (largest, faults) = (largest.max(entry.abs()), entry.mul_add(zero, faults));
            }
        }
        let (scale, valid) = (faults.if_equal(zero, unit_scale(largest), zero), faults + zero.splat(1.0));
        for row in 0..rows {
            for column in 0..columns {
                table.set(row, column, scale.unless_zero(scale.mul_add(table.get(row, column), zero)));
            }
        }
        (valid / scale, valid)
    }
}

/// Fills `q` with orthonormal rows, of which each lies on the side of its row of `columns`.
///
/// The first row of `notes` gets the diagonal of the triangle, whose other entries are left before the diagonal of
/// `columns`. Each row of that triangle still has to be multiplied by the sign of its diagonal.
#[inline(always)]
unsafe fn orthonormalize<V: Floats<f64>>(
    zero: V,
    columns: Table<V>,
    [count, len]: [usize; 2],
    q: Table<V>,
    notes: Table<V>,
) {
    let (k, one, nothing) = (count.min(len), zero.splat(1.0), zero.splat(NOTHING));
    // SAFETY: the caller has filled `columns`, and vouches for `k` rows of `q` and two of `notes`.
    unsafe {
        for step in 0..k {
            let (head, tail) = (columns.get(step, step) + zero, dot(columns, [step, step], step + 1..len));
            let length = head.mul_add(head, tail).sqrt().copy_sign(head);
            let weight = nothing.if_less(tail, one / (length * (head + length)), zero);
            notes.set(0, step, nothing.if_less(tail, zero - length, head));
            notes.set(1, step, weight);
            columns.set(step, step, head + length);
            reflect(
                columns.part(step + 1, step),
                [count - step - 1, len - step],
                columns.part(step, step),
                weight,
            );
        }
        q.set_identity(zero, [k, len]);
        for step in (0..k).rev() {
            q.set(step, step, notes.get(0, step).if_less(zero, zero - one, one));
            reflect(q.part(step, step), [k - step, len - step], columns.part(step, step), notes.get(1, step));
        }
    }
}

/// Takes `weight * (row · normal) * normal` from each row.
#[inline(always)]
unsafe fn reflect<V: Floats<f64>>(table: Table<V>, [rows, len]: [usize; 2], normal: Table<V>, weight: V) {
    for row in 0..rows {
        // SAFETY: the caller has filled the rows and the normal.
        unsafe {
            let mut sum = V::zero();
            for at in 0..len {
                sum = table.get(row, at).mul_add(normal.get(0, at), sum);
            }
            let factor = (V::zero() - weight) * sum;
            for at in 0..len {
                table.set(row, at, factor.mul_add(normal.get(0, at), table.get(row, at)));
            }
        }
    }
}

/// Puts the rows, from column `first` on, in the ascending order of their last entries. Equal ones keep their order.
#[inline(always)]
unsafe fn sort<V: Floats<f64>>(table: Table<V>, rows: usize, first: usize) {
    // This hides that entries may stay where they are, as in `eliminate`.
    let (last, written) = (table.width - 1, std::hint::black_box(table));
    for end in 1..rows {
        for row in (0..end).rev() {
            // SAFETY: the caller has filled the rows.
            unsafe {
                let (upper, lower) = (table.get(row, last), table.get(row + 1, last));
                for column in first..=last {
                    let (one, other) = (table.get(row, column), table.get(row + 1, column));
                    written.set(row, column, lower.if_less(upper, other, one));
                    written.set(row + 1, column, lower.if_less(upper, one, other));
                }
            }
        }
    }
}

/// The sign of the first entry of a row that is [nearly](NEARLY) the largest.
#[inline(always)]
unsafe fn leading_sign<V: Floats<f64>>(zero: V, row: Table<V>, len: usize) -> V {
    let (mut largest, mut leader) = (zero, zero);
    // SAFETY: the caller has filled the row.
    unsafe {
        for at in 0..len {
            largest = largest.max(row.get(0, at).abs());
        }
        for at in (0..len).rev() {
            leader = (largest * zero.splat(NEARLY)).if_at_most(row.get(0, at).abs(), row.get(0, at), leader);
        }
    }
    zero.splat(1.0).copy_sign(leader)
}
