//! Kernels that work along one axis.

use super::fill::fill;
use super::fused::{computed_as, strides_of};
use super::kernel::{File, Kernel};
use super::source::width;
use crate::plan::cuda::{Argument, Grid, Rows, Stage, Walk};
use crate::{Array, DType, Dims, Error, MAX_CONSTANTS, NormGradient, Place, Result, RowKernel, Scalar};

/// The 8-byte words that hold any kernel's summary of a part of a row: `SUMMARY_WORDS` in `parts.cuh`.
const SUMMARY_WORDS: usize = 4;

fn rows_of(out_strides: Dims, x: &Array, axis: usize) -> Rows {
    // `W` in `rows.cuh`.
    let width = width(x.dtype()).min(8);
    Rows::new(x.dims().into(), [out_strides, strides_of(x)], x.layout().offset(), axis, width)
}

/// Runs a kernel whose last parameter is the `Parts` of `parts.cuh`. `finish` is the grid that writes the result.
///
/// # Safety
///
/// As for [`Kernel::launch`], with `arguments` as all the other parameters.
unsafe fn launch_in_parts(
    kernel: &Kernel,
    place: Place,
    rows: &Rows,
    finish: Grid,
    arguments: &[&dyn Argument],
) -> Result<()> {
    let launch = |grid, stage: Stage, summaries: Option<&Array>| {
        let parts: [&dyn Argument; 1] = [&Parts(rows, stage, summaries)];
        // SAFETY: the caller vouches for the arguments, and each part of each row has room for a summary.
        unsafe { kernel.launch(place, grid, &[arguments, &parts].concat()) }
    };
    let Some(count) = rows.summaries() else { return launch(finish, Stage::Alone, None) };
    let summaries = Array::allocate(&[count, SUMMARY_WORDS], DType::I64, place)?;
    launch(rows.grid(), Stage::Summarise, Some(&summaries))?;
    launch(finish, Stage::Finish, Some(&summaries))
}

/// `Parts` in `parts.cuh`.
struct Parts<'a>(&'a Rows, Stage, Option<&'a Array>);

impl Argument for Parts<'_> {
    fn pack(&self, words: &mut Vec<u64>) {
        [self.0.grid().splits, self.0.part_len(), self.1 as usize].pack(words);
        self.2.pack(words);
    }
}

/// `out` may hold half precision where `x` holds `f32`.
pub(crate) fn softmax(out: &mut Array, x: &Array, axis: usize, log: bool) -> Result<()> {
    let rows = rows_of(strides_of(out), x, axis);
    let kernel = |file: File| file.converting(x.dtype(), out.dtype());
    let arguments: &[&dyn Argument] = &[out, x, &rows, &log];
    // SAFETY: the rows follow the layouts of both arrays.
    unsafe {
        if rows.fit_in_registers() {
            kernel(File::Softmax).launch(x.place(), rows.grid(), arguments)
        } else {
            launch_in_parts(&kernel(File::SoftmaxLong), x.place(), &rows, rows.grid(), arguments)
        }
    }
}

/// `Weights` in `normalize.cuh`.
struct Weights<'a>(Option<&'a Array>);

impl Argument for Weights<'_> {
    fn pack(&self, words: &mut Vec<u64>) {
        self.0.pack(words);
        self.0.map_or(0, |weights| weights.layout().strides()[0]).pack(words);
    }
}

pub(crate) fn normalize(
    out: &mut Array,
    x: &Array,
    axis: usize,
    centre: bool,
    eps: f64,
    gain: Option<&Array>,
    bias: Option<&Array>,
) -> Result<()> {
    let rows = rows_of(strides_of(out), x, axis);
    let arguments: &[&dyn Argument] = &[out, x, &rows, &centre, &eps, &Weights(gain), &Weights(bias)];
    // SAFETY: the rows follow the layouts of both arrays, and the weights are as long as a row.
    unsafe {
        if rows.fit_in_registers() {
            File::Normalize.of(x.dtype()).launch(x.place(), rows.grid(), arguments)
        } else {
            launch_in_parts(&File::NormalizeLong.of(x.dtype()), x.place(), &rows, rows.grid(), arguments)
        }
    }
}

/// `x` and `upstream` are not empty.
pub(crate) fn normalize_gradient(
    x: &Array,
    upstream: &Array,
    axis: usize,
    centre: bool,
    eps: f64,
    gain: Option<&Array>,
) -> Result<Option<NormGradient>> {
    if !(x.layout().is_contiguous() && upstream.layout().is_contiguous()) {
        return Ok(None);
    }
    let (rows, place) = (rows_of(strides_of(x), x, axis), x.place());
    if !rows.fit_in_registers() {
        return Ok(None);
    }
    let share = Array::allocate(x.dims(), x.dtype(), place)?;
    let gain_terms = gain.map(|_| Array::allocate(x.dims(), computed_as(x.dtype()), place)).transpose()?;
    let arguments: &[&dyn Argument] =
        &[&share, &gain_terms.as_ref(), x, upstream, &rows, &centre, &eps, &Weights(gain)];
    // SAFETY: the rows follow the one layout of the four arrays, and the gain is as long as a row.
    unsafe { File::NormalizeBackward.of(x.dtype()).launch(place, rows.grid(), arguments) }?;
    Ok(Some(NormGradient { share, gain_terms }))
}

pub(crate) fn arg_reduce(out: &mut Array, x: &Array, axis: usize, max: bool) -> Result<()> {
    let rows = rows_of(out.layout().insert(axis, 1).strides().into(), x, axis).thinned();
    let (kernel, finish) = (File::ArgReduce.of(x.dtype()), Grid { splits: 1, ..rows.grid() });
    // SAFETY: the rows follow the layout of `x`, and `out` has one element for each, which one block writes.
    unsafe { launch_in_parts(&kernel, x.place(), &rows, finish, &[out, x, &rows, &max]) }
}

pub(crate) fn cumsum(out: &mut Array, x: &Array, axis: usize, reverse: bool) -> Result<()> {
    let rows = rows_of(strides_of(out), x, axis);
    // SAFETY: the rows follow the layouts of both arrays.
    unsafe {
        launch_in_parts(
            &File::Cumsum.of(x.dtype()),
            x.place(),
            &rows,
            rows.grid(),
            &[out, x, &rows, &reverse],
        )
    }
}

pub(crate) fn along_axis(
    out: &mut Array,
    kernel: &RowKernel<'_>,
    inputs: &[Array],
    axis: usize,
) -> Result<()> {
    let (name, a, b) = (kernel.name, &inputs[0], &inputs[inputs.len() - 1]);
    let body = kernel.cuda.ok_or_else(|| Error::Cuda(format!("`{name}` has no CUDA code")))?;
    let (mut dims, mut strides) = (Dims::from(a.dims()), [&*out, a, b].map(strides_of));
    let (len, steps) = (dims.remove(axis), strides.each_mut().map(|of| of.remove(axis)));
    let starts = Walk::in_memory_order(dims, strides.into());
    let mut constants = [0.0; MAX_CONSTANTS];
    constants[..kernel.constants.len()].copy_from_slice(kernel.constants);
    fill(out, Scalar::Int(0))?;
    let arguments: &[&dyn Argument] = &[out, a, b, &starts, &steps, &kernel.len, &len, &constants];
    // SAFETY: the walk and the steps follow the layouts of the three arrays, and the rows check each index.
    unsafe {
        Kernel::along_axis(a.dtype(), name, body).launch(a.place(), Grid::flat(starts.count()), arguments)
    }
}
