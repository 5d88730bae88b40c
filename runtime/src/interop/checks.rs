//! The check of a shape that comes from another library.

use crate::files::{WantedAxis, axis_order};
use crate::shape::axis::AxisInfo;
use crate::{Error, ErrorKind, Result};

/// For each of `axes`, the position of the given axis that serves: by name if there are names, and else by position.
pub(super) fn order_of(axes: &[AxisInfo], sizes: &[usize], names: Option<&[String]>) -> Result<Vec<usize>> {
    if let Some(names) = names.filter(|names| names.len() != sizes.len()) {
        let message = format!("the axis names {names:?} and the sizes {sizes:?} differ in number");
        return Err(Error::new(ErrorKind::Shape, message));
    }
    axis_order(sizes, names, &WantedAxis::declared(axes), "take it under its own names, and `rename` it")
        .map_err(|problem| Error::new(ErrorKind::Shape, problem))
}
