//! A contraction of `f32` operands that are rounded to half precision, with sums and a result in `f32`.

use super::op::Plan;
use crate::autograd::{Op, Raw, Saved, Sink, Tangents, record};
use shapewise_kernels::{Array, DType, Result, Source};

/// The graph keeps the rounded operands in place of the others, and takes the rounding to have a slope of 1.
struct Rounded {
    plan: Plan,
    dtype: DType,
    /// Those that the other's derivative needs.
    operands: [Option<Array>; 2],
}

/// A value's place in the graph, and its rounded elements.
type Operand = (Raw, Array);

fn contract(plan: Plan, [(a, left), (b, right)]: [&Operand; 2]) -> Result<Raw> {
    let product = plan.widening().evaluate(&left.clone().into(), &right.clone().into())?;
    let operands = [b.is_tracked().then(|| left.clone()), a.is_tracked().then(|| right.clone())];
    Ok(record(Rounded { plan, dtype: left.dtype(), operands }, &[a, b], product))
}

fn operand(value: Raw, dtype: DType) -> Result<Operand> {
    value.rounded(dtype).map(|rounded| (value, rounded))
}

impl Rounded {
    fn saved(&self, saved: &Saved<'_>, side: usize) -> Result<Operand> {
        let rounded = self.operands[side].clone().expect("an operand is kept if the other is tracked");
        Ok((saved.input_stand_in(side)?.unwrap_or_else(|| rounded.clone().into()), rounded))
    }
}

impl Op for Rounded {
    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        let upstream = operand(upstream, self.dtype)?;
        (0..2).try_for_each(|side| {
            sink.add_with(side, || {
                contract(self.plan.adjoint(side), [&upstream, &self.saved(saved, 1 - side)?])
            })
        })
    }

    fn jvp(&self, saved: &Saved<'_>, tangents: Tangents<'_>) -> Result<Raw> {
        tangents.sum(|side, tangent| {
            let (tangent, other) = (operand(tangent, self.dtype)?, self.saved(saved, 1 - side)?);
            contract(self.plan, if side == 0 { [&tangent, &other] } else { [&other, &tangent] })
        })
    }
}

impl Raw {
    /// As [`dot`](Raw::dot), but under [`autocast`](crate::autocast) a matrix product rounds its operands.
    #[inline]
    pub fn autocast_dot(&self, other: &Raw, over: &[(usize, usize)], out: &[Source]) -> Result<Raw> {
        let rounding = self.rounds_to().map(|dtype| (dtype, Plan::new(over, out)));
        match rounding.filter(|(_, plan)| plan.is_matrix_product()) {
            Some((dtype, plan)) => {
                contract(plan, [&operand(self.clone(), dtype)?, &operand(other.clone(), dtype)?])
            }
            None => self.dot(other, over, out),
        }
    }
}
