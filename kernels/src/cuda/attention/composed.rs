//! Attention, as two products around a softmax, for a bounded number of queries at a time.

use super::padding::{aligned, corner, slice};
use super::repair::repair_product;
use crate::cuda::fill::{copy, fill};
use crate::cuda::fused::{computed_as, map_into};
use crate::cuda::linalg::matmul;
use crate::cuda::rows::softmax;
use crate::cuda::source::width;
use crate::{Array, Attention, Binary, DType, Dims, Instr, Layout, Program, Result, Scalar, VisibleProduct};

/// A chunk has at most this many queries, so that a causal one can skip the keys after them.
const MAX_QUERIES: usize = 512;
/// A chunk has at most this many scores, unless one query has more.
const MAX_SCORES: usize = 1 << 26;
/// With fewer queries than this, padding the keys would take longer than it saves.
const MANY_QUERIES: usize = 16;

pub(super) fn forward(out: &mut Array, task: &Attention<'_>) -> Result<()> {
    let &Attention { q, k, v, mask, causal, scale } = task;
    let (dtype, place) = (q.dtype(), q.place());
    let (rows, columns) = (q.dims().len() - 2, q.dims().len() - 1);
    let (t, s) = (q.dims()[rows], k.dims()[rows]);
    let batch: usize = q.dims()[..rows].iter().product();
    let chunk = (MAX_SCORES / batch / s).clamp(1, MAX_QUERIES);
    let sized =
        |queries, width| -> Dims { out.dims()[..rows].iter().copied().chain([queries, width]).collect() };

    // cuBLAS has its fast kernels only for rows that start on 16 bytes.
    let multiple = if t >= MANY_QUERIES { width(dtype) } else { 1 };
    let pad = |x: &Array, len| if t >= MANY_QUERIES { aligned(x, len) } else { Ok(x.clone()) };
    let (q, k, v) =
        (pad(q, t)?, pad(k, s.next_multiple_of(multiple))?, pad(v, s.next_multiple_of(multiple))?);
    let transposed: Dims = (0..rows).chain([columns, rows]).collect();
    let k = k.view(k.layout().permute(&transposed));

    for first in (0..t).step_by(chunk) {
        let queries = chunk.min(t - first);
        let keys = if causal { (first + queries + s).saturating_sub(t).max(1) } else { s };
        let (real, room) = (sized(queries, keys), keys.next_multiple_of(multiple));

        let mut scores = Array::allocate(&sized(queries, room), computed_as(dtype), place)?;
        matmul(&mut scores, &slice(&q, rows, first, queries), &slice(&k, columns, 0, room))?;
        let mut scores = corner(&scores, &real);
        let mask = mask.map(|mask| slice(&slice(mask, rows, first, queries), columns, 0, keys));
        let lead = causal.then_some((first + s) as i64 - t as i64);
        scale_and_hide(&mut scores, scale, mask.clone(), lead)?;
        let mut weights = Array::allocate(&sized(queries, room), dtype, place)?;
        if room > keys {
            fill(&mut weights, Scalar::Int(0))?;
        }
        softmax(&mut corner(&weights, &real), &scores, columns, false)?;

        let (v, mut part) = (slice(&v, rows, 0, room), slice(out, rows, first, queries));
        if part.layout().is_contiguous() && part.dims()[columns] == v.dims()[columns] {
            matmul(&mut part, &weights, &v)?;
        } else {
            let mixed = corner(&crate::matmul(&weights, &v)?, part.dims());
            copy(&mut part, &mixed)?;
        }
        let diagonals = [i64::MIN, lead.unwrap_or(i64::MAX)];
        let product = VisibleProduct {
            weights: &corner(&weights, &real),
            values: &slice(&v, rows, 0, keys),
            mask: mask.as_ref(),
            diagonals,
        };
        // The rows of `v` beyond `keys` are either zeros or hidden by the causal rule.
        if mask.is_some() || (causal && t > 1) {
            repair_product(&mut part, &product)?;
        }
    }
    Ok(())
}

/// Scales `scores`, and puts -∞ where `mask` is false or a key is more than `lead` after its query.
fn scale_and_hide(scores: &mut Array, scale: f64, mask: Option<Array>, lead: Option<i64>) -> Result<()> {
    let (dtype, region) = (scores.dtype(), *scores.layout());
    let (mut program, mut inputs) = (Program::default(), Vec::new());
    let mut read = |program: &mut Program, input: Array| {
        let step = program.push(Instr::Input(inputs.len() as u8), input.dtype());
        inputs.push(input);
        step
    };
    let mut conditions = Vec::from_iter(mask.map(|mask| read(&mut program, mask)));
    if let Some(lead) = lead {
        let [query, key] = [region.rank() - 2, region.rank() - 1].map(|axis| {
            let strides: Dims = (0..region.rank()).map(|other| usize::from(other == axis)).collect();
            let positions = Array::iota(region.dims()[axis], scores.place())?;
            Ok(read(&mut program, positions.into_view(Layout::new(region.dims(), &strides, 0))))
        });
        let lead = program.push(Instr::Const(Scalar::Int(lead)), DType::I64);
        let last_seen = program.push(Instr::Binary(Binary::Add, query?, lead), DType::I64);
        conditions.push(program.push(Instr::Binary(Binary::Le, key?, last_seen), DType::Bool));
    }
    let [hidden, scale] =
        [f64::NEG_INFINITY, scale].map(|x| program.push(Instr::Const(Scalar::Float(x)), dtype));
    let old = program.push(Instr::Dest, dtype);
    let mut score = program.push(Instr::Binary(Binary::Mul, old, scale), dtype);
    for seen in conditions {
        score = program.push(Instr::Select(seen, score, hidden), dtype);
    }
    map_into(scores, &region, &program, &inputs)
}
