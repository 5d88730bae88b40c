//! Seeded samples.

use super::check_dtype;
use crate::backend::Backend;
use crate::{Array, DType, Place, Result};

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
