//! How a batched product of row-major views becomes calls of cuBLAS.

use crate::plan::{Matrix, Product, merge_axes, offset_at};
use crate::{Dims, Layout};

/// The most matrices in one call. A grid's z axis stops here, and some cuBLAS kernels put the batch on it.
const MAX_BATCH: usize = 65_535;
/// Up to this many calls, a copy that would save them is not worth its own launch.
const FEW_CALLS: usize = 4;
/// Copying about this many elements takes as long as making one call.
const ELEMENTS_PER_CALL: usize = 1 << 20;
/// No operand grows past this many elements just to save calls.
const LARGEST_COPY: usize = 1 << 28;

/// A matrix as cuBLAS can read it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Operand {
    /// Whether its columns, rather than its rows, are contiguous.
    pub transposed: bool,
    /// The distance between those rows or columns.
    pub leading: i32,
}

impl Operand {
    fn of(matrix: Matrix, rows: usize, columns: usize) -> Option<Self> {
        // The stride of an axis of size 1 means nothing, and may be anything.
        let by_rows = |matrix: Matrix, rows: usize, columns: usize| {
            let leading = if rows == 1 { columns } else { matrix.row };
            i32::try_from(leading).ok().filter(|_| (columns == 1 || matrix.column == 1) && leading >= columns)
        };
        let plain = by_rows(matrix, rows, columns).map(|leading| Self { transposed: false, leading });
        plain
            .or(by_rows(matrix.transposed(), columns, rows).map(|leading| Self { transposed: true, leading }))
    }
}

/// What to do next about a product.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(clippy::large_enum_variant, reason = "it lives briefly, on the stack")]
pub enum Route {
    /// Nothing: an operand is empty.
    Empty,
    /// Call cuBLAS.
    Blas(Gemm),
    /// Make this operand, 0 or 1, contiguous, and plan again.
    Copy(usize),
    /// Make each distinct matrix of the right operand contiguous, and plan again.
    CopyMatrices,
    /// Use the library's own kernel: a size does not fit the `int` that cuBLAS takes.
    Tiled,
}

/// Strided, batched calls that together make a product.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gemm {
    /// `m`, `k` and `n`.
    pub sizes: [i32; 3],
    /// The left and the right operand.
    pub operands: [Operand; 2],
    /// The distance between the matrices of one call: left, right and result.
    pub strides: [usize; 3],
    /// The batch axis that cuBLAS loops over.
    batch: usize,
    /// Those that the host loops over, and their strides.
    outer: Dims,
    outer_strides: [Dims; 3],
}

/// One call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Call {
    /// Where its first matrices start: left, right and result.
    pub offsets: [usize; 3],
    /// How many products it makes.
    pub batch: i32,
}

impl Route {
    /// Plans `[.., m, k]` by `[.., k, n]` into a row-major result.
    pub fn of(a: &Layout, b: &Layout) -> Self {
        if a.count() == 0 || b.count() == 0 {
            return Self::Empty;
        }
        let product = Product::new(a, b);
        let Product { m, k, n, .. } = product;
        let [Ok(rows), Ok(depth), Ok(columns)] = [m, k, n].map(i32::try_from) else { return Self::Tiled };
        let Some(left) = Operand::of(product.a, m, k) else { return Self::Copy(0) };
        let Some(right) = Operand::of(product.b, k, n) else { return Self::CopyMatrices };
        let gemm = Gemm::new(&product, [rows, depth, columns], [left, right]);

        let calls = product.count() / gemm.batch;
        let right_is_shared = product.batch_strides[1].iter().all(|&stride| stride == 0);
        // A contiguous left operand folds into the rows when the right one is shared.
        let in_the_way =
            [right_is_shared || !is_one_run(&product, 0), !right_is_shared && !is_one_run(&product, 1)];
        let copied: usize =
            [a, b].iter().zip(in_the_way).map(|(of, copy)| usize::from(copy) * of.count()).sum();
        let worthwhile =
            calls > FEW_CALLS && copied <= LARGEST_COPY.min(calls.saturating_mul(ELEMENTS_PER_CALL));
        match in_the_way.iter().position(|&copy| copy) {
            Some(side) if worthwhile => Self::Copy(side),
            _ => Self::Blas(gemm),
        }
    }
}

/// The strides of a product's row-major result along its batch axes.
pub fn result_strides(product: &Product) -> Dims {
    let Product { batch, m, n, .. } = product;
    (0..batch.len()).map(|axis| batch[axis + 1..].iter().product::<usize>() * m * n).collect()
}

/// Whether one stride, and not 0, leads through all the matrices of an operand.
fn is_one_run(product: &Product, side: usize) -> bool {
    let (mut dims, mut strides) = (product.batch, [product.batch_strides[side]]);
    merge_axes(&mut dims, &mut strides);
    dims.len() <= 1 && !strides[0].contains(&0)
}

impl Gemm {
    fn new(product: &Product, sizes: [i32; 3], operands: [Operand; 2]) -> Self {
        let mut outer = product.batch;
        let [a, b] = product.batch_strides;
        let mut outer_strides = [a, b, result_strides(product)];
        // The manual of cuBLAS forbids a batch stride of 0.
        let longest =
            (0..outer.len()).filter(|&axis| a[axis] > 0 && b[axis] > 0).max_by_key(|&axis| outer[axis]);
        let (batch, strides) = match longest {
            Some(axis) => (outer.remove(axis), outer_strides.each_mut().map(|of| of.remove(axis))),
            None => (1, [product.m * product.k, product.k * product.n, product.m * product.n]),
        };
        Self { sizes, operands, strides, batch, outer, outer_strides }
    }

    /// The calls to make.
    pub fn calls(&self) -> impl Iterator<Item = Call> {
        (0..self.outer.iter().product()).flat_map(move |index| {
            (0..self.batch).step_by(MAX_BATCH).map(move |first| Call {
                offsets: [0, 1, 2].map(|of| {
                    offset_at(index, &self.outer, &self.outer_strides[of]) + first * self.strides[of]
                }),
                batch: (self.batch - first).min(MAX_BATCH) as i32,
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dense(dims: &[usize]) -> Layout {
        Layout::contiguous(dims).unwrap()
    }

    fn gemm(a: &Layout, b: &Layout) -> Gemm {
        match Route::of(a, b) {
            Route::Blas(gemm) => gemm,
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn slices_and_transposes_are_read_in_place() {
        let plan = gemm(&dense(&[3, 9]).slice(1, 2, 5, 1), &dense(&[7, 5]).permute(&[1, 0]));
        assert_eq!(plan.sizes, [3, 5, 7]);
        assert_eq!(plan.operands.map(|of| (of.transposed, of.leading)), [(false, 9), (true, 5)]);
    }

    #[test]
    fn an_axis_of_size_one_never_gives_too_small_a_leading_dimension() {
        let plan = gemm(&dense(&[5]).insert(0, 1), &dense(&[5]).insert(1, 1));
        assert_eq!(plan.operands.map(|of| (of.transposed, of.leading)), [(false, 5), (false, 1)]);
    }

    #[test]
    fn matrices_with_no_unit_stride_are_copied() {
        let gapped = dense(&[4, 8]).slice(1, 0, 4, 2);
        assert_eq!(Route::of(&gapped, &dense(&[4, 4])), Route::Copy(0));
        assert_eq!(Route::of(&dense(&[4, 4]), &dense(&[4]).insert(0, 4)), Route::CopyMatrices);
    }

    #[test]
    fn empty_operands_make_no_call() {
        for [batch, m, k, n] in [[0, 2, 3, 4], [5, 0, 3, 4], [5, 2, 0, 4], [5, 2, 3, 0]] {
            assert_eq!(Route::of(&dense(&[batch, m, k]), &dense(&[batch, k, n])), Route::Empty);
        }
    }

    #[test]
    fn a_long_batch_is_cut_into_calls() {
        let calls: Vec<_> = gemm(&dense(&[70_000, 2, 3]), &dense(&[70_000, 3, 4])).calls().collect();
        let second = Call { offsets: [65_535 * 6, 65_535 * 12, 65_535 * 8], batch: 4_465 };
        assert_eq!(calls, [Call { offsets: [0; 3], batch: 65_535 }, second]);
    }

    #[test]
    fn offsets_keep_more_than_32_bits() {
        let plan = gemm(&dense(&[1 << 16, 1 << 10, 1 << 10]), &dense(&[1 << 16, 1 << 10, 1]));
        assert_eq!(plan.calls().last().unwrap().offsets, [65_535 << 20, 65_535 << 10, 65_535 << 10]);
    }

    #[test]
    fn sizes_past_an_int_never_reach_cublas() {
        assert_eq!(Route::of(&dense(&[1, 1 << 32]), &dense(&[1 << 32, 1])), Route::Tiled);
        assert_eq!(Route::of(&dense(&[2, 1 << 32]).slice(1, 0, 4, 1), &dense(&[4, 4])), Route::Copy(0));
    }

    #[test]
    fn a_shared_left_operand_is_copied_only_if_it_is_small() {
        let plan = |size| Route::of(&dense(&[size, size]).insert(0, 100), &dense(&[100, size, 2]));
        assert_eq!(plan(8), Route::Copy(0));
        let Route::Blas(large) = plan(4096) else { panic!("copied") };
        assert!(large.calls().count() == 100 && large.calls().all(|call| call.batch == 1));
    }

    #[test]
    fn two_batch_axes_that_do_not_merge_take_a_call_for_each_of_the_shorter() {
        let heads = dense(&[2, 7, 12, 8]).permute(&[0, 2, 1, 3]);
        let plan = gemm(&heads, &heads.permute(&[0, 1, 3, 2]));
        assert_eq!(plan.strides, [8, 8, 49]);
        assert_eq!(plan.calls().last(), Some(Call { offsets: [672, 672, 588], batch: 12 }));
    }
}
