//! Programs over so few elements that planning would take longer than running them.

use std::mem::MaybeUninit;

use super::forms::{Call, Value};
use super::loops;
use crate::cpu::grid::{Grid, transfer};
use crate::cpu::prefetch::Streams;
use crate::cpu::simd::MAX_LANES;
use crate::plan::Matrix;
use crate::{Array, DType, Element, Instr, Layout, Reg};

const MOST_STEPS: usize = 16;
/// The stack memory for all steps' values, in elements.
const MEMORY: usize = 1024;

#[repr(align(64))]
struct Memory([f32; MEMORY]);

/// Runs an `f32` program step by step over the whole region, if it is small enough and simple enough. Otherwise
/// it returns `false`, having written nothing.
#[inline]
pub(super) fn map_into(
    dest: &mut Array,
    region: &Layout,
    steps: &[(Instr, DType)],
    inputs: &[Array],
) -> bool {
    let (dest, last) = (dest.address(region.offset()), steps.len() - 1);
    // SAFETY: the region is one run of elements, and nothing else refers to it.
    region.is_contiguous()
        && unsafe { run(steps, inputs, region.count(), dest, |at| (at == last).then_some(dest)) }
}

/// As [`map_into`] for any steps, which go where `target` says. If it returns `false`, it may have written some.
///
/// # Safety
///
/// The inputs, each target, and `dest` if a step reads it, must hold `count` elements. The last step needs a target.
#[inline(always)]
pub(super) unsafe fn run(
    steps: &[(Instr, DType)],
    inputs: &[Array],
    count: usize,
    dest: *mut u8,
    target: impl Fn(usize) -> Option<*mut u8>,
) -> bool {
    let room = count.next_multiple_of(MAX_LANES);
    if steps.len() > MOST_STEPS || room.saturating_mul(steps.len() - 1) > MEMORY {
        return false;
    }
    let mut memory = MaybeUninit::<Memory>::uninit();
    let mut values = [const { MaybeUninit::<Value>::uninit() }; MOST_STEPS];
    for (at, &(instr, dtype)) in steps.iter().enumerate() {
        let target = target(at);
        // SAFETY: steps read only earlier steps, and each but the last has its own `room` elements of memory.
        // Every value is `count` elements of `f32`, or a whole vector if its step is 0.
        unsafe {
            let buffer = (&raw mut (*memory.as_mut_ptr()).0).cast::<f32>().add(at * room);
            let value = |step: Reg| values[usize::from(step)].assume_init();
            let (routine, arguments) = match instr {
                _ if dtype != DType::F32 => return false,
                Instr::Unary(op, a) => (loops::unary(op, dtype), [value(a); 3]),
                Instr::Binary(op, a, b) => (loops::binary(op, dtype), [value(a), value(b), value(b)]),
                _ if target.is_some() => return false,
                _ => {
                    let Some(value) = source(instr, inputs, dest, buffer, count) else { return false };
                    values[at].write(value);
                    continue;
                }
            };
            let out = target.unwrap_or(buffer.cast());
            (routine.run)(&Call { out, arguments, frame: &[None; 4], len: count, ahead: &Streams::NONE });
            values[at].write(Value { start: out, step: 1 });
        }
    }
    true
}

/// The value of a step that computes nothing: in place if it can be, and otherwise in `buffer`.
#[inline]
unsafe fn source(
    instr: Instr,
    inputs: &[Array],
    dest: *mut u8,
    buffer: *mut f32,
    count: usize,
) -> Option<Value> {
    let (start, step) = match instr {
        Instr::Dest => (dest, 1),
        Instr::Const(value) => {
            // SAFETY: the buffer holds at least one vector.
            unsafe { buffer.cast::<[f32; MAX_LANES]>().write([f32::from_scalar(value); MAX_LANES]) };
            (buffer.cast(), 0)
        }
        Instr::Input(input) => match &inputs[usize::from(input)] {
            input if input.layout().is_contiguous() => (input.first(), 1),
            input => {
                let (size, matrix) = match (input.dims(), input.layout().strides()) {
                    (_, &[column]) => ([1, count], Matrix { row: 0, column }),
                    (&[rows, columns], &[row, column]) => ([rows, columns], Matrix { row, column }),
                    _ => return None,
                };
                // SAFETY: the buffer holds `count` elements, as the input does.
                unsafe { transfer(Grid::dense(buffer, size[1]), Grid::of(input, matrix), size) };
                (buffer.cast(), 1)
            }
        },
        _ => return None,
    };
    Some(Value { start, step })
}
