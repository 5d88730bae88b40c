//! Element-wise programs, with or without a reduction at the end.

use arrayvec::ArrayVec;

use super::{check_alike, check_axis, check_dims, check_place};
use crate::backend::Backend;
use crate::error::{ensure, invalid};
use crate::{
    Array, AxisSet, DType, Dims, Error, Instr, Layout, MAX_INPUTS, Place, Program, Reduce, Reg, Result,
    Scalar,
};

#[inline]
fn check_inputs(inputs: &[Array], dims: &[usize], place: Place) -> Result<()> {
    inputs
        .iter()
        .try_for_each(|input| check_place(input, place).and_then(|()| check_dims("map", input, dims)))
}

fn check_over(dims: &[usize], over: AxisSet) -> Result<()> {
    ensure!(over.iter().all(|axis| axis < dims.len()), "sizes {dims:?} lack some of the axes {over:?}");
    Ok(())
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

/// A row-major copy of `x`, with elements of another type.
pub fn map_cast(x: &Array, dtype: DType) -> Result<Array> {
    let mut program = Program::default();
    let input = program.push(Instr::Input(0), x.dtype());
    program.push(Instr::Cast(input), dtype);
    map(&program, std::slice::from_ref(x), x.dims(), x.place())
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
            map_into(whole, &region, identity, std::slice::from_ref(part))?;
            start += part.dims()[axis];
        }
        Ok(())
    })
}

/// `x` in an array of sizes `dims`, from the positions `starts` on, and `value` all around it.
pub fn pad(x: &Array, starts: &[usize], dims: &[usize], value: Scalar) -> Result<Array> {
    let ends = starts.iter().zip(x.dims()).map(|(start, len)| start.checked_add(*len));
    let fits = [starts.len(), dims.len()] == [x.dims().len(); 2]
        && ends.zip(dims).all(|(end, &len)| end.is_some_and(|end| end <= len));
    ensure!(fits, "pad: sizes {:?} from {starts:?} on do not fit {dims:?}", x.dims());
    // Margins are filled one by one only where that saves more than the calls cost.
    let by_margins = x.place() == Place::Cpu && x.layout().count() >= 1 << 14 && x.dims().last() >= Some(&32);
    let whole = if by_margins {
        Array::allocate(dims, x.dtype(), x.place())
    } else {
        Array::full(dims, value, x.dtype(), x.place())
    };
    whole?.filled_by(|whole| {
        let mut inner = *whole.layout();
        for (axis, (&start, &len)) in starts.iter().zip(x.dims()).enumerate() {
            for (start, len) in [(0, start), (start + len, dims[axis] - start - len)] {
                if by_margins && len > 0 {
                    let margin = inner.slice(axis, start, len, 1);
                    let repeated = Layout::new(margin.dims(), &Dims::filled(0, dims.len()), 0);
                    let values = Array::full(&[], value, x.dtype(), x.place())?.into_view(repeated);
                    map_into(whole, &margin, Program::identity(x.dtype()), &[values])?;
                }
            }
            inner = inner.slice(axis, start, len, 1);
        }
        map_into(whole, &inner, Program::identity(x.dtype()), std::slice::from_ref(x))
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
    check_over(dims, over)?;
    let kept = over.others_of(dims);
    if count == 0 {
        let value = if reduce == Reduce::Mean { Scalar::Float(f64::NAN) } else { reduce.identity(dtype) };
        return Array::full(&kept, value, dtype, place);
    }
    Array::allocate(&kept, dtype, place)?
        .filled_by(|out| place.map_reduce(out, program, inputs, dims, reduce, over))
}

/// One of the results of [`map_many`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Output {
    /// The step whose value it is, which must be a float.
    pub step: Reg,
    /// The axes over which that is summed, if any.
    pub over: AxisSet,
}

/// As [`map`], for several steps of one program, which share one pass over the inputs. Results that are equal to an
/// input, or to each other, may be the same array.
pub fn map_many(
    program: &Program,
    outputs: &[Output],
    inputs: &[Array],
    dims: &[usize],
    place: Place,
) -> Result<Vec<Array>> {
    ensure!(outputs.len() <= MAX_INPUTS, "a program has at most {MAX_INPUTS} results");
    let mut computed = ArrayVec::<_, MAX_INPUTS>::new();
    for &output in outputs {
        let step = program.steps().get(usize::from(output.step));
        ensure!(step.is_some_and(|step| step.1.is_float()), "{output:?} is no step that gives floats");
        if output.as_input(program).is_none() && !computed.contains(&output) {
            computed.push(output);
        }
    }
    let results: Vec<_> = if computed.len() > 1 && Layout::count_of(dims)? > 0 {
        together(program, &computed, inputs, dims, place)?
    } else {
        computed.iter().map(|&output| alone(program, output, inputs, dims, place)).collect::<Result<_>>()?
    };
    if results.len() == outputs.len() {
        return Ok(results);
    }
    let result = |output: &Output| match computed.iter().position(|known| known == output) {
        Some(at) => results[at].clone(),
        None => inputs[output.as_input(program).expect("every other output is computed")].clone(),
    };
    Ok(outputs.iter().map(result).collect())
}

impl Output {
    fn as_input(&self, program: &Program) -> Option<usize> {
        match program.steps()[usize::from(self.step)].0 {
            Instr::Input(input) if self.over.is_empty() => Some(input.into()),
            _ => None,
        }
    }
}

fn alone(program: &Program, output: Output, inputs: &[Array], dims: &[usize], place: Place) -> Result<Array> {
    let run = |program: &Program, inputs: &[Array]| match output.over {
        AxisSet::EMPTY => map(program, inputs, dims, place),
        over => map_reduce(program, inputs, dims, place, Reduce::Sum, over),
    };
    if usize::from(output.step) + 1 == program.steps().len() {
        return run(program, inputs);
    }
    let (program, kept) = program.only(&[output.step]);
    run(
        &program,
        &kept.inputs.iter().map(|&input| inputs[input].clone()).collect::<ArrayVec<_, MAX_INPUTS>>(),
    )
}

fn together(
    program: &Program,
    outputs: &[Output],
    inputs: &[Array],
    dims: &[usize],
    place: Place,
) -> Result<Vec<Array>> {
    program.check(inputs, None)?;
    check_inputs(inputs, dims, place)?;
    outputs.iter().try_for_each(|output| check_over(dims, output.over))?;
    place.map_many(program, outputs, inputs, dims, place)
}
