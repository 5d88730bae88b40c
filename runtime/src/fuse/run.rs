//! Running a chain as one kernel.

use super::chain::Chain;
use super::expr::Expr;
use super::op::Fused;
use crate::autograd::{Raw, is_identity};
use shapewise_kernels::{self as kernels, Array, AxisSet, Binary, Error, Instr, Layout, Reduce, Result};
use std::sync::Arc;

impl Expr {
    /// Runs the chain. A bare leaf comes back as a view.
    pub fn eval(mut self) -> Result<Raw> {
        if !self.is_leaf() {
            return self.eval_fresh();
        }
        let chain = self.chain_mut();
        let positions = chain.links[0].positions;
        if positions.len() == chain.dims.len() && is_identity(&positions) {
            return Ok(Raw::new(chain.arrays.remove(0), chain.links[0].node.take()));
        }
        chain.spread_inputs();
        let array = chain.arrays[0].clone();
        Ok(self.record(array, None))
    }

    /// Runs the chain into new storage, even if there is nothing to compute.
    pub fn eval_fresh(mut self) -> Result<Raw> {
        let chain = self.ready()?;
        let array = kernels::map(&chain.program, &chain.arrays, &chain.dims, chain.place)?;
        Ok(self.record(array, None))
    }

    /// Runs the chain and reduces it over some axes, in one kernel. Only a sum or a mean may be tracked.
    pub fn fold(mut self, op: Reduce, over: AxisSet) -> Result<Raw> {
        let chain = self.ready()?;
        let array = kernels::map_reduce(&chain.program, &chain.arrays, &chain.dims, chain.place, op, over)?;
        Ok(self.record(array, Some((op, over))))
    }

    pub fn sum(self, over: AxisSet) -> Result<Raw> {
        self.fold(Reduce::Sum, over)
    }

    /// Whether this mask is true everywhere. It is for the CPU, since a GPU would have to be waited for.
    pub fn holds(self) -> Result<bool> {
        let every = AxisSet::all(self.dims().len());
        Ok(self.fold(Reduce::Min, every)?.array.as_slice() == Some(&[true]))
    }

    /// Runs the chain into a region of `dest`, with no regard for gradients.
    pub fn store(mut self, dest: &mut Array, region: &Layout, op: Option<Binary>) -> Result<()> {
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
        if self.is_tracked() { Fused::record(self.chain_mut(), array, reduction) } else { array.into() }
    }
}
