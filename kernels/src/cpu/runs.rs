//! Copies many runs of one length, each from a place of its own.

use super::grid::{Grid, transfer};

/// Copies `bytes` for each `(to, from)` that `ends` gives for `0..count`, and stops with `false` if it gives none. A short
/// run goes as two fixed pieces that may overlap, since to call `memcpy` would cost more than it does.
///
/// # Safety
///
/// Each pair must be valid for that many bytes, and must not overlap.
#[inline(always)]
pub(super) unsafe fn copy_runs(
    count: usize,
    bytes: usize,
    ends: impl Fn(usize) -> Option<(*mut u8, *const u8)> + Copy,
) -> bool {
    #[inline(always)]
    unsafe fn in_two<const N: usize>(
        count: usize,
        bytes: usize,
        ends: impl Fn(usize) -> Option<(*mut u8, *const u8)>,
    ) -> bool {
        for run in 0..count {
            let Some((to, from)) = ends(run) else { return false };
            // SAFETY: the run is at least `N` bytes long.
            unsafe {
                match N {
                    0 => copy_long(to, from, bytes),
                    _ => [0, bytes - N]
                        .into_iter()
                        .for_each(|at| to.add(at).copy_from_nonoverlapping(from.add(at), N)),
                }
            }
        }
        true
    }
    // SAFETY: the caller vouches for the runs.
    unsafe {
        match bytes {
            1 => in_two::<1>(count, bytes, ends),
            2..4 => in_two::<2>(count, bytes, ends),
            4..=8 => in_two::<4>(count, bytes, ends),
            9..=16 => in_two::<8>(count, bytes, ends),
            17..=32 => in_two::<16>(count, bytes, ends),
            33..=64 => in_two::<32>(count, bytes, ends),
            65..=128 => in_two::<64>(count, bytes, ends),
            _ => in_two::<0>(count, bytes, ends),
        }
    }
}

/// As `copy_nonoverlapping`. From two kilobytes on, `memcpy` uses an instruction that some processors run ten times
/// slower when the target lies just past the source in its page.
#[inline(always)]
pub(super) unsafe fn copy_long(to: *mut u8, from: *const u8, bytes: usize) {
    // SAFETY: the conditions are the same.
    unsafe {
        match (bytes, to.addr().wrapping_sub(from.addr()) % 4096) {
            (2048.., 1..64) => {
                transfer(Grid::dense(to, bytes), Grid::dense(from.cast_mut(), bytes), [1, bytes])
            }
            _ => to.copy_from_nonoverlapping(from, bytes),
        }
    }
}
