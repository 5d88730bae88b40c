//! Launches the tensor-core kernels of attention, whose scores never reach memory.

use std::sync::atomic::Ordering;

use super::padding::{aligned, corner, padded};
use crate::cuda::fill::copy;
use crate::cuda::gpu::Gpu;
use crate::cuda::kernel::{File, Kernel};
use crate::plan::cuda::{Argument, Divisor, Grid, Pass, Tiling, Variant, Walk};
use crate::{
    Array, Attention, AttentionGradients, AxisSet, DType, Dims, Layout, Place, Result, Trace, WeightDropout,
    Weighting,
};

/// The kernels count rows and tiles in 32 bits.
const MAX_COUNT: usize = 1 << 29;
/// The flags in a word of a packed mask.
const WORD: usize = 32;

pub(super) fn tiling(task: &Attention<'_>, pass: Pass, sums_bias: bool) -> Result<Option<Tiling>> {
    let gpu = Gpu::at(task.q.place())?;
    let (batch, [t, d]) = split(task.q);
    let [s, e] = split(task.v).1;
    let tiles = batch.iter().product::<usize>().saturating_mul(t.max(s).div_ceil(64));
    if d == 0 || t.max(s).max(tiles) > MAX_COUNT {
        return Ok(None);
    }
    let Weighting { window, soft_cap, dropout, .. } = task.weighting;
    let variant = Variant {
        window: window.is_some(),
        bias: task.bias.is_some(),
        wide_bias: task.bias.is_some_and(|bias| bias.dtype() != task.q.dtype()),
        soft_cap: soft_cap.is_some(),
        dropout: dropout.is_some(),
        sums_bias,
    };
    let (architecture, tf32) = (gpu.context.architecture, gpu.tf32.load(Ordering::Relaxed));
    Ok(Tiling::new(pass, task.q.dtype(), d.max(e), architecture, tf32).map(|tiling| tiling.with(variant)))
}

/// The batch sizes, and the rows and columns.
fn split(array: &Array) -> (&[usize], [usize; 2]) {
    let (batch, &matrix) = array.dims().split_last_chunk().expect("a matrix has two axes");
    (batch, matrix)
}

/// `Matrix` in `tiles.cuh`.
struct Matrix<'a>(&'a Array);

impl Argument for Matrix<'_> {
    fn pack(&self, words: &mut Vec<u64>) {
        let (batch, sizes) = split(self.0);
        self.0.pack(words);
        self.0.layout().strides()[batch.len()].pack(words);
        sizes.pack(words);
    }
}

/// `Sight` in `attention.cuh`.
struct Sight {
    /// Bits, `[.., rows, words]`.
    mask: Option<Array>,
    scores: [usize; 2],
    diagonals: [i64; 2],
    /// `[.., rows, columns]`.
    bias: Option<Array>,
}

impl Sight {
    fn new(task: &Attention<'_>, pass: Pass) -> Result<Self> {
        let (batch, [t, _]) = split(task.q);
        let [s, _] = split(task.k).1;
        let (rank, turned) = (batch.len(), pass == Pass::Keys);
        let order: Dims = (0..rank).chain(if turned { [rank + 1, rank] } else { [rank, rank + 1] }).collect();
        let ordered = |pairs: &Array| pairs.view(pairs.layout().permute(&order));
        let [lowest, highest] = task.weighting.diagonals(t, s);
        Ok(Self {
            mask: task.mask.map(|mask| packed(&ordered(mask))).transpose()?,
            scores: if turned { [s, t] } else { [t, s] },
            diagonals: if turned { [-highest, -lowest] } else { [lowest, highest] },
            bias: task.bias.map(ordered),
        })
    }
}

impl Argument for Sight {
    fn pack(&self, words: &mut Vec<u64>) {
        let with_steps = |pairs: Option<&Array>, words: &mut Vec<u64>| {
            pairs.pack(words);
            pairs.and_then(|pairs| pairs.layout().strides().last_chunk()).unwrap_or(&[0; 2]).pack(words);
        };
        with_steps(self.mask.as_ref(), words);
        self.scores.pack(words);
        self.diagonals.map(i64::cast_unsigned).pack(words);
        with_steps(self.bias.as_ref(), words);
    }
}

/// `Scoring` in `attention_scores.cuh`.
impl Argument for Weighting {
    fn pack(&self, words: &mut Vec<u64>) {
        [self.scale, self.soft_cap.unwrap_or(1.0)].pack(words);
        self.dropout.unwrap_or(WeightDropout::new(0.0, 0)).pack(words);
    }
}

/// The last axis of `flags` as words of bits. An axis that repeats still does, and takes no memory.
fn packed(flags: &Array) -> Result<Array> {
    let (last, mut strides) = (flags.dims().len() - 1, Dims::from(flags.layout().strides()));
    let (len, step, mut dims) = (flags.dims()[last], strides[last], Dims::from(flags.dims()));
    dims[last] = len.div_ceil(WORD);
    let distinct: Dims = (0..=last).map(|axis| if strides[axis] == 0 { 1 } else { dims[axis] }).collect();
    let words = Array::allocate(&distinct, DType::I32, flags.place())?;
    let spread: Dims = (0..=last).map(|axis| words.layout().strides()[axis] * strides[axis].min(1)).collect();

    let mut position = Dims::filled(0, last + 1);
    (strides[last], position[last]) = (WORD * step, WORD);
    let walk = Walk::new(distinct, vec![strides, position]);
    let (kernel, grid) = (File::PackMask.of(DType::Bool), Grid::flat(WORD * walk.count()));
    // SAFETY: the walk follows the layout of `flags`, and has a stop for each of the contiguous `words`.
    unsafe { kernel.launch(flags.place(), grid, &[&words, flags, &walk, &len, &step]) }?;
    Ok(words.into_view(Layout::new(&dims, &spread, 0)))
}

/// The queries, keys and values as the kernels read them.
fn operands(task: &Attention<'_>) -> Result<[Array; 3]> {
    Ok([aligned(task.q, 0)?, aligned(task.k, 0)?, aligned(task.v, 0)?])
}

/// The strides along the batch of the operands that `attention.cuh` lists.
fn strides_of(
    [q, k, v]: &[Array; 3],
    sight: &Sight,
    [upstream, bias_sums]: [Option<&Array>; 2],
) -> Vec<Dims> {
    let batch = split(q).0;
    let arrays = [Some(q), Some(k), Some(v), sight.mask.as_ref(), upstream, sight.bias.as_ref(), bias_sums];
    let strides = arrays.map(|array| {
        let stride =
            |axis| array.filter(|it| it.dims()[axis] > 1).map_or(0, |it| it.layout().strides()[axis]);
        (0..batch.len()).map(stride).collect()
    });
    strides.into_iter().chain([Layout::row_major(batch).strides().into()]).collect()
}

fn allocate_padded(like: &Array) -> Result<Array> {
    Array::allocate(&padded(like.dims(), like.dtype()), like.dtype(), like.place())
}

/// Room for this many of `Denominator` in `denominator.cuh`.
pub(super) fn allocate_denominators(count: usize, place: Place) -> Result<Array> {
    Array::allocate(&[count, 2], DType::F32, place)
}

/// `out` and `denominators` are row-major.
pub(super) fn forward(
    out: &mut Array,
    denominators: Option<&Array>,
    task: &Attention<'_>,
    tiling: Tiling,
) -> Result<()> {
    let (dtype, place) = (out.dtype(), out.place());
    if *padded(out.dims(), dtype) != *out.dims() {
        let wide = allocate_padded(out)?.filled_by(|wide| forward(wide, denominators, task, tiling))?;
        return copy(out, &corner(&wide, out.dims()));
    }
    let (operands, sight) = (operands(task)?, Sight::new(task, Pass::Forward)?);
    let schedule = tiling
        .schedule(Walk::new(split(task.q).0.into(), strides_of(&operands, &sight, [None; 2])), sight.scores);
    let [q, k, v] = operands.each_ref().map(Matrix);
    let attend = |denominators: Option<&Array>, parts: Option<&Array>| {
        let arguments: [&dyn Argument; 10] = [
            &Matrix(out),
            &denominators,
            &parts,
            &q,
            &k,
            &v,
            &sight,
            &schedule,
            &schedule.span,
            &task.weighting,
        ];
        // SAFETY: the schedule follows the layouts of the aligned operands, and the results have room for each split.
        unsafe { Kernel::attention(dtype, tiling).launch(place, schedule.grid, &arguments) }
    };
    let (spans, count, e) = (schedule.grid.splits, out.layout().count(), split(out).1[1]);
    if spans == 1 {
        return attend(denominators, None);
    }
    let (parts, rows) = (Array::allocate(&[spans, count], DType::F32, place)?, count / e);
    let shares = allocate_denominators(spans * rows, place)?;
    attend(Some(&shares), Some(&parts))?;
    let arguments: [&dyn Argument; 7] = [out, &denominators, &parts, &shares, &spans, &rows, &Divisor(e)];
    // SAFETY: all four arrays are contiguous, and have these sizes.
    unsafe { File::AttentionMerge.of(dtype).launch(place, Grid::flat(count), &arguments) }
}

/// The gradients of the operands. There are none for a bias whose gradient would be a sum over the queries.
pub(crate) fn gradients(
    task: &Attention<'_>,
    trace: &Trace,
    upstream: &Array,
    shared: Option<AxisSet>,
) -> Result<Option<AttentionGradients>> {
    let (batch, [t, _]) = split(task.q);
    if shared.is_some_and(|shared| shared.contains(batch.len())) {
        return Ok(None);
    }
    let (dtype, place, operands) = (task.q.dtype(), task.q.place(), operands(task)?);
    let (mixed, upstream) = (aligned(&trace.mixed, 0)?, aligned(upstream, 0)?);
    let tiling = |pass| {
        tiling(task, pass, shared.is_some()).map(|tiling| tiling.expect("only a fused pass leaves a trace"))
    };
    let (by_queries, by_keys) = (tiling(Pass::Queries)?, tiling(Pass::Keys)?);
    let results = [allocate_padded(task.q)?, allocate_padded(task.k)?, allocate_padded(task.v)?];
    let in_turn = shared.map(|shared| by_queries.summed_in_turn(batch, t, shared));
    let bias = in_turn.map(|summed| task.bias_sums(summed)).transpose()?;
    let noted = t.next_multiple_of(by_queries.rows);
    let notes = Array::allocate(&[batch.iter().product(), noted, 2], DType::F32, place)?;

    let [q, k, v] = operands.each_ref().map(Matrix);
    for (tiling, result) in [by_queries, by_keys].into_iter().zip(&results) {
        let sight = Sight::new(task, tiling.pass)?;
        let strides = strides_of(&operands, &sight, [Some(&upstream), bias.as_ref()]);
        let in_turn = in_turn.filter(|_| tiling.pass == Pass::Queries).unwrap_or(AxisSet::EMPTY);
        let [groups, members] = [false, true].map(|of_members| {
            let len = |axis: usize| if in_turn.contains(axis) == of_members { batch[axis] } else { 1 };
            Walk::new((0..batch.len()).map(len).collect(), strides.clone())
        });
        let schedule = tiling.schedule(groups, sight.scores);
        let [by_rows, by_values, mixed, upstream] = [result, &results[2], &mixed, &upstream].map(Matrix);
        #[rustfmt::skip]
        let arguments: [&dyn Argument; 15] = [
            &by_rows, &by_values, &notes, &noted, &trace.denominators, &mixed, &upstream, &q, &k, &v,
            &sight, &schedule, &task.weighting, &bias.as_ref(), &members,
        ];
        // SAFETY: the schedule follows the layouts of the aligned operands, and the other arrays are row-major.
        unsafe { Kernel::attention(dtype, tiling).launch(place, schedule.grid, &arguments) }?;
    }
    let trimmed = |wide: &Array, like: &Array| {
        if wide.dims() == like.dims() { Ok(wide.clone()) } else { corner(wide, like.dims()).copy() }
    };
    let operands =
        [trimmed(&results[0], task.q)?, trimmed(&results[1], task.k)?, trimmed(&results[2], task.v)?];
    Ok(Some(AttentionGradients { operands, bias }))
}
