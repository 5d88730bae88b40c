//! Contraction of two tensors, as one batched matrix product.

use crate::autograd::{InputSet, Op, Raw, Saved, Saves, Sink, Tangents, inverse, no_grad, record, wide};
use crate::fuse::Expr;
use crate::named::Sources;
use shapewise_kernels::{
    self as kernels, Array, AxisSet, Binary, Dims, MAX_RANK, Place, Result, Screened, Source, Unary,
};

/// The role of each axis of a contraction's operand.
#[derive(Clone, Copy, Default)]
struct Roles {
    batch: Dims,
    /// The axes that only this operand has, and where the result has them.
    own: Dims,
    own_in_result: Dims,
    summed: Dims,
}

/// A contraction by position.
#[derive(Clone, Copy, Default)]
pub(super) struct Plan {
    sides: [Roles; 2],
    batch_in_result: Dims,
    /// Which operand is a gradient, if one is. On a GPU, its zeros leave out their terms.
    gradient: Option<usize>,
    /// Whether a product of half precision gives `f32`.
    widens: bool,
}

fn join(parts: [&Dims; 3]) -> Dims {
    parts.into_iter().flat_map(|part| part.iter().copied()).collect()
}

impl Plan {
    pub fn new(over: &[(usize, usize)], out: &[Source]) -> Plan {
        let mut plan = Plan::default();
        let [left, right] = &mut plan.sides;
        for &(a, b) in over {
            left.summed.push(a);
            right.summed.push(b);
        }
        for (at, source) in out.iter().enumerate() {
            let (side, axis) = match (source.left, source.right) {
                (Some(a), Some(b)) => {
                    left.batch.push(a.into());
                    right.batch.push(b.into());
                    plan.batch_in_result.push(at);
                    continue;
                }
                (Some(a), None) => (&mut *left, a),
                (None, b) => (&mut *right, b.expect("a result axis comes from an operand")),
            };
            side.own.push(axis.into());
            side.own_in_result.push(at);
        }
        plan
    }

    fn of_matrices(rank: usize) -> Plan {
        let (rows, columns) = (rank - 2, rank - 1);
        let batch = (0..rows).map(|axis| (Some(axis), Some(axis)));
        Plan::new(&[(columns, rows)], &Sources::new(batch.chain([(Some(rows), None), (None, Some(columns))])))
    }

    /// Runs the contraction, and records it with its operands as they were given, and not as copied for the product.
    fn contract(self, a: &Raw, b: &Raw) -> Result<Raw> {
        Ok(record(self, &[a, b], self.evaluate(a, b)?))
    }

    pub fn evaluate(self, a: &Raw, b: &Raw) -> Result<Array> {
        Ok(no_grad(|| if self.gradient.is_some() { self.pull(a, b) } else { self.run([a, b]) })?.array)
    }

    pub fn widening(self) -> Plan {
        Plan { widens: true, ..self }
    }

    /// The contraction of the result's gradient with the other operand, which gives `side`'s gradient.
    pub fn adjoint(&self, side: usize) -> Plan {
        let (this, other) = (self.sides[side], self.sides[1 - side]);
        let grad = Roles {
            batch: self.batch_in_result,
            own: this.own_in_result,
            own_in_result: this.own,
            summed: other.own_in_result,
        };
        let other =
            Roles { batch: other.batch, own: other.summed, own_in_result: this.summed, summed: other.own };
        Plan { sides: [grad, other], batch_in_result: this.batch, gradient: Some(0), widens: false }
    }

    /// Runs an [adjoint](Self::adjoint) without the terms in which the gradient is 0, so that an infinity or a NaN
    /// which the loss leaves out does not reach it.
    fn pull(self, grad: &Raw, other: &Raw) -> Result<Raw> {
        if self.is_element_wise() {
            return self.run([grad, other]);
        }
        grad.without_zero_terms(other, |grad, other| self.run([grad, other]))
    }

    /// Whether it is a sum of pairs, or scales one operand by the other, so that a matrix product would gain nothing.
    fn is_element_wise(&self) -> bool {
        let [left, right] = &self.sides;
        match (left.own.is_empty(), right.own.is_empty()) {
            (true, true) => true,
            (false, false) => false,
            _ => left.summed.is_empty(),
        }
    }

    /// Whether it sums over an axis, and is no mere sum of pairs.
    pub fn is_matrix_product(&self) -> bool {
        !self.is_element_wise() && !self.sides[0].summed.is_empty()
    }

    fn run(mut self, mut operands: [&Raw; 2]) -> Result<Raw> {
        // The operand with the result's last axis goes on the right, so that the result is row-major if it can be.
        if self.sides[0].own_in_result.iter().max() > self.sides[1].own_in_result.iter().max()
            && !self.sides[1].own.is_empty()
        {
            self.sides.swap(0, 1);
            operands.swap(0, 1);
            self.gradient = self.gradient.map(|side| 1 - side);
        }
        self.order_summed(operands);
        let ([a, b], [left, right]) = (operands, &self.sides);
        let batch = left.batch.len();
        let (a, b) = (
            a.permute(&join([&left.batch, &left.own, &left.summed])),
            b.permute(&join([&right.batch, &right.summed, &right.own])),
        );
        let (rows, columns) = (batch + left.own.len(), batch + right.summed.len());
        let dtype = if self.widens { wide(a.dtype()) } else { a.dtype() };
        let product = if self.is_element_wise() {
            let op = if self.gradient.is_some() { Binary::MulUnlessZero } else { Binary::Mul };
            let dims = if a.rank() < b.rank() { b.dims() } else { a.dims() };
            let [a, b] =
                [&a, &b].map(|x| Expr::repeated(x, dims, (x.rank()..dims.len()).collect()).cast(dtype));
            let (terms, over) = (a.binary(op, b), (batch..dims.len()).collect::<AxisSet>());
            if left.summed.is_empty() { terms.eval() } else { terms.sum(over) }?
        } else {
            let dims: Dims = a.dims()[..rows].iter().chain(&b.dims()[columns..]).copied().collect();
            let a = as_matrices(&a, batch, rows)?;
            let product = with_scattered(&a, &b, batch, columns).unwrap_or_else(|| {
                let b = as_matrices(&b, batch, columns)?;
                let mended = self
                    .gradient
                    .and_then(|side| kernels::gradient_product([a.array(), b.array()], side, dtype));
                mended.unwrap_or_else(|| kernels::matmul_as(a.array(), b.array(), dtype))
            });
            Raw::from(product?).reshape(&dims)?
        };
        Ok(product.permute(&inverse(&join([
            &self.batch_in_result,
            &left.own_in_result,
            &right.own_in_result,
        ]))))
    }

    /// Sums in the larger operand's memory order, which is its best chance of needing no copy.
    fn order_summed(&mut self, operands: [&Raw; 2]) {
        if self.sides[0].summed.len() < 2 {
            return;
        }
        let larger = usize::from(operands[1].count() > operands[0].count());
        let (axes, layout) = (self.sides[larger].summed, operands[larger].array().layout());
        // A view that repeats elements is copied in any order; the other operand's order may still save a copy.
        if layout.overlaps() {
            return;
        }
        let mut order: Dims = (0..axes.len()).collect();
        order.sort_unstable_by_key(|&at| (std::cmp::Reverse(layout.strides()[axes[at]]), at));
        for side in &mut self.sides {
            side.summed = order.iter().map(|&at| side.summed[at]).collect();
        }
    }
}

impl Op for Plan {
    fn saves(&self, tracked: InputSet) -> Saves {
        Saves::inputs((0..2).filter(|side| tracked.contains(1 - side)))
    }

    fn vjp(&self, saved: &Saved<'_>, upstream: Raw, sink: &mut Sink<'_>) -> Result<()> {
        (0..2).try_for_each(|side| {
            sink.add_with(side, || self.adjoint(side).contract(&upstream, &saved.input(1 - side)))
        })
    }

    fn jvp(&self, saved: &Saved<'_>, tangents: Tangents<'_>) -> Result<Raw> {
        tangents.sum(|side, tangent| match side {
            0 => self.contract(&tangent, &saved.input(1)),
            _ => self.contract(&saved.input(0), &tangent),
        })
    }
}

/// A product of vectors and matrices with no batch axis, which needs no plan.
#[inline]
fn plain(a: &Raw, b: &Raw, over: &[(usize, usize)], out: &[Source]) -> Option<Result<Array>> {
    let &[(a_axis, b_axis)] = over else { return None };
    match out {
        _ if a.rank() + b.rank() != out.len() + 2 => None,
        [Source { left: None, .. }, _] => kernels::plain_product(b.array(), b_axis, a.array(), a_axis),
        _ => kernels::plain_product(a.array(), a_axis, b.array(), b_axis),
    }
}

/// One product whose right operand would have to be copied to become a matrix, as a convolution's windows would.
fn with_scattered(a: &Raw, b: &Raw, batch: usize, split: usize) -> Option<Result<Array>> {
    let (&[.., m, k], layout) = (a.dims(), b.array().layout()) else { return None };
    let n = b.dims()[split..].iter().fold(1, |n: usize, &len| n.saturating_mul(len));
    if b.dims()[..batch].iter().any(|&len| len != 1) || layout.reshape(&[k, n]).is_some() {
        return None;
    }
    kernels::product_with_axes(a.try_reshape(&[m, k])?.array(), b.array(), split)
}

/// Merges the axes `batch..split` into rows and the rest into columns.
fn as_matrices(x: &Raw, batch: usize, split: usize) -> Result<Raw> {
    let (dims, strides) = (x.dims(), x.array().layout().strides());
    let (rows, columns) = (dims[batch..split].iter().product(), dims[split..].iter().product());
    let sized = |rows, columns| -> Dims {
        match batch + 2 > MAX_RANK {
            true => Dims::from(&[dims[..batch].iter().product(), rows, columns][..]),
            false => dims[..batch].iter().copied().chain([rows, columns]).collect(),
        }
    };
    if let Some(view) = x.try_reshape(&sized(rows, columns)) {
        return Ok(view);
    }
    // A copy is fastest when its innermost loop is long and reads neighbours.
    let slowness = |axis: usize| (dims[axis] < 8, strides[axis]);
    if batch < split && split < dims.len() && slowness(split - 1) < slowness(dims.len() - 1) {
        let turned: Dims = (0..batch).chain(split..dims.len()).chain(batch..split).collect();
        return Ok(x.permute(&turned).reshape(&sized(columns, rows))?.transposed());
    }
    x.reshape(&sized(rows, columns))
}

impl Raw {
    /// `product` of this gradient and `other`, which sums products of their elements, without the terms in which the
    /// gradient is 0. On a GPU, `product` must leave them out itself.
    pub fn without_zero_terms(
        &self,
        other: &Raw,
        product: impl Fn(&Raw, &Raw) -> Result<Raw>,
    ) -> Result<Raw> {
        let share = product(self, other)?;
        // An infinity or a NaN shows in both of these, and the smaller is the quicker to look through.
        let array = if share.count() < other.count() { &share } else { other }.array();
        let smaller = std::iter::once(Screened { position: 0, array, limit: f64::MAX });
        if share.place() != Place::Cpu || kernels::screen(smaller)?.is_none() {
            return Ok(share);
        }
        let is_wild = || Expr::leaf(other).unary(Unary::IsFinite).unary(Unary::Not);
        let tamed = product(self, &Expr::leaf(other).fill_where(is_wild(), 0.0).eval()?)?;
        let ones = |mask: Expr| mask.cast(self.dtype()).eval();
        let wild_terms = product(&ones(Expr::leaf(self).with(Binary::Ne, 0.0))?, &ones(is_wild())?)?;
        Expr::leaf(&wild_terms).with(Binary::Eq, 0.0).select(Expr::leaf(&tamed), Expr::leaf(&share)).eval()
    }

    /// Multiplies, and sums over the pairs of axes in `over`. The result is in `out`'s order, perhaps as a view.
    pub fn dot(&self, other: &Raw, over: &[(usize, usize)], out: &[Source]) -> Result<Raw> {
        match plain(self, other, over, out) {
            Some(product) if !(self.is_tracked() || other.is_tracked()) => product.map(Raw::from),
            Some(product) => Ok(record(Plan::new(over, out), &[self, other], product?)),
            None => Plan::new(over, out).contract(self, other),
        }
    }

    /// As [`Raw::matmul`], for a gradient on the left: the terms in which it is 0 are left out.
    pub fn gradient_matmul(&self, other: &Raw) -> Result<Raw> {
        Plan { gradient: Some(0), ..Plan::of_matrices(self.rank()) }.contract(self, other)
    }

    /// The product of `[.., m, k]` and `[.., k, n]`, with equal leading sizes.
    pub fn matmul(&self, other: &Raw) -> Result<Raw> {
        Ok(record(
            Plan::of_matrices(self.rank()),
            &[self, other],
            kernels::matmul(self.array(), other.array())?,
        ))
    }
}
