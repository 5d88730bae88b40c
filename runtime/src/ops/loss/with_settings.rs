//! The losses that take settings.

use super::named::Settings;
use super::rules::{ClassWeights, Logits, PositiveWeights, Predicts, TargetElements, Targets};
use super::settings::{BinaryCrossEntropy, CrossEntropy};
use crate::shape::axis::Axes;
use crate::tensor::device::SameDevice;
use crate::tensor::element::{Float, SameElement};
use crate::tensor::rules::ReducesAxis;
use crate::{Element, Placement, Shape, Tensor};

impl<S: Shape, E: Element, D: Placement> Tensor<S, E, D> {
    /// [`cross_entropy`](Self::cross_entropy) with an ignored label, label smoothing or class weights, as
    /// [`CrossEntropy`] sets them.
    ///
    /// The target holds labels, which have all the axes but `classes`, or probabilities, which have that axis too. A
    /// probability of 0 adds nothing, whatever its logit is. If every label is ignored, the mean is NaN and its
    /// gradient is 0, as in PyTorch.
    ///
    /// ```
    /// use shapewise::CrossEntropy;
    /// # use shapewise::prelude::*;
    /// axes! { T, Class = 2 }
    /// let logits = tensor!([T, Class] = [[0.0, 0.0], [f32::NAN, f32::NAN]]);
    /// let labels = tensor!([T; i64] = [1, -100]);
    /// let loss: Tensor![] = tensor!(logits.cross_entropy_with(labels, Class, CrossEntropy::new().ignore(-100)));
    /// assert_close!(loss, tensor!([] = { 2f32.ln() }));
    ///
    /// let soft = tensor!([Class] = [0.25, 0.75]);
    /// let loss = tensor!(logits.select(T, 0).cross_entropy_with(soft, Class, CrossEntropy::new()));
    /// assert_close!(loss, tensor!([] = { 2f32.ln() }));
    /// ```
    ///
    /// # Panics
    ///
    /// If a label that is not ignored is negative or past the end, which a GPU reports at the
    /// [next read](crate::Placement::synchronize). Also if the smoothing is not from 0 to 1, or if a label is to be
    /// ignored and the target holds probabilities.
    #[doc(alias = "ignore_index", alias = "label_smoothing", alias = "soft_cross_entropy")]
    #[track_caller]
    pub fn cross_entropy_with<R, A, Rows: Shape, At, TargetAt, WeightsAt>(
        &self,
        target: &Tensor<R, impl TargetElements<E, TargetAt>, impl SameDevice<D>>,
        classes: A,
        settings: CrossEntropy<impl ClassWeights<E, D, At, WeightsAt>>,
    ) -> Tensor<(), E, D>
    where
        Self: ReducesAxis<A, Rows, At>,
        R: Shape + Targets<S, Rows, At, TargetAt>,
        E: Logits<At>,
    {
        let x = self.named("cross_entropy_with");
        let terms = x.cross_entropy(
            target.named(x.op),
            Axes::spanning(classes),
            Rows::AXES,
            Settings::of(x, &settings),
        );
        x.gives_across(x.weighted_mean(Rows::AXES, terms))
    }

    /// [`cross_entropy_with`](Self::cross_entropy_with) at each position. It is 0 where the label is ignored.
    ///
    /// ```
    /// use shapewise::CrossEntropy;
    /// # use shapewise::prelude::*;
    /// axes! { T, Class = 2 }
    /// let (logits, labels) = (zeros((T::of(3), Class)), tensor!([T; i64] = [1, 0, -1]));
    /// let weights = tensor!([Class] = [1.0, 3.0]);
    /// let settings = CrossEntropy::new().ignore(-1).weights(&weights);
    /// let each: Tensor![T] = tensor!(logits.cross_entropy_each_with(labels, Class, settings));
    /// assert_close!(each / 2f32.ln(), tensor!([T] = [3.0, 1.0, 0.0]));
    /// ```
    ///
    /// # Panics
    ///
    /// As [`cross_entropy_with`](Self::cross_entropy_with).
    #[track_caller]
    pub fn cross_entropy_each_with<R, A, Rows: Shape, At, TargetAt, WeightsAt>(
        &self,
        target: &Tensor<R, impl TargetElements<E, TargetAt>, impl SameDevice<D>>,
        classes: A,
        settings: CrossEntropy<impl ClassWeights<E, D, At, WeightsAt>>,
    ) -> Tensor<Rows, E, D>
    where
        Self: ReducesAxis<A, Rows, At>,
        R: Shape + Targets<S, Rows, At, TargetAt>,
        E: Logits<At>,
    {
        let x = self.named("cross_entropy_each_with");
        let terms = x.cross_entropy(
            target.named(x.op),
            Axes::spanning(classes),
            Rows::AXES,
            Settings::of(x, &settings),
        );
        x.gives_across(x.check(terms.each.cast(E::DTYPE).eval()))
    }
}

impl<S: Shape, E: Float, D: Placement> Tensor<S, E, D> {
    /// [`bce_with_logits`](Self::bce_with_logits) with a weight for the positive answers, as [`BinaryCrossEntropy`]
    /// sets it.
    ///
    /// ```
    /// use shapewise::BinaryCrossEntropy;
    /// # use shapewise::prelude::*;
    /// axes! { B, Tag = 2 }
    /// let (logits, target) = (zeros((B::of(1), Tag)), tensor!([B, Tag] = [[1.0, 0.0]]));
    /// let rarity = tensor!([Tag] = [3.0, 9.0]);
    /// let loss = tensor!(logits.bce_with_logits_with(target, BinaryCrossEntropy::new().pos_weight(&rarity)));
    /// assert_close!(loss, tensor!([] = { 2.0 * 2f32.ln() }));
    /// ```
    #[doc(alias = "pos_weight")]
    #[track_caller]
    pub fn bce_with_logits_with<R: Shape, At, WeightsAt>(
        &self,
        target: &Tensor<R, impl SameElement<E>, impl SameDevice<D>>,
        settings: BinaryCrossEntropy<impl PositiveWeights<S, E, D, WeightsAt>>,
    ) -> Tensor<(), E, D>
    where
        S: Predicts<R, At>,
    {
        let x = self.named("bce_with_logits_with");
        x.gives_across(
            x.mean_loss(S::AXES, x.binary_cross_entropy(target.named(x.op), x.setting(&settings.positive))),
        )
    }

    /// [`bce_with_logits_with`](Self::bce_with_logits_with) at each position, to be weighted or masked.
    ///
    /// ```
    /// use shapewise::BinaryCrossEntropy;
    /// # use shapewise::prelude::*;
    /// axes! { B }
    /// let (logits, target) = (tensor!([B] = [-200.0, 200.0]), tensor!([B] = [1.0, 0.0]));
    /// let three = tensor!([] = 3.0);
    /// let settings = BinaryCrossEntropy::new().pos_weight(&three);
    /// let each: Tensor![B] = tensor!(logits.bce_with_logits_each_with(target, settings));
    /// assert_close!(each, tensor!([B] = [600.0, 200.0]));
    /// ```
    #[track_caller]
    pub fn bce_with_logits_each_with<R: Shape, At, WeightsAt>(
        &self,
        target: &Tensor<R, impl SameElement<E>, impl SameDevice<D>>,
        settings: BinaryCrossEntropy<impl PositiveWeights<S, E, D, WeightsAt>>,
    ) -> Self
    where
        S: Predicts<R, At>,
    {
        let x = self.named("bce_with_logits_each_with");
        let each = x.binary_cross_entropy(target.named(x.op), x.setting(&settings.positive));
        x.computes(each.cast(E::DTYPE).eval())
    }
}
