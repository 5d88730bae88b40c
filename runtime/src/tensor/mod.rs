//! The tensor, its element types and devices, and the ways to look at it. Its operations are in [`ops`](crate::ops).

pub(crate) mod as_tensor;
pub(crate) mod close;
pub(crate) mod device;
mod display;
pub(crate) mod element;
mod inspect;
pub(crate) mod optional;
mod read;
pub(crate) mod rules;

use crate::autograd::Raw;
use crate::named::{Chain, Named, Window, audit, check};
use crate::shape::axis::{Axes, AxisInfo};
use crate::{Device, Shape};
use std::marker::PhantomData;

/// A tensor with the axes `S` and elements of type `E`, on a device of kind `D`.
///
/// Write its type with the [`Tensor!`](crate::Tensor!) macro, and compute with it inside [`tensor!`](crate::tensor).
///
/// A tensor is a value. Views and `clone` share storage and cost O(1), and a write copies shared storage first,
/// so it never shows in another tensor.
///
/// # Reading the signatures
///
/// A bound such as `Self: ReducesAxes<L, Out, At>` is a method's shape rule, and [`rules`](crate::rules) lists them. The
/// compiler infers all of its parameters: never spell them. Their number and names may change in any release.
///
/// # Panics
///
/// The compiler checks names, and the fixed sizes that follow from the types or, inside [`tensor!`](crate::tensor),
/// from literal numbers. Anything else makes an operation panic at the caller's line, with both shapes: a run-time axis
/// with two sizes, a result that does not have the size of its fixed axis, an index out of range, operands on two
/// devices, or memory that cannot be had.
#[must_use = "an operation returns a new tensor, and leaves its operands as they were"]
// rustc quotes the next line where it refuses a comparison.
#[rustfmt::skip]
pub struct Tensor<S, E = f32, D = Device> { // Compare in `tensor!`, or with `assert_close!`.
    pub(crate) raw: Raw,
    types: Types<S, E, D>,
    #[doc(hidden)]
    pub shape: UseLenOrSizes,
}

/// Gives PyTorch's `x.shape[0]` an error that says what to write.
pub struct UseLenOrSizes;

/// Holds no value of these types, and so is `Send` and `Sync` whatever they are.
pub(crate) type Types<S, E, D> = PhantomData<fn() -> (S, E, D)>;

impl<S, E, D> Clone for Tensor<S, E, D> {
    fn clone(&self) -> Self {
        Self { raw: self.raw.clone(), types: PhantomData, shape: UseLenOrSizes }
    }
}

impl<S, E, D> Tensor<S, E, D> {
    /// For an `S` that is no shape, and so says nothing of `raw`.
    pub(crate) fn unchecked(raw: Raw) -> Self {
        Self { raw, types: PhantomData, shape: UseLenOrSizes }
    }
}

impl<S: Shape, E, D> Tensor<S, E, D> {
    /// `raw` must have `S`'s rank and fixed sizes, `E`'s type, and a device of kind `D`.
    #[inline]
    pub(crate) fn from_raw(raw: Raw) -> Self {
        const { AxisInfo::assert_distinct(S::AXES) };
        debug_assert!(raw.rank() == S::RANK, "the types and the data differ in rank");
        raw.settle(const { AxisInfo::groups(S::AXES) }.active());
        Self { raw, types: PhantomData, shape: UseLenOrSizes }
    }

    /// This process's part of what an operation with no tensor operand has made.
    #[track_caller]
    pub(crate) fn from_whole(op: &'static str, whole: Raw) -> Self {
        if const { AxisInfo::groups(S::AXES).is_empty() } {
            return Self::created(op, whole);
        }
        let shape = Axes::sized(S::AXES, whole.dims());
        Self::created(op, check(op, shape, Window::of_new(op, shape, "").cut(whole.into_array())).into())
    }

    /// The result of an operation that has no tensor operand.
    #[track_caller]
    pub(crate) fn created(op: &'static str, mut raw: Raw) -> Self {
        audit::record(op, &mut raw, S::AXES, None);
        Self::from_raw(raw)
    }

    pub(crate) fn raw(&self) -> &Raw {
        self.raw.mark_read();
        &self.raw
    }

    #[cfg(any(feature = "dlpack", feature = "ndarray"))]
    pub(crate) fn into_raw(self) -> Raw {
        self.raw
    }

    /// The caller must keep what [`from_raw`](Self::from_raw) asks for.
    pub(crate) fn raw_mut(&mut self) -> &mut Raw {
        &mut self.raw
    }

    /// This tensor as an operand of `op`.
    pub(crate) fn named(&self, op: &'static str) -> Named<'_> {
        Named { op, raw: self.raw(), axes: S::AXES }
    }

    /// [`named`](Self::named), for an operation that looks at no element.
    pub(crate) fn measured(&self, op: &'static str) -> Named<'_> {
        Named { op, raw: &self.raw, axes: S::AXES }
    }

    pub(crate) fn chain(&self) -> Chain {
        Chain::leaf(&self.raw, S::AXES)
    }
}

impl Named<'_> {
    /// The typed result of this operand's operation, which has the same sharded axes.
    #[track_caller]
    pub(crate) fn gives<S: Shape, E, D>(self, raw: Raw) -> Tensor<S, E, D> {
        if !(const { AxisInfo::groups(S::AXES) } | AxisInfo::groups(self.axes)).is_empty() {
            self.sizes().require_same_parts(self.op, S::AXES);
        }
        self.gives_across(raw)
    }

    /// The typed result of an operation that is right where it gains or loses a sharded axis.
    #[track_caller]
    pub(crate) fn gives_across<S: Shape, E, D>(self, raw: Raw) -> Tensor<S, E, D> {
        Tensor::from_raw(self.record(raw, S::AXES))
    }

    /// [`gives`](Self::gives), for a kernel's result.
    #[track_caller]
    pub(crate) fn computes<S: Shape, E, D>(self, raw: shapewise_kernels::Result<Raw>) -> Tensor<S, E, D> {
        self.gives(self.check(raw))
    }
}
