//! Lays out a tensor as grids, with the names of its axes and the positions on them.

use super::canvas::{Canvas, Font};
use super::cells::{HEIGHT, Painter};
use super::sample::{Cell, Sample, label};

/// Grids stand side by side up to this width, which suits a page.
const PAGE_WIDTH: usize = 760;
const GAP: usize = 20;
/// The width or height of the dots that stand for positions which are left out.
const DOTS: usize = 22;

pub(super) fn draw(sample: &Sample<'_>, painter: &Painter) -> Canvas {
    if sample.cells.is_empty() {
        return Canvas::paragraph("no elements", Font::FaintValue);
    }
    let mut cells = sample.cells.iter();
    let (mut page, mut line) = (Canvas::default(), Canvas::default());
    for outer in &sample.grids {
        let Some(outer) = outer else {
            page = page
                .above(&std::mem::take(&mut line), GAP)
                .above(&Canvas::paragraph("⋮", Font::Axis), GAP / 2);
            continue;
        };
        let heading = Canvas::paragraph(&label(sample.sizes, outer), Font::Axis);
        let grid = heading.above(&one_grid(sample, painter, &mut cells), 0);
        // With several outer axes, a line of grids runs along the last of them.
        let starts_line =
            outer.len() > 1 && outer.last() == Some(&0) && sample.sizes.dims[outer.len() - 1] > 1;
        if line.width > 0 && (starts_line || line.width + GAP + grid.width > PAGE_WIDTH) {
            page = page.above(&std::mem::take(&mut line), GAP);
        }
        line = line.beside(&grid, GAP);
    }
    page.above(&line, GAP)
}

fn one_grid(sample: &Sample<'_>, painter: &Painter, cells: &mut std::slice::Iter<'_, Cell>) -> Canvas {
    let axes = sample.sizes.axes;
    let name = |from_end| axes.len().checked_sub(from_end).map(|at| axes[at].to_string());
    let (row_name, column_name) = (name(2), name(1));
    let index_width = |shown: &[Option<usize>]| {
        shown.iter().flatten().last().map_or(0, |last| Font::Index.width(&last.to_string()))
    };
    let left = row_name.as_ref().map_or(0, |name| Font::Axis.width(name) + index_width(&sample.rows) + 14);
    let top = if column_name.is_some() { 32 } else { 0 };
    let painter = painter.at_least(index_width(&sample.columns) + 6);
    let (xs, ys) = (edges(left, &sample.columns, painter.width), edges(top, &sample.rows, HEIGHT));
    let middle = |edges: &[usize], at: usize| edges[at].midpoint(edges[at + 1]);

    let mut canvas = Canvas::default();
    if let Some(name) = &column_name {
        canvas.centred(left.midpoint(xs[sample.columns.len()]), 9, name, Font::Axis);
        for (at, column) in sample.columns.iter().enumerate() {
            if let Some(column) = column {
                canvas.centred(middle(&xs, at), top - 8, &column.to_string(), Font::Index);
            }
        }
    }
    if let Some(name) = &row_name {
        canvas.text(0, top.midpoint(ys[sample.rows.len()]), name, Font::Axis);
        for (at, row) in sample.rows.iter().enumerate() {
            if let Some(row) = row.map(|row| row.to_string()) {
                canvas.text(left - 5 - Font::Index.width(&row), middle(&ys, at), &row, Font::Index);
            }
        }
    }
    for (i, row) in sample.rows.iter().enumerate() {
        for (j, column) in sample.columns.iter().enumerate() {
            let dots = match (row, column) {
                (Some(_), Some(_)) => {
                    painter.draw(&mut canvas, xs[j], ys[i], cells.next().expect("each cell was read"));
                    continue;
                }
                (Some(_), None) => "⋯",
                (None, Some(_)) => "⋮",
                (None, None) => "⋱",
            };
            canvas.centred(middle(&xs, j), middle(&ys, i), dots, Font::FaintValue);
        }
    }
    canvas
}

/// Where each of these positions starts, and where the last one ends.
pub(super) fn edges(start: usize, shown: &[Option<usize>], size: usize) -> Vec<usize> {
    let mut edges = vec![start];
    for position in shown {
        edges.push(edges[edges.len() - 1] + if position.is_some() { size } else { DOTS });
    }
    edges
}
