//! The gradients of attention, which never hold the whole score matrix.

use super::op::hidden;
use crate::autograd::{Raw, Sink, wide};
use crate::fuse::Expr;
use shapewise_kernels::{Attention, AxisSet, Binary, Layout, Result, Scalar, Trace, Unary, VisibleProduct};

/// A block of the backward pass has no fewer queries than a matrix product needs to run well.
const MIN_BLOCK_QUERIES: usize = 32;

/// About how many scores a block has, which is enough to fill a GPU.
const BLOCK_SCORES: usize = 1 << 25;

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

pub(super) struct Backward {
    pub operands: [Raw; 3],
    pub mask: Option<Raw>,
    pub causal: bool,
    pub scale: f64,
}

impl Backward {
    /// By the back end's own kernel where it has one, and otherwise by products.
    pub fn run(&self, trace: Option<&Trace>, grad: &Raw, sink: &mut Sink<'_>) -> Result<()> {
        let ([q, k, v], mask) =
            (self.operands.each_ref().map(Raw::array), self.mask.as_ref().map(Raw::array));
        let task = Attention { q, k, v, mask, causal: self.causal, scale: self.scale };
        let shares = match trace {
            Some(trace) => Some(task.gradients(trace, &grad.array)?),
            None => task.untraced_gradients(&grad.array)?,
        };
        let Some(shares) = shares else { return self.by_blocks(grad, sink) };
        shares.into_iter().enumerate().try_for_each(|(input, share)| sink.add(input, share.into()))
    }

    fn by_blocks(&self, grad: &Raw, sink: &mut Sink<'_>) -> Result<()> {
        let (dtype, rows, columns) = (grad.dtype(), grad.rank() - 2, grad.rank() - 1);
        let wanted = [0, 1, 2].map(|input| sink.wants(input));
        let totals = self.totals(grad, wanted)?;
        for (input, (total, operand)) in totals.into_iter().zip(&self.operands).enumerate() {
            let [len, width] = [rows, columns].map(|axis| operand.dims()[axis]);
            let trimmed = |total: Raw| total.slice(rows, 0, len, 1).slice(columns, 0, width, 1).cast(dtype);
            sink.add_with(input, || total.map_or_else(|| operand.zeros_like(), trimmed))?;
        }
        Ok(())
    }

    /// The wanted gradients, widened and padded, or `None` for zeros. Nothing passes between a query and a key that
    /// is hidden from it, or out of a query whose part of `grad` is all zeros.
    fn totals(&self, grad: &Raw, wanted: [bool; 3]) -> Result<[Option<Raw>; 3]> {
        let (dtype, rows, columns) = (grad.dtype(), grad.rank() - 2, grad.rank() - 1);
        let [queries, keys, _] = self.operands.each_ref().map(|operand| operand.dims()[rows]);
        let multiple = row_multiple(&self.operands[0]);
        let [q, k, v] = self.operands.each_ref().map(|operand| operand.cast(wide(dtype)));
        let [q, grad] = [q, grad.cast(wide(dtype))].map(|x| padded(&x?, [columns], multiple));
        let [k, v] = [k, v].map(|x| padded(&x?, [rows, columns], multiple));
        let (q, k, v, grad) = (q?, k?, v?, grad?);
        let scores_per_query = q.dims()[..rows].iter().product::<usize>().saturating_mul(keys);
        let block = (BLOCK_SCORES / scores_per_query.max(1)).max(MIN_BLOCK_QUERIES);
        // A NaN or an infinity in a query or a key makes its scores NaN, which their gradients pass on, or infinite,
        // where no small change moves them. So the products with those gradients can take it as zero.
        let safe_k = if wanted[0] { finite_part(&k)? } else { k.clone() };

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
            let [k_seen, safe_k, v_seen] = [&k, &safe_k, &v].map(|x| x.slice(rows, 0, room, 1));
            let mask =
                self.mask.as_ref().map(|mask| mask.slice(rows, start, len, 1).slice(columns, 0, seen, 1));
            let mask = mask.map(|mask| padded(&mask, [columns], multiple)).transpose()?;

            let scores = Expr::leaf(&q_block.matmul(&k_seen.transposed())?) * self.scale;
            let (dims, along_keys) = (scores.shape(), AxisSet::one(columns));
            let mut conditions = Vec::from_iter(mask.as_ref().map(Expr::leaf));
            if self.causal {
                conditions.push(Expr::causal_among(seen, &dims, q.place())?);
            } else if room > seen {
                conditions.push(Expr::position(&dims, columns, q.place())?.with(Binary::Lt, seen as f64));
            }
            conditions.push(rows_in_use(&grad, &dims)?);
            let visible = conditions.into_iter().reduce(|a, b| a.binary(Binary::And, b));
            let hide = |x: Expr, stand_in: f64| hidden(x, visible.as_ref(), stand_in);
            let weights = hide(scores, f64::NEG_INFINITY).eval()?.softmax(along_keys, false)?;

            if wanted[2] {
                let weights = weights.transposed();
                let share = if self.causal || mask.is_some() {
                    let mask = mask.as_ref().map(Raw::transposed);
                    let lowest = if self.causal { len as i64 - seen as i64 } else { i64::MIN };
                    let (mask, diagonals) = (mask.as_ref().map(Raw::array), [lowest, i64::MAX]);
                    VisibleProduct { weights: &weights.array, values: &grad.array, mask, diagonals }
                        .run()?
                        .into()
                } else {
                    weights.matmul(&grad)?
                };
                add(2, &v, 0, share)?;
            }
            if wanted[0] || wanted[1] {
                let by_weight = grad.gradient_matmul(&v_seen.transposed())?;
                let mean = (Expr::leaf(&weights) * hide(Expr::leaf(&by_weight), 0.0)).sum(along_keys)?;
                let excess = Expr::leaf(&by_weight) - Expr::repeated(&mean, &dims, along_keys);
                let by_score = hide(Expr::leaf(&weights) * excess * self.scale, 0.0).eval()?;
                if wanted[0] {
                    add(0, &q, start, by_score.matmul(&safe_k)?)?;
                }
                if wanted[1] {
                    add(1, &k, 0, by_score.transposed().matmul(&finite_part(&q_block)?)?)?;
                }
            }
        }
        Ok(totals)
    }
}
