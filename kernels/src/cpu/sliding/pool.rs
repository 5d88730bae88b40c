//! Pooling, and its gradients.

use super::cells::Cells;
use super::frame::{Frame, offset, positions};
use super::rows::pool_rows;
use super::stage::{Arrangement, Innermost, Stage};
use super::tables::{Phase, Taps};
use super::tiling::{Part, Tiling};
use crate::cpu::number::{Number, widened};
use crate::cpu::parallel::{split, threads_for};
use crate::ops::Pooling;
use crate::{Array, DType, Reduce, Result, Scalar, Sliding, Window};

/// Pooling is bound by memory, so a part takes long runs of the lanes that are neighbours there.
const LONGEST_RUN: usize = 256;

pub(crate) fn pool(out: &mut Array, x: &Array, window: &Window, pooling: Pooling<'_>) -> Result<()> {
    let (backward, chosen) = match pooling {
        Pooling::Mean => (false, None),
        Pooling::Max(taps) => (false, taps),
        Pooling::MeanGradient => (true, None),
        Pooling::MaxGradient(taps) => (true, Some(taps)),
    };
    let frame = Frame::new([x, out, chosen.unwrap_or(out)], window, None, backward);
    // SAFETY: the frame describes the arrays, and the output is fresh.
    let by_rows = || unsafe { pool_rows(&frame, matches!(pooling, Pooling::Mean)) };
    if let Some(done) = (!backward && chosen.is_none()).then(by_rows).flatten() {
        return done;
    }
    let dtype = if x.dtype().is_float() { widened(x.dtype()) } else { x.dtype() };
    let outside = if let Pooling::Max(_) = pooling { Reduce::Max.identity(dtype) } else { Scalar::Int(0) };
    let bytes = [backward, !backward].map(|side| dtype.size() << usize::from(side && chosen.is_some()));
    let work = frame.work();
    let tiling = Tiling::for_vectors(&frame, bytes, LONGEST_RUN, 4 * threads_for(work) - 3);
    let mut source = Arrangement::of_source(&tiling, 1, Innermost::Lanes);
    if !backward && !frame.reads_padding() {
        source = source.in_place_if_possible(&tiling, &frame.source, dtype);
    }
    let result = Arrangement::of_result(&tiling, 1, Innermost::Lanes).in_place_if_possible(
        &tiling,
        &frame.result,
        dtype,
    );
    let (taps, task) = (Taps::new(&tiling, &source, 1)?, Task { pooling, frame: &frame, tiling: &tiling });

    split(tiling.count(), work, |parts| {
        let (mut from, to) =
            (Stage::new(&source, &frame.source, dtype, 1)?, Stage::new(&result, &frame.result, dtype, 1)?);
        let stage = |_| Stage::new(if backward { &source } else { &result }, &frame.extra, dtype, 1);
        let mut chosen = chosen.map(stage).transpose()?;
        for part in parts.map(|index| tiling.part(index)) {
            // SAFETY: the frame describes the arrays, the cells keep within the stages, and no other part has these
            // positions of the results.
            unsafe {
                for stage in [Some(&mut from), chosen.as_mut().filter(|_| backward)].into_iter().flatten() {
                    stage.pad(&part, outside);
                    stage.load(&part, 0..1);
                }
                let (from_at, to_at) = (from.corner(&part, 0, 0), to.corner(&part, 0, 0));
                let chosen_at = chosen.as_ref().map(|stage| stage.corner(&part, 0, 0));
                for phase in taps.phases(1) {
                    let cells = Cells::new(
                        (&tiling, &part, &phase),
                        (from_at, &source),
                        (to_at, &result),
                        dtype.size(),
                    );
                    match dtype {
                        DType::F32 => task.run::<f32>(cells, &phase, &part, chosen_at),
                        DType::F64 => task.run::<f64>(cells, &phase, &part, chosen_at),
                        DType::I64 => cells.whole_maxima::<i64>(phase.terms),
                        DType::I32 => cells.whole_maxima::<i32>(phase.terms),
                        _ => cells.whole_maxima::<u8>(phase.terms),
                    }
                }
                for stage in [Some(&to), chosen.as_ref().filter(|_| !backward)].into_iter().flatten() {
                    stage.store(&part, 0..1, 0);
                }
            }
        }
        Ok(())
    })
}

/// The pooling of floats.
struct Task<'a> {
    pooling: Pooling<'a>,
    frame: &'a Frame,
    tiling: &'a Tiling,
}

impl Task<'_> {
    /// # Safety
    ///
    /// The cells must be those of this phase of the part, and hold `T`. So must the stage of the `chosen` taps.
    unsafe fn run<T: Number>(&self, cells: Cells, phase: &Phase<'_>, part: &Part, chosen: Option<*mut u8>) {
        let (count, chosen) = (self.frame.taps(), chosen.map(<*mut u8>::cast::<T>));
        // SAFETY: the caller vouches for the memory.
        unsafe {
            match (self.pooling, chosen) {
                (Pooling::Mean, _) => cells.means::<T>(phase.terms, count, !count.is_power_of_two()),
                (Pooling::MaxGradient(_), Some(chosen)) => {
                    cells.sums_of_chosen(phase.terms, phase.taps, chosen)
                }
                (Pooling::MeanGradient, _) => cells.means::<T>(phase.terms, count, false),
                _ => {
                    cells.maxima(phase.terms, chosen);
                    chosen.inspect(|&chosen| self.move_past_padding(cells, part, chosen));
                }
            }
        }
    }

    /// Padding is the first maximum of a window that is all `-inf`. This chooses its first element instead.
    ///
    /// # Safety
    ///
    /// As for [`run`](Self::run).
    unsafe fn move_past_padding<T: Number>(&self, cells: Cells, part: &Part, chosen: *mut T) {
        let (Tiling { reach, lane_axis, .. }, along) = (self.tiling, &self.frame.along);
        let padded = |axis: usize, lane: usize, cell: usize| {
            let Sliding { stride, padding: [before, _], dilation, .. } = along[axis];
            match before
                .saturating_sub((part.tile(axis, *lane_axis, lane) * reach[axis].cells + cell) * stride)
            {
                0 => 0,
                overhang => overhang.div_ceil(dilation),
            }
        };
        for [plane, row, _] in positions([cells.size[0], cells.size[1], 1]) {
            let first = |lane: usize, column: usize| {
                (padded(0, lane, plane) * along[1].size + padded(1, lane, row)) * along[2].size
                    + padded(2, lane, column)
            };
            for column in (0..cells.size[2]).take_while(|&column| first(0, column) > 0) {
                let at = offset([plane, row, column], cells.to_steps);
                // SAFETY: the caller vouches for the stage.
                let taps = unsafe { std::slice::from_raw_parts_mut(chosen.add(at), cells.lanes) };
                // Any other choice than tap 0 is an element, since padding is never greater than what is before it.
                if taps.iter().fold(false, |any, &tap| any | (tap == T::ZERO)) {
                    for (lane, tap) in taps.iter_mut().enumerate().filter(|(_, tap)| **tap == T::ZERO) {
                        *tap = T::of(first(lane, column) as f64);
                    }
                }
            }
        }
    }
}
