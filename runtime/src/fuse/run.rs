//! Running a chain as one kernel, and recording its gradient as one kernel for each tracked input.

use std::sync::Arc;

use shapewise_kernels::{
    self as kernels, Array, AxisSet, Binary, Dims, Error, Instr, Layout, Place, Program, Reduce, Result,
};

use super::chain::{Chain, spread};
use super::derivative::{Derivatives, Operand};
use super::graph::Node;
use super::view::{inverse, is_identity};
use super::{Expr, Raw};

impl Expr {
    /// Runs the chain. A bare leaf comes back as a view.
    pub fn eval(mut self) -> Result<Raw> {
        if !self.is_leaf() {
            return self.eval_fresh();
        }
        let chain = self.chain_mut();
        let positions = chain.links[0].positions;
        if positions.len() == chain.dims.len() && is_identity(&positions) {
            return Ok(Raw { array: chain.arrays.remove(0), node: chain.links[0].node.take(), frozen: None });
        }
        chain.spread_inputs();
        let array = chain.arrays[0].clone();
        Ok(self.record(array, None))
    }

    /// Runs the chain into new storage, even if there is nothing to compute.
    pub(super) fn eval_fresh(mut self) -> Result<Raw> {
        let chain = self.ready()?;
        let array = kernels::map(&chain.program, &chain.arrays, &chain.dims, chain.place)?;
        Ok(self.record(array, None))
    }

    /// Runs the chain and reduces it over some axes, without storing it.
    pub fn reduce(self, op: Reduce, over: AxisSet) -> Result<Raw> {
        if self.is_tracked() && !matches!(op, Reduce::Sum | Reduce::Mean) {
            // These gradients need the reduced values themselves.
            return self.eval()?.reduce_stored(op, over);
        }
        if op == Reduce::Prod && self.dtype().is_float() {
            return self.product(over);
        }
        self.fold(op, over)
    }

    /// As [`Expr::reduce`], by one kernel. Only a sum or a mean may be tracked.
    pub(super) fn fold(mut self, op: Reduce, over: AxisSet) -> Result<Raw> {
        let chain = self.ready()?;
        let array = kernels::map_reduce(&chain.program, &chain.arrays, &chain.dims, chain.place, op, over)?;
        Ok(self.record(array, Some((op, over))))
    }

    pub(super) fn sum(self, over: AxisSet) -> Result<Raw> {
        self.reduce(Reduce::Sum, over)
    }

    /// Runs the chain into a region of `dest`, with no regard for gradients.
    pub(super) fn store(mut self, dest: &mut Array, region: &Layout, op: Option<Binary>) -> Result<()> {
        let chain = self.ready()?;
        if let Some(op) = op {
            let (value, dtype) = (chain.result(), chain.dtype());
            let old = chain.program.push(Instr::Dest, dtype);
            chain.program.push(Instr::Binary(op, old, value), dtype);
        }
        kernels::map_into(dest, region, &chain.program, &chain.arrays)
    }

    fn ready(&mut self) -> Result<&mut Chain> {
        let chain = self.chain_mut();
        if let Some(failure) = chain.failure.take() {
            return Err(Arc::try_unwrap(failure).unwrap_or_else(|shared| Error::Invalid(shared.to_string())));
        }
        chain.spread_inputs();
        Ok(chain)
    }

    /// Ties `array`, the result of this chain with its inputs already spread, into the graph.
    fn record(mut self, array: Array, reduction: Option<(Reduce, AxisSet)>) -> Raw {
        if !self.is_tracked() {
            return array.into();
        }
        let chain = self.chain_mut();
        let over = reduction.map_or(AxisSet::EMPTY, |(_, over)| over);
        let divisor = matches!(reduction, Some((Reduce::Mean, _)))
            .then(|| over.iter().map(|axis| chain.dims[axis] as f64).product());
        let derivatives = Derivatives::of(&chain.program, divisor, reduction.is_none());

        let (mut inputs, mut parts) = (Vec::new(), Vec::new());
        for (slot, link) in chain.links.iter_mut().enumerate() {
            let Some(node) = link.node.take() else { continue };
            let Some((program, operands)) = derivatives.by_input(slot) else { continue };
            let saved = operands.into_iter().map(|operand| match operand {
                Operand::Input(slot) => Some(chain.arrays[slot].clone()),
                Operand::Result => Some(array.clone()),
                Operand::Gradient => None,
            });
            parts.push(Part { program, saved: saved.collect(), positions: link.positions });
            inputs.push(Some(node));
        }
        if parts.is_empty() {
            return array.into();
        }
        let (dims, place) = (chain.dims, chain.place);
        let node = Node::operation(
            inputs,
            Box::new(move |grad, sink| {
                let kept: Dims = (0..dims.len()).filter(|&axis| !over.contains(axis)).collect();
                let layout = spread(grad.array.layout(), &dims, &kept);
                let grad = grad.array.into_view(layout);
                let mut parts = parts.into_iter().enumerate();
                parts.try_for_each(|(input, part)| sink.add(input, part.run(&grad, place)?))
            }),
        );
        Raw { array, node: Some(node), frozen: None }
    }
}

/// The gradient of one input of a chain.
struct Part {
    program: Program,
    /// The program's inputs; `None` stands for the result's gradient.
    saved: Vec<Option<Array>>,
    positions: Dims,
}

impl Part {
    fn run(self, grad: &Array, place: Place) -> Result<Raw> {
        let dims = grad.dims();
        let inputs: Vec<Array> =
            self.saved.into_iter().map(|saved| saved.unwrap_or_else(|| grad.clone())).collect();
        let repeated: AxisSet = (0..dims.len()).filter(|axis| !self.positions.contains(axis)).collect();
        let share = if self.positions.len() < dims.len() {
            kernels::map_reduce(&self.program, &inputs, dims, place, Reduce::Sum, repeated)?
        } else if let [(Instr::Input(_), _)] = self.program.steps() {
            inputs[0].clone()
        } else {
            kernels::map(&self.program, &inputs, dims, place)?
        };
        // The share's axes are in the chain's order; put them back in the input's.
        let mut by_position: Dims = (0..self.positions.len()).collect();
        by_position.sort_unstable_by_key(|&axis| self.positions[axis]);
        Ok(Raw::from(share).permute(&inverse(&by_position)))
    }
}
