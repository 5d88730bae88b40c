//! Chooses a loop and a buffer for each step of a program.

use arrayvec::ArrayVec;

use super::activation::Framed;
use super::fold::Pairing;
use super::forms::{Frame, Loop, Routine};
use super::loops;
use crate::cpu::number::held;
use crate::cpu::simd::MAX_LANES;
use crate::cpu::walk::Walk;
use crate::{Binary, DType, Instr, MAX_STEPS, Reg, Scalar, Unary};

/// The most steps that are run: those of a program, and the two that scale a mean's terms.
pub(super) const ROOM: usize = MAX_STEPS + 2;

/// A guess at the work of a function that is not built in.
const CUSTOM_COST: u8 = 25;

/// What computes a step's value.
#[derive(Clone, Copy)]
pub(super) enum Action {
    /// Nothing: the value is unused, or is computed as part of the step that uses it.
    Skip,
    /// Reads this operand of the walk.
    Load(u8),
    Const(Scalar),
    /// Runs a loop over these values; one that takes fewer than three repeats the last. Only an activation has a frame.
    Run(Loop, [Reg; 3], Frame<Reg>),
    /// Calls this one of the program's functions.
    Call(u8, [Reg; 2]),
    /// Casts a value of the given wide type.
    Cast(Reg, DType),
}

impl Action {
    fn computes(&self) -> bool {
        matches!(self, Self::Run(..) | Self::Call(..) | Self::Cast(..))
    }
}

#[derive(Clone, Copy)]
pub(super) struct Op {
    pub(super) action: Action,
    pub(super) dtype: DType,
    /// Where the value goes, in bytes from the start of the working memory.
    pub(super) buffer: u32,
    /// The work per element.
    pub(super) cost: u8,
    /// How many reads of the value remain; used only while compiling.
    uses: u16,
    /// How often the program's steps name the value.
    readers: u16,
    /// Whether it differs within a tile. If not, it is computed for one vector only.
    varies: bool,
    /// How many steps back the nearest function of one element is, among those that the value comes from.
    from_unary: u8,
}

/// The values that running a program leaves for one result.
#[derive(Clone, Copy)]
pub(super) struct Outcome {
    /// The two operands of the pairing, or the result's own step twice.
    pub(super) steps: [Reg; 2],
    /// What is left for a sum to do as it reads them.
    pub(super) pairing: Option<Pairing>,
}

impl Outcome {
    /// For the last step. A pairing is left only if that is to be `summed`.
    pub(super) fn of(steps: &[(Instr, DType)], summed: bool) -> Self {
        let last = (steps.len() - 1) as Reg;
        if let (true, (Instr::Binary(Binary::MulUnlessZero, a, b), dtype)) =
            (summed, steps[usize::from(last)])
            && held(dtype) == DType::F32
        {
            return Self { steps: [a, b], pairing: Some(Pairing::ProductUnlessZero) };
        }
        let Some([a, b]) = factors(steps, last).filter(|_| summed) else {
            return Self { steps: [last; 2], pairing: None };
        };
        match steps[usize::from(a)] {
            (Instr::Binary(Binary::Sub, x, y), DType::F32) if a == b => {
                Self { steps: [x, y], pairing: Some(Pairing::SquaredGap) }
            }
            _ => Self { steps: [a, b], pairing: Some(Pairing::Product) },
        }
    }
}

/// A program, ready to run on tiles of a given size. There is one [`Op`] per step.
pub(super) struct Code {
    pub(super) ops: ArrayVec<Op, ROOM>,
    /// The first result.
    pub(super) result: Outcome,
    /// The working memory needed. Its first buffer is spare, for casts that take two stages.
    pub(super) bytes: usize,
    /// The work per element.
    pub(super) cost: usize,
    /// The part of that which loops do.
    pub(super) loop_cost: usize,
    /// How many steps compute anything. Each is a pass over the tile.
    pub(super) passes: usize,
    /// Elements per buffer.
    len: usize,
}

impl Code {
    #[inline]
    pub(super) fn new(tile_len: usize) -> Self {
        let len = tile_len.next_multiple_of(MAX_LANES);
        Self {
            ops: ArrayVec::new(),
            result: Outcome { steps: [0; 2], pairing: None },
            bytes: len * size_of::<i32>(),
            cost: 1,
            loop_cost: 0,
            passes: 0,
            len,
        }
    }

    /// Computes only the steps that `results` need.
    pub(super) fn compile(&mut self, steps: &[(Instr, DType)], walk: &Walk, results: &[Outcome]) {
        for &(instr, dtype) in steps {
            let (mut varies, operands) = match instr {
                Instr::Dest => (true, &[][..]),
                Instr::Input(input) => (walk.varies(usize::from(input) + 1), &[][..]),
                Instr::Const(_) => (false, &[][..]),
                Instr::Unary(_, a) | Instr::Cast(a) => (false, &[a][..]),
                Instr::Binary(_, a, b) | Instr::Call(_, a, b) => (false, &[a, b][..]),
                Instr::Select(mask, a, b) => (false, &[mask, a, b][..]),
            };
            let mut from_unary = if matches!(instr, Instr::Unary(..)) { 0 } else { u8::MAX };
            for &operand in operands {
                let operand = &mut self.ops[usize::from(operand)];
                operand.readers += 1;
                varies |= operand.varies;
                from_unary = from_unary.min(operand.from_unary.saturating_add(1));
            }
            self.ops.push(Op {
                action: Action::Skip,
                dtype,
                buffer: 0,
                cost: 0,
                uses: 0,
                readers: 0,
                varies,
                from_unary,
            });
        }
        self.result = results[0];
        for step in results.iter().flat_map(|result| result.steps) {
            self.read(&[step]);
            self.ops[usize::from(step)].readers += 1;
        }
        // Backwards, so that a step is chosen only once something is known to read it.
        for at in (0..steps.len()).rev() {
            if self.ops[at].uses > 0 {
                self.ops[at].action = self.choose(steps, at);
            }
        }
        self.passes = self.ops.iter().filter(|op| op.action.computes()).count();
        self.assign_buffers();
    }

    fn read(&mut self, values: &[Reg]) {
        values.iter().for_each(|&value| self.ops[usize::from(value)].uses += 1);
    }

    fn choose(&mut self, steps: &[(Instr, DType)], at: usize) -> Action {
        let wide = |value: Reg| held(steps[usize::from(value)].1);
        // Taking in a step that others read, or that is computed for one vector only, would add work.
        let spare = |step: Reg| matches!(self.ops[usize::from(step)], Op { readers: 1, varies: true, .. });
        if self.ops[at].from_unary <= 2
            && let Some(Framed { op, x, frame }) = Framed::ending(steps, at as Reg, spare)
        {
            let mut routine = loops::unary(op, wide(x));
            routine.cost += u8::from(frame != [None; 4]);
            return self.run(at, routine, [x; 3], frame);
        }
        let (routine, arguments) = match steps[at].0 {
            Instr::Dest => return Action::Load(0),
            Instr::Input(input) => {
                self.cost += 1;
                return Action::Load(input + 1);
            }
            Instr::Const(value) => return Action::Const(value),
            Instr::Cast(a) => {
                self.read(&[a]);
                self.cost += 4;
                return Action::Cast(a, wide(a));
            }
            Instr::Call(function, a, b) => {
                self.read(&[a, b]);
                self.spend(at, CUSTOM_COST);
                return Action::Call(function, [a, b]);
            }
            Instr::Unary(op, a) => (loops::unary(op, wide(a)), [a; 3]),
            Instr::Binary(op, a, b) => {
                let product =
                    |product, other| Some((factors(steps, product).filter(|_| op == Binary::Add)?, other));
                match product(a, b).or_else(|| product(b, a)) {
                    Some(([x, y], addend)) => (loops::mul_add(wide(a)), [x, y, addend]),
                    None if matches!(op, Binary::Gt | Binary::Ge) => (loops::binary(op, wide(a)), [b, a, a]),
                    None => (loops::binary(op, wide(a)), [a, b, b]),
                }
            }
            Instr::Select(mask, a, b) => (loops::select(wide(a)), [mask, a, b]),
        };
        self.run(at, routine, arguments, [None; 4])
    }

    fn spend(&mut self, at: usize, cost: u8) {
        self.cost += usize::from(cost);
        self.loop_cost += usize::from(cost);
        self.ops[at].cost = cost;
    }

    fn run(&mut self, at: usize, routine: Routine, arguments: [Reg; 3], frame: Frame<Reg>) -> Action {
        self.spend(at, routine.cost);
        self.read(&arguments);
        frame.into_iter().flatten().for_each(|part| self.read(&[part]));
        Action::Run(routine.run, arguments, frame)
    }

    /// Gives each computed value a buffer that no live value has. Loads and constants keep theirs throughout,
    /// so that they can outlast a tile.
    fn assign_buffers(&mut self) {
        let mut free = ArrayVec::<(u32, usize), ROOM>::new();
        for at in 0..self.ops.len() {
            let Op { action, dtype, .. } = self.ops[at];
            let size = held(dtype).size();
            let frame = if let Action::Run(.., frame) = action { frame } else { [None; 4] };
            let (len, arguments) = match &action {
                Action::Skip => continue,
                Action::Const(_) => (MAX_LANES, &[][..]),
                Action::Load(_) => (self.len, &[][..]),
                Action::Run(_, arguments, _) => (self.len, &arguments[..]),
                Action::Call(_, arguments) => (self.len, &arguments[..]),
                Action::Cast(argument, _) => (self.len, std::slice::from_ref(argument)),
            };
            self.ops[at].buffer =
                match free.iter().rposition(|buffer| buffer.1 == size && !arguments.is_empty()) {
                    Some(found) => free.swap_remove(found).0,
                    None => {
                        let start = self.bytes;
                        self.bytes += (len * size).next_multiple_of(64);
                        start as u32
                    }
                };
            for &argument in arguments.iter().chain(frame.iter().flatten()) {
                let op = &mut self.ops[usize::from(argument)];
                op.uses -= 1;
                if op.uses == 0 && op.action.computes() {
                    free.push((op.buffer, held(op.dtype).size()));
                }
            }
        }
    }
}

/// The factors of a step that is a floating-point product.
fn factors(steps: &[(Instr, DType)], value: Reg) -> Option<[Reg; 2]> {
    match steps[usize::from(value)] {
        (Instr::Binary(Binary::Mul, a, b), dtype) if dtype.is_float() => Some([a, b]),
        (Instr::Unary(Unary::Square, a), dtype) if dtype.is_float() => Some([a, a]),
        _ => None,
    }
}
