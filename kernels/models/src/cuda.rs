//! What the kernels' files name of the CUDA back end. No model calls it.

use crate::Result;
use crate::storage::Storage;

pub(crate) enum Memory {}

macro_rules! absent {
    ($($name:ident($($argument:ty),*) -> $result:ty;)*) => {$(
        pub(crate) fn $name($(_: $argument),*) -> $result {
            unreachable!("the models keep to the CPU")
        }
    )*};
}

absent! {
    allocate(usize, u32) -> Result<Storage>;
    check(u32) -> Result<()>;
    count() -> usize;
    is_present() -> bool;
    live_bytes(u32) -> usize;
    replayed_launches(u32) -> usize;
    set_tf32(u32, bool) -> ();
    synchronize(u32) -> Result<()>;
}

pub(crate) fn replay<R>(_: u32, _: impl FnOnce() -> R) -> R {
    unreachable!("the models keep to the CPU")
}
