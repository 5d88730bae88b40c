//! Symbolic differentiation of a program.
//!
//! A derivative recomputes the forward steps that it needs, so a chain saves no intermediate values.

use super::formula::{Condition, Formula, Tape};
use super::rules::{self, LARGEST_RULE};
use crate::autograd::wide;
use shapewise_kernels::{Error, Instr, MAX_STEPS, Program, Reg, Result};

/// A derivative reads the result and its gradient as well as the chain's inputs.
pub(super) const EXTRA_INPUTS: usize = 2;
/// Room for the step about to be added, and for reading and scaling the result's gradient.
pub(super) const EXTRA_STEPS: usize = 40;

/// A chain of this many steps is within every limit, whatever they are.
pub(super) const ALWAYS_FITS: usize = (MAX_STEPS - EXTRA_STEPS) / LARGEST_RULE;

/// What an input of a derivative is.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Operand {
    Input(usize),
    Result,
    Gradient,
}

const RESULT: u8 = u8::MAX - 1;
const GRADIENT: u8 = u8::MAX;

/// The program that gives the gradients of a chain's inputs.
pub(super) struct Derivative {
    pub program: Program,
    /// The program's inputs.
    pub operands: Vec<Operand>,
    /// Each tracked input that reaches the result through floating-point steps, with the step that is its gradient.
    pub shares: Vec<(usize, Reg)>,
    /// The user's functions that have no slopes, each with a bit for every input whose share would need them.
    gaps: Vec<(&'static str, u32)>,
}

impl Derivative {
    /// Differentiates `program`, whose result's gradient is first divided by `divisor`. If the result is
    /// `stored`, the last rule reads it rather than computing it again.
    pub fn of(
        program: &Program,
        is_tracked: impl Fn(usize) -> bool,
        divisor: Option<f64>,
        stored: bool,
    ) -> Self {
        let forward = program.steps();
        let (last, dtype) = (forward.len() - 1, forward[forward.len() - 1].1);
        let (tape, sources) = (Tape::after(program), tracked_sources(program, is_tracked));
        let mut seed = tape.push(Instr::Input(GRADIENT), dtype);
        if let Some(divisor) = divisor {
            seed = seed / divisor;
        }

        let mut adjoints: Vec<Option<Formula<'_>>> = vec![None; forward.len()];
        adjoints[last] = Some(seed);
        let (mut gradients, mut gaps) = (Vec::new(), Vec::new());
        for (at, &(instr, dtype)) in forward.iter().enumerate().rev() {
            let Some(g) = adjoints[at].filter(|_| sources[at] != 0) else { continue };
            // A rounded half-precision result would make a coarser slope than a recomputed one.
            let reread = at == last && stored && wide(dtype) == dtype;
            let y = if reread { tape.push(Instr::Input(RESULT), dtype) } else { tape.value(at as Reg) };
            let mut give = |to: Reg, share| {
                let total = &mut adjoints[usize::from(to)];
                *total = Some(total.map_or(share, |total| total + share));
            };
            match instr {
                Instr::Input(slot) => gradients.push((usize::from(slot), g.reg)),
                Instr::Const(_) | Instr::Dest => {}
                Instr::Unary(op, x) => give(x, rules::unary(op).expect(HAS_RULE)(tape.value(x), y, g)),
                Instr::Binary(op, a, b) => {
                    let [by_a, by_b] = rules::binary(op).expect(HAS_RULE)(tape.value(a), tape.value(b), y, g);
                    give(a, by_a);
                    give(b, by_b);
                }
                Instr::Call(function, a, b) => {
                    let function = &program.functions()[usize::from(function)];
                    let slopes = if let Ok(Some(own)) = function.slopes(dtype) {
                        rules::slopes(&tape, &own, [tape.value(a), tape.value(b), y])
                    } else {
                        gaps.push((function.name(), sources[at]));
                        vec![g.constant(0.0); 2]
                    };
                    [a, b].into_iter().zip(slopes).for_each(|(operand, slope)| give(operand, g.times(slope)));
                }
                Instr::Select(mask, yes, no) => {
                    give(yes, Condition(tape.value(mask)).if_else(g, 0.0));
                    give(no, g.zero_where(Condition(tape.value(mask))));
                }
                Instr::Cast(x) => give(x, g.cast(tape.value(x).dtype())),
            }
        }
        let steps = Vec::from_iter(gradients.iter().map(|&(_, step)| step));
        let (program, kept) = tape.finish().expect("`size_bound` leaves room for every rule").only(&steps);
        let operands = kept.inputs.into_iter().map(|input| match input as u8 {
            RESULT => Operand::Result,
            GRADIENT => Operand::Gradient,
            _ => Operand::Input(input),
        });
        gradients.iter_mut().zip(kept.results).for_each(|(share, step)| share.1 = step);
        Self { program, operands: operands.collect(), shares: gradients, gaps }
    }

    pub fn share_of(&self, input: usize) -> Option<Reg> {
        self.shares.iter().find_map(|&(of, step)| (of == input).then_some(step))
    }

    /// Fails if this input's share goes through a function that has no slopes.
    pub fn require(&self, input: usize) -> Result<()> {
        let Some((name, _)) = self.gaps.iter().find(|(_, inputs)| inputs >> input & 1 == 1) else {
            return Ok(());
        };
        Err(Error::Invalid(format!("`{name}` has no derivative; give it `slopes`, or `detach` its operands")))
    }
}

const HAS_RULE: &str = "a gradient reaches only floating-point steps";

/// For each step, a bit for every tracked input that reaches it through floating-point steps.
fn tracked_sources(program: &Program, is_tracked: impl Fn(usize) -> bool) -> [u32; MAX_STEPS] {
    let mut sources = [0; MAX_STEPS];
    for (at, &(instr, _)) in program.steps().iter().enumerate().filter(|(_, step)| step.1.is_float()) {
        sources[at] = match instr {
            Instr::Input(input) => u32::from(is_tracked(input.into())) << input,
            _ => instr.operands().fold(0, |found, operand| found | sources[usize::from(operand)]),
        };
    }
    sources
}
