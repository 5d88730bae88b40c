//! Chooses the elements that a picture shows, and reads only those.

use crate::named::{Named, Sizes, coordinates};
use shapewise_kernels::{Array, DType, Dims, Layout, Result, Scalar};

/// A tensor is shown in full if it has no more elements, grids, or rows or columns in a grid, than these.
const MOST_ELEMENTS: usize = 512;
const MOST_GRIDS: usize = 16;
pub(super) const LONGEST_SIDE: usize = 24;

/// An element, as it is drawn.
#[derive(Clone)]
pub(super) struct Cell {
    pub value: Scalar,
    /// Where it is, as in `B=0, T=3`.
    pub label: String,
    /// Its position on each axis.
    pub index: Dims,
    /// Its place in the buffer.
    pub place: usize,
    pub group: Option<i64>,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Plain,
    /// It is an earlier element again, through a stride of 0.
    Repeat,
    /// It is in the buffer, but not in the view.
    Unused,
}

/// In each list of positions, `None` stands for those that are left out.
pub(super) struct Sample<'a> {
    pub sizes: Sizes<'a>,
    pub dtype: DType,
    /// The position of each grid on the axes before the last two.
    pub grids: Vec<Option<Dims>>,
    pub rows: Vec<Option<usize>>,
    pub columns: Vec<Option<usize>>,
    /// In row-major order.
    pub cells: Vec<Cell>,
}

impl<'a> Sample<'a> {
    pub fn of(x: Named<'a>) -> Result<Self> {
        let (sizes, array) = (x.sizes(), x.raw.array());
        let (dims, layout, dtype) = (sizes.dims, array.layout(), array.dtype());
        let mut sample = Self { sizes, dtype, grids: vec![], rows: vec![], columns: vec![], cells: vec![] };
        if dims.contains(&0) {
            return Ok(sample);
        }
        let outer = &dims[..dims.len().saturating_sub(2)];
        let side = |from_end| dims.len().checked_sub(from_end).map_or(1, |axis| dims[axis]);
        let (grids, rows, columns) = (outer.iter().product(), side(2), side(1));
        let fits =
            layout.count() <= MOST_ELEMENTS && grids <= MOST_GRIDS && rows.max(columns) <= LONGEST_SIDE;
        let shown = |len: usize, ends: usize| -> Vec<Option<usize>> {
            if fits || len <= 2 * ends + 1 {
                return (0..len).map(Some).collect();
            }
            (0..ends).map(Some).chain([None]).chain((len - ends..len).map(Some)).collect()
        };
        sample.grids = shown(grids, 2).iter().map(|at| at.map(|at| coordinates(outer, at))).collect();
        (sample.rows, sample.columns) = (shown(rows, 4), shown(columns, 4));

        for grid in sample.grids.iter().flatten() {
            for &row in sample.rows.iter().flatten() {
                for &column in sample.columns.iter().flatten() {
                    let inner = &[row, column][2 - dims.len().min(2)..];
                    let index: Dims = grid.iter().chain(inner).copied().collect();
                    let steps = || index.iter().zip(layout.strides());
                    let place = layout.offset() + steps().map(|(at, stride)| at * stride).sum::<usize>();
                    let repeats = steps().any(|(&at, &stride)| at > 0 && stride == 0);
                    sample.cells.push(Cell {
                        value: read(array, place)?,
                        label: label(sizes, &index),
                        index,
                        place,
                        group: None,
                        role: if repeats { Role::Repeat } else { Role::Plain },
                    });
                }
            }
        }
        Ok(sample)
    }

    /// `groups` has integer elements, and some of this tensor's axes.
    pub fn group_by(&mut self, groups: Named<'_>) -> Result<()> {
        let array = groups.raw.array();
        for cell in &mut self.cells {
            let steps = groups.axes.iter().zip(array.layout().strides());
            let distance: usize = steps.map(|(&axis, stride)| cell.index[self.sizes.at(axis)] * stride).sum();
            if let Scalar::Int(group) = read(array, array.layout().offset() + distance)? {
                cell.group = Some(group);
            }
        }
        Ok(())
    }
}

/// The element at a place in the buffer.
pub(super) fn read(array: &Array, place: usize) -> Result<Scalar> {
    array.view(Layout::new(&[], &[], place)).scalar()
}

/// Names the positions on the first axes.
pub(super) fn label(sizes: Sizes<'_>, index: &[usize]) -> String {
    Vec::from_iter(sizes.axes.iter().zip(index).map(|(axis, at)| format!("{axis}={at}"))).join(", ")
}
