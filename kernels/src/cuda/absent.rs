//! Stands in for the CUDA back end when its feature is off.

use crate::backend::{Backend, refuse_kernels};
use crate::storage::Storage;
// The kernels' signatures may name any of the crate's types.
use crate::*;

/// No value of this type exists.
pub(crate) enum Memory {}

/// A device on which no array can be made.
#[derive(Clone, Copy)]
pub(crate) struct Cuda(#[expect(dead_code)] pub u32);

#[cold]
fn absent<T>() -> Result<T> {
    Err(Error::Cuda("this program was built without the `cuda` feature of shapewise".into()))
}

pub(crate) fn count() -> usize {
    0
}

pub(crate) fn is_present() -> bool {
    false
}

impl Backend for Cuda {
    refuse_kernels!();

    fn check(self) -> Result<()> {
        absent()
    }

    fn allocate(self, _: usize) -> Result<Storage> {
        absent()
    }

    fn live_bytes(self) -> usize {
        0
    }

    fn transfer(self, _: &Array, _: Place) -> Result<Array> {
        absent()
    }

    fn allocate_page_locked(self, _: usize) -> Result<Storage> {
        absent()
    }

    fn synchronize(self) -> Result<()> {
        absent()
    }
}
