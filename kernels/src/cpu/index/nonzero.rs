//! The positions at which a mask is true.

use std::slice::from_raw_parts_mut;

use crate::cpu::grid::Grid;
use crate::cpu::parallel::split;
use crate::pool::Scratch;
use crate::{Array, DType, Place, Result};

/// Flags per piece.
const PIECE: usize = 1 << 14;

/// The flags are bytes that hold 0 or 1. One pass counts each piece, so that threads know where to write in the second.
pub(crate) fn nonzero(flags: &[u8]) -> Result<Array> {
    let pieces = flags.len().div_ceil(PIECE);
    let piece = |index: usize| &flags[index * PIECE..flags.len().min((index + 1) * PIECE)];
    let room = Scratch::of::<usize>(pieces)?;
    let counts = Grid::dense(room.start::<u8>(), 1);
    split(pieces, flags.len() / 4, |range| {
        // SAFETY: each piece has its own count in the buffer.
        range.for_each(|index| unsafe { *counts.row_start::<usize>(index) = count(piece(index)) });
        Ok(())
    })?;
    // SAFETY: the buffer holds that many, and no thread writes them any more.
    let starts = unsafe { from_raw_parts_mut(room.start::<usize>(), pieces) };
    let total = starts.iter_mut().fold(0, |start, count| start + std::mem::replace(count, start));
    Array::allocate(&[total], DType::I64, Place::Cpu)?.filled_by(|out| {
        let positions = Grid::dense(out.first().cast::<i64>(), 1);
        split(pieces, flags.len() + 4 * total, |range| {
            let mut next = positions.row_start::<i64>(starts[range.start]);
            let mut emit = |start: usize, mut bits: u64| {
                while bits != 0 {
                    // SAFETY: there is room for each flag that was counted, and these are this range's own.
                    unsafe {
                        *next = (start + bits.trailing_zeros() as usize) as i64;
                        next = next.add(1);
                    }
                    bits &= bits - 1;
                }
            };
            let (first, end) = (range.start * PIECE, flags.len().min(range.end * PIECE));
            let (runs, rest) = flags[first..end].as_chunks::<64>();
            runs.iter().enumerate().for_each(|(index, run)| emit(first + 64 * index, packed(run)));
            emit(end - rest.len(), rest.iter().rev().fold(0, |bits, &flag| bits << 1 | u64::from(flag)));
            Ok(())
        })
    })
}

fn count(flags: &[u8]) -> usize {
    flags.chunks(128).map(|run| usize::from(run.iter().sum::<u8>())).sum()
}

/// One bit for each flag. A multiplication brings eight of them together in its top byte.
#[inline(always)]
fn packed(flags: &[u8; 64]) -> u64 {
    let byte = |eight: &[u8; 8]| u64::from_le_bytes(*eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks::<8>().0.iter().rev().fold(0, |bits, eight| bits << 8 | byte(eight))
}
