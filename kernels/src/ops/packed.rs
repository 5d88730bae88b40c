//! Matrices that are packed for products.

use std::borrow::Cow;
use std::ops::Range;
use std::slice;

use super::{check_dtype, check_place, map_cast, require_indices};
use crate::backend::Backend;
use crate::cpu::split;
use crate::error::{ensure, invalid};
use crate::packing::{PANEL, encode, from_panel, to_panel};
use crate::storage::Storage;
use crate::{Array, DType, Packing, Place, Result};

/// The bytes of a file's rows that a thread holds at once.
const PIECE_BYTES: usize = 1 << 17;

/// A matrix whose rows are cut into blocks. Its memory is laid out as `packing/mod.rs` says.
#[derive(Clone, Copy, Debug)]
pub struct PackedMatrix<'a> {
    /// `[panels, blocks of a row, elements of a block, rows of a panel]`, row-major.
    pub(crate) panels: &'a Array,
    pub(crate) packing: Packing,
    pub(crate) rows: usize,
    pub(crate) columns: usize,
}

impl<'a> PackedMatrix<'a> {
    /// The matrix of these sizes that an array holds, if [`pack`] or [`pack_rows`] made that.
    #[inline]
    pub fn new(panels: &'a Array, [rows, columns]: [usize; 2]) -> Option<Self> {
        let packing = Packing::of(panels)?;
        let [count, blocks] = [0, 1].map(|axis| panels.dims()[axis]);
        (count == rows.div_ceil(PANEL)
            && blocks.checked_mul(packing.block_len()) == Some(columns)
            && panels.layout().is_contiguous())
        .then_some(Self { panels, packing, rows, columns })
    }

    /// How the weights are stored.
    pub fn packing(self) -> Packing {
        self.packing
    }

    pub(crate) fn row_bytes(self) -> usize {
        self.panels.dims()[1] * self.packing.block_bytes()
    }

    /// `x`, which is `[m, columns]` of `f32`, times the transpose of this: `[m, rows]`. Weights of
    /// `bf16` also take an `x` of that type, and the result is `f32` even so.
    ///
    /// For a quantised format, each 32 elements of `x` are first rounded to multiples of a 127th of their greatest
    /// magnitude. If one is not finite, its row of the result is NaN. No row depends on the others.
    pub fn product(self, x: &Array) -> Result<Array> {
        check_dtype(
            "dot",
            x.dtype(),
            x.dtype() == DType::F32 || (x.dtype(), self.packing) == (DType::BF16, Packing::BF16),
        )?;
        check_place(x, self.panels.place())?;
        let &[m, columns] = x.dims() else { return Err(invalid(format_args!("dot: {x:?} is no matrix"))) };
        ensure!(columns == self.columns, "dot: {columns} columns meet {}", self.columns);
        if columns == 0 {
            return Array::full(&[m, self.rows], crate::Scalar::Int(0), DType::F32, x.place());
        }
        Array::allocate(&[m, self.rows], DType::F32, x.place())?.filled_by(|out| {
            let copy = (!x.layout().is_contiguous()).then(|| x.copy()).transpose()?;
            x.place().packed_product(out, copy.as_ref().unwrap_or(x), self)
        })
    }

    /// The runs of rows in which to [`expand`](Self::expand) the matrix, so that each takes little memory.
    pub fn pieces(self) -> impl Iterator<Item = Range<usize>> {
        let elements = if self.panels.place() == Place::Cpu { 1 << 19 } else { 1 << 23 };
        let most = (elements / self.columns.max(1)).min(self.rows.div_ceil(2)).max(1).next_multiple_of(PANEL);
        (0..self.rows).step_by(most).map(move |first| first..self.rows.min(first + most))
    }

    /// The values of some rows, as `f32`. The first starts a panel, as in [`pieces`](Self::pieces). The result is not
    /// row-major.
    pub fn expand(self, rows: Range<usize>) -> Result<Array> {
        ensure!(
            rows.start.is_multiple_of(PANEL) && rows.start <= rows.end && rows.end <= self.rows,
            "cannot expand the rows {rows:?} of {}",
            self.rows
        );
        let place = self.panels.place();
        let transposed = Array::allocate(&[self.columns, rows.len()], DType::F32, place)?
            .filled_by(|out| place.expand_packed(out, self, rows.start))?;
        Ok(transposed.view(transposed.layout().permute(&[1, 0])))
    }

    /// The values of the rows that a list of `i32` or `i64` names: `[ids, columns]` of `f32`.
    pub fn take(self, ids: &Array) -> Result<Array> {
        check_place(ids, self.panels.place())?;
        let &[count] = ids.dims() else { return Err(invalid(format_args!("take: {ids:?} is no list"))) };
        require_indices(ids, self.rows)?;
        Array::allocate(&[count, self.columns], DType::F32, ids.place())?
            .filled_by(|out| ids.place().take_packed(out, self, ids))
    }

    /// The rows as a file holds them, on the CPU: a matrix of floats, or of each row's bytes.
    pub fn to_rows(self) -> Result<Array> {
        let (panels, row_bytes, held) = (self.panels.to(Place::Cpu)?, self.row_bytes(), self.packing.held());
        let panels = panels.as_bytes().expect("panels are contiguous");
        Array::build_bytes(held, &[self.rows, row_bytes / held.size()], |rows| {
            let size = (PANEL * row_bytes).max(1);
            for (rows, panel) in rows.chunks_mut(size).zip(panels.chunks(size)) {
                from_panel(self.packing, rows, panel, row_bytes);
            }
        })
    }
}

/// Writes some rows as a file holds them. Several threads may call it at once.
type ReadRows<'a> = &'a (dyn Fn(Range<usize>, &mut [u8]) -> Result<()> + Sync);

/// The panels of a matrix, on the CPU.
pub fn pack_rows(packing: Packing, [rows, columns]: [usize; 2], read: ReadRows<'_>) -> Result<Array> {
    let len = packing.block_len();
    ensure!(
        columns.is_multiple_of(len),
        "{packing} has blocks of {len}, which do not fill a row of {columns}"
    );
    let dims = [rows.div_ceil(PANEL), columns / len, packing.held_len(), PANEL];
    Array::allocate_with(&dims, packing.held(), |bytes| crate::pool::lasting(bytes).map(Storage::new))?
        .filled_by(|out| {
            let (out, row_bytes) = (&*out, columns / len * packing.block_bytes());
            let at_once = PIECE_BYTES.div_ceil(PANEL * row_bytes);
            split(dims[0], out.storage_bytes().saturating_mul(4), |panels| {
                let mut buffer = Vec::new();
                let most = at_once.min(panels.len()) * PANEL * row_bytes;
                crate::pool::making_room(most, || buffer.try_reserve_exact(most).ok())?;
                buffer.resize(most, 0);
                for first in panels.clone().step_by(at_once) {
                    let piece = first * PANEL..rows.min(panels.end.min(first + at_once) * PANEL);
                    let buffer = &mut buffer[..piece.len() * row_bytes];
                    read(piece, buffer)?;
                    for (panel, rows) in (first..).zip(buffer.chunks(PANEL * row_bytes)) {
                        // SAFETY: the array is fresh, and no other task has this panel.
                        let panel = unsafe {
                            slice::from_raw_parts_mut(
                                out.first().add(panel * PANEL * row_bytes),
                                PANEL * row_bytes,
                            )
                        };
                        to_panel(packing, panel, rows, row_bytes);
                    }
                }
                Ok(())
            })
        })
}

/// The panels of a matrix of floats, at its place. The CPU does the rounding.
pub fn pack(matrix: &Array, packing: Packing) -> Result<Array> {
    check_dtype("pack", matrix.dtype(), matrix.dtype().is_float())?;
    let &[rows, columns] = matrix.dims() else {
        return Err(invalid(format_args!("{matrix:?} is no matrix")));
    };
    let (host, dtype) =
        (matrix.to(Place::Cpu)?, if packing.is_quantized() { DType::F32 } else { packing.held() });
    let panels = pack_rows(packing, [rows, columns], &|piece, out| {
        let part = host.view(host.layout().slice(0, piece.start, piece.len(), 1));
        let values = map_cast(&part, dtype)?;
        if !packing.is_quantized() {
            out.copy_from_slice(values.as_bytes().expect("a result is contiguous"));
            return Ok(());
        }
        let values = values.as_slice::<f32>().expect("a result is contiguous");
        let blocks =
            out.chunks_exact_mut(packing.block_bytes()).zip(values.chunks_exact(packing.block_len()));
        for (at, (block, values)) in blocks.enumerate() {
            ensure!(
                encode(packing, block, values),
                "{packing} cannot hold row {}, which has NaN, an infinity or a weight too large for a scale of f16",
                piece.start + at * packing.block_len() / columns
            );
        }
        Ok(())
    })?;
    panels.to(matrix.place())
}

/// A row-major array, as `f32`.
pub(crate) fn as_singles(x: &Array) -> Result<Cow<'_, Array>> {
    if x.dtype() == DType::F32 { Ok(Cow::Borrowed(x)) } else { map_cast(x, DType::F32).map(Cow::Owned) }
}
