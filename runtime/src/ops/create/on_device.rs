//! The constructors, as methods of every device.

use crate::autograd::Raw;
use crate::named::fail;
use crate::shape::axis::{Axes, Dim};
use crate::shape::rules::{GivesAxis, GivesMatrix, GivesShape};
use crate::{Placement, Rng, Shape, Tensor};
use shapewise_kernels::{DType, Distribution, Scalar};
use std::ops::Range;

/// The plain constructors, as methods of every device. They make the tensor there, with no transfer.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { D = 2 }
/// let x: Tensor![D] = Device::cpu().ones(D);
/// let pinned: Tensor![D; f32, Cpu] = Cpu.randn(D, &mut seeded(42));
/// ```
pub trait Constructors: Placement {
    /// [`zeros`](crate::zeros) on this device.
    #[track_caller]
    fn zeros<L: GivesShape<S>, S: Shape>(&self, shape: L) -> Tensor<S, f32, Self> {
        Tensor::filled("zeros", Axes::spanning(shape), Scalar::Int(0), self.place())
    }

    /// [`ones`](crate::ones) on this device.
    #[track_caller]
    fn ones<L: GivesShape<S>, S: Shape>(&self, shape: L) -> Tensor<S, f32, Self> {
        Tensor::filled("ones", Axes::spanning(shape), Scalar::Int(1), self.place())
    }

    /// [`arange`](crate::arange) on this device.
    #[track_caller]
    fn arange<L: GivesShape<S>, S: Shape>(&self, shape: L) -> Tensor<S, f32, Self> {
        Tensor::counting("arange", Axes::spanning(shape), self.place())
    }

    /// [`index`](crate::index) on this device.
    #[track_caller]
    fn index<A: GivesAxis<Name>, Name: Dim>(&self, axis: A) -> Tensor<(Name,), i64, Self> {
        Tensor::counting("index", Axes::spanning(axis), self.place())
    }

    /// [`full`](crate::full) on this device.
    #[track_caller]
    fn full<L: GivesShape<S>, S: Shape>(&self, shape: L, value: f32) -> Tensor<S, f32, Self> {
        Tensor::filled("full", Axes::spanning(shape), Scalar::Float(value.into()), self.place())
    }

    /// [`eye`](crate::eye) on this device.
    #[track_caller]
    fn eye<L: GivesMatrix<S>, S: Shape>(&self, shape: L) -> Tensor<S, f32, Self> {
        Tensor::create("eye", Axes::spanning(shape), |dims| {
            Raw::eye(dims[0], dims[1], DType::F32, self.place())
        })
    }

    /// [`linspace`](crate::linspace) on this device.
    #[track_caller]
    fn linspace<A: GivesAxis<Name>, Name: Dim>(
        &self,
        axis: A,
        start: f64,
        end: f64,
    ) -> Tensor<(Name,), f32, Self> {
        Tensor::create("linspace", Axes::spanning(axis), |dims| {
            Raw::linspace(start, end, dims[0], self.place())
        })
    }

    /// [`hann_window`](crate::hann_window) on this device.
    #[track_caller]
    fn hann_window<A: GivesAxis<Name>, Name: Dim>(&self, axis: A) -> Tensor<(Name,), f32, Self> {
        Tensor::create("hann_window", Axes::spanning(axis), |dims| Raw::hann_window(dims[0], self.place()))
    }

    /// [`causal_mask`](crate::causal_mask) on this device.
    #[track_caller]
    fn causal_mask<L: GivesMatrix<S>, S: Shape>(&self, shape: L) -> Tensor<S, bool, Self> {
        Tensor::create("causal_mask", Axes::spanning(shape), |dims| Raw::causal_mask(dims, self.place()))
    }

    /// [`randn`](crate::randn) on this device.
    #[track_caller]
    fn randn<L: GivesShape<S>, S: Shape>(&self, shape: L, rng: &mut Rng) -> Tensor<S, f32, Self> {
        Tensor::sampled("randn", Axes::spanning(shape), Distribution::Normal, rng, self.place())
    }

    /// [`rand`](crate::rand) on this device.
    #[track_caller]
    fn rand<L: GivesShape<S>, S: Shape>(&self, shape: L, rng: &mut Rng) -> Tensor<S, f32, Self> {
        Tensor::sampled("rand", Axes::spanning(shape), Distribution::Uniform, rng, self.place())
    }

    /// [`randint`](crate::randint) on this device.
    #[track_caller]
    fn randint<L: GivesShape<S>, S: Shape>(
        &self,
        shape: L,
        range: Range<i64>,
        rng: &mut Rng,
    ) -> Tensor<S, i64, Self> {
        let span = range.end.checked_sub(range.start).filter(|span| (1..=1 << 32).contains(span));
        let Some(span) = span else {
            fail("randint", format_args!("the range {range:?} must hold from 1 to 2^32 numbers"))
        };
        Tensor::create_part("randint", Axes::spanning(shape), rng.0.noted(), |part| {
            rng.0.integers(range.start, span.unsigned_abs(), part, self.place())
        })
    }

    /// [`randperm`](crate::randperm) on this device.
    #[track_caller]
    fn randperm<A: GivesAxis<Name>, Name: Dim>(&self, axis: A, rng: &mut Rng) -> Tensor<(Name,), i64, Self> {
        Tensor::create("randperm", Axes::spanning(axis), |dims| rng.0.permutation(dims[0], self.place()))
    }
}

impl<D: Placement> Constructors for D {}
