//! Looks for elements that are NaN, infinite or too large, by their bits.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::parallel::split;
use super::simd::vectorize;
use crate::Result;
use crate::screen_batch::{Batch, CHUNK_BYTES, Run};

/// The least position among the runs that exceed their limits.
pub(crate) fn screen(batch: &Batch<'_>) -> Result<Option<usize>> {
    let least = AtomicUsize::new(usize::MAX);
    let words = batch.runs.iter().map(|run| run.count * run.array.dtype().size() / 4).sum();
    split(batch.chunks, words, |chunks| {
        let first = batch.runs.partition_point(|run| run.first_chunk <= chunks.start) - 1;
        for run in batch.runs[first..].iter().take_while(|run| run.first_chunk < chunks.end) {
            let element = |chunk: usize| {
                let per_chunk = CHUNK_BYTES / run.array.dtype().size();
                run.count.min(chunk.saturating_sub(run.first_chunk) * per_chunk)
            };
            if exceeds(run, element(chunks.start), element(chunks.end)) {
                least.fetch_min(run.position, Relaxed);
            }
        }
        Ok(())
    })?;
    Ok(Some(least.into_inner()).filter(|&position| position != usize::MAX))
}

/// `start..end` must lie within the run.
fn exceeds(run: &Run<'_>, start: usize, end: usize) -> bool {
    // A difference's sign needs no comparison, so the compiler makes vectors of this loop on every instruction set.
    macro_rules! any_negative_margin {
        ($Bits:ty) => {{
            let (first, limit) = (run.array.first().cast::<$Bits>(), run.limit as $Bits);
            // SAFETY: the run's elements are adjacent and of this size, and its array keeps them from being written.
            unsafe {
                let all = std::slice::from_raw_parts(first.add(start), end - start);
                vectorize!(f32, |_zero| {
                    let mut signs = 0;
                    for bits in all {
                        signs |= limit - (bits & <$Bits>::MAX);
                    }
                    signs < 0
                })
            }
        }};
    }
    match run.array.dtype().size() {
        2 => any_negative_margin!(i16),
        4 => any_negative_margin!(i32),
        _ => any_negative_margin!(i64),
    }
}
