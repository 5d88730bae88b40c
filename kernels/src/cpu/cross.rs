//! Cross products.

use super::grid::Grid;
use super::number::Real;
use super::parallel::split;
use crate::plan::{Matrix, offset_at};
use crate::{Array, DType, Dims, Result};

/// The most vectors in a unit of work.
const RUN: usize = 256;

pub(crate) fn cross(
    out: &mut Array,
    [a, b]: [&Array; 2],
    axis: usize,
    gradient: Option<usize>,
) -> Result<()> {
    let run = match (a.dtype() == DType::F64, gradient) {
        (false, None) => multiply::<f32, false, false>,
        (false, Some(0)) => multiply::<f32, true, false>,
        (false, Some(_)) => multiply::<f32, false, true>,
        (true, None) => multiply::<f64, false, false>,
        (true, Some(0)) => multiply::<f64, true, false>,
        (true, Some(_)) => multiply::<f64, false, true>,
    };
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
            unsafe { run(grids, RUN.min(len - first)) };
        }
        Ok(())
    })
}

/// Each row is a vector. The flags say whether a zero on the left, and one on the right, leaves its terms out.
unsafe fn multiply<T: Real, const LEFT: bool, const RIGHT: bool>([out, a, b]: [Grid; 3], rows: usize) {
    let term =
        |a: T, b: T| if (LEFT && a == T::ZERO) || (RIGHT && b == T::ZERO) { T::ZERO } else { a.times(b) };
    for row in 0..rows {
        // SAFETY: the caller vouches for the rows.
        unsafe {
            let [a, b] =
                [a, b].map(|grid| [0, 1, 2].map(|at| *grid.row_start::<T>(row).add(at * grid.column)));
            for (at, next, last) in [(0, 1, 2), (1, 2, 0), (2, 0, 1)] {
                *out.row_start::<T>(row).add(at * out.column) =
                    term(a[next], b[last]).minus(term(a[last], b[next]));
            }
        }
    }
}
