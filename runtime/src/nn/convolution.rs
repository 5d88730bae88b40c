//! Convolution along one axis or two.

use super::arguments::{LayerAxis, SlidingAxes};
use super::rules::{FeedsEach, TakesElements};
use super::weight::{Weight, cast_optional, raw_of};
use super::{Layer, Mode, Module};
use crate::autograd::Raw;
use crate::named::{Named, fail};
use crate::ops::convolution::settings::{ConvSettings, PerAxis, Steps};
use crate::shape::axis::{Axes, AxisInfo};
use crate::tensor::element::SameElement;
use crate::{Axis, Float, Placement, Rng, Shape, Tensor};
use std::marker::PhantomData;

crate::axes! { Kernel, KernelH, KernelW }

/// The part of a convolution that does not depend on which axes it slides along. `W` is the weight's shape.
#[derive(Clone, Debug, Module)]
#[module(crate = crate)]
struct Filter<W: Shape, Out: Axis, E> {
    weight: Weight<W, E>,
    bias: Option<Weight<(Out,), E>>,
    #[module(skip)]
    steps: Steps,
}

impl<W: Shape, Out: Axis> Filter<W, Out, f32> {
    #[track_caller]
    fn new(op: &str, [input, output]: [usize; 2], kernel: &[usize], steps: Steps, rng: &mut Rng) -> Self {
        let (groups, [out_axis, in_axis]) = (steps.groups, [W::AXES[0], W::AXES[1]]);
        if groups == 0 || !input.is_multiple_of(groups) || !output.is_multiple_of(groups) {
            fail(
                op,
                format_args!(
                    "`{in_axis}={input}` and `{out_axis}={output}` do not divide into {groups} groups"
                ),
            );
        }
        if kernel.contains(&0) {
            fail(op, "the kernel's size must be at least 1");
        }
        let dims = [&[output, input / groups], kernel].concat();
        let fan_in = dims[1..].iter().map(|&len| len as f64).product();
        let weight = Weight::uniform(&dims, fan_in, rng);
        Self { weight, bias: Some(Weight::uniform(&[output], fan_in, rng)), steps }
    }
}

impl<W: Shape, Out: Axis, E: Float> Filter<W, Out, E> {
    #[track_caller]
    fn cast<F: Float>(&self) -> Filter<W, Out, F> {
        Filter { weight: self.weight.cast(), bias: cast_optional(&self.bias), steps: self.steps }
    }

    /// `over` is the channel axis and those to slide along, and `new` what the latter become.
    #[track_caller]
    fn run<In: Axis>(&self, x: Named<'_>, over: &'static [AxisInfo], new: &'static [AxisInfo]) -> Raw {
        x.input::<In>(self.weight.len(1) * self.steps.groups, &self.weight.raw);
        let weight = Named { op: x.op, raw: &self.weight.raw, axes: W::AXES };
        x.conv(weight, raw_of(&self.bias), Axes::named(over), self.steps, Some(Axes::named(new)))
    }
}

macro_rules! convolution {
    ($(#[$doc:meta])* $name:ident, [$($along:ident $new:ident $kernel:ident),*]) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Module)]
        #[module(crate = crate)]
        pub struct $name<In: Axis, Out: Axis, $($along: Axis,)* $($new: Axis = $along,)* E = f32> {
            #[module(flatten)]
            filter: Filter<(Out, In, $($kernel),*), Out, E>,
            #[module(skip)]
            axes: PhantomData<($($along, $new,)*)>,
        }

        impl<In: Axis, Out: Axis, $($along: Axis, $new: Axis,)* E: Float> $name<In, Out, $($along,)* $($new,)* E> {
            /// The layer with no bias, as before a batch norm.
            #[must_use]
            pub fn without_bias(mut self) -> Self {
                self.filter.bias = None;
                self
            }

            /// A layer of another element type, with parameters of its own.
            #[must_use]
            #[track_caller]
            pub fn cast<F: Float>(&self) -> $name<In, Out, $($along,)* $($new,)* F> {
                $name { filter: self.filter.cast(), axes: PhantomData }
            }
        }

        impl<In: Axis, Out: Axis, $($along: Axis, $new: Axis,)* E, S, F, D: Placement, Y: Shape, I>
            Layer<Tensor<S, F, D>, Tensor<Y, E, D>, I> for $name<In, Out, $($along,)* $($new,)* E>
        where
            S: Shape + FeedsEach<(In, $($along),*), (Out, $($new),*), Y, I>,
            E: TakesElements<F>,
        {
            fn apply(&self, x: &Tensor<S, F, D>, _: Mode<'_>) -> Tensor<Y, E, D> {
                self.forward(E::__same(x))
            }
        }
    };
}

convolution! {
    /// A convolution from the channels `In` to the channels `Out`, which may be the same axis, along `T`.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, T, In = 2, Out = 4 }
    /// let layer: nn::Conv1d<In, Out, T> = nn::Conv1d::new(In, Out, T, 3, Conv::new().stride::<2>(), &mut seeded(0));
    /// let y: Tensor![B, T, Out] = layer.forward(&ones((B::of(1), T::of(9), In)));
    /// assert_eq!(y.len(T), 4);
    /// ```
    ///
    /// Its tensors are `weight` `[Out, In, Kernel]` and `bias` `[Out]`.
    Conv1d, [T NewT Kernel]
}

convolution! {
    /// A convolution from the channels `In` to the channels `Out`, which may be the same axis, along `H` and `W`.
    ///
    /// The kernel's size is a number, or `[along H, along W]`.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, Rgb = 3, C = 8, H = 6, W = 6, Rows = 3, Columns = 3 }
    /// let (rng, same) = (&mut seeded(0), Conv::new().padding::<1>());
    /// let first: nn::Conv2d<Rgb, C, H, W> = nn::Conv2d::new(Rgb, C, (H, W), 3, same, rng);
    /// let second = nn::Conv2d::new(C, C, (H, W), 3, same.stride::<2>(), rng).output_as((Rows, Columns));
    /// let y: Tensor![B, C, Rows, Columns] = second.forward(&first.forward(&ones((B::of(1), Rgb, H, W))));
    /// ```
    ///
    /// Its tensors are `weight` `[Out, In, KernelH, KernelW]` and `bias` `[Out]`.
    Conv2d, [H NewH KernelH, W NewW KernelW]
}

// What has a rule stands outside the macro, which a compile error would otherwise quote.
impl<In: Axis, Out: Axis, T: Axis> Conv1d<In, Out, T> {
    /// A layer whose weight and bias are uniform within `1 / sqrt(n)` of zero, where `n` inputs feed each
    /// output. `settings` is a [`Conv`](crate::Conv) or a [`RunTimeConv`](crate::RunTimeConv).
    ///
    /// # Panics
    ///
    /// If the kernel is empty, or the channels do not divide into the groups.
    #[must_use]
    #[track_caller]
    pub fn new<InAt, OutAt>(
        input: impl LayerAxis<In, InAt>,
        output: impl LayerAxis<Out, OutAt, InAt>,
        along: impl SlidingAxes<(T,)>,
        kernel: usize,
        settings: impl ConvSettings,
        rng: &mut Rng,
    ) -> Self {
        let (_, channels) = (along, [input.__size(), output.__size()]);
        Self { filter: Filter::new("Conv1d", channels, &[kernel], settings.steps(), rng), axes: PhantomData }
    }
}

impl<In: Axis, Out: Axis, T: Axis, E: Float> Conv1d<In, Out, T, T, E> {
    /// Gives the result other names along the way that the kernel slides, as a fixed axis needs when its size changes.
    #[must_use]
    pub fn output_as<NewT: Axis>(self, new: impl SlidingAxes<(NewT,)>) -> Conv1d<In, Out, T, NewT, E> {
        let _ = new;
        Conv1d { filter: self.filter, axes: PhantomData }
    }
}

impl<In: Axis, Out: Axis, H: Axis, W: Axis> Conv2d<In, Out, H, W> {
    /// A layer whose weight and bias are uniform within `1 / sqrt(n)` of zero, where `n` inputs feed each
    /// output. `settings` is a [`Conv`](crate::Conv) or a [`RunTimeConv`](crate::RunTimeConv).
    ///
    /// # Panics
    ///
    /// If the kernel is empty, or the channels do not divide into the groups.
    #[must_use]
    #[track_caller]
    pub fn new<InAt, OutAt>(
        input: impl LayerAxis<In, InAt>,
        output: impl LayerAxis<Out, OutAt, InAt>,
        along: impl SlidingAxes<(H, W)>,
        kernel: impl PerAxis,
        settings: impl ConvSettings,
        rng: &mut Rng,
    ) -> Self {
        let (_, channels) = (along, [input.__size(), output.__size()]);
        Self {
            filter: Filter::new("Conv2d", channels, &kernel.pair(), settings.steps(), rng),
            axes: PhantomData,
        }
    }
}

impl<In: Axis, Out: Axis, H: Axis, W: Axis, E: Float> Conv2d<In, Out, H, W, H, W, E> {
    /// Gives the result other names along the way that the kernel slides, as a fixed axis needs when its size changes.
    #[must_use]
    pub fn output_as<NewH: Axis, NewW: Axis>(
        self,
        new: impl SlidingAxes<(NewH, NewW)>,
    ) -> Conv2d<In, Out, H, W, NewH, NewW, E> {
        let _ = new;
        Conv2d { filter: self.filter, axes: PhantomData }
    }
}

impl<In: Axis, Out: Axis, T: Axis, NewT: Axis, E: Float> Conv1d<In, Out, T, NewT, E> {
    /// Convolves, and passes all other axes through. Each new axis stands where the old one stood.
    ///
    /// # Panics
    ///
    /// If the kernel does not fit, or the result would not have the size of a fixed axis.
    #[track_caller]
    pub fn forward<S: Shape, D: Placement, Y: Shape, At>(
        &self,
        x: &Tensor<S, impl SameElement<E>, D>,
    ) -> Tensor<Y, E, D>
    where
        S: FeedsEach<(In, T), (Out, NewT), Y, At>,
    {
        let x = x.named("Conv1d");
        x.gives(self.filter.run::<In>(x, <(In, T)>::AXES, <(NewT,)>::AXES))
    }
}

impl<In: Axis, Out: Axis, H: Axis, W: Axis, NewH: Axis, NewW: Axis, E: Float>
    Conv2d<In, Out, H, W, NewH, NewW, E>
{
    /// Convolves, and passes all other axes through. Each new axis stands where the old one stood.
    ///
    /// # Panics
    ///
    /// If the kernel does not fit, or the result would not have the size of a fixed axis.
    #[track_caller]
    pub fn forward<S: Shape, D: Placement, Y: Shape, At>(
        &self,
        x: &Tensor<S, impl SameElement<E>, D>,
    ) -> Tensor<Y, E, D>
    where
        S: FeedsEach<(In, H, W), (Out, NewH, NewW), Y, At>,
    {
        let x = x.named("Conv2d");
        x.gives(self.filter.run::<In>(x, <(In, H, W)>::AXES, <(NewH, NewW)>::AXES))
    }
}
