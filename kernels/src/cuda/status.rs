//! Lets a kernel refuse its data.

use crate::{Array, DType, Error, Place, Result, Scalar};

/// A word in which a kernel reports the first position at which its data was bad.
pub(super) struct Status(pub Array);

impl Status {
    pub fn new(place: Place) -> Result<Self> {
        Array::full(&[], Scalar::Int(-1), DType::I64, place).map(Self)
    }

    /// Waits for the kernel, and returns the `error` for the position that it reported, if it did.
    pub fn or_fail(&self, error: impl FnOnce(usize) -> Error) -> Result<()> {
        usize::try_from(self.0.to_vec::<i64>()?[0]).map_or(Ok(()), |position| Err(error(position)))
    }
}
