//! Normalising each channel over a batch.

use super::arguments::LayerAxis;
use super::field::Field;
use super::rules::{Feeds, TakesElements};
use super::setting::not_negative;
use super::walk::{Shared, Unique};
use super::weight::Weight;
use super::{Layer, Mode, Module};
use crate::autograd::{Raw, is_rerun, no_grad, wide};
use crate::fuse::Expr;
use crate::named::check;
use crate::ops::statistics::across::Moments;
use crate::tensor::element::SameElement;
use crate::{Axis, DType, Float, Placement, Shape, Tensor};
use shapewise_kernels::{self as kernels, AxisSet, Binary, Dims, Reduce, Unary};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Gives each position on `C` mean 0 and variance 1 over all other axes, then scales and shifts it.
///
/// Training uses the batch's statistics, and moves the running ones towards them, also in a frozen layer.
/// Evaluation uses the running ones. One layer serves for PyTorch's `BatchNorm1d`, `2d` and `3d`.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { B, C = 1 }
/// let (norm, x) = (nn::BatchNorm::new(C), tensor!([B, C] = [[10.0], [30.0]]));
/// assert_close!(norm.forward(&x, Mode::train(&mut seeded(0))), tensor!([B, C] = [[-1.0], [1.0]]));
/// assert_close!(norm.running_mean(), tensor!([C] = [2.0]));
/// ```
///
/// Its parameters are `weight` and `bias`, and its buffers `running_mean`, `running_var` and `num_batches_tracked`.
///
/// In half precision the running statistics are kept and saved in `f32`, where a small step is not rounded away. They
/// load from either type. A channel whose batch holds a NaN or an infinity keeps the statistics that it had.
#[derive(Clone, Debug, Module)]
#[module(crate = crate)]
pub struct BatchNorm<C: Axis, E = f32> {
    weight: Weight<(C,), E>,
    bias: Weight<(C,), E>,
    #[module(buffer, flatten)]
    running: Locked<Running<C, E>>,
    eps: f64,
    momentum: f64,
}

#[derive(Clone, Debug, Module)]
#[module(crate = crate)]
struct Running<C: Axis, E> {
    running_mean: Statistic<C, E>,
    running_var: Statistic<C, E>,
    num_batches_tracked: Weight<(), i64>,
}

/// A buffer that users see as `E`, but whose elements have the type that `E` computes in.
#[derive(Clone, Debug)]
struct Statistic<C: Axis, E> {
    kept: Weight<(C,), E>,
    /// `E`, which [`Module`] has no bound on.
    shown: DType,
}

#[diagnostic::do_not_recommend]
impl<C: Axis, E> Field for Statistic<C, E> {
    fn __visit(&self, walk: &mut Shared) {
        walk.tensor_shown_as(self.shown, self.kept.raw.clone(), <(C,)>::AXES);
    }

    fn __visit_mut<'a>(&'a mut self, walk: &mut Unique<'a>) {
        walk.tensor_shown_as(self.shown, &mut self.kept.raw, <(C,)>::AXES);
    }
}

impl<C: Axis, E: Float> Statistic<C, E> {
    fn new(kept: Weight<(C,), E>) -> Self {
        Self { kept, shown: E::DTYPE }
    }

    #[track_caller]
    fn cast<F: Float>(&self) -> Statistic<C, F> {
        Statistic::new(Weight::new(check("cast", self.kept.sizes(), self.kept.raw.cast(wide(F::DTYPE)))))
    }

    #[track_caller]
    fn rounded(&self, op: &str) -> Tensor<(C,), E> {
        Tensor::from_raw(check(op, self.kept.sizes(), self.kept.raw.cast(E::DTYPE)))
    }
}

/// Lets `forward` take `&self`, like every other layer's. A clone gets a value of its own.
#[derive(Debug)]
struct Locked<M>(Mutex<M>);

impl<M> Locked<M> {
    fn lock(&self) -> MutexGuard<'_, M> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<M: Clone> Clone for Locked<M> {
    fn clone(&self) -> Self {
        Self(self.lock().clone().into())
    }
}

#[diagnostic::do_not_recommend]
impl<M: Field> Field for Locked<M> {
    fn __visit(&self, walk: &mut Shared) {
        self.lock().__visit(walk);
    }

    fn __visit_mut<'a>(&'a mut self, walk: &mut Unique<'a>) {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner).__visit_mut(walk);
    }
}

impl<C: Axis> BatchNorm<C> {
    /// A layer with weight 1, bias 0, 1e-5 for [`eps`](Self::eps) and 0.1 for [`momentum`](Self::momentum).
    #[must_use]
    #[track_caller]
    pub fn new<At>(channels: impl LayerAxis<C, At>) -> Self {
        let dims = [channels.__size()];
        let running = Running {
            running_mean: Statistic::new(Weight::constant(&dims, 0)),
            running_var: Statistic::new(Weight::constant(&dims, 1)),
            num_batches_tracked: Weight::constant(&[], 0),
        };
        let (weight, bias) = (Weight::filled(&dims, 1), Weight::filled(&dims, 0));
        Self { weight, bias, running: Locked(running.into()), eps: 1e-5, momentum: 0.1 }
    }
}

impl<C: Axis, E: Float> BatchNorm<C, E> {
    /// Sets what is added to the variance.
    ///
    /// # Panics
    ///
    /// If that is negative or not finite.
    #[must_use]
    #[track_caller]
    pub fn eps(self, eps: f64) -> Self {
        Self { eps: not_negative("`eps`", eps), ..self }
    }

    /// Sets each batch's share in the running statistics.
    ///
    /// # Panics
    ///
    /// If that is not between 0 and 1.
    #[must_use]
    #[track_caller]
    pub fn momentum(self, momentum: f64) -> Self {
        assert!((0.0..=1.0).contains(&momentum), "`momentum` lies between 0 and 1, not at {momentum}");
        Self { momentum, ..self }
    }

    /// A layer of another element type, with parameters of its own.
    #[must_use]
    #[track_caller]
    pub fn cast<F: Float>(&self) -> BatchNorm<C, F> {
        let Running { running_mean, running_var, num_batches_tracked } = self.running.lock().clone();
        let running = Running {
            running_mean: running_mean.cast(),
            running_var: running_var.cast(),
            num_batches_tracked,
        };
        let (weight, bias) = (self.weight.cast(), self.bias.cast());
        BatchNorm { weight, bias, running: Locked(running.into()), eps: self.eps, momentum: self.momentum }
    }

    /// The scale.
    pub fn weight(&self) -> Tensor<(C,), E> {
        self.weight.tensor()
    }

    /// The shift.
    pub fn bias(&self) -> Tensor<(C,), E> {
        self.bias.tensor()
    }

    /// The mean that evaluation takes away, rounded to `E`.
    #[track_caller]
    pub fn running_mean(&self) -> Tensor<(C,), E> {
        self.running.lock().running_mean.rounded("running_mean")
    }

    /// The variance that evaluation divides out, rounded to `E`. In `f16` that may be infinite where the layer's own is not.
    #[track_caller]
    pub fn running_var(&self) -> Tensor<(C,), E> {
        self.running.lock().running_var.rounded("running_var")
    }

    /// How many batches the running statistics have seen.
    pub fn num_batches_tracked(&self) -> Tensor<(), i64> {
        self.running.lock().num_batches_tracked.tensor()
    }

    /// Normalises each position on `C`. The result has `x`'s axes.
    ///
    /// # Panics
    ///
    /// In training, if there are fewer than two values for each position.
    #[track_caller]
    pub fn forward<S: Shape, D: Placement, Y: Shape, At>(
        &self,
        x: &Tensor<S, impl SameElement<E>, D>,
        mode: Mode<'_>,
    ) -> Tensor<Y, E, D>
    where
        S: Feeds<C, C, Y, At>,
    {
        let x = x.named("BatchNorm");
        let at = x.spanned_input::<C>(self.weight.len(0), &self.weight.raw);
        let others: AxisSet = (0..S::RANK).filter(|&axis| axis != at).collect();
        let collective = x.across(others).filter(|_| mode.is_training());
        let moments = collective.map(|collective| x.check(Moments::of(x.raw, others, true, &collective)));
        let count = moments
            .as_ref()
            .map_or_else(|| others.iter().map(|axis| x.raw.dims()[axis]).product(), |it| it.count);
        let spread = |per_channel: &Raw| per_channel.wide().broadcast(x.raw.dims(), &[at]);
        let scaled = if !mode.is_training() {
            let Running { running_mean, running_var, .. } = self.running.lock().clone();
            let scale = self.weight.raw.wide() * (running_var.kept.raw.wide() + self.eps).unary(Unary::Rsqrt);
            (x.raw.wide() - spread(&running_mean.kept.raw)) * spread(&x.check(scale.eval()))
        } else if count > 1 {
            Expr::leaf(&x.check(self.standardize(x.raw, others, moments))) * spread(&self.weight.raw)
        } else {
            x.fail(format_args!(
                "training needs at least two values for each `{}`, but the tensor is {}; use `Mode::eval()`, or \
                 `drop_last` on the batches",
                C::INFO,
                x.sizes()
            ))
        };
        x.computes((scaled + spread(&self.bias.raw)).cast(E::DTYPE).eval())
    }

    /// The batch with mean 0 and variance 1, in the type that `E` computes in. Its statistics go into the running ones.
    fn standardize(&self, x: &Raw, over: AxisSet, moments: Option<Moments>) -> kernels::Result<Raw> {
        let x = x.wide().eval()?;
        let unit = match &moments {
            Some(moments) => moments.unit(self.eps)?.cast(x.dtype()).eval()?,
            None => x.normalize(&over.iter().collect::<Dims>(), true, self.eps, None, None)?,
        };
        if is_rerun() {
            return Ok(unit);
        }
        let (mean, variance) = no_grad(|| match &moments {
            Some(moments @ Moments { mean: Some(mean), .. }) => {
                Ok((mean.cast(x.dtype())?, moments.variance(1).cast(x.dtype()).eval()?))
            }
            _ => {
                kernels::Result::Ok((Expr::leaf(&x).reduce(Reduce::Mean, over)?, x.variance(over, 1, false)?))
            }
        })?;

        // An optimiser skips a batch that is not finite, and evaluation has to outlive it too.
        let blend = |old: &Raw, new: &Raw| {
            let blended = Expr::leaf(old) * (1.0 - self.momentum) + Expr::leaf(new) * self.momentum;
            // A step that rounded to nothing would leave the statistic short of a steady value for good.
            let spacing = if old.dtype() == DType::F64 { f64::EPSILON } else { f32::EPSILON.into() };
            let least = Expr::leaf(old).unary(Unary::Abs) * (spacing * self.momentum.ceil());
            let gap = Expr::leaf(new) - Expr::leaf(old);
            let stalls = (gap.clone().unary(Unary::Abs) * self.momentum).binary(Binary::Lt, least.clone());
            let blended = stalls.select(Expr::leaf(old) + gap.clamp(least.clone() * -1.0, least), blended);
            Expr::leaf(&variance).unary(Unary::IsFinite).select(blended, Expr::leaf(old)).eval()
        };
        let Running { running_mean, running_var, num_batches_tracked } = &mut *self.running.lock();
        running_mean.kept.raw = blend(&running_mean.kept.raw, &mean)?;
        running_var.kept.raw = blend(&running_var.kept.raw, &variance)?;
        num_batches_tracked.raw = (Expr::leaf(&num_batches_tracked.raw) + 1.0).eval()?;
        Ok(unit)
    }
}

impl<C: Axis, E, S, F, D: Placement, Y: Shape, I> Layer<Tensor<S, F, D>, Tensor<Y, E, D>, I>
    for BatchNorm<C, E>
where
    S: Shape + Feeds<C, C, Y, I>,
    E: TakesElements<F>,
{
    fn apply(&self, x: &Tensor<S, F, D>, mode: Mode<'_>) -> Tensor<Y, E, D> {
        self.forward(E::__same(x), mode)
    }
}
