//! The constructors as plain functions, which make CPU tensors.

use crate::shape::axis::Dim;
use crate::shape::rules::{GivesAxis, GivesMatrix, GivesShape};
use crate::{Constructors, Device, Rng, Shape, Tensor};
use std::ops::Range;

/// A tensor of zeros.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { B, D = 3 }
/// let x: Tensor![B, D] = zeros((B::of(2), D));
/// assert_eq!(x.to_vec(), [0.0; 6]);
/// ```
#[track_caller]
pub fn zeros<L: GivesShape<S>, S: Shape>(shape: L) -> Tensor<S> {
    Device::cpu().zeros(shape)
}

/// A tensor of ones.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { D = 3 }
/// let x: Tensor![D] = ones(D);
/// assert_eq!(x.to_vec(), [1.0; 3]);
/// ```
#[track_caller]
pub fn ones<L: GivesShape<S>, S: Shape>(shape: L) -> Tensor<S> {
    Device::cpu().ones(shape)
}

/// 0, 1, 2 and so on, in row-major order.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { Row = 2, Col = 3 }
/// let x: Tensor![Row, Col] = arange((Row, Col));
/// assert_eq!(x.select(Row, 1).to_vec(), [3.0, 4.0, 5.0]);
/// ```
#[track_caller]
pub fn arange<L: GivesShape<S>, S: Shape>(shape: L) -> Tensor<S> {
    Device::cpu().arange(shape)
}

/// The positions along an axis, as `i64`.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { T }
/// let positions: Tensor![T; i64] = index(T::of(3));
/// assert_eq!(positions.to_vec(), [0, 1, 2]);
/// ```
#[track_caller]
pub fn index<A: GivesAxis<Name>, Name: Dim>(axis: A) -> Tensor<(Name,), i64> {
    Device::cpu().index(axis)
}

/// A tensor of one value. For other element types, see [`Tensor::full`].
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { D = 2 }
/// let x: Tensor![D] = full(D, 0.5);
/// assert_eq!(x.to_vec(), [0.5, 0.5]);
/// ```
#[track_caller]
pub fn full<L: GivesShape<S>, S: Shape>(shape: L, value: f32) -> Tensor<S> {
    Device::cpu().full(shape, value)
}

/// Ones where the positions along two axes are equal, and zeros elsewhere.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { N = 2 }
/// let identity: Tensor![N, Twin<N>] = eye((N, Twin::<N>));
/// assert_eq!(identity.to_vec(), [1.0, 0.0, 0.0, 1.0]);
/// ```
#[track_caller]
pub fn eye<L: GivesMatrix<S>, S: Shape>(shape: L) -> Tensor<S> {
    Device::cpu().eye(shape)
}

/// Evenly spaced numbers from `start` to `end`, both included.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { T }
/// let times: Tensor![T] = linspace(T::of(3), 1.0, 2.0);
/// assert_eq!(times.to_vec(), [1.0, 1.5, 2.0]);
/// ```
#[track_caller]
pub fn linspace<A: GivesAxis<Name>, Name: Dim>(axis: A, start: f64, end: f64) -> Tensor<(Name,)> {
    Device::cpu().linspace(axis, start, end)
}

/// A Hann window for [`Stft`](crate::Stft): one period of a squared sine, without the 0 that would end it.
///
/// That is PyTorch's default, and so is the single 1 for an axis of size 1. The symmetric window is one that is a sample
/// shorter, with a 0 appended.
///
/// ```
/// use shapewise::hann_window;
/// # use shapewise::prelude::*;
/// axes! { Lag = 4 }
/// assert_close!(hann_window(Lag), tensor!([Lag] = [0.0, 0.5, 1.0, 0.5]));
/// ```
#[doc(alias = "hanning")]
#[track_caller]
pub fn hann_window<A: GivesAxis<Name>, Name: Dim>(axis: A) -> Tensor<(Name,)> {
    Device::cpu().hann_window(axis)
}

/// For a shape of queries then keys: whether the key is no later than the query.
///
/// The last query is level with the last key, so the mask is right when earlier keys come from a cache.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { T, S }
/// let visible: Tensor![T, S; bool] = causal_mask((T::of(2), S::of(3)));
/// assert_eq!(visible.to_vec(), [true, true, false, true, true, true]);
/// ```
#[track_caller]
pub fn causal_mask<L: GivesMatrix<S>, S: Shape>(shape: L) -> Tensor<S, bool> {
    Device::cpu().causal_mask(shape)
}

/// Samples of the standard normal distribution.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { N }
/// let x: Tensor![N] = randn(N::of(10_000), &mut seeded(42));
/// assert!(x.mean(N).item().abs() < 0.05);
/// ```
#[track_caller]
pub fn randn<L: GivesShape<S>, S: Shape>(shape: L, rng: &mut Rng) -> Tensor<S> {
    Device::cpu().randn(shape, rng)
}

/// Uniform samples from 0 up to, but without, 1.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { N }
/// let x: Tensor![N] = rand(N::of(10_000), &mut seeded(42));
/// assert!((x.mean(N).item() - 0.5).abs() < 0.02);
/// ```
#[track_caller]
pub fn rand<L: GivesShape<S>, S: Shape>(shape: L, rng: &mut Rng) -> Tensor<S> {
    Device::cpu().rand(shape, rng)
}

/// Uniform samples of the whole numbers in a range.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { Throw }
/// let dice: Tensor![Throw; i64] = randint(Throw::of(100), 1..7, &mut seeded(42));
/// assert_eq!((dice.min(Throw).item(), dice.max(Throw).item()), (1, 6));
/// ```
///
/// # Panics
///
/// If the range is empty, or holds more than 2^32 numbers.
#[track_caller]
pub fn randint<L: GivesShape<S>, S: Shape>(shape: L, range: Range<i64>, rng: &mut Rng) -> Tensor<S, i64> {
    Device::cpu().randint(shape, range, rng)
}

/// The positions along an axis, in random order. [`take`](Tensor::take) shuffles with them.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { N = 4 }
/// let order: Tensor![N; i64] = randperm(N, &mut seeded(42));
/// assert_eq!(order.sort(N).to_vec(), [0, 1, 2, 3]);
/// ```
#[track_caller]
pub fn randperm<A: GivesAxis<Name>, Name: Dim>(axis: A, rng: &mut Rng) -> Tensor<(Name,), i64> {
    Device::cpu().randperm(axis, rng)
}
