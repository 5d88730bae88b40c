//! Loads a matrix into packed form, a few rows at a time.

use super::encoding::Encoding;
use super::entry::{Data, Entry};
use super::fit::{self, WantedAxis};
use super::origin::Reading;
use crate::ops::packed::op::Matrix;
use crate::{ErrorKind, Result};
use rawzip::ReaderAt;
use shapewise_kernels::{self as kernels, Array, DType, Packing};
use std::sync::OnceLock;

impl Entry {
    /// The format that holds its values exactly, or for `f64` most nearly, if they are floats.
    pub(crate) fn packing(&self) -> Option<Packing> {
        match self.header.encoding {
            Encoding::Blocks(packing) => Some(packing),
            Encoding::Readable { stored, .. } if stored.loads_as.is_float() => Some(match stored.loads_as {
                DType::F16 => Packing::F16,
                _ if stored.size <= 2 => Packing::BF16,
                _ => Packing::F32,
            }),
            _ => None,
        }
    }

    /// The entry as a packed matrix, whose rows and blocked axis are the `wanted` ones.
    pub(crate) fn load_packed(&self, wanted: &[WantedAxis], forgets_names: bool) -> Result<Matrix> {
        let Some(packing) = self.packing() else {
            // A type that is refused has words of its own.
            self.load()?;
            let problem = format!("it holds {}, and only floats can be packed", self.stored_type());
            return Err(self.origin.error(ErrorKind::ElementType, problem));
        };
        let names = self.axis_names().filter(|_| !forgets_names);
        let misfit = |problem| self.origin.error(ErrorKind::Shape, problem);
        let order = fit::axis_order(self.sizes(), names, wanted, fit::RENAME).map_err(misfit)?;
        let sizes = [0, 1].map(|axis| self.sizes()[order[axis]]);
        let is_in_order = order == [0, 1] && self.is_row_major();
        let panels = match self.header.encoding {
            Encoding::Blocks(_) if !is_in_order => {
                return Err(misfit(format!(
                    "its blocks lie along `{}`, not `{}`",
                    wanted[0].name, wanted[1].name
                )));
            }
            Encoding::Blocks(_) => self.read_panels(packing, sizes)?,
            Encoding::Readable { stored, big_endian }
                if is_in_order
                    && stored.name == packing.name()
                    && big_endian == cfg!(target_endian = "big") =>
            {
                self.read_panels(packing, sizes)?
            }
            _ => {
                let whole = self.load()?;
                let packed = kernels::pack(&whole.view(whole.layout().permute(&order)), packing);
                packed.map_err(|cause| self.origin.kernel(cause))?
            }
        };
        Ok(Matrix::of_panels(panels, sizes))
    }

    /// The values of an entry of blocks, as `f32`.
    pub(super) fn load_blocks(&self, packing: Packing) -> Result<Array> {
        let (&columns, outer) = self.sizes().split_last().expect("blocks lie along an axis");
        let sizes = [outer.iter().product(), columns];
        let values = Matrix::of_panels(self.read_panels(packing, sizes)?, sizes).unpacked();
        let shaped = values.and_then(|values| values.reshape(self.sizes()));
        Ok(shaped.map_err(|cause| self.origin.kernel(cause))?.into_array())
    }

    /// The file must hold row-major elements or blocks of this format.
    fn read_panels(&self, packing: Packing, sizes: [usize; 2]) -> Result<Array> {
        let row_bytes = sizes[1] / packing.block_len() * packing.block_bytes();
        let kernel = |cause| self.origin.kernel(cause);
        self.contents.guard(&self.origin, || {
            let Some(start) = self.checked_start()? else {
                let mut outcome = Ok(());
                let rows =
                    Array::build_bytes(DType::U8, &[sizes[0], row_bytes], |all| outcome = self.fetch(all));
                let rows = outcome.and(Ok(rows.map_err(kernel)?))?;
                let all = rows.as_bytes().expect("it is fresh");
                let copy = |rows: std::ops::Range<usize>, out: &mut [u8]| {
                    out.copy_from_slice(&all[rows.start * row_bytes..rows.end * row_bytes]);
                    Ok(())
                };
                return Ok(kernels::pack_rows(packing, sizes, &copy).map_err(kernel)?);
            };
            let failure = OnceLock::new();
            let panels = kernels::pack_rows(packing, sizes, &|rows, out| {
                let first = start + rows.start * row_bytes;
                if let Err(cause) = self.contents.read_exact_at(out, first as u64) {
                    drop(failure.set(cause));
                }
                Ok(())
            });
            self.contents.release(start..start + sizes[0] * row_bytes);
            failure.into_inner().map_or_else(|| Ok(panels.map_err(kernel)?), |cause| Err(cause.into()))
        })
    }

    /// Where the elements start in the file, if they are not compressed, once any checksum has been compared.
    pub(super) fn checked_start(&self) -> Reading<Option<usize>> {
        let Some(start) = self.data.start() else { return Ok(None) };
        match &self.data {
            Data::Plain(_) => {}
            Data::Zipped { member, .. } => member.open(&self.contents).verify()?,
            Data::Viewed(view) => view.storage.check(&self.contents)?,
        }
        Ok(Some(start))
    }
}
