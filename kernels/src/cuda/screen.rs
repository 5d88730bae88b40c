//! Looks for elements that are NaN, infinite or too large, in many arrays with one launch.

use super::checks::Check;
use super::kernel::File;
use crate::plan::cuda::{Argument, Grid};
use crate::screen_batch::{Batch, MAX_RUNS};
use crate::{Array, DType, Result};

/// `THREADS` in `screen.cu`.
const THREADS: usize = 256;
/// The size of `Run` in `screen.cu`.
const RUN_WORDS: usize = 5;

impl Argument for Batch<'_> {
    fn pack(&self, words: &mut Vec<u64>) {
        [self.runs.len(), self.chunks].pack(words);
        let end = words.len() + MAX_RUNS * RUN_WORDS;
        for run in &self.runs {
            run.array.pack(words);
            let size_and_position = run.array.dtype().size() as u64 | (run.position as u64) << 32;
            words.extend([run.count as u64, run.limit, run.first_chunk as u64, size_and_position]);
        }
        words.resize(end, 0);
    }
}

/// If a run exceeds its limit, this clears `passed` and fails `check` with the run's position.
pub(crate) fn screen(passed: &mut Array, check: &Check, batch: &Batch<'_>) -> Result<()> {
    let grid = Grid { blocks: batch.chunks, splits: 1, threads: THREADS };
    // SAFETY: `passed` holds one `i32`, and each run lies within its array.
    unsafe { File::Screen.of(DType::U8).launch(passed.place(), grid, &[passed, check, batch]) }
}
