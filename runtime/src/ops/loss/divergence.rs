//! The Kullback-Leibler divergence.

use super::rules::Predicts;
use crate::autograd::Raw;
use crate::fuse::Expr;
use crate::named::Named;
use crate::shape::axis::{Axes, AxisInfo};
use crate::tensor::device::SameDevice;
use crate::tensor::element::{Float, SameElement};
use crate::tensor::rules::ReducesAxes;
use crate::{Placement, Shape, Tensor};
use shapewise_kernels::{Binary, Unary};

impl<S: Shape, E: Float, D: Placement> Tensor<S, E, D> {
    /// The mean Kullback-Leibler divergence KL(p ‖ q). This tensor is ln q, as from
    /// [`log_softmax`](Self::log_softmax), and the target is p itself, as from [`softmax`](Self::softmax).
    ///
    /// The terms `p * (ln p - ln q)` are summed over `classes`, which is one axis or a list, and averaged over all the
    /// other axes. For one other axis that is PyTorch's `batchmean`. Where p is 0, the term and its gradients are 0.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, Class = 2 }
    /// let (student, teacher) = (zeros((B::of(2), Class)), tensor!([B, Class] = [[0.5, 0.5], [0.0, 1.0]]));
    /// let loss: Tensor![] = tensor!(student.log_softmax(Class).kl_div(teacher, Class));
    /// assert_close!(loss, tensor!([] = { 2f32.ln() / 2.0 }));
    /// ```
    #[doc(alias = "kl_divergence")]
    #[track_caller]
    pub fn kl_div<R: Shape, L, Rows: Shape, At, TargetAt>(
        &self,
        probabilities: &Tensor<R, impl SameElement<E>, impl SameDevice<D>>,
        classes: L,
    ) -> Tensor<(), E, D>
    where
        Self: ReducesAxes<L, Rows, At>,
        S: Predicts<R, TargetAt>,
    {
        let x = self.named("kl_div");
        x.gives_across(x.mean_loss(
            Rows::AXES,
            Expr::leaf(&x.divergence(probabilities.named(x.op), Axes::spanning(classes))),
        ))
    }

    /// [`kl_div`](Self::kl_div) for each distribution, to be weighted or masked.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, Class = 2 }
    /// let (student, teacher) = (zeros((B::of(2), Class)), tensor!([B, Class] = [[0.5, 0.5], [0.0, 1.0]]));
    /// let each: Tensor![B] = tensor!(student.log_softmax(Class).kl_div_each(teacher, Class));
    /// assert_close!(each, tensor!([B] = [0.0, 2f32.ln()]));
    /// ```
    #[track_caller]
    pub fn kl_div_each<R: Shape, L, Rows: Shape, At, TargetAt>(
        &self,
        probabilities: &Tensor<R, impl SameElement<E>, impl SameDevice<D>>,
        classes: L,
    ) -> Tensor<Rows, E, D>
    where
        Self: ReducesAxes<L, Rows, At>,
        S: Predicts<R, TargetAt>,
    {
        let x = self.named("kl_div_each");
        x.gives_across(
            x.check(x.divergence(probabilities.named(x.op), Axes::spanning(classes)).cast(E::DTYPE)),
        )
    }
}

impl Named<'_> {
    /// The divergence of each distribution, in the type that is computed in.
    #[track_caller]
    fn divergence(self, probabilities: Named<'_>, classes: Axes) -> Raw {
        let over = self.logarithms_over(classes, probabilities);
        let terms = self.compare(probabilities, |log_q, p| {
            let is_impossible = p.clone().with(Binary::Eq, 0.0);
            (p.clone() * (p.unary(Unary::Ln) - log_q)).fill_where(is_impossible, 0.0)
        });
        self.summed(self.check(terms.sum(over)), AxisInfo::groups(classes.names), &[])
    }
}
