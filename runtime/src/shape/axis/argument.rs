//! The values that name axes in arguments.

use super::{AxisInfo, Dim, FixedAxis, Independent, One, Rest, Twin};
use crate::shape::{After, Shape};
use shapewise_kernels::{Dims, MAX_RANK};
use std::fmt;
use std::marker::PhantomData;

/// An axis together with its size, from [`Axis::of`](super::Axis::of) or [`Tensor::axis`](crate::Tensor::axis).
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Extent<A> {
    len: usize,
    axis: PhantomData<A>,
}

#[allow(clippy::len_without_is_empty, reason = "named after `Tensor::len`")]
impl<A: Dim> Extent<A> {
    #[track_caller]
    pub(crate) fn new(len: usize) -> Self {
        if let Some(fixed) = A::INFO.fixed {
            assert!(len == fixed, "`{0}::of({len})`: axis `{0}` is declared with size {fixed}", A::INFO);
        }
        Self { len, axis: PhantomData }
    }

    /// The size.
    #[must_use]
    pub fn len(self) -> usize {
        self.len
    }
}

impl<A: Dim> fmt::Debug for Extent<A> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", A::INFO, self.len)
    }
}

/// One axis as an argument: `B`, or `B::of(8)`. Unlike [`AxisArg`], it may be [independent](super::Independent), so
/// it serves the operations that keep positions apart. Only the library implements it.
// Each axis has its own impl. A blanket one would take the `0` of `sum(0)` for an axis, and a second error would follow.
#[diagnostic::on_unimplemented(
    message = "expected an axis name, found `{Self}`",
    label = "this takes one axis, by name and never by number",
    note = "pass a name declared in `axes!`, such as `B`; outside `tensor!`, the bare `1` is `One`",
    note = "error index: axis-by-number"
)]
pub trait AxisName: AxisNames {
    /// The axis that is named.
    type NamedAxis: Dim;
}

/// One axis or a tuple of them, as an argument. Inside [`tensor!`](crate::tensor) a tuple may be written `[B, T]`.
/// Unlike [`AxisList`], it may hold [independent](super::Independent) axes. Only the library implements it.
#[diagnostic::on_unimplemented(
    message = "expected an axis name or a list of names, found `{Self}`",
    label = "axes go by name, never by number",
    note = "pass a name declared in `axes!`, such as `B`; a list is `[B, T]` inside `tensor!` and `(B, T)` outside",
    note = "a size goes with its name, as in `B::of(32)`",
    note = "error index: axis-by-number"
)]
pub trait AxisNames: Copy {
    /// The axes as a shape.
    type NamedShape: Shape;
    /// What [`across`](super::across) makes of the argument.
    type Unmarked;
    /// The axis alone, or the tuple: what an error should print.
    #[doc(hidden)]
    type Names;
    /// The first independent axis, or else `Other`.
    #[doc(hidden)]
    type MarkedOr<Other>;

    #[doc(hidden)]
    fn __unmarked(self) -> Self::Unmarked;

    #[doc(hidden)]
    #[inline]
    fn __sizes(self) -> [Option<usize>; MAX_RANK] {
        [None; MAX_RANK]
    }
}

/// One axis as an argument that every operation takes: `T`, `T::of(8)` or `across(B)`. Only the library implements it.
#[diagnostic::on_unimplemented(
    message = "expected an axis name, found `{Self}`",
    label = "this takes one axis, by name and never by number",
    note = "pass a name declared in `axes!`, such as `T`; an independent axis is passed as `across(B)`",
    note = "error index: axis-by-number"
)]
pub trait AxisArg: AxisList + AxisName<NamedAxis = <Self as AxisArg>::Axis> {
    /// The axis that is named.
    type Axis: Dim;
}

/// One [`AxisArg`] or a tuple of them. Only the library implements it.
#[diagnostic::on_unimplemented(
    message = "expected an axis name or a list of names, found `{Self}`",
    label = "axes go by name, never by number",
    note = "pass a name declared in `axes!`, such as `T`; a list is `[T, D]` inside `tensor!` and `(T, D)` outside",
    note = "a size goes with its name, as in `T::of(32)`, and an independent axis is passed as `across(B)`",
    note = "error index: axis-by-number"
)]
pub trait AxisList: AxisNames<NamedShape = <Self as AxisList>::Shape, Unmarked = Self> {
    /// The axes as a shape.
    type Shape: Shape;
}

/// Makes a type that names one axis an argument.
#[doc(hidden)]
#[macro_export]
macro_rules! __axis_argument {
    ([$($generics:tt)*] $argument:ty => $axis:ty { $($sizes:tt)* }) => {
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> $crate::AxisName for $argument {
            type NamedAxis = $axis;
        }
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> $crate::AxisNames for $argument {
            type NamedShape = ($axis,);
            type Unmarked = Self;
            type Names = $axis;
            type MarkedOr<ShapewiseOther> = ShapewiseOther;

            #[inline]
            fn __unmarked(self) -> Self {
                self
            }
            $($sizes)*
        }
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> $crate::AxisArg for $argument {
            type Axis = $axis;
        }
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> $crate::AxisList for $argument {
            type Shape = ($axis,);
        }
    };
}
__axis_argument!([] One => One {});
__axis_argument!([] Rest => Rest {});
__axis_argument!([A: Dim] Twin<A> => Twin<A> {});
__axis_argument!([A: Dim] Extent<A> => A {
    fn __sizes(self) -> [Option<usize>; MAX_RANK] {
        padded(&[Some(self.len)])
    }
});

#[inline]
fn padded(given: &[Option<usize>]) -> [Option<usize>; MAX_RANK] {
    let mut sizes = [None; MAX_RANK];
    sizes[..given.len()].copy_from_slice(given);
    sizes
}

/// Axes whose sizes are all at hand, so that a tensor can be made from them: each is fixed, or an [`Extent`].
/// Only the library implements it.
#[diagnostic::on_unimplemented(
    message = "a size is missing from `{Self}`",
    label = "a run-time or generic axis needs its size",
    note = "give it with `of`, as in `B::of(32)`, or take it from a tensor with `x.axis(B)`",
    note = "error index: missing-size"
)]
pub trait Measured: sealed::Sealed {}

macro_rules! measured {
    ($($(#[$attribute:meta])* impl[$($generics:tt)*] $argument:ty),*) => {$(
        impl<$($generics)*> sealed::Sealed for $argument {}
        $(#[$attribute])*
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Measured for $argument {}
    )*};
}
measured!(impl[A: FixedAxis] A, impl[A: FixedAxis] Independent<A>, impl[] One, impl[A: Dim] Extent<A>);
// A bare size is refused for not being a name. It passes here, or that would be its second error.
measured!(#[doc(hidden)] impl[] i32, #[doc(hidden)] impl[] usize, #[doc(hidden)] impl[T, const N: usize] [T; N]);

/// The axis `A` with its size: a fixed axis itself, or an [`Extent`]. Only the library implements it.
///
/// A function that takes one serves both kinds of axis.
///
/// ```
/// # use shapewise::prelude::*;
/// fn uniform<A: Axis>(axis: impl SizedAxis<A>) -> Tensor![A] {
///     full(axis, 1.0 / axis.extent().len() as f32)
/// }
/// axes! { Class = 4, Token }
/// assert_eq!(uniform(Class).to_vec(), [0.25; 4]);
/// assert_eq!(uniform(Token::of(2)).to_vec(), [0.5; 2]);
/// ```
#[diagnostic::on_unimplemented(
    message = "expected the axis `{A}` with its size, found `{Self}`",
    label = "a run-time or generic axis needs its size, and a size needs a name from `axes!`",
    note = "give it with `of`, as in `{A}::of(32)`, or take it from a tensor with `x.axis({A})`",
    note = "error index: missing-size"
)]
pub trait SizedAxis<A: Dim>: AxisArg<Axis = A> + AxisList<Shape = (A,), Names = A> + Measured {
    /// The axis and its size in one type for both kinds, as a field needs.
    #[must_use]
    fn extent(self) -> Extent<A> {
        Extent::new(Axes::of(self).dims()[0])
    }
}
#[diagnostic::do_not_recommend]
impl<L: AxisArg<Axis = A> + AxisList<Shape = (A,), Names = A> + Measured, A: Dim> SizedAxis<A> for L {}

mod sealed {
    pub trait Sealed {}
}

/// [`AxisArg`] without its associated types, which the compiler cannot work out in a bound that waits.
pub trait Plain: AxisNames<Unmarked = Self> {}
impl<A: AxisArg> Plain for A {}

macro_rules! first_marked {
    ($other:ty;) => { $other };
    ($other:ty; $a:ident $($more:ident)*) => { <$a as AxisNames>::MarkedOr<first_marked!($other; $($more)*)> };
}

/// Each argument waits for the name before it, and the shape for the last. So a list with numbers in it, as in
/// `zeros((32, 6))`, gives one error.
macro_rules! lists {
    ([$($a:ident $name:ident $waits:ty;)*] $last:ty; $($next:ident $next_name:ident $($more:ident)*)?) => {
        #[doc(hidden)]
        #[diagnostic::do_not_recommend]
        #[allow(non_snake_case, clippy::unused_unit)]
        impl<$($a: Copy, $name: Dim),*> AxisNames for ($($a,)*)
        where
            $(After<$waits, $a>: AxisName<NamedAxis = $name>,)*
        {
            type NamedShape = After<$last, ($($name,)*)>;
            type Unmarked = ($(<$a as AxisNames>::Unmarked,)*);
            type Names = Self::NamedShape;
            type MarkedOr<Other> = first_marked!(Other; $($a)*);

            fn __unmarked(self) -> Self::Unmarked {
                let ($($a,)*) = self;
                ($($a.__unmarked(),)*)
            }

            fn __sizes(self) -> [Option<usize>; MAX_RANK] {
                let ($($a,)*) = self;
                padded(&[$($a.__sizes()[0]),*])
            }
        }
        #[doc(hidden)]
        #[diagnostic::do_not_recommend]
        impl<$($a: Copy, $name: Dim),*> AxisList for ($($a,)*)
        where
            $(After<$waits, $a>: AxisName<NamedAxis = $name>, After<$name, $a>: Plain,)*
        {
            type Shape = After<$last, ($($name,)*)>;
        }
        measured!(impl[$($a: Measured),*] ($($a,)*));

        lists!(@longer [$($a $name $waits;)*] $last; $($next $next_name $($more)*)?);
    };
    (@longer $known:tt $last:ty;) => {};
    (@longer [$($known:tt)*] $last:ty; $next:ident $name:ident $($more:ident)*) => {
        lists!([$($known)* $next $name $last;] $name; $($more)*);
    };
}
lists!([] (); A1 N1 A2 N2 A3 N3 A4 N4 A5 N5 A6 N6 A7 N7 A8 N8);

/// An axis argument with its types erased.
#[derive(Clone, Copy)]
pub(crate) struct Axes {
    pub(crate) names: &'static [AxisInfo],
    sizes: [Option<usize>; MAX_RANK],
}

impl Axes {
    pub(crate) fn of<L: AxisNames>(list: L) -> Self {
        Self { names: L::NamedShape::AXES, sizes: list.__sizes() }
    }

    pub(crate) fn named(names: &'static [AxisInfo]) -> Self {
        Self { names, sizes: [None; MAX_RANK] }
    }

    /// Each axis, with its size if that is declared or was given.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (AxisInfo, Option<usize>)> {
        self.names.iter().zip(&self.sizes).map(|(&axis, given)| (axis, given.or(axis.fixed)))
    }

    /// The sizes of a [`Measured`] list.
    pub(crate) fn dims(&self) -> Dims {
        self.iter().map(|(_, size)| size.expect("`Measured` axes have sizes")).collect()
    }
}

impl fmt::Display for Axes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        super::write_shape(f, self.iter())
    }
}
