//! The values that name axes in arguments.

use super::{Axis, AxisInfo, Dim, FixedAxis, Group, Independent, One, Rest, Shard, ShardName, Twin};
use crate::shape::{After, Shape};
use shapewise_kernels::processes::Groups;
use shapewise_kernels::{Dims, MAX_RANK};
use std::fmt;
use std::marker::PhantomData;

/// An axis together with its size, from [`Axis::of`](super::Axis::of) or [`Tensor::axis`](crate::Tensor::axis).
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Extent<A> {
    len: usize,
    /// This process's part of a sharded axis, if that is not the usual one for its size.
    part: Option<usize>,
    axis: PhantomData<A>,
}

#[allow(clippy::len_without_is_empty, reason = "named after `Tensor::len`")]
impl<A: Dim> Extent<A> {
    #[track_caller]
    pub(crate) fn new(len: usize) -> Self {
        if let Some(fixed) = A::INFO.fixed {
            assert!(len == fixed, "`{0}::of({len})`: axis `{0}` is declared with size {fixed}", A::INFO);
        }
        Self { len, part: None, axis: PhantomData }
    }

    /// The axis of a tensor that has `part` of its positions.
    #[track_caller]
    pub(crate) fn with_part(len: usize, part: usize) -> Self {
        Self {
            part: (A::INFO.is_sharded() && part != A::INFO.part_of(len)).then_some(part),
            ..Self::new(len)
        }
    }

    /// The size. That of a [sharded](Shard) axis counts every process's part.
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
    /// The unusual parts of sharded axes, at the [`slot`] of each.
    #[doc(hidden)]
    #[inline]
    fn __parts(self) -> [Option<usize>; 2] {
        [None; 2]
    }
    /// The first axis that is spelled as sharded. A generic one never is.
    #[doc(hidden)]
    const __SHARDED: Option<AxisInfo> = None;
}

/// Tells apart the sharded axes of one shape, which has at most two.
fn slot(axis: &AxisInfo) -> usize {
    usize::from(axis.group == Groups::OUTER)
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
__axis_argument!([A: Axis, G: Group] Shard<A, G> => Shard<A, G> {});
__axis_argument!([A: Axis, G: Group] ShardName<A, G> => Shard<A, G> {
    const __SHARDED: Option<AxisInfo> = Some(Shard::<A, G>::INFO);
});
__axis_argument!([A: Dim] Extent<A> => A {
    fn __sizes(self) -> [Option<usize>; MAX_RANK] {
        padded(&[Some(self.len)])
    }
    fn __parts(self) -> [Option<usize>; 2] {
        [0, 1].map(|at| self.part.filter(|_| at == slot(&A::INFO)))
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
measured!(impl[A: FixedAxis, G: Group] ShardName<A, G>);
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
        let axis = Axes::spanning(self);
        Extent::with_part(axis.whole_dims()[0], axis.dims()[0])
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

const fn first_given(axes: &[Option<AxisInfo>]) -> Option<AxisInfo> {
    match axes {
        [] => None,
        [None, rest @ ..] => first_given(rest),
        [first, ..] => *first,
    }
}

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
            fn __parts(self) -> [Option<usize>; 2] {
                let ($($a,)*) = self;
                [0, 1].map(|_slot| None$(.or($a.__parts()[_slot]))*)
            }
            const __SHARDED: Option<AxisInfo> = first_given(&[$(<$a as AxisNames>::__SHARDED),*]);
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
    /// Absent for an operation that will refuse a sharded axis. It sees whole sizes, so that nothing else fails first.
    parts: Option<[Option<usize>; 2]>,
}

impl Axes {
    /// The argument of an operation that needs all of each axis. This backs up the macro's check, in plain calls.
    pub(crate) fn of<L: AxisNames>(list: L) -> Self {
        const {
            if let Some(axis) = L::__SHARDED {
                axis.refuse(
                    "this operation needs all of the axis `",
                    "`, which is sharded: `all_gather` it first, or, if it is new, `shard` the result",
                );
            }
        }
        Self { names: L::NamedShape::AXES, sizes: list.__sizes(), parts: None }
    }

    /// The argument of an operation that is right on sharded axes.
    pub(crate) fn spanning<L: AxisNames>(list: L) -> Self {
        Self { names: L::NamedShape::AXES, sizes: list.__sizes(), parts: Some(list.__parts()) }
    }

    pub(crate) fn named(names: &'static [AxisInfo]) -> Self {
        Self { names, sizes: [None; MAX_RANK], parts: Some([None; 2]) }
    }

    /// The axes with the sizes of the whole.
    pub(crate) fn sized(names: &'static [AxisInfo], whole: &[usize]) -> Self {
        Self { sizes: std::array::from_fn(|at| whole.get(at).copied()), ..Self::named(names) }
    }

    /// The same axes, of which this process has parts of these sizes.
    pub(crate) fn with_parts(mut self, own: &[usize]) -> Self {
        for (axis, &len) in self.names.iter().zip(own).filter(|(axis, _)| axis.is_sharded()) {
            self.parts.get_or_insert_default()[slot(axis)] = Some(len);
        }
        self
    }

    /// Each axis, with the size of this process's part if that of the whole is declared or was given.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (AxisInfo, Option<usize>)> {
        self.wholes().map(|(axis, len)| match self.parts {
            Some(parts) if axis.is_sharded() => {
                (axis, parts[slot(&axis)].or(len.map(|len| axis.part_of(len))))
            }
            _ => (axis, len),
        })
    }

    /// Each axis, with the size of all of it if that is declared or was given.
    pub(crate) fn wholes(&self) -> impl Iterator<Item = (AxisInfo, Option<usize>)> {
        self.names.iter().zip(&self.sizes).map(|(&axis, given)| (axis, given.or(axis.fixed)))
    }

    /// The sizes of all of a [`Measured`] list.
    pub(crate) fn whole_dims(&self) -> Dims {
        self.wholes().map(|(_, size)| size.expect("`Measured` axes have sizes")).collect()
    }

    /// The sizes of this process's part of a [`Measured`] list.
    pub(crate) fn dims(&self) -> Dims {
        self.iter().map(|(_, size)| size.expect("`Measured` axes have sizes")).collect()
    }
}

impl fmt::Display for Axes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        super::write_shape(f, self.wholes())
    }
}
