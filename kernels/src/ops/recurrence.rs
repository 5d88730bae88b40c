//! The steps of a recurrent layer, with their gradients, on a device that has kernels for them.

use super::{check_alike, check_dims, check_dtype, check_place};
use crate::backend::Backend;
use crate::error::{ensure, invalid};
use crate::{Array, DType, Place, Result};

/// What one step computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cell {
    /// The gates are reset, update and new.
    Gru,
    /// The gates are input, forget, cell and output.
    Lstm,
}

impl Cell {
    /// How many gates each hidden unit has.
    pub const fn gates(self) -> usize {
        match self {
            Self::Gru => 3,
            Self::Lstm => 4,
        }
    }

    /// How many numbers each hidden unit carries from step to step. The first is its output.
    pub const fn states(self) -> usize {
        match self {
            Self::Gru => 1,
            Self::Lstm => 2,
        }
    }
}

/// One direction of one layer. No size may be 0, and the elements are `f32` or `f64`.
#[derive(Clone, Copy, Debug)]
pub struct Recurrence<'a> {
    /// What a step computes.
    pub cell: Cell,
    /// The recurrent weight, `[gates * hidden, hidden]`.
    pub weight: &'a Array,
    /// `[batch]` of `i64`. A sequence takes no step from its length on, and its outputs are 0 there.
    pub lengths: Option<&'a Array>,
    /// Whether the steps go from the last to the first.
    pub is_reversed: bool,
}

/// What the backward pass needs of the forward one.
#[derive(Clone, Debug)]
pub struct Steps {
    /// The gates' values, `[steps, batch, gates * hidden]`.
    pub(crate) gates: Array,
    /// `[2, steps, batch, hidden]`: the hidden state before each step, and then an LSTM's cell state before it, or
    /// what a GRU's reset gate multiplies.
    pub(crate) before: Array,
}

impl Steps {
    /// The hidden state from which each step started, `[steps, batch, hidden]`. It is 0 where there was no step.
    pub fn previous(&self) -> Array {
        self.before.view(self.before.layout().select(0, 0))
    }
}

/// What one pass back over the steps gives. Where there was no step, a gradient is 0.
#[derive(Clone, Debug)]
pub struct GateGradients {
    /// That of the projected inputs.
    pub read: Array,
    /// That of the recurrent products, if it is another.
    pub kept: Option<Array>,
    /// That of the first state.
    pub start: Array,
}

fn dense(array: &Array) -> Result<Array> {
    if array.layout().is_contiguous() { Ok(array.clone()) } else { array.copy() }
}

impl Recurrence<'_> {
    /// Whether this device has the kernels. Otherwise the caller composes the steps.
    pub fn has_kernels(place: Place) -> bool {
        place.recurrence().is_some()
    }

    /// Checks the task against the gates' array, and gives the steps, the batch and the hidden units.
    fn sizes(&self, gates: &Array) -> Result<[usize; 3]> {
        check_dtype("recurrence", gates.dtype(), matches!(gates.dtype(), DType::F32 | DType::F64))?;
        check_alike("recurrence", gates, self.weight)?;
        let (&[steps @ (1..), batch @ (1..), all], &[rows, hidden @ (1..)]) =
            (gates.dims(), self.weight.dims())
        else {
            return Err(invalid(format_args!("recurrence: no kernel takes {gates:?} and {:?}", self.weight)));
        };
        let needed = hidden.saturating_mul(self.cell.gates());
        ensure!(
            all == needed && rows == needed,
            "recurrence: {hidden} units have {needed} gates, not {all} and {rows}"
        );
        if let Some(lengths) = self.lengths {
            check_dtype("recurrence", lengths.dtype(), lengths.dtype() == DType::I64)?;
            check_place(lengths, gates.place())?;
            check_dims("recurrence", lengths, &[batch])?;
        }
        Ok([steps, batch, hidden])
    }

    /// Calls `run` with a task whose arrays are row-major.
    fn densely(&self, run: impl FnOnce(&Recurrence<'_>) -> Result<()>) -> Result<()> {
        let (weight, lengths) = (dense(self.weight)?, self.lengths.map(dense).transpose()?);
        run(&Recurrence { weight: &weight, lengths: lengths.as_ref(), ..*self })
    }

    /// Takes every step. `projected` is the product of the inputs and their weight, `[steps, batch, gates * hidden]`.
    /// The `biases` go with that and with the recurrent product. `start` is `[states, batch, hidden]`.
    ///
    /// The result is `[steps + states, batch, hidden]`: the output of each step, and then the final state.
    pub fn run(
        &self,
        projected: Array,
        biases: [&Array; 2],
        start: &Array,
        keeps_steps: bool,
    ) -> Result<(Array, Option<Steps>)> {
        let ([steps, batch, hidden], place) = (self.sizes(&projected)?, projected.place());
        let (kernel, _) = place.recurrence().ok_or_else(no_kernel)?;
        check_alike("recurrence", &projected, start)?;
        check_dims("recurrence", start, &[self.cell.states(), batch, hidden])?;
        for bias in biases {
            check_alike("recurrence", &projected, bias)?;
            check_dims("recurrence", bias, &projected.dims()[2..])?;
        }
        let fresh = |dims: &[usize]| Array::allocate(dims, start.dtype(), place);
        // The gates' values take the place of their inputs.
        let is_usable = projected.layout().is_contiguous() && (projected.is_writable() || !keeps_steps);
        let mut gates = if is_usable { projected } else { projected.copy()? };
        let mut out = fresh(&[steps + self.cell.states(), batch, hidden])?;
        let mut before = keeps_steps.then(|| fresh(&[2, steps, batch, hidden])).transpose()?;
        let (biases, start) = ([dense(biases[0])?, dense(biases[1])?], dense(start)?);
        self.densely(|task| kernel(&mut out, task, &mut gates, biases.each_ref(), &start, before.as_mut()))?;
        Ok((out, before.map(|before| Steps { gates, before })))
    }

    /// The gradients for the `steps` that [`run`](Self::run) kept, given that of its result.
    pub fn gradients(&self, steps: &Steps, upstream: &Array) -> Result<GateGradients> {
        let ([count, batch, hidden], place) = (self.sizes(&steps.gates)?, upstream.place());
        let (_, kernel) = place.recurrence().ok_or_else(no_kernel)?;
        check_alike("recurrence", &steps.gates, upstream)?;
        check_dims("recurrence", &steps.before, &[2, count, batch, hidden])?;
        check_dims("recurrence", upstream, &[count + self.cell.states(), batch, hidden])?;
        let fresh = |dims: &[usize]| Array::allocate(dims, upstream.dtype(), place);
        let mut out = GateGradients {
            read: fresh(steps.gates.dims())?,
            kept: (self.cell == Cell::Gru).then(|| fresh(steps.gates.dims())).transpose()?,
            start: fresh(&[self.cell.states(), batch, hidden])?,
        };
        self.densely(|task| kernel(&mut out, task, steps, &dense(upstream)?))?;
        Ok(out)
    }
}

#[cold]
fn no_kernel() -> crate::Error {
    invalid(format_args!("this device has no kernel for recurrent layers"))
}
