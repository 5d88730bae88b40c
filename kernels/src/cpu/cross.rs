//! Cross products.

use std::mem::MaybeUninit;

use super::grid::{Grid, transfer};
use super::number::{Number, with_held};
use super::parallel::split;
use super::with_wide_vectors;
use crate::plan::{Matrix, offset_at};
use crate::{Array, Dims, Result};

/// The most vectors in a unit of work.
const RUN: usize = 256;

pub(crate) fn cross(
    out: &mut Array,
    [a, b]: [&Array; 2],
    axis: usize,
    gradient: Option<usize>,
) -> Result<()> {
    let run = with_held!(a.dtype(), T => run::<T> as unsafe fn(_, _, _));
    // A unit goes along the longest of the other axes. Neighbouring units cover the rest, and so share cache lines.
    let (arrays, dims) = ([&*out, a, b], a.dims());
    let longest = (0..dims.len()).filter(|&at| at != axis).max_by_key(|&at| dims[at].min(RUN));
    let mut outer = Dims::from(dims);
    let len = longest.map_or(1, |at| std::mem::replace(&mut outer[at], 1));
    outer[axis] = 1;
    let others: usize = outer.iter().product();
    split(len.div_ceil(RUN) * others, 3 * out.layout().count(), |units| {
        for unit in units {
            let first = unit / others * RUN;
            let grids = arrays.map(|array| {
                let strides = array.layout().strides();
                let vectors = Matrix { row: longest.map_or(0, |at| strides[at]), column: strides[axis] };
                Grid::of(array, vectors).skip(offset_at(unit % others, &outer, strides)).at(first, 0)
            });
            // SAFETY: the vectors lie inside their arrays, and no other unit writes these of the output.
            unsafe { run(grids, RUN.min(len - first), gradient) };
        }
        Ok(())
    })
}

/// Each row is a vector, and there are at most [`RUN`]. Half precision passes through buffers.
unsafe fn run<T: Number>(grids: [Grid; 3], rows: usize, gradient: Option<usize>) {
    let multiply = match gradient {
        None => multiply::<T, false, false>,
        Some(0) => multiply::<T, true, false>,
        Some(_) => multiply::<T, false, true>,
    };
    // SAFETY: the caller vouches for the rows, and each buffer holds them all.
    unsafe {
        if grids[0].dtype.size() == size_of::<T>() {
            return multiply(grids, rows);
        }
        let mut buffers = MaybeUninit::<[[T; 3 * RUN]; 3]>::uninit();
        let staged = [0, 1, 2].map(|at| {
            let buffer = Grid::dense(buffers.as_mut_ptr().cast::<T>().add(at * 3 * RUN), 3);
            if grids[at].row == 1 { Grid { row: 1, column: RUN, ..buffer } } else { buffer }
        });
        [1, 2].into_iter().for_each(|at| transfer(staged[at], grids[at], [rows, 3]));
        multiply(staged, rows);
        transfer(grids[0], staged[0], [rows, 3]);
    }
}

/// The flags say whether a zero on the left, and one on the right, leaves its terms out.
unsafe fn multiply<T: Number, const LEFT: bool, const RIGHT: bool>(grids: [Grid; 3], rows: usize) {
    let term =
        |a: T, b: T| if (LEFT && a == T::ZERO) || (RIGHT && b == T::ZERO) { T::ZERO } else { a.times(b) };
    let [out, a, b] = grids.map(|grid| grid.start.cast::<T>());
    // The loop becomes vectors wherever the steps between rows are constants.
    macro_rules! with_steps {
        ($steps:expr, $columns:expr) => {
            for row in 0..rows {
                let at = |grid: usize, column: usize| row * $steps[grid] + column * $columns[grid];
                // SAFETY: the caller vouches for the rows.
                unsafe {
                    let a = [*a.add(at(1, 0)), *a.add(at(1, 1)), *a.add(at(1, 2))];
                    let b = [*b.add(at(2, 0)), *b.add(at(2, 1)), *b.add(at(2, 2))];
                    for (own, next, last) in [(0, 1, 2), (1, 2, 0), (2, 0, 1)] {
                        *out.add(at(0, own)) = term(a[next], b[last]).minus(term(a[last], b[next]));
                    }
                }
            }
        };
    }
    let (steps, columns) = (grids.map(|grid| grid.row), grids.map(|grid| grid.column));
    with_wide_vectors(
        #[inline(always)]
        move || match (steps, columns) {
            ([3, 3, 3], [1, 1, 1]) => with_steps!([3; 3], [1; 3]),
            ([3, 1, 1], [1, ..]) => with_steps!([3, 1, 1], [1, columns[1], columns[2]]),
            ([1, 1, 1], _) => with_steps!([1; 3], columns),
            _ => with_steps!(steps, columns),
        },
    );
}
