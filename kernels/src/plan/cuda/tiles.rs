//! For kernels that give each square tile of a batch of matrices to one block.

use super::{Grid, Walk};
use crate::Dims;
use crate::plan::merge_axes;

/// A walk with a stop for each tile, and its launch. The walk's operands are those of `strides`, which
/// move along `batch` only, and then the tile's first row and its first column.
pub fn tiles(mut batch: Dims, mut strides: Vec<Dims>, matrix: [usize; 2], side: usize) -> (Walk, Grid) {
    let operands = strides.len();
    strides.extend([Dims::filled(0, batch.len()); 2]);
    for (operand, of) in strides.iter_mut().enumerate() {
        of.extend([operands, operands + 1].map(|moved| if operand == moved { side } else { 0 }));
    }
    batch.extend(matrix.map(|len| len.div_ceil(side)));
    let walk = Walk::new(batch, strides);
    let grid = Grid { blocks: walk.count(), splits: 1, threads: 256 };
    (walk, grid)
}

/// The launch of `transpose.cu`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transpose {
    /// Over the output and the input.
    pub tiles: Walk,
    /// One block for each tile.
    pub grid: Grid,
    /// The rows and columns, then the output's step between rows and the input's between columns.
    pub matrix: [usize; 4],
}

impl Transpose {
    /// `TILE` in `transpose.cu`.
    const SIDE: usize = 64;

    /// Plans a copy, if its output and input are contiguous along different axes that are long enough to tile.
    pub fn of(mut dims: Dims, mut strides: [Dims; 2]) -> Option<Self> {
        merge_axes(&mut dims, &mut strides);
        let contiguous =
            |of: &Dims| (0..dims.len()).find(|&axis| of[axis] == 1 && dims[axis] >= Self::SIDE / 2);
        let (column, row) = (contiguous(&strides[0])?, contiguous(&strides[1])?);
        if row == column {
            return None;
        }
        let batch = |of: &Dims| {
            (0..of.len()).filter(|axis| ![row, column].contains(axis)).map(|axis| of[axis]).collect()
        };
        let (tiles, grid) =
            tiles(batch(&dims), strides.iter().map(batch).collect(), [dims[row], dims[column]], Self::SIDE);
        Some(Self { tiles, grid, matrix: [dims[row], dims[column], strides[0][row], strides[1][column]] })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_change_of_the_contiguous_axis_is_tiled() {
        let plan =
            |input: [usize; 3]| Transpose::of([3, 40, 70].into(), [[2800, 70, 1].into(), input.into()]);
        let tiled = plan([2800, 1, 40]).unwrap();
        assert_eq!((tiled.grid.blocks, tiled.matrix), (3 * 2, [40, 70, 70, 40]));
        assert_eq!((plan([70, 210, 1]), plan([1, 3, 120])), (None, None));
    }

    #[test]
    fn a_long_batch_goes_on_the_x_axis() {
        let (_, grid) = tiles([70_000].into(), vec![[400].into()], [20, 20], 16);
        assert_eq!(grid.sizes(usize::MAX), Some([280_000, 1, 256]));
    }
}
