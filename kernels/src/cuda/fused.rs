//! Fused programs, with or without a reduction at the end.

use super::kernel::Kernel;
use super::status::Status;
use crate::plan::cuda::{Argument, Grid, Reduction, Walk};
use crate::{
    Array, AxisSet, Binary, DType, Dims, Element, Error, Instr, Layout, Output, Place, Program, Reduce, Reg,
    Result, Scalar,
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
    /// The steps that go to the launch's own output.
    results: Vec<Reg>,
    /// Other steps, each with the row-major array that it is written to.
    stored: Vec<(Reg, Array)>,
    /// Only for a program that can fail, since reading it means waiting for the GPU.
    status: Option<Status>,
}

impl<'a> Bound<'a> {
    fn new(program: &'a Program, inputs: &'a [Array], place: Place) -> Result<Self> {
        Ok(Self {
            program,
            inputs,
            results: vec![(program.steps().len() - 1) as Reg],
            stored: Vec::new(),
            status: may_divide_by_zero(program).then(|| Status::new(place)).transpose()?,
        })
    }

    fn kernel(&self, reduce: Option<Reduce>, output: DType) -> Kernel {
        let inputs = self.inputs.iter().map(Array::dtype).collect();
        let stored = Vec::from_iter(self.stored.iter().map(|(step, _)| *step));
        Kernel::fused_many(self.program, inputs, reduce, output, &self.results, &stored)
    }

    /// The strides of each operand of the walk but the first.
    fn strides(&self) -> impl Iterator<Item = Dims> {
        self.inputs.iter().chain(self.stored.first().map(|(_, array)| array)).map(strides_of)
    }

    fn finish(&self) -> Result<()> {
        self.status.as_ref().map_or(Ok(()), |status| status.or_fail(|_| Error::DivisionByZero))
    }

    fn store(&self, out: &mut Array) -> Result<()> {
        let kernel = self.kernel(None, out.dtype());
        let strides = [strides_of(out)].into_iter().chain(self.strides()).collect();
        let walk = Walk::element_wise(out.dims().into(), strides, kernel.width(), out.layout().offset());
        // SAFETY: the walk follows the layouts of `out` and the inputs, which all have its sizes.
        unsafe { kernel.launch(out.place(), Grid::flat(walk.count()), &[out, self, &walk]) }?;
        self.finish()
    }

    /// `out` holds the totals of one result after another.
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
        let strides: Vec<_> = self.strides().collect();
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
                &[
                    out,
                    &partials.as_ref(),
                    &(outputs / self.results.len()),
                    &now,
                    &scale,
                    self,
                    &kept,
                    &folded,
                    &team,
                ],
            )
        }?;
        self.finish()?;

        let Some(partials) = partials else { return Ok(()) };
        Bound::new(Program::identity(dtype), &[partials], place)?.fold(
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
        self.stored.iter().for_each(|(_, array)| array.pack(words));
        self.program.functions().iter().flat_map(|it| it.constants()).for_each(|setting| setting.pack(words));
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
    Bound::new(Program::identity(draft.dtype()), &[draft], region.place())?.store(&mut region)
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

/// More totals than this would not stay in a thread's registers.
const MOST_SUMS: usize = 4;

/// One launch gives all that is stored, and the first few sums that have the same axes and type. Further sums take
/// further launches.
pub(crate) fn map_many(
    program: &Program,
    outputs: &[Output],
    inputs: &[Array],
    dims: &[usize],
    place: Place,
) -> Result<Vec<Array>> {
    let (mut results, mut left) = (vec![None; outputs.len()], Vec::from_iter(0..outputs.len()));
    let kind = |at: usize| (outputs[at].over, program.steps()[usize::from(outputs[at].step)].1);
    while let Some(&first) = left.iter().find(|&&at| !outputs[at].over.is_empty()).or(left.first()) {
        let (over, dtype) = kind(first);
        let most = if over.is_empty() { 1 } else { MOST_SUMS };
        let own = Vec::from_iter(left.extract_if(.., |&mut at| kind(at) == (over, dtype)).take(most));
        let stored = Vec::from_iter(left.extract_if(.., |&mut at| outputs[at].over.is_empty()));

        let (part, kept) =
            program.only(&Vec::from_iter(own.iter().chain(&stored).map(|&at| outputs[at].step)));
        let read = Vec::from_iter(kept.inputs.iter().map(|&input| inputs[input].clone()));
        let mut bound =
            Bound { results: kept.results[..own.len()].into(), ..Bound::new(&part, &read, place)? };
        for (&at, &step) in stored.iter().zip(&kept.results[own.len()..]) {
            bound.stored.push((step, results[at].insert(Array::allocate(dims, kind(at).1, place)?).clone()));
        }
        let each = Layout::row_major(&over.others_of(dims));
        let mut out = Array::allocate(&[own.len() * each.count()], dtype, place)?;
        let part = |out: &Array, index: usize| {
            out.view(Layout::new(each.dims(), each.strides(), index * each.count()))
        };
        match over.is_empty() {
            true => bound.store(&mut part(&out, 0)),
            false => bound.fold(&mut out, dims, Reduce::Sum, over, 1.0),
        }?;
        own.iter().enumerate().for_each(|(index, &at)| results[at] = Some(part(&out, index)));
    }
    Ok(results.into_iter().flatten().collect())
}
