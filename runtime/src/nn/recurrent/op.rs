//! One direction of one layer over whole sequences, by position.

use super::step;
use crate::autograd::{
    InputSet, Op, Outline, Raw, Saved, Saves, Sink, Tangents, grad_enabled, no_grad, record, with_rounding,
};
use crate::fuse::Expr;
use crate::nn::weight::affine;
use shapewise_kernels::{Array, AxisSet, Binary, Cell, Recurrence, Result, Steps};

// The positions of the inputs. Each weight's bias follows it.
const INPUT: usize = 0;
const INPUT_WEIGHT: usize = 1;
const STATE_WEIGHT: usize = 3;
const START: usize = 5;

/// Its inputs are `[steps, batch, features]`, the two weights with their biases, and the first state, which is
/// `[states, batch, hidden]`. Its result is `[steps + states, batch, hidden]`: the outputs, and then the final state.
pub(super) struct Recur {
    cell: Cell,
    is_reversed: bool,
    /// `[batch]` of `i64`.
    lengths: Option<Array>,
    /// What a back end's own backward kernel needs of the forward one.
    steps: Option<Steps>,
}

/// `[steps, batch]`: whether each position lies within its sequence.
pub(super) fn is_real(steps: usize, lengths: &Raw) -> Result<Raw> {
    let dims = [steps, lengths.count()];
    Expr::position(&dims, 0, lengths.place())?
        .binary(Binary::Lt, Expr::leaf(lengths).broadcast(&dims, &[1]))
        .eval()
}

/// `x`, which starts with the mask's axes, with zeros where that is false.
pub(super) fn without_padding(x: &Raw, is_real: &Raw) -> Result<Raw> {
    let x = Expr::leaf(x);
    let zero = x.number(0.0);
    Expr::leaf(is_real).broadcast(x.dims(), &[0, 1]).select(x, zero).eval()
}

/// The steps and the batch as one axis.
fn rows(x: &Raw) -> Result<Raw> {
    x.reshape(&[x.dims()[0] * x.dims()[1], x.dims()[2]])
}

/// The inputs of all steps through their weight, in one product.
fn projected(x: &Raw, weight: &Raw, bias: Option<&Raw>) -> Result<Raw> {
    affine(&rows(x)?, 1, weight, bias)?.reshape(&[x.dims()[0], x.dims()[1], weight.dims()[0]])
}

impl Recur {
    pub fn new(cell: Cell, is_reversed: bool, lengths: Option<&Raw>) -> Self {
        Self { cell, is_reversed, lengths: lengths.map(|lengths| lengths.array().clone()), steps: None }
    }

    /// The kernels take no rounded operands, so `autocast` leaves the steps alone on every device.
    pub fn run(self, inputs: [Raw; 6]) -> Result<Raw> {
        with_rounding(None, || self.run_exactly(inputs))
    }

    fn run_exactly(self, inputs: [Raw; 6]) -> Result<Raw> {
        let [x, input_weight, input_bias, state_weight, state_bias, start] = &inputs;
        if x.dims()[0] == 0 || start.count() == 0 {
            let dims = [x.dims()[0], start.dims()[1], start.dims()[2]];
            let outputs = Outline { dims: dims[..].into(), ..start.outline() }.full(0.0)?;
            return Ok(Raw::concat(&[outputs, start.clone()], 0)?.tied_to(&inputs));
        }
        if !Recurrence::has_kernels(x.place()) {
            return self.composed(&inputs);
        }
        let (result, steps) = self.task(state_weight).run(
            no_grad(|| projected(x, input_weight, None))?.into_array(),
            [input_bias.array(), state_bias.array()],
            start.array(),
            inputs.iter().any(Raw::is_tracked),
        )?;
        Ok(record(Self { steps, ..self }, &inputs, result))
    }

    fn task<'a>(&'a self, weight: &'a Raw) -> Recurrence<'a> {
        let Self { cell, is_reversed, ref lengths, .. } = *self;
        Recurrence { cell, weight: weight.array(), lengths: lengths.as_ref(), is_reversed }
    }

    /// The same result from plain operations, which run on any device and can be differentiated in every way.
    fn composed(&self, inputs: &[Raw]) -> Result<Raw> {
        let (steps, start) = (inputs[INPUT].dims()[0], &inputs[START]);
        let read = projected(&inputs[INPUT], &inputs[INPUT_WEIGHT], Some(&inputs[INPUT_WEIGHT + 1]))?;
        let is_real = self.lengths.clone().map(|lengths| is_real(steps, &lengths.into())).transpose()?;
        let mut state = Vec::from_iter((0..self.cell.states()).map(|part| start.select(0, part)));
        let mut outputs = Vec::with_capacity(steps);
        for time in (0..steps).map(|turn| if self.is_reversed { steps - 1 - turn } else { turn }) {
            let read = read.select(0, time);
            let kept = affine(&state[0], 1, &inputs[STATE_WEIGHT], Some(&inputs[STATE_WEIGHT + 1]))?;
            let next = match self.cell {
                Cell::Gru => vec![step::gru(&read, &kept, &state[0], 1)?],
                Cell::Lstm => step::lstm(&read, &kept, &state[1], 1)?.into(),
            };
            for (old, new) in state.iter_mut().zip(next) {
                let moves = is_real
                    .as_ref()
                    .map(|mask| Expr::leaf(&mask.select(0, time)).broadcast(old.dims(), &[0]));
                *old = match moves {
                    Some(moves) => moves.select(Expr::leaf(&new), Expr::leaf(old)).eval()?,
                    None => new,
                };
            }
            outputs.push(state[0].clone());
        }
        if self.is_reversed {
            outputs.reverse();
        }
        let mut outputs = Raw::stack(&outputs, 0)?;
        if let Some(is_real) = &is_real {
            outputs = without_padding(&outputs, is_real)?;
        }
        Raw::concat(
            &Vec::from_iter([outputs].into_iter().chain(state.iter().map(|part| part.insert(0, 1)))),
            0,
        )
    }
}

impl Op for Recur {
    fn saves(&self, _: InputSet) -> Saves {
        Saves::INPUTS
    }

    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        let Some(steps) = self.steps.as_ref().filter(|_| !grad_enabled()) else {
            return saved.vjp_through(saved.input_count(), |inputs| self.composed(inputs), upstream, sink);
        };
        let found = self.task(&saved.input(STATE_WEIGHT)).gradients(steps, &upstream.into_array())?;
        let (x, read) = (saved.input(INPUT), rows(&found.read.into())?);
        let kept = found.kept.map_or_else(|| Ok(read.clone()), |kept| rows(&kept.into()))?;
        sink.add(START, found.start.into())?;
        sink.add_with(INPUT, || read.gradient_matmul(&saved.input(INPUT_WEIGHT))?.reshape(x.dims()))?;
        sink.add_with(INPUT_WEIGHT, || read.transposed().gradient_matmul(&rows(&x)?))?;
        sink.add_with(STATE_WEIGHT, || kept.transposed().gradient_matmul(&rows(&steps.previous().into())?))?;
        let total = |of: &Raw| Expr::leaf(of).sum(AxisSet::one(0));
        let by_input_bias = sink.wants(INPUT_WEIGHT + 1).then(|| total(&read)).transpose()?;
        let same = by_input_bias.clone().filter(|_| read.is_alias(&kept));
        sink.add_with(STATE_WEIGHT + 1, || same.map_or_else(|| total(&kept), |same| same.copy()))?;
        by_input_bias.map_or(Ok(()), |share| sink.add(INPUT_WEIGHT + 1, share))
    }

    fn jvp(&self, saved: &Saved<'_>, tangents: Tangents<'_>) -> Result<Raw> {
        saved.jvp_through(saved.input_count(), |inputs| self.composed(inputs), tangents)
    }
}
