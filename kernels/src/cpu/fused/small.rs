//! Programs over so few elements that planning would take longer than running them.

use std::mem::MaybeUninit;

use super::fold::{self, Terms};
use super::forms::{Call, Value};
use super::loops;
use super::machine::constant;
use crate::cpu::grid::{Grid, transfer};
use crate::cpu::number::{Number, held, with_held};
use crate::cpu::prefetch::Streams;
use crate::cpu::simd::MAX_LANES;
use crate::plan::{Matrix, merge_axes, offset_at};
use crate::{Array, AxisSet, Binary, DType, Dims, Instr, Layout, Reduce, Reg};

const MOST_STEPS: usize = 32;
/// The most elements. Loops that each make a pass over so few cost less than a sequence does to plan.
const MOST: usize = 512;
/// The stack memory for all steps' values, in bytes.
const MEMORY: usize = 16 << 10;

#[repr(align(64))]
struct Memory<const BYTES: usize>([u8; BYTES]);

/// Runs a program step by step over the whole region, if it is small enough and simple enough. Otherwise it returns
/// `false`, having written nothing.
#[inline]
pub(super) fn map_into(
    dest: &mut Array,
    region: &Layout,
    steps: &[(Instr, DType)],
    inputs: &[Array],
) -> bool {
    let (dest, last) = (flat(dest.address(region.offset()), dest.dtype()), steps.len() - 1);
    // SAFETY: the region is one run of elements, and nothing else refers to it.
    region.is_contiguous()
        && unsafe { run(steps, inputs, region.count(), dest, |at| (at == last).then_some(dest)) }
}

/// As [`map_into`], for a reduction over the first axes or the last. It also gives up on a mean that is not finite.
#[inline]
pub(super) fn map_reduce(
    out: &mut Array,
    steps: &[(Instr, DType)],
    inputs: &[Array],
    dims: &[usize],
    reduce: Reduce,
    over: AxisSet,
) -> bool {
    let (count, kept, last) = (dims.iter().product::<usize>(), out.layout().count(), steps.len() - 1);
    let folded = || (0..dims.len()).filter(|&axis| dims[axis] > 1).map(|axis| over.contains(axis));
    let along_rows = folded().is_sorted();
    if count > MOST || !(along_rows || folded().rev().is_sorted()) {
        return false;
    }
    let mut memory = MaybeUninit::<[Memory<{ 8 * (MOST + MAX_LANES) }>; 2]>::uninit();
    let [terms, totals] = [0, 1].map(|at| {
        flat(
            memory.as_mut_ptr().cast::<Memory<{ 8 * (MOST + MAX_LANES) }>>().wrapping_add(at).cast(),
            held(out.dtype()),
        )
    });
    let size = if along_rows { [kept, count / kept] } else { [count / kept, kept] };
    // SAFETY: both buffers hold `count` elements of any type, and the output is `kept` adjacent ones.
    unsafe {
        let terms = match steps {
            [(Instr::Input(input), dtype)]
                if *dtype == terms.dtype && inputs[usize::from(*input)].layout().is_contiguous() =>
            {
                flat(inputs[usize::from(*input)].first(), *dtype)
            }
            _ if run(steps, inputs, count, terms, |at| (at == last).then_some(terms)) => terms,
            _ => return false,
        };
        with_held!(out.dtype(), T => {
            let identity = <T as crate::Element>::from_scalar(reduce.identity(terms.dtype));
            let totals = std::slice::from_raw_parts_mut(totals.start.cast::<T>(), kept);
            totals.fill(identity);
            let operands = [Grid { row: size[1], ..terms }; 2];
            fold::choose::<T>(reduce, None, along_rows)(totals.as_mut_ptr(), &Terms { operands, size, identity, ahead: Streams::NONE });
            if reduce == Reduce::Mean {
                totals.iter_mut().for_each(|total| *total = total.over(T::of((count / kept) as f64)));
                if totals.iter().any(|&total| Number::is_nan(total.minus(total))) {
                    return false;
                }
            }
        });
        transfer(flat(out.first(), out.dtype()), totals, [1, kept]);
    }
    true
}

#[inline(always)]
pub(super) fn flat(start: *mut u8, dtype: DType) -> Grid {
    Grid { start, dtype, row: 0, column: 1 }
}

/// As [`map_into`] for any steps, which go where `target` says. If it returns `false`, it may have written some.
///
/// # Safety
///
/// The inputs, each target, and `dest` if a step reads it, must hold `count` adjacent elements.
#[inline(always)]
pub(super) unsafe fn run(
    steps: &[(Instr, DType)],
    inputs: &[Array],
    count: usize,
    dest: Grid,
    target: impl Fn(usize) -> Option<Grid>,
) -> bool {
    if steps.len() > MOST_STEPS || count > MOST {
        return false;
    }
    let mut memory = MaybeUninit::<Memory<MEMORY>>::uninit();
    let mut values = [const { MaybeUninit::<Value>::uninit() }; MOST_STEPS];
    let (room, mut used) = (count.next_multiple_of(4 * MAX_LANES), 0);
    for (at, &(instr, dtype)) in steps.iter().enumerate() {
        // A cast may pass through the room that follows its own.
        if used + 2 * 8 * room > MEMORY {
            return false;
        }
        let (target, buffer) =
            (target(at), flat(memory.as_mut_ptr().cast::<u8>().wrapping_add(used), held(dtype)));
        let out = target.filter(|to| to.dtype == buffer.dtype).unwrap_or(buffer);
        // SAFETY: steps read only earlier steps, and each has its own room. Every value is `count` elements of its
        // held type, or a whole vector if its step is 0.
        unsafe {
            let value = |step: Reg| values[usize::from(step)].assume_init();
            let of = |step: Reg| held(steps[usize::from(step)].1);
            let call = |run: super::forms::Loop, arguments| {
                run(&Call {
                    out: out.start,
                    arguments,
                    frame: &[None; 4],
                    len: count,
                    ahead: &Streams::NONE,
                });
                Value { start: out.start, step: 1 }
            };
            let value = match instr {
                Instr::Binary(Binary::Div | Binary::Rem, _, b)
                    if !dtype.is_float() && has_zero(value(b), dtype, count) =>
                {
                    return false;
                }
                Instr::Call(..) => return false,
                Instr::Unary(op, a) => call(loops::unary(op, of(a)).run, [value(a); 3]),
                Instr::Binary(op @ (Binary::Gt | Binary::Ge), a, b) => {
                    call(loops::binary(op, of(a)).run, [value(b), value(a), value(a)])
                }
                Instr::Binary(op, a, b) => call(loops::binary(op, of(a)).run, [value(a), value(b), value(b)]),
                Instr::Select(mask, a, b) => {
                    call(loops::select(dtype).run, [value(mask), value(a), value(b)])
                }
                Instr::Const(number) => {
                    constant(buffer.start, number, dtype);
                    Value { start: buffer.start, step: 0 }
                }
                Instr::Cast(a) => {
                    let mut from = Grid { column: value(a).step, ..flat(value(a).start.cast_mut(), of(a)) };
                    if dtype != buffer.dtype {
                        let narrow = flat(buffer.start.add(8 * room), dtype);
                        transfer(narrow, from, [1, count]);
                        from = narrow;
                    }
                    transfer(buffer, from, [1, count]);
                    Value { start: buffer.start, step: 1 }
                }
                Instr::Dest if dest.dtype == buffer.dtype => Value { start: dest.start, step: 1 },
                Instr::Dest => {
                    transfer(buffer, dest, [1, count]);
                    Value { start: buffer.start, step: 1 }
                }
                Instr::Input(input) => {
                    Value { start: adjacent(&inputs[usize::from(input)], buffer), step: 1 }
                }
            };
            if let Some(to) = target.filter(|to| value.start != to.start) {
                transfer(
                    to,
                    Grid { start: value.start.cast_mut(), column: value.step, ..buffer },
                    [1, count],
                );
            }
            used += if value.start == buffer.start { room * buffer.dtype.size() } else { 0 };
            values[at].write(value);
        }
    }
    true
}

/// The tiles report a division by zero.
unsafe fn has_zero(value: Value, dtype: DType, count: usize) -> bool {
    // SAFETY: the caller vouches for the elements.
    with_held!(dtype, T => (0..count).any(|at| unsafe { *value.at::<T>(at) } == T::ZERO))
}

/// An input's elements in row-major order and in the type of `buffer`: in place if they can be, and otherwise there.
#[inline(always)]
unsafe fn adjacent(input: &Array, buffer: Grid) -> *const u8 {
    #[inline(never)]
    unsafe fn gather(input: &Array, buffer: Grid) {
        let (mut dims, mut strides) = (Dims::from(input.dims()), [Dims::from(input.layout().strides())]);
        if dims.len() > 2 {
            merge_axes(&mut dims, &mut strides);
        }
        let [(columns, column), (rows, row)] =
            [(); 2].map(|()| dims.pop().zip(strides[0].pop()).unwrap_or((1, 0)));
        let (to, from) = (Grid { row: columns, ..buffer }, Grid::of(input, Matrix { row, column }));
        for outer in 0..dims.iter().product() {
            // SAFETY: the buffer holds as many elements as the input.
            unsafe {
                transfer(
                    to.at(outer * rows, 0),
                    from.skip(offset_at(outer, &dims, &strides[0])),
                    [rows, columns],
                )
            };
        }
    }
    if input.dtype() == buffer.dtype && input.layout().is_contiguous() {
        return input.first();
    }
    // SAFETY: the conditions are the same.
    unsafe { gather(input, buffer) };
    buffer.start
}
