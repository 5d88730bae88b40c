//! Arrays of any rank and layout, seen as batches of images.

use super::reach::Reach;
use crate::cpu::grid::Grid;
use crate::plan::{Matrix, merge_axes, offset_at};
use crate::{Array, Dims, Sliding, Window};

/// One operand. An axis that it lacks has one position.
#[derive(Clone, Copy)]
pub(super) struct Images {
    /// The first plane of the first channel of the first image.
    pub(super) grid: Grid,
    /// The planes, rows and columns, and the strides between them.
    pub(super) size: [usize; 3],
    pub(super) steps: [usize; 3],
    /// The channels in a group.
    pub(super) channels: usize,
    /// The strides between channels, groups and items.
    pub(super) channel: usize,
    pub(super) group: usize,
    pub(super) item: usize,
    /// The sizes and strides of the batch's other axes.
    outer: [Dims; 2],
}

impl Images {
    /// The first channel of one group of one image.
    pub(super) fn at(&self, group: usize, outer: usize, item: usize) -> Grid {
        self.grid
            .skip(group * self.group + item * self.item + offset_at(outer, &self.outer[0], &self.outer[1]))
    }
}

/// The offset of a plane, a row and a column, where those are `steps` apart.
#[inline(always)]
pub(super) fn offset(at: [usize; 3], steps: [usize; 3]) -> usize {
    at[0] * steps[0] + at[1] * steps[1] + at[2] * steps[2]
}

/// The plane, row and column at this place, in row-major order, of a box of `size`.
pub(super) fn unravel(index: usize, size: [usize; 3]) -> [usize; 3] {
    let rows = index / size[2];
    [rows / size[1], rows % size[1], index % size[2]]
}

/// Each plane, row and column of a box of `size`, in row-major order.
pub(super) fn positions(size: [usize; 3]) -> impl Iterator<Item = [usize; 3]> {
    std::iter::successors((!size.contains(&0)).then_some([0; 3]), move |&[plane, row, column]| {
        [[plane, row, column + 1], [plane, row + 1, 0], [plane + 1, 0, 0]]
            .into_iter()
            .find(|at| at[0] < size[0] && at[1] < size[1] && at[2] < size[2])
    })
}

/// The operands of one call.
pub(super) struct Frame {
    /// What the windows are read from.
    pub(super) source: Images,
    pub(super) result: Images,
    /// One more array with the sizes of the source or of the result.
    pub(super) extra: Images,
    pub(super) groups: usize,
    /// The size of the batch's axis that suits the lanes of a vector best, and that of all its others.
    pub(super) items: usize,
    pub(super) outer: usize,
    pub(super) along: [Sliding; 3],
    backward: bool,
}

impl Frame {
    /// `arrays` are the source, the result and the extra one. `grouping` is the channels' axis and their groups.
    pub(super) fn new(
        arrays: [&Array; 3],
        window: &Window,
        grouping: Option<(usize, usize)>,
        backward: bool,
    ) -> Self {
        let (channel, groups) = (grouping.map(|(axis, _)| axis), grouping.map_or(1, |(_, groups)| groups));
        let given = [0, 1, 2].map(|axis| (axis + window.axes.len()).checked_sub(3));
        let space = given.map(|at| at.map(|at| window.axes[at]));
        let mut along = given.map(|at| at.map_or(Sliding::NONE, |at| window.along[at]));
        let batch_of = |all: &[usize]| -> Dims {
            let in_batch = |&axis: &usize| Some(axis) != channel && !space.contains(&Some(axis));
            (0..all.len()).filter(in_batch).map(|axis| all[axis]).collect()
        };
        let mut batch = batch_of(arrays[0].dims());
        let mut strides = arrays.map(|array| batch_of(array.layout().strides()));
        merge_axes(&mut batch, &mut strides);
        let merit =
            |&axis: &usize| (batch[axis].min(6), std::cmp::Reverse(strides[0][axis] + strides[1][axis]));
        let best = (0..batch.len()).max_by_key(merit);
        let items = best.map_or(1, |axis| batch.remove(axis));

        let [mut source, result, extra] = std::array::from_fn(|at| {
            let (array, mut outer) = (arrays[at], strides[at]);
            let len = |axis: Option<usize>| axis.map_or(1, |axis| array.dims()[axis]);
            let stride = |axis: Option<usize>| axis.map_or(0, |axis| array.layout().strides()[axis]);
            let channels = len(channel) / groups;
            Images {
                grid: Grid::of(array, Matrix { row: stride(space[1]), column: stride(space[2]) }),
                size: space.map(len),
                steps: space.map(stride),
                channels,
                channel: stride(channel),
                group: stride(channel) * channels,
                item: best.map_or(0, |axis| outer.remove(axis)),
                outer: [batch, outer],
            }
        });
        // A window of one tap only skips positions, which then need not be staged.
        for (axis, along) in along.iter_mut().enumerate() {
            if !backward && along.stride > 1 && (along.size, along.padding) == (1, [0; 2]) {
                source.steps[axis] *= along.stride;
                (source.size[axis], *along) = (result.size[axis], Sliding::NONE);
            }
        }
        [_, source.grid.row, source.grid.column] = source.steps;
        Self { source, result, extra, groups, items, outer: batch.iter().product(), along, backward }
    }

    /// What a tile of this many cells reads.
    pub(super) fn reach(&self, cells: [usize; 3]) -> [Reach; 3] {
        [0, 1, 2].map(|axis| Reach::new(self.along[axis], self.backward, cells[axis]))
    }

    /// The cells in a whole image.
    pub(super) fn cells(&self) -> [usize; 3] {
        [0, 1, 2].map(|axis| {
            self.result.size[axis].div_ceil(if self.backward { self.along[axis].stride } else { 1 })
        })
    }

    pub(super) fn taps(&self) -> usize {
        self.along.iter().map(|along| along.size).product()
    }

    /// Whether any cell may have a tap outside the source.
    pub(super) fn reads_padding(&self) -> bool {
        self.along
            .iter()
            .any(|along| along.padding != [0; 2] || (self.backward && along.size * along.stride > 1))
    }

    /// The most taps that one phase has.
    pub(super) fn taps_per_phase(&self) -> usize {
        let of = |&Sliding { size, stride, dilation, .. }: &Sliding| {
            // The taps of a phase are the least number apart whose dilation is a multiple of the stride.
            let period = (1..size).find(|&taps| !self.backward || (taps * dilation).is_multiple_of(stride));
            size.div_ceil(period.unwrap_or(size))
        };
        self.along.iter().map(of).product()
    }

    /// The time that the call takes, as [`split`](crate::cpu::parallel::split) counts it.
    pub(super) fn work(&self) -> usize {
        let (Self { source, result, .. }, volume) = (self, |size: [usize; 3]| size[0] * size[1] * size[2]);
        let terms = (volume(self.cells()) * result.channels).saturating_mul(self.taps() * source.channels);
        let moved = |images: &Images| (volume(images.size) * images.channels).saturating_mul(2);
        let each = (terms / 4).saturating_add(moved(source)).saturating_add(moved(result));
        each.saturating_mul(self.groups * self.items * self.outer)
    }
}
