//! Arrays whose elements follow from their positions.

use crate::backend::Backend;
use crate::error::ensure;
use crate::{Array, DType, Place, Result};

/// What [`pattern`] makes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pattern {
    /// 0, 1, 2 and so on in row-major order, as `f32`.
    Count,
    /// Evenly spaced `f32`, computed in `f64`. Each half counts from its own end, so both ends are exact.
    Spaced {
        /// The first element.
        start: f64,
        /// The last, unless there is only one.
        end: f64,
    },
    /// A `bool` matrix that is true up to the diagonal through its last element.
    Causal,
}

/// An array of these sizes, if the back end makes it in one pass.
pub fn pattern(pattern: Pattern, dims: &[usize], place: Place) -> Result<Option<Array>> {
    let Some(kernel) = place.pattern() else { return Ok(None) };
    ensure!(pattern != Pattern::Causal || dims.len() == 2, "a causal mask has two axes, not {}", dims.len());
    let dtype = if pattern == Pattern::Causal { DType::Bool } else { DType::F32 };
    Array::allocate(dims, dtype, place)?.filled_by(|out| kernel(out, pattern)).map(Some)
}
