//! The gates of one step, in plain operations. `read` comes from the input and `kept` from the state, and both hold one
//! part for each gate along `at`.

use crate::autograd::Raw;
use crate::fuse::Expr;
use shapewise_kernels::{Result, Unary};

/// Mixes the old state with a candidate.
pub(super) fn gru(read: &Raw, kept: &Raw, state: &Raw, at: usize) -> Result<Raw> {
    let len = state.dims()[at];
    let part = |of: &Raw, part: usize| of.slice(at, part * len, len, 1).wide();
    let [reset, update] = [0, 1].map(|gate| (part(read, gate) + part(kept, gate)).unary(Unary::Sigmoid));
    let new = (part(read, 2) + reset * part(kept, 2)).unary(Unary::Tanh);
    (new.clone() + update * (state.wide() - new)).cast(state.dtype()).eval()
}

/// The next hidden state and the next cell state.
pub(super) fn lstm(read: &Raw, kept: &Raw, cell: &Raw, at: usize) -> Result<[Raw; 2]> {
    let (sums, len) = ((read.wide() + kept.wide()).eval()?, cell.dims()[at]);
    let gate = |part: usize, curve| Expr::leaf(&sums.slice(at, part * len, len, 1)).unary(curve);
    let next =
        (gate(1, Unary::Sigmoid) * cell.wide() + gate(0, Unary::Sigmoid) * gate(2, Unary::Tanh)).eval()?;
    let hidden = gate(3, Unary::Sigmoid) * Expr::leaf(&next).unary(Unary::Tanh);
    Ok([hidden.cast(cell.dtype()).eval()?, next.cast(cell.dtype())?])
}
