//! Runs compiled code on one tile at a time.

use arrayvec::ArrayVec;

use super::compile::{Action, Code};
use super::forms::{Call, Value};
use super::loops;
use super::sequence::{self, Address, MOST_MEMBERS, Port, Repeat, Sequence, Source, TEMPORARY, Task};
use crate::cpu::grid::{Grid, transfer};
use crate::cpu::number::{held, with_held};
use crate::cpu::prefetch::{LINE, Streams};
use crate::cpu::simd::MAX_LANES;
use crate::cpu::streaming_stores::Bypass;
use crate::cpu::walk::{Tile, Walk, origin};
use crate::pool::Scratch;
use crate::{Array, Custom, DType, Element, Error, MAX_INPUTS, Reg, Result, Scalar};

/// Operands of fewer tiles than this are likely to be in cache already.
const STREAMING_TILES: usize = 512;

/// A step's current value.
#[derive(Clone, Copy)]
struct Slot {
    value: Value,
    /// The elements from one row to the next, if the value is loose.
    row: usize,
    /// For a load, the address and length of the tile that its buffer holds a copy of. A broadcast operand
    /// meets the same tile many times over, and is copied once.
    copied: (*mut u8, [u32; 2]),
}

/// One thread's working state.
pub(super) struct Machine<'a> {
    code: &'a Code,
    functions: &'a [Custom],
    /// The first element of the output, then of each input.
    origins: ArrayVec<Grid, { MAX_INPUTS + 1 }>,
    memory: Scratch,
    /// The operands to fetch ahead, each with the distance in elements from one of its tiles to the next.
    streamed: ArrayVec<(usize, usize), { Streams::MOST }>,
    /// Their next tiles. Each loop fetches a share in proportion to its cost, so that memory is never idle.
    next: Streams,
    /// One for each step, after the code's own memory. They are set when the first tile runs.
    slots: &'a mut [Slot],
}

impl<'a> Machine<'a> {
    #[inline(always)]
    pub(super) fn new(code: &'a Code, functions: &'a [Custom], inputs: &[Array], dest: Grid) -> Result<Self> {
        Ok(Self {
            code,
            functions,
            origins: std::iter::once(dest).chain(inputs.iter().map(origin)).collect(),
            memory: Scratch::of::<u8>(code.bytes.next_multiple_of(64) + code.ops.len() * size_of::<Slot>())?,
            streamed: ArrayVec::new(),
            next: Streams::NONE,
            slots: &mut [],
        })
    }

    /// Turns on fetching ahead, if the walk is too long for the caches. `after` is the cost of the loops that the
    /// caller runs on each result. The output is fetched too if `with_output`.
    pub(super) fn read_ahead(&mut self, walk: &Walk, after: usize, with_output: bool) {
        // A lone fold, sequence or costly loop reads so steadily that the processor foresees it.
        let steady = match self.code.passes {
            0 => after > 0,
            1 => after == 0 && (self.code.loop_cost > 2 || !self.code.plan.sequences.is_empty()),
            _ => false,
        };
        if steady || walk.count() < STREAMING_TILES {
            return;
        }
        let streams = |&(operand, _): &(usize, usize)| {
            (with_output || operand > 0) && self.origins.get(operand).is_some_and(|of| of.dtype.size() == 4)
        };
        self.streamed = walk.streams().filter(streams).take(Streams::MOST).collect();
        if !self.streamed.is_empty() {
            self.next.pace = LINE.div_ceil((self.code.loop_cost + after).max(1));
        }
    }

    /// What a loop of this cost over `len` elements should fetch.
    #[inline]
    pub(super) fn ahead(&mut self, cost: usize, len: usize) -> Streams {
        let share = Streams { pace: self.next.pace * cost, ..self.next };
        self.next.offset += share.pace * len / 16;
        share
    }

    /// A buffer as a matrix.
    #[inline]
    fn buffer(&self, offset: u32, dtype: DType, columns: usize) -> Grid {
        let start = self.memory.start::<u8>().wrapping_add(offset as usize);
        Grid { start, dtype, row: columns, column: 1 }
    }

    #[inline]
    fn value(&self, step: Reg) -> Value {
        self.slots[usize::from(step)].value
    }

    /// A step's value on the last tile, which had this many columns.
    #[inline]
    pub(super) fn grid(&self, step: Reg, columns: usize) -> Grid {
        let Value { start, step: stride } = self.value(step);
        let dtype = self.code.ops[usize::from(step)].kept;
        Grid { start: start.cast_mut(), dtype, row: columns * stride, column: stride }
    }

    fn set_constants(&mut self) {
        let slots =
            self.memory.start::<u8>().wrapping_add(self.code.bytes.next_multiple_of(64)).cast::<Slot>();
        for (at, op) in self.code.ops.iter().enumerate() {
            let start = self.buffer(op.buffer, op.kept, 0).start;
            if let Action::Const(value) = op.action {
                // SAFETY: a constant's buffer holds a vector.
                unsafe { constant(start, value, op.dtype) };
            }
            let slot =
                Slot { value: Value { start, step: 0 }, row: 0, copied: (std::ptr::null_mut(), [0; 2]) };
            // SAFETY: the memory has room for each slot.
            unsafe { slots.add(at).write(slot) };
        }
        // SAFETY: they are all written, nothing else uses them, and the memory lasts as long as the machine.
        self.slots = unsafe { std::slice::from_raw_parts_mut(slots, self.code.ops.len()) };
    }

    /// Computes the tile, and writes it to the output.
    ///
    /// # Safety
    ///
    /// As for [`run`](Self::run), and nothing else may be using the output's tile.
    #[inline]
    pub(super) unsafe fn store(&mut self, tile: &Tile<'_>, bypass: Option<&Bypass>) -> Result<()> {
        let (to, size, step) = (tile.grid(0, self.origins[0]), tile.size(), self.code.result.steps[0]);
        // SAFETY: the caller vouches for the tile.
        unsafe {
            self.run(tile, bypass.is_none().then_some((step, to)).as_slice())?;
            self.deliver(step, to, size, bypass);
        }
        Ok(())
    }

    /// Writes a step's value on the last tile to `to`, unless it was computed there.
    ///
    /// # Safety
    ///
    /// `to` must hold a tile of this size, which nothing else is using.
    #[inline]
    pub(super) unsafe fn deliver(&self, step: Reg, to: Grid, size: [usize; 2], bypass: Option<&Bypass>) {
        let result = self.grid(step, size[1]);
        // SAFETY: the caller vouches for the tile, and the value is either in place or in separate memory.
        unsafe {
            match bypass {
                _ if result.start == to.start => {}
                Some(bypass) => bypass.transfer(to, result, size),
                None => transfer(to, result, size),
            }
        }
    }

    /// Goes on from the tile just stored to at most `most` of those in line behind it, and returns how many it stored.
    /// That is none unless the code is one loop that needs no copy, so that only addresses change from tile to tile.
    ///
    /// # Safety
    ///
    /// As for [`store`](Self::store), of each of those tiles.
    pub(super) unsafe fn store_more(&mut self, tile: &Tile<'_>, most: usize) -> Result<usize> {
        let last = self.code.ops[usize::from(self.code.result.steps[0])];
        let (Action::Run(run, arguments, parts), 1) = (last.action, self.code.passes) else {
            return Ok(0);
        };
        let (axis, count) = tile.line();
        let start = |operand: usize| tile.grid(operand, self.origins[operand]).start;
        let leap = |operand: usize| tile.leap(operand, axis) * self.origins[operand].dtype.size();
        if count.min(most) == 0 || self.value(self.code.result.steps[0]).start != start(0) {
            return Ok(0);
        }
        // The three arguments and then the frame, each with the bytes from one tile of it to the next.
        let mut values = [(self.value(arguments[0]), 0); 7];
        for (value, step) in values.iter_mut().zip(arguments.map(Some).into_iter().chain(parts)) {
            let Some(step) = step else { continue };
            value.0 = self.value(step);
            if let Action::Load(operand) = self.code.ops[usize::from(step)].action {
                value.1 = leap(operand.into());
                if value.1 != 0 && value.0.start != start(operand.into()) {
                    return Ok(0);
                }
            }
        }
        let (mut out, out_leap, len) = (start(0), leap(0), tile.size().iter().product());
        let mut ahead = Streams { offset: 0, pace: self.next.pace * usize::from(last.cost), ..self.next };
        let mut leaps_ahead = [0; Streams::MOST];
        for (at, bytes) in leaps_ahead.iter_mut().enumerate() {
            *bytes = self.streamed.get(at).or(self.streamed.last()).map_or(0, |stream| leap(stream.0));
        }
        for _ in 0..count.min(most) {
            out = out.wrapping_add(out_leap);
            values.iter_mut().for_each(|(value, bytes)| value.start = value.start.wrapping_add(*bytes));
            ahead
                .starts
                .iter_mut()
                .zip(leaps_ahead)
                .for_each(|(start, bytes)| *start = start.wrapping_add(bytes));
            let [(x, _), (y, _), (z, _), ..] = values;
            let frame = &std::array::from_fn(|part| parts[part].and(Some(values[3 + part].0)));
            // SAFETY: these tiles have the size of the first, so each value holds as much as it did there.
            if !unsafe { run(&Call { out, arguments: [x, y, z], frame, len, ahead: &ahead }) } {
                return Err(Error::DivisionByZero);
            }
        }
        Ok(count.min(most))
    }

    /// Computes every step on the tile. A step among `targets` is written there, if that is convenient.
    ///
    /// # Safety
    ///
    /// The tile must come from a walk over this machine's operands, of the tile size the code was compiled for.
    /// Each target must hold a tile.
    pub(super) unsafe fn run(&mut self, tile: &Tile<'_>, targets: &[(Reg, Grid)]) -> Result<()> {
        if self.slots.is_empty() {
            self.set_constants();
        }
        let size = tile.size();
        let mut start = std::ptr::null();
        for at in 0..Streams::MOST {
            // Spare streams repeat the last one.
            if let Some(&(operand, leap)) = self.streamed.get(at) {
                start = tile.grid(operand, self.origins[operand]).skip(leap).start.cast_const();
            }
            self.next.starts[at] = start;
        }
        self.next.offset = 0;
        for (at, op) in self.code.ops.iter().enumerate() {
            let buffer = self.buffer(op.buffer, op.kept, size[1]);
            // A value that is the same all over the tile is computed for one vector only.
            let place = |step: usize| match step {
                1 => (self.code.target(at as Reg, targets, size).unwrap_or(buffer), size[0] * size[1]),
                _ => (buffer, MAX_LANES),
            };
            // SAFETY: each value holds a tile of its step's wide type, or a vector of it if it does not vary,
            // and each buffer has room for either. The program's types were checked.
            self.slots[at].value = unsafe {
                match op.action {
                    Action::Skip | Action::Const(_) | Action::Member => continue,
                    Action::Sequence(at) => {
                        self.run_sequence(&self.code.plan.sequences[usize::from(at)], size, targets);
                        continue;
                    }
                    Action::Load(operand) => self.load(at, tile, operand.into(), buffer),
                    Action::Run(run, [a, b, c], parts) => {
                        let arguments = [self.value(a), self.value(b), self.value(c)];
                        let mut step = arguments[0].step | arguments[1].step | arguments[2].step;
                        let mut frame = [None; 4];
                        for (value, part) in frame.iter_mut().zip(parts) {
                            *value = part.map(|part| self.value(part)).inspect(|value| step |= value.step);
                        }
                        let (to, len) = place(step);
                        let ahead = &self.ahead(op.cost.into(), len);
                        if !run(&Call { out: to.start, arguments, frame: &frame, len, ahead }) {
                            return Err(Error::DivisionByZero);
                        }
                        Value { start: to.start, step }
                    }
                    Action::Call(function, arguments) => {
                        let arguments = arguments.map(|argument| self.value(argument));
                        let step = arguments[0].step | arguments[1].step;
                        let (Grid { start, dtype, .. }, len) = place(step);
                        let function = &self.functions[usize::from(function)];
                        match dtype {
                            DType::F32 => {
                                loops::custom(|y, x| function.single(y, x), start.cast(), arguments, len)
                            }
                            _ => loops::custom(|y, x| function.double(y, x), start.cast(), arguments, len),
                        }
                        Value { start, step }
                    }
                    Action::Cast(a, dtype) => {
                        let Value { start, step } = self.value(a);
                        let (to, len) = place(step);
                        let to = Grid { column: 1, ..to };
                        self.cast(to, Grid { start: start.cast_mut(), dtype, ..to }, op.dtype, len);
                        Value { start: to.start, step }
                    }
                }
            };
        }
        Ok(())
    }

    /// Runs a sequence on a tile of this size, and notes where it leaves its values.
    unsafe fn run_sequence(&mut self, sequence: &Sequence, size: [usize; 2], targets: &[(Reg, Grid)]) {
        static ZERO: f64 = 0.0;
        let (code, len) = (self.code, size[0] * size[1]);
        let mut addresses = ArrayVec::<Address, { 8 * MOST_MEMBERS }>::new();
        let mut repeats = ArrayVec::<Repeat, { 3 * MOST_MEMBERS }>::new();
        for (at, &port) in code.plan.ports[sequence.ports.clone()].iter().enumerate() {
            if let Port::Output(step) = port {
                let op = &code.ops[usize::from(step)];
                let to = code.target(step, targets, size).unwrap_or(self.buffer(op.buffer, op.kept, size[1]));
                let slot = &mut self.slots[usize::from(step)];
                (slot.value, slot.row) = (Value { start: to.start, step: 1 }, to.row);
            }
            let address = |step: Reg| {
                let (Slot { value, row, .. }, op) =
                    (self.slots[usize::from(step)], &code.ops[usize::from(step)]);
                let row = if op.is_loose { row } else { size[1] * value.step };
                Address { start: value.start.cast_mut(), moves: usize::MAX, leap: row * op.kept.size() }
            };
            let to = self.memory.start::<u8>().wrapping_add(code.spare + at * TEMPORARY);
            addresses.push(match port {
                Port::Input(step) | Port::Output(step) => address(step),
                Port::Temporary(_) => Address { start: to, moves: 0, leap: 0 },
            });
            match port {
                Port::Temporary(Source::Repeated(step)) => {
                    repeats.push(Repeat { from: address(step), dtype: code.ops[usize::from(step)].kept, to });
                }
                Port::Temporary(Source::Zero) => {
                    let from = Address { start: (&raw const ZERO).cast_mut().cast(), moves: 0, leap: 0 };
                    repeats.push(Repeat { from, dtype: sequence.dtype, to });
                }
                _ => {}
            }
        }
        let mut task = Task {
            micros: &code.plan.micros[sequence.micros.clone()],
            addresses: &mut addresses,
            repeats: &repeats,
            size: if code.by_rows { size } else { [1, len] },
            native: sequence.native.as_deref(),
        };
        // SAFETY: each value holds a tile, or a value for each row if it is repeated, and there is room for the temporaries.
        unsafe {
            if sequence.dtype == DType::F32 {
                sequence::run::<f32>(&mut task)
            } else {
                sequence::run::<f64>(&mut task)
            }
        }
    }

    /// An operand's tile: in place if it is loose, or flat and of its kept type already, and otherwise copied into `buffer`.
    #[inline]
    unsafe fn load(&mut self, at: usize, tile: &Tile<'_>, operand: usize, buffer: Grid) -> Value {
        let (from, size) = (tile.grid(operand, self.origins[operand]), tile.size());
        let (op, varies) = (&self.code.ops[at], !self.code.ops[at].is_one_per_row);
        if op.is_loose || (varies && from.dtype == buffer.dtype && from.is_flat(size)) {
            self.slots[at].row = from.row;
            return Value { start: from.start, step: varies.into() };
        }
        let key = (from.start, [size[0] as u32, size[1] as u32]);
        if std::mem::replace(&mut self.slots[at].copied, key) != key {
            let (from, size) =
                if varies { (from, size) } else { (Grid { row: 0, column: 0, ..from }, [1, MAX_LANES]) };
            // SAFETY: the tile lies inside the operand, and the buffer holds a tile or a vector.
            unsafe { transfer(buffer, from, size) };
        }
        Value { start: buffer.start, step: varies.into() }
    }

    /// Casts `len` adjacent values to `dtype`, and widens them again if that is narrow.
    unsafe fn cast(&self, to: Grid, mut from: Grid, dtype: DType, len: usize) {
        // SAFETY: the spare buffer holds a tile of any narrow type, and is apart from both sides.
        unsafe {
            if dtype != to.dtype {
                let narrow = self.buffer(self.code.spare as u32, dtype, len);
                transfer(narrow, from, [1, len]);
                from = narrow;
            }
            transfer(to, from, [1, len]);
        }
    }
}

/// Writes [`MAX_LANES`] of a constant in its held type, for which there must be room.
#[inline]
pub(super) unsafe fn constant(start: *mut u8, mut value: Scalar, dtype: DType) {
    if dtype == DType::Bool {
        value = bool::from_scalar(value).to_scalar();
    } else if dtype != held(dtype) {
        value = crate::rounding::constant(value, dtype).to_scalar();
    }
    // SAFETY: the caller vouches for the room.
    with_held!(dtype, T => unsafe { start.cast::<[T; MAX_LANES]>().write([T::from_scalar(value); MAX_LANES]) })
}
