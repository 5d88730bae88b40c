//! Fused programs, with or without a reduction at the end.

use super::fill::copy;
use super::kernel::Kernel;
use super::status::Status;
use crate::plan::cuda::{Argument, Grid, Reduction, Walk};
use crate::{
    Array, AxisSet, Binary, DType, Dims, Element, Error, Instr, Layout, Place, Program, Reduce, Result,
    Scalar,
};

/// The type in which elements of `dtype` are computed: `Value` in `elements.cuh`.
pub(super) fn computed_as(dtype: DType) -> DType {
    if matches!(dtype, DType::F16 | DType::BF16) { DType::F32 } else { dtype }
}

/// The bits of `value` once it is cast to the type in which `dtype` is computed.
pub(super) fn bits_of(value: Scalar, dtype: DType) -> u64 {
    match dtype {
        DType::F32 | DType::F16 | DType::BF16 => crate::rounding::constant(value, dtype).to_bits().into(),
        DType::F64 => f64::from_scalar(value).to_bits(),
        DType::I32 => i32::from_scalar(value) as u64,
        DType::I64 => i64::from_scalar(value) as u64,
        DType::U8 => u8::from_scalar(value).into(),
        DType::Bool => bool::from_scalar(value).into(),
    }
}

pub(super) fn strides_of(array: &Array) -> Dims {
    array.layout().strides().into()
}

fn may_divide_by_zero(program: &Program) -> bool {
    let steps = program.steps();
    steps.iter().any(|&(instr, dtype)| match instr {
        Instr::Binary(Binary::Div | Binary::Rem, _, divisor) if !dtype.is_float() => {
            !matches!(steps[usize::from(divisor)].0, Instr::Const(value) if bits_of(value, dtype) != 0)
        }
        _ => false,
    })
}

/// A program with its inputs: the value of the struct that `source` writes.
struct Bound<'a> {
    program: &'a Program,
    inputs: &'a [Array],
    /// Only for a program that can fail, since reading it means waiting for the GPU.
    status: Option<Status>,
}

impl<'a> Bound<'a> {
    fn new(program: &'a Program, inputs: &'a [Array], place: Place) -> Result<Self> {
        Ok(Self {
            program,
            inputs,
            status: may_divide_by_zero(program).then(|| Status::new(place)).transpose()?,
        })
    }

    fn kernel(&self, reduce: Option<Reduce>, output: DType) -> Kernel {
        Kernel::fused(self.program, self.inputs.iter().map(Array::dtype).collect(), reduce, output)
    }

    fn finish(&self) -> Result<()> {
        self.status.as_ref().map_or(Ok(()), |status| status.or_fail(Error::DivisionByZero))
    }

    fn store(&self, out: &mut Array) -> Result<()> {
        let kernel = self.kernel(None, out.dtype());
        let strides = [&*out].into_iter().chain(self.inputs).map(strides_of).collect();
        let walk = Walk::element_wise(out.dims().into(), strides, kernel.width(), out.layout().offset());
        // SAFETY: the walk follows the layouts of `out` and the inputs, which all have its sizes.
        unsafe { kernel.launch(out.place(), Grid::flat(walk.count()), &[out, self, &walk]) }?;
        self.finish()
    }

    fn fold(
        &self,
        out: &mut Array,
        dims: &[usize],
        reduce: Reduce,
        over: AxisSet,
        divisor: f64,
    ) -> Result<()> {
        let (kernel, place, outputs) =
            (self.kernel(Some(reduce), out.dtype()), out.place(), out.layout().count());
        let strides: Vec<_> = self.inputs.iter().map(strides_of).collect();
        let Reduction { kept, folded, team, grid } = Reduction::new(dims, &strides, over, kernel.width());
        let dtype = computed_as(out.dtype());
        let partials =
            (grid.splits > 1).then(|| Array::allocate(&[grid.splits, outputs], dtype, place)).transpose()?;
        let scale = if reduce == Reduce::Mean { Reduce::mean_scale(divisor) } else { 1.0 };
        let now = if partials.is_some() { scale.recip() } else { divisor };
        // SAFETY: the walks follow the layouts of `out` and the inputs, and `partials` has a row for each split.
        unsafe {
            kernel.launch(
                place,
                grid,
                &[out, &partials.as_ref(), &outputs, &now, &scale, self, &kept, &folded, &team],
            )
        }?;
        self.finish()?;

        let Some(partials) = partials else { return Ok(()) };
        Bound::new(&Program::identity(dtype), &[partials], place)?.fold(
            out,
            &[grid.splits, outputs],
            if reduce == Reduce::Mean { Reduce::Sum } else { reduce },
            AxisSet::one(0),
            divisor * scale,
        )
    }
}

impl Argument for Bound<'_> {
    fn pack(&self, words: &mut Vec<u64>) {
        self.status.as_ref().map(|status| &status.0).pack(words);
        self.inputs.iter().for_each(|input| input.pack(words));
        for &(instr, dtype) in self.program.steps() {
            if let Instr::Const(value) = instr {
                words.push(bits_of(value, dtype));
            }
        }
    }
}

pub(crate) fn map_into(dest: &mut Array, region: &Layout, program: &Program, inputs: &[Array]) -> Result<()> {
    dest.note_write();
    let bound = Bound::new(program, inputs, dest.place())?;
    let mut region = dest.view(*region);
    if bound.status.is_none() {
        return bound.store(&mut region);
    }
    // A program that fails must leave the destination as it was.
    let reads_dest = program.steps().iter().any(|step| step.0 == Instr::Dest);
    let mut draft =
        if reads_dest { region.copy() } else { Array::allocate(region.dims(), dest.dtype(), dest.place()) }?;
    bound.store(&mut draft)?;
    copy(&mut region, &draft)
}

pub(crate) fn map_reduce(
    out: &mut Array,
    program: &Program,
    inputs: &[Array],
    dims: &[usize],
    reduce: Reduce,
    over: AxisSet,
) -> Result<()> {
    let divisor =
        if reduce == Reduce::Mean { over.iter().map(|axis| dims[axis] as f64).product() } else { 1.0 };
    Bound::new(program, inputs, out.place())?.fold(out, dims, reduce, over, divisor)
}
