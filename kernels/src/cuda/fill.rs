//! Kernels that fill an array from at most one other.

use cudarc::driver::sys;

use super::fused::{bits_of, map_into, strides_of};
use super::gpu::Gpu;
use super::kernel::{File, same_size};
use super::launch::address;
use super::memory::bytes_of;
use crate::plan::cuda::{Grid, Transpose, Walk};
use crate::{Array, Distribution, Instr, Program, Result, Scalar};

pub(crate) fn fill(out: &mut Array, value: Scalar) -> Result<()> {
    let (bits, gpu) = (bits_of(value, out.dtype()), Gpu::at(out.place())?);
    // Only kernels can join a graph.
    if (bits == 0 || bits == u64::MAX) && !gpu.is_replaying() {
        // SAFETY: `out` is contiguous and holds this many bytes. A `bool` gets only zeros.
        return gpu.call("filling", |stream| unsafe {
            sys::cuMemsetD8Async(address(out), bits as u8, bytes_of(out), stream)
        });
    }
    let mut program = Program::default();
    program.push(Instr::Const(value), out.dtype());
    let region = *out.layout();
    map_into(out, &region, &program, &[])
}

pub(crate) fn iota(out: &mut Array) -> Result<()> {
    let count = out.layout().count();
    // SAFETY: `out` is contiguous and holds `count` elements.
    unsafe { File::Iota.of(out.dtype()).launch(out.place(), Grid::flat(count), &[out, &count]) }
}

pub(crate) fn random(out: &mut Array, distribution: Distribution, key: u64, counter: u64) -> Result<()> {
    let (kernel, count) = (File::Random.of(out.dtype()), out.layout().count());
    let normal = distribution == Distribution::Normal;
    // SAFETY: `out` is contiguous and holds `count` elements.
    unsafe { kernel.launch(out.place(), Grid::flat(count), &[out, &count, &key, &counter, &normal]) }
}

/// Copies `x` into `out`, which has the same sizes and any layout without overlap.
pub(crate) fn copy(out: &mut Array, x: &Array) -> Result<()> {
    let gpu = Gpu::at(out.place())?;
    if out.layout().is_contiguous() && x.layout().is_contiguous() && !gpu.is_replaying() {
        // SAFETY: both hold this many bytes, in different buffers.
        return gpu.call("copying", |stream| unsafe {
            sys::cuMemcpyDtoDAsync_v2(address(out), address(x), bytes_of(x), stream)
        });
    }
    let (element, strides) = (same_size(x.dtype()), [strides_of(out), strides_of(x)]);
    if let Some(Transpose { tiles, grid, matrix }) = Transpose::of(x.dims().into(), strides) {
        // SAFETY: the tiles and the matrix follow the layouts of both arrays.
        return unsafe { File::Transpose.of(element).launch(out.place(), grid, &[out, x, &tiles, &matrix]) };
    }
    let kernel = File::Copy.of(element);
    let walk = Walk::element_wise(x.dims().into(), strides.into(), kernel.width(), out.layout().offset());
    // SAFETY: the walk follows the layouts of both arrays.
    unsafe { kernel.launch(out.place(), Grid::flat(walk.count()), &[out, x, &walk]) }
}
