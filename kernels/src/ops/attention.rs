//! Scaled dot-product attention. Operands have equal batch sizes, which a stride of 0 can provide.

use super::linalg::{matmul, matrices, with_columns};
use super::{check_alike, check_dims, check_dtype, check_place};
use crate::backend::Backend;
use crate::dims::same;
use crate::error::ensure;
use crate::{Array, AxisSet, DType, Dims, Place, Result, Scalar, Weighting};

const OP: &str = "attention";

/// `softmax(scale · q kᵀ + bias) v`. A query that sees no key gives 0.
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
    /// `[.., t, s]`, which is added to the scores. Where it is -∞, the key is hidden. Beside half precision it may be `f32`.
    pub bias: Option<&'a Array>,
    /// The other settings.
    pub weighting: Weighting,
}

/// The result of attention, with what a fused backward pass needs beside the operands.
#[derive(Clone, Debug)]
pub struct Trace {
    pub(crate) mixed: Array,
    /// The denominator of each softmax.
    #[cfg_attr(not(feature = "cuda"), expect(dead_code))]
    pub(crate) denominators: Array,
}

/// The gradients of the operands of attention.
#[derive(Clone, Debug)]
pub struct AttentionGradients {
    /// Those of the queries, the keys and the values.
    pub operands: [Array; 3],
    /// That of the bias, in `f32` for half precision. It has the scores' sizes, or 1 where it has been summed. An axis
    /// that the bias is shared along may be left for the caller to sum.
    pub bias: Option<Array>,
}

impl<'a> Attention<'a> {
    /// With no bias, and no other setting.
    pub fn new(
        q: &'a Array,
        k: &'a Array,
        v: &'a Array,
        mask: Option<&'a Array>,
        causal: bool,
        scale: f64,
    ) -> Self {
        Self { q, k, v, mask, bias: None, weighting: Weighting::new(causal, scale) }
    }

    /// Zeros for the gradient of the bias, with a size of 1 on the axes `summed`.
    pub(crate) fn bias_sums(&self, summed: AxisSet) -> Result<Array> {
        let mut dims = with_columns(self.q, self.k.dims()[self.k.dims().len() - 2]);
        summed.iter().for_each(|axis| dims[axis] = 1);
        let dtype = if self.q.dtype() == DType::F64 { DType::F64 } else { DType::F32 };
        Array::full(&dims, Scalar::Int(0), dtype, self.q.place())
    }

    /// Checks the axes of the scores along which a bias that wants its gradient is shared.
    fn check_shared(&self, shared: Option<AxisSet>) -> Result<()> {
        let fits =
            |shared: AxisSet| self.bias.is_some() && shared.iter().all(|at| at + 1 < self.q.dims().len());
        ensure!(shared.is_none_or(fits), "{OP}: only a bias that has the keys' axis has a gradient");
        Ok(())
    }

    /// Returns the sizes of the result.
    fn check(&self) -> Result<Dims> {
        let &Self { q, k, v, mask, bias, .. } = self;
        check_dtype(OP, q.dtype(), q.dtype().is_float())?;
        check_alike(OP, q, k)?;
        check_alike(OP, q, v)?;
        let ((batch, _, d), (k_batch, s, _), (_, _, e)) =
            (matrices(OP, q)?, matrices(OP, k)?, matrices(OP, v)?);
        ensure!(same(batch, k_batch), "{OP}: sizes {:?} and {:?} do not fit", q.dims(), k.dims());
        check_dims(OP, k, &with_columns(k, d))?;
        check_dims(OP, v, &with_columns(k, e))?;
        mask.map(|mask| check_mask(mask, q.place(), &with_columns(q, s))).transpose()?;
        if let Some(bias) = bias {
            ensure!(
                bias.dtype() == q.dtype() || bias.dtype() == crate::cpu::held(q.dtype()),
                "{OP}: the queries hold {}, and the bias {}",
                q.dtype(),
                bias.dtype()
            );
            check_place(bias, q.place())?;
            check_dims(OP, bias, &with_columns(q, s))?;
        }
        Ok(with_columns(q, e))
    }

    /// The result, `[.., t, e]`, in memory linear in `t`.
    pub fn run(&self) -> Result<Array> {
        let (&Self { q, v, .. }, dims) = (self, self.check()?);
        if v.layout().count() == 0 {
            return Array::full(&dims, Scalar::Int(0), q.dtype(), q.place());
        }
        Array::allocate(&dims, q.dtype(), q.place())?.filled_by(|out| q.place().attention(out, self))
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
    /// `trace` must come from [`run_traced`](Self::run_traced) on the same operands. The bias gets a gradient if
    /// `shared` gives the axes along which it repeats. The result is `None` if the back end has no kernel for that.
    pub fn gradients(
        &self,
        trace: &Trace,
        upstream: &Array,
        shared: Option<AxisSet>,
    ) -> Result<Option<AttentionGradients>> {
        let dims = self.check()?;
        self.check_shared(shared)?;
        for array in [&trace.mixed, upstream] {
            check_alike(OP, self.q, array)?;
            check_dims(OP, array, &dims)?;
        }
        ensure!(self.k.layout().count() > 0, "{OP}: the trace is that of other operands");
        self.q.place().attention_gradients(self, trace, upstream, shared)
    }

    /// As [`gradients`](Self::gradients), if the back end needs no trace for them.
    pub fn untraced_gradients(
        &self,
        upstream: &Array,
        shared: Option<AxisSet>,
    ) -> Result<Option<AttentionGradients>> {
        let (&Self { q, k, v, .. }, place) = (self, self.q.place());
        let Some(kernel) = place.untraced_attention_gradients() else { return Ok(None) };
        check_alike(OP, q, upstream)?;
        check_dims(OP, upstream, &self.check()?)?;
        let is_empty = upstream.layout().count() == 0 || v.layout().count() == 0;
        let like = |x: &Array| match is_empty {
            true => Array::full(x.dims(), Scalar::Int(0), x.dtype(), place),
            false => Array::allocate(x.dims(), x.dtype(), place),
        };
        self.check_shared(shared)?;
        let bias = shared.map(|shared| self.bias_sums(shared)).transpose()?;
        let mut gradients = AttentionGradients { operands: [like(q)?, like(k)?, like(v)?], bias };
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
    Attention::new(q, k, v, mask, causal, scale).run()
}
