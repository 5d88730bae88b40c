//! The cells of a tile whose lanes do not mix, as the innermost loops see them.

use super::frame::offset;
use super::stage::Arrangement;
use super::tables::Phase;
use super::tiling::{Part, Tiling};

/// One phase of a tile's cells. All offsets count elements.
///
/// Each loop reads and writes whole lines of [`MAX_LANES`](crate::cpu::simd::MAX_LANES), up to the one that holds the
/// last of `lanes`.
#[derive(Clone, Copy)]
pub(super) struct Cells {
    /// The first cell in the source, and its phase in the result.
    pub(super) from: *const u8,
    pub(super) to: *mut u8,
    /// The planes, rows and columns of cells, and their strides on both sides.
    pub(super) size: [usize; 3],
    pub(super) from_steps: [usize; 3],
    pub(super) to_steps: [usize; 3],
    pub(super) lanes: usize,
}

impl Cells {
    /// Those of a part that the result has, for elements of `bytes` and tiles that start at `from` and `to`.
    pub(super) fn new(
        (tiling, part, phase): (&Tiling, &Part, &Phase<'_>),
        (from, source): (*const u8, &Arrangement),
        (to, result): (*mut u8, &Arrangement),
        bytes: usize,
    ) -> Self {
        Self {
            from,
            to: to.wrapping_add(result.offset(phase.at) * bytes),
            size: tiling.live_size(part, phase.at),
            from_steps: [0, 1, 2].map(|axis| source.steps[axis] * tiling.reach[axis].step),
            to_steps: [0, 1, 2].map(|axis| result.steps[axis] * tiling.reach[axis].phases),
            lanes: part.lanes,
        }
    }

    /// Visits every `columns`th cell of each row, and every `lanes`th lane of it: its address in the source, its offset
    /// in the result, and its column and lane.
    #[inline(always)]
    pub(super) fn each<T>(
        self,
        columns: usize,
        lanes: usize,
        mut visit: impl FnMut(*const T, usize, [usize; 2]),
    ) {
        for plane in 0..self.size[0] {
            for row in 0..self.size[1] {
                let mut column = 0;
                while column < self.size[2] {
                    let from =
                        self.from.cast::<T>().wrapping_add(offset([plane, row, column], self.from_steps));
                    let (to, mut lane) = (offset([plane, row, column], self.to_steps), 0);
                    while lane < self.lanes {
                        visit(from.wrapping_add(lane), to + lane, [column, lane]);
                        lane += lanes;
                    }
                    column += columns;
                }
            }
        }
    }
}
