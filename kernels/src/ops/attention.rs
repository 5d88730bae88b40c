//! Scaled dot-product attention. Operands have equal batch sizes, which a stride of 0 can provide.

use super::linalg::{matmul, matrices, with_columns};
use super::{check_alike, check_dims, check_dtype, check_place};
use crate::backend::Backend;
use crate::dims::same;
use crate::error::ensure;
use crate::{Array, DType, Dims, Place, Result, Scalar};

const OP: &str = "attention";

/// `softmax(scale · q kᵀ) v`. A query that sees no key gives 0.
///
/// Nothing passes between a query and a key that is hidden from it, not even a NaN.
#[derive(Clone, Copy, Debug)]
pub struct Attention<'a> {
    /// The queries, `[.., t, d]`.
    pub q: &'a Array,
    /// The keys, `[.., s, d]`.
    pub k: &'a Array,
    /// The values, `[.., s, e]`.
    pub v: &'a Array,
    /// A query sees a key only where this `[.., t, s]` of `bool` is true.
    pub mask: Option<&'a Array>,
    /// Whether a query sees no later key, with the last query level with the last key.
    pub causal: bool,
    /// The factor of the scores.
    pub scale: f64,
}

/// The result of attention, with what a fused backward pass needs beside the operands.
#[derive(Clone, Debug)]
pub struct Trace {
    pub(crate) mixed: Array,
    /// The denominator of each softmax.
    #[cfg_attr(not(feature = "cuda"), expect(dead_code))]
    pub(crate) denominators: Array,
}

impl Attention<'_> {
    /// Returns the sizes of the result.
    fn check(&self) -> Result<Dims> {
        let &Self { q, k, v, mask, .. } = self;
        check_dtype(OP, q.dtype(), q.dtype().is_float())?;
        check_alike(OP, q, k)?;
        check_alike(OP, q, v)?;
        let ((batch, _, d), (k_batch, s, _), (_, _, e)) =
            (matrices(OP, q)?, matrices(OP, k)?, matrices(OP, v)?);
        ensure!(same(batch, k_batch), "{OP}: sizes {:?} and {:?} do not fit", q.dims(), k.dims());
        check_dims(OP, k, &with_columns(k, d))?;
        check_dims(OP, v, &with_columns(k, e))?;
        mask.map(|mask| check_mask(mask, q.place(), &with_columns(q, s))).transpose()?;
        Ok(with_columns(q, e))
    }

    /// The result, `[.., t, e]`, in memory linear in `t`.
    pub fn run(&self) -> Result<Array> {
        let (&Self { q, k, v, mask, causal, scale }, dims) = (self, self.check()?);
        if v.layout().count() == 0 {
            return Array::full(&dims, Scalar::Int(0), q.dtype(), q.place());
        }
        Array::allocate(&dims, q.dtype(), q.place())?
            .filled_by(|out| q.place().attention(out, q, k, v, mask, causal, scale))
    }

    /// As [`run`](Self::run), with a trace if the back end has fused [`gradients`](Self::gradients) for this case.
    pub fn run_traced(&self) -> Result<(Array, Option<Trace>)> {
        let dims = self.check()?;
        if [self.q, self.v].iter().all(|operand| operand.layout().count() > 0)
            && let Some(trace) = self.q.place().trace_attention(self, &dims)?
        {
            return Ok((trace.mixed.clone(), Some(trace)));
        }
        Ok((self.run()?, None))
    }

    /// The gradients of the queries, the keys and the values, given that of the result. A query for which that is all
    /// zeros adds nothing to any of them.
    ///
    /// `trace` must come from [`run_traced`](Self::run_traced) on the same operands.
    pub fn gradients(&self, trace: &Trace, upstream: &Array) -> Result<[Array; 3]> {
        let dims = self.check()?;
        for array in [&trace.mixed, upstream] {
            check_alike(OP, self.q, array)?;
            check_dims(OP, array, &dims)?;
        }
        ensure!(self.k.layout().count() > 0, "{OP}: the trace is that of other operands");
        self.q.place().attention_gradients(self, trace, upstream)
    }

    /// As [`gradients`](Self::gradients), if the back end needs no trace for them.
    pub fn untraced_gradients(&self, upstream: &Array) -> Result<Option<[Array; 3]>> {
        let (&Self { q, k, v, .. }, place) = (self, self.q.place());
        let Some(kernel) = place.untraced_attention_gradients() else { return Ok(None) };
        check_alike(OP, q, upstream)?;
        check_dims(OP, upstream, &self.check()?)?;
        let is_empty = upstream.layout().count() == 0 || v.layout().count() == 0;
        let like = |x: &Array| match is_empty {
            true => Array::full(x.dims(), Scalar::Int(0), x.dtype(), place),
            false => Array::allocate(x.dims(), x.dtype(), place),
        };
        let mut gradients = [like(q)?, like(k)?, like(v)?];
        if !is_empty {
            kernel(&mut gradients, self, upstream)?;
        }
        Ok(Some(gradients))
    }
}

/// A product of matrices in which the terms of hidden weights are left out, whatever they and their values hold.
///
/// A hidden weight must be zero, or else not finite.
#[derive(Clone, Copy, Debug)]
pub struct VisibleProduct<'a> {
    /// `[.., m, k]`, of `f32` or `f64`.
    pub weights: &'a Array,
    /// `[.., k, n]`.
    pub values: &'a Array,
    /// A weight is visible only where this `[.., m, k]` of `bool` is true.
    pub mask: Option<&'a Array>,
    /// A weight is visible only if its column less its row lies between these two, or is one of them.
    pub diagonals: [i64; 2],
}

impl VisibleProduct<'_> {
    /// The result, `[.., m, n]`. Only a GPU has it, and does not wait.
    pub fn run(&self) -> Result<Array> {
        let &Self { weights, values, mask, .. } = self;
        check_dtype(OP, weights.dtype(), matches!(weights.dtype(), DType::F32 | DType::F64))?;
        mask.map(|mask| check_mask(mask, weights.place(), weights.dims())).transpose()?;
        let plain = matmul(weights, values)?;
        if weights.layout().count() == 0 {
            return Ok(plain);
        }
        plain.filled_by(|out| weights.place().repair_product(out, self))
    }
}

fn check_mask(mask: &Array, place: Place, dims: &[usize]) -> Result<()> {
    ensure!(mask.dtype() == DType::Bool, "{OP}: the mask holds {}, not bool", mask.dtype());
    check_place(mask, place)?;
    check_dims(OP, mask, dims)
}

/// [`Attention::run`] on these operands.
pub fn attention(
    q: &Array,
    k: &Array,
    v: &Array,
    mask: Option<&Array>,
    causal: bool,
    scale: f64,
) -> Result<Array> {
    Attention { q, k, v, mask, causal, scale }.run()
}
