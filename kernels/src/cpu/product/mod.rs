//! Matrix products. The method depends only on sizes and strides, never on the number of threads.
//!
//! | Operands | Module |
//! |---|---|
//! | two vectors | `inner` |
//! | small matrices, or a tall one by a small one | `small` |
//! | `bf16`, on a processor with instructions for it | `pairs` |
//! | a matrix and a few rows or columns | `thin`, with the loops of `dots` and `weighted` |
//! | any others | `blocked`, with the loop of `tile` |

mod blocked;
mod cut;
mod dots;
mod inner;
#[cfg(target_arch = "x86_64")]
mod pairs;
pub(super) mod repeated;
mod scattered;
mod slabs;
mod small;
mod source;
pub(super) mod thin;
pub(super) mod tile;
mod weighted;

use super::grid::Grid;
use super::number::Number;
use crate::plan::{Matrix, Product, offset_at};
use crate::{Array, DType, Dims, Result};
use scattered::Scattered;

/// A batch of products in memory.
#[derive(Clone, Copy)]
struct Operands<'a> {
    plan: &'a Product,
    a: Grid,
    b: Grid,
    out: Grid,
}

impl Operands<'_> {
    /// The output and both operands of one product.
    #[inline]
    fn at(&self, index: usize) -> [Grid; 3] {
        let Product { batch, batch_strides: [a, b], m, n, .. } = self.plan;
        [
            self.out.skip(index * m * n),
            self.a.skip(offset_at(index, batch, a)),
            self.b.skip(offset_at(index, batch, b)),
        ]
    }

    /// The number of multiplications in all.
    #[inline]
    fn volume(&self) -> usize {
        (self.plan.count() * self.plan.m * self.plan.n).saturating_mul(self.plan.k)
    }
}

pub(crate) fn matmul(out: &mut Array, a: &Array, b: &Array) -> Result<()> {
    multiply(out, a, b, &Product::new(a.layout(), b.layout()))
}

/// Runs a plan that describes these operands. `out` may hold `f32` where they hold half precision.
pub(crate) fn multiply(out: &mut Array, a: &Array, b: &Array, plan: &Product) -> Result<()> {
    fn of<T: Number>(out: &mut Array, a: &Array, b: &Array, plan: &Product) -> Result<()> {
        let out = Grid::of(out, Matrix { row: plan.n, column: 1 });
        let operands = Operands { plan, a: Grid::of(a, plan.a), b: Grid::of(b, plan.b), out };
        // SAFETY: the plan describes these arrays, and the output is fresh.
        unsafe {
            if inner::suits(&operands) {
                return inner::multiply::<T>(&operands);
            }
            if small::suits(plan) {
                return small::multiply::<T>(&operands);
            }
            #[cfg(target_arch = "x86_64")]
            if let Some(done) = pairs::multiply(&operands) {
                return done;
            }
            thin::multiply::<T>(&operands).unwrap_or_else(|| blocked::multiply::<T>(&operands, None))
        }
    }
    match out.dtype() {
        DType::F32 | DType::F16 | DType::BF16 => of::<f32>(out, a, b, plan),
        DType::F64 => of::<f64>(out, a, b, plan),
        DType::I32 => of::<i32>(out, a, b, plan),
        _ => of::<i64>(out, a, b, plan),
    }
}

/// `out -= a b`, of `m` by `k` and `k` by `n`. It takes other threads only if it `shares`.
///
/// # Safety
///
/// The matrices must be valid and hold `T`. Either the rows or the columns of `out` must be slices, and nothing else may
/// be using it.
pub(super) unsafe fn subtract_product<T: Number>(
    out: Grid,
    a: Grid,
    b: Grid,
    [m, k, n]: [usize; 3],
    shares: bool,
) -> Result<()> {
    let (out, a, b, m, n) = match out.column {
        1 => (out, a, b, m, n),
        _ => (out.transposed(), b.transposed(), a.transposed(), n, m),
    };
    let strides = |Grid { row, column, .. }| Matrix { row, column };
    let plan = Product {
        batch: Dims::new(),
        batch_strides: [Dims::new(); 2],
        m,
        k,
        n,
        a: strides(a),
        b: strides(b),
    };
    let operands = Operands { plan: &plan, a, b, out };
    let work = if shares { operands.volume() / blocked::RATE } else { 0 };
    // SAFETY: the caller vouches for the matrices.
    unsafe { blocked::run::<T>(&operands, None, true, work) }
}

/// Multiplies by the matrix whose rows are the first `split` axes of `b`. The plan gives that no strides. Both
/// operands hold `f32`.
pub(crate) fn multiply_scattered(
    out: &mut Array,
    a: &Array,
    b: &Array,
    split: usize,
    plan: &Product,
) -> Result<()> {
    let out = Grid::dense(out.first().cast::<f32>(), plan.n);
    let operands = Operands { plan, a: Grid::of(a, plan.a), b: Grid::of(b, plan.b), out };
    // SAFETY: the plan describes these arrays, and the output is fresh.
    unsafe { blocked::multiply::<f32>(&operands, Some(&Scattered::new(b, split)?)) }
}
