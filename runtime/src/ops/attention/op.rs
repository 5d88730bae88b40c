//! Scaled dot-product attention, by position.

use super::backward::Backward;
use crate::autograd::{InputSet, Op, Raw, Saved, Saves, Sink, Tangents, grad_enabled, record, wide};
use crate::fuse::Expr;
use shapewise_kernels::{Attention, AxisSet, Binary, Place, Result, Trace};

impl Expr {
    /// Over the last two axes of `dims`, queries then keys: whether the query may see the key. The last query is
    /// level with the last key, which is right when earlier keys come from a cache.
    pub fn causal(dims: &[usize], place: Place) -> Result<Expr> {
        Self::causal_among(dims[dims.len() - 1], dims, place)
    }

    /// As [`causal`](Self::causal), where only the first `real` keys count and the rest are padding.
    pub fn causal_among(real: usize, dims: &[usize], place: Place) -> Result<Expr> {
        let (queries, keys) = (dims.len() - 2, dims.len() - 1);
        let newest = Expr::position(dims, queries, place)? + (real as f64 - dims[queries] as f64);
        Ok(Expr::position(dims, keys, place)?.binary(Binary::Le, newest))
    }
}

impl Raw {
    /// Attends from these queries `[.., t, d]` to `keys` `[.., s, d]`, and mixes `values` `[.., s, e]`. `mask` is
    /// `[.., t, s]`, true where a key is visible. All have the same leading sizes.
    pub fn attention(
        &self,
        keys: &Raw,
        values: &Raw,
        mask: Option<&Raw>,
        causal: bool,
        scale: f64,
    ) -> Result<Raw> {
        let (q, k, v) = (&self.array, &keys.array, &values.array);
        let task = Attention { q, k, v, mask: mask.map(Raw::array), causal, scale };
        let inputs = [self, keys, values];
        if !inputs.iter().any(|input| input.is_tracked()) {
            return task.run().map(Raw::from);
        }
        let (mixed, trace) = task.run_traced()?;
        let inputs = Vec::from_iter(inputs.into_iter().chain(mask));
        Ok(record(Attend { causal, scale, trace }, &inputs, mixed))
    }
}

/// The queries, the keys, the values, and perhaps a mask.
struct Attend {
    causal: bool,
    scale: f64,
    /// What a back end's own backward kernel needs of the forward one.
    trace: Option<Trace>,
}

impl Attend {
    /// The same result from plain operations, which hold all the scores, and can be differentiated in every way.
    fn composed(&self, inputs: &[Raw]) -> Result<Raw> {
        let (dtype, along_keys) = (inputs[0].dtype(), AxisSet::one(inputs[0].rank() - 1));
        let [q, k, v] = [0, 1, 2].map(|input| inputs[input].cast(wide(dtype)));
        let scores = Expr::leaf(&q?.matmul(&k?.transposed())?) * self.scale;
        let causal = self.causal.then(|| Expr::causal(scores.dims(), scores.place())).transpose()?;
        let visible =
            inputs.get(3).map(Expr::leaf).into_iter().chain(causal).reduce(|a, b| a.binary(Binary::And, b));
        let weights =
            hidden(scores, visible.as_ref(), f64::NEG_INFINITY).eval()?.softmax(along_keys, false)?;
        hidden(Expr::leaf(&weights), visible.as_ref(), 0.0).eval()?.gradient_matmul(&v?)?.cast(dtype)
    }
}

impl Op for Attend {
    fn saves(&self, _: InputSet) -> Saves {
        Saves::INPUTS
    }

    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        if grad_enabled() {
            return saved.vjp_through(saved.input_count(), |inputs| self.composed(inputs), upstream, sink);
        }
        let (operands, mask) = ([0, 1, 2].map(|input| saved.input(input)), saved.optional(3));
        Backward { operands, mask, causal: self.causal, scale: self.scale }.run(
            self.trace.as_ref(),
            &upstream,
            sink,
        )
    }

    fn jvp(&self, saved: &Saved<'_>, tangents: Tangents<'_>) -> Result<Raw> {
        saved.jvp_through(saved.input_count(), |inputs| self.composed(inputs), tangents)
    }
}

/// `x` with `stand_in` wherever it is not visible.
pub fn hidden(x: Expr, visible: Option<&Expr>, stand_in: f64) -> Expr {
    let Some(visible) = visible else { return x };
    let stand_in = x.number(stand_in);
    visible.clone().select(x, stand_in)
}
