//! Scaled dot-product attention, by position.

use super::backward::Backward;
use super::scores::{Bias, Pairs, Tile, allows, hidden, score_dims};
use crate::autograd::{InputSet, Op, Raw, Saved, Saves, Sink, Tangents, grad_enabled, record, wide};
use crate::fuse::Expr;
use shapewise_kernels::{Attention, AxisSet, Binary, Place, Result, Trace, Weighting};

impl Expr {
    /// Over the last two axes of `dims`, queries then keys: whether the query may see the key. The last query is
    /// level with the last key, which is right when earlier keys come from a cache.
    pub fn causal(dims: &[usize], place: Place) -> Result<Expr> {
        let (queries, keys) = (dims.len() - 2, dims.len() - 1);
        let newest = Expr::position(dims, queries, place)? + (dims[keys] as f64 - dims[queries] as f64);
        Ok(Expr::position(dims, keys, place)?.binary(Binary::Le, newest))
    }
}

impl Raw {
    /// Attends from these queries `[.., t, d]` to `keys` `[.., s, d]`, and mixes `values` `[.., s, e]`. All have the
    /// same leading sizes.
    pub fn attention(&self, keys: &Raw, values: &Raw, pairs: &Pairs, weighting: Weighting) -> Result<Raw> {
        if let Some(dtype) = self.rounds_to() {
            // The bias is added to sums, and keeps its type. Rounded, one that grows with the position would swamp them.
            let [q, k, v] = [self, keys, values].map(|x| x.narrowed(dtype));
            return q?.attention(&k?, &v?, pairs, weighting)?.cast(self.dtype());
        }
        let (q, k, v) = (&self.array, &keys.array, &values.array);
        let bias = pairs.bias.as_ref().map(|bias| bias.spread(&score_dims(self, keys))).transpose()?;
        let (mask, bias) = (pairs.mask.as_ref().map(Raw::array), bias.as_ref().map(Raw::array));
        let task = Attention { q, k, v, mask, bias, weighting };
        let inputs = [self, keys, values].into_iter().chain(pairs.bias.as_ref().map(|bias| &bias.values));
        if !inputs.clone().any(Raw::is_tracked) {
            return task.run().map(Raw::from);
        }
        let (mixed, trace) = task.run_traced()?;
        let op = Attending { weighting, shared: pairs.bias.as_ref().map(|bias| bias.shared), trace };
        Ok(record(op, &Vec::from_iter(inputs.chain(&pairs.mask)), mixed))
    }
}

/// The queries, the keys, the values, perhaps a bias, and perhaps a mask.
struct Attending {
    weighting: Weighting,
    /// With a bias, the axes of the scores that it lacks.
    shared: Option<AxisSet>,
    /// What a back end's own backward kernel needs of the forward one.
    trace: Option<Trace>,
}

impl Attending {
    fn pairs(&self, input: impl Fn(usize) -> Option<Raw>) -> Pairs {
        let bias = self.shared.and_then(|shared| Some(Bias { values: input(3)?, shared }));
        Pairs { mask: input(3 + usize::from(bias.is_some())), bias }
    }

    /// The same result from plain operations, which hold all the scores, and can be differentiated in every way.
    fn composed(&self, inputs: &[Raw]) -> Result<Raw> {
        let (dtype, last) = (inputs[0].dtype(), inputs[0].rank() - 1);
        let [q, k, v] = [0, 1, 2].map(|input| inputs[input].cast(wide(dtype)));
        let products = q?.matmul(&k?.transposed())?;
        let (dims, place, pairs) =
            (products.shape(), products.place(), self.pairs(|at| inputs.get(at).cloned()));
        let whole = [dims[last - 1], dims[last]];
        let tile = Tile { weighting: self.weighting, dims, place, corner: [0; 2], whole };

        let spread = pairs.bias.as_ref().map(|bias| bias.spread(&dims)).transpose()?;
        let conditions = pairs.mask.iter().map(Expr::leaf).chain(spread.iter().map(Expr::leaf).map(allows));
        let visible = tile.visible(conditions.collect())?;
        let bias = pairs.bias.map(|bias| Expr::repeated(&bias.values, &dims, bias.shared));
        let scores = hidden(tile.scores(&products, bias), visible.as_ref(), f64::NEG_INFINITY).eval()?;
        let weights = tile.dropout()?(Expr::leaf(&scores.softmax(AxisSet::one(last), false)?));
        hidden(weights, visible.as_ref(), 0.0).eval()?.gradient_matmul(&v?)?.cast(dtype)
    }
}

impl Op for Attending {
    fn saves(&self, _: InputSet) -> Saves {
        Saves::INPUTS
    }

    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        if grad_enabled() {
            return saved.vjp_through(saved.input_count(), |inputs| self.composed(inputs), upstream, sink);
        }
        let (operands, pairs) =
            ([0, 1, 2].map(|input| saved.input(input)), self.pairs(|at| saved.optional(at)));
        Backward::new(operands, pairs, self.weighting, sink)?.run(self.trace.as_ref(), &upstream, sink)
    }

    fn jvp(&self, saved: &Saved<'_>, tangents: Tangents<'_>) -> Result<Raw> {
        saved.jvp_through(saved.input_count(), |inputs| self.composed(inputs), tangents)
    }
}
