//! Writing.

mod chosen;
mod named;
mod put;

use crate::autograd::Raw;
use crate::named::{Chain, Sizes, audit, check};
use crate::ops::view::named::Span;
use crate::ops::view::rules::{NarrowsToPart, SplitsAxis};
use crate::shape::axis::{Axes, AxisInfo};
use crate::shape::rules::{HasShape, NamesAxes, NamesAxis};
use crate::tensor::device::SameDevice;
use crate::tensor::element::{Number, SameElement};
use crate::tensor::rules::{Broadcasts, DropsAxis, HasAxis, ReplacesAxis, ResizesAxis};
use crate::{DType, Device, Element, Error, ErrorKind, Placement, Result, Shape, Tensor};
use shapewise_kernels::{Binary, Layout, Scalar};
use std::fmt;
use std::marker::PhantomData;
use std::ops::RangeBounds;

/// An exclusive borrow of some of a tensor's elements, from [`Tensor::view_mut`].
///
/// Narrow it as a tensor is narrowed, then write with [`fill`](Self::fill), [`assign`](Self::assign), or `+=` and
/// its like.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { T, D = 2 }
/// let mut cache = zeros((T::of(3), D));
/// let new = tensor!([D] = [1.0, 2.0]);
/// tensor! {
///     cache.view_mut().select(T, 0).assign(new);
///     cache.view_mut().slice(T, 1..) += new * 10.0;
/// }
/// assert_eq!(cache.to_vec(), [1.0, 2.0, 10.0, 20.0, 10.0, 20.0]);
/// ```
#[must_use = "a view changes nothing until it is written to"]
pub struct ViewMut<'a, S, E = f32, D = Device> {
    owner: &'a mut Raw,
    region: Layout,
    types: crate::tensor::Types<S, E, D>,
}

/// Where a write goes, with the types erased: a region of a tensor, or all of it.
pub(crate) struct Destination<'a> {
    owner: &'a mut Raw,
    region: Option<&'a Layout>,
    axes: &'static [AxisInfo],
}

impl Destination<'_> {
    /// A chain on the right device, for a plain number to take after. It has no hold on the storage.
    pub fn stand_in(&self) -> Chain {
        Chain::constant(Scalar::Int(0), DType::F32, Sizes { axes: &[], dims: &[] }, self.owner.place())
    }

    #[track_caller]
    pub fn write(self, op: Option<Binary>, value: Chain) {
        value.write(op, self.owner, self.region, self.axes);
    }

    #[track_caller]
    fn fill(self, value: Scalar) {
        let value = self.stand_in().number(value, self.owner.dtype());
        self.write(None, value);
    }
}

impl<S: Shape, E, D> Tensor<S, E, D> {
    pub(crate) fn destination(&mut self) -> Destination<'_> {
        Destination { owner: &mut self.raw, region: None, axes: S::AXES }
    }
}

impl<S: Shape, E: Element, D: Placement> Tensor<S, E, D> {
    /// Borrows the elements for writing. If they are shared with another tensor, mapped from a file or repeated by
    /// [`expand`](Self::expand), they are copied first, so the write shows nowhere else.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { Row = 2, Col = 2 }
    /// let source = arange((Row, Col));
    /// let mut copy = source.clone();
    /// copy.view_mut().select(Row, 0).fill(9.0);
    /// assert_eq!(copy.to_vec(), [9.0, 9.0, 2.0, 3.0]);
    /// assert_eq!(source.to_vec(), [0.0, 1.0, 2.0, 3.0]);
    /// ```
    #[track_caller]
    pub fn view_mut(&mut self) -> ViewMut<'_, S, E, D> {
        if !self.raw.is_writable() {
            let copied = self.raw.make_writable();
            check("view_mut", Sizes { axes: S::AXES, dims: self.raw.dims() }, copied);
            audit::record_unsharing(&mut self.raw, S::AXES);
        }
        let region = *self.raw.array.layout();
        ViewMut { owner: &mut self.raw, region, types: PhantomData }
    }

    /// Like [`view_mut`](Self::view_mut), but never copies.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { D = 2 }
    /// let mut x = zeros(D);
    /// let other = x.clone();
    /// assert!(x.try_view_mut().is_err());
    /// drop(other);
    /// assert!(x.try_view_mut().is_ok());
    /// ```
    ///
    /// # Errors
    ///
    /// Where `view_mut` would copy.
    pub fn try_view_mut(&mut self) -> Result<ViewMut<'_, S, E, D>> {
        if self.raw.is_writable() {
            return Ok(self.view_mut());
        }
        let why = if self.raw.array().layout().overlaps() {
            "several of its positions are one element, as after `expand`"
        } else {
            "its storage is shared with another tensor, a saved gradient, a file or another library"
        };
        let sizes = self.named("try_view_mut").sizes();
        Err(Error::new(ErrorKind::WouldCopy, format!("writing to {sizes} would copy it: {why}")))
    }

    /// Sets every element.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { D = 2 }
    /// let mut x: Tensor![D] = zeros(D);
    /// x.fill(0.5);
    /// assert_eq!(x.to_vec(), [0.5, 0.5]);
    /// ```
    #[track_caller]
    pub fn fill(&mut self, value: impl Number<E>) {
        self.view_mut().fill(value);
    }

    /// Copies `value` in, lined up by name and repeated along the axes that it lacks.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B = 2, D = 2 }
    /// let mut x: Tensor![B, D] = zeros((B, D));
    /// x.assign(&arange(B));
    /// assert_eq!(x.to_vec(), [0.0, 0.0, 1.0, 1.0]);
    /// ```
    #[doc(alias = "copy_")]
    #[track_caller]
    pub fn assign<R: Shape, At>(&mut self, value: &Tensor<R, impl SameElement<E>, impl SameDevice<D>>)
    where
        Self: Broadcasts<R, (), At>,
    {
        self.view_mut().destination().write(None, value.chain());
    }
}

impl<'a, S: Shape, E, D> ViewMut<'a, S, E, D> {
    pub(crate) fn destination(&mut self) -> Destination<'_> {
        Destination { owner: self.owner, region: Some(&self.region), axes: S::AXES }
    }

    fn sizes(&self) -> Sizes<'_> {
        Sizes { axes: S::AXES, dims: self.region.dims() }
    }

    fn narrowed<Out: Shape>(self, region: Layout) -> ViewMut<'a, Out, E, D> {
        const { AxisInfo::assert_distinct(Out::AXES) };
        ViewMut { owner: self.owner, region, types: PhantomData }
    }

    fn piece<Out: Shape>(self, (at, start, len): (usize, usize, usize)) -> ViewMut<'a, Out, E, D> {
        let region = self.region.slice(at, start, len, 1);
        self.narrowed(region)
    }

    /// Borrows the view again, so that it can be narrowed more than once.
    pub fn view_mut(&mut self) -> ViewMut<'_, S, E, D> {
        ViewMut { owner: self.owner, region: self.region, types: PhantomData }
    }

    /// As [`Tensor::len`].
    #[must_use]
    #[track_caller]
    #[allow(clippy::len_without_is_empty, reason = "this is the length of one axis")]
    pub fn len<A, Name, At>(&self, axis: A) -> usize
    where
        Self: HasAxis<A, Name, At>,
    {
        self.sizes().whole_len("len", self.sizes().spanned("len", Axes::spanning(axis))[0])
    }

    /// As [`Tensor::select`].
    #[track_caller]
    pub fn select<A, Out: Shape, At>(self, axis: A, index: usize) -> ViewMut<'a, Out, E, D>
    where
        Self: DropsAxis<A, Out, At>,
    {
        let region = self.region.select(self.sizes().index("select", Axes::of(axis), index), index);
        self.narrowed(region)
    }

    /// As [`Tensor::slice`].
    #[track_caller]
    pub fn slice<A, Out: Shape, At>(self, axis: A, range: impl RangeBounds<usize>) -> ViewMut<'a, Out, E, D>
    where
        Self: ResizesAxis<A, Out, At>,
    {
        let range = self.sizes().range("slice", Axes::of(axis), Span::of(&range));
        self.piece(range)
    }

    /// As [`Tensor::slice_as`].
    #[track_caller]
    pub fn slice_as<A, New, Out: Shape, At>(
        self,
        axis: A,
        range: impl RangeBounds<usize>,
        piece: impl NamesAxis<New, At>,
    ) -> ViewMut<'a, Out, E, D>
    where
        Self: ReplacesAxis<A, New, Out, At>,
    {
        let range = self.sizes().range("slice_as", Axes::of(axis), Span::of(&range));
        self.sizes().allow("slice_as", Axes::of(piece), range.2);
        self.piece(range)
    }

    /// As [`Tensor::part`].
    #[track_caller]
    pub fn part<W, Part, Out: Shape, At>(
        self,
        whole: W,
        part: impl NamesAxis<Part, At>,
    ) -> ViewMut<'a, Out, E, D>
    where
        Self: NarrowsToPart<W, Part, Out, At>,
    {
        let range = self.sizes().part(
            "part",
            Axes::of(whole),
            <Self as NarrowsToPart<W, Part, Out, At>>::__PARTS,
            Axes::of(part),
        );
        self.piece(range)
    }

    /// As [`Tensor::split`].
    #[track_caller]
    pub fn split<A, Parts, Out: Shape, At>(
        self,
        whole: A,
        parts: impl NamesAxes<Parts, At>,
    ) -> ViewMut<'a, Out, E, D>
    where
        Self: SplitsAxis<A, Parts, Out, At>,
    {
        let dims = self.sizes().split("split", Axes::spanning(whole), Axes::spanning(parts));
        let region = self.region.reshape(&dims).expect("a split is always a view");
        self.narrowed(region)
    }

    /// As [`Tensor::fill`].
    #[track_caller]
    pub fn fill(&mut self, value: impl Number<E>) {
        self.destination().fill(value.widen());
    }

    /// As [`Tensor::assign`].
    #[track_caller]
    pub fn assign<R: Shape, At>(&mut self, value: &Tensor<R, impl SameElement<E>, impl SameDevice<D>>)
    where
        Self: Broadcasts<R, (), At>,
    {
        self.destination().write(None, value.chain());
    }
}

impl<S: Shape, E, D> fmt::Debug for ViewMut<'_, S, E, D> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "ViewMut({} {})", self.sizes(), self.owner.dtype())
    }
}

impl<S, E, D> HasShape for ViewMut<'_, S, E, D> {
    type Shape = S;
}
