//! A chain in the graph. One program gives the gradients of all its inputs.

use super::chain::{Chain, Link, spread};
use super::derivative::{Derivative, Operand};
use super::expr::Expr;
use crate::autograd::{
    InputSet, Op, Outline, Raw, Saved, Saves, Sink, Tangents, grad_enabled, inverse, is_identity, record,
};
use shapewise_kernels::{
    Array, AxisSet, Dims, Instr, Layout, MAX_STEPS, Output, Place, Reduce, Reg, Result, {self as kernels},
};

/// The most steps of a value that several steps of a recorded derivative compute for themselves.
const LONGEST_SHARED: usize = 16;

pub(super) struct Fused {
    derivative: Derivative,
    /// For each input, the chain's axis for each of its own.
    positions: Vec<Dims>,
    dims: Dims,
    /// The axes that were summed or averaged over.
    over: AxisSet,
}

impl Fused {
    /// Takes the inputs out of `chain`, which has run and given `result`.
    pub fn record(chain: &mut Chain, result: Array, reduction: Option<(Reduce, AxisSet)>) -> Raw {
        let (dims, over) = (chain.dims, reduction.map_or(AxisSet::EMPTY, |(_, over)| over));
        let divisor = matches!(reduction, Some((Reduce::Mean, _)))
            .then(|| over.iter().map(|axis| dims[axis] as f64).product());
        let is_tracked = |input: usize| chain.links[input].node.is_some();
        let derivative = Derivative::of(&chain.program, is_tracked, divisor, reduction.is_none());
        let positions = chain.links.iter().map(|link| link.positions).collect();
        let input = |(at, (mut array, link)): (usize, (Array, Link))| {
            if link.positions.len() != dims.len() || !is_identity(&link.positions) {
                array.set_layout(unspread(array.layout(), &link.positions));
            }
            Raw::new(array, link.node.filter(|_| derivative.share_of(at).is_some()))
        };
        let inputs = Vec::from_iter(chain.arrays.drain(..).zip(chain.links.drain(..)).enumerate().map(input));
        record(Self { derivative, positions, dims, over }, &inputs, result)
    }

    /// The chain's axes that are not among `positions`.
    fn others(&self, positions: &[usize]) -> AxisSet {
        (0..self.dims.len()).filter(|axis| !positions.contains(axis)).collect()
    }

    /// What the derivative reads, each with the chain's axis for each of its own.
    fn operands<'a>(
        &'a self,
        saved: &'a Saved<'_>,
        seed: (Raw, Dims),
    ) -> impl Iterator<Item = (Raw, Dims)> + 'a {
        let mut seed = Some(seed);
        self.derivative.operands.iter().map(move |operand| match *operand {
            Operand::Input(input) => (saved.input(input), self.positions[input]),
            Operand::Result => (saved.result(), Dims::counting(self.dims.len())),
            Operand::Gradient => seed.take().expect("a derivative has one gradient"),
        })
    }

    /// One step of the derivative as a chain of its own, which is recorded like any other.
    fn chain(&self, step: Reg, operands: &[(Raw, Dims)], place: Place) -> Expr {
        let (program, read) = self.derivative.program.only(&[step]);
        let mut readers = [0usize; MAX_STEPS];
        for operand in program.steps().iter().flat_map(|step| step.0.operands()) {
            readers[usize::from(operand)] += 1;
        }
        let mut values: Vec<Option<Expr>> = Vec::new();
        for (at, &(instr, dtype)) in program.steps().iter().enumerate() {
            let mut value = |reg: Reg| {
                let (held, left) = (&mut values[usize::from(reg)], &mut readers[usize::from(reg)]);
                *left -= 1;
                if *left == 0 { held.take() } else { held.clone() }
                    .expect("a value is kept for its last reader")
            };
            let value = match instr {
                Instr::Input(input) => {
                    let (operand, positions) = &operands[read.inputs[usize::from(input)]];
                    Expr::leaf(operand).broadcast(&self.dims, positions)
                }
                Instr::Const(number) => Expr::constant(number, dtype, &self.dims, place),
                Instr::Unary(op, x) => value(x).unary(op),
                Instr::Binary(op, a, b) => value(a).binary(op, value(b)),
                Instr::Call(function, a, b) => {
                    value(a).call(&program.functions()[usize::from(function)], Some(value(b)))
                }
                Instr::Select(mask, yes, no) => value(mask).select(value(yes), value(no)),
                Instr::Cast(x) => value(x).cast(dtype),
                Instr::Dest => unreachable!("a chain that overwrites is not recorded"),
            };
            // Each reader would take a copy of a long value's steps, and then outgrow a program and run them again.
            let is_shared = readers[at] > 1 && value.chain().program.steps().len() > LONGEST_SHARED;
            values.push(Some(if is_shared { value.settle() } else { value }));
        }
        values.pop().flatten().expect("a program has a step")
    }

    fn summed(terms: Expr, over: AxisSet) -> Result<Raw> {
        if over.is_empty() { terms.eval() } else { terms.sum(over) }
    }
}

impl Op for Fused {
    fn saves(&self, _: InputSet) -> Saves {
        let operands = &self.derivative.operands;
        let inputs = operands.iter().filter_map(|operand| match *operand {
            Operand::Input(input) => Some(input),
            _ => None,
        });
        Saves { inputs: inputs.collect(), result: operands.contains(&Operand::Result) }
    }

    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        let (place, kept) =
            (upstream.place(), (0..self.dims.len()).filter(|&axis| !self.over.contains(axis)));
        let operands = self.operands(saved, (upstream, kept.collect()));
        let wanted = Vec::from_iter(self.derivative.shares.iter().filter(|(input, _)| sink.wants(*input)));
        wanted.iter().try_for_each(|(input, _)| self.derivative.require(*input))?;
        let outputs =
            wanted.iter().map(|&&(input, step)| Output { step, over: self.others(&self.positions[input]) });
        let shares: Vec<Raw> = if grad_enabled() {
            let operands = Vec::from_iter(operands);
            let share = |Output { step, over }| Self::summed(self.chain(step, &operands, place), over);
            outputs.map(share).collect::<Result<_>>()?
        } else {
            let arrays = operands.map(|(operand, positions)| {
                let array = operand.into_array();
                let layout = spread(array.layout(), &self.dims, &positions);
                array.into_view(layout)
            });
            let (arrays, outputs) = (Vec::from_iter(arrays), Vec::from_iter(outputs));
            let shares = kernels::map_many(&self.derivative.program, &outputs, &arrays, &self.dims, place)?;
            shares.into_iter().map(Raw::from).collect()
        };
        wanted.into_iter().zip(shares).try_for_each(|(&(input, _), share)| {
            // The share's axes are in the chain's order; put them back in the input's.
            let mut by_position = Dims::counting(share.rank());
            by_position.sort_unstable_by_key(|&axis| self.positions[input][axis]);
            let share = if is_identity(&by_position) { share } else { share.permute(&inverse(&by_position)) };
            sink.add(input, share)
        })
    }

    /// Each element of the chain comes from one element of an input, so the same slopes serve both ways.
    fn jvp(&self, saved: &Saved<'_>, tangents: Tangents<'_>) -> Result<Raw> {
        let Outline { dtype, place, .. } = saved.result_outline();
        tangents.sum(|input, tangent| {
            self.derivative.require(input)?;
            let step = self.derivative.share_of(input).expect("only an input with a share is tracked");
            let operands =
                Vec::from_iter(self.operands(saved, (tangent.cast(dtype)?, self.positions[input])));
            Self::summed(self.chain(step, &operands, place).cast(dtype), self.over)
        })
    }
}

/// Undoes [`spread`].
fn unspread(layout: &Layout, positions: &[usize]) -> Layout {
    let pick = |all: &[usize]| positions.iter().map(|&at| all[at]).collect::<Dims>();
    Layout::new(&pick(layout.dims()), &pick(layout.strides()), layout.offset())
}
