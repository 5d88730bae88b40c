//! Element-wise chains, aligned by name.

use super::{Named, Sizes, check, check_places, fail};
use crate::autograd::Raw;
use crate::fuse::Expr;
use crate::named::audit::{self, Known};
use crate::shape::axis::AxisInfo;
use shapewise_kernels::{AxisSet, Binary, Custom, DType, Dims, Layout, Place, Scalar, Unary};

/// An element-wise chain that has not run, with the names of its axes.
pub struct Chain {
    pub(crate) expr: Expr,
    pub(crate) axes: &'static [AxisInfo],
    /// The last step, which stands for the chain in messages.
    op: &'static str,
    /// What a running audit knows of its values.
    pub(crate) facts: Known,
}

/// An operation as users write it.
pub(crate) fn spelling(op: Binary) -> &'static str {
    match op {
        Binary::Add => "+",
        Binary::Sub => "-",
        Binary::Mul => "*",
        Binary::Div => "/",
        Binary::Rem => "%",
        Binary::Lt => "<",
        Binary::Le => "<=",
        Binary::Gt => ">",
        Binary::Ge => ">=",
        Binary::Eq => "==",
        Binary::Ne => "!=",
        Binary::And => "&",
        Binary::Or => "|",
        Binary::Xor => "^",
        Binary::Shl => "<<",
        Binary::Shr => ">>",
        _ => op.name(),
    }
}

impl Chain {
    #[inline]
    pub(crate) fn leaf(raw: &Raw, axes: &'static [AxisInfo]) -> Self {
        Self { expr: Expr::leaf(raw), axes, op: "", facts: audit::read(raw) }
    }

    pub(crate) fn constant(value: Scalar, dtype: DType, like: Sizes<'_>, place: Place) -> Self {
        let expr = Expr::constant(value, dtype, like.dims, place);
        Self { expr, axes: like.axes, op: "[..] =", facts: audit::number(value) }
    }

    /// A number that has this chain's axes and device.
    pub(crate) fn number(&self, value: Scalar, dtype: DType) -> Self {
        Self::constant(value, dtype, self.sizes(), self.expr.place())
    }

    pub(crate) fn sizes(&self) -> Sizes<'_> {
        Sizes { axes: self.axes, dims: self.expr.dims() }
    }

    /// Stretches the chain over a shape that has all of its axes.
    #[track_caller]
    pub(crate) fn spread(self, op: &str, over: Sizes<'_>, place: Place) -> Expr {
        check_places(op, place, self.expr.place());
        if let Some(clash) = over.clash(self.sizes(), AxisSet::EMPTY) {
            fail(op, clash);
        }
        let positions: Dims = self.axes.iter().map(|&axis| over.at(axis)).collect();
        self.expr.broadcast(over.dims, &positions)
    }

    /// One step over several operands, in the axes of the leftmost among those of the highest rank.
    #[track_caller]
    pub(crate) fn zip<const N: usize>(
        op: &'static str,
        operands: [Self; N],
        step: impl FnOnce([Expr; N]) -> Expr,
    ) -> Self {
        let widest =
            operands.iter().rev().max_by_key(|operand| operand.axes.len()).expect("a step has an operand");
        let (axes, dims, place) = (widest.axes, widest.expr.shape(), operands[0].expr.place());
        let over = Sizes { axes, dims: &dims };
        let facts = audit::step(op, operands.each_ref());
        let mut exprs = [const { None }; N];
        for (expr, operand) in exprs.iter_mut().zip(operands) {
            *expr = Some(operand.spread(op, over, place));
        }
        Self { expr: step(exprs.map(|expr| expr.expect("each is filled in"))), axes, op, facts }
    }

    #[track_caller]
    pub(crate) fn unary(self, op: Unary) -> Self {
        let facts = audit::step(op.name(), [&self]);
        Self { expr: self.expr.unary(op), axes: self.axes, op: op.name(), facts }
    }

    pub(crate) fn cast(self, dtype: DType) -> Self {
        let is_mask = self.expr.dtype() == DType::Bool;
        let facts = if is_mask { audit::step(audit::CAST_OF_MASK, [&self]) } else { self.facts };
        Self { expr: self.expr.cast(dtype), axes: self.axes, op: "cast", facts }
    }

    #[track_caller]
    pub(crate) fn binary(self, op: Binary, other: Self) -> Self {
        let (ours, theirs) = (&self.expr, &other.expr);
        if self.axes == other.axes && ours.dims().iter().eq(theirs.dims()) && ours.place() == theirs.place() {
            // Nothing needs aligning, which on small tensors would take longer than the step.
            let facts = audit::step(spelling(op), [&self, &other]);
            return Self { expr: self.expr.binary(op, other.expr), axes: self.axes, op: spelling(op), facts };
        }
        Self::zip(spelling(op), [self, other], |[a, b]| a.binary(op, b))
    }

    /// A user's function of this chain, and of `other` if it takes two operands.
    #[track_caller]
    pub(crate) fn call(self, function: Custom, other: Option<Self>) -> Self {
        match other {
            Some(other) => Self::zip(function.name(), [self, other], |[a, b]| a.call(&function, Some(b))),
            None => Self::zip(function.name(), [self], |[x]| x.call(&function, None)),
        }
    }

    /// The remainder with the divisor's sign.
    #[track_caller]
    pub(crate) fn remainder(self, divisor: Self) -> Self {
        Self::zip("remainder", [self, divisor], |[x, divisor]| {
            let rest = x.binary(Binary::Rem, divisor.clone());
            let negative = |value: &Expr| value.clone().with(Binary::Lt, 0.0);
            let opposed = negative(&rest).binary(Binary::Xor, negative(&divisor));
            let wraps = opposed.binary(Binary::And, rest.clone().with(Binary::Ne, 0.0));
            let shift = wraps.select(divisor, rest.number(0.0));
            rest + shift
        })
    }

    #[track_caller]
    pub(crate) fn clamp(self, low: Self, high: Self) -> Self {
        Self::zip("clamp", [self, low, high], |[x, low, high]| x.clamp(low, high))
    }

    #[track_caller]
    pub(crate) fn lerp(self, end: Self, weight: Self) -> Self {
        Self::zip("lerp", [self, end, weight], |[start, end, weight]| start.lerp(end, weight))
    }

    #[track_caller]
    pub(crate) fn nan_to_num(self) -> Self {
        Self::zip("nan_to_num", [self], |[x]| {
            let replacements = [0.0, x.greatest(), -x.greatest()].map(|value| x.number(value));
            x.nan_to_num(replacements)
        })
    }

    #[track_caller]
    pub(crate) fn nan_to_num_with(self, [nan, positive, negative]: [Self; 3]) -> Self {
        let operands = [self, nan, positive, negative];
        Self::zip("nan_to_num_with", operands, |[x, replacements @ ..]| x.nan_to_num(replacements))
    }

    #[track_caller]
    pub(crate) fn if_else(self, yes: Self, no: Self) -> Self {
        Self::zip("if_else", [self, yes, no], |[mask, yes, no]| mask.select(yes, no))
    }

    /// Runs the chain, and puts the result's axes in `order`, as a view.
    #[track_caller]
    pub(crate) fn run(self, order: &'static [AxisInfo]) -> Raw {
        let Self { expr, axes, op, facts } = self;
        let (dims, computes) = (expr.shape(), !expr.is_leaf());
        let mut raw = check(op, Sizes { axes, dims: &dims }, expr.eval());
        if computes {
            audit::record_chain(op, &mut raw, axes, facts);
        } else {
            audit::attach(&mut raw, facts);
        }
        if axes == order {
            return raw;
        }
        let unordered = Named { op: "reorder", raw: &raw, axes };
        unordered.record(unordered.arranged(order), order)
    }

    /// `target = self` or `target op= self`, on all of `target` or on a region of it.
    #[track_caller]
    pub(crate) fn write(
        self,
        op: Option<Binary>,
        target: &mut Raw,
        region: Option<&Layout>,
        axes: &'static [AxisInfo],
    ) {
        let name = match op.map(spelling) {
            None => "assign",
            Some("+") => "+=",
            Some("-") => "-=",
            Some("*") => "*=",
            Some("/") => "/=",
            Some("%") => "%=",
            Some("&") => "&=",
            Some("|") => "|=",
            Some("<<") => "<<=",
            Some(">>") => ">>=",
            Some(_) => "^=",
        };
        let dims = Dims::from(region.map_or(target.dims(), Layout::dims));
        let sizes = Sizes { axes, dims: &dims };
        let in_place =
            region.is_some() || (target.is_writable() && !target.is_tracked() && !self.expr.is_tracked());
        let write = audit::Write::begin(name, target, &self);
        let value = self.spread(name, sizes, target.place());
        let written = match region {
            Some(region) => target.write(region, op, value),
            None => target.write_all(op, value),
        };
        check(name, sizes, written);
        target.settle(sizes.groups());
        if let Some(write) = write {
            write.record(target, region, axes, in_place);
        }
    }
}
