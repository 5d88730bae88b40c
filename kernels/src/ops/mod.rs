//! The front of every kernel. Each function here checks its arguments, allocates the output, settles the empty
//! cases, and hands the rest to a back end. Back ends may trust what they are given.

mod along;
mod attention;
mod bins;
mod deferral;
mod extend;
mod fourier;
mod fused;
mod groups;
mod index;
mod linalg;
mod matrix;
mod order;
mod packed;
mod pattern;
mod random;
mod recurrence;
mod resize;
mod rotation;
mod rows;
mod sampling;
mod screen;
mod sliding;
mod weighting;

pub use along::{RowKernel, RowLoop, along_axis};
pub use attention::{Attention, AttentionGradients, Trace, VisibleProduct, attention};
pub(crate) use bins::Binning;
pub use bins::{Bins, Cut};
pub(crate) use deferral::Explain;
pub use deferral::{deferring_checks, trusting_indices};
pub use extend::{Margin, extend};
pub(crate) use fourier::Signal;
pub use fourier::{Fourier, Transform, fourier};
pub use fused::{Output, concat, map, map_cast, map_into, map_many, map_reduce, pad};
pub use groups::Groups;
pub use index::{
    Pick, Source, gather, nonzero, repeated_positions, require_indices, scatter_add, scatter_pick,
    search_sorted,
};
pub use linalg::{
    Factors, cholesky, factorize, gradient_product, matmul, matmul_as, plain_product, product_with_axes,
    solve,
};
pub use matrix::{
    Decomposition, Determinant, MatrixHalf, Parts, cross, decompose, determinant, matrix_exp,
    solve_triangular,
};
pub use order::{
    cumprod, cumprod_gradient, flip, rank_positions, roll, running_extremes, sort_bytes, top_positions,
    triangle,
};
pub(crate) use packed::as_singles;
pub use packed::{PackedMatrix, pack, pack_rows};
pub use pattern::{Pattern, pattern};
pub use random::{Distribution, Draw, choose, draw, random};
pub use recurrence::{Cell, GateGradients, Recurrence, Steps};
pub use resize::{MAX_SPACE, Resize};
pub use rotation::Rotation;
pub use rows::{
    LEAST_MEAN_SQUARE, NormGradient, arg_reduce, argsort, cumsum, normalize, normalize_gradient,
    origin_samples, running_positions, softmax,
};
pub(crate) use sampling::Sampled;
pub use sampling::{Outside, Ruler, Sampling};
pub use screen::{Listener, Screened, screen, screen_on_gpu};
pub use sliding::{Convolution, Sliding, Window};
pub(crate) use sliding::{Pass, Pooling};
pub use weighting::{WeightDropout, Weighting};

use crate::dims::same;
use crate::error::ensure;
use crate::{Array, DType, Error, Place, Result};

#[inline]
fn check_place(array: &Array, place: Place) -> Result<()> {
    if array.place() == place { Ok(()) } else { Err(Error::Places(place, array.place())) }
}

#[inline]
fn check_dims(op: &str, array: &Array, dims: &[usize]) -> Result<()> {
    ensure!(same(array.dims(), dims), "{op}: an operand has sizes {:?}, not {dims:?}", array.dims());
    Ok(())
}

/// Checks that `b` has the place and element type of `a`.
#[inline]
fn check_alike(op: &str, a: &Array, b: &Array) -> Result<()> {
    ensure!(a.dtype() == b.dtype(), "{op}: the operands hold {} and {}", a.dtype(), b.dtype());
    check_place(b, a.place())
}

#[inline]
fn check_dtype(op: &'static str, dtype: DType, accepted: bool) -> Result<()> {
    if accepted { Ok(()) } else { Err(Error::Unsupported { op, dtype }) }
}

/// Checks that `axis` exists, and that the array's elements can be counted.
#[inline]
fn check_axis(op: &str, array: &Array, axis: usize) -> Result<()> {
    ensure!(axis < array.dims().len(), "{op}: sizes {:?} have no axis {axis}", array.dims());
    check_countable(array)
}

#[inline]
fn check_countable(array: &Array) -> Result<()> {
    if isize::try_from(array.layout().count()).is_ok() { Ok(()) } else { Err(Error::TooLarge) }
}
