//! What can be told of a scatter from its indices alone, which are often far fewer than its values.

use crate::autograd::Raw;
use crate::fuse::Expr;
use crate::named::Sources;
use shapewise_kernels::{self as kernels, Array, Binary, DType, Dims, Layout, Pick, Result, Scalar, Source};

/// The positions that a scatter tells apart: those of its axis, and of the axes that it matches. On a GPU nothing here
/// reports a bad index, since the scatter itself does.
pub struct Targets<'a> {
    ids: &'a Raw,
    /// Which axes of the destination these are. The scatter's own comes first.
    axes: Dims,
    dims: Dims,
    /// How each axis of the indices pairs with them.
    pairs: Sources,
    /// Where each axis of the indices is among those of the values.
    in_values: Dims,
}

impl<'a> Targets<'a> {
    pub fn new(destination: &[usize], axis: usize, ids: &'a Raw, out: &[Source]) -> Self {
        let place_of = |own: usize| out.iter().position(|source| source.right == Some(own as u8));
        let in_values: Dims = (0..ids.rank()).filter_map(place_of).collect();
        let mut axes = Dims::filled(axis, 1);
        let pairs = Sources::new(in_values.iter().enumerate().map(|(own, &at)| {
            let matched = out[at].left.map(|left| {
                axes.push(left.into());
                axes.len() - 1
            });
            (matched, Some(own))
        }));
        Self { ids, axes, dims: axes.iter().map(|&axis| destination[axis]).collect(), pairs, in_values }
    }

    fn zeros(&self, dtype: DType) -> Result<Array> {
        Array::full(&self.dims, Scalar::Int(0), dtype, self.ids.place())
    }

    /// How many indices name each.
    pub fn hits(&self) -> Result<Raw> {
        let dtype = if self.ids.count() < i32::MAX as usize { DType::I32 } else { DType::I64 };
        let (ids, mut hits) = (self.ids, self.zeros(dtype)?);
        let ones = Raw::everywhere(Scalar::Int(1), dtype, ids.dims(), ids.place())?;
        kernels::trusting_indices(ids.place(), || {
            kernels::scatter_add(&mut hits, 0, &ids.array, &ones.array, &self.pairs)
        })?;
        Ok(hits.into())
    }

    /// Repeats a chain that has one element for each over a destination of these sizes.
    pub fn spread(&self, each: Expr, destination: &[usize]) -> Expr {
        each.broadcast(destination, &self.axes)
    }

    /// For values of these sizes, whether no later index in row-major order names the same position.
    pub fn is_last(&self, values: &[usize]) -> Result<Expr> {
        let (ids, mut last) = (self.ids, self.zeros(DType::I64)?);
        let turns = Array::iota(ids.count(), ids.place())?.into_view(Layout::contiguous(ids.dims())?);
        let winners = kernels::trusting_indices(ids.place(), || {
            kernels::scatter_pick(&mut last, 0, &ids.array, &turns, &self.pairs, Pick::Last)?;
            kernels::gather(&last, 0, &ids.array, &self.pairs)
        })?;
        let is_last = Expr::leaf(&winners.into()).binary(Binary::Eq, Expr::leaf(&turns.into()));
        Ok(is_last.broadcast(values, &self.in_values))
    }
}
