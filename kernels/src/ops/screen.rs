//! Looks through many arrays at once for an element that is NaN, infinite or too large.

use std::sync::Arc;

use super::check_place;
use crate::backend::Backend;
use crate::error::ensure;
use crate::screen_batch::Batch;
use crate::{Array, DType, Place, Result, Scalar, cpu};

/// An array of floats to be screened.
#[derive(Clone, Copy)]
pub struct Screened<'a> {
    /// What the array is reported as.
    pub position: usize,
    /// Its elements.
    pub array: &'a Array,
    /// The largest magnitude that passes, once it is rounded to the element type. No infinity or NaN ever does.
    pub limit: f64,
}

/// Hears of the least position that failed, and may answer with a warning for standard error. It must not use a GPU.
pub type Listener = Arc<dyn Fn(usize) -> Option<String> + Send + Sync>;

fn in_batches<'a>(
    arrays: impl Iterator<Item = Screened<'a>>,
    place: Place,
    mut read: impl FnMut(&Batch<'a>) -> Result<()>,
) -> Result<()> {
    let mut batch = Batch::default();
    for Screened { position, array, limit } in arrays.filter(|it| it.array.layout().count() > 0) {
        check_place(array, place)?;
        ensure!(limit.is_sign_positive(), "screen: the limit {limit} is negative");
        batch.push(position, array, limit)?;
        if batch.runs.is_full() {
            read(&batch)?;
            batch.clear();
        }
    }
    if batch.runs.is_empty() { Ok(()) } else { read(&batch) }
}

/// The least position among the arrays that fail. They must be on the CPU.
pub fn screen<'a>(arrays: impl Iterator<Item = Screened<'a>>) -> Result<Option<usize>> {
    let mut least = None;
    in_batches(arrays, Place::Cpu, |batch| {
        least = cpu::screen(batch)?.into_iter().chain(least).min();
        Ok(())
    })?;
    Ok(least)
}

/// As [`screen`], for arrays on the GPU at `place`, which is not waited for. The result is an `i32` scalar there: 1 if
/// all pass, and otherwise 0. `listener` hears of a failure when the GPU is next waited for. Within
/// [`deferring_checks`](crate::deferring_checks) that wait fails too, with the position as the bad index.
pub fn screen_on_gpu<'a>(
    arrays: impl Iterator<Item = Screened<'a>>,
    place: Place,
    listener: Listener,
) -> Result<Array> {
    ensure!(place != Place::Cpu, "screen_on_gpu: {place} is no GPU");
    let mut passed = Array::full(&[], Scalar::Int(1), DType::I32, place)?;
    place.queue_screen(&mut passed, listener, |read| in_batches(arrays, place, read))?;
    Ok(passed)
}
