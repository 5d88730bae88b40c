//! Symbolic differentiation of a program: one rule for each element-wise operation.
//!
//! A derivative recomputes the forward steps that it needs, so a chain saves no intermediate values.
//! At ties, zeros and kinks the rules give what PyTorch gives. A gradient of 0 stays 0 through every rule, whatever
//! the slope, so that a branch which is not chosen adds nothing.

use super::chain::find;
use crate::autograd::wide;
use shapewise_kernels::{Binary, DType, Instr, MAX_STEPS, Program, Reg, Scalar, Unary};
use std::cell::RefCell;
use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};
use std::ops;

/// A derivative reads the result and its gradient as well as the chain's inputs.
pub(super) const EXTRA_INPUTS: usize = 2;
/// Room for the step about to be added, and for reading and scaling the result's gradient.
pub(super) const EXTRA_STEPS: usize = 40;

/// A chain of this many steps is within every limit, whatever they are.
pub(super) const ALWAYS_FITS: usize = (MAX_STEPS - EXTRA_STEPS) / LARGEST_RULE;
const LARGEST_RULE: usize = 28;

/// The most steps that `instr` and its rule can add to a derivative.
pub(super) fn size_bound(instr: &Instr) -> usize {
    match instr {
        Instr::Input(_) | Instr::Dest | Instr::Const(_) => 1,
        Instr::Binary(op, ..) if op.result(DType::F32) == DType::Bool => 1,
        Instr::Cast(_) | Instr::Binary(Binary::Add | Binary::Sub, ..) => 4,
        Instr::Select(..) | Instr::Binary(Binary::Mul, ..) => 6,
        Instr::Unary(Unary::Gelu | Unary::GeluTanh, _) | Instr::Binary(Binary::Atan2 | Binary::Pow, ..) => {
            LARGEST_RULE
        }
        Instr::Unary(..) | Instr::Binary(Binary::Div, ..) => 10,
        Instr::Binary(Binary::MulUnlessZero | Binary::DivUnlessZero, ..) => 14,
        Instr::Binary(..) => 22,
    }
}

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
        let tape = Tape(RefCell::new(forward.to_vec()));
        let mut seed = tape.push(Instr::Input(GRADIENT), dtype);
        if let Some(divisor) = divisor {
            seed = seed / divisor;
        }

        let mut adjoints: Vec<Option<Value<'_>>> = vec![None; forward.len()];
        adjoints[last] = Some(seed);
        let mut gradients = Vec::new();
        for (at, &(instr, dtype)) in forward.iter().enumerate().rev() {
            let Some(g) = adjoints[at] else { continue };
            // A rounded half-precision result would make a coarser slope than a recomputed one.
            let reread = at == last && stored && wide(dtype) == dtype;
            let y = if reread { tape.push(Instr::Input(RESULT), dtype) } else { tape.value(at as Reg) };
            let mut give = |to: Reg, share| {
                let total = &mut adjoints[usize::from(to)];
                *total = Some(total.map_or(share, |total| total + share));
            };
            match instr {
                Instr::Input(slot) if is_tracked(slot.into()) => gradients.push((usize::from(slot), g.reg)),
                Instr::Input(_) | Instr::Const(_) | Instr::Dest => {}
                Instr::Unary(op, x) => give(x, unary(op, tape.value(x), y, g)),
                Instr::Binary(op, a, b) => {
                    let (by_a, by_b) = binary(op, tape.value(a), tape.value(b), y, g);
                    give(a, by_a);
                    give(b, by_b);
                }
                Instr::Select(mask, yes, no) => {
                    give(yes, tape.value(mask).select(g, g.number(0.0)));
                    give(no, g.zero_where(tape.value(mask)));
                }
                Instr::Cast(x) if tape.value(x).dtype().is_float() => give(x, g.cast(tape.value(x).dtype())),
                Instr::Cast(_) => {}
            }
        }
        let steps = Vec::from_iter(gradients.iter().map(|&(_, step)| step));
        let (program, kept) = Program::from(tape.0.into_inner()).only(&steps);
        let operands = kept.inputs.into_iter().map(|input| match input as u8 {
            RESULT => Operand::Result,
            GRADIENT => Operand::Gradient,
            _ => Operand::Input(input),
        });
        gradients.iter_mut().zip(kept.results).for_each(|(share, step)| share.1 = step);
        Self { program, operands: operands.collect(), shares: gradients }
    }

    pub fn share_of(&self, input: usize) -> Option<Reg> {
        self.shares.iter().find_map(|&(of, step)| (of == input).then_some(step))
    }
}

/// The gradient of `x`, given `y = op(x)` and `y`'s gradient `g`.
fn unary<'a>(op: Unary, x: Value<'a>, y: Value<'a>, g: Value<'a>) -> Value<'a> {
    use Unary::*;
    const SQRT_2_OVER_PI: f64 = FRAC_2_SQRT_PI * FRAC_1_SQRT_2;
    const CUBIC: f64 = 0.044715;
    match op {
        Neg => -g,
        // The sign of NaN is 0, which would hide it from every earlier step.
        Abs => g.times(x.with(Binary::Eq, x).select(x.then(Sign), x)),
        Sign | Floor | Ceil | Round | UnitScale => g.number(0.0),
        Square => g.times(x + x),
        Recip => -g.times(y).times(y),
        Sqrt => g.over(y + y),
        Rsqrt => g.times(y * -0.5).times(y).times(y),
        Exp => g.times(y),
        Expm1 => g.times(y + 1.0),
        Ln => g.over(x),
        Ln1p => g.over(x + 1.0),
        Sin => g.times(x.then(Cos)),
        Cos => -g.times(x.then(Sin)),
        Tan => g.times(y.then(Square) + 1.0),
        Asin => g.times(x.then(Square).complement().then(Rsqrt)),
        Acos => -g.times(x.then(Square).complement().then(Rsqrt)),
        Atan => g.over(x.then(Square) + 1.0),
        Sinh => g.times(x.then(Cosh)),
        Cosh => g.times(x.then(Sinh)),
        Tanh => g.times(y.then(Square).complement()),
        Erf => g.times((-x.then(Square)).then(Exp) * FRAC_2_SQRT_PI),
        Sigmoid => g.times(y * y.complement()),
        Relu => g.zero_where(y.is(Binary::Le, 0.0)),
        // In these three, a bell curve that has fallen to 0 outweighs an `x` that has grown to infinity.
        Gelu => {
            let below = (x * FRAC_1_SQRT_2).then(Erf) * 0.5 + 0.5;
            let density = (x.then(Square) * -0.5).then(Exp) * (0.5 * SQRT_2_OVER_PI);
            g.times(below + density.times(x))
        }
        GeluTanh => {
            // gelu(x) = x * sigmoid(u), where u is twice the argument of the tanh.
            let (square, scale) = (x.then(Square), 2.0 * SQRT_2_OVER_PI);
            let gate = (x * (square * (scale * CUBIC) + scale)).then(Sigmoid);
            g.times(gate + (gate * gate.complement()).times(x * (square * (3.0 * scale * CUBIC) + scale)))
        }
        Silu => {
            let gate = x.then(Sigmoid);
            g.times(gate + (gate * gate.complement()).times(x))
        }
        Softplus => g.times(x.then(Sigmoid)),
        Not | IsNan | IsFinite => unreachable!("a gradient reaches only floating-point steps"),
    }
}

/// The gradients of `a` and `b`, given `y = a op b` and `y`'s gradient `g`.
fn binary<'a>(op: Binary, a: Value<'a>, b: Value<'a>, y: Value<'a>, g: Value<'a>) -> (Value<'a>, Value<'a>) {
    use Binary::*;
    match op {
        Add => (g, g),
        Sub => (g, -g),
        Mul => (g.times(b), g.times(a)),
        Div => (g.over(b), -g.over(b).times(y)),
        // These two come from other rules. What an `a` of 0 leaves out stays out, even if its gradient is infinite.
        MulUnlessZero => (g.times(b), g.times(a).zero_where(a.is(Eq, 0.0).with(And, g.is_wild()))),
        DivUnlessZero => (g.over(b), -g.times(y.over(b)).zero_where(a.is(Eq, 0.0).with(And, g.is_wild()))),
        // The quotient, from the remainder so that the two agree. By zero it is infinite, though the remainder is NaN.
        Rem => (g, -g.times(((a - y.zero_where(b.is(Eq, 0.0))) / b).then(Unary::Round))),
        Pow => {
            let by_base = match b.constant() {
                Some(0.0) => g.number(0.0),
                Some(1.0) => g,
                Some(2.0) => g.times(a + a),
                Some(power) => g.times(a.with(Pow, a.number(power - 1.0)) * b),
                None => {
                    let lower = a.with(Pow, b - 1.0);
                    g.times(lower.times(b)).zero_where(b.is(Eq, 0.0).with(And, lower.is_wild()))
                }
            };
            let flat = a.is(Eq, 0.0).with(And, b.is(Ge, 0.0));
            (by_base, g.times(y.times(a.then(Unary::Ln)).zero_where(flat)))
        }
        Atan2 => {
            // b / (a² + b²) and -a / (a² + b²), scaled so that no square overflows. They are 0 at the origin.
            let size = a.then(Unary::Abs).with(Max, b.then(Unary::Abs));
            let (scale, is_flat) =
                (size.then(Unary::UnitScale), size.is(Eq, 0.0).with(Or, size.is(Eq, f64::INFINITY)));
            let (a, b) = (a * scale, b * scale);
            let squares = a.then(Unary::Square) + b.then(Unary::Square);
            let slope = |other: Value<'a>| (other / squares * scale).zero_where(is_flat);
            (g.times(slope(b)), -g.times(slope(a)))
        }
        Min | Max => {
            let loses = if op == Max { Lt } else { Gt };
            let share = a.with(Eq, b).select(g * 0.5, g);
            (share.zero_where(a.with(loses, b)), share.zero_where(b.with(loses, a)))
        }
        Lt | Le | Gt | Ge | Eq | Ne | And | Or | Xor => {
            unreachable!("a gradient reaches only floating-point steps")
        }
    }
}

/// The steps so far. It is shared so that the rules can be written as formulas.
struct Tape(RefCell<Vec<(Instr, DType)>>);

impl Tape {
    fn value(&self, reg: Reg) -> Value<'_> {
        Value { tape: self, reg }
    }

    fn push(&self, instr: Instr, dtype: DType) -> Value<'_> {
        let mut steps = self.0.borrow_mut();
        self.value(find(&steps, instr, dtype).unwrap_or_else(|| {
            steps.push((instr, dtype));
            Reg::try_from(steps.len() - 1).expect("`size_bound` leaves room for every rule")
        }))
    }
}

#[derive(Clone, Copy)]
struct Value<'a> {
    tape: &'a Tape,
    reg: Reg,
}

impl Value<'_> {
    fn step(self) -> (Instr, DType) {
        self.tape.0.borrow()[usize::from(self.reg)]
    }

    fn dtype(self) -> DType {
        self.step().1
    }

    fn constant(self) -> Option<f64> {
        match self.step().0 {
            Instr::Const(Scalar::Float(value)) => Some(value),
            Instr::Const(Scalar::Int(value)) => Some(value as f64),
            _ => None,
        }
    }

    fn number(self, value: f64) -> Self {
        self.tape.push(Instr::Const(Scalar::Float(value)), self.dtype())
    }

    fn then(self, op: Unary) -> Self {
        self.tape.push(Instr::Unary(op, self.reg), op.result(self.dtype()))
    }

    /// Whether this is infinite or NaN.
    fn is_wild(self) -> Self {
        self.then(Unary::IsFinite).then(Unary::Not)
    }

    fn with(self, op: Binary, other: Self) -> Self {
        self.tape.push(Instr::Binary(op, self.reg, other.reg), op.result(self.dtype()))
    }

    fn is(self, op: Binary, value: f64) -> Self {
        self.with(op, self.number(value))
    }

    /// A product that is 0 where `self` is.
    fn times(self, slope: Self) -> Self {
        // A plain product can share a loop with its neighbours.
        if slope.constant().is_some_and(|slope| (slope as f32).is_finite()) {
            return self * slope;
        }
        self.with(Binary::MulUnlessZero, slope)
    }

    /// A quotient that is 0 where `self` is.
    fn over(self, divisor: Self) -> Self {
        self.with(Binary::DivUnlessZero, divisor)
    }

    /// `1 - self`.
    fn complement(self) -> Self {
        self.number(1.0) - self
    }

    fn select(self, yes: Self, no: Self) -> Self {
        self.tape.push(Instr::Select(self.reg, yes.reg, no.reg), yes.dtype())
    }

    fn zero_where(self, mask: Self) -> Self {
        mask.select(self.number(0.0), self)
    }

    fn cast(self, dtype: DType) -> Self {
        if dtype == self.dtype() { self } else { self.tape.push(Instr::Cast(self.reg), dtype) }
    }
}

impl ops::Neg for Value<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        self.then(Unary::Neg)
    }
}

macro_rules! formulas {
    ($($op:ident $method:ident),*) => {$(
        impl ops::$op for Value<'_> {
            type Output = Self;
            fn $method(self, other: Self) -> Self {
                self.with(Binary::$op, other)
            }
        }

        impl ops::$op<f64> for Value<'_> {
            type Output = Self;
            fn $method(self, value: f64) -> Self {
                self.with(Binary::$op, self.number(value))
            }
        }
    )*};
}

formulas!(Add add, Sub sub, Mul mul, Div div);

#[cfg(test)]
#[test]
fn no_rule_outgrows_its_bound() {
    let unary = Unary::ALL.iter().filter(|op| op.accepts(DType::F64) && op.result(DType::F64).is_float());
    let binary = Binary::ALL.iter().filter(|op| op.accepts(DType::F64) && op.result(DType::F64).is_float());
    for instr in unary.map(|&op| Instr::Unary(op, 0)).chain(binary.map(|&op| Instr::Binary(op, 0, 1))) {
        let tape = Tape(RefCell::default());
        let [a, b, g] = [0, 1, 2].map(|input| tape.push(Instr::Input(input), DType::F64));
        let y = tape.push(instr, DType::F64);
        let shares = match instr {
            Instr::Unary(op, _) => vec![self::unary(op, a, y, g)],
            Instr::Binary(op, ..) => <[_; 2]>::from(self::binary(op, a, b, y, g)).to_vec(),
            _ => unreachable!(),
        };
        // Two inputs and the seed are not the rule's; adding each share to a total is.
        let size = tape.0.borrow().len() - 3 + shares.len();
        assert!(size <= size_bound(&instr) && size + 6 <= EXTRA_STEPS, "{instr:?} takes {size} steps");
    }
}
