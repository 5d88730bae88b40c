//! Constructors that follow another tensor's element type and device.

use crate::autograd::Raw;
use crate::named::Sizes;
use crate::shape::axis::{Axes, Dim};
use crate::shape::rules::{GivesMatrix, GivesShape};
use crate::tensor::element::{Float, Number};
use crate::tensor::rules::HasAxis;
use crate::{Element, Placement, Rng, Shape, Tensor};
use shapewise_kernels::{Array, Distribution, Scalar};

impl<S: Shape, E: Element, D: Placement> Tensor<S, E, D> {
    /// Zeros, in this tensor's element type and on its device.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B = 2, D = 3 }
    /// let y: Tensor![D; f64] = ones(B).cast::<f64>().new_zeros(D);
    /// assert_eq!(y.to_vec(), [0.0; 3]);
    /// ```
    #[track_caller]
    pub fn new_zeros<L: GivesShape<Out>, Out: Shape>(&self, shape: L) -> Tensor<Out, E, D> {
        Tensor::filled("new_zeros", Axes::spanning(shape), Scalar::Int(0), self.raw.place())
    }

    /// Zeros, with this tensor's axes, element type and device.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B = 2 }
    /// let y: Tensor![B] = arange(B).zeros_like();
    /// assert_eq!(y.to_vec(), [0.0; 2]);
    /// ```
    #[track_caller]
    pub fn zeros_like(&self) -> Self {
        self.filled_like("zeros_like", Scalar::Int(0))
    }

    /// Ones, in this tensor's element type and on its device.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B = 2, D = 3 }
    /// let y: Tensor![D; f64] = ones(B).cast::<f64>().new_ones(D);
    /// assert_eq!(y.to_vec(), [1.0; 3]);
    /// ```
    #[track_caller]
    pub fn new_ones<L: GivesShape<Out>, Out: Shape>(&self, shape: L) -> Tensor<Out, E, D> {
        Tensor::filled("new_ones", Axes::spanning(shape), Scalar::Int(1), self.raw.place())
    }

    /// Ones, with this tensor's axes, element type and device.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B = 2 }
    /// let y: Tensor![B] = arange(B).ones_like();
    /// assert_eq!(y.to_vec(), [1.0; 2]);
    /// ```
    #[track_caller]
    pub fn ones_like(&self) -> Self {
        self.filled_like("ones_like", Scalar::Int(1))
    }

    /// One value, in this tensor's element type and on its device.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B = 2, D = 3 }
    /// let y: Tensor![D; f64] = ones(B).cast::<f64>().new_full(D, 7.0);
    /// assert_eq!(y.to_vec(), [7.0; 3]);
    /// ```
    #[track_caller]
    pub fn new_full<L: GivesShape<Out>, Out: Shape>(
        &self,
        shape: L,
        value: impl Number<E>,
    ) -> Tensor<Out, E, D> {
        Tensor::filled("new_full", Axes::spanning(shape), value.widen(), self.raw.place())
    }

    /// One value, with this tensor's axes, element type and device.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B = 2 }
    /// let y: Tensor![B] = arange(B).full_like(7.0);
    /// assert_eq!(y.to_vec(), [7.0; 2]);
    /// ```
    #[track_caller]
    pub fn full_like(&self, value: impl Number<E>) -> Self {
        self.filled_like("full_like", value.widen())
    }

    /// [`eye`](crate::eye), in this tensor's element type and on its device.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { N = 2 }
    /// let identity: Tensor![N, Twin<N>; f64] = ones(N).cast::<f64>().new_eye((N, Twin::<N>));
    /// assert_eq!(identity.to_vec(), [1.0, 0.0, 0.0, 1.0]);
    /// ```
    #[track_caller]
    pub fn new_eye<L: GivesMatrix<Out>, Out: Shape>(&self, shape: L) -> Tensor<Out, E, D> {
        Tensor::create("new_eye", Axes::spanning(shape), |dims| {
            Raw::eye(dims[0], dims[1], E::DTYPE, self.raw.place())
        })
    }

    /// Uniform samples from 0 up to 1, in this tensor's element type and on its device.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B = 2, D = 3 }
    /// let y: Tensor![D] = ones(B).new_rand(D, &mut seeded(42));
    /// assert_eq!(y.to_vec(), rand(D, &mut seeded(42)).to_vec());
    /// ```
    #[track_caller]
    pub fn new_rand<L: GivesShape<Out>, Out: Shape>(&self, shape: L, rng: &mut Rng) -> Tensor<Out, E, D>
    where
        E: Float,
    {
        Tensor::sampled("new_rand", Axes::spanning(shape), Distribution::Uniform, rng, self.raw.place())
    }

    /// Uniform samples from 0 up to 1, with this tensor's axes, element type and device.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B = 2 }
    /// let y: Tensor![B] = arange(B).rand_like(&mut seeded(42));
    /// assert_eq!(y.to_vec(), rand(B, &mut seeded(42)).to_vec());
    /// ```
    #[track_caller]
    pub fn rand_like(&self, rng: &mut Rng) -> Self
    where
        E: Float,
    {
        self.sampled_like("rand_like", Distribution::Uniform, rng)
    }

    /// Standard normal samples, in this tensor's element type and on its device.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B = 2, D = 3 }
    /// let y: Tensor![D] = ones(B).new_randn(D, &mut seeded(42));
    /// assert_eq!(y.to_vec(), randn(D, &mut seeded(42)).to_vec());
    /// ```
    #[track_caller]
    pub fn new_randn<L: GivesShape<Out>, Out: Shape>(&self, shape: L, rng: &mut Rng) -> Tensor<Out, E, D>
    where
        E: Float,
    {
        Tensor::sampled("new_randn", Axes::spanning(shape), Distribution::Normal, rng, self.raw.place())
    }

    /// Standard normal samples, with this tensor's axes, element type and device.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B = 2 }
    /// let y: Tensor![B] = arange(B).randn_like(&mut seeded(42));
    /// assert_eq!(y.to_vec(), randn(B, &mut seeded(42)).to_vec());
    /// ```
    #[track_caller]
    pub fn randn_like(&self, rng: &mut Rng) -> Self
    where
        E: Float,
    {
        self.sampled_like("randn_like", Distribution::Normal, rng)
    }

    /// The positions along one of this tensor's axes, as `i64` on its device.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { T, D = 2 }
    /// let positions: Tensor![T; i64] = zeros((T::of(3), D)).index(T);
    /// assert_eq!(positions.to_vec(), [0, 1, 2]);
    /// ```
    #[track_caller]
    pub fn index<A, Name: Dim, At>(&self, axis: A) -> Tensor<(Name,), i64, D>
    where
        Self: HasAxis<A, Name, At>,
    {
        let x = self.measured("index");
        let at = x.spanned(Axes::spanning(axis))[0];
        let part = Sizes { axes: &S::AXES[at..=at], dims: &x.raw.dims()[at..=at] }.window(x.op, "");
        x.gives_across(
            x.check(Array::iota(part.whole[0], x.raw.place()).and_then(|all| part.cut(all))).into(),
        )
    }

    #[track_caller]
    fn filled_like(&self, op: &'static str, value: Scalar) -> Self {
        let filled = Array::full(self.raw.dims(), value, E::DTYPE, self.raw.place());
        Self::created(op, self.measured(op).check(filled).into())
    }

    #[track_caller]
    fn sampled_like(&self, op: &'static str, distribution: Distribution, rng: &mut Rng) -> Self {
        let part = self.measured(op).sizes().window(op, rng.0.noted());
        let samples = rng.0.sample(distribution, &part, E::DTYPE, self.raw.place());
        Self::created(op, self.measured(op).check(samples))
    }
}
