//! Asks for memory before it is needed. A core waits for memory only a few lines at a time, so a kernel that
//! alternates between reading and computing is as slow as the two together, unless it reads ahead as it computes.

use super::grid::Grid;

/// Bytes per cache line.
pub(crate) const LINE: usize = 64;

/// Starts to bring a line into the first-level cache. Any address will do.
#[inline(always)]
pub(crate) fn near<T>(address: *const T) {
    hint::<3>(address.cast());
}

/// As [`near`], for the lines of `count` elements.
#[inline(always)]
pub(crate) fn run<T>(start: *const T, count: usize) {
    for line in 0..(count * size_of::<T>()).div_ceil(LINE) {
        near(start.wrapping_byte_add(line * LINE));
    }
}

/// Starts to bring a line into the second-level cache. Any address will do.
#[inline(always)]
pub(crate) fn far<T>(address: *const T) {
    hint::<2>(address.cast());
}

#[inline(always)]
fn hint<const LEVEL: i32>(_address: *const i8) {
    // SAFETY: a prefetch never faults, and every x86-64 processor has it.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::x86_64::_mm_prefetch::<LEVEL>(_address);
    }
}

/// How many elements ahead to fetch while copying a matrix row by row. That is two kilobytes: further
/// along a long row, or a few short rows down.
#[inline(always)]
pub(crate) fn lead(grid: Grid, columns: usize) -> usize {
    let bits = 11 - grid.dtype.size().ilog2();
    if columns > 1 << bits { 1 << bits } else { grid.row << (bits - columns.ilog2()) }
}

/// A few runs of memory to fetch side by side, a little with each vector that a loop computes.
#[derive(Clone, Copy)]
pub(crate) struct Streams {
    pub(crate) starts: [*const u8; Self::MOST],
    /// How many bytes into each the loop starts.
    pub(crate) offset: usize,
    /// Bytes to advance per 16 elements. At 0, nothing is fetched.
    pub(crate) pace: usize,
}

impl Streams {
    pub(crate) const MOST: usize = 3;
    pub(crate) const NONE: Self = Self { starts: [std::ptr::null(); Self::MOST], offset: 0, pace: 0 };

    /// Keeps up with a loop that has taken one more vector, of this many lanes.
    #[inline(always)]
    pub(crate) fn advance(&mut self, lanes: usize) {
        if self.pace > 0 {
            let bytes = self.pace * lanes / 16;
            for line in 0..lanes.div_ceil(16) {
                if line * LINE < bytes.max(1) {
                    self.starts.iter().for_each(|start| near(start.wrapping_add(self.offset + line * LINE)));
                }
            }
            self.offset += bytes;
        }
    }
}

/// The lines of a matrix, to be fetched in order.
#[derive(Clone, Copy)]
pub(crate) struct Lines {
    row: *const u8,
    at: usize,
    rows_left: usize,
    row_bytes: usize,
    stride: usize,
}

impl Lines {
    pub(crate) const NONE: Self =
        Self { row: std::ptr::null(), at: 0, rows_left: 0, row_bytes: 0, stride: 0 };

    /// The lines of a matrix whose rows or columns are slices. Any other has none.
    pub(crate) fn of(grid: Grid, [rows, columns]: [usize; 2]) -> Self {
        let (count, len, stride) = match (grid.row, grid.column) {
            (stride, 1) => (rows, columns, stride),
            (1, stride) => (columns, rows, stride),
            _ => return Self::NONE,
        };
        let size = grid.dtype.size();
        Self {
            row: grid.start,
            at: 0,
            rows_left: count,
            row_bytes: len * size,
            stride: stride.wrapping_mul(size),
        }
    }

    /// Fetches the next few lines.
    #[inline(always)]
    pub(crate) fn advance(&mut self, lines: usize) {
        if self.rows_left > 0 {
            for line in 0..lines {
                far(self.row.wrapping_add(self.at + line * LINE));
            }
            self.at += lines * LINE;
            if self.at >= self.row_bytes {
                (self.row, self.at) = (self.row.wrapping_add(self.stride), 0);
                self.rows_left -= 1;
            }
        }
    }
}
