//! Attention, as two products around a softmax, for a bounded number of queries at a time.

use super::padding::{aligned, corner, slice};
use super::repair::repair_product;
use crate::cuda::fill::{copy, fill};
use crate::cuda::fused::{computed_as, map_into};
use crate::cuda::linalg::matmul;
use crate::cuda::rows::softmax;
use crate::cuda::source::width;
use crate::{
    Array, Attention, Binary, DType, Dims, Instr, Layout, Program, Reg, Result, Scalar, Unary,
    VisibleProduct, Weighting,
};

/// A chunk has at most this many queries, so that it can skip the keys that causality or a window hides from them.
const MAX_QUERIES: usize = 512;
/// A chunk has at most this many scores, unless one query has more.
const MAX_SCORES: usize = 1 << 26;
/// With fewer queries than this, padding the keys would take longer than it saves.
const MANY_QUERIES: usize = 16;

pub(super) fn forward(out: &mut Array, task: &Attention<'_>) -> Result<()> {
    let &Attention { q, k, v, mask, bias, weighting } = task;
    let (dtype, place) = (q.dtype(), q.place());
    let (rows, columns) = (q.dims().len() - 2, q.dims().len() - 1);
    let (t, s) = (q.dims()[rows], k.dims()[rows]);
    let batch: usize = q.dims()[..rows].iter().product();
    let [lowest, highest] = weighting.diagonals(t, s);
    let reach = s.min((highest - lowest).max(0) as usize + MAX_QUERIES);
    let chunk = (MAX_SCORES / batch / reach).clamp(1, MAX_QUERIES);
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
        let start = ((first as i64 + lowest).max(0) as usize).min(s - 1) / multiple * multiple;
        let keys = ((first + queries) as i64 + highest).clamp(start as i64 + 1, s as i64) as usize - start;
        let shift = first as i64 - start as i64;
        let diagonals = [
            weighting.window.map(|_| lowest + shift),
            (weighting.causal || weighting.window.is_some()).then_some(highest + shift),
        ];
        let (real, room) = (sized(queries, keys), keys.next_multiple_of(multiple));

        let mut scores = Array::allocate(&sized(queries, room), computed_as(dtype), place)?;
        matmul(&mut scores, &slice(&q, rows, first, queries), &slice(&k, columns, start, room))?;
        let mut scores = corner(&scores, &real);
        let [mask, bias] =
            [mask, bias].map(|pairs| Some(slice(&slice(pairs?, rows, first, queries), columns, start, keys)));
        let mask = if let Some(bias) = &bias { Some(allowed(mask, bias)?) } else { mask };
        adjust_and_hide(&mut scores, &weighting, bias, mask.clone(), diagonals)?;
        let mut weights = Array::allocate(&sized(queries, room), dtype, place)?;
        if room > keys {
            fill(&mut weights, Scalar::Int(0))?;
        }
        softmax(&mut corner(&weights, &real), &scores, columns, false)?;
        if let Some(dropout) = weighting.dropout {
            thin(&mut corner(&weights, &real), dropout.kept(&real, [first, start], place)?, dropout.gain())?;
        }

        let (v, mut part) = (slice(&v, rows, start, room), slice(out, rows, first, queries));
        if part.layout().is_contiguous() && part.dims()[columns] == v.dims()[columns] {
            matmul(&mut part, &weights, &v)?;
        } else {
            let mixed = corner(&crate::matmul(&weights, &v)?, part.dims());
            copy(&mut part, &mixed)?;
        }
        let diagonals = [diagonals[0].unwrap_or(i64::MIN), diagonals[1].unwrap_or(i64::MAX)];
        let product = VisibleProduct {
            weights: &corner(&weights, &real),
            values: &slice(&v, rows, 0, keys),
            mask: mask.as_ref(),
            diagonals,
        };
        // The rows of `v` beyond `keys` are either zeros or hidden by their position.
        if mask.is_some() || weighting.window.is_some() || (weighting.causal && t > 1) {
            repair_product(&mut part, &product)?;
        }
    }
    Ok(())
}

/// An element-wise program, with the arrays that it reads.
#[derive(Default)]
struct Steps {
    program: Program,
    inputs: Vec<Array>,
}

impl Steps {
    fn push(&mut self, instr: Instr, dtype: DType) -> Reg {
        self.program.push(instr, dtype)
    }

    fn read(&mut self, input: Array) -> Reg {
        let step = self.push(Instr::Input(self.inputs.len() as u8), input.dtype());
        self.inputs.push(input);
        step
    }

    /// `x op value`, for an `x` of this type.
    fn with(&mut self, x: Reg, op: Binary, value: Scalar, dtype: DType) -> Reg {
        let value = self.push(Instr::Const(value), dtype);
        self.push(Instr::Binary(op, x, value), op.result(dtype))
    }

    fn store(self, dest: &mut Array) -> Result<()> {
        let region = *dest.layout();
        map_into(dest, &region, &self.program, &self.inputs)
    }
}

/// Where `mask`, if there is one, is true, and the bias is not -∞.
fn allowed(mask: Option<Array>, bias: &Array) -> Result<Array> {
    let mut steps = Steps::default();
    let term = steps.read(bias.clone());
    let by_bias = steps.with(term, Binary::Ne, Scalar::Float(f64::NEG_INFINITY), bias.dtype());
    if let Some(mask) = mask {
        let by_mask = steps.read(mask);
        steps.push(Instr::Binary(Binary::And, by_bias, by_mask), DType::Bool);
    }
    Array::allocate(bias.dims(), DType::Bool, bias.place())?.filled_by(|flags| steps.store(flags))
}

/// Turns products into scores, and puts -∞ where `mask` is false or a key less its query is outside the `diagonals`.
fn adjust_and_hide(
    scores: &mut Array,
    weighting: &Weighting,
    bias: Option<Array>,
    mask: Option<Array>,
    diagonals: [Option<i64>; 2],
) -> Result<()> {
    let (dtype, region, mut steps) = (scores.dtype(), *scores.layout(), Steps::default());
    let mut conditions = Vec::from_iter(mask.map(|mask| steps.read(mask)));
    if diagonals != [None; 2] {
        let [query, key] = [region.rank() - 2, region.rank() - 1].map(|axis| -> Result<Reg> {
            let strides: Dims = (0..region.rank()).map(|other| usize::from(other == axis)).collect();
            let positions = Array::iota(region.dims()[axis], scores.place())?;
            Ok(steps.read(positions.into_view(Layout::new(region.dims(), &strides, 0))))
        });
        let diagonal = steps.push(Instr::Binary(Binary::Sub, key?, query?), DType::I64);
        for (bound, op) in diagonals.into_iter().zip([Binary::Ge, Binary::Le]) {
            conditions.extend(bound.map(|bound| steps.with(diagonal, op, Scalar::Int(bound), DType::I64)));
        }
    }
    let hidden = steps.push(Instr::Const(Scalar::Float(f64::NEG_INFINITY)), dtype);
    let (product, factor) =
        (steps.push(Instr::Dest, dtype), weighting.scale / weighting.soft_cap.unwrap_or(1.0));
    let mut score = steps.with(product, Binary::Mul, Scalar::Float(factor), dtype);
    if let Some(cap) = weighting.soft_cap {
        let level = steps.push(Instr::Unary(Unary::Tanh, score), dtype);
        score = steps.with(level, Binary::Mul, Scalar::Float(cap), dtype);
    }
    if let Some(bias) = bias {
        let (is_narrow, term) = (bias.dtype() != dtype, steps.read(bias));
        let term = if is_narrow { steps.push(Instr::Cast(term), dtype) } else { term };
        score = steps.push(Instr::Binary(Binary::Add, score, term), dtype);
    }
    for seen in conditions {
        score = steps.push(Instr::Select(seen, score, hidden), dtype);
    }
    steps.store(scores)
}

/// Multiplies the weights that are `kept` by `gain`, and the others by zero.
fn thin(weights: &mut Array, kept: Array, gain: f64) -> Result<()> {
    let (dtype, mut steps) = (weights.dtype(), Steps::default());
    let (kept, weight) = (steps.read(kept), steps.push(Instr::Dest, dtype));
    let [yes, no] = [gain, 0.0].map(|factor| steps.with(weight, Binary::Mul, Scalar::Float(factor), dtype));
    steps.push(Instr::Select(kept, yes, no), dtype);
    steps.store(weights)
}
