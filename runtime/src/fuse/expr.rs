//! Building an element-wise chain. [`run`](super::run) runs it.

use super::chain::{Chain, Link};
use crate::autograd::{Raw, is_identity, wide};
use half::{bf16, f16};
use shapewise_kernels::{
    Array, AxisSet, Binary, DType, Dims, Element, Error, Instr, MAX_RANK, Place, Result, Scalar, Unary,
};
use std::ops;
use std::sync::Arc;

/// An element-wise chain that has not run. It owns clones of its inputs, and is one pointer wide.
pub struct Expr(Option<Box<Chain>>);

impl Drop for Expr {
    fn drop(&mut self) {
        if let Some(chain) = self.0.take() {
            chain.recycle();
        }
    }
}

impl Clone for Expr {
    fn clone(&self) -> Self {
        let (chain, mut copy) = (self.chain(), Chain::new(self.shape(), self.place()));
        copy.program.copy_from(&chain.program);
        copy.arrays.extend_from_slice(&chain.arrays);
        copy.links.extend_from_slice(&chain.links);
        copy.failure.clone_from(&chain.failure);
        Expr(Some(copy))
    }
}

/// A chain is run before it is broadcast if it would be repeated this many times or more...
const REPEATS: usize = 4;
/// ...and the repeats would cost more than a kernel call does, in additions.
const WASTE: usize = 1 << 14;

impl Expr {
    pub(super) fn chain(&self) -> &Chain {
        self.0.as_deref().expect("only `drop` takes the chain")
    }

    pub(super) fn chain_mut(&mut self) -> &mut Chain {
        self.0.as_deref_mut().expect("only `drop` takes the chain")
    }

    pub fn leaf(value: &Raw) -> Expr {
        let mut chain = Chain::new(value.shape(), value.place());
        chain.arrays.push(value.array.clone());
        // Filled in where it lies: moving a value that was just written in pieces stalls the processor.
        chain.links.push(const { Link { node: None, positions: Dims::counting(MAX_RANK) } });
        let link = &mut chain.links[0];
        link.node = value.tracked_node();
        link.positions.truncate(value.rank());
        chain.program.push(Instr::Input(0), value.dtype());
        Expr(Some(chain))
    }

    /// The elements of `value` that a store into it is about to overwrite.
    pub fn overwritten(value: &Raw) -> Expr {
        let mut chain = Chain::new(value.shape(), value.place());
        chain.program.push(Instr::Dest, value.dtype());
        Expr(Some(chain))
    }

    pub fn constant(value: Scalar, dtype: DType, dims: &[usize], place: Place) -> Expr {
        let mut chain = Chain::new(dims.into(), place);
        chain.program.push(Instr::Const(value), dtype);
        Expr(Some(chain))
    }

    /// Each element's position along `axis`, as `i64`.
    pub fn position(dims: &[usize], axis: usize, place: Place) -> Result<Expr> {
        if dims.contains(&0) {
            return Ok(Expr::constant(Scalar::Int(0), DType::I64, dims, place));
        }
        Ok(Expr::leaf(&Array::iota(dims[axis], place)?.into()).broadcast(dims, &[axis]))
    }

    /// A constant with this chain's sizes, element type and device.
    pub fn number(&self, value: f64) -> Expr {
        Expr::constant(Scalar::Float(value), self.dtype(), self.dims(), self.place())
    }

    pub fn dims(&self) -> &[usize] {
        &self.chain().dims
    }

    /// The sizes, as a value.
    pub fn shape(&self) -> Dims {
        self.chain().dims
    }

    pub fn dtype(&self) -> DType {
        self.chain().dtype()
    }

    pub fn place(&self) -> Place {
        self.chain().place
    }

    /// Whether this is one input, perhaps broadcast, with nothing to compute.
    pub fn is_leaf(&self) -> bool {
        matches!(self.chain().program.steps(), [(Instr::Input(_), _)])
    }

    /// Whether the result will need a gradient rule.
    pub fn is_tracked(&self) -> bool {
        self.chain().is_tracked() && self.dtype().is_float()
    }

    pub fn reads(&self, storage: &Array) -> bool {
        self.chain().arrays.iter().any(|array| array.shares_storage(storage))
    }

    /// Whether some element could stop the run, as an integer division by zero does, or a user's function.
    pub fn can_fail(&self) -> bool {
        let mut steps = self.chain().program.steps().iter();
        steps.any(|(instr, dtype)| {
            let divides = matches!(instr, Instr::Binary(Binary::Div | Binary::Rem | Binary::Pow, ..));
            (divides && !dtype.is_float()) || matches!(instr, Instr::Call(..))
        })
    }

    /// Gives the chain the sizes `dims`. Its axis `i` becomes axis `positions[i]`, and it repeats along the others.
    pub fn broadcast(mut self, dims: &[usize], positions: &[usize]) -> Expr {
        debug_assert!(positions.iter().map(|&at| dims[at]).eq(self.dims().iter().copied()));
        if dims.len() == positions.len() && is_identity(positions) {
            return self;
        }
        if self.is_worth_running_before(dims) {
            self = self.settle();
        }
        let chain = self.chain_mut();
        chain.dims = Dims::from(dims);
        for link in &mut chain.links {
            link.positions.iter_mut().for_each(|at| *at = positions[*at]);
        }
        self
    }

    /// A reduced value, repeated along the axes `over` that it lost from `dims`.
    pub fn repeated(reduced: &Raw, dims: &[usize], over: AxisSet) -> Expr {
        Expr::leaf(reduced).repeated_over(dims, over)
    }

    /// As [`Expr::repeated`], for a chain.
    pub fn repeated_over(self, dims: &[usize], over: AxisSet) -> Expr {
        self.broadcast(dims, &(0..dims.len()).filter(|&axis| !over.contains(axis)).collect::<Dims>())
    }

    fn is_worth_running_before(&self, dims: &[usize]) -> bool {
        if self.is_leaf() || self.chain().arrays.is_empty() {
            return false;
        }
        let count = |dims: &[usize]| dims.iter().fold(1usize, |count, &len| count.saturating_mul(len));
        let (own, repeated) = (count(self.dims()), count(dims));
        repeated / REPEATS >= own && repeated.saturating_mul(self.chain().cost()) >= WASTE
    }

    /// Runs the chain so far, and starts a new one from its result.
    pub(super) fn settle(self) -> Expr {
        let place = self.place();
        if self.is_leaf() { self } else { self.settle_at(place) }
    }

    /// As [`settle`](Self::settle), with the result moved to `place`.
    pub(super) fn settle_at(self, place: Place) -> Expr {
        let (dtype, dims) = (self.dtype(), self.shape());
        match self.eval().and_then(|value| value.to(place)) {
            Ok(value) => Expr::leaf(&value),
            Err(error) => Expr::failure(error, dtype, &dims, place),
        }
    }

    /// A chain that gives this error when it is run.
    pub(super) fn failure(error: Error, dtype: DType, dims: &[usize], place: Place) -> Expr {
        let mut stand_in = Expr::constant(Scalar::Int(0), dtype, dims, place);
        stand_in.chain_mut().failure = Some(Arc::new(error));
        stand_in
    }

    /// Runs the longest operands until one more step over all of them fits in a program.
    pub(super) fn make_room<const N: usize>(mut operands: [Expr; N]) -> [Expr; N] {
        while !Chain::fit(&operands.each_ref().map(Expr::chain)) {
            let longest = operands.iter_mut().max_by_key(|operand| operand.chain().program.steps().len());
            let longest = longest.expect("a step has an operand");
            *longest = Expr(longest.0.take()).settle();
        }
        operands
    }

    pub(super) fn then(mut self, instr: Instr, dtype: DType) -> Expr {
        self.chain_mut().program.push(instr, dtype);
        self
    }

    pub fn unary(self, op: Unary) -> Expr {
        if matches!(op, Unary::IsNan | Unary::IsFinite) && self.is_leaf() && !self.dtype().is_float() {
            return Expr::constant(
                Scalar::Bool(op == Unary::IsFinite),
                DType::Bool,
                self.dims(),
                self.place(),
            );
        }
        let [x] = Self::make_room([self]);
        let dtype = op.result(x.dtype());
        let instr = Instr::Unary(op, x.chain().result());
        x.then(instr, dtype)
    }

    /// The usual small powers become products and roots, as in PyTorch.
    pub fn binary(self, op: Binary, other: Expr) -> Expr {
        if let (Binary::Pow, &[(Instr::Const(power), _)]) = (op, other.chain().program.steps())
            && other.chain().failure.is_none()
        {
            let (power, is_float) = (f64::from_scalar(power), self.dtype().is_float());
            match power {
                2.0 => return self.unary(Unary::Square),
                3.0 => return self.clone().unary(Unary::Square) * self,
                4.0 => return self.unary(Unary::Square).unary(Unary::Square),
                0.5 if is_float => return self.unary(Unary::Sqrt),
                -0.5 if is_float => return self.unary(Unary::Rsqrt),
                -1.0 if is_float => return self.unary(Unary::Recip),
                -2.0 if is_float => return self.unary(Unary::Recip).unary(Unary::Square),
                _ => {}
            }
        }
        let [mut a, mut b] = Self::make_room([self, other]);
        let dtype = op.result(a.dtype());
        if dtype != a.dtype() {
            // A comparison. Half precision computes in `f32`, where 0.1 is not the 0.1 that a tensor holds.
            (a, b) = (a.rounded(), b.rounded());
        }
        let instr = Instr::Binary(op, a.chain().result(), a.chain_mut().absorb(b.chain_mut()));
        a.then(instr, dtype)
    }

    /// Rounds a lone number to its element type.
    fn rounded(self) -> Expr {
        let value = match *self.chain().program.steps() {
            [(Instr::Const(value), DType::F16)] => f16::from_scalar(value).to_scalar(),
            [(Instr::Const(value), DType::BF16)] => bf16::from_scalar(value).to_scalar(),
            _ => return self,
        };
        Expr::constant(value, self.dtype(), self.dims(), self.place())
    }

    /// `yes` where this mask is true, and `no` elsewhere.
    pub fn select(self, yes: Expr, no: Expr) -> Expr {
        let [mut mask, mut yes, mut no] = Self::make_room([self, yes, no]);
        let (dtype, chain) = (yes.dtype(), mask.chain_mut());
        let instr =
            Instr::Select(chain.result(), chain.absorb(yes.chain_mut()), chain.absorb(no.chain_mut()));
        mask.then(instr, dtype)
    }

    pub fn cast(self, dtype: DType) -> Expr {
        if dtype == self.dtype() {
            return self;
        }
        let [x] = Self::make_room([self]);
        let instr = Instr::Cast(x.chain().result());
        x.then(instr, dtype)
    }

    /// Half precision as `f32`, and any other type as it is.
    pub fn widened(self) -> Expr {
        let dtype = wide(self.dtype());
        self.cast(dtype)
    }

    /// `self op value`.
    pub fn with(self, op: Binary, value: f64) -> Expr {
        let value = self.number(value);
        self.binary(op, value)
    }

    /// A step of the chain rule: this gradient times a slope. A gradient of 0 stays 0, so that what the loss leaves
    /// out cannot reach it by being infinite or NaN.
    pub fn times_slope(self, slope: Expr) -> Expr {
        self.binary(Binary::MulUnlessZero, slope)
    }

    /// `value` where `mask` is true, and this chain elsewhere.
    pub fn fill_where(self, mask: Expr, value: f64) -> Expr {
        mask.select(self.number(value), self)
    }

    /// Limits the elements to `low..=high`. As in PyTorch, an element on a bound gets no gradient if the bound is a
    /// number, and shares it evenly with a bound that is a tensor.
    pub fn clamp(self, low: Expr, high: Expr) -> Expr {
        let bound = |x: Expr, reached, op, limit: Expr| {
            if x.is_tracked() && limit.chain().arrays.is_empty() {
                // The comparison alone will do unless the bound is NaN, or is rounded for it.
                let is_number = matches!(*limit.chain().program.steps(), [(Instr::Const(value), dtype)]
                    if !f64::from_scalar(value).is_nan() && dtype == wide(dtype));
                let is_reached = x.clone().binary(reached, limit.clone());
                is_reached.select(limit.clone(), if is_number { x } else { x.binary(op, limit) })
            } else {
                x.binary(op, limit)
            }
        };
        bound(bound(self, Binary::Le, Binary::Max, low), Binary::Ge, Binary::Min, high)
    }
}

impl Raw {
    /// The start of a chain that computes in `f32` if this value has half precision.
    pub fn wide(&self) -> Expr {
        Expr::leaf(self).widened()
    }

    pub fn cast(&self, dtype: DType) -> Result<Raw> {
        Expr::leaf(self).cast(dtype).eval()
    }
}

macro_rules! operators {
    ($($op:ident $method:ident),*) => {$(
        impl ops::$op for Expr {
            type Output = Expr;
            fn $method(self, other: Expr) -> Expr {
                self.binary(Binary::$op, other)
            }
        }

        impl ops::$op<f64> for Expr {
            type Output = Expr;
            fn $method(self, value: f64) -> Expr {
                self.with(Binary::$op, value)
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div);
