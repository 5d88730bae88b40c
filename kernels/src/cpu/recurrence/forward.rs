//! From the projected inputs to the states.

use super::schedule::{Schedule, Tile};
use super::{address, rows_of};
use crate::cpu::grid::{Grid, transfer};
use crate::cpu::math::{sigmoid, tanh};
use crate::cpu::number::Real;
use crate::cpu::prefetch;
use crate::cpu::product::repeated::{PART, Repeated};
use crate::cpu::simd::{Floats, Precision, each_group, vectorize};
use crate::{Array, Cell, DType, Recurrence, Result};

pub(crate) fn recur(
    out: &mut Array,
    task: &Recurrence<'_>,
    gates: &mut Array,
    biases: [&Array; 2],
    start: &Array,
    before: Option<&mut Array>,
) -> Result<()> {
    let run = if out.dtype() == DType::F64 { run::<f64> } else { run::<f32> };
    run(out, task, gates, biases, start, before)
}

fn run<T: Real>(
    out: &mut Array,
    task: &Recurrence<'_>,
    gates: &mut Array,
    biases: [&Array; 2],
    start: &Array,
    before: Option<&mut Array>,
) -> Result<()> {
    let sizes @ [steps, batch, hidden] = [gates.dims()[0], gates.dims()[1], start.dims()[2]];
    let schedule = Schedule::new(task, sizes);
    let (relay, _memory) = schedule.relay::<T>(hidden)?;
    let (out, start) = (rows_of(out), rows_of(start));
    let state = out.at(steps * batch, 0);
    // SAFETY: the arrays are row-major and have been checked, and the memory of each weight is kept to the end.
    let (weights, _memory): (Vec<_>, Vec<_>) = unsafe {
        transfer(state, start, [task.cell.states() * batch, hidden]);
        // A sequence may take its first step in any turn.
        for (row, sequence) in schedule.sequences.iter().enumerate() {
            for rows in relay {
                rows.row_start::<T>(row).copy_from_nonoverlapping(start.row_start(sequence.at), hidden);
            }
        }
        let weight = |gate: usize| rows_of(task.weight).at(gate * hidden, 0).transposed();
        let prepared = |gate| Repeated::new::<T>(weight(gate), [hidden; 2], schedule.preparation);
        (0..task.cell.gates()).map(prepared).collect::<Result<_>>()?
    };
    let pass = Pass {
        cell: task.cell,
        is_reversed: task.is_reversed,
        sizes,
        weights: &weights,
        biases: biases.map(rows_of),
        gates: rows_of(gates),
        before: before.map(|before| rows_of(before)),
        out,
        state,
        relay,
    };
    // SAFETY: a tile writes only its own units of its own sequences, and reads others only where the last turn has.
    schedule.run::<T>(steps, &|tile| unsafe { pass.run::<T>(tile) })
}

struct Pass<'a> {
    cell: Cell,
    is_reversed: bool,
    sizes: [usize; 3],
    /// One for each gate.
    weights: &'a [Repeated],
    biases: [Grid; 2],
    gates: Grid,
    before: Option<Grid>,
    out: Grid,
    state: Grid,
    /// The hidden states, in the schedule's order.
    relay: [Grid; 2],
}

impl Pass<'_> {
    unsafe fn run<T: Real>(&self, tile: &Tile<'_>) {
        let Self { sizes: [steps, batch, hidden], gates, before, out, state, .. } = *self;
        let time = if self.is_reversed { steps - 1 - tile.turn } else { tile.turn };
        let (running, ended) = tile.sequences.split_at(tile.reaching(time));
        let (first, width) = (tile.units.start, tile.units.len());
        let [read, written] = [0, 1].map(|ahead| self.relay[(tile.turn + ahead) % 2].at(tile.row, 0));
        // SAFETY: every row and unit lies inside the arrays, and the caller vouches for the tile.
        unsafe {
            for (gate, weight) in self.weights.iter().enumerate() {
                if hidden > PART {
                    for sequence in running {
                        prefetch::run(
                            address::<T>(gates, time * batch + sequence.at, gate * hidden + first),
                            width,
                        );
                    }
                }
                weight.multiply::<T>(tile.sums.at(0, gate * PART), read, running.len(), first);
            }
            for row in ended.iter().map(|sequence| time * batch + sequence.at) {
                for grid in [Some(out), before].into_iter().flatten() {
                    address::<T>(grid, row, first).write_bytes(0, width);
                }
            }
            vectorize!(T, |zero| for (rank, sequence) in running.iter().enumerate() {
                let row = time * batch + sequence.at;
                let step = Step::<T> {
                    hidden,
                    sums: tile.sums.row_start(rank),
                    gates: address(gates, row, first),
                    biases: [address(self.biases[0], 0, first), address(self.biases[1], 0, first)],
                    state: [address(state, sequence.at, first), address(state, batch + sequence.at, first)],
                    copies: [address(out, row, first), address(written, rank, first)],
                    before: before
                        .map(|grid| [address(grid, row, first), address(grid, steps * batch + row, first)]),
                };
                match self.cell {
                    Cell::Lstm => each_group!(zero, zero.chains(), width, |at, n| step.lstm(zero, at, n)),
                    Cell::Gru => each_group!(zero, zero.chains(), width, |at, n| step.gru(zero, at, n)),
                }
            })
        }
    }
}

/// Where one sequence's step reads and writes, from the tile's first unit on. Each method takes `n` units from `at`.
struct Step<T> {
    hidden: usize,
    sums: *mut T,
    gates: *mut T,
    biases: [*mut T; 2],
    state: [*mut T; 2],
    /// Where else the new hidden state goes.
    copies: [*mut T; 2],
    before: Option<[*mut T; 2]>,
}

impl<T: Precision> Step<T> {
    /// What a gate gets from the input, and what it gets from the state.
    #[inline(always)]
    unsafe fn terms<V: Floats<T>>(&self, zero: V, gate: usize, at: usize, n: usize) -> [V; 2] {
        let own = gate * self.hidden + at;
        // SAFETY: as for `Pass::run`.
        unsafe {
            [
                zero.load(self.gates.add(own), n) + zero.load(self.biases[0].add(own), n),
                zero.load(self.sums.add(gate * PART + at), n) + zero.load(self.biases[1].add(own), n),
            ]
        }
    }

    #[inline(always)]
    unsafe fn sum<V: Floats<T>>(&self, zero: V, gate: usize, at: usize, n: usize) -> V {
        // SAFETY: as for `Pass::run`.
        let [read, kept] = unsafe { self.terms(zero, gate, at, n) };
        read + kept
    }

    /// Stores the new hidden state, and what the backward pass needs, if there is to be one.
    #[inline(always)]
    unsafe fn finish<V: Floats<T>>(&self, next: V, gates: &[V], other: V, at: usize, n: usize) {
        // SAFETY: as for `Pass::run`.
        unsafe {
            if let Some(before) = self.before {
                for (gate, value) in gates.iter().enumerate() {
                    value.store(self.gates.add(gate * self.hidden + at), n);
                }
                next.load(self.state[0].add(at), n).store(before[0].add(at), n);
                other.store(before[1].add(at), n);
            }
            for to in [self.state[0], self.copies[0], self.copies[1]] {
                next.store(to.add(at), n);
            }
        }
    }

    #[inline(always)]
    unsafe fn lstm<V: Floats<T>>(&self, zero: V, at: usize, n: usize) {
        // SAFETY: as for `Pass::run`.
        unsafe {
            let (input, forget) = (sigmoid(self.sum(zero, 0, at, n)), sigmoid(self.sum(zero, 1, at, n)));
            let (new, old) = (tanh(self.sum(zero, 2, at, n)), zero.load(self.state[1].add(at), n));
            let cell = forget.mul_add(old, input * new);
            cell.store(self.state[1].add(at), n);
            let output = sigmoid(self.sum(zero, 3, at, n));
            self.finish(output * tanh(cell), &[input, forget, new, output], old, at, n);
        }
    }

    #[inline(always)]
    unsafe fn gru<V: Floats<T>>(&self, zero: V, at: usize, n: usize) {
        // SAFETY: as for `Pass::run`.
        unsafe {
            let (reset, update) = (sigmoid(self.sum(zero, 0, at, n)), sigmoid(self.sum(zero, 1, at, n)));
            let [read, kept] = self.terms(zero, 2, at, n);
            let (new, old) = (tanh(reset.mul_add(kept, read)), zero.load(self.state[0].add(at), n));
            self.finish(update.mul_add(old - new, new), &[reset, update, new], kept, at, n);
        }
    }
}
