//! Losses. Each computes in `f32` if its operands have half precision.

mod divergence;
mod named;
mod op;
pub(crate) mod rules;
pub(crate) mod settings;
mod with_settings;

use crate::ops::index::rules::Indices;
use crate::shape::axis::Axes;
use crate::tensor::device::SameDevice;
use crate::tensor::element::{Float, SameElement};
use crate::tensor::rules::ReducesAxis;
use crate::{Element, Placement, Shape, Tensor};
use rules::{Labels, Logits, Predicts};
use shapewise_kernels::Unary;

impl<S: Shape, E: Float, D: Placement> Tensor<S, E, D> {
    /// The mean squared difference from a target with the same axes.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B }
    /// let (prediction, target) = (tensor!([B] = [1.0, 5.0]), tensor!([B] = [1.0, 2.0]));
    /// let loss: Tensor![] = tensor!(prediction.mse(target));
    /// assert_eq!(loss.item(), 4.5);
    /// ```
    #[doc(alias = "mse_loss")]
    #[track_caller]
    pub fn mse<R: Shape, At>(
        &self,
        target: &Tensor<R, impl SameElement<E>, impl SameDevice<D>>,
    ) -> Tensor<(), E, D>
    where
        S: Predicts<R, At>,
    {
        let x = self.named("mse");
        x.gives_across(
            x.mean_loss(S::AXES, x.compare(target.named(x.op), |x, y| (x - y).unary(Unary::Square))),
        )
    }

    /// The mean absolute difference from a target with the same axes.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B }
    /// let (prediction, target) = (tensor!([B] = [1.0, 5.0]), tensor!([B] = [1.0, 2.0]));
    /// assert_eq!(tensor!(prediction.l1(target)).item(), 1.5);
    /// ```
    #[doc(alias = "l1_loss", alias = "mae")]
    #[track_caller]
    pub fn l1<R: Shape, At>(
        &self,
        target: &Tensor<R, impl SameElement<E>, impl SameDevice<D>>,
    ) -> Tensor<(), E, D>
    where
        S: Predicts<R, At>,
    {
        let x = self.named("l1");
        x.gives_across(x.mean_loss(S::AXES, x.compare(target.named(x.op), |x, y| (x - y).unary(Unary::Abs))))
    }

    /// The mean Huber loss: half the squared difference up to `delta`, and a straight line beyond.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B }
    /// let (prediction, target) = (tensor!([B] = [2.0, 5.0]), tensor!([B] = [1.0, 2.0]));
    /// assert_eq!(tensor!(prediction.huber(target, 1.0)).item(), 1.5);
    /// ```
    ///
    /// # Panics
    ///
    /// If `delta` is not positive.
    #[doc(alias = "huber_loss", alias = "smooth_l1_loss")]
    #[track_caller]
    pub fn huber<R: Shape, At>(
        &self,
        target: &Tensor<R, impl SameElement<E>, impl SameDevice<D>>,
        delta: f64,
    ) -> Tensor<(), E, D>
    where
        S: Predicts<R, At>,
    {
        let x = self.named("huber");
        x.gives_across(x.mean_loss(S::AXES, x.huber(target.named(x.op), delta)))
    }

    /// [`huber`](Self::huber) at each position, to be weighted or masked.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B }
    /// let (prediction, target) = (tensor!([B] = [2.0, 5.0]), tensor!([B] = [1.0, 2.0]));
    /// let each: Tensor![B] = tensor!(prediction.huber_each(target, 1.0));
    /// assert_eq!(each.to_vec(), [0.5, 2.5]);
    /// ```
    ///
    /// # Panics
    ///
    /// As [`huber`](Self::huber).
    #[track_caller]
    pub fn huber_each<R: Shape, At>(
        &self,
        target: &Tensor<R, impl SameElement<E>, impl SameDevice<D>>,
        delta: f64,
    ) -> Self
    where
        S: Predicts<R, At>,
    {
        let x = self.named("huber_each");
        x.computes(x.huber(target.named(x.op), delta).cast(E::DTYPE).eval())
    }

    /// The mean binary cross-entropy of these logits, against probabilities with the same axes.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B }
    /// let (logits, target) = (tensor!([B] = [0.0, 0.0]), tensor!([B] = [1.0, 0.0]));
    /// assert_close!(tensor!(logits.bce_with_logits(target)), tensor!([] = { 2f32.ln() }));
    /// ```
    #[doc(alias = "binary_cross_entropy", alias = "binary_cross_entropy_with_logits")]
    #[track_caller]
    pub fn bce_with_logits<R: Shape, At>(
        &self,
        target: &Tensor<R, impl SameElement<E>, impl SameDevice<D>>,
    ) -> Tensor<(), E, D>
    where
        S: Predicts<R, At>,
    {
        let x = self.named("bce_with_logits");
        x.gives_across(x.mean_loss(S::AXES, x.binary_cross_entropy(target.named(x.op), None)))
    }

    /// [`bce_with_logits`](Self::bce_with_logits) at each position, to be weighted or masked.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B }
    /// let (logits, target) = (tensor!([B] = [200.0, 200.0]), tensor!([B] = [1.0, 0.0]));
    /// let each: Tensor![B] = tensor!(logits.bce_with_logits_each(target));
    /// assert_close!(each, tensor!([B] = [0.0, 200.0]));
    /// ```
    #[track_caller]
    pub fn bce_with_logits_each<R: Shape, At>(
        &self,
        target: &Tensor<R, impl SameElement<E>, impl SameDevice<D>>,
    ) -> Self
    where
        S: Predicts<R, At>,
    {
        let x = self.named("bce_with_logits_each");
        x.computes(x.binary_cross_entropy(target.named(x.op), None).cast(E::DTYPE).eval())
    }
}

impl<S: Shape, E: Element, D: Placement> Tensor<S, E, D> {
    /// The mean cross-entropy of these logits. The labels are positions on the axis `classes`, and have all the
    /// other axes.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, T, Class = 4 }
    /// let (logits, labels) = (zeros((B::of(1), T::of(2), Class)), tensor!([B, T; i64] = [[3, 0]]));
    /// let loss: Tensor![] = tensor!(logits.cross_entropy(labels, Class));
    /// assert_close!(loss, tensor!([] = { 4f32.ln() }));
    /// ```
    ///
    /// # Panics
    ///
    /// If a label is negative or past the end. A GPU reports this at the [next read](crate::Placement::synchronize).
    /// To ignore a label, use [`cross_entropy_with`](Self::cross_entropy_with).
    #[track_caller]
    pub fn cross_entropy<R, A, Rows: Shape, At, LabelsAt>(
        &self,
        labels: &Tensor<R, impl Indices<LabelsAt>, impl SameDevice<D>>,
        classes: A,
    ) -> Tensor<(), E, D>
    where
        Self: ReducesAxis<A, Rows, At>,
        R: Shape + Labels<Rows, At, LabelsAt>,
        E: Logits<At>,
    {
        let x = self.named("cross_entropy");
        x.gives_across(
            x.mean_loss(Rows::AXES, x.surprise(labels.named(x.op), Axes::spanning(classes), Rows::AXES)),
        )
    }

    /// [`cross_entropy`](Self::cross_entropy) for each label, to be weighted or masked.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { T, Class = 2 }
    /// let (logits, labels) = (zeros((T::of(3), Class)), tensor!([T; i64] = [1, 0, 0]));
    /// let counts = tensor!([T] = [1.0, 1.0, 0.0]);
    /// let loss = tensor!((logits.cross_entropy_each(labels, Class) * counts).sum(T) / counts.sum(T));
    /// assert_close!(loss, tensor!([] = { 2f32.ln() }));
    /// ```
    ///
    /// # Panics
    ///
    /// As [`cross_entropy`](Self::cross_entropy).
    #[track_caller]
    pub fn cross_entropy_each<R, A, Rows: Shape, At, LabelsAt>(
        &self,
        labels: &Tensor<R, impl Indices<LabelsAt>, impl SameDevice<D>>,
        classes: A,
    ) -> Tensor<Rows, E, D>
    where
        Self: ReducesAxis<A, Rows, At>,
        R: Shape + Labels<Rows, At, LabelsAt>,
        E: Logits<At>,
    {
        let x = self.named("cross_entropy_each");
        x.gives_across(
            x.check(
                x.surprise(labels.named(x.op), Axes::spanning(classes), Rows::AXES).cast(E::DTYPE).eval(),
            ),
        )
    }
}
