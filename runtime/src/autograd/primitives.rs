//! The few operations that the passes and the chains themselves need.

use super::{Node, Op, Raw, Saved, Sink, Tangents, record};
use shapewise_kernels::{self as kernels, Array, Binary, DType, Dims, Instr, Place, Program, Result};

/// The type in which `dtype` accumulates.
pub fn wide(dtype: DType) -> DType {
    if matches!(dtype, DType::F16 | DType::BF16) { DType::F32 } else { dtype }
}

/// The permutation that undoes `order`.
pub fn inverse(order: &[usize]) -> Dims {
    let mut undo = Dims::from(order);
    order.iter().enumerate().for_each(|(to, &from)| undo[from] = to);
    undo
}

pub fn is_identity(order: &[usize]) -> bool {
    order.iter().enumerate().all(|(to, &from)| to == from)
}

/// The sum of the first inputs, in the result's element type. Any others count only as values that it came from.
struct Sum {
    terms: usize,
}

impl Op for Sum {
    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        let last = self.terms - 1;
        for term in 0..last {
            sink.add_with(term, || upstream.clone().converted(saved.outline(term).dtype))?;
        }
        sink.add_with(last, || upstream.converted(saved.outline(last).dtype))
    }

    fn jvp(&self, saved: &Saved<'_>, mut tangents: Tangents<'_>) -> Result<Raw> {
        let mut total = tangents.or_zeros(0)?.converted(saved.result_outline().dtype)?;
        (1..self.terms).filter_map(|term| tangents.take(term)).try_for_each(|term| total.accumulate(term))?;
        Ok(total)
    }
}

/// The first input, to which the others add nothing.
struct Unmoved;

impl Op for Unmoved {
    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        (1..saved.input_count())
            .try_for_each(|input| sink.add_with(input, || saved.outline(input).full(0.0)))?;
        sink.add(0, upstream)
    }

    fn jvp(&self, _: &Saved<'_>, mut tangents: Tangents<'_>) -> Result<Raw> {
        tangents.or_zeros(0)
    }
}

struct Permute(Dims);

impl Op for Permute {
    fn vjp(&self, _: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        sink.add(0, upstream.permute(&inverse(&self.0)))
    }

    fn jvp(&self, _: &Saved<'_>, mut tangents: Tangents<'_>) -> Result<Raw> {
        Ok(tangents.or_zeros(0)?.permute(&self.0))
    }
}

struct Transfer;

impl Op for Transfer {
    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        sink.add(0, upstream.to(saved.outline(0).place)?)
    }

    fn jvp(&self, saved: &Saved<'_>, mut tangents: Tangents<'_>) -> Result<Raw> {
        tangents.or_zeros(0)?.to(saved.result_outline().place)
    }
}

/// The program that adds what `terms` read, as `dtype`.
fn sum_of(terms: &[(Instr, DType)], dtype: DType) -> Program {
    let mut program = Program::default();
    terms.iter().fold(None, |total, &(read, its)| {
        let read = program.push(read, its);
        let term = if its == dtype { read } else { program.push(Instr::Cast(read), dtype) };
        Some(total.map_or(term, |total| program.push(Instr::Binary(Binary::Add, total, term), dtype)))
    });
    program
}

impl Raw {
    /// Axis `i` of the result is axis `order[i]`.
    pub fn permute(&self, order: &[usize]) -> Raw {
        if is_identity(order) {
            return self.unchanged();
        }
        record(Permute(order.into()), &[self], self.array.view(self.array.layout().permute(order)))
    }

    pub fn to(&self, place: Place) -> Result<Raw> {
        Ok(if place == self.place() {
            self.unchanged()
        } else {
            record(Transfer, &[self], self.array.to(place)?)
        })
    }

    pub fn staged_for(&self, destination: Place) -> Result<Raw> {
        Ok(record(Transfer, &[self], self.array.staged_for(destination)?))
    }

    /// Other elements, with the derivatives of this value.
    pub fn disguised_as(&self, array: Array) -> Raw {
        record(Sum { terms: 1 }, &[self], array)
    }

    /// This value under a node of its own, so that a derivative by it counts no other use of the original.
    pub fn variable(&self) -> Raw {
        match self.is_tracked() {
            true => self.disguised_as(self.array.clone()),
            false => Raw::new(self.array.clone(), Some(Node::leaf(false))),
        }
    }

    /// This derivative of `origin`, tied to all that `origin` came from. What it no longer depends on then has a
    /// gradient of zero, and is not taken for something that was left out by mistake.
    pub fn anchored_to(self, origin: &Raw) -> Raw {
        record(Sum { terms: 1 }, &[&self, origin], self.array.clone())
    }

    /// This value, as if it came from `inputs` too, which get shares of zero. An operation that had no elements to work on
    /// needs that, since other processes, whose parts are not empty, wait for those shares.
    pub fn tied_to<'a>(&'a self, inputs: impl IntoIterator<Item = &'a Raw>) -> Raw {
        record(Unmoved, &Vec::from_iter([self].into_iter().chain(inputs)), self.array.clone())
    }

    pub(super) fn converted(self, dtype: DType) -> Result<Raw> {
        if dtype == self.dtype() {
            return Ok(self);
        }
        let program = sum_of(&[(Instr::Input(0), self.dtype())], dtype);
        let array = kernels::map(&program, std::slice::from_ref(&self.array), self.dims(), self.place())?;
        Ok(self.disguised_as(array))
    }

    /// Adds `share`, in whichever of the two buffers is free to be written. The total keeps its element type.
    pub fn accumulate(&mut self, mut share: Raw) -> Result<()> {
        let dtype = self.dtype();
        if !self.is_writable() && share.is_writable() && share.dtype() == dtype {
            std::mem::swap(self, &mut share);
        }
        let sum = if self.is_writable() {
            let program = sum_of(&[(Instr::Dest, dtype), (Instr::Input(0), share.dtype())], dtype);
            let whole = *self.array.layout();
            kernels::map_into(&mut self.array, &whole, &program, std::slice::from_ref(&share.array))?;
            self.array.clone()
        } else {
            let program = sum_of(&[(Instr::Input(0), dtype), (Instr::Input(1), share.dtype())], dtype);
            kernels::map(&program, &[self.array.clone(), share.array.clone()], self.dims(), self.place())?
        };
        *self = record(Sum { terms: 2 }, &[&*self, &share], sum);
        Ok(())
    }
}
