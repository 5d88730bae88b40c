//! Other processors than x86-64 have no machine code for sequences.

use std::sync::Arc;

use super::{Address, Micro, Port};
use crate::DType;

pub(crate) enum Native {}

impl Native {
    pub(crate) fn of(_: &[Micro], _: &[Port], _: DType) -> Option<Arc<Self>> {
        None
    }

    pub(super) fn whole(&self, _: usize) -> usize {
        match *self {}
    }

    pub(super) unsafe fn run(&self, _: &mut [Address], _: usize, _: usize) {
        match *self {}
    }
}
