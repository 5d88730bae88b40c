//! Element-wise programs, with or without a reduction at the end.

use super::{check_alike, check_axis, check_dims, check_place};
use crate::backend::Backend;
use crate::error::{ensure, invalid};
use crate::{Array, AxisSet, Dims, Error, Instr, Layout, Place, Program, Reduce, Reg, Result, Scalar};

#[inline]
fn check_inputs(inputs: &[Array], dims: &[usize], place: Place) -> Result<()> {
    inputs
        .iter()
        .try_for_each(|input| check_place(input, place).and_then(|()| check_dims("map", input, dims)))
}

/// Runs `program` at every position of `dims`. Every input has exactly these sizes.
pub fn map(program: &Program, inputs: &[Array], dims: &[usize], place: Place) -> Result<Array> {
    let dtype = program.check(inputs, None)?;
    check_inputs(inputs, dims, place)?;
    Array::allocate(dims, dtype, place)?.filled_by(|out| {
        let region = *out.layout();
        place.map_into(out, &region, program, inputs)
    })
}

/// Runs `program` at every position of `region`, a layout over the buffer of `dest`, and stores the results
/// there. Fails with [`Error::Shared`] unless `dest` is writable and `region` has no overlap.
pub fn map_into(dest: &mut Array, region: &Layout, program: &Program, inputs: &[Array]) -> Result<()> {
    let dtype = program.check(inputs, Some(dest.dtype()))?;
    ensure!(dtype == dest.dtype(), "cannot store {dtype} in {}", dest.dtype());
    ensure!(dest.holds(region), "{region:?} reaches outside the destination");
    check_inputs(inputs, region.dims(), dest.place())?;
    if !dest.is_writable() || region.overlaps() {
        return Err(Error::Shared);
    }
    if region.count() == 0 {
        return Ok(());
    }
    dest.place().map_into(dest, region, program, inputs)
}

/// The parts end to end along `axis`. There must be at least one, and their other sizes must be equal.
pub fn concat<'a>(parts: impl Iterator<Item = &'a Array> + Clone, axis: usize) -> Result<Array> {
    let first = parts.clone().next().ok_or_else(|| invalid(format_args!("concat: there are no parts")))?;
    check_axis("concat", first, axis)?;
    let (mut dims, mut len) = (Dims::from(first.dims()), 0usize);
    for part in parts.clone() {
        check_alike("concat", first, part)?;
        check_axis("concat", part, axis)?;
        dims[axis] = part.dims()[axis];
        check_dims("concat", part, &dims)?;
        len = len.checked_add(dims[axis]).ok_or(Error::TooLarge)?;
    }
    dims[axis] = len;
    let identity = Program::identity(first.dtype());
    Array::allocate(&dims, first.dtype(), first.place())?.filled_by(|whole| {
        let mut start = 0;
        for part in parts {
            let region = whole.layout().slice(axis, start, part.dims()[axis], 1);
            map_into(whole, &region, &identity, std::slice::from_ref(part))?;
            start += part.dims()[axis];
        }
        Ok(())
    })
}

/// As [`map`], then folds the axes in `over` and removes them. Folding nothing gives
/// [`Reduce::identity`], or NaN for a mean.
pub fn map_reduce(
    program: &Program,
    inputs: &[Array],
    dims: &[usize],
    place: Place,
    reduce: Reduce,
    over: AxisSet,
) -> Result<Array> {
    let dtype = program.check(inputs, None)?;
    reduce.check(dtype)?;
    check_inputs(inputs, dims, place)?;
    let count = Layout::count_of(dims)?;
    ensure!(over.iter().all(|axis| axis < dims.len()), "sizes {dims:?} lack some of the axes {over:?}");
    let kept: Dims = (0..dims.len()).filter(|&axis| !over.contains(axis)).map(|axis| dims[axis]).collect();
    if count == 0 {
        let value = if reduce == Reduce::Mean { Scalar::Float(f64::NAN) } else { reduce.identity(dtype) };
        return Array::full(&kept, value, dtype, place);
    }
    Array::allocate(&kept, dtype, place)?
        .filled_by(|out| place.map_reduce(out, program, inputs, dims, reduce, over))
}

/// One of the results of [`map_many`].
#[derive(Clone, Copy, Debug)]
pub struct Output {
    /// The step whose value it is.
    pub step: Reg,
    /// The axes over which that is summed, if any.
    pub over: AxisSet,
}

/// As [`map`], for several steps of one program. An output that is just an input comes back as that array.
pub fn map_many(
    program: &Program,
    outputs: &[Output],
    inputs: &[Array],
    dims: &[usize],
    place: Place,
) -> Result<Vec<Array>> {
    let one = |&Output { step, over }: &Output| {
        let (program, excerpt) = program.only(&[step]);
        let inputs = Vec::from_iter(excerpt.inputs.iter().map(|&input| inputs[input].clone()));
        match program.steps() {
            _ if !over.is_empty() => map_reduce(&program, &inputs, dims, place, Reduce::Sum, over),
            [(Instr::Input(_), _)] => Ok(inputs[0].clone()),
            _ => map(&program, &inputs, dims, place),
        }
    };
    outputs.iter().map(one).collect()
}
