//! The cross product, by position.

use crate::autograd::{InputSet, Op, Raw, Saved, Saves, Sink, Tangents, record};
use crate::fuse::Expr;
use shapewise_kernels::{self as kernels, Array, Result};

impl Raw {
    /// Both operands have the same sizes, and 3 along `axis`.
    pub(super) fn cross(&self, other: &Raw, axis: usize) -> Result<Raw> {
        Cross { axis, gradient: None }.run([self, other])
    }
}

#[derive(Clone, Copy)]
struct Cross {
    axis: usize,
    /// Which operand is a gradient, if one is. Its zeros leave out their terms.
    gradient: Option<usize>,
}

impl Cross {
    fn run(self, operands: [&Raw; 2]) -> Result<Raw> {
        let product = match kernels::cross(operands.map(Raw::array), self.axis, self.gradient)? {
            Some(product) => product,
            None => self.composed(operands.map(Raw::detach))?,
        };
        Ok(record(self, &operands, product))
    }

    fn composed(self, [a, b]: [Raw; 2]) -> Result<Array> {
        let term = |left: usize, right: usize| {
            let [left, right] =
                [(&a, left), (&b, right)].map(|(x, at)| Expr::leaf(&x.slice(self.axis, at % 3, 1, 1)));
            match self.gradient {
                None => left * right,
                Some(0) => left.times_slope(right),
                Some(_) => right.times_slope(left),
            }
        };
        let [x, y, z] = [0, 1, 2].map(|at| (term(at + 1, at + 2) - term(at + 2, at + 1)).eval());
        Ok(Raw::concat(&[x?, y?, z?], self.axis)?.array)
    }
}

impl Op for Cross {
    fn saves(&self, tracked: InputSet) -> Saves {
        Saves::inputs((0..2).filter(|side| tracked.contains(1 - side)))
    }

    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        sink.add_with(0, || Self { gradient: Some(1), ..*self }.run([&saved.input(1), &upstream]))?;
        sink.add_with(1, || Self { gradient: Some(0), ..*self }.run([&upstream, &saved.input(0)]))
    }

    fn jvp(&self, saved: &Saved<'_>, tangents: Tangents<'_>) -> Result<Raw> {
        tangents.sum(|side, tangent| match side {
            0 => self.run([&tangent, &saved.input(1)]),
            _ => self.run([&saved.input(0), &tangent]),
        })
    }
}
