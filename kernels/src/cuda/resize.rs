//! Resizing, by tables of taps that the host makes.

use super::fused::strides_of;
use super::kernel::{File, same_size};
use crate::plan::cuda::{Grid, Walk};
use crate::{Array, DType, Dims, MAX_SPACE, Resize, Result};

pub(crate) fn resize(out: &mut Array, x: &Array, task: Resize) -> Result<()> {
    let (axes, picks) = (Resize::changed(x.dims(), out.dims()), task.picks());
    let bits = |weight: f64| match x.dtype() {
        DType::F64 => weight.to_bits() as i64,
        _ => (weight as f32).to_bits().into(),
    };
    let mut strides = vec![Dims::filled(0, x.dims().len()); 1 + MAX_SPACE];
    strides[0] = strides_of(x);
    // The first table and the first tap serve the axes that are not used. Those in use take the innermost loops.
    let (mut tables, mut taps, mut starts) = (vec![0, 1], vec![0, bits(1.0)], [0; MAX_SPACE]);
    for (slot, axis) in (MAX_SPACE - axes.len()..).zip(axes.iter()) {
        let (len, stride) = (out.dims()[axis], std::mem::take(&mut strides[0][axis]));
        let table = task.taps([x.dims()[axis], len], 0..len)?;
        (strides[1 + slot][axis], starts[slot]) = (1, tables.len());
        tables.extend(table.starts.iter().map(|start| (taps.len() / 2 + start) as i64));
        taps.extend(table.all.iter().flat_map(|tap| [(tap.source * stride) as i64, bits(tap.weight)]));
    }
    let taps_start = tables.len();
    tables.append(&mut taps);
    let tables = Array::from_vec(&[tables.len()], tables)?.to(out.place())?;
    let kernel = File::Resize.of(if picks { same_size(x.dtype()) } else { x.dtype() });
    let walk = Walk::new(out.dims().into(), strides);
    // SAFETY: the walk follows `out`, which is row-major, and with the taps it stays within `x`.
    unsafe {
        kernel.launch(
            out.place(),
            Grid::flat(walk.count()),
            &[out, x, &walk, &tables, &starts, &taps_start, &picks],
        )
    }
}
