//! Writes an output that is too large for the caches straight to memory. An ordinary store first reads the line
//! that it is about to overwrite, which is a third of a copy's traffic.

use super::Isa;
use super::grid::{Grid, transfer};
use crate::pool::Scratch;
use crate::{DType, Result};

/// The fewest elements for which the output, with an input as large, would not have stayed in the last-level cache.
const LARGE: usize = 6 << 20;

/// One thread's writer, with room for one tile. What it wrote may be read only after it is dropped.
pub(crate) struct Bypass(Scratch);

impl Bypass {
    /// Whether to write this many elements so. With AVX-512 it gains only for tiles that are `staged`: computed in
    /// a buffer, and copied out in any case.
    pub(crate) fn suits(dtype: DType, count: usize, staged: bool) -> bool {
        let isa = Isa::current();
        count >= LARGE && dtype == DType::F32 && (isa == Isa::Avx2 || (isa == Isa::Avx512 && staged))
    }

    /// A writer for tiles of up to `len` elements, if `wanted`.
    pub(crate) fn new(wanted: bool, len: usize) -> Result<Option<Self>> {
        wanted.then(|| Scratch::of::<f32>(len).map(Self)).transpose()
    }

    /// # Safety
    ///
    /// As for [`transfer`]. The tile must fit, and [`suits`](Self::suits) must have held for `to`.
    pub(crate) unsafe fn transfer(&self, to: Grid, mut from: Grid, size @ [rows, columns]: [usize; 2]) {
        // Only whole lines can go past the cache, so short rows must be whole lines or be joined into one run.
        let long = columns >= 128 || (to.start.addr() | ((to.row | columns) * 4)).is_multiple_of(64);
        // SAFETY: the caller vouches for both matrices, and for the room.
        unsafe {
            if !(to.is_flat(size) || (to.column == 1 && long)) {
                return transfer(to, from, size);
            }
            if !(from.has_slices::<f32>(columns) && (long || from.is_flat(size))) {
                let stage = Grid::dense(self.0.start::<f32>(), columns);
                transfer(stage, from, size);
                from = stage;
            }
            let joined = to.is_flat(size) && from.is_flat(size);
            stream(to, from, if joined { [1, rows * columns] } else { size });
        }
    }
}

impl Drop for Bypass {
    fn drop(&mut self) {
        // SAFETY: every x86-64 processor has it. It orders these stores before whatever announces them.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            std::arch::x86_64::_mm_sfence();
        }
    }
}

/// As [`transfer`], for rows of adjacent `f32`.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2")]
unsafe fn stream(to: Grid, from: Grid, [rows, columns]: [usize; 2]) {
    use std::arch::x86_64::{_mm256_loadu_ps, _mm256_stream_ps};
    let lead = super::prefetch::lead(from, columns);
    for row in 0..rows {
        let (to, from) = (to.row_start::<f32>(row), from.row_start::<f32>(row));
        let first = (to.addr().wrapping_neg() % 64 / 4).min(columns);
        let end = columns - (columns - first) % 16;
        // SAFETY: all three parts lie inside the row, and the middle one is whole, aligned lines.
        unsafe {
            for at in (first..end).step_by(16) {
                super::prefetch::near(from.wrapping_add(at).wrapping_add(lead));
                _mm256_stream_ps(to.add(at), _mm256_loadu_ps(from.add(at)));
                _mm256_stream_ps(to.add(at + 8), _mm256_loadu_ps(from.add(at + 8)));
            }
            (0..first).chain(end..columns).for_each(|at| *to.add(at) = *from.add(at));
        }
    }
}

#[cfg(not(target_arch = "x86_64"))]
use transfer as stream;
