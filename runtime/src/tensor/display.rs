//! Printing values, with axis labels.

use crate::named::{Named, Sizes, raise_deferred};
use crate::{Element, Float, Shape, Tensor};
use shapewise_kernels::{self as kernels, Array, Dims, Place, Scalar};
use std::fmt::{self, Display, Formatter};

/// A tensor with more elements than this is elided.
const MOST_ELEMENTS: usize = 200;

/// Prints the shape, then a grid for the last two axes at each position of the others. Long axes show only their
/// ends, unless the format is `{:#}`. The precision is 4 digits unless one is given, as in `{:.2}`.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { B, F = 3 }
/// let x = tensor!([B, F] = [[1.0, 2.0, 3.0], [4.0, 5.0, 6.5]]);
/// assert_eq!(format!("{x:.1}"), "\
/// [B=2, F=3] f32
///      F=0  F=1  F=2
/// B=0  1.0  2.0  3.0
/// B=1  4.0  5.0  6.5");
/// ```
impl<S: Shape, E: Element, D> Display for Tensor<S, E, D> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        print(self.named("fmt"), f, f.alternate(), number)
    }
}

/// The same as `Display`, but long axes are always elided.
impl<S: Shape, E: Element, D> fmt::Debug for Tensor<S, E, D> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        print(self.named("fmt"), f, false, number)
    }
}

/// The same as `Display`, with floats in scientific notation: `{loss:.2e}`.
impl<S: Shape, E: Float, D> fmt::LowerExp for Tensor<S, E, D> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        print(self.named("fmt"), f, f.alternate(), scientific)
    }
}

/// Writes an element, with the precision that was asked for.
type Notation = fn(Scalar, Option<usize>) -> String;

fn print(tensor: Named<'_>, f: &mut Formatter<'_>, in_full: bool, notation: Notation) -> fmt::Result {
    let (sizes, array) = (tensor.sizes(), tensor.raw.array());
    write!(f, "{sizes} {}", array.dtype())?;
    if array.place() != Place::Cpu {
        write!(f, " on {}", array.place())?;
    }
    if tensor.raw.count() == 0 {
        return Ok(());
    }
    let page = Page {
        sizes,
        array,
        elide: !in_full && tensor.raw.count() > MOST_ELEMENTS,
        precision: f.precision(),
        notation,
    };
    match page.lines(&mut Dims::new()) {
        Ok(lines) if sizes.dims.is_empty() => write!(f, " {}", lines.concat().trim()),
        Ok(lines) => lines.iter().try_for_each(|line| write!(f, "\n{}", line.trim_end())),
        Err(cause) => {
            raise_deferred(&cause);
            write!(f, " <{cause}>")
        }
    }
}

struct Page<'a> {
    sizes: Sizes<'a>,
    array: &'a Array,
    elide: bool,
    precision: Option<usize>,
    notation: Notation,
}

impl Page<'_> {
    /// The positions shown along an axis, with `None` for the gap.
    fn shown(&self, axis: usize) -> Vec<Option<usize>> {
        let len = self.sizes.dims[axis];
        let ends = if axis + 2 < self.sizes.dims.len() { 1 } else { 3 };
        if !self.elide || len <= 2 * ends + 1 {
            return (0..len).map(Some).collect();
        }
        (0..ends).map(Some).chain([None]).chain((len - ends..len).map(Some)).collect()
    }

    fn label(&self, axis: usize, at: Option<usize>) -> String {
        at.map_or("...".into(), |at| format!("{}={at}", self.sizes.axes[axis]))
    }

    /// Everything under the leading positions `outer`.
    fn lines(&self, outer: &mut Dims) -> kernels::Result<Vec<String>> {
        let axis = outer.len();
        if axis + 2 >= self.sizes.dims.len() {
            return self.grid(outer);
        }
        let mut lines = Vec::new();
        for at in self.shown(axis) {
            let Some(at) = at else {
                lines.push("...".into());
                continue;
            };
            outer.push(at);
            lines.extend(self.lines(outer)?);
            outer.pop();
        }
        Ok(lines)
    }

    fn grid(&self, outer: &[usize]) -> kernels::Result<Vec<String>> {
        let rank = self.sizes.dims.len();
        let along = |axis: Option<usize>| axis.map_or(vec![Some(0)], |axis| self.shown(axis));
        let (row_axis, column_axis) = (rank.checked_sub(2), rank.checked_sub(1));
        let label = |axis: Option<usize>, at| axis.map_or(String::new(), |axis| self.label(axis, at));
        let columns = along(column_axis);

        let mut table = vec![
            [String::new()]
                .into_iter()
                .chain(columns.iter().map(|&at| label(column_axis, at)))
                .collect::<Vec<_>>(),
        ];
        for row in along(row_axis) {
            let mut cells = vec![label(row_axis, row)];
            for &column in &columns {
                cells.push(match (row, column) {
                    (Some(row), Some(column)) => {
                        let index = outer
                            .iter()
                            .copied()
                            .chain(row_axis.map(|_| row))
                            .chain(column_axis.map(|_| column));
                        let element = index.fold(*self.array.layout(), |layout, at| layout.select(0, at));
                        (self.notation)(self.array.view(element).scalar()?, self.precision)
                    }
                    _ => "...".into(),
                });
            }
            table.push(cells);
        }

        let width = |column: usize| table.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        let widths: Vec<usize> = (0..=columns.len()).map(width).collect();
        let heading = outer
            .iter()
            .enumerate()
            .map(|(axis, &at)| self.label(axis, Some(at)))
            .collect::<Vec<_>>()
            .join(", ");
        let rows = table.iter().map(|row| {
            let cells = row.iter().zip(&widths).skip(1).map(|(cell, width)| format!("{cell:>width$}"));
            let label = row_axis.map(|_| format!("{:1$}", row[0], widths[0]));
            label.into_iter().chain(cells).collect::<Vec<_>>().join("  ")
        });
        Ok((!outer.is_empty()).then(|| format!("{heading}:")).into_iter().chain(rows).collect())
    }
}

/// A float that fixed notation would show as zero, or at great length, is in scientific notation.
fn number(value: Scalar, precision: Option<usize>) -> String {
    match (value, precision) {
        (Scalar::Float(x), None) if x != 0.0 && !(1e-4..1e8).contains(&x.abs()) => format!("{x:.3e}"),
        (Scalar::Float(x), _) => format!("{x:.0$}", precision.unwrap_or(4)),
        (Scalar::Int(n), _) => n.to_string(),
        (Scalar::Bool(truth), _) => truth.to_string(),
    }
}

fn scientific(value: Scalar, precision: Option<usize>) -> String {
    match value {
        Scalar::Float(x) => format!("{x:.0$e}", precision.unwrap_or(3)),
        _ => number(value, precision),
    }
}
