//! Random fused chains over the values of a program.

use shapewise_kernels::{Binary, DType, Scalar, Unary};

use super::plain::{Dual, Plain};
use super::views::{View, order, some_axes};
use super::{Run, Value, place};
use crate::fuse::Expr;

/// Larger values are squashed, so that rounding errors cannot grow without bound.
const LARGEST: f64 = 4.0;

/// An operation, with its value and derivative.
type Function = (Unary, fn(f64) -> (f64, f64));

const TANH: Function = (Unary::Tanh, |x| (x.tanh(), x.cosh().powi(-2)));
const SMOOTH: [Function; 7] = [
    TANH,
    (Unary::Neg, |x| (-x, -1.0)),
    (Unary::Square, |x| (x * x, 2.0 * x)),
    (Unary::Exp, |x| (x.exp(), x.exp())),
    (Unary::Sin, |x| (x.sin(), x.cos())),
    (Unary::Atan, |x| (x.atan(), 1.0 / (1.0 + x * x))),
    (Unary::Sigmoid, |x| (1.0 / (1.0 + (-x).exp()), 1.0 / (2.0 + 2.0 * x.cosh()))),
];
/// An operation that multiplies by a factor, which depends on the side of 0.
type Kink = (Unary, fn(f64) -> f64);

const KINKED: [Kink; 2] =
    [(Unary::Relu, |x| f64::from(x > 0.0)), (Unary::Abs, |x| if x == 0.0 { 0.0 } else { x.signum() })];
type OnDuals = fn(Dual, Dual) -> Dual;
pub const ARITHMETIC: [(Binary, OnDuals); 3] =
    [(Binary::Add, |a, b| a + b), (Binary::Sub, |a, b| a - b), (Binary::Mul, |a, b| a * b)];

/// A chain that has not run, and what it should give.
pub struct Term(pub Expr, pub Plain);

impl Term {
    fn apply(self, (op, f): Function) -> Self {
        Self(self.0.unary(op), self.1.map(|x| x.through(f)))
    }

    fn bend(self, (op, factor): Kink) -> Self {
        Self(self.0.unary(op), self.1.map(|x| x * Dual::constant(factor(x.value))))
    }

    fn combine(self, other: Self, (op, f): (Binary, fn(Dual, Dual) -> Dual)) -> Self {
        Self(self.0.binary(op, other.0), self.1.zip(&other.1, f))
    }

    fn broadcast(self, dims: &[usize], positions: &[usize]) -> Self {
        Self(self.0.broadcast(dims, positions), self.1.broadcast(dims, positions))
    }

    fn bounded(self) -> Self {
        if self.1.elements.iter().any(|x| x.value.abs() > LARGEST) { self.apply(TANH) } else { self }
    }
}

impl Run {
    /// A view of one of the values, with some of the axes of `dims`, and where `dims` has each.
    pub fn operand(&mut self, dims: &[usize]) -> (Value, Vec<usize>) {
        let mut x = self.pick().clone();
        if x.plain.elements.is_empty() || self.rng.u8(..8) == 0 {
            x = self.input(dims);
        }
        let in_order = x.plain.dims == dims && self.rng.bool();
        let mut free = if in_order { (0..dims.len()).collect() } else { order(&mut self.rng, dims.len()) };
        let mut positions = Vec::new();
        for size in x.plain.dims.clone() {
            let axis = positions.len();
            x = x.view(&match free.iter().position(|&at| dims[at] <= size) {
                Some(found) => {
                    positions.push(free.remove(found));
                    View::slice(&mut self.rng, axis, size, dims[positions[axis]])
                }
                None if size > 0 => View::Select { axis, at: self.rng.usize(..size) },
                None => return self.operand(dims),
            });
        }
        (x, positions)
    }

    fn stored(&mut self, dims: &[usize]) -> Term {
        let (x, positions) = self.operand(dims);
        Term(Expr::leaf(&x.raw), x.plain).broadcast(dims, &positions)
    }

    /// A chain of about `steps` steps. Kinks apply to stored values only, on which both sides agree to the bit.
    pub fn chain(&mut self, dims: &[usize], steps: usize) -> Term {
        let (first, rest) = (self.rng.usize(..steps.max(1)), steps.saturating_sub(1));
        let term = match self.rng.u8(..12) {
            0 if steps == 0 => {
                let value = f64::from(self.rng.i8(-4..5)) / 2.0;
                let constant = Expr::constant(Scalar::Float(value), self.dtype, dims, place());
                Term(constant, Plain::from_fn(dims, |_| Dual::constant(value)))
            }
            1 if steps == 0 => self.stored(dims).bend(KINKED[self.rng.usize(..2)]),
            2 if steps == 0 => {
                self.stored(dims).combine(self.stored(dims), (Binary::Max, |a, b| Dual::max(&[a, b])))
            }
            _ if steps == 0 => self.stored(dims),
            0..3 => self.chain(dims, rest).apply(self.rng.choice(SMOOTH).unwrap()),
            3..7 => {
                let (a, b) = (self.chain(dims, first), self.chain(dims, rest - first));
                a.combine(b, self.rng.choice(ARITHMETIC).unwrap())
            }
            7 => {
                // The same part twice, which the chain should compute once.
                let Term(x, plain) = self.chain(dims, rest);
                let divisor = x.clone().unary(Unary::Square) + 1.0;
                Term(x / divisor, plain.map(|x| x / (x * x + Dual::constant(1.0))))
            }
            8 => {
                let (a, b) = (self.stored(dims), self.stored(dims));
                let (yes, no) = (self.chain(dims, first), self.chain(dims, rest - first));
                let chosen = |at: &[usize]| if a.1.at(at).value < b.1.at(at).value { &yes.1 } else { &no.1 };
                let plain = Plain::from_fn(dims, |at| chosen(at).at(at));
                Term(a.0.binary(Binary::Lt, b.0).select(yes.0, no.0), plain)
            }
            9 => {
                let Term(x, plain) = self.chain(dims, rest);
                Term(
                    x.cast(DType::F64).unary(Unary::Neg).cast(self.dtype),
                    plain.map(|x| Dual::default() - x),
                )
            }
            _ => {
                let positions = some_axes(&mut self.rng, dims.len());
                let own: Vec<usize> = positions.iter().map(|&axis| dims[axis]).collect();
                self.chain(&own, rest).broadcast(dims, &positions)
            }
        };
        term.bounded()
    }

    /// Mostly a short chain, and now and then one with more inputs than a kernel takes.
    pub fn any_chain(&mut self, dims: &[usize]) -> Term {
        let small = dims.iter().product::<usize>() < 100;
        let longest = if small && self.rng.u8(..20) == 0 { 60 } else { 5 };
        let steps = self.rng.usize(..longest);
        self.chain(dims, steps)
    }
}
