//! Lays out a buffer, the steps that a view takes through it, and the view.

use super::canvas::{Canvas, Font};
use super::cells::{HEIGHT, Painter};
use super::grid::{self, edges};
use super::sample::{Cell, LONGEST_SIDE, Role, Sample, read};
use crate::named::Named;
use shapewise_kernels::{Array, Dims, Result};

/// The height that each stride's arrow takes.
const LEVEL: usize = 21;

/// The stride and the name of an axis with several positions.
type Step = (usize, String);

pub(super) fn buffer_len(array: &Array) -> usize {
    array.storage_bytes() / array.dtype().size()
}

pub(super) fn draw(x: Named<'_>) -> Result<Canvas> {
    let (array, mut sample) = (x.raw.array(), Sample::of(x)?);
    let layout = array.layout();
    if sample.cells.is_empty() {
        return Ok(grid::draw(&sample, &Painter::of(&sample, &[])));
    }
    let moving = || (0..layout.rank()).filter(|&axis| layout.dims()[axis] > 1);
    let coloured = moving().find(|&axis| layout.strides()[axis] > 0);
    for cell in &mut sample.cells {
        cell.group = Some(coloured.map_or(0, |axis| cell.index[axis] as i64));
    }
    let mut steps = Vec::from_iter(moving().map(|axis| (layout.strides()[axis], x.axes[axis].to_string())));
    // Longer arrows pass over shorter ones. A stride of 0 has only a label, which no arrow may cross.
    steps.sort_by_key(|&(stride, _)| (stride == 0, stride));

    let len = buffer_len(array);
    let is_whole = len <= LONGEST_SIDE && sample.cells.len() == layout.count();
    let places = if is_whole { (0..len).collect() } else { landmarks(&sample, layout.offset(), &steps) };
    let mut cells = Vec::new();
    for place in places {
        // An arrow may point at an element that the grids leave out.
        let stepped = moving().find(|&axis| place == layout.offset() + layout.strides()[axis]);
        let group = match sample.cells.iter().find(|cell| cell.place == place) {
            Some(cell) => cell.group,
            None => stepped.map(|axis| i64::from(Some(axis) == coloured)),
        };
        cells.push(Cell {
            value: read(array, place)?,
            label: format!("place {place}"),
            index: Dims::new(),
            place,
            group,
            role: if group.is_some() { Role::Plain } else { Role::Unused },
        });
    }
    let painter = Painter::of(&sample, &cells);
    let strip = strip(&cells, len, layout.offset(), &steps, &painter);
    Ok(strip.beside(&grid::draw(&sample, &painter), 36))
}

/// Some places that are known to be in the view, in order: the first few, the last, and each that an arrow points at.
fn landmarks(sample: &Sample<'_>, offset: usize, steps: &[Step]) -> Vec<usize> {
    let ends = sample.cells.iter().take(3).chain(sample.cells.last()).map(|cell| cell.place);
    let mut places = Vec::from_iter(ends.chain(steps.iter().map(|(stride, _)| offset + stride)));
    places.sort_unstable();
    places.dedup();
    places
}

/// Some cells of a buffer with `len` places, in order. They include those that the arrows join.
fn strip(cells: &[Cell], len: usize, offset: usize, steps: &[Step], painter: &Painter) -> Canvas {
    let (mut shown, mut next) = (Vec::new(), 0);
    for cell in cells {
        shown.extend((cell.place > next).then_some(None));
        shown.push(Some(cell.place));
        next = cell.place + 1;
    }
    shown.extend((len > next).then_some(None));
    let painter = painter.at_least(Font::Index.width(&next.to_string()) + 6);
    let (xs, top) = (edges(0, &shown, painter.width), LEVEL * steps.len() + 14);

    let (mut canvas, mut cells) = (Canvas::default(), cells.iter());
    for (at, place) in shown.iter().enumerate() {
        let middle = xs[at].midpoint(xs[at + 1]);
        match place.and_then(|_| cells.next()) {
            Some(cell) => {
                painter.draw(&mut canvas, xs[at], top, cell);
                canvas.centred(middle, top + HEIGHT + 8, &cell.place.to_string(), Font::Index);
            }
            None => canvas.centred(middle, top + HEIGHT / 2, "⋯", Font::FaintValue),
        }
    }
    let middle_of =
        |place| xs[shown.iter().position(|&it| it == Some(place)).expect("it is shown")] + painter.width / 2;
    let start = middle_of(offset);
    canvas.centred(start, top + HEIGHT + 22, "offset", Font::Axis);
    for (level, (stride, axis)) in steps.iter().enumerate() {
        let height = top - LEVEL * (level + 1) + 4;
        if *stride > 0 {
            canvas.arrow(start, middle_of(offset + stride), height, top);
        }
        canvas.text(start + 5, height - 8, &format!("{axis} +{stride}"), Font::Axis);
    }
    canvas
}
