//! Tensors to and from what other code holds: bytes, slices, and the arrays of other libraries.

mod bytes;
#[cfg(any(feature = "dlpack", feature = "ndarray", feature = "serde"))]
mod checks;
#[cfg(feature = "dlpack")]
mod dlpack;
#[cfg(feature = "ndarray")]
mod ndarray;
#[cfg(feature = "pyo3")]
mod python;
#[cfg(feature = "serde")]
mod serde;

use crate::shape::axis::AxisInfo;
use crate::{Error, ErrorKind, Result};

/// Refuses a tensor of which this process has only a part.
fn require_whole(axes: &[AxisInfo]) -> Result<()> {
    match axes.iter().find(|axis| axis.is_sharded()) {
        None => Ok(()),
        Some(axis) => Err(Error::new(
            ErrorKind::Shape,
            format!(
                "`{axis}` is only this process's part of an axis; call `all_gather` or `local_part` first"
            ),
        )),
    }
}
