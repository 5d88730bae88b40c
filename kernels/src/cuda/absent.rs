//! Stands in for the CUDA back end when its feature is off.

use crate::ops::Explain;
use crate::storage::Storage;
use crate::{Array, Attention, Error, NormGradient, Place, Result, Trace};

/// No value of this type exists.
pub(crate) enum Memory {}

#[cold]
pub(crate) fn absent<T>() -> Result<T> {
    Err(Error::Cuda("this program was built without the `cuda` feature of shapewise".into()))
}

pub(crate) fn count() -> usize {
    0
}

pub(crate) fn is_present() -> bool {
    false
}

pub(crate) fn live_bytes(_: u32) -> usize {
    0
}

pub(crate) fn replay<R>(_: u32, step: impl FnOnce() -> R) -> R {
    step()
}

pub(crate) fn replayed_launches(_: u32) -> usize {
    0
}

pub(crate) fn set_tf32(_: u32, _: bool) {}

pub(crate) fn defer_checks(_: Option<Explain>) {}

macro_rules! refuse {
    ($($name:ident($($argument:ty),*) -> $result:ty;)*) => {$(
        pub(crate) fn $name($(_: $argument),*) -> Result<$result> {
            absent()
        }
    )*};
}

refuse! {
    trace_attention(&Attention<'_>, &[usize]) -> Option<Trace>;
    attention_gradients(&Attention<'_>, &Trace, &Array) -> [Array; 3];
    normalize_gradient(&Array, &Array, usize, bool, f64, Option<&Array>) -> Option<NormGradient>;
    mend_product(&mut Array, [&Array; 2], usize) -> ();
    check(u32) -> ();
    synchronize(u32) -> ();
    allocate(usize, u32) -> Storage;
    allocate_page_locked(usize, u32) -> Storage;
    transfer(&Array, Place) -> Array;
}
