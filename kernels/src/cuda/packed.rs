//! Products with packed weights, and their values.

use super::index::Indices;
use super::kernel::File;
use crate::packing::{GROUP, PANEL};
use crate::plan::cuda::{Argument, Grid};
use crate::{Array, DType, PackedMatrix, Result};

/// `HEIGHT` and `SLICES` in `packed_product.cu`.
const HEIGHT: usize = 8;
const SLICES: usize = 16;
/// The words of `Rounded` in `packed.cuh`.
const ROUNDED_WORDS: usize = GROUP / 4 + 2;
/// With more rows of activations than this, weights of a floating-point type go to cuBLAS, a piece at a time.
const FEW: usize = 32;

/// `Packed` in `packed.cuh`.
impl Argument for PackedMatrix<'_> {
    fn pack(&self, words: &mut Vec<u64>) {
        let Self { panels, packing, rows, columns } = *self;
        panels.pack(words);
        [packing as usize, rows, columns, self.row_bytes(), packing.block_len(), packing.block_bytes()]
            .pack(words);
    }
}

pub(crate) fn packed_product(out: &mut Array, x: &Array, weights: PackedMatrix<'_>) -> Result<()> {
    let (x, m, place) = (&*crate::ops::as_singles(x)?, x.dims()[0], x.place());
    let x = if weights.packing.is_quantized() {
        let count = x.layout().count() / GROUP;
        let rounded = Array::allocate(&[count, ROUNDED_WORDS], DType::I32, place)?;
        // SAFETY: `x` is row-major, and has this many groups.
        unsafe { File::RoundGroups.of(DType::F32).launch(place, Grid::flat(count), &[&rounded, x, &count]) }?;
        rounded
    } else if m > FEW {
        return in_pieces(out, x, weights);
    } else {
        x.clone()
    };
    let grid = Grid {
        blocks: m.div_ceil(HEIGHT) * weights.rows.div_ceil(PANEL),
        splits: 1,
        threads: SLICES * PANEL,
    };
    // SAFETY: the kernel reads whole panels and `m` rows of `x`, and `out` is row-major.
    unsafe { File::PackedProduct.of(DType::F32).launch(place, grid, &[out, &x, &weights, &m]) }
}

fn in_pieces(out: &mut Array, x: &Array, weights: PackedMatrix<'_>) -> Result<()> {
    let mut copy = crate::Program::default();
    copy.push(crate::Instr::Input(0), DType::F32);
    weights.pieces().try_for_each(|rows| {
        let (region, piece) = (out.layout().slice(1, rows.start, rows.len(), 1), weights.expand(rows)?);
        let product = crate::matmul(x, &piece.view(piece.layout().permute(&[1, 0])))?;
        super::fused::map_into(out, &region, &copy, &[product])
    })
}

pub(crate) fn expand_packed(out: &mut Array, weights: PackedMatrix<'_>, first: usize) -> Result<()> {
    let count = out.dims()[1];
    values(out, weights, &[0usize; 2], [0, first, count, 1, count])
}

pub(crate) fn take_packed(out: &mut Array, weights: PackedMatrix<'_>, ids: &Array) -> Result<()> {
    values(out, weights, &Indices(ids), [ids.layout().strides()[0], 0, ids.dims()[0], weights.columns, 1])
}

/// `rest` is the kernel's last five arguments.
fn values(out: &mut Array, weights: PackedMatrix<'_>, ids: &dyn Argument, rest: [usize; 5]) -> Result<()> {
    let [id_step, first, count, row_step, column_step] = &rest;
    let grid = Grid::flat(count * weights.columns.div_ceil(GROUP));
    let arguments: [&dyn Argument; 8] = [out, &weights, ids, id_step, first, count, row_step, column_step];
    // SAFETY: the steps are those of `out` and `ids`, and the kernel reads only rows that exist.
    unsafe { File::PackedValues.of(DType::F32).launch(out.place(), grid, &arguments) }
}
