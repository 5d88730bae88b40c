//! Copies of five axes at once.

use std::mem::MaybeUninit;

use crate::cpu::grid::{Grid, transfer};

/// About the elements that are transposed at a time.
const PIECE: usize = 2048;
/// A transpose of fewer rows spends more on its call than on its elements.
const SHORT: usize = 16;
/// The most elements of such rows that are transposed together.
const BUFFER: usize = 4096;

/// An axis of a box, with its strides on both sides of a copy.
#[derive(Clone, Copy)]
pub(super) struct Edge {
    pub(super) len: usize,
    pub(super) to: usize,
    pub(super) from: usize,
}

impl Edge {
    /// That of the copy back.
    pub(super) fn reversed(self) -> Self {
        Self { len: self.len, to: self.from, from: self.to }
    }
}

/// As [`transfer`], with five axes. The grids give only the corners.
///
/// # Safety
///
/// As for `transfer`.
pub(super) unsafe fn transfer_box(to: Grid, from: Grid, mut edges: [Edge; 5]) {
    edges.sort_unstable_by_key(|edge| (edge.len == 1, edge.to));
    let mut last = 0;
    for at in 1..5 {
        let (edge, inner) = (edges[at], edges[last]);
        edges[at].len = 1;
        if (edge.to, edge.from) == (inner.to * inner.len, inner.from * inner.len) {
            edges[last].len *= edge.len;
        } else if edge.len > 1 {
            last += 1;
            edges[last] = edge;
        }
    }
    // Each matrix has the axis along which it is written in order, and the one along which it is read so.
    if let Some(read) =
        (1..=last).min_by_key(|&at| edges[at].from).filter(|&at| edges[at].from < edges[0].from)
    {
        edges[1..=read].rotate_right(1);
    }
    let [rest @ .., outermost] = edges;
    for at in 0..outermost.len {
        // SAFETY: this is a slice of the box, which the caller vouches for.
        unsafe { transfer_in_order(to.skip(at * outermost.to), from.skip(at * outermost.from), rest) };
    }
}

/// As [`transfer_box`], where the first edge is written in order, and the first or the second is read so.
unsafe fn transfer_in_order(to: Grid, from: Grid, [columns, rows, inner, outer]: [Edge; 4]) {
    let is_transpose = rows.from < columns.from;
    let plane = rows.len * inner.len * columns.len;
    if is_transpose
        && rows.len < SHORT
        && inner.len > 1
        && inner.from == rows.from * rows.len
        && plane <= BUFFER
    {
        // Short rows that follow each other in the source are transposed together, and moved apart afterwards.
        let mut buffer = MaybeUninit::<[u64; BUFFER]>::uninit();
        let near = Grid { start: buffer.as_mut_ptr().cast(), row: columns.len, column: 1, ..to };
        let spread = [
            (columns, 1),
            (rows, columns.len),
            (inner, columns.len * rows.len),
            (Edge { len: 1, ..outer }, 0),
            (Edge { len: 1, ..outer }, 0),
        ];
        for i in 0..outer.len {
            let from = Grid { row: rows.from, column: columns.from, ..from.skip(i * outer.from) };
            // SAFETY: the plane lies within the box, which the caller vouches for, and fits the buffer.
            unsafe {
                transfer(near, from, [rows.len * inner.len, columns.len]);
                transfer_box(to.skip(i * outer.to), near, spread.map(|(edge, from)| Edge { from, ..edge }));
            }
        }
        return;
    }
    let to = Grid { row: rows.to, column: columns.to, ..to };
    let from = Grid { row: rows.from, column: columns.from, ..from };
    // A transpose passes over its source several times, which should stay in the first-level cache meanwhile.
    let width = if is_transpose { (PIECE / rows.len).max(32) & !15 } else { columns.len };
    for i in 0..outer.len {
        for j in 0..inner.len {
            let (to, from) =
                (to.skip(i * outer.to + j * inner.to), from.skip(i * outer.from + j * inner.from));
            for column in (0..columns.len).step_by(width) {
                let size =
                    [rows.len, if column + 2 * width > columns.len { columns.len - column } else { width }];
                // SAFETY: the matrix lies within the box, which the caller vouches for.
                unsafe { transfer(to.at(0, column), from.at(0, column), size) };
                if size[1] > width {
                    break;
                }
            }
        }
    }
}
