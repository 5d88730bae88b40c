//! Which quantiles are wanted, and what to do between two elements.

use crate::autograd::Raw;
use crate::tensor::device::SameDevice;
use crate::{DType, Float, Shape, Tensor};

/// The `q` of [`quantile`](Tensor::quantile), with a choice of what to give where it falls between two elements.
/// These are PyTorch's `interpolation`s, and the default is linear.
///
/// ```
/// # use shapewise::prelude::*;
/// use shapewise::Quantile;
///
/// axes! { N }
/// let (x, q) = (tensor!([N] = [0.0, 8.0]), Quantile::new(0.25));
/// let found = [q, q.lower(), q.higher(), q.nearest(), q.midpoint()].map(|q| x.quantile(N, q).item());
/// assert_eq!(found, [2.0, 0.0, 8.0, 0.0, 4.0]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Quantile<Q> {
    q: Q,
    between: Between,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Between {
    Linear,
    Lower,
    Higher,
    Nearest,
    Midpoint,
}

impl<Q> Quantile<Q> {
    /// `q` is a number, or a reference to a tensor.
    pub const fn new(q: Q) -> Self {
        Self { q, between: Between::Linear }
    }

    /// Gives the lower of the two elements.
    pub fn lower(self) -> Self {
        Self { between: Between::Lower, ..self }
    }

    /// Gives the higher of the two.
    pub fn higher(self) -> Self {
        Self { between: Between::Higher, ..self }
    }

    /// Gives the nearer of the two, and half-way between them the one of even rank.
    pub fn nearest(self) -> Self {
        Self { between: Between::Nearest, ..self }
    }

    /// Gives the mean of the two.
    pub fn midpoint(self) -> Self {
        Self { between: Between::Midpoint, ..self }
    }
}

/// A [`Quantiles`] with its types erased.
pub struct Request<'a>(pub(super) Levels<'a>, pub(super) Between);

pub(super) enum Levels<'a> {
    Number(f64, DType),
    Tensor(&'a Raw),
}

/// A float, a reference to a tensor of floats with the axes `R` on a device of kind `D`, or a [`Quantile`] of either.
#[diagnostic::on_unimplemented(
    message = "a quantile is a float, or a tensor of floats on the same device, not `{Self}`",
    label = "this says which quantiles are wanted",
    note = "write a share, as in `x.quantile(N, 0.95)`, and not a percentage; outside `tensor!`, borrow a tensor",
    note = "error index: wrong-arguments"
)]
pub trait Quantiles<R, D> {
    #[doc(hidden)]
    fn __request(&self) -> Request<'_>;
}

#[diagnostic::do_not_recommend]
impl<N: Float, D> Quantiles<(), D> for N {
    fn __request(&self) -> Request<'_> {
        Request(Levels::Number((*self).into(), N::DTYPE), Between::Linear)
    }
}

#[diagnostic::do_not_recommend]
impl<R: Shape, F: Float, G: SameDevice<D>, D> Quantiles<R, D> for &Tensor<R, F, G> {
    fn __request(&self) -> Request<'_> {
        Request(Levels::Tensor(self.raw()), Between::Linear)
    }
}

#[diagnostic::do_not_recommend]
impl<Q: Quantiles<R, D>, R, D> Quantiles<R, D> for Quantile<Q> {
    fn __request(&self) -> Request<'_> {
        Request(self.q.__request().0, self.between)
    }
}
