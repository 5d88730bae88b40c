//! Reductions.
//!
//! The methods are written out because rustc quotes a failed bound, and would quote the whole of a macro around it.

mod across;
mod named;
mod op;
mod product;

use crate::named::{Chain, Sizes};
use crate::shape::After;
use crate::shape::axis::Axes;
use crate::shape::rules::{Drops, HasShape, MayMix, NamesAxisToMix, TakesAxes, prerequisite, sealed};
use crate::tensor::element::{Arithmetic, Float, Mask};
use crate::tensor::rules::{ReducesAxes, ReducesSquare};
use crate::{AxisNames, Element, Placement, Shape, Tensor};
use shapewise_kernels::Reduce;

/// An [`AxisList`], where other libraries would also take a second tensor.
#[diagnostic::on_unimplemented(
    message = "expected an axis name or a list of names, found `{Self}`",
    label = "axes go by name, never by number",
    note = "pass a name declared in `axes!`, such as `B`; to compare element by element, write `a.maximum(b)` or `a.minimum(b)`",
    note = "error index: axis-by-number"
)]
pub trait AxesNotOperand<Checked> {}
prerequisite!(AxesNotOperand<> if AxisNames);

/// [`ReducesAxes`], for `max` and `min`, which take axes and not a second operand.
#[diagnostic::on_unimplemented(
    message = "expected an axis name or a list of names, found `{L}`",
    label = "axes go by name, never by number",
    note = "pass a name declared in `axes!`, such as `B`; to compare element by element, write `a.maximum(b)` or `a.minimum(b)`",
    note = "error index: axis-by-number"
)]
pub trait ComparesAlong<L, Out, At>: TakesAxes<L> {
    sealed!();
}
#[cfg(not(doc))]
impl<T: HasShape<Shape = S>, S, L, Checked, Given, Marked, Over, Out, I>
    ComparesAlong<L, Out, (Checked, Over, I)> for T
where
    L: AxesNotOperand<Checked>,
    After<Checked, L>: AxisNames<Names = Given>,
    After<Given, L>: AxisNames<MarkedOr<()> = Marked>,
    Marked: MayMix<L, Given, Over>,
    After<Over, S>: Drops<Over, Out, I>,
{
    sealed!(impl);
}

#[track_caller]
pub(crate) fn reduce<Out: Shape, E, D>(
    chain: Chain,
    op: &'static str,
    how: Reduce,
    over: Option<Axes>,
) -> Tensor<Out, E, D> {
    Tensor::from_raw(chain.reduce(op, how, over, Out::AXES))
}

impl<S: Shape, E: Arithmetic, D: Placement> Tensor<S, E, D> {
    /// The sum over one axis or several. Half precision accumulates in `f32`, and an empty sum is 0.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, F = 2 }
    /// let x = tensor!([B, F] = [[1.0, 2.0], [3.0, 5.0]]);
    /// let rows: Tensor![B] = x.sum(F);
    /// assert_eq!(rows.to_vec(), [3.0, 8.0]);
    /// assert_eq!(tensor!(x.sum([B, F])).item(), 11.0);
    /// ```
    #[track_caller]
    pub fn sum<L, Out: Shape, At>(&self, over: L) -> Tensor<Out, E, D>
    where
        Self: ReducesAxes<L, Out, At>,
    {
        reduce(self.chain(), "sum", Reduce::Sum, Some(Axes::spanning(over)))
    }

    /// The product over one axis or several. An empty product is 1.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, F = 2 }
    /// let x = tensor!([B, F] = [[1.0, 2.0], [3.0, 5.0]]);
    /// let rows: Tensor![B] = x.prod(F);
    /// assert_eq!(rows.to_vec(), [2.0, 15.0]);
    /// ```
    #[track_caller]
    pub fn prod<L, Out: Shape, At>(&self, over: L) -> Tensor<Out, E, D>
    where
        Self: ReducesAxes<L, Out, At>,
    {
        reduce(self.chain(), "prod", Reduce::Prod, Some(Axes::spanning(over)))
    }

    /// The sum of all elements. Naming the axes in [`sum`](Self::sum) is safer: it notices one that should not be there.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, F = 2 }
    /// let x = tensor!([B, F] = [[1.0, 2.0], [3.0, 5.0]]);
    /// let total: Tensor![] = x.sum_all();
    /// assert_eq!(total.item(), 11.0);
    /// ```
    #[track_caller]
    pub fn sum_all(&self) -> Tensor<(), E, D> {
        reduce(self.chain(), "sum_all", Reduce::Sum, None)
    }

    /// The sum of the [`diagonal`](Self::diagonal) of two axes of one size.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { N = 2 }
    /// let trace: Tensor![] = arange((N, Twin::<N>)).trace(N, Twin::<N>);
    /// assert_eq!(trace.item(), 3.0);
    /// ```
    ///
    /// # Panics
    ///
    /// If two run-time axes differ in size.
    #[track_caller]
    pub fn trace<A, Second, Out: Shape, At>(
        &self,
        first: A,
        second: impl NamesAxisToMix<Second, At>,
    ) -> Tensor<Out, E, D>
    where
        Self: ReducesSquare<A, Second, Out, At>,
    {
        let x = self.named("trace");
        let [a, b] = x.square(Axes::of((first, second)));
        x.computes(x.raw.trace(a, b))
    }
}

impl<S: Shape, E: Float, D: Placement> Tensor<S, E, D> {
    /// The mean over one axis or several. An empty mean is NaN.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, F = 2 }
    /// let x = tensor!([B, F] = [[1.0, 2.0], [3.0, 5.0]]);
    /// let centred: Tensor![B, F] = tensor!(x - x.mean(F));
    /// assert_eq!(centred.to_vec(), [-0.5, 0.5, -1.0, 1.0]);
    /// ```
    #[track_caller]
    pub fn mean<L, Out: Shape, At>(&self, over: L) -> Tensor<Out, E, D>
    where
        Self: ReducesAxes<L, Out, At>,
    {
        reduce(self.chain(), "mean", Reduce::Mean, Some(Axes::spanning(over)))
    }

    /// The mean of all elements. Naming the axes in [`mean`](Self::mean) is safer: it notices one that should not be there.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, F = 2 }
    /// let x = tensor!([B, F] = [[1.0, 2.0], [3.0, 5.0]]);
    /// let mean: Tensor![] = x.mean_all();
    /// assert_eq!(mean.item(), 2.75);
    /// ```
    #[track_caller]
    pub fn mean_all(&self) -> Tensor<(), E, D> {
        reduce(self.chain(), "mean_all", Reduce::Mean, None)
    }
}

impl<S: Shape, E: Element, D: Placement> Tensor<S, E, D> {
    /// The largest element over one axis or several. NaN propagates, and ties share the gradient evenly.
    ///
    /// # Panics
    ///
    /// If a named axis is empty.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, F = 2 }
    /// let x = tensor!([B, F] = [[1.0, 2.0], [3.0, 5.0]]);
    /// let columns: Tensor![F] = x.max(B);
    /// assert_eq!(columns.to_vec(), [3.0, 5.0]);
    /// ```
    #[track_caller]
    pub fn max<L, Out: Shape, At>(&self, over: L) -> Tensor<Out, E, D>
    where
        Self: ComparesAlong<L, Out, At>,
    {
        reduce(self.chain(), "max", Reduce::Max, Some(Axes::spanning(over)))
    }

    /// The smallest element over one axis or several. NaN propagates, and ties share the gradient evenly.
    ///
    /// # Panics
    ///
    /// If a named axis is empty.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, F = 2 }
    /// let x = tensor!([B, F] = [[1.0, 2.0], [3.0, 5.0]]);
    /// let columns: Tensor![F] = x.min(B);
    /// assert_eq!(columns.to_vec(), [1.0, 2.0]);
    /// ```
    #[track_caller]
    pub fn min<L, Out: Shape, At>(&self, over: L) -> Tensor<Out, E, D>
    where
        Self: ComparesAlong<L, Out, At>,
    {
        reduce(self.chain(), "min", Reduce::Min, Some(Axes::spanning(over)))
    }

    /// Whether a mask is true anywhere along one axis or several.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, F = 2 }
    /// let x = tensor!([B, F] = [[1.0, 2.0], [3.0, 5.0]]);
    /// let large: Tensor![B; bool] = tensor!((x > 4.0).any(F));
    /// assert_eq!(large.to_vec(), [false, true]);
    /// ```
    #[track_caller]
    pub fn any<L, Out: Shape, At>(&self, over: L) -> Tensor<Out, E, D>
    where
        Self: ReducesAxes<L, Out, At>,
        E: Mask,
    {
        reduce(self.chain(), "any", Reduce::Max, Some(Axes::spanning(over)))
    }

    /// Whether a mask is true everywhere along one axis or several.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, F = 2 }
    /// let x = tensor!([B, F] = [[1.0, 2.0], [3.0, 5.0]]);
    /// let small: Tensor![B; bool] = tensor!((x < 4.0).all(F));
    /// assert_eq!(small.to_vec(), [true, false]);
    /// ```
    #[track_caller]
    pub fn all<L, Out: Shape, At>(&self, over: L) -> Tensor<Out, E, D>
    where
        Self: ReducesAxes<L, Out, At>,
        E: Mask,
    {
        reduce(self.chain(), "all", Reduce::Min, Some(Axes::spanning(over)))
    }

    /// The position of the largest element along an axis: of the first among equals, and of the first NaN if there is one.
    /// Several axes count as one, in the order given, with the last changing fastest.
    ///
    /// # Panics
    ///
    /// If a named axis is empty.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, F = 2 }
    /// let x = tensor!([B, F] = [[1.0, 2.0], [3.0, 5.0]]);
    /// let at: Tensor![B; i64] = x.argmax(F);
    /// assert_eq!(at.to_vec(), [1, 1]);
    /// assert_eq!(tensor!(x.argmax([B, F])).item(), 3);
    /// ```
    #[track_caller]
    pub fn argmax<L, Out: Shape, At>(&self, over: L) -> Tensor<Out, i64, D>
    where
        Self: ReducesAxes<L, Out, At>,
    {
        self.extreme("argmax", Axes::spanning(over), true)
    }

    /// The position of the smallest element along an axis: of the first among equals, and of the first NaN if there is one.
    /// Several axes count as one, in the order given, with the last changing fastest.
    ///
    /// # Panics
    ///
    /// If a named axis is empty.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, F = 2 }
    /// let x = tensor!([B, F] = [[1.0, 2.0], [3.0, 5.0]]);
    /// let at: Tensor![B; i64] = x.argmin(F);
    /// assert_eq!(at.to_vec(), [0, 0]);
    /// ```
    #[track_caller]
    pub fn argmin<L, Out: Shape, At>(&self, over: L) -> Tensor<Out, i64, D>
    where
        Self: ReducesAxes<L, Out, At>,
    {
        self.extreme("argmin", Axes::spanning(over), false)
    }

    #[track_caller]
    fn extreme<Out: Shape>(&self, op: &'static str, over: Axes, largest: bool) -> Tensor<Out, i64, D> {
        let x = self.named(op);
        let over = x.spanned(over);
        let (set, how) = (over.iter().copied().collect(), if largest { Reduce::Max } else { Reduce::Min });
        x.finds_positions(&over);
        let found = if let Some(collective) = x.across(set) {
            let part = x.sizes().window(op, "");
            Sizes { dims: &part.whole, ..x.sizes() }.require_elements(op, set);
            x.raw.arg_reduce_across(&over, how, &part, &collective)
        } else {
            x.sizes().require_elements(op, set);
            x.raw.arg_reduce(&over, largest)
        };
        x.gives_across(x.check(found))
    }
}
