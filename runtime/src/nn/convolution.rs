//! Convolution along one, two or three axes.

use super::arguments::{LayerAxis, SlidingAxes};
use super::filter::{Direction, Filter, Kernel, KernelD, KernelH, KernelW, PerGroup, convolution};
use super::rules::{FeedsEach, TakesElements};
use super::{Layer, Mode, Module};
use crate::ops::convolution::settings::{ConvSettings, PerAxis};
use crate::tensor::element::SameElement;
use crate::{Axis, Float, Placement, Rng, Shape, Tensor, Twin};
use std::marker::PhantomData;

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
    Conv1d, Plain, [T NewT Kernel K]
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
    Conv2d, Plain, [H NewH KernelH Kh, W NewW KernelW Kw]
}

convolution! {
    /// A convolution from the channels `In` to the channels `Out`, which may be the same axis, along `Depth`, `H` and `W`.
    ///
    /// The kernel's size is a number, or one for each of the three.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, Rgb = 3, C = 8, T, H, W }
    /// let halving = RunTimeConv::new().stride([1, 2, 2]).padding(1);
    /// let layer: nn::Conv3d<Rgb, C, T, H, W> = nn::Conv3d::new(Rgb, C, (T, H, W), 3, halving, &mut seeded(0));
    /// let y: Tensor![B, C, T, H, W] = layer.forward(&ones((B::of(1), Rgb, T::of(4), H::of(6), W::of(8))));
    /// assert_eq!([y.len(T), y.len(H), y.len(W)], [4, 3, 4]);
    /// let weight: Tensor![C, Rgb, nn::KernelD, nn::KernelH, nn::KernelW] = layer.weight();
    /// ```
    ///
    /// Its tensors are `weight` `[Out, In, KernelD, KernelH, KernelW]` and `bias` `[Out]`.
    Conv3d, Plain, [Depth NewDepth KernelD Kd, H NewH KernelH Kh, W NewW KernelW Kw]
}

// What has a rule, and is called often, stands outside the macro, which a compile error would otherwise quote.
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
        let (_, channels, kind) = (along, [input.__size(), output.__size()], ("Conv1d", Direction::Plain));
        Self { filter: Filter::new(kind, channels, &[kernel], settings.steps(), rng), axes: PhantomData }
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
        x.gives_across(self.filter.run::<In>(x, <(In, T)>::AXES, <(NewT,)>::AXES))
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
        kernel: impl PerAxis<2>,
        settings: impl ConvSettings,
        rng: &mut Rng,
    ) -> Self {
        let (_, channels, kind) = (along, [input.__size(), output.__size()], ("Conv2d", Direction::Plain));
        Self {
            filter: Filter::new(kind, channels, &kernel.numbers().each[..2], settings.steps(), rng),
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
        x.gives_across(self.filter.run::<In>(x, <(In, H, W)>::AXES, <(NewH, NewW)>::AXES))
    }
}

impl<In: Axis, Out: Axis, Depth: Axis, H: Axis, W: Axis> Conv3d<In, Out, Depth, H, W> {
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
        along: impl SlidingAxes<(Depth, H, W)>,
        kernel: impl PerAxis<3>,
        settings: impl ConvSettings,
        rng: &mut Rng,
    ) -> Self {
        let (_, channels, kind) = (along, [input.__size(), output.__size()], ("Conv3d", Direction::Plain));
        Self {
            filter: Filter::new(kind, channels, &kernel.numbers().each, settings.steps(), rng),
            axes: PhantomData,
        }
    }
}

impl<In: Axis, Out: Axis, Depth: Axis, H: Axis, W: Axis, E: Float>
    Conv3d<In, Out, Depth, H, W, Depth, H, W, E>
{
    /// Gives the result other names along the way that the kernel slides, as a fixed axis needs when its size changes.
    #[must_use]
    pub fn output_as<NewDepth: Axis, NewH: Axis, NewW: Axis>(
        self,
        new: impl SlidingAxes<(NewDepth, NewH, NewW)>,
    ) -> Conv3d<In, Out, Depth, H, W, NewDepth, NewH, NewW, E> {
        let _ = new;
        Conv3d { filter: self.filter, axes: PhantomData }
    }
}

impl<In: Axis, Out: Axis, Depth: Axis, H: Axis, W: Axis, NewDepth: Axis, NewH: Axis, NewW: Axis, E: Float>
    Conv3d<In, Out, Depth, H, W, NewDepth, NewH, NewW, E>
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
        S: FeedsEach<(In, Depth, H, W), (Out, NewDepth, NewH, NewW), Y, At>,
    {
        let x = x.named("Conv3d");
        x.gives_across(self.filter.run::<In>(x, <(In, Depth, H, W)>::AXES, <(NewDepth, NewH, NewW)>::AXES))
    }
}
