//! The gradients of attention, which never hold the whole score matrix.

use super::scores::{Bias, Pairs, Tile, allows, hidden, score_dims};
use crate::autograd::{Outline, Raw, Sink, wide};
use crate::fuse::Expr;
use shapewise_kernels::{
    Attention, AxisSet, Binary, Layout, Result, Scalar, Trace, Unary, VisibleProduct, Weighting,
};

/// A block of the backward pass has no fewer queries than a matrix product needs to run well.
const MIN_BLOCK_QUERIES: usize = 32;

/// About how many scores a block has, which is enough to fill a GPU.
const BLOCK_SCORES: usize = 1 << 25;

/// With a window, a block has at most this many queries, so that it skips most of the keys that they do not see.
const MAX_WINDOW_QUERIES: usize = 512;

/// The elements that the rows of a product's matrices should be a multiple of. cuBLAS has its fast kernels only for
/// rows that start on 16 bytes, but for a few queries padding would take longer than it saves.
fn row_multiple(queries: &Raw) -> usize {
    if queries.dims()[queries.rank() - 2] >= 16 { 16 / wide(queries.dtype()).size() } else { 1 }
}

/// `x` with zeros after the end of each of `axes`, up to a multiple.
fn padded<const N: usize>(x: &Raw, axes: [usize; N], multiple: usize) -> Result<Raw> {
    let margin = |axis: usize| (axis, 0, x.dims()[axis].next_multiple_of(multiple) - x.dims()[axis]);
    x.pad(&axes.map(margin), Scalar::Int(0))
}

/// `x` with zero in the place of each NaN and infinity.
fn finite_part(x: &Raw) -> Result<Raw> {
    let zero = Expr::leaf(x).number(0.0);
    Expr::leaf(x).unary(Unary::IsFinite).select(Expr::leaf(x), zero).eval()
}

/// Whether each row of `grad`, along its last axis, holds anything but zeros. That is repeated to the sizes `dims`.
fn rows_in_use(grad: &Raw, dims: &[usize]) -> Result<Expr> {
    let along = AxisSet::one(grad.rank() - 1);
    let sizes = grad.wide().unary(Unary::Abs).sum(along)?;
    Ok(Expr::repeated(&sizes, dims, along).with(Binary::Ne, 0.0))
}

/// Adds `share` to a total of the sizes `dims`, from these starts of some axes on.
fn add(total: &mut Option<Raw>, dims: &[usize], starts: &[(usize, usize)], share: Raw) -> Result<()> {
    let total = match total {
        None if share.dims() == dims => {
            *total = Some(share);
            return Ok(());
        }
        None => total.insert(Outline { dims: dims.into(), ..share.outline() }.full(0.0)?),
        Some(total) => total,
    };
    let cut =
        |whole: Layout, &(axis, start): &(usize, usize)| whole.slice(axis, start, share.dims()[axis], 1);
    total.write(&starts.iter().fold(*total.array.layout(), cut), Some(Binary::Add), Expr::leaf(&share))
}

pub(super) struct Backward {
    operands: [Raw; 3],
    /// Both have the scores' sizes.
    mask: Option<Raw>,
    bias: Option<Raw>,
    /// The bias as it was given, if it wants a gradient.
    learned: Option<Bias>,
    weighting: Weighting,
}

impl Backward {
    pub fn new(operands: [Raw; 3], pairs: Pairs, weighting: Weighting, sink: &Sink<'_>) -> Result<Self> {
        let spread = |bias: &Bias| bias.spread(&score_dims(&operands[0], &operands[1]));
        let bias = pairs.bias.as_ref().map(spread).transpose()?;
        Ok(Self {
            operands,
            mask: pairs.mask,
            bias,
            learned: pairs.bias.filter(|_| sink.wants(3)),
            weighting,
        })
    }

    /// By the back end's own kernel where it has one, and otherwise by products.
    pub fn run(&self, trace: Option<&Trace>, grad: &Raw, sink: &mut Sink<'_>) -> Result<()> {
        let [q, k, v] = self.operands.each_ref().map(Raw::array);
        let [mask, bias] = [&self.mask, &self.bias].map(|pairs| pairs.as_ref().map(Raw::array));
        let task = Attention { q, k, v, mask, bias, weighting: self.weighting };
        let shared = self.learned.as_ref().map(|bias| bias.shared);
        let shares = match trace {
            Some(trace) => task.gradients(trace, &grad.array, shared)?,
            None => task.untraced_gradients(&grad.array, shared)?,
        };
        let Some(shares) = shares else { return self.by_blocks(grad, sink) };
        if let (Some(sums), Some(Bias { values, shared })) = (shares.bias.map(Raw::from), &self.learned) {
            let is_summed = sums.count() == values.count();
            let total = if is_summed { sums.reshape(values.dims()) } else { Expr::leaf(&sums).sum(*shared) };
            sink.add(3, total?.cast(values.dtype())?)?;
        }
        shares.operands.into_iter().enumerate().try_for_each(|(input, share)| sink.add(input, share.into()))
    }

    fn by_blocks(&self, grad: &Raw, sink: &mut Sink<'_>) -> Result<()> {
        let totals = self.totals(grad, [0, 1, 2].map(|input| sink.wants(input)))?;
        let operands = self.operands.iter().chain(self.learned.as_ref().map(|bias| &bias.values));
        for (input, (total, operand)) in totals.into_iter().zip(operands).enumerate() {
            let trim = |total: Raw, (axis, &len): (usize, &usize)| total.slice(axis, 0, len, 1);
            let trimmed =
                |total: Raw| operand.dims().iter().enumerate().fold(total, trim).cast(operand.dtype());
            sink.add_with(input, || total.map_or_else(|| operand.zeros_like(), trimmed))?;
        }
        Ok(())
    }

    /// The wanted gradients, widened and padded, or `None` for zeros. The last is that of a learned bias. Nothing passes
    /// between a query and a key that is hidden from it, or out of a query whose part of `grad` is all zeros.
    fn totals(&self, grad: &Raw, wanted: [bool; 3]) -> Result<[Option<Raw>; 4]> {
        let (dtype, rows, columns) = (grad.dtype(), grad.rank() - 2, grad.rank() - 1);
        let [queries, keys, _] = self.operands.each_ref().map(|operand| operand.dims()[rows]);
        let (multiple, weighting) = (row_multiple(&self.operands[0]), self.weighting);
        let [q, k, v] = self.operands.each_ref().map(|operand| operand.cast(wide(dtype)));
        let [q, grad] = [q, grad.cast(wide(dtype))].map(|x| padded(&x?, [columns], multiple));
        let [k, v] = [k, v].map(|x| padded(&x?, [rows, columns], multiple));
        let (q, k, v, grad) = (q?, k?, v?, grad?);
        let scores_per_query = q.dims()[..rows].iter().product::<usize>().saturating_mul(keys);
        let most = if weighting.window.is_some() { MAX_WINDOW_QUERIES } else { usize::MAX };
        let block = (BLOCK_SCORES / scores_per_query.max(1)).clamp(MIN_BLOCK_QUERIES, most);
        // A NaN or an infinity in a query or a key makes its scores NaN, which their gradients pass on, or infinite,
        // where no small change moves them. So the products with those gradients can take it as zero.
        let safe_k = if wanted[0] { finite_part(&k)? } else { k.clone() };
        let [lowest, highest] = weighting.diagonals(queries, keys);

        let mut totals: [Option<Raw>; 4] = Default::default();
        // An empty result may still have any number of queries.
        for start in (0..queries.min(grad.count())).step_by(block) {
            let len = block.min(queries - start);
            let key_at = |query: usize, diagonal: i64| ((query as i64 + diagonal).max(0) as usize).min(keys);
            let first = key_at(start, lowest) / multiple * multiple;
            let seen = key_at(start + len, highest) - first;
            let (q_block, grad) = (q.slice(rows, start, len, 1), grad.slice(rows, start, len, 1));
            let room = seen.next_multiple_of(multiple);
            let [k_seen, safe_k, v_seen] = [&k, &safe_k, &v].map(|x| x.slice(rows, first, room, 1));
            let part = |pairs: &Raw| {
                padded(&pairs.slice(rows, start, len, 1).slice(columns, first, seen, 1), [columns], multiple)
            };
            let [mask, bias] = [&self.mask, &self.bias].map(|pairs| pairs.as_ref().map(part).transpose());
            let (mask, bias) = (mask?, bias?);
            let allowed = mask.iter().map(Expr::leaf).chain(bias.iter().map(Expr::leaf).map(allows));
            let mask = allowed.reduce(|a, b| a.binary(Binary::And, b)).map(Expr::eval).transpose()?;

            let products = q_block.matmul(&k_seen.transposed())?;
            let (dims, along_keys, place) = (products.shape(), AxisSet::one(columns), q.place());
            let tile = Tile { weighting, dims, place, corner: [start, first], whole: [queries, keys] };
            let mut conditions = Vec::from_iter(mask.as_ref().map(Expr::leaf));
            if room > seen && !weighting.causal {
                conditions.push(Expr::position(&dims, columns, place)?.with(Binary::Lt, seen as f64));
            }
            conditions.push(rows_in_use(&grad, &dims)?);
            let (visible, thin) = (tile.visible(conditions)?, tile.dropout()?);
            let hide = |x: Expr, stand_in: f64| hidden(x, visible.as_ref(), stand_in);
            let (scores, levels) =
                (tile.scores(&products, bias.as_ref().map(Expr::leaf)), tile.levels(&products));
            drop(products);
            let weights = hide(scores, f64::NEG_INFINITY).eval()?.softmax(along_keys, false)?;

            if wanted[2] {
                let (weights, [least, greatest]) =
                    (thin(Expr::leaf(&weights)).eval()?.transposed(), tile.diagonals());
                let share = if greatest.is_some() || mask.is_some() {
                    let mask = mask.as_ref().map(Raw::transposed);
                    let diagonals = [greatest.map_or(i64::MIN, |it| -it), least.map_or(i64::MAX, |it| -it)];
                    let mask = mask.as_ref().map(Raw::array);
                    VisibleProduct { weights: &weights.array, values: &grad.array, mask, diagonals }
                        .run()?
                        .into()
                } else {
                    weights.matmul(&grad)?
                };
                add(&mut totals[2], v.dims(), &[(rows, first)], share)?;
            }
            if !(wanted[0] || wanted[1] || self.learned.is_some()) {
                continue;
            }
            let by_weight = thin(Expr::leaf(&grad.gradient_matmul(&v_seen.transposed())?));
            let mean = (Expr::leaf(&weights) * hide(by_weight.clone(), 0.0)).sum(along_keys)?;
            let by_score = Expr::leaf(&weights) * (by_weight - Expr::repeated(&mean, &dims, along_keys));
            if let Some(Bias { values, shared }) = &self.learned {
                let (share, last) = (hide(by_score.clone(), 0.0).sum(*shared)?, values.rank() - 1);
                let own_rows = (!shared.contains(rows)).then(|| (last - 1, start));
                let starts = Vec::from_iter(own_rows.into_iter().chain([(last, first)]));
                add(&mut totals[3], values.dims(), &starts, share.slice(last, 0, seen, 1))?;
            }
            let bends = levels.map(|levels| levels.number(1.0) - levels.unary(Unary::Square));
            let by_product = bends.into_iter().fold(by_score * weighting.scale, |slope, bend| slope * bend);
            let by_product = hide(by_product, 0.0).eval()?;
            if wanted[0] {
                add(&mut totals[0], q.dims(), &[(rows, start)], by_product.matmul(&safe_k)?)?;
            }
            if wanted[1] {
                let share = by_product.transposed().matmul(&finite_part(&q_block)?)?;
                add(&mut totals[1], k.dims(), &[(rows, first)], share)?;
            }
        }
        Ok(totals)
    }
}
