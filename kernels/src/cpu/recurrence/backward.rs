//! From the gradient of the states to that of the gates.

use super::schedule::{Schedule, Tile};
use super::{address, rows_of};
use crate::cpu::grid::{Grid, transfer};
use crate::cpu::math::tanh;
use crate::cpu::number::Real;
use crate::cpu::prefetch;
use crate::cpu::product::repeated::{PART, Repeated};
use crate::cpu::simd::{Floats, Precision, each_vector, vectorize};
use crate::{Array, Cell, DType, GateGradients, Recurrence, Result, Steps};

pub(crate) fn recur_back(
    out: &mut GateGradients,
    task: &Recurrence<'_>,
    steps: &Steps,
    upstream: &Array,
) -> Result<()> {
    let run = if upstream.dtype() == DType::F64 { run::<f64> } else { run::<f32> };
    run(out, task, steps, upstream)
}

fn run<T: Real>(
    out: &mut GateGradients,
    task: &Recurrence<'_>,
    kept: &Steps,
    upstream: &Array,
) -> Result<()> {
    let sizes @ [steps, batch, hidden] = [kept.gates.dims()[0], upstream.dims()[1], upstream.dims()[2]];
    let (schedule, all_gates) = (Schedule::new(task, sizes), task.cell.gates() * hidden);
    let (relay, _memory) = schedule.relay::<T>(all_gates)?;
    let (upstream, state) = (rows_of(upstream), rows_of(&out.start));
    // SAFETY: the arrays are row-major and have been checked, and the weight's memory is kept to the end.
    let (weight, _memory) = unsafe {
        transfer(state, upstream.at(steps * batch, 0), [task.cell.states() * batch, hidden]);
        Repeated::new::<T>(rows_of(task.weight), [all_gates, hidden], schedule.preparation)?
    };
    let pass = Pass {
        cell: task.cell,
        is_reversed: task.is_reversed,
        sizes,
        weight,
        gates: rows_of(&kept.gates),
        before: rows_of(&kept.before),
        upstream,
        state,
        read: rows_of(&out.read),
        kept: out.kept.as_ref().map(rows_of),
        relay,
    };
    // The last turn has only a product, which completes the gradient of the first state.
    // SAFETY: a tile writes only its own units of its own sequences, and reads others only where the last turn has.
    schedule.run::<T>(steps + 1, &|tile| unsafe { pass.run::<T>(tile) })
}

struct Pass {
    cell: Cell,
    is_reversed: bool,
    sizes: [usize; 3],
    weight: Repeated,
    gates: Grid,
    before: Grid,
    upstream: Grid,
    /// The gradient of each sequence's state, so far.
    state: Grid,
    read: Grid,
    kept: Option<Grid>,
    /// The gradients of the recurrent product, in the schedule's order.
    relay: [Grid; 2],
}

impl Pass {
    unsafe fn run<T: Real>(&self, tile: &Tile<'_>) {
        let Self { sizes: [steps, batch, hidden], gates, before, state, read, kept, .. } = *self;
        let time_of = |turn: usize| if self.is_reversed { turn } else { steps - 1 - turn };
        let (first, width) = (tile.units.start, tile.units.len());
        let [last, next] = [0, 1].map(|ahead| self.relay[(tile.turn + ahead) % 2].at(tile.row, 0));
        let have_run =
            &tile.sequences[..tile.turn.checked_sub(1).map_or(0, |turn| tile.reaching(time_of(turn)))];
        let time = if tile.turn < steps { time_of(tile.turn) } else { 0 };
        let (running, ended) =
            if tile.turn < steps { tile.sequences.split_at(tile.reaching(time)) } else { Default::default() };
        let offsets = || (0..self.cell.gates()).map(|gate| gate * hidden + first);
        // SAFETY: every row and unit lies inside the arrays, and the caller vouches for the tile.
        unsafe {
            self.weight.multiply::<T>(tile.sums, last, have_run.len(), first);
            for row in ended.iter().map(|sequence| time * batch + sequence.at) {
                for grid in [Some(read), kept].into_iter().flatten() {
                    offsets().for_each(|column| address::<T>(grid, row, column).write_bytes(0, width));
                }
            }
            vectorize!(T, |zero| {
                for (rank, sequence) in have_run.iter().enumerate() {
                    let (total, sums) =
                        (address::<T>(state, sequence.at, first), tile.sums.row_start::<T>(rank));
                    each_vector!(zero, width, |at, n| {
                        (zero.load(total.add(at), n) + zero.load(sums.add(at), n)).store(total.add(at), n)
                    });
                }
                for (rank, sequence) in running.iter().enumerate() {
                    if let Some(later) = running.get(rank + 2).filter(|_| hidden > PART) {
                        for column in offsets() {
                            prefetch::run(address::<T>(gates, time * batch + later.at, column), width);
                            prefetch::run(address::<T>(read, time * batch + later.at, column), width);
                        }
                    }
                    let row = time * batch + sequence.at;
                    let step = Step::<T> {
                        hidden,
                        gates: address(gates, row, first),
                        before: [address(before, row, first), address(before, steps * batch + row, first)],
                        upstream: address(self.upstream, row, first),
                        state: [
                            address(state, sequence.at, first),
                            address(state, batch + sequence.at, first),
                        ],
                        read: address(read, row, first),
                        kept: address(kept.unwrap_or(read), row, first),
                        relay: address(next, rank, first),
                    };
                    match self.cell {
                        Cell::Lstm => each_vector!(zero, width, |at, n| step.lstm(zero, at, n)),
                        Cell::Gru => each_vector!(zero, width, |at, n| step.gru(zero, at, n)),
                    }
                }
            })
        }
    }
}

/// Where one sequence's step reads and writes, from the tile's first unit on. Each method takes `n` units from `at`.
struct Step<T> {
    hidden: usize,
    gates: *mut T,
    before: [*mut T; 2],
    upstream: *mut T,
    state: [*mut T; 2],
    read: *mut T,
    kept: *mut T,
    relay: *mut T,
}

/// A gradient of 0 stays 0, whatever the slope.
#[inline(always)]
fn times<T: Precision, V: Floats<T>>(gradient: V, slope: V) -> V {
    gradient.unless_zero(gradient * slope)
}

impl<T: Precision> Step<T> {
    #[inline(always)]
    unsafe fn gate<V: Floats<T>>(&self, zero: V, gate: usize, at: usize, n: usize) -> V {
        // SAFETY: as for `Pass::run`.
        unsafe { zero.load(self.gates.add(gate * self.hidden + at), n) }
    }

    #[inline(always)]
    unsafe fn store<V: Floats<T>>(&self, gradients: &[V], to: *mut T, at: usize, n: usize) {
        for (gate, gradient) in gradients.iter().enumerate() {
            // SAFETY: as for `Pass::run`.
            unsafe { gradient.store(to.add(gate * self.hidden + at), n) };
        }
    }

    #[inline(always)]
    unsafe fn lstm<V: Floats<T>>(&self, zero: V, at: usize, n: usize) {
        // SAFETY: as for `Pass::run`.
        unsafe {
            let (input, forget) = (self.gate(zero, 0, at, n), self.gate(zero, 1, at, n));
            let (new, output) = (self.gate(zero, 2, at, n), self.gate(zero, 3, at, n));
            let (old, one) = (zero.load(self.before[1].add(at), n), zero.of(1.0));
            let shown = tanh(forget.mul_add(old, input * new));
            let by_hidden = zero.load(self.state[0].add(at), n) + zero.load(self.upstream.add(at), n);
            let by_cell =
                zero.load(self.state[1].add(at), n) + times(by_hidden, output * (one - shown * shown));
            let gradients = [
                times(by_cell, new * input * (one - input)),
                times(by_cell, old * forget * (one - forget)),
                times(by_cell, input * (one - new * new)),
                times(by_hidden, shown * output * (one - output)),
            ];
            self.store(&gradients, self.read, at, n);
            self.store(&gradients, self.relay, at, n);
            zero.store(self.state[0].add(at), n);
            times(by_cell, forget).store(self.state[1].add(at), n);
        }
    }

    #[inline(always)]
    unsafe fn gru<V: Floats<T>>(&self, zero: V, at: usize, n: usize) {
        // SAFETY: as for `Pass::run`.
        unsafe {
            let (reset, update) = (self.gate(zero, 0, at, n), self.gate(zero, 1, at, n));
            let (new, one) = (self.gate(zero, 2, at, n), zero.of(1.0));
            let (old, kept) = (zero.load(self.before[0].add(at), n), zero.load(self.before[1].add(at), n));
            let by_hidden = zero.load(self.state[0].add(at), n) + zero.load(self.upstream.add(at), n);
            let by_new = times(by_hidden, (one - update) * (one - new * new));
            let by_reset = times(by_new, kept * reset * (one - reset));
            let by_update = times(by_hidden, (old - new) * update * (one - update));
            self.store(&[by_reset, by_update, by_new], self.read, at, n);
            let by_product = [by_reset, by_update, times(by_new, reset)];
            self.store(&by_product, self.kept, at, n);
            self.store(&by_product, self.relay, at, n);
            times(by_hidden, update).store(self.state[0].add(at), n);
        }
    }
}
