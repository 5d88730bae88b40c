//! Softmax and its relatives.

mod across;
pub(crate) mod op;

use crate::shape::axis::Axes;
use crate::tensor::element::Float;
use crate::tensor::rules::{MixesAxes, ReducesAxes};
use crate::{Placement, Shape, Tensor};

impl<S: Shape, E: Float, D: Placement> Tensor<S, E, D> {
    /// `exp(x)`, scaled to sum to 1 over one axis or several. Where all are `-inf`, as in a fully masked row, it is 0.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, F = 2 }
    /// let x = tensor!([B, F] = [[3.0, 3.0], [0.0, f32::NEG_INFINITY]]);
    /// let p: Tensor![B, F] = x.softmax(F);
    /// assert_close!(p, tensor!([B, F] = [[0.5, 0.5], [1.0, 0.0]]));
    /// ```
    #[track_caller]
    pub fn softmax<L, At>(&self, over: L) -> Self
    where
        Self: MixesAxes<L, At>,
    {
        let x = self.named("softmax");
        x.gives(x.softmax(x.logits_over(Axes::spanning(over)), false))
    }

    /// The logarithm of [`softmax`](Self::softmax), which does not underflow.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, F = 2 }
    /// let x = tensor!([B, F] = [[500.0, 0.0]]);
    /// let log_p: Tensor![B, F] = x.log_softmax(F);
    /// assert_close!(log_p, tensor!([B, F] = [[0.0, -500.0]]));
    /// ```
    #[track_caller]
    pub fn log_softmax<L, At>(&self, over: L) -> Self
    where
        Self: MixesAxes<L, At>,
    {
        let x = self.named("log_softmax");
        x.gives(x.softmax(x.logits_over(Axes::spanning(over)), true))
    }

    /// `ln(sum(exp(x)))` over one axis or several, without overflow. Of no elements it is `-inf`.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { N }
    /// let total: Tensor![] = tensor!([N] = [1000.0, 1000.0]).logsumexp(N);
    /// assert!((total.item() - 1000.6931).abs() < 1e-3);
    /// ```
    #[track_caller]
    pub fn logsumexp<L, Out: Shape, At>(&self, over: L) -> Tensor<Out, E, D>
    where
        Self: ReducesAxes<L, Out, At>,
    {
        let x = self.named("logsumexp");
        x.gives_across(x.logsumexp(x.spanned_set(Axes::spanning(over))))
    }
}
