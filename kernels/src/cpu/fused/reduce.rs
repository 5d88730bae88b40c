//! A program that ends in a reduction.
//!
//! Each tile of the result folds its share of the positions in chunks of a fixed size, and the chunks' totals
//! are then reduced in their turn. That bounds the rounding error of a long sum, and makes work to share out
//! whose order does not depend on the number of threads.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use super::compile::{Code, Outcome};
use super::fold::{self, Terms};
use super::machine::Machine;
use super::narrow_fold::{self, NarrowFold};
use super::tiling;
use crate::cpu::grid::{Grid, transfer};
use crate::cpu::number::{Number, held, with_held};
use crate::cpu::parallel::split;
use crate::cpu::prefetch::Streams;
use crate::cpu::walk::{Tile, Walk, origin};
use crate::plan::{merge_axes, sort_axes};
use crate::pool::Scratch;
use crate::{
    Array, AxisSet, Binary, Custom, DType, Dims, Instr, Place, Program, Reduce, Result, Scalar, Unary,
};

/// A reduction of this many elements has chunks enough to share even if its tiles are [`LONG`].
const LARGE: usize = 1 << 19;
/// How many times as long a tile is when no step needs a buffer, and the fold is the only pass.
const LONG: usize = 2;
/// Tiles per chunk.
const CHUNK: usize = 8;
/// The fewest rows per tile when folding in place.
const ROWS: usize = 8;
/// A reduced axis shorter than this is not worth folding across the lanes of a vector.
const NARROW: usize = 16;
/// This many rows fill a tile by themselves, so that [`Walk::cut`] looks for no other axis.
const MANY: usize = 64;

pub(crate) fn map_reduce(
    out: &mut Array,
    program: &Program,
    inputs: &[Array],
    dims: &[usize],
    reduce: Reduce,
    over: AxisSet,
) -> Result<()> {
    if super::small::map_reduce(out, program.steps(), inputs, dims, reduce, over) {
        return Ok(());
    }
    let (strides, compacted) = (over.strides_without(dims), tiling::compacted(inputs, dims)?);
    let inputs = compacted.as_deref().unwrap_or(inputs);
    let walk = || Walk::new(dims, &strides, inputs);
    let count = (reduce == Reduce::Mean).then(|| over.iter().map(|axis| dims[axis] as f64).product::<f64>());
    let are_finite = run(out, program.steps(), program.functions(), inputs, walk(), reduce, count)?;
    let Some(count) = count.filter(|_| !are_finite) else { return Ok(()) };

    // A sum can overflow though its mean fits. That of terms which are scaled down by their count cannot.
    let (scale, dtype, mut steps) = (Reduce::mean_scale(count), out.dtype(), program.steps().to_vec());
    let term = steps.len() as u8 - 1;
    steps.extend([
        (Instr::Const(Scalar::Float(scale)), dtype),
        (Instr::Binary(Binary::Mul, term, term + 1), dtype),
    ]);
    let mut means = Array::allocate(out.dims(), dtype, Place::Cpu)?;
    run(&mut means, &steps, program.functions(), inputs, walk(), reduce, Some(count * scale))?;
    replace_non_finite(out, means)
}

fn replace_non_finite(out: &mut Array, others: Array) -> Result<()> {
    let (mut program, dtype, region) = (Program::default(), out.dtype(), *out.layout());
    let (own, other) = (program.push(Instr::Dest, dtype), program.push(Instr::Input(0), dtype));
    let is_finite = program.push(Instr::Unary(Unary::IsFinite, own), DType::Bool);
    program.push(Instr::Select(is_finite, own, other), dtype);
    super::map_into(out, &region, &program, &[others])
}

/// Cuts the walk into tiles, with the axes that the output keeps first, and returns how many of those there are.
///
/// A `bare` input needs no buffers. If its rows are short or are to be added up, it is folded where it lies,
/// several rows at a time; the second result says so. If the terms come `straight` from inputs, tiles may
/// be long.
fn arrange(walk: &mut Walk, bare: bool, straight: bool, dtype: DType, block: usize) -> (usize, bool) {
    // The inputs, being larger, choose the order.
    walk.strides.rotate_left(1);
    sort_axes(&mut walk.dims, &mut walk.strides);
    walk.strides.rotate_right(1);
    merge_axes(&mut walk.dims, &mut walk.strides);
    let rank = walk.dims.len();
    // Many short rows of `f32`, each with a total of its own, have a loop that takes them as they lie.
    let flat = |of: &Dims| of[rank - 2..] == [walk.dims[rank - 1], 1];
    let short = dtype == DType::F32
        && matches!(walk.dims[..], [.., rows, columns] if rows >= MANY && columns <= fold::SHORT)
        && matches!(walk.strides[0][..], [.., row, 0] if row != 0)
        && walk.strides[1..].iter().all(|of| flat(of) || matches!(of[..], [.., 0, 0 | 1]));
    let batched = short && bare && flat(&walk.strides[1]);
    if let (false, Some(0), Some(..NARROW)) = (short, walk.strides[0].last(), walk.dims.last())
        && let Some(long) =
            (0..rank).rfind(|&axis| walk.strides[0][axis] != 0 && walk.dims[axis] >= NARROW / 2)
    {
        walk.permute(&(0..rank).filter(|&axis| axis != long).chain([long]).collect::<Dims>());
    }
    let long = straight
        && walk.dims.iter().product::<usize>() >= LARGE
        && walk.strides[0].last() == Some(&0)
        && walk.strides[1..].iter().all(|of| of.last() == Some(&1) && !of.contains(&0));
    walk.cut(match (batched, long) {
        (true, _) => block / 2 * walk.dims[rank - 1],
        (_, true) => LONG * block,
        _ => block,
    });
    let [row, column] = walk.axes;
    let in_place = batched
        || bare && walk.strides[1][column] == 1 && walk.strides[0][column] != 0 && walk.strides[0][row] == 0;
    if in_place {
        walk.tile[row] = walk.tile[row].max(ROWS).min(walk.dims[row]);
    }
    let mut order: Dims = (0..walk.dims.len()).filter(|&axis| walk.strides[0][axis] != 0).collect();
    let kept = order.len();
    order.extend((0..walk.dims.len()).filter(|&axis| walk.strides[0][axis] == 0));
    walk.permute(&order);
    walk.tile = order.iter().map(|&axis| walk.tile[axis]).collect();
    walk.axes = walk.axes.map(|old| order.iter().take_while(|&&axis| axis != old).count());
    (kept, in_place)
}

/// Returns `false` if it divided a total that was not finite.
fn run(
    out: &mut Array,
    steps: &[(Instr, DType)],
    functions: &[Custom],
    inputs: &[Array],
    mut walk: Walk,
    reduce: Reduce,
    divisor: Option<f64>,
) -> Result<bool> {
    let bare = matches!(steps, &[(Instr::Input(0), dtype)] if dtype == held(dtype));
    let result = Outcome::of(steps, Some(reduce));
    let straight = result
        .steps
        .iter()
        .all(|&step| matches!(steps[usize::from(step)], (Instr::Input(_), dtype) if dtype == held(dtype)));
    let narrow = narrow_fold::choose(steps, result, reduce);
    let (kept, in_place) =
        arrange(&mut walk, bare, straight || narrow.is_some(), held(out.dtype()), tiling::block(steps));
    let column = walk.axes[1];
    let narrow = narrow.filter(|_| {
        (column >= kept || walk.axes[0] >= kept) && walk.strides[1][column] == 1 && walk.tile[column] >= 64
    });
    if narrow.is_some() {
        let row = walk.axes[0];
        walk.tile[row] = walk.tile[row].max(if row < kept { 1 } else { ROWS }).min(walk.dims[row]);
    }
    let in_place = in_place || narrow.is_some();
    let mut code = Code::new(if in_place { 0 } else { walk.tile_len() });
    code.compile(steps, &walk, &[result]);
    let (outer, inner) = (walk.tiles(0..kept), walk.tiles(kept..walk.dims.len()));
    let (chunks, count) = (inner.div_ceil(CHUNK), out.layout().count());
    let wide = held(out.dtype());
    let partial = (chunks > 1).then(|| Array::allocate(&[chunks, count], wide, Place::Cpu)).transpose()?;
    let to = origin(partial.as_ref().unwrap_or(out));
    let keeps = walk.axes.map(|axis| axis < kept);
    let folder = Folder {
        code: &code,
        in_place: in_place.then(|| origin(&inputs[0])),
        narrow,
        reduce,
        keeps,
        divisor: divisor.filter(|_| chunks == 1),
        are_finite: true.into(),
    };
    let fold_chunk =
        with_held!(wide, T => fold_chunk::<T> as unsafe fn(&_, &mut Machine<'_>, Tile<'_>, _, _, &_) -> _);
    split(outer * chunks, walk.dims.iter().product::<usize>().saturating_mul(code.cost), |units| {
        let mut machine = Machine::new(&code, functions, inputs, to)?;
        machine.read_ahead(&walk, 1, true);
        let totals = Scratch::of::<u64>(walk.tile[..kept].iter().product())?;
        units.into_iter().try_for_each(|unit| {
            let (chunk, tile) = if chunks == 1 { (0, unit) } else { (unit / outer, unit % outer) };
            let (first, tiles) = (walk.seek(tile * inner + chunk * CHUNK), CHUNK.min(inner - chunk * CHUNK));
            // SAFETY: the tiles lie inside every operand, and no other unit has this chunk of this output tile.
            unsafe { fold_chunk(&folder, &mut machine, first, tiles, to.skip(chunk * count), &totals) }
        })
    })?;
    let Some(partial) = partial else { return Ok(folder.are_finite.into_inner()) };
    let partial = [partial];
    let walk = Walk::new(&[chunks, count], &[0, 1], &partial);
    run(out, &[(Instr::Input(0), wide)], &[], &partial, walk, reduce, divisor)
}

struct Folder<'a> {
    code: &'a Code,
    /// The input, if it is folded where it lies.
    in_place: Option<Grid>,
    /// What folds its rows, if they need converting.
    narrow: Option<NarrowFold>,
    reduce: Reduce,
    /// Whether the output keeps a tile's rows, and its columns.
    keeps: [bool; 2],
    divisor: Option<f64>,
    /// Whether all the totals that have been divided are finite.
    are_finite: AtomicBool,
}

/// Folds `tiles` tiles that share one tile of the output, whose first element is `to`.
///
/// # Safety
///
/// As for [`Machine::store`]; `totals` must hold the output's tile as `T`.
unsafe fn fold_chunk<T: Number>(
    folder: &Folder<'_>,
    machine: &mut Machine<'_>,
    mut tile: Tile<'_>,
    tiles: usize,
    to: Grid,
    totals: &Scratch,
) -> Result<()> {
    let Outcome { steps, pairing, .. } = folder.code.result;
    let fold = fold::choose::<T>(folder.reduce, pairing, !folder.keeps[1]);
    let identity = T::from_scalar(folder.reduce.identity(held(to.dtype)));
    let (to, whole) = (tile.grid(0, to), tile.size());
    let kept = [0, 1].map(|side| if folder.keeps[side] { whole[side] } else { 1 });
    // SAFETY: the caller vouches for the tiles and the totals, and the terms are the machine's own values.
    unsafe {
        let totals = std::slice::from_raw_parts_mut(totals.start::<T>(), kept[0] * kept[1]);
        totals.fill(identity);
        for _ in 0..tiles {
            let [rows, columns] = tile.size();
            if let Some((fold, input)) = folder.narrow.zip(folder.in_place) {
                fold(totals.as_mut_ptr().cast(), tile.grid(1, input), [rows, columns], folder.keeps);
                tile.advance();
                continue;
            }
            // If rows and columns share a fate, the tile is one long row.
            let size = if folder.keeps[0] == folder.keeps[1] { [1, rows * columns] } else { [rows, columns] };
            let (operands, ahead) = match folder.in_place {
                Some(input) => ([tile.grid(1, input); 2], Streams::NONE),
                None => {
                    machine.run(&tile, &[])?;
                    (steps.map(|step| machine.grid(step, columns)), machine.ahead(1, 0))
                }
            };
            fold(totals.as_mut_ptr(), &Terms { operands, size, identity, ahead });
            tile.advance();
        }
        if let Some(divisor) = folder.divisor {
            totals.iter_mut().for_each(|total| *total = total.over(T::of(divisor)));
            if totals.iter().fold(false, |found, &total| found | total.minus(total).is_nan()) {
                folder.are_finite.store(false, Relaxed);
            }
        }
        transfer(to, Grid { dtype: held(to.dtype), ..Grid::dense(totals.as_mut_ptr(), kept[1]) }, kept);
    }
    Ok(())
}
