//! Scaled dot-product attention, whose backward pass also never holds the whole score matrix.

use shapewise_kernels::{Attention, AxisSet, Binary, Layout, Place, Result, Scalar, Trace};

use super::backward::Sink;
use super::expr::wide;
use super::reduce::softmax_gradient;
use super::{Expr, Raw};

/// A block of the backward pass has no fewer queries than a matrix product needs to run well.
const MIN_BLOCK_QUERIES: usize = 32;

/// About how many scores a block has: few enough for a CPU's cache, or enough to fill a GPU.
fn block_scores(place: Place) -> usize {
    if place == Place::Cpu { 1 << 20 } else { 1 << 25 }
}

/// The elements that the rows of a product's matrices should be a multiple of. cuBLAS has its fast kernels only for
/// rows that start on 16 bytes, but for a few queries padding would take longer than it saves.
fn row_multiple(queries: &Raw) -> usize {
    let is_worthwhile = queries.place() != Place::Cpu && queries.dims()[queries.rank() - 2] >= 16;
    if is_worthwhile { 16 / wide(queries.dtype()).size() } else { 1 }
}

/// `x` with zeros after the end of each of `axes`, up to a multiple.
fn padded<const N: usize>(x: &Raw, axes: [usize; N], multiple: usize) -> Result<Raw> {
    let margin = |axis: usize| (axis, 0, x.dims()[axis].next_multiple_of(multiple) - x.dims()[axis]);
    x.pad(&axes.map(margin), Scalar::Int(0))
}

impl Expr {
    /// Over the last two axes of `dims`, queries then keys: whether the query may see the key. The last query is
    /// level with the last key, which is right when earlier keys come from a cache.
    pub fn causal(dims: &[usize], place: Place) -> Result<Expr> {
        Self::causal_among(dims[dims.len() - 1], dims, place)
    }

    /// As [`causal`](Self::causal), where only the first `real` keys count and the rest are padding.
    fn causal_among(real: usize, dims: &[usize], place: Place) -> Result<Expr> {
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
        let saved = Saved { operands: inputs.map(Raw::detach), mask: mask.map(Raw::detach), causal, scale };
        Ok(Raw::derived(mixed, &inputs, move |grad, sink| match trace {
            Some(trace) => saved.fused_backward(&trace, &grad, sink),
            None => saved.backward(&grad, sink),
        }))
    }
}

struct Saved {
    operands: [Raw; 3],
    mask: Option<Raw>,
    causal: bool,
    scale: f64,
}

impl Saved {
    fn fused_backward(self, trace: &Trace, grad: &Raw, sink: &mut Sink<'_>) -> Result<()> {
        let ([q, k, v], mask) =
            (self.operands.each_ref().map(Raw::array), self.mask.as_ref().map(Raw::array));
        let shares = Attention { q, k, v, mask, causal: self.causal, scale: self.scale }
            .gradients(trace, &grad.array)?;
        shares.into_iter().enumerate().try_for_each(|(input, share)| sink.add(input, share.into()))
    }

    fn backward(self, grad: &Raw, sink: &mut Sink<'_>) -> Result<()> {
        let (dtype, rows, columns) = (grad.dtype(), grad.rank() - 2, grad.rank() - 1);
        let [queries, keys, _] = self.operands.each_ref().map(|operand| operand.dims()[rows]);
        let multiple = row_multiple(&self.operands[0]);
        let [q, k, v] = self.operands.each_ref().map(|operand| operand.cast(wide(dtype)));
        let [q, grad] = [q, grad.cast(wide(dtype))].map(|x| padded(&x?, [columns], multiple));
        let [k, v] = [k, v].map(|x| padded(&x?, [rows, columns], multiple));
        let (q, k, v, grad) = (q?, k?, v?, grad?);
        let scores_per_query = q.dims()[..rows].iter().product::<usize>().saturating_mul(keys);
        let block = (block_scores(q.place()) / scores_per_query.max(1)).max(MIN_BLOCK_QUERIES);

        let mut totals: [Option<Raw>; 3] = Default::default();
        let mut add = |input: usize, like: &Raw, start: usize, share: Raw| {
            let total = match &mut totals[input] {
                slot @ None if share.dims() == like.dims() => {
                    *slot = Some(share);
                    return Ok(());
                }
                slot @ None => slot.insert(like.zeros_like()?),
                Some(total) => total,
            };
            let region: Layout = total.array.layout().slice(rows, start, share.dims()[rows], 1);
            total.write(&region, Some(Binary::Add), Expr::leaf(&share))
        };
        // An empty result may still have any number of queries.
        for start in (0..queries.min(grad.count())).step_by(block) {
            let len = block.min(queries - start);
            // Under a causal mask, the block's last query is level with the last key that the block can see.
            let seen = if self.causal { (keys + start + len).saturating_sub(queries) } else { keys };
            let (q_block, grad) = (q.slice(rows, start, len, 1), grad.slice(rows, start, len, 1));
            let room = seen.next_multiple_of(multiple);
            let (k_seen, v_seen) = (k.slice(rows, 0, room, 1), v.slice(rows, 0, room, 1));

            let mut scores = Expr::leaf(&q_block.matmul(&k_seen.transposed())?) * self.scale;
            let hide = |scores: Expr, visible: Expr| {
                let hidden = scores.number(f64::NEG_INFINITY);
                visible.select(scores, hidden)
            };
            if self.causal {
                let visible = Expr::causal_among(seen, scores.dims(), q.place())?;
                scores = hide(scores, visible);
            } else if room > seen {
                let key = Expr::position(scores.dims(), columns, q.place())?;
                let first_padding = key.number(seen as f64);
                scores = hide(scores, key.binary(Binary::Lt, first_padding));
            }
            if let Some(mask) = &self.mask {
                let mask = mask.slice(rows, start, len, 1).slice(columns, 0, seen, 1);
                scores = hide(scores, Expr::leaf(&padded(&mask, [columns], multiple)?));
            }
            let weights = scores.eval()?.softmax(AxisSet::one(columns), false)?;

            if sink.wants(2) {
                add(2, &v, 0, weights.transposed().matmul(&grad)?)?;
            }
            if sink.wants(0) || sink.wants(1) {
                let by_weight = grad.matmul(&v_seen.transposed())?;
                let by_score = (softmax_gradient(&weights, &by_weight, columns)? * self.scale).eval()?;
                if sink.wants(0) {
                    add(0, &q, start, by_score.matmul(&k_seen)?)?;
                }
                if sink.wants(1) {
                    add(1, &k, 0, by_score.transposed().matmul(&q_block)?)?;
                }
            }
        }
        for (input, (total, operand)) in totals.into_iter().zip(&self.operands).enumerate() {
            let [len, width] = [rows, columns].map(|axis| operand.dims()[axis]);
            let trimmed = |total: Raw| total.slice(rows, 0, len, 1).slice(columns, 0, width, 1).cast(dtype);
            sink.add_with(input, || total.map_or_else(|| operand.zeros_like(), trimmed))?;
        }
        Ok(())
    }
}
