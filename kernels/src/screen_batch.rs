//! Cuts many arrays into equal chunks, so that one job or one launch can read them all.

use std::borrow::Cow;

use arrayvec::ArrayVec;
use half::{bf16, f16};

use crate::{Array, DType, Element, Error, Layout, Result, Scalar};

/// `MAX_RUNS` in `screen.cu`, whose arguments must fit in 4 KiB.
pub(crate) const MAX_RUNS: usize = 96;
/// `CHUNK_BYTES` in `screen.cu`.
pub(crate) const CHUNK_BYTES: usize = 1 << 14;

/// Adjacent elements, from an array's first on, among which is each of the array's and no other.
pub(crate) struct Run<'a> {
    pub array: Cow<'a, Array>,
    pub count: usize,
    /// The bits of the largest magnitude that may pass. Those of any larger one, or of a NaN, are a larger integer.
    pub limit: u64,
    /// The number of the run's first chunk in its batch.
    pub first_chunk: usize,
    /// What the caller knows the array by.
    pub position: usize,
}

/// The runs of one job or launch.
#[derive(Default)]
pub(crate) struct Batch<'a> {
    pub runs: ArrayVec<Run<'a>, MAX_RUNS>,
    pub chunks: usize,
}

impl<'a> Batch<'a> {
    /// Adds an array that is not empty. It is copied if its elements have gaps between them.
    pub fn push(&mut self, position: usize, array: &'a Array, limit: f64) -> Result<()> {
        let limit = limit_bits(limit, array.dtype())?;
        let (array, count) = match adjacent(array.layout()) {
            Some(count) => (Cow::Borrowed(array), count),
            None => (Cow::Owned(array.copy()?), array.layout().count()),
        };
        let first_chunk = self.chunks;
        self.chunks += (count * array.dtype().size()).div_ceil(CHUNK_BYTES);
        self.runs.push(Run { array, count, limit, first_chunk, position });
        Ok(())
    }

    pub fn clear(&mut self) {
        self.runs.clear();
        self.chunks = 0;
    }
}

/// How many distinct elements a layout has, if they lie side by side in any order.
fn adjacent(layout: &Layout) -> Option<usize> {
    if layout.is_contiguous() {
        return Some(layout.count());
    }
    let distinct = layout.without(layout.repeating(layout.rank()));
    let count = distinct.count();
    (distinct.end() - distinct.offset() == count && !distinct.overlaps()).then_some(count)
}

fn limit_bits(limit: f64, dtype: DType) -> Result<u64> {
    let at_most = |largest: f64| Scalar::Float(limit.min(largest));
    Ok(match dtype {
        DType::F16 => f16::from_scalar(at_most(f16::MAX.into())).to_bits().into(),
        DType::BF16 => bf16::from_scalar(at_most(bf16::MAX.into())).to_bits().into(),
        DType::F32 => f32::from_scalar(at_most(f32::MAX.into())).to_bits().into(),
        DType::F64 => limit.min(f64::MAX).to_bits(),
        _ => return Err(Error::Unsupported { op: "screen", dtype }),
    })
}
