//! Chooses a loop and a buffer for each step of a program.

mod buffers;
mod grouping;

use arrayvec::ArrayVec;

use super::activation::Framed;
use super::fold::Pairing;
use super::forms::{Frame, Loop, Routine};
use super::loops;
use super::sequence::Plan;
use crate::cpu::grid::Grid;
use crate::cpu::number::held;
use crate::cpu::simd::MAX_LANES;
use crate::cpu::walk::Walk;
use crate::{Binary, DType, Instr, MAX_STEPS, Reduce, Reg, Scalar, Unary};

/// The most steps that are run: those of a program, and the two that scale a mean's terms.
pub(super) const ROOM: usize = MAX_STEPS + 2;

/// From this many elements on, machine code repays the search for it, and soon the making of it.
const NATIVE: usize = 4096;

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
    /// A light step, which a later [`Sequence`](Self::Sequence) computes.
    Member,
    /// Runs this sequence of the plan, whose last step it is.
    Sequence(u8),
}

impl Action {
    fn computes(&self) -> bool {
        !matches!(self, Self::Skip | Self::Load(_) | Self::Const(_))
    }

    /// The values that it reads, unless it is part of a sequence.
    fn arguments(&self) -> impl Iterator<Item = Reg> {
        let (arguments, frame) = match self {
            Self::Run(_, arguments, frame) => (&arguments[..], &frame[..]),
            Self::Call(_, arguments) => (&arguments[..], &[][..]),
            Self::Cast(argument, _) => (std::slice::from_ref(argument), &[][..]),
            _ => (&[][..], &[][..]),
        };
        arguments.iter().chain(frame.iter().flatten()).copied()
    }
}

#[derive(Clone, Copy)]
pub(crate) struct Op {
    pub(super) action: Action,
    pub(super) dtype: DType,
    /// The type of the value in memory. That is its [`held`] type, unless only sequences and the output touch it.
    pub(super) kept: DType,
    /// Where the value goes, in bytes from the start of the working memory.
    pub(super) buffer: u32,
    /// The work per element.
    pub(super) cost: u8,
    /// Whether anything outside its own sequence reads it.
    pub(super) escapes: bool,
    /// Whether its rows can be any distance apart, because only sequences and the output touch it. A load that is
    /// loose needs no copy.
    pub(super) is_loose: bool,
    /// Whether a sequence reads just one element of it for each row.
    pub(super) is_one_per_row: bool,
    /// Whether some result needs it.
    is_used: bool,
    /// How often the program's steps name the value.
    readers: u16,
    /// The step at which it is last read.
    last_read: u8,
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
    /// Whether a fold reads them. If not, they are stored.
    is_folded: bool,
}

impl Outcome {
    /// For the last step, which `fold` may reduce.
    pub(super) fn of(steps: &[(Instr, DType)], fold: Option<Reduce>) -> Self {
        let (last, is_folded) = ((steps.len() - 1) as Reg, fold.is_some());
        let summed = matches!(fold, Some(Reduce::Sum | Reduce::Mean));
        if let (true, (Instr::Binary(Binary::MulUnlessZero, a, b), dtype)) =
            (summed, steps[usize::from(last)])
            && held(dtype) == DType::F32
        {
            return Self { steps: [a, b], pairing: Some(Pairing::ProductUnlessZero), is_folded };
        }
        let Some([a, b]) = factors(steps, last).filter(|_| summed) else {
            return Self { steps: [last; 2], pairing: None, is_folded };
        };
        match steps[usize::from(a)] {
            (Instr::Binary(Binary::Sub, x, y), dtype) if a == b && held(dtype) == DType::F32 => {
                Self { steps: [x, y], pairing: Some(Pairing::SquaredGap), is_folded }
            }
            _ => Self { steps: [a, b], pairing: Some(Pairing::Product), is_folded },
        }
    }
}

/// A program, ready to run on tiles of a given size. There is one [`Op`] per step.
pub(super) struct Code {
    pub(super) ops: ArrayVec<Op, ROOM>,
    /// The first result.
    pub(super) result: Outcome,
    pub(super) plan: Plan,
    /// Whether sequences take a tile row by row, and not as one run.
    pub(super) by_rows: bool,
    /// The working memory needed.
    pub(super) bytes: usize,
    /// Where in that the sequences' temporaries start. A cast that takes two stages has the same room.
    pub(super) spare: usize,
    /// The work per element.
    pub(super) cost: usize,
    /// The part of that which loops do. Sequences do not count.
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
            result: Outcome { steps: [0; 2], pairing: None, is_folded: false },
            plan: Plan::default(),
            by_rows: false,
            bytes: 0,
            spare: 0,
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
                kept: held(dtype),
                buffer: 0,
                cost: 0,
                escapes: false,
                is_loose: false,
                is_one_per_row: !varies,
                is_used: false,
                readers: 0,
                last_read: 0,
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
            if self.ops[at].is_used {
                self.ops[at].action = self.choose(steps, at);
            }
        }
        if let [(Instr::Input(_), half @ (DType::F16 | DType::BF16)), (Instr::Unary(op, _), _)] = *steps
            && let (Some(routine), [Outcome { is_folded: false, .. }]) = (loops::sign_of_half(op), results)
        {
            self.ops.iter_mut().for_each(|op| op.kept = half);
            self.ops[1].action = Action::Run(routine.run, [0; 3], [None; 4]);
        } else {
            self.form_sequences(steps, walk, results);
        }
        if walk.dims.iter().product::<usize>() >= NATIVE {
            self.plan.go_native();
        }
        let passes =
            self.ops.iter().filter(|op| op.action.computes() && !matches!(op.action, Action::Member));
        for op in passes {
            self.passes += 1;
            match op.action {
                Action::Sequence(at) => self.cost += self.plan.sequences[usize::from(at)].cost,
                _ => self.loop_cost += usize::from(op.cost),
            }
        }
        self.cost += self.loop_cost;
        self.assign_buffers(results);
    }

    /// The one of `targets` that is for this step, if the step can be computed there on a tile of this size.
    #[inline]
    pub(super) fn target(&self, step: Reg, targets: &[(Reg, Grid)], size: [usize; 2]) -> Option<Grid> {
        let ((_, to), op) = (targets.iter().find(|target| target.0 == step)?, &self.ops[usize::from(step)]);
        (to.dtype == op.kept && (to.is_flat(size) || (op.is_loose && to.column == 1))).then_some(*to)
    }

    fn read(&mut self, values: &[Reg]) {
        values.iter().for_each(|&value| self.ops[usize::from(value)].is_used = true);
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
                self.ops[at].cost = 1;
                return Action::Cast(a, wide(a));
            }
            Instr::Call(function, a, b) => {
                self.read(&[a, b]);
                self.ops[at].cost = CUSTOM_COST;
                return Action::Call(function, [a, b]);
            }
            Instr::Unary(op, a) => (loops::unary(op, wide(a)), [a; 3]),
            Instr::Binary(Binary::Min, raised, high)
                if let (Instr::Binary(Binary::Max, x, low), dtype) = steps[usize::from(raised)]
                    && !dtype.is_float() =>
            {
                (loops::clamp(dtype), [x, low, high])
            }
            Instr::Binary(op @ (Binary::Gt | Binary::Ge), a, b) => (loops::binary(op, wide(a)), [b, a, a]),
            Instr::Binary(op, a, b) => (loops::binary(op, wide(a)), [a, b, b]),
            Instr::Select(mask, a, b) => (loops::select(wide(a)), [mask, a, b]),
        };
        self.run(at, routine, arguments, [None; 4])
    }

    fn run(&mut self, at: usize, routine: Routine, arguments: [Reg; 3], frame: Frame<Reg>) -> Action {
        self.ops[at].cost = routine.cost;
        self.read(&arguments);
        frame.into_iter().flatten().for_each(|part| self.read(&[part]));
        Action::Run(routine.run, arguments, frame)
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
