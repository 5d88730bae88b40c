//! A user's operation on the rows along one axis.

use super::rows::apply;
use crate::shape::After;
use crate::shape::axis::{Axes, run_time_axis};
use crate::shape::rules::{NamesAxis, Settled, sealed};
use crate::tensor::device::SameDevice;
use crate::tensor::element::SameElement;
use crate::tensor::rules::{Broadcasts, MapsAxis, MixesAxis, ReducesAxis};
use crate::{Float, Placement, Rest, Shape, Tensor};

/// An operation that makes each row of its result from that row of `N` inputs, one or two. A row lies along one axis.
///
/// Pass a value of the type to [`map_axis`](Tensor::map_axis), [`map_axis_as`](Tensor::map_axis_as),
/// [`reduce_axis`](Tensor::reduce_axis) or [`zip_axis`](Tensor::zip_axis).
///
/// ```
/// use shapewise::custom::{Along, AlongAxis, Rows};
/// use shapewise::prelude::*;
///
/// /// The sum of each reward and all later ones, which count less by a factor at each step.
/// #[derive(Clone, Copy)]
/// struct Discounted(f64);
///
/// impl AlongAxis for Discounted {
///     const NAME: &str = "discounted";
///
///     fn row(&self, [rewards]: [&[f64]; 1], out: &mut [f64]) {
///         let mut total = 0.0;
///         for (out, reward) in out.iter_mut().zip(rewards).rev() {
///             total = reward + self.0 * total;
///             *out = total;
///         }
///     }
///
///     fn vjp<E: Float>(&self, _: [&Rows<E>; 1], _: &Rows<E>, gradient: &Rows<E>) -> Option<[Rows<E>; 1]> {
///         Some([gradient.flip(Along).map_axis(Along, *self).flip(Along)])
///     }
/// }
///
/// axes! { T, Env }
/// let rewards = tensor!([T, Env] = [[1.0], [0.0], [8.0]]).requires_grad();
/// let returns: Tensor![T, Env] = rewards.map_axis(T, Discounted(0.5));
/// assert_eq!(returns.to_vec(), [3.0, 4.0, 8.0]);
/// assert_eq!(returns.sum_all().grad(&rewards).to_vec(), [1.0, 1.5, 1.75]);
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an operation along an axis of {N} tensor(s)",
    label = "this needs a type that implements `AlongAxis<{N}>`",
    note = "pass a value, not a reference or a closure, of a struct that implements `shapewise::custom::AlongAxis`; it comes after the axis",
    note = "error index: own-operation"
)]
pub trait AlongAxis<const N: usize = 1>: Send + Sync + 'static {
    /// The name in messages and in the audit.
    const NAME: &'static str;

    /// The body of a CUDA C++ function that does what [`row`](Self::row) does. One thread runs it for each row.
    ///
    /// It reads `x[i]`, or `a[i]` and `b[i]`, and assigns to `out[i]`, for `i` below `x.len` and `out.len`. Elements
    /// have the type `V`, which is `double` for `f64` and otherwise `float`. `constant[k]` is a `double` from
    /// [`constants`](Self::constants). Without a body, a GPU's tensors go to the CPU and back, with a warning.
    const CUDA: Option<&'static str> = None;

    /// Writes one row of the result, which starts as zeros. Rows may be empty, and several threads may run at once.
    fn row(&self, inputs: [&[f64]; N], out: &mut [f64]);

    /// The length of a row of the result, given that of the inputs. By default they are equal.
    fn output_len(&self, len: usize) -> usize {
        len
    }

    /// Up to eight settings, for [`CUDA`](Self::CUDA).
    fn constants(&self) -> Vec<f64> {
        Vec::new()
    }

    /// The gradient of each input, given the inputs, the result and the result's gradient.
    ///
    /// If it is computed from its arguments by tensor operations, derivatives of every order follow from it. A factor that
    /// it makes from plain numbers counts as a constant in those. Write a gradient of zero as `gradient * 0.0`.
    ///
    /// Without it, a backward pass or a Jacobian through this operation panics.
    fn vjp<E: Float>(
        &self,
        inputs: [&Rows<E>; N],
        result: &Rows<E>,
        gradient: &Rows<E>,
    ) -> Option<[Rows<E>; N]> {
        let _ = (inputs, result, gradient);
        None
    }

    /// The rate at which the result changes as the inputs move along `tangents`. By default it is derived from
    /// [`vjp`](Self::vjp).
    fn jvp<E: Float>(
        &self,
        inputs: [&Rows<E>; N],
        result: &Rows<E>,
        tangents: [&Rows<E>; N],
    ) -> Option<Rows<E>> {
        let _ = (inputs, result, tangents);
        None
    }
}

/// A tensor of any rank, as the rules of an [`AlongAxis`] see it: all its other axes are folded into [`Rest`].
pub type Rows<E> = Tensor<(Rest, Along), E>;

/// The run-time axis along which [`Rows`] lie. After [`reduce_axis`](Tensor::reduce_axis), the result's has size 1.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Along;

run_time_axis!(Along);
crate::__axis_argument!([] Along => Along {});

impl<S: Shape, E: Float, D: Placement> Tensor<S, E, D> {
    /// Applies an [operation of your own](AlongAxis) to each row along an axis.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// struct Ranks;
    /// impl shapewise::custom::AlongAxis for Ranks {
    ///     const NAME: &str = "ranks";
    ///     fn row(&self, [x]: [&[f64]; 1], out: &mut [f64]) {
    ///         for (rank, own) in out.iter_mut().zip(x) {
    ///             *rank = x.iter().filter(|&other| other < own).count() as f64;
    ///         }
    ///     }
    /// }
    /// axes! { B, N = 3 }
    /// let ranks: Tensor![B, N] = tensor!([B, N] = [[5.0, 9.0, 1.0]]).map_axis(N, Ranks);
    /// assert_eq!(ranks.to_vec(), [1.0, 2.0, 0.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// If the operation changes the length of an axis that has a fixed size.
    #[doc(alias = "apply_along_axis")]
    #[track_caller]
    pub fn map_axis<A, W: RowOperation<1, At>, At>(&self, axis: A, op: W) -> Self
    where
        Self: MixesAxis<A, At>,
    {
        let x = self.named(W::NAME);
        let at = x.position(Axes::of(axis));
        x.gives(apply::<W, E, 1>(x, op, [self.raw.clone()], at, (S::AXES[at], S::AXES[at].fixed)))
    }

    /// As [`map_axis`](Self::map_axis), with a new axis in place of the old, for an operation that changes its length.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// struct Differences;
    /// impl shapewise::custom::AlongAxis for Differences {
    ///     const NAME: &str = "differences";
    ///     fn row(&self, [x]: [&[f64]; 1], out: &mut [f64]) {
    ///         out.iter_mut().zip(x.windows(2)).for_each(|(gap, pair)| *gap = pair[1] - pair[0]);
    ///     }
    ///     fn output_len(&self, len: usize) -> usize {
    ///         len.saturating_sub(1)
    ///     }
    /// }
    /// axes! { Post = 3, Gap = 2 }
    /// let gaps: Tensor![Gap] = tensor!([Post] = [1.0, 4.0, 9.0]).map_axis_as(Post, Differences, Gap);
    /// assert_eq!(gaps.to_vec(), [3.0, 5.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// If the new axis has a size other than the operation's [`output_len`](AlongAxis::output_len).
    #[track_caller]
    pub fn map_axis_as<A, W: RowOperation<1, At>, New, Out: Shape, At>(
        &self,
        axis: A,
        op: W,
        new: impl NamesAxis<New, At>,
    ) -> Tensor<Out, E, D>
    where
        Self: MapsAxis<A, New, Out, At>,
    {
        let (x, new) = (self.named(W::NAME), Axes::of(new).iter().next().expect("the argument is one axis"));
        x.gives(apply::<W, E, 1>(x, op, [self.raw.clone()], x.position(Axes::of(axis)), new))
    }

    /// As [`map_axis`](Self::map_axis), for an operation that makes one element of each row. The axis is dropped.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// struct Changes;
    /// impl shapewise::custom::AlongAxis for Changes {
    ///     const NAME: &str = "changes";
    ///     fn row(&self, [x]: [&[f64]; 1], out: &mut [f64]) {
    ///         out[0] = x.windows(2).filter(|pair| pair[0] != pair[1]).count() as f64;
    ///     }
    ///     fn output_len(&self, _: usize) -> usize {
    ///         1
    ///     }
    /// }
    /// axes! { B, T }
    /// let changes: Tensor![B] = tensor!([B, T] = [[1.0, 1.0, 2.0], [1.0, 2.0, 1.0]]).reduce_axis(T, Changes);
    /// assert_eq!(changes.to_vec(), [1.0, 2.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// If the operation's [`output_len`](AlongAxis::output_len) is not 1.
    #[track_caller]
    pub fn reduce_axis<A, W: RowOperation<1, At>, Out: Shape, At>(&self, axis: A, op: W) -> Tensor<Out, E, D>
    where
        Self: ReducesAxis<A, Out, At>,
    {
        let x = self.named(W::NAME);
        let at = x.position(Axes::of(axis));
        let len = op.output_len(x.raw.dims()[at]);
        if len != 1 {
            x.fail(format_args!(
                "`reduce_axis` needs one element from each row along `{}` in {}, but `output_len` is {len}",
                S::AXES[at],
                x.sizes()
            ));
        }
        x.gives(apply::<W, E, 1>(x, op, [self.raw.clone()], at, (S::AXES[at], None)).select(at, 0))
    }

    /// As [`map_axis`](Self::map_axis), for an operation of two inputs. `other` is repeated along the axes that it lacks.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// struct HoldUntil;
    /// impl shapewise::custom::AlongAxis<2> for HoldUntil {
    ///     const NAME: &str = "hold_until";
    ///     fn row(&self, [x, is_new]: [&[f64]; 2], out: &mut [f64]) {
    ///         for t in 0..out.len() {
    ///             out[t] = if t == 0 || is_new[t] > 0.0 { x[t] } else { out[t - 1] };
    ///         }
    ///     }
    /// }
    /// axes! { B, T }
    /// let (x, is_new) = (tensor!([B, T] = [[1.0, 2.0, 3.0]]), tensor!([T] = [1.0, 0.0, 1.0]));
    /// let held: Tensor![B, T] = x.zip_axis(&is_new, T, HoldUntil);
    /// assert_eq!(held.to_vec(), [1.0, 1.0, 3.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// If the operation changes the length of an axis that has a fixed size.
    #[track_caller]
    pub fn zip_axis<R: Shape, A, W: RowOperation<2, At>, At, OtherAt>(
        &self,
        other: &Tensor<R, impl SameElement<E>, impl SameDevice<D>>,
        axis: A,
        op: W,
    ) -> Self
    where
        Self: MixesAxis<A, At> + Broadcasts<R, At, OtherAt>,
    {
        let x = self.named(W::NAME);
        let at = x.position(Axes::of(axis));
        let other = x.check(other.chain().spread(x.op, x.sizes(), x.raw.place()).eval());
        x.gives(apply::<W, E, 2>(x, op, [self.raw.clone(), other], at, (S::AXES[at], S::AXES[at].fixed)))
    }
}

/// An [`AlongAxis`] operation on `N` tensors. It is checked after `Earlier`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an operation along an axis of {N} tensor(s)",
    label = "this needs a type that implements `AlongAxis<{N}>`",
    note = "pass a value, not a reference or a closure, of a struct that implements `shapewise::custom::AlongAxis`; it comes after the axis",
    note = "error index: own-operation"
)]
pub trait RowOperation<const N: usize, Earlier>: AlongAxis<N> {
    sealed!();
}
#[cfg(not(doc))]
#[diagnostic::do_not_recommend]
impl<W, const N: usize, Earlier: Settled<Found = Found>, Found> RowOperation<N, Earlier> for W
where
    After<Found, W>: AlongAxis<N>,
{
    sealed!(impl);
}
