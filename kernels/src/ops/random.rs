//! Seeded samples.

use super::{check_axis, check_dims, check_dtype, check_place};
use crate::backend::Backend;
use crate::error::ensure;
use crate::{Array, DType, Dims, Place, Result};

/// What [`random`] samples from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Distribution {
    /// Uniform on `[0, 1)`.
    Uniform,
    /// Normal, with mean 0 and variance 1.
    Normal,
}

/// Floating-point samples. Element `i` depends only on `key` and `counter + i`.
pub fn random(
    distribution: Distribution,
    key: u64,
    counter: u64,
    dims: &[usize],
    dtype: DType,
    place: Place,
) -> Result<Array> {
    check_dtype("random", dtype, dtype.is_float())?;
    Array::allocate(dims, dtype, place)?.filled_by(|out| place.random(out, distribution, key, counter))
}

/// What [`draw`] makes of uniform samples.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Draw {
    /// Whether each `f32` sample is less than this.
    Below(f32),
    /// `low` plus the whole part of `span` times each `f64` sample, as `i64`.
    Integers {
        /// The least result.
        low: i64,
        /// How many results there can be, up to 2³².
        span: u64,
    },
    /// The positions that sort the `f64` samples.
    Permutation,
}

/// A function of the uniform samples of [`random`], if the back end can compute it without storing them.
pub fn draw(draw: Draw, key: u64, counter: u64, dims: &[usize], place: Place) -> Result<Option<Array>> {
    let Some(kernel) = place.draw() else { return Ok(None) };
    let dtype = if matches!(draw, Draw::Below(_)) { DType::Bool } else { DType::I64 };
    Array::allocate(dims, dtype, place)?.filled_by(|out| kernel(out, draw, key, counter)).map(Some)
}

/// For each line of `weights` along `axis`, how many of its running totals are at most the last times its element of
/// `units`, if the back end has one kernel for that. No weight is negative, and the totals and `units` are `f64`.
pub fn choose(weights: &Array, units: &Array, axis: usize) -> Result<Option<Array>> {
    let Some(kernel) = weights.place().choose() else { return Ok(None) };
    check_axis("choose", weights, axis)?;
    check_dtype("choose", weights.dtype(), matches!(weights.dtype(), DType::F32 | DType::F64))?;
    check_dtype("choose", units.dtype(), units.dtype() == DType::F64)?;
    check_place(units, weights.place())?;
    let mut dims = Dims::from(weights.dims());
    ensure!(dims.remove(axis) > 0, "an empty axis has no position to choose");
    check_dims("choose", units, &dims)?;
    Array::allocate(&dims, DType::I64, weights.place())?
        .filled_by(|out| kernel(out, weights, units, axis))
        .map(Some)
}
