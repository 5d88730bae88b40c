//! Kernels that work along one axis.

use super::{check_alike, check_axis, check_dims, check_dtype};
use crate::backend::Backend;
use crate::error::ensure;
use crate::{Array, DType, Dims, Result};

/// The softmax along `axis`, or its logarithm. A row that is all -∞ gives 0, or -∞ for the logarithm.
/// Elements of +∞ share all of a row's weight evenly.
pub fn softmax(x: &Array, axis: usize, log: bool) -> Result<Array> {
    check_axis("softmax", x, axis)?;
    check_dtype("softmax", x.dtype(), x.dtype().is_float())?;
    Array::allocate(x.dims(), x.dtype(), x.place())?.filled_by(|out| x.place().softmax(out, x, axis, log))
}

/// A mean of squares that is finite, and at least this large, has lost nothing to overflow or underflow in `f32` or
/// `f64`. Any other is computed again, from elements that are [scaled](crate::Unary::UnitScale).
pub const LEAST_MEAN_SQUARE: f64 = 1e-30;

/// Three positions among `len`. Deviations are counted from the median of the elements there, which is exact for
/// elements that are close, however large they are, and which one outlier cannot move.
pub fn origin_samples(len: usize) -> [usize; 3] {
    [len / 7, len / 2, len - 1 - len / 5]
}

/// Layer norm along `axis` if `centre`, and RMS norm if not. `gain` and `bias` have that one axis.
pub fn normalize(
    x: &Array,
    axis: usize,
    centre: bool,
    eps: f64,
    gain: Option<&Array>,
    bias: Option<&Array>,
) -> Result<Array> {
    check_norm(x, axis, [gain, bias])?;
    Array::allocate(x.dims(), x.dtype(), x.place())?
        .filled_by(|out| x.place().normalize(out, x, axis, centre, eps, gain, bias))
}

fn check_norm(x: &Array, axis: usize, weights: [Option<&Array>; 2]) -> Result<()> {
    check_axis("normalize", x, axis)?;
    check_dtype("normalize", x.dtype(), x.dtype().is_float())?;
    weights.into_iter().flatten().try_for_each(|weight| {
        check_alike("normalize", x, weight)?;
        check_dims("normalize", weight, &x.dims()[axis..=axis])
    })
}

/// What one pass back over the rows of [`normalize`] gives.
#[derive(Clone, Debug)]
pub struct NormGradient {
    /// The gradient of the input.
    pub share: Array,
    /// If there is a gain, terms whose sum over the other axes is its gradient, in the type that they are computed in.
    pub gain_terms: Option<Array>,
}

/// The gradient of [`normalize`], given that of its result, if the back end has one kernel for this case.
pub fn normalize_gradient(
    x: &Array,
    upstream: &Array,
    axis: usize,
    centre: bool,
    eps: f64,
    gain: Option<&Array>,
) -> Result<Option<NormGradient>> {
    let Some(kernel) = x.place().normalize_gradient() else { return Ok(None) };
    check_norm(x, axis, [gain, None])?;
    check_alike("normalize", x, upstream)?;
    check_dims("normalize", upstream, x.dims())?;
    if x.layout().count() == 0 {
        return Ok(None);
    }
    kernel(x, upstream, axis, centre, eps, gain)
}

/// The `i64` position along `axis` of the first NaN, or else of the first greatest (if `max`) or least element.
pub fn arg_reduce(x: &Array, axis: usize, max: bool) -> Result<Array> {
    check_axis("arg_reduce", x, axis)?;
    let mut dims = Dims::from(x.dims());
    let len = dims.remove(axis);
    ensure!(len > 0, "an empty axis has no {} element", if max { "greatest" } else { "least" });
    Array::allocate(&dims, DType::I64, x.place())?.filled_by(|out| x.place().arg_reduce(out, x, axis, max))
}

/// Running sums along `axis`, from its end if `reverse`.
pub fn cumsum(x: &Array, axis: usize, reverse: bool) -> Result<Array> {
    check_axis("cumsum", x, axis)?;
    check_dtype("cumsum", x.dtype(), x.dtype() != DType::Bool)?;
    Array::allocate(x.dims(), x.dtype(), x.place())?.filled_by(|out| x.place().cumsum(out, x, axis, reverse))
}

/// The `i64` positions that sort `axis`. Equal elements keep their order, and NaN is the greatest.
pub fn argsort(x: &Array, axis: usize, descending: bool) -> Result<Array> {
    check_axis("argsort", x, axis)?;
    Array::allocate(x.dims(), DType::I64, x.place())?
        .filled_by(|out| x.place().argsort(out, x, axis, descending))
}

/// For each element, the position of the greatest or least one up to it along `axis`. Of equals the last wins, and a
/// NaN beats every number.
pub fn running_positions(x: &Array, axis: usize, max: bool) -> Result<Array> {
    check_axis("running_positions", x, axis)?;
    Array::allocate(x.dims(), DType::I64, x.place())?
        .filled_by(|out| x.place().running_positions(out, x, axis, max))
}
