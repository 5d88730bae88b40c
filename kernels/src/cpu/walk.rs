//! Cuts the positions that several operands share into two-dimensional tiles, and walks them.

use std::ops::Range;

use arrayvec::ArrayVec;

use super::grid::Grid;
use crate::plan::{Matrix, merge_axes, sort_axes};
use crate::{Array, Dims, Layout, MAX_INPUTS};

/// The strides of the output, then of each input.
pub(crate) type Strides = ArrayVec<Dims, { MAX_INPUTS + 1 }>;

/// Elements this far apart use too little of each cache line, so another axis must use the rest.
const FAR: usize = 4;

/// Positions cut into tiles, which are numbered in row-major order.
pub(crate) struct Walk {
    pub(crate) dims: Dims,
    pub(crate) strides: Strides,
    /// The axes that a tile's rows and columns lie along.
    pub(crate) axes: [usize; 2],
    /// A whole tile's extent along each axis: 1, but for those two.
    pub(crate) tile: Dims,
}

impl Walk {
    /// The positions of `dims`, not yet cut.
    #[inline]
    pub(crate) fn new(dims: &[usize], output: &[usize], inputs: &[Array]) -> Self {
        let mut strides = Strides::new();
        strides.push(output.into());
        strides.extend(inputs.iter().map(|input| input.layout().strides().into()));
        Self { dims: dims.into(), strides, axes: [0, 1], tile: Dims::new() }
    }

    /// The positions of `region` in the order in which it lies in memory, not yet cut. Operands with `more` strides
    /// follow the inputs.
    #[inline]
    pub(crate) fn merged(region: &Layout, inputs: &[Array], more: &[Dims]) -> Self {
        let mut walk = Self::new(region.dims(), region.strides(), inputs);
        more.iter().for_each(|&strides| walk.strides.push(strides));
        if !region.is_contiguous() {
            sort_axes(&mut walk.dims, &mut walk.strides);
        }
        merge_axes(&mut walk.dims, &mut walk.strides);
        walk
    }

    /// As [`cut`](Self::cut), but where a large operand lies the other way, tiles are large enough that both ways have
    /// long runs.
    #[inline]
    pub(crate) fn cut_for_memory(&mut self, block: usize) {
        let large = self.dims.iter().product::<usize>() >= 256 * block && self.is_turned();
        self.cut(if large { 2 * block } else { block });
    }

    /// Turns the tiles if every input lies across them, so that only the result has to be transposed.
    #[inline]
    pub(crate) fn follow_inputs(&mut self) {
        let [row, column] = self.axes;
        let inputs = &self.strides[1..];
        if self.tile[row] >= 16
            && inputs.iter().all(|of| of[row] <= 1)
            && inputs.iter().any(|of| of[column] >= FAR)
        {
            self.axes = [column, row];
            if self.tile[row] < self.tile[column] && self.tile[column] <= self.dims[row] {
                self.tile.swap(row, column);
            }
        }
    }

    /// Whether some operand lies across the rows.
    #[inline]
    pub(crate) fn is_turned(&self) -> bool {
        self.turned().is_some()
    }

    /// Whether a loop loses little by taking a tile row by row.
    #[inline]
    pub(crate) fn has_long_rows(&self) -> bool {
        let [rows, columns] = self.axes.map(|axis| self.tile[axis]);
        rows == 1 || columns >= 256 || columns % 64 == 0
    }

    /// The axis along which an operand's neighbours lie, if that is not the last.
    fn turned(&self) -> Option<usize> {
        let last = self.dims.len().checked_sub(1)?;
        self.strides.iter().filter(|of| of[last] >= FAR).find_map(|of| {
            (0..last)
                .filter(|&axis| (1..FAR).contains(&of[axis]) && self.dims[axis] > 1)
                .max_by_key(|&axis| self.dims[axis])
        })
    }

    /// Chooses the tiles. Their columns lie along the last axis.
    pub(crate) fn cut(&mut self, block: usize) {
        while self.dims.len() < 2 {
            self.dims.insert(0, 1);
            self.strides.iter_mut().for_each(|of| of.insert(0, 0));
        }
        let (dims, last) = (&self.dims, self.dims.len() - 1);
        let width = dims[last];
        let (row, rows) = match self.turned() {
            Some(axis) => (axis, (block / width).max(1 << (block.ilog2() / 2))),
            None if width > block / 2 => (last - 1, 1),
            None if dims[last - 1] * width >= 64 => (last - 1, whole_lines(block / width, width)),
            None => ((0..last).max_by_key(|&axis| dims[axis]).unwrap_or(0), block / width),
        };
        self.axes = [row, last];
        self.tile = Dims::filled(1, dims.len());
        self.tile[row] = rows.min(dims[row]);
        self.tile[last] =
            if self.tile[row] * width <= block { width } else { (block / self.tile[row]) & !15 };
    }

    /// Moves the axes into this order.
    pub(crate) fn permute(&mut self, order: &[usize]) {
        for list in [&mut self.dims].into_iter().chain(&mut self.strides) {
            *list = order.iter().map(|&axis| list[axis]).collect();
        }
    }

    /// The number of elements in a whole tile.
    #[inline]
    pub(crate) fn tile_len(&self) -> usize {
        self.tile[self.axes[0]] * self.tile[self.axes[1]]
    }

    #[inline]
    fn tiles_along(&self, axis: usize) -> usize {
        // Small arrays are one tile, and are spared the division.
        if self.dims[axis] == self.tile[axis] { 1 } else { self.dims[axis].div_ceil(self.tile[axis]) }
    }

    /// The number of tiles that these axes span.
    #[inline]
    pub(crate) fn tiles(&self, axes: Range<usize>) -> usize {
        axes.map(|axis| self.tiles_along(axis)).product()
    }

    /// The number of tiles in all.
    #[inline]
    pub(crate) fn count(&self) -> usize {
        self.tiles(0..self.dims.len())
    }

    /// The axis along which one tile usually follows another.
    #[inline]
    fn moving(&self) -> usize {
        (0..self.dims.len()).rfind(|&axis| self.tile[axis] < self.dims[axis]).unwrap_or(0)
    }

    /// Whether an operand has more than one value in a whole tile.
    #[inline]
    pub(crate) fn varies(&self, operand: usize) -> bool {
        self.axes.iter().any(|&axis| self.strides[operand][axis] != 0 && self.tile[axis] > 1)
    }

    /// The operands whose tiles are flat and never repeat, each with the usual distance from one tile to the next.
    pub(crate) fn streams(&self) -> impl Iterator<Item = (usize, usize)> {
        let ([row, column], rank) = (self.axes, self.dims.len());
        let moving = self.moving();
        let streams = move |(_, of): &(usize, &Dims)| {
            let flat = of[column] == 1 && (self.tile[row] == 1 || of[row] == self.tile[column]);
            flat && (0..rank).all(|axis| of[axis] != 0 || self.dims[axis] == 1)
        };
        self.strides
            .iter()
            .enumerate()
            .filter(streams)
            .map(move |(operand, of)| (operand, of[moving] * self.tile[moving]))
    }

    /// The tile with this number.
    #[inline]
    pub(crate) fn seek(&self, mut index: usize) -> Tile<'_> {
        let mut corner = Dims::filled(0, self.dims.len());
        for axis in (0..corner.len()).rev() {
            if index > 0 {
                let tiles = self.tiles_along(axis);
                (corner[axis], index) = (index % tiles * self.tile[axis], index / tiles);
            }
        }
        let mut tile = Tile { walk: self, corner, size: [0; 2] };
        tile.measure();
        tile
    }
}

/// One tile of a [`Walk`].
pub(crate) struct Tile<'a> {
    walk: &'a Walk,
    corner: Dims,
    size: [usize; 2],
}

impl Tile<'_> {
    /// Rows and columns, which may be fewer at an edge.
    #[inline]
    pub(crate) fn size(&self) -> [usize; 2] {
        self.size
    }

    #[inline]
    fn measure(&mut self) {
        for (extent, axis) in self.size.iter_mut().zip(self.walk.axes) {
            *extent = self.walk.tile[axis].min(self.walk.dims[axis] - self.corner[axis]);
        }
    }

    /// This tile of an operand whose first element is at `origin`; operand 0 is the output.
    #[inline(always)]
    pub(crate) fn grid(&self, operand: usize, origin: Grid) -> Grid {
        let strides = &self.walk.strides[operand];
        let offset = match (&self.corner[..], &strides[..]) {
            ([row, column], [down, across]) => row * down + column * across,
            (corner, strides) => dot(corner, strides),
        };
        Grid { row: strides[self.walk.axes[0]], column: strides[self.walk.axes[1]], ..origin.skip(offset) }
    }

    /// The axis along which tiles follow this one, and how many whole ones do.
    #[inline]
    pub(crate) fn line(&self) -> (usize, usize) {
        let axis = self.walk.moving();
        (axis, ((self.walk.dims[axis] - self.corner[axis]) / self.walk.tile[axis]).saturating_sub(1))
    }

    /// The distance in elements from this tile of an operand to the next along `axis`.
    #[inline]
    pub(crate) fn leap(&self, operand: usize, axis: usize) -> usize {
        self.walk.strides[operand][axis] * self.walk.tile[axis]
    }

    /// Moves to the next tile.
    #[inline]
    pub(crate) fn advance(&mut self) {
        for axis in (0..self.corner.len()).rev() {
            self.corner[axis] += self.walk.tile[axis];
            if self.corner[axis] < self.walk.dims[axis] {
                break;
            }
            self.corner[axis] = 0;
        }
        self.measure();
    }
}

/// Rounds a number of rows down, if it can, so that each tile of four-byte elements starts on a cache line.
fn whole_lines(rows: usize, width: usize) -> usize {
    let unit = 16 >> width.trailing_zeros().min(4);
    if rows < unit { rows } else { rows & !(unit - 1) }
}

#[inline(never)]
fn dot(a: &[usize], b: &[usize]) -> usize {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

/// The first element of `array`, as a grid that repeats it.
#[inline]
pub(crate) fn origin(array: &Array) -> Grid {
    Grid::of(array, Matrix { row: 0, column: 0 })
}
