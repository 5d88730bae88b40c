//! The one method of the kernels' `Backend` that their buffers call, as `cpu/backend.rs` implements it.

use crate::storage::Storage;
use crate::{Place, Result, pool};

pub(crate) trait Backend {
    fn allocate(self, bytes: usize) -> Result<Storage>;
}

impl Backend for Place {
    fn allocate(self, bytes: usize) -> Result<Storage> {
        assert_eq!(self, Self::Cpu, "the models keep to the CPU");
        pool::take(bytes).map(Storage::new)
    }
}
