//! Which sequences and hidden units each thread takes.

use std::cmp::Reverse;
use std::ops::Range;

use crate::cpu::grid::Grid;
use crate::cpu::number::Number;
use crate::cpu::parallel::{split, threads_for};
use crate::cpu::product::repeated::{PART, Preparation};
use crate::cpu::simd::MAX_LANES;
use crate::pool::Scratch;
use crate::{Recurrence, Result};

/// The most sequences in a tile.
const HEIGHT: usize = 96;
/// A weight of up to this many bytes stays in each core's second-level cache.
const CACHED_BYTES: usize = 256 << 10;
/// The fewest sequences that are worth a thread of their own, and a weight in panels.
const FEWEST_ROWS: usize = 4;
/// The work of one hidden unit's gates.
const GATE_WORK: usize = 16;

#[derive(Clone, Copy)]
pub(super) struct Sequence {
    /// Its position in the batch.
    pub(super) at: usize,
    pub(super) len: usize,
}

/// Some sequences and some hidden units, in one turn.
pub(super) struct Tile<'a> {
    pub(super) turn: usize,
    /// The longest comes first, so those that take a step are at the front.
    pub(super) sequences: &'a [Sequence],
    /// The first sequence's row in what one turn leaves for the next.
    pub(super) row: usize,
    pub(super) units: Range<usize>,
    /// Working memory, with a [`PART`] for each gate in each row.
    pub(super) sums: Grid,
}

impl Tile<'_> {
    /// How many of the sequences reach this time.
    pub(super) fn reaching(&self, time: usize) -> usize {
        self.sequences.partition_point(|sequence| sequence.len > time)
    }
}

pub(super) struct Schedule {
    pub(super) preparation: Preparation,
    /// Group by group.
    pub(super) sequences: Vec<Sequence>,
    /// Each group goes through all the turns on one thread. If there is only one, the threads share each of its turns.
    groups: Vec<Range<usize>>,
    hidden: usize,
    gates: usize,
    turn_work: usize,
}

impl Schedule {
    pub(super) fn new(task: &Recurrence<'_>, [steps, batch, hidden]: [usize; 3]) -> Self {
        let weights = task.weight.layout().count();
        let preparation = match steps * batch {
            rows if batch >= FEWEST_ROWS && rows > (hidden / 6).min(64) => Preparation::Panels,
            16.. => Preparation::Columns,
            _ => Preparation::None,
        };
        let turn_work = (weights / 8).saturating_mul(batch.max(8)).saturating_add(batch * hidden * GATE_WORK);
        let threads = threads_for(turn_work.saturating_mul(steps));
        // Threads that share a turn wait for each other at its end, but each reads only its part of the weight.
        let is_large = weights * task.weight.dtype().size() > CACHED_BYTES;
        let shares_turns = is_large && hidden.div_ceil(PART) >= threads.min(batch / FEWEST_ROWS);
        let count = match preparation {
            Preparation::Panels if !shares_turns => threads.min(batch / FEWEST_ROWS),
            _ => 1,
        };

        let lengths = task.lengths.and_then(|lengths| lengths.as_slice::<i64>());
        let len = |at: usize| lengths.map_or(steps, |lengths| lengths[at].max(0) as usize);
        let mut sorted = Vec::from_iter((0..batch).map(|at| Sequence { at, len: len(at) }));
        sorted.sort_unstable_by_key(|sequence| (Reverse(sequence.len), sequence.at));
        // They are dealt out in turn, so that the groups have about as many steps.
        let mut sequences = Vec::with_capacity(batch);
        let groups = Vec::from_iter((0..count).map(|group| {
            let start = sequences.len();
            sequences.extend(sorted[group..].iter().step_by(count));
            start..sequences.len()
        }));
        Self { preparation, sequences, groups, hidden, gates: task.cell.gates(), turn_work }
    }

    /// Two matrices with a row for each sequence, and their memory. A turn reads one while it writes the other.
    pub(super) fn relay<T: Number>(&self, width: usize) -> Result<([Grid; 2], Scratch)> {
        // Rows a power of two apart would compete for the same places in the cache.
        let (row, batch) = (width.next_multiple_of(MAX_LANES) + MAX_LANES, self.sequences.len());
        let memory = Scratch::of::<T>(2 * batch * row)?;
        let first = Grid::dense(memory.start::<T>(), row);
        Ok(([first, first.at(batch, 0)], memory))
    }

    /// Calls `task` on every tile of every turn. A sequence's turn is complete before its next one starts.
    pub(super) fn run<T: Number>(&self, turns: usize, task: &(dyn Fn(&Tile<'_>) + Sync)) -> Result<()> {
        let (parts, row) = (self.hidden.div_ceil(PART), self.gates * PART + MAX_LANES);
        let tiles = |turns: Range<usize>, group: &Range<usize>, parts: Range<usize>| {
            let memory = Scratch::of::<T>(HEIGHT.min(group.len()) * row)?;
            let sums = Grid::dense(memory.start::<T>(), row);
            for turn in turns {
                for first in parts.clone().map(|part| part * PART) {
                    for row in group.clone().step_by(HEIGHT) {
                        let sequences = &self.sequences[row..group.end.min(row + HEIGHT)];
                        task(&Tile {
                            turn,
                            sequences,
                            row,
                            units: first..self.hidden.min(first + PART),
                            sums,
                        });
                    }
                }
            }
            Ok(())
        };
        match &self.groups[..] {
            [all] if parts > 1 && threads_for(self.turn_work) > 1 => (0..turns)
                .try_for_each(|turn| split(parts, self.turn_work, |own| tiles(turn..turn + 1, all, own))),
            groups => split(groups.len(), self.turn_work.saturating_mul(turns), |own| {
                groups[own].iter().try_for_each(|group| tiles(0..turns, group, 0..parts))
            }),
        }
    }
}
