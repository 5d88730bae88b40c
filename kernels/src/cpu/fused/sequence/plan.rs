//! Turns a run of light steps into instructions.

use std::ops::Range;
use std::sync::Arc;

use arrayvec::ArrayVec;

use super::super::compile::{Action, Op, ROOM};
use super::*;
use crate::cpu::number::held;
use crate::{Element, Instr, Reg};

/// The most steps of one sequence. None needs more than eight ports, so a byte can count those.
pub(crate) const MOST_MEMBERS: usize = 30;

/// Which sequences a step can join.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Fit {
    None,
    /// Those that compute in this type.
    Only(DType),
    /// Any that has begun, since it works on masks alone.
    Any,
}

impl Fit {
    pub(crate) fn of(steps: &[(Instr, DType)], at: usize) -> Self {
        use Binary::{And, Or, Xor};
        let ((instr, dtype), of) = (steps[at], |value: Reg| steps[usize::from(value)].1);
        let when = |is_light: bool, dtype: DType| {
            if is_light && dtype.is_float() { Self::Only(held(dtype)) } else { Self::None }
        };
        match instr {
            Instr::Unary(Unary::Not, _) | Instr::Binary(And | Or | Xor, ..) if dtype == DType::Bool => {
                Self::Any
            }
            Instr::Unary(op, a) => {
                when(LIGHT.0[op as usize] || matches!(op, Unary::IsNan | Unary::IsFinite), of(a))
            }
            Instr::Binary(op, a, _) => when(LIGHT.1[op as usize] || comparison(op).is_some(), of(a)),
            Instr::Select(..) => when(true, dtype),
            Instr::Cast(a) if dtype == DType::Bool => when(true, of(a)),
            Instr::Cast(a) => when(held(of(a)) == held(dtype) || of(a).size() == 1, dtype),
            _ => Self::None,
        }
    }
}

/// The codes of a comparison, with its operands in order and in reverse.
fn comparison(op: Binary) -> Option<[u8; 2]> {
    Some(match op {
        Binary::Lt => [LESS, MORE],
        Binary::Le => [AT_MOST, AT_LEAST],
        Binary::Gt => [MORE, LESS],
        Binary::Ge => [AT_LEAST, AT_MOST],
        Binary::Eq => [EQUAL; 2],
        Binary::Ne | Binary::Xor => [UNEQUAL; 2],
        _ => return None,
    })
}

/// What an instruction reads or writes.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Port {
    /// The tile of a step that is outside the sequence.
    Input(Reg),
    /// The tile of one of its own steps.
    Output(Reg),
    Temporary(Source),
}

/// What a temporary holds.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Source {
    /// The value of this step, which the instructions put there.
    Saved(Reg),
    /// The one value that this step has on each row.
    Repeated(Reg),
    Zero,
    /// Whatever is passing through it.
    Spare,
}

pub(crate) struct Sequence {
    /// The type that it computes in.
    pub(crate) dtype: DType,
    pub(crate) micros: Range<usize>,
    pub(crate) ports: Range<usize>,
    pub(crate) native: Option<Arc<Native>>,
    /// The work per element.
    pub(crate) cost: usize,
}

/// All the sequences of a program.
#[derive(Default)]
pub(crate) struct Plan {
    pub(crate) sequences: ArrayVec<Sequence, ROOM>,
    pub(crate) micros: ArrayVec<Micro, { 12 * ROOM }>,
    pub(crate) ports: ArrayVec<Port, { 8 * ROOM }>,
}

impl Plan {
    /// Finds machine code for each sequence, where there can be any.
    pub(crate) fn go_native(&mut self) {
        for Sequence { dtype, micros, ports, native, .. } in &mut self.sequences {
            *native = Native::of(&self.micros[micros.clone()], &self.ports[ports.clone()], *dtype);
        }
    }

    /// Adds the sequence of these steps.
    pub(crate) fn push(&mut self, steps: &[(Instr, DType)], ops: &[Op], members: &[Reg], dtype: DType) {
        let (first, first_port) = (self.micros.len(), self.ports.len());
        let mut writer = Writer { plan: self, ops, first, first_port, current: None };
        let operands = |step: Reg| steps[usize::from(step)].0.operands();
        let mut exact = [false; ROOM];
        for (at, &step) in members.iter().enumerate() {
            let (op, (instr, _)) = (&ops[usize::from(step)], steps[usize::from(step)]);
            let later = &members[at + 1..];
            let reads =
                later.iter().flat_map(|&reader| operands(reader)).filter(|&read| read == step).count();
            writer.compute(instr, op, reads > 0 || op.kept != op.dtype);
            writer.current = Some(step);
            exact[usize::from(step)] = is_exact_bf16(steps, step, &exact);
            if op.escapes {
                let is_exact = op.kept == DType::BF16 && exact[usize::from(step)];
                writer.push(
                    if is_exact { STORE_EXACT_BF16 } else { STORE + format(op.kept) },
                    Port::Output(step),
                );
            }
            let is_taken_next = later.first().is_some_and(|&next| match steps[usize::from(next)].0 {
                Instr::Select(mask, ..) => mask == step,
                Instr::Unary(Unary::IsNan | Unary::IsFinite, _) => false,
                instr => instr.operands().any(|read| read == step),
            });
            if reads > usize::from(is_taken_next) {
                writer.push(STORE, Port::Temporary(Source::Saved(step)));
            }
        }
        let cost =
            members.iter().map(|&step| usize::from(ops[usize::from(step)].cost)).sum::<usize>().div_ceil(2);
        let (micros, ports) = (first..self.micros.len(), first_port..self.ports.len());
        self.sequences.push(Sequence { dtype, micros, ports, native: None, cost });
    }
}

/// What to add to [`LOAD`] or [`STORE`] for elements of this type.
fn format(dtype: DType) -> u8 {
    match dtype {
        DType::F16 => LOAD_F16 - LOAD,
        DType::BF16 => LOAD_BF16 - LOAD,
        DType::Bool | DType::U8 => LOAD_BYTES - LOAD,
        _ => 0,
    }
}

/// Whether a step only picks among values that `bf16` holds exactly, or changes their signs. `known` has the answer for
/// the earlier steps of the sequence.
fn is_exact_bf16(steps: &[(Instr, DType)], step: Reg, known: &[bool]) -> bool {
    let exact = |value: Reg| match steps[usize::from(value)] {
        (Instr::Input(_) | Instr::Dest, dtype) => dtype == DType::BF16,
        (Instr::Const(value), _) => bf16::from_scalar(value).to_f64() == f64::from_scalar(value),
        _ => known[usize::from(value)],
    };
    use Unary::{Abs, Ceil, Floor, Neg, Relu, Round, Sign};
    match steps[usize::from(step)].0 {
        Instr::Unary(Neg | Abs | Relu | Sign | Floor | Ceil | Round, a) => exact(a),
        Instr::Binary(Binary::Min | Binary::Max, a, b) | Instr::Select(_, a, b) => exact(a) && exact(b),
        _ => false,
    }
}

struct Writer<'a> {
    plan: &'a mut Plan,
    ops: &'a [Op],
    /// Where the sequence starts among the plan's instructions, and among its ports.
    first: usize,
    first_port: usize,
    /// The step whose value is in the registers.
    current: Option<Reg>,
}

impl Writer<'_> {
    fn find(&self, port: Port) -> Option<usize> {
        self.plan.ports[self.first_port..].iter().position(|&known| known == port)
    }

    fn number(&mut self, port: Port) -> u8 {
        self.find(port).unwrap_or_else(|| {
            self.plan.ports.push(port);
            self.plan.ports.len() - 1 - self.first_port
        }) as u8
    }

    fn micro(&mut self, code: u8, port: Port) -> Micro {
        Micro { code, ports: [self.number(port); 2] }
    }

    fn push(&mut self, code: u8, port: Port) {
        let micro = self.micro(code, port);
        self.plan.micros.push(micro);
    }

    /// Where a value that is not in the registers is, and what to add to [`LOAD`] for it.
    fn locate(&self, step: Reg) -> (Port, u8) {
        let (op, saved) = (&self.ops[usize::from(step)], Port::Temporary(Source::Saved(step)));
        match self.find(saved) {
            Some(_) => (saved, 0),
            None if op.is_one_per_row => (Port::Temporary(Source::Repeated(step)), 0),
            None => (Port::Input(step), format(op.kept)),
        }
    }

    /// A port that has this value in the sequence's own type. One in another is converted before all else.
    fn operand(&mut self, step: Reg) -> Port {
        let ((port, format), saved) = (self.locate(step), Port::Temporary(Source::Saved(step)));
        if format == 0 {
            return port;
        }
        for micro in [self.micro(STORE, saved), self.micro(LOAD + format, port)] {
            self.plan.micros.insert(self.first, micro);
        }
        saved
    }

    fn load(&mut self, step: Reg) {
        if self.current != Some(step) {
            let (port, format) = self.locate(step);
            self.push(LOAD + format, port);
        }
    }

    fn combine(&mut self, [forward, reversed]: [u8; 2], a: Reg, b: Reg) {
        let (code, first, second) = if self.current == Some(b) { (reversed, b, a) } else { (forward, a, b) };
        let port = self.operand(second);
        self.load(first);
        self.push(code, port);
    }

    /// Leaves the step's value in the registers. A cast to half precision that is only stored need not be `rounded`.
    fn compute(&mut self, instr: Instr, op: &Op, rounded: bool) {
        let (zero, spare) = (Port::Temporary(Source::Zero), Port::Temporary(Source::Spare));
        let codes = |op: Binary| [FORWARD + op as u8, REVERSED + op as u8];
        match instr {
            Instr::Unary(Unary::IsNan, a) => self.combine([UNEQUAL; 2], a, a),
            Instr::Unary(Unary::IsFinite, a) => {
                self.combine(codes(Binary::Sub), a, a);
                self.push(EQUAL, zero);
            }
            Instr::Unary(function, a) => {
                self.load(a);
                match function {
                    Unary::Not => self.push(EQUAL, zero),
                    _ => self.plan.micros.push(Micro { code: function as u8, ports: [0; 2] }),
                }
            }
            Instr::Binary(function @ (Binary::Max | Binary::Min), a, b) if matches!(self.ops[usize::from(b)].action, Action::Const(bound) if !f64::from_scalar(bound).is_nan()) =>
            {
                self.combine([if function == Binary::Max { RAISE } else { LOWER }; 2], a, b);
            }
            Instr::Binary(Binary::And, a, b) => self.combine(codes(Binary::Mul), a, b),
            Instr::Binary(Binary::Or, a, b) => self.combine(codes(Binary::Max), a, b),
            Instr::Binary(function, a, b) => {
                self.combine(comparison(function).unwrap_or(codes(function)), a, b)
            }
            Instr::Select(mask, a, b) => {
                let ports = [a, b].map(|step| self.operand(step)).map(|port| self.number(port));
                self.load(mask);
                self.plan.micros.push(Micro { code: SELECT, ports });
            }
            Instr::Cast(a) => {
                self.load(a);
                if op.dtype == DType::Bool {
                    self.push(UNEQUAL, zero);
                } else if rounded && held(op.dtype) != op.dtype {
                    self.push(STORE + format(op.dtype), spare);
                    self.push(LOAD + format(op.dtype), spare);
                }
            }
            _ => unreachable!("{instr:?} is not light"),
        }
    }
}
