//! Turns names into positions, and checks run-time sizes and devices on the way.
//!
//! This layer is not generic, so it is compiled once. The types have already proven that every name is there,
//! and they decide the order of a result's axes; the functions here only follow.

pub(crate) mod audit;
mod chain;
mod deferral;
mod parts;
mod sources;

use crate::autograd::Raw;
use crate::shape::axis::{Axes, AxisInfo, write_shape};
pub use chain::Chain;
pub(crate) use deferral::{deferred_message, outside_axis, outside_tensor, raise_deferred, refusing};
pub(crate) use parts::{Window, describe, refuse_new_part, refuse_pair};
use shapewise_kernels::{self as kernels, AxisSet, Dims, Place};
pub(crate) use sources::Sources;
use std::fmt::{self, Display};

/// Axes with their sizes. It prints as `[B=32, D=768]`.
#[derive(Clone, Copy)]
pub(crate) struct Sizes<'a> {
    pub axes: &'static [AxisInfo],
    pub dims: &'a [usize],
}

/// A tensor with its types erased, as the operand of a named operation.
#[derive(Clone, Copy)]
pub(crate) struct Named<'a> {
    pub op: &'static str,
    pub raw: &'a Raw,
    pub axes: &'static [AxisInfo],
}

/// Panics at the user's line.
#[cold]
#[track_caller]
pub(crate) fn fail(op: &str, why: impl Display) -> ! {
    panic!("`{op}`: {why}")
}

/// Unwraps a kernel's result, or panics at the user's line with the shape that it was working on.
#[track_caller]
pub(crate) fn check<T>(op: &str, on: impl Display, result: kernels::Result<T>) -> T {
    match result {
        Ok(value) => value,
        Err(kernels::Error::Processes(why)) => fail(op, why),
        Err(cause) => {
            raise_deferred(&cause);
            fail(op, format_args!("{cause}, for a tensor of shape {on}"))
        }
    }
}

#[track_caller]
pub(crate) fn check_places(op: &str, left: Place, right: Place) {
    if left != right {
        fail(op, format_args!("the operands are on {left} and {right}; move one, as in `y.to(&x.device())`"));
    }
}

/// The index along each axis of a row-major position.
pub(crate) fn coordinates(dims: &[usize], mut flat: usize) -> Dims {
    let mut indices = Dims::from(dims);
    for index in indices.iter_mut().rev() {
        (*index, flat) = (flat % *index, flat / *index);
    }
    indices
}

impl Sizes<'_> {
    pub fn iter(self) -> impl Iterator<Item = (AxisInfo, usize)> {
        self.axes.iter().copied().zip(self.dims.iter().copied())
    }

    #[inline]
    pub fn find(self, axis: AxisInfo) -> Option<usize> {
        self.axes.iter().position(|&own| own == axis)
    }

    /// The position of an axis that the types have proven to be here.
    #[inline]
    pub fn at(self, axis: AxisInfo) -> usize {
        self.find(axis).expect("the shape rules have found this axis")
    }

    /// Says which axis that both have, other than those at `except` here, differs in size.
    pub fn clash(self, other: Sizes<'_>, except: AxisSet) -> Option<String> {
        self.clash_of(other, except, true)
    }

    /// As [`clash`](Self::clash). The sizes of sharded axes are either this process's parts, or those of the whole.
    pub fn clash_of(self, other: Sizes<'_>, except: AxisSet, are_parts: bool) -> Option<String> {
        let mut own = self.iter().enumerate().filter(|&(at, _)| !except.contains(at));
        let (axis, left, right) = own.find_map(|(_, (axis, left))| {
            let right = other.dims[other.find(axis)?];
            (left != right).then_some((axis, left, right))
        })?;
        if are_parts && !axis.group.active().is_empty() {
            return Some(format!(
                "this process has {left} positions of `{axis}` in {self}, but {right} in {other}; either the whole axes \
                 differ in size, or they are cut differently, and `x.axis({axis})` as a size gives the cut of `x`"
            ));
        }
        let hint = if left == 1 || right == 1 {
            " (size 1 does not stretch: `select` the one position)"
        } else {
            ""
        };
        Some(format!("axis `{axis}` has size {left} in {self}, but {right} in {other}{hint}"))
    }
}

impl Display for Sizes<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_shape(f, self.iter().map(|(axis, size)| (axis, Some(size))))
    }
}

impl<'a> Named<'a> {
    pub fn sizes(self) -> Sizes<'a> {
        Sizes { axes: self.axes, dims: self.raw.dims() }
    }

    /// Where an argument's axes are, in the argument's order.
    #[track_caller]
    pub fn positions(self, axes: Axes) -> Dims {
        self.sizes().positions(self.op, axes)
    }

    /// Where an argument's only axis is.
    #[track_caller]
    pub fn position(self, axis: Axes) -> usize {
        self.positions(axis)[0]
    }

    #[track_caller]
    pub fn set(self, axes: Axes) -> AxisSet {
        self.positions(axes).iter().copied().collect()
    }

    #[cold]
    #[track_caller]
    pub fn fail(self, why: impl Display) -> ! {
        fail(self.op, why)
    }

    #[track_caller]
    pub fn check<T>(self, result: kernels::Result<T>) -> T {
        check(self.op, self.sizes(), result)
    }

    /// Checks that another operand is on this device, and that shared axes, but those at `except`, are of one size.
    #[track_caller]
    pub fn meet(self, other: Named<'_>, except: AxisSet) {
        audit::operand(other);
        check_places(self.op, self.raw.place(), other.raw.place());
        self.sizes().require_separate_groups(self.op, other.axes);
        if let Some(clash) = self.sizes().clash(other.sizes(), except) {
            self.fail(clash);
        }
    }

    /// A view with the same axes in another order.
    pub fn arranged(self, order: &[AxisInfo]) -> Raw {
        if self.axes == order {
            return self.raw.clone();
        }
        self.raw.permute(&order.iter().map(|&axis| self.sizes().at(axis)).collect::<Dims>())
    }

    /// Shows this operation's result to a running audit.
    #[track_caller]
    #[inline]
    pub fn record(self, mut result: Raw, axes: &'static [AxisInfo]) -> Raw {
        audit::record(self.op, &mut result, axes, Some(self.raw));
        result
    }
}

impl Sizes<'_> {
    /// Where an argument's axes are. A size that came with one, as in `B::of(8)`, must be the tensor's, and none
    /// may be sharded.
    #[track_caller]
    pub fn positions(self, op: &str, axes: Axes) -> Dims {
        let mut positions = Dims::new();
        for (axis, given) in axes.iter() {
            positions.push(self.sized_at(op, axis, given));
        }
        positions
    }

    #[track_caller]
    #[inline]
    pub fn sized_at(self, op: &str, axis: AxisInfo, given: Option<usize>) -> usize {
        if axis.is_sharded() {
            self.refuse_part(op, axis);
        }
        self.spanned_at(op, axis, given)
    }

    #[track_caller]
    #[inline]
    pub fn spanned_at(self, op: &str, axis: AxisInfo, given: Option<usize>) -> usize {
        let at = self.at(axis);
        if let Some(given) = given.filter(|&given| given != self.dims[at]) {
            fail(op, format_args!("axis `{axis}` was given with size {given}, but the tensor is {self}"));
        }
        at
    }

    /// Refuses to look for the largest or smallest of no elements.
    #[track_caller]
    pub fn require_elements(self, op: &str, over: AxisSet) {
        if let Some(at) = over.iter().find(|&at| self.dims[at] == 0) {
            fail(
                op,
                format_args!("axis `{}` is empty in {self}, so there is no element to pick", self.axes[at]),
            );
        }
    }
}
