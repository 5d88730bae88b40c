//! The standard traits that make a tensor from Rust's own values, and take one apart.

use crate::autograd::Raw;
use crate::named::{Sizes, check, fail};
use crate::shape::axis::{Axes, Dim};
use crate::shape::size::{Fixed, RunTime};
use crate::{Element, Placement, Shape, Tensor};
use shapewise_kernels::{Array, Dims, Place, Scalar};
use std::vec;

/// An axis of this declared size can have `Len` positions, which is `RunTime` for any number.
#[diagnostic::on_unimplemented(
    message = "`{A}` has size `{Self}`, but the list has length `{Len}`",
    label = "this conversion cannot fail, so the types must show that the lengths agree",
    note = "`Tensor::from_vec({A}, values)` checks the length, and gives a `Result`",
    note = "error index: size-mismatch"
)]
pub trait TakesList<A, Len> {}
#[diagnostic::do_not_recommend]
impl<A, Len> TakesList<A, Len> for RunTime {}
#[diagnostic::do_not_recommend]
impl<A, const N: usize> TakesList<A, Fixed<N>> for Fixed<N> {}

impl<A: Dim, E: Element> Tensor<(A,), E> {
    #[track_caller]
    fn from_list(op: &'static str, elements: Vec<E>) -> Self {
        let (axis, dims) = (A::INFO, [elements.len()]);
        if let Some(size) = axis.fixed.filter(|&size| size != dims[0]) {
            fail(op, format_args!("axis `{axis}` has size {size}, but {} elements were given", dims[0]));
        }
        let array = check(op, Sizes { axes: <(A,)>::AXES, dims: &dims }, Array::from_vec(&dims, elements));
        Self::from_whole(op, Raw::from(array))
    }
}

/// Zeros on the CPU. A run-time axis has no positions, as a default `Vec` has no items.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { T, F = 2 }
/// #[derive(Default)]
/// struct Filter {
///     mean: Tensor![F],
///     history: Tensor![T, F],
/// }
/// let filter = Filter::default();
/// assert_eq!((filter.mean.to_vec(), filter.history.len(T)), (vec![0.0, 0.0], 0));
/// ```
impl<S: Shape, E: Element, D: Placement + Default> Default for Tensor<S, E, D> {
    #[track_caller]
    fn default() -> Self {
        let dims: Dims = S::AXES.iter().map(|axis| axis.fixed.unwrap_or(0)).collect();
        let zeros = Array::full(&dims, Scalar::Int(0), E::DTYPE, D::default().place());
        Self::from_whole("default", check("default", Sizes { axes: S::AXES, dims: &dims }, zeros).into())
    }
}

/// A scalar on the CPU.
impl<E: Element> From<E> for Tensor<(), E> {
    #[track_caller]
    fn from(number: E) -> Self {
        Self::filled("from", Axes::named(&[]), number.to_scalar(), Place::Cpu)
    }
}

/// The elements along a run-time axis, on the CPU.
impl<A: Dim<DeclaredSize: TakesList<A, RunTime>>, E: Element> From<Vec<E>> for Tensor<(A,), E> {
    #[track_caller]
    fn from(elements: Vec<E>) -> Self {
        Self::from_list("from", elements)
    }
}

/// A copy of the elements along a run-time axis, on the CPU.
impl<A: Dim<DeclaredSize: TakesList<A, RunTime>>, E: Element> From<&[E]> for Tensor<(A,), E> {
    #[track_caller]
    fn from(elements: &[E]) -> Self {
        Self::from_list("from", elements.into())
    }
}

/// The elements along a run-time axis, or a fixed one of the array's length, on the CPU.
impl<A: Dim<DeclaredSize: TakesList<A, Fixed<N>>>, E: Element, const N: usize> From<[E; N]>
    for Tensor<(A,), E>
{
    #[track_caller]
    fn from(elements: [E; N]) -> Self {
        Self::from_list("from", elements.into())
    }
}

/// [`Tensor::into_vec`].
impl<S: Shape, E: Element, D: Placement> From<Tensor<S, E, D>> for Vec<E> {
    #[track_caller]
    fn from(tensor: Tensor<S, E, D>) -> Self {
        tensor.into_vec()
    }
}

/// Collects numbers along one axis, on the CPU.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { T }
/// let tokens: Tensor![T; i64] = "abc".bytes().map(i64::from).collect();
/// assert_eq!(tokens.to_vec(), [97, 98, 99]);
/// ```
///
/// # Panics
///
/// If their number is not the size of a fixed axis.
impl<A: Dim, E: Element> FromIterator<E> for Tensor<(A,), E> {
    #[track_caller]
    fn from_iter<I: IntoIterator<Item = E>>(elements: I) -> Self {
        Self::from_list("collect", elements.into_iter().collect())
    }
}

/// The elements of a tensor with one axis. For more axes, see [`Tensor::unstack`] and [`Tensor::iter`].
#[diagnostic::do_not_recommend]
impl<A: Dim, E: Element, D: Placement> IntoIterator for Tensor<(A,), E, D> {
    type Item = E;
    type IntoIter = vec::IntoIter<E>;

    #[track_caller]
    fn into_iter(self) -> Self::IntoIter {
        self.into_vec().into_iter()
    }
}

/// The elements of a tensor with one axis. For more axes, see [`Tensor::unstack`] and [`Tensor::iter`].
#[diagnostic::do_not_recommend]
impl<A: Dim, E: Element, D: Placement> IntoIterator for &Tensor<(A,), E, D> {
    type Item = E;
    type IntoIter = vec::IntoIter<E>;

    #[track_caller]
    fn into_iter(self) -> Self::IntoIter {
        self.to_vec().into_iter()
    }
}
