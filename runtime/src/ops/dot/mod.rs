//! Operations on two tensors that are not element-wise.

use crate::axis::{Axes, Dim};
use crate::device::SameDevice;
use crate::element::{Computes, Integer, SameElement};
use crate::rules::{Becomes, Contracts, Joins, NoDiagonal, Reorder, Replace, Resizable, UnionIs};
use crate::shape::After;
use crate::{AxisArg, AxisList, Element, Placement, Shape, Tensor};

impl<S: Shape, E: Element, D: Placement> Tensor<S, E, D> {
    /// Multiplies two tensors, and sums over one or several axes that both have.
    ///
    /// Other shared axes are batch axes. Inside [`tensor!`](crate::tensor) the result has this tensor's remaining axes,
    /// then the other's new ones. Outside, it takes its axes from an annotation, in any order.
    ///
    /// If both operands would keep the very same axes, the result would be only the diagonal of what was probably
    /// meant, and the call is rejected. [`twin`](Self::twin) an axis for all pairs, or write `(a * b).sum(over)`.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, In = 2, Out = 3 }
    /// let x = tensor!([B, In] = [[1.0, 10.0]]);
    /// let w = arange((Out, In));
    /// let y: Tensor![B, Out] = tensor!(x.dot(w, In));
    /// assert_eq!(y.to_vec(), [10.0, 32.0, 54.0]);
    /// let same: Tensor![Out, B] = x.dot(&w, In);
    /// assert_close!(y, same);
    /// ```
    #[doc(alias = "matmul", alias = "einsum", alias = "tensordot")]
    #[track_caller]
    pub fn dot<R: Shape, F, G, L, Over, KeptL, KeptR, Out: Shape, Checked, I, J, K, Typed>(
        &self,
        other: &Tensor<R, F, G>,
        over: L,
    ) -> Tensor<Out, Typed, D>
    where
        L: AxisList<Names = Over>,
        S: Contracts<R, Over, KeptL, KeptR, I>,
        KeptL: UnionIs<KeptR, Out, Checked, J>,
        Checked: NoDiagonal<KeptL, KeptR, Checked>,
        E: Computes<K>,
        After<K, F>: SameElement<E, Typed>,
        G: SameDevice<D>,
    {
        let x = self.named("dot");
        x.gives(x.dot(other.named("dot"), Axes::of(over), Out::AXES))
    }

    /// Looks positions up along an axis, which gives way to the axes of `ids`.
    ///
    /// An axis that `ids` shares with the rest of this tensor is matched: each row then picks its own entries.
    /// Outside [`tensor!`](crate::tensor), the result takes its axes from an annotation.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { T, Vocab = 3, D = 2 }
    /// let table = arange((Vocab, D));
    /// let embedded: Tensor![T, D] = tensor!(table.take(Vocab, [T; i64] = [2, 0]));
    /// assert_eq!(embedded.to_vec(), [4.0, 5.0, 0.0, 1.0]);
    /// let picked: Tensor![Vocab] = tensor!(table.take(D, [Vocab; i64] = [1, 0, 1]));
    /// assert_eq!(picked.to_vec(), [1.0, 2.0, 5.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// If an index is negative or past the end. A GPU reports this at the [next read](crate::Placement::synchronize).
    #[doc(alias = "gather", alias = "index_select", alias = "embedding")]
    #[track_caller]
    pub fn take<A, Name, R: Shape, F, G, Others, Out: Shape, Checked, I, J>(
        &self,
        axis: A,
        ids: &Tensor<R, F, G>,
    ) -> Tensor<Out, E, D>
    where
        A: AxisArg<Axis = Name>,
        After<A, S>: Replace<Name, (), Others, I>,
        Others: UnionIs<R, Out, Checked, J>,
        After<I, F>: Integer,
        G: SameDevice<D>,
    {
        let x = self.named("take");
        x.gives(x.take(Axes::of(axis), ids.named("take"), Out::AXES))
    }

    /// This tensor followed by another with the same axes, along a run-time axis.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { T, D = 2 }
    /// let (past, new) = (zeros((T::of(2), D)), ones((T::of(1), D)));
    /// let all: Tensor![T, D] = past.concat(&new, T);
    /// assert_eq!(all.sum(D).to_vec(), [0.0, 0.0, 2.0]);
    /// ```
    #[doc(alias = "cat", alias = "concatenate")]
    #[track_caller]
    pub fn concat<R: Shape, F, G, A, Name: Dim, Others, I, J, Holds, Out: Shape>(
        &self,
        other: &Tensor<R, F, G>,
        along: A,
    ) -> Tensor<Out, E, D>
    where
        A: AxisArg<Axis = Name>,
        After<A, S>: Replace<Name, (), Others, I>,
        Others: Shape<Then<Name>: Resizable<Name::DeclaredSize, Holds>>,
        After<R, After<Holds, R>>: Reorder<S, J>,
        After<Holds, S>: Becomes<Out>,
        F: SameElement<E>,
        G: SameDevice<D>,
    {
        let x = self.named("concat");
        let along = x.axes[x.position(Axes::of(along))];
        x.gives(x.concat(other.named("concat"), along, along))
    }

    /// This tensor followed by another, along two axes that become the one declared as their sum.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { Joint = 2, Grip = 1, Action = Joint + Grip }
    /// let (joints, grip) = (zeros(Joint), ones(Grip));
    /// let action: Tensor![Action] = tensor!(joints.join(grip, [Joint, Grip], Action));
    /// assert_eq!(action.to_vec(), [0.0, 0.0, 1.0]);
    /// ```
    #[track_caller]
    pub fn join<
        R: Shape,
        F,
        G,
        L,
        Parts,
        Own,
        Other,
        W,
        Whole: Dim,
        Ours,
        Theirs,
        Out: Shape,
        I,
        J,
        K,
        Holds,
    >(
        &self,
        other: &Tensor<R, F, G>,
        parts: L,
        whole: W,
    ) -> Tensor<Out, E, D>
    where
        L: AxisList<Shape = Parts>,
        Parts: TwoAxes<Own, Other>,
        W: AxisArg<Axis = Whole>,
        After<L, After<Whole, S>>: Replace<Own, (Whole,), Ours, I>,
        After<R, After<I, R>>: Replace<Other, (Whole,), Theirs, J>,
        Theirs: Shape<Then<Whole>: Joins<Parts, Whole::DeclaredSize, Whole::Parts, Holds>>,
        After<Holds, Theirs>: Reorder<Ours, K>,
        After<Holds, Ours>: Becomes<Out>,
        F: SameElement<E>,
        G: SameDevice<D>,
    {
        let (x, parts) = (self.named("join"), Axes::of(parts));
        let joined = x.concat(other.named("join"), parts.names[0], parts.names[1]);
        x.sizes().allow(x.op, Axes::of(whole), joined.dims()[x.sizes().at(parts.names[0])]);
        x.gives(joined)
    }
}

#[diagnostic::on_unimplemented(
    message = "`join` takes two axes, one from each operand, not `{Self}`",
    note = "write `a.join(b, [Joint, Pair], Both)`; for three parts, declare `All = Both + Third` and join twice"
)]
pub trait TwoAxes<First, Second> {}
#[diagnostic::do_not_recommend]
impl<First, Second> TwoAxes<First, Second> for (First, Second) {}
