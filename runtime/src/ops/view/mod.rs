//! Operations that rearrange one tensor. All but `merge`, `contiguous` and `lift` are always views, and cost O(1).

pub(crate) mod named;
mod op;
pub(crate) mod rules;
mod strided;
mod transfer;

use crate::ops::view::named::Span;
use crate::ops::view::rules::{
    ExpandsBy, FoldsAround, HasSquare, Lifted, MergesAxes, NarrowsToPart, RenamesAxis, ReordersTo,
    SplitsAxis, SqueezesAxis, TwinsAxis, UnsqueezesAxis,
};
use crate::shape::axis::{Axes, Dim, Rest};
use crate::shape::rules::{NamesAxes, NamesAxis, Unfolds};
use crate::tensor::rules::{DropsAxis, ReplacesAxis, ResizesAxis};
use crate::{Element, Error, ErrorKind, Placement, Result, Shape, Tensor};
use std::ops::RangeBounds;

impl<S: Shape, E: Element, D: Placement> Tensor<S, E, D> {
    /// The same axes in another order. Inside [`tensor!`](crate::tensor) this is `[T, B] = x`.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B = 2, T = 3 }
    /// let turned: Tensor![T, B] = arange((B, T)).reorder((T, B));
    /// assert_eq!(turned.strides(), [1, 3]);
    /// ```
    #[doc(alias = "permute", alias = "transpose")]
    #[track_caller]
    pub fn reorder<L, Out: Shape, At>(&self, order: L) -> Tensor<Out, E, D>
    where
        Self: ReordersTo<L, Out, At>,
    {
        let x = self.named("reorder");
        x.gives(x.raw.permute(&x.spanned(Axes::spanning(order))))
    }

    /// One position of an axis, which is dropped. For a position that is in a tensor, see [`take`](Self::take).
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B = 2, T = 3 }
    /// let last: Tensor![B] = arange((B, T)).select(T, 2);
    /// assert_eq!(last.to_vec(), [2.0, 5.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// If the index is past the end.
    #[track_caller]
    pub fn select<A, Out: Shape, At>(&self, axis: A, index: usize) -> Tensor<Out, E, D>
    where
        Self: DropsAxis<A, Out, At>,
    {
        let x = self.named("select");
        x.gives(x.select(Axes::of(axis), index))
    }

    /// A range of a run-time axis, which keeps its name.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { T }
    /// let tail: Tensor![T] = arange(T::of(5)).slice(T, 3..);
    /// assert_eq!(tail.to_vec(), [3.0, 4.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// If the range does not lie on the axis.
    #[doc(alias = "narrow")]
    #[track_caller]
    pub fn slice<A, Out: Shape, At>(&self, axis: A, range: impl RangeBounds<usize>) -> Tensor<Out, E, D>
    where
        Self: ResizesAxis<A, Out, At>,
    {
        let x = self.named("slice");
        x.gives(x.slice(Axes::of(axis), Span::of(&range), None))
    }

    /// A range of any axis, under a new name.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { Joint = 6, Wrist = 2 }
    /// let wrist: Tensor![Wrist] = arange(Joint).slice_as(Joint, 4.., Wrist);
    /// assert_eq!(wrist.to_vec(), [4.0, 5.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// If the range does not lie on the axis, or is not of the new axis's size.
    #[track_caller]
    pub fn slice_as<A, New, Out: Shape, At>(
        &self,
        axis: A,
        range: impl RangeBounds<usize>,
        piece: impl NamesAxis<New, At>,
    ) -> Tensor<Out, E, D>
    where
        Self: ReplacesAxis<A, New, Out, At>,
    {
        let x = self.named("slice_as");
        x.gives(x.slice(Axes::of(axis), Span::of(&range), Some(Axes::of(piece))))
    }

    /// One part of an axis that is declared as a sum. It undoes [`join`](Self::join).
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { Joint = 3, Grip = 2, Action = Joint + Grip }
    /// let grip: Tensor![Grip] = arange(Action).part(Action, Grip);
    /// assert_eq!(grip.to_vec(), [3.0, 4.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// If run-time parts leave it open where this one lies. Of two, give the size: `part(Both, T::of(n))`.
    #[track_caller]
    pub fn part<W, Part, Out: Shape, At>(&self, whole: W, part: impl NamesAxis<Part, At>) -> Tensor<Out, E, D>
    where
        Self: NarrowsToPart<W, Part, Out, At>,
    {
        let (x, parts) = (self.named("part"), <Self as NarrowsToPart<W, Part, Out, At>>::__PARTS);
        let (at, start, len) = x.sizes().part(x.op, Axes::of(whole), parts, Axes::of(part));
        x.gives(x.raw.slice(at, start, len, 1))
    }

    /// Gives an axis another name, of the same size.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { T, S, D = 2 }
    /// let keys: Tensor![S, D] = arange((T::of(3), D)).rename(T, S);
    /// assert_eq!(keys.len(S), 3);
    /// ```
    ///
    /// # Panics
    ///
    /// If a run-time axis gets a fixed name of another size.
    #[track_caller]
    pub fn rename<A, New, Out: Shape, At>(&self, from: A, to: impl NamesAxis<New, At>) -> Tensor<Out, E, D>
    where
        Self: RenamesAxis<A, New, Out, At>,
    {
        let x = self.named("rename");
        x.gives_across(x.rename(Axes::spanning(from), Axes::spanning(to)))
    }

    /// Renames an axis to its [`Twin`](crate::Twin), so that it can meet itself.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { N }
    /// let x = tensor!([N] = [1.0, 4.0]);
    /// let gaps: Tensor![N, Twin<N>] = tensor!(x.twin(N).expand(x.axis(N)) - x);
    /// assert_eq!(gaps.to_vec(), [0.0, 3.0, -3.0, 0.0]);
    /// ```
    #[track_caller]
    pub fn twin<A, Out: Shape, At>(&self, axis: A) -> Tensor<Out, E, D>
    where
        Self: TwinsAxis<A, Out, At>,
    {
        let x = self.named("twin");
        x.gives_across(x.rename(Axes::spanning(axis), Axes::spanning(axis)))
    }

    /// Exchanges the meaning of two axes of one size. For a square matrix, this is the transpose.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { N = 2 }
    /// let m: Tensor![N, Twin<N>] = arange((N, Twin::<N>));
    /// assert_eq!(m.swap(N, Twin::<N>).to_vec(), [0.0, 2.0, 1.0, 3.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// If two run-time axes differ in size.
    #[track_caller]
    pub fn swap<A, Second: Dim, At>(&self, first: A, second: impl NamesAxis<Second, At>) -> Self
    where
        Self: HasSquare<A, Second, At>,
    {
        let x = self.named("swap");
        x.gives(x.swap(Axes::of((first, second))))
    }

    /// Puts new axes in front, along which everything repeats, with stride 0. This is the only way to an outer product.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { Row, Col = 2 }
    /// let (rows, columns) = (tensor!([Row] = [1.0, 10.0]), tensor!([Col] = [2.0, 3.0]));
    /// let outer: Tensor![Row, Col] = tensor!(columns.expand(rows.axis(Row)) * rows);
    /// assert_eq!(outer.to_vec(), [2.0, 3.0, 20.0, 30.0]);
    /// ```
    #[doc(alias = "broadcast_to", alias = "repeat", alias = "outer")]
    #[track_caller]
    pub fn expand<L, Out: Shape, At>(&self, axes: L) -> Tensor<Out, E, D>
    where
        Self: ExpandsBy<L, Out, At>,
    {
        let x = self.named("expand");
        x.gives_across(x.expand(Axes::spanning(axes)))
    }

    /// Drops an axis that is declared with size 1. A batch that happens to hold one example cannot be squeezed.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, Out = 1 }
    /// let score: Tensor![B] = zeros((B::of(1), Out)).squeeze(Out);
    /// assert_eq!(score.sizes(), [1]);
    /// ```
    #[track_caller]
    pub fn squeeze<A, Out: Shape, At>(&self, axis: A) -> Tensor<Out, E, D>
    where
        Self: SqueezesAxis<A, Out, At>,
    {
        let x = self.named("squeeze");
        x.gives(x.select(Axes::of(axis), 0))
    }

    /// Puts an axis that is declared with size 1 in front.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, Out = 1 }
    /// let row: Tensor![Out, B] = zeros(B::of(4)).unsqueeze(Out);
    /// assert_eq!(row.sizes(), [1, 4]);
    /// ```
    #[track_caller]
    pub fn unsqueeze<A, Out: Shape, At>(&self, _axis: A) -> Tensor<Out, E, D>
    where
        Self: UnsqueezesAxis<A, Out, At>,
    {
        self.named("unsqueeze").gives(self.raw.insert(0, 1))
    }

    /// Splits an axis into the parts of which it is declared the product. One run-time part may go without its size.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { T, H = 2, Dh = 3, D = H * Dh }
    /// let heads: Tensor![T, H, Dh] = tensor!(arange((T::of(1), D)).split(D, [H, Dh]));
    /// assert_eq!(heads.select(H, 1).to_vec(), [3.0, 4.0, 5.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// If run-time sizes do not multiply to the whole.
    #[doc(alias = "reshape", alias = "view", alias = "unflatten")]
    #[track_caller]
    pub fn split<A, Parts, Out: Shape, At>(
        &self,
        whole: A,
        parts: impl NamesAxes<Parts, At>,
    ) -> Tensor<Out, E, D>
    where
        Self: SplitsAxis<A, Parts, Out, At>,
    {
        let x = self.named("split");
        x.gives_across(x.split(Axes::spanning(whole), Axes::spanning(parts)))
    }

    /// Merges axes into the one that is declared their product. It stands where the earliest of them stood.
    ///
    /// The result is a view if some stride will do, and otherwise a copy.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { T = 2, H = 2, Dh = 1, D = H * Dh }
    /// let merged: Tensor![D, T] = tensor!(arange((H, T, Dh)).merge([H, Dh], D));
    /// assert_eq!(merged.select(T, 0).to_vec(), [0.0, 2.0]);
    /// ```
    #[doc(alias = "flatten")]
    #[track_caller]
    pub fn merge<L, Whole, Out: Shape, At>(
        &self,
        parts: L,
        whole: impl NamesAxis<Whole, At>,
    ) -> Tensor<Out, E, D>
    where
        Self: MergesAxes<L, Whole, Out, At>,
    {
        let x = self.named("merge");
        let (ordered, merged) = x.gather_parts(Axes::spanning(parts), Axes::spanning(whole));
        x.gives_across(x.check(ordered.reshape(&merged)))
    }

    /// Like [`merge`](Self::merge), but never copies.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { Row = 2, Col = 3, ByRow = Row * Col, ByCol = Col * Row }
    /// let x = arange((Row, Col));
    /// assert!(x.try_merge((Row, Col), ByRow).is_ok());
    /// assert!(x.try_merge((Col, Row), ByCol).is_err());
    /// ```
    ///
    /// # Errors
    ///
    /// If no stride walks the parts in that order.
    #[track_caller]
    pub fn try_merge<L, Whole, Out: Shape, At>(
        &self,
        parts: L,
        whole: impl NamesAxis<Whole, At>,
    ) -> Result<Tensor<Out, E, D>>
    where
        Self: MergesAxes<L, Whole, Out, At>,
    {
        let (x, parts) = (self.named("try_merge"), Axes::spanning(parts));
        let (ordered, merged) = x.gather_parts(parts, Axes::spanning(whole));
        let Some(view) = ordered.try_reshape(&merged) else {
            let (sizes, strides) = (x.sizes(), self.strides());
            let message = format!(
                "merging {parts} in {sizes} would copy: no one stride walks them, given the strides {strides:?}"
            );
            return Err(Error::new(ErrorKind::WouldCopy, message));
        };
        Ok(x.gives_across(view))
    }

    /// The elements in row-major order with no gaps. This copies unless they already lie so.
    ///
    /// No operation needs it. It serves [`as_slice`](Self::as_slice), and a view that will be read many times.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B = 2, T = 3 }
    /// let turned: Tensor![T, B] = arange((B, T)).reorder((T, B)).contiguous();
    /// assert_eq!(turned.strides(), [2, 1]);
    /// ```
    #[track_caller]
    pub fn contiguous(&self) -> Self {
        self.named("contiguous").computes(self.raw.contiguous())
    }

    /// Calls a function that is written for one rank on a tensor of any rank.
    ///
    /// `f` is a function or closure from `&Tensor` to `Tensor`. It gets the axes `over`, behind one axis [`Rest`] into
    /// which all the others are folded. In the result those are unfolded again, in front of `f`'s own.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B = 2, T = 2, D = 3 }
    /// fn energy<N: Axis>(x: &Tensor![N, D]) -> Tensor![N] {
    ///     tensor!(x.square().sum(D))
    /// }
    /// let each: Tensor![B, T] = ones((B, T, D)).lift(D, energy);
    /// let one: Tensor![] = ones(D).lift(D, energy);
    /// assert_eq!((each.to_vec(), one.item()), (vec![3.0; 4], 3.0));
    /// ```
    ///
    /// # Panics
    ///
    /// If `f` changes the size of `Rest`.
    #[track_caller]
    pub fn lift<L, Kept, Folded: Shape, R, F, Out: Shape, At, RestAt, Checked>(
        &self,
        over: L,
        f: impl Lifted<Folded, E, D, R, F, Checked>,
    ) -> Tensor<Out, F, D>
    where
        Self: FoldsAround<L, Kept, Folded, At>,
        R: Shape + Unfolds<Kept, Out, RestAt>,
    {
        let x = self.named("lift");
        let (folded, kept) = x.fold(Axes::spanning(over));
        let result = f(&x.gives(folded));
        let result = result.named("lift");
        result.gives(result.unfold(Rest::INFO, &kept))
    }
}
