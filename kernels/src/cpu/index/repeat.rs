//! Positions that each come as often as a count says.

use std::slice::from_raw_parts_mut;

use crate::{Array, DType, Error, Place, Result};

/// Most counts are small. To write this many for each, whatever it is, takes no branch.
const AHEAD: usize = 4;

pub(crate) fn repeated_positions<I: Copy + Into<i64>>(counts: &[I]) -> Result<Array> {
    let total = counts.iter().try_fold(0usize, |total, &count| {
        let index = count.into();
        let count =
            usize::try_from(index).map_err(|_| Error::IndexOutOfRange { index, len: counts.len() })?;
        total.checked_add(count).ok_or(Error::TooLarge)
    })?;
    Array::allocate(&[total], DType::I64, Place::Cpu)?.filled_by(|out| {
        // SAFETY: the output is fresh, and holds that many.
        let mut rest = unsafe { from_raw_parts_mut(out.first().cast::<i64>(), total) };
        for (position, count) in (0..).zip(counts.iter().map(|&count| count.into() as usize)) {
            match rest.first_chunk_mut() {
                Some(next) if count <= AHEAD => *next = [position; AHEAD],
                _ => rest[..count].fill(position),
            }
            rest = &mut rest[count..];
        }
        Ok(())
    })
}
