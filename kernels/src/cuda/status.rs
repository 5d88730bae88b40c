//! Lets a kernel refuse its data.

use crate::{Array, DType, Error, Place, Result, Scalar};

/// A word in which a kernel reports the first position at which its data was bad.
pub(super) struct Status(pub Array);

impl Status {
    pub fn new(place: Place) -> Result<Self> {
        Array::full(&[], Scalar::Int(-1), DType::I64, place).map(Self)
    }

    /// Waits for the kernel, and returns `error` if it reported anything.
    pub fn or_fail(&self, error: Error) -> Result<()> {
        if self.0.to_vec::<i64>()? == [-1] { Ok(()) } else { Err(error) }
    }
}
