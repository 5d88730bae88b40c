//! Element-wise functions of more than two operands, as a few steps of a chain.

use super::expr::Expr;
use crate::autograd::wide;
use half::{bf16, f16};
use shapewise_kernels::{Binary, DType, Element, Instr, Unary};

impl Expr {
    /// The point at `weight` on the line from this chain to `end`. It is measured from the nearer of the two, so that
    /// both are met exactly.
    pub fn lerp(self, end: Expr, weight: Expr) -> Expr {
        let span = end.clone() - self.clone();
        let known = match *weight.chain().program.steps() {
            [(Instr::Const(known), _)] => Some(f64::from_scalar(known)),
            _ => None,
        };
        let (origin, share) = match known {
            Some(known) if known.abs() < 0.5 => (self, weight),
            Some(_) => (end, weight - 1.0),
            None => {
                let is_near = weight.clone().unary(Unary::Abs).with(Binary::Lt, 0.5);
                (is_near.clone().select(self, end), is_near.select(weight.clone(), weight - 1.0))
            }
        };
        let may_be_an_end = known.is_none_or(|known| known == 0.0 || known == 1.0);
        share.binary(if may_be_an_end { Binary::MulUnlessZero } else { Binary::Mul }, span) + origin
    }

    /// As [`lerp`](Self::lerp), for a weight between 0 and 1 and ends that may be infinite. Equal ends give exactly
    /// themselves, and ends whose difference is not finite are weighted one by one.
    pub fn weighted_mean(self, end: Expr, weight: Expr) -> Expr {
        let (gap, rest) = (end.clone() - self.clone(), weight.number(1.0) - weight.clone());
        let weighted = rest.binary(Binary::MulUnlessZero, self.clone())
            + weight.clone().binary(Binary::MulUnlessZero, end);
        gap.clone().unary(Unary::IsFinite).select(self + weight * gap, weighted)
    }

    /// Replaces NaN, ∞ and -∞.
    pub fn nan_to_num(self, [nan, positive, negative]: [Expr; 3]) -> Expr {
        // Half precision is computed in `f32`, where a value can be finite that overflows once it is stored.
        let dtype = self.dtype();
        let x = if self.is_leaf() || wide(dtype) == dtype { self } else { self.widened().cast(dtype) };
        let is = |value| x.clone().with(Binary::Eq, value);
        let finite =
            x.clone().replaced(is(f64::INFINITY), positive).replaced(is(f64::NEG_INFINITY), negative);
        finite.replaced(x.unary(Unary::IsNan), nan)
    }

    /// `mask.select(value, self)`, with the mask computed last, so that the CPU need not store it.
    fn replaced(self, mask: Expr, value: Expr) -> Expr {
        let [mut kept, mut value, mut mask] = Self::make_room([self, value, mask]);
        let (dtype, chain) = (kept.dtype(), kept.chain_mut());
        let (no, yes) = (chain.result(), chain.absorb(value.chain_mut()));
        let instr = Instr::Select(chain.absorb(mask.chain_mut()), yes, no);
        kept.then(instr, dtype)
    }

    /// The greatest finite number of this chain's type, which is a float.
    pub fn greatest(&self) -> f64 {
        match self.dtype() {
            DType::F16 => f16::MAX.into(),
            DType::BF16 => bf16::MAX.into(),
            DType::F32 => f32::MAX.into(),
            _ => f64::MAX,
        }
    }
}
