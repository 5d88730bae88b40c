//! Activations, which take in the products and sums around them: `f(x * a + b) * c + d` is one loop.
//!
//! As loops of their own, those steps would spend their time on loads and stores while the arithmetic units
//! wait. Each still rounds by itself, so taking it in changes no result.

use super::forms::Frame;
use super::loops;
use crate::cpu::number::held;
use crate::{Binary, DType, Instr, Reg, Unary};

/// An activation and the steps around it, as one loop.
#[derive(Clone, Copy)]
pub(super) struct Framed {
    pub(super) op: Unary,
    pub(super) x: Reg,
    pub(super) frame: Frame<Reg>,
}

impl Framed {
    /// The largest such loop that ends with step `last`. It takes in only steps that are `spare`.
    pub(super) fn ending(steps: &[(Instr, DType)], last: Reg, spare: impl Fn(Reg) -> bool) -> Option<Self> {
        // These steps have their operands' type, so all have that of the last.
        let dtype = steps[usize::from(last)].1;
        if !dtype.is_float() {
            return None;
        }
        let instr = |step: Reg| Some(steps[usize::from(step)].0).filter(|_| step == last || spare(step));
        // The ways to read a step as one value combined with another, and then as itself alone.
        let ways = |op: Binary, step: Reg| {
            let pair = match instr(step) {
                Some(Instr::Binary(found, a, b)) if found == op => Some([(a, Some(b)), (b, Some(a))]),
                _ => None,
            };
            pair.into_iter().flatten().chain([(step, None)])
        };
        let affine = |step: Reg| {
            ways(Binary::Add, step).flat_map(move |(term, addend)| {
                ways(Binary::Mul, term).map(move |(x, factor)| (x, [factor, addend]))
            })
        };
        affine(last).find_map(|(step, [c, d])| {
            let Some(Instr::Unary(op, argument)) = instr(step) else { return None };
            if !loops::unary(op, held(dtype)).takes_frame {
                return None;
            }
            let (x, [a, b]) = affine(argument).max_by_key(|(_, taken)| taken.iter().flatten().count())?;
            Some(Self { op, x, frame: [a, b, c, d] })
        })
    }
}
