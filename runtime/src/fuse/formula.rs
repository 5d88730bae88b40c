//! Formulas, in which the derivatives of element-wise functions are written.

use super::chain::find;
use shapewise_kernels::{Binary, Custom, DType, Instr, MAX_STEPS, Program, Reg, Scalar, Unary};
use std::cell::{Cell, RefCell};
use std::{fmt, ops};

/// The steps so far. It is shared so that formulas can be written with operators.
#[derive(Default)]
pub(crate) struct Tape {
    program: RefCell<Program>,
    is_overfull: Cell<bool>,
}

impl Tape {
    pub fn after(earlier: &Program) -> Self {
        let mut program = Program::with_capacity(earlier.steps().len() + 32);
        program.copy_from(earlier);
        Self { program: program.into(), is_overfull: false.into() }
    }

    pub fn len(&self) -> usize {
        self.program.borrow().steps().len()
    }

    pub fn value(&self, reg: Reg) -> Formula<'_> {
        Formula { tape: self, reg }
    }

    pub fn push(&self, instr: Instr, dtype: DType) -> Formula<'_> {
        let mut program = self.program.borrow_mut();
        self.value(find(program.steps(), instr, dtype).unwrap_or_else(|| {
            self.is_overfull.set(program.steps().len() == MAX_STEPS);
            if self.is_overfull.get() { MAX_STEPS as Reg - 1 } else { program.push(instr, dtype) }
        }))
    }

    /// Pushes a step of another program, whose earlier steps have these values here.
    pub fn adopt(&self, other: &Program, step: usize, values: &[Formula<'_>]) -> Formula<'_> {
        let (instr, dtype) = other.steps()[step];
        let instr = self.program.borrow_mut().adopt(other, instr, |operand| values[usize::from(operand)].reg);
        self.push(instr, dtype)
    }

    /// The steps, unless they were more than a program can have.
    pub fn finish(self) -> Option<Program> {
        (!self.is_overfull.get()).then(|| self.program.into_inner())
    }
}

/// A value at one element, in the [`slopes`](crate::custom::ElementWise::slopes) of a function.
///
/// It holds no number. Its operators and methods write down steps, which then run on any device, fused with the rest
/// of the backward pass, and can be differentiated in their turn. Either side of an operator may be an `f64`. In place
/// of `if x > 0.0`, write `x.gt(0.0).if_else(..)`.
#[derive(Clone, Copy)]
pub struct Formula<'a> {
    tape: &'a Tape,
    pub(crate) reg: Reg,
}

/// What a comparison of [`Formula`]s gives. Conditions combine with `&`, `|` and `!`.
#[derive(Clone, Copy, Debug)]
pub struct Condition<'a>(pub(crate) Formula<'a>);

#[diagnostic::on_unimplemented(
    message = "expected a formula or an `f64`, found `{Self}`",
    note = "error index: own-operation"
)]
pub trait Term<'a> {
    fn beside(self, like: Formula<'a>) -> Formula<'a>;
}
impl<'a> Term<'a> for Formula<'a> {
    fn beside(self, _: Self) -> Self {
        self
    }
}
impl<'a> Term<'a> for f64 {
    fn beside(self, like: Formula<'a>) -> Formula<'a> {
        like.constant(self)
    }
}

impl Formula<'_> {
    /// A number as a formula of this one's kind, for a slope that is constant.
    #[must_use]
    pub fn constant(self, value: f64) -> Self {
        self.tape.push(Instr::Const(Scalar::Float(value)), self.dtype())
    }

    fn step(self) -> (Instr, DType) {
        self.tape.program.borrow().steps()[usize::from(self.reg)]
    }

    pub(crate) fn dtype(self) -> DType {
        self.step().1
    }

    pub(crate) fn as_constant(self) -> Option<f64> {
        match self.step().0 {
            Instr::Const(Scalar::Float(value)) => Some(value),
            Instr::Const(Scalar::Int(value)) => Some(value as f64),
            _ => None,
        }
    }

    fn then(self, op: Unary) -> Self {
        self.tape.push(Instr::Unary(op, self.reg), op.result(self.dtype()))
    }

    fn with(self, op: Binary, other: Self) -> Self {
        self.tape.push(Instr::Binary(op, self.reg, other.reg), op.result(self.dtype()))
    }

    pub(crate) fn call(self, function: Custom, other: Self) -> Self {
        let instr = self.tape.program.borrow_mut().call(&function, self.reg, other.reg);
        self.tape.push(instr, self.dtype())
    }

    /// A product that is 0 where `self` is.
    pub(crate) fn times(self, slope: Self) -> Self {
        // A plain product can share a loop with its neighbours.
        if slope.as_constant().is_some_and(|slope| (slope as f32).is_finite()) {
            return self * slope;
        }
        self.with(Binary::MulUnlessZero, slope)
    }

    /// A quotient that is 0 where `self` is.
    pub(crate) fn over(self, divisor: Self) -> Self {
        self.with(Binary::DivUnlessZero, divisor)
    }

    pub(crate) fn unit_scale(self) -> Self {
        self.then(Unary::UnitScale)
    }

    pub(crate) fn zero_where(self, condition: Condition<'_>) -> Self {
        self.tape.push(Instr::Select(condition.0.reg, self.constant(0.0).reg, self.reg), self.dtype())
    }

    pub(crate) fn cast(self, dtype: DType) -> Self {
        if dtype == self.dtype() { self } else { self.tape.push(Instr::Cast(self.reg), dtype) }
    }
}

impl<'a> Condition<'a> {
    /// `yes` where this holds, and `no` elsewhere. Each is a [`Formula`] or an `f64`.
    #[must_use]
    pub fn if_else(self, yes: impl Term<'a>, no: impl Term<'a>) -> Formula<'a> {
        // A condition comes down to a test of some float, whose type a number takes.
        let mut tested = self.0;
        while let (Instr::Unary(_, operand) | Instr::Binary(_, operand, _), DType::Bool) = tested.step() {
            tested.reg = operand;
        }
        let yes = yes.beside(tested);
        yes.tape.push(Instr::Select(self.0.reg, yes.reg, no.beside(yes).reg), yes.dtype())
    }
}

macro_rules! method {
    ($(#[$doc:meta])* $op:ident $name:ident($class:ident) -> $Out:ident [$input:literal $(, $other:literal)? => $output:literal]) => {
        impl<'a> Formula<'a> {
            #[doc = concat!("As [`Tensor::", stringify!($name), "`](crate::Tensor::", stringify!($name), ").")]
            #[must_use]
            pub fn $name(self $(, other: method!(@term $other))?) -> method!(@type $Out) {
                method!(@wrap $Out method!(@step self, $op $(, other $other)?))
            }
        }
    };
    (@term $example:literal) => { impl Term<'a> };
    (@type E) => { Self };
    (@type bool) => { Condition<'a> };
    (@wrap E $value:expr) => { $value };
    (@wrap bool $value:expr) => { Condition($value) };
    (@step $x:ident, $op:ident) => { $x.then(Unary::$op) };
    (@step $a:ident, $op:ident, $b:ident $example:literal) => { $a.with(Binary::$op, $b.beside($a)) };
}

shapewise_functions::each_method!(method, method);

impl ops::Neg for Formula<'_> {
    type Output = Self;
    fn neg(self) -> Self {
        self.then(Unary::Neg)
    }
}

impl ops::Not for Condition<'_> {
    type Output = Self;
    fn not(self) -> Self {
        Self(self.0.then(Unary::Not))
    }
}

macro_rules! operators {
    (numbers: $($Op:ident $method:ident),*; conditions: $($Logic:ident $logic:ident $step:ident),*) => {
        $(
            impl<'a, T: Term<'a>> ops::$Op<T> for Formula<'a> {
                type Output = Self;
                fn $method(self, other: T) -> Self {
                    self.with(Binary::$Op, other.beside(self))
                }
            }

            impl<'a> ops::$Op<Formula<'a>> for f64 {
                type Output = Formula<'a>;
                fn $method(self, other: Formula<'a>) -> Formula<'a> {
                    other.constant(self).with(Binary::$Op, other)
                }
            }
        )*
        $(
            impl ops::$Logic for Condition<'_> {
                type Output = Self;
                fn $logic(self, other: Self) -> Self {
                    Self(self.0.with(Binary::$step, other.0))
                }
            }
        )*
    };
}

operators!(numbers: Add add, Sub sub, Mul mul, Div div, Rem rem; conditions: BitAnd bitand And, BitOr bitor Or);

impl fmt::Debug for Formula<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Formula").finish_non_exhaustive()
    }
}
