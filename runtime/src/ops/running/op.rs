//! Running maxima and minima, by position. They look elements up, and so have the derivatives of `take`.

use crate::autograd::Raw;
use shapewise_kernels::{self as kernels, Result};

impl Raw {
    pub fn running_positions(&self, axis: usize, max: bool) -> Result<Raw> {
        kernels::running_positions(&self.array, axis, max).map(Raw::from)
    }

    pub fn running_extremes(&self, axis: usize, max: bool) -> Result<Raw> {
        if !self.is_tracked()
            && let Some(extremes) = kernels::running_extremes(&self.array, axis, max)?
        {
            return Ok(extremes.into());
        }
        self.take_along(axis, &self.running_positions(axis, max)?)
    }
}
