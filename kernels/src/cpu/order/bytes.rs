//! Sorts elements of one byte by counting them.

use std::slice::{from_raw_parts, from_raw_parts_mut};

use crate::cpu::ahead::reading_ahead;
use crate::cpu::lines::Slices;
use crate::{Array, Result};

pub(crate) fn sort_bytes(out: &mut Array, x: &Array, axis: usize, descending: bool) -> Result<()> {
    let len = x.dims()[axis];
    Slices { types: [x.dtype(); 3], cost: 4, abreast: 1 }.run(out, &[x], axis, &|[to, from, _], count| {
        for row in 0..count {
            // SAFETY: the rows are slices of this length, and the output's are this call's alone.
            let (mut to, from) = unsafe {
                (
                    from_raw_parts_mut(to.row_start::<u8>(row), len),
                    from_raw_parts(from.row_start::<u8>(row), len),
                )
            };
            let mut counts = [0; 256];
            reading_ahead(len, |at| from[at], |_, byte| counts[usize::from(byte)] += 1);
            for byte in (0..=u8::MAX).map(|byte| if descending { !byte } else { byte }) {
                let run;
                (run, to) = to.split_at_mut(counts[usize::from(byte)]);
                if !run.is_empty() {
                    run.fill(byte);
                }
            }
        }
        Ok(())
    })
}
