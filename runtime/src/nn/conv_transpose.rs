//! Transposed convolution along one, two or three axes.

use super::arguments::{LayerAxis, SlidingAxes};
use super::filter::{Direction, Filter, Kernel, KernelD, KernelH, KernelW, PerGroup, convolution};
use super::rules::{FeedsEach, TakesElements};
use super::{Layer, Mode, Module};
use crate::ops::convolution::settings::{ConvSettings, PerAxis};
use crate::tensor::element::SameElement;
use crate::{Axis, Float, Placement, Rng, Shape, Tensor, Twin};
use std::marker::PhantomData;

convolution! {
    /// A [transposed convolution](Tensor::conv_transpose) from the channels `In` to the channels `Out`, which may be the
    /// same axis, along `T`.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, T, In = 4, Out = 2 }
    /// let layer = nn::ConvTranspose1d::new(In, Out, T, 4, Conv::new().stride::<2>().padding::<1>(), &mut seeded(0));
    /// let y: Tensor![B, T, Out] = layer.forward(&ones((B::of(1), T::of(9), In)));
    /// assert_eq!(y.len(T), 18);
    /// ```
    ///
    /// Its tensors are `weight` `[In, Out, Kernel]` and `bias` `[Out]`.
    ConvTranspose1d, Transposed, [T NewT Kernel K]
}

convolution! {
    /// A [transposed convolution](Tensor::conv_transpose) from the channels `In` to the channels `Out`, which may be the
    /// same axis, along `H` and `W`.
    ///
    /// The kernel's size is a number, or `[along H, along W]`.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, Deep = 8, C = 4, H = 3, W = 5, Rows = 6, Columns = 10 }
    /// let up: nn::ConvTranspose2d<Deep, C, H, W, Rows, Columns> =
    ///     nn::ConvTranspose2d::new(Deep, C, (H, W), 2, Conv::new().stride::<2>(), &mut seeded(0)).output_as((Rows, Columns));
    /// let y: Tensor![B, C, Rows, Columns] = up.forward(&ones((B::of(1), Deep, H, W)));
    /// ```
    ///
    /// Its tensors are `weight` `[In, Out, KernelH, KernelW]` and `bias` `[Out]`.
    ConvTranspose2d, Transposed, [H NewH KernelH Kh, W NewW KernelW Kw]
}

convolution! {
    /// A [transposed convolution](Tensor::conv_transpose) from the channels `In` to the channels `Out`, which may be the
    /// same axis, along `Depth`, `H` and `W`.
    ///
    /// The kernel's size is a number, or one for each of the three.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { C = 2, Z, Y, X }
    /// let doubling = Conv::new().stride::<2>().padding::<1>().output_padding::<1>();
    /// let up = nn::ConvTranspose3d::new(C, C, (Z, Y, X), 3, doubling, &mut seeded(0));
    /// let y: Tensor![C, Z, Y, X] = up.forward(&ones((C, Z::of(2), Y::of(3), X::of(4))));
    /// assert_eq!([y.len(Z), y.len(Y), y.len(X)], [4, 6, 8]);
    /// ```
    ///
    /// Its tensors are `weight` `[In, Out, KernelD, KernelH, KernelW]` and `bias` `[Out]`.
    ConvTranspose3d, Transposed, [Depth NewDepth KernelD Kd, H NewH KernelH Kh, W NewW KernelW Kw]
}

// What has a rule, and is called often, stands outside the macro, which a compile error would otherwise quote.
impl<In: Axis, Out: Axis, T: Axis> ConvTranspose1d<In, Out, T> {
    /// A layer whose weight and bias are uniform within `1 / sqrt(n)` of zero, where `n` is the kernel's taps
    /// times the channels out of one group. `settings` is a [`Conv`](crate::Conv) or a [`RunTimeConv`](crate::RunTimeConv).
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
        let (_, channels, kind) =
            (along, [input.__size(), output.__size()], ("ConvTranspose1d", Direction::Transposed));
        Self { filter: Filter::new(kind, channels, &[kernel], settings.steps(), rng), axes: PhantomData }
    }
}

impl<In: Axis, Out: Axis, T: Axis, E: Float> ConvTranspose1d<In, Out, T, T, E> {
    /// Gives the result other names along the way that the kernel slides, as a fixed axis needs when its size changes.
    #[must_use]
    pub fn output_as<NewT: Axis>(
        self,
        new: impl SlidingAxes<(NewT,)>,
    ) -> ConvTranspose1d<In, Out, T, NewT, E> {
        let _ = new;
        ConvTranspose1d { filter: self.filter, axes: PhantomData }
    }
}

impl<In: Axis, Out: Axis, T: Axis, NewT: Axis, E: Float> ConvTranspose1d<In, Out, T, NewT, E> {
    /// Spreads each position over a kernel, and passes all other axes through. Each new axis stands where the old one stood.
    ///
    /// # Panics
    ///
    /// As [`conv_transpose`](Tensor::conv_transpose), and if the result would not have the size of a fixed axis.
    #[track_caller]
    pub fn forward<S: Shape, D: Placement, Y: Shape, At>(
        &self,
        x: &Tensor<S, impl SameElement<E>, D>,
    ) -> Tensor<Y, E, D>
    where
        S: FeedsEach<(In, T), (Out, NewT), Y, At>,
    {
        let x = x.named("ConvTranspose1d");
        x.gives(self.filter.run_transposed::<In>(x, [<(In, T)>::AXES, <(NewT,)>::AXES, Y::AXES]))
    }
}

impl<In: Axis, Out: Axis, H: Axis, W: Axis> ConvTranspose2d<In, Out, H, W> {
    /// A layer whose weight and bias are uniform within `1 / sqrt(n)` of zero, where `n` is the kernel's taps
    /// times the channels out of one group. `settings` is a [`Conv`](crate::Conv) or a [`RunTimeConv`](crate::RunTimeConv).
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
        let (_, channels, kind) =
            (along, [input.__size(), output.__size()], ("ConvTranspose2d", Direction::Transposed));
        Self {
            filter: Filter::new(kind, channels, &kernel.numbers().each[..2], settings.steps(), rng),
            axes: PhantomData,
        }
    }
}

impl<In: Axis, Out: Axis, H: Axis, W: Axis, E: Float> ConvTranspose2d<In, Out, H, W, H, W, E> {
    /// Gives the result other names along the way that the kernel slides, as a fixed axis needs when its size changes.
    #[must_use]
    pub fn output_as<NewH: Axis, NewW: Axis>(
        self,
        new: impl SlidingAxes<(NewH, NewW)>,
    ) -> ConvTranspose2d<In, Out, H, W, NewH, NewW, E> {
        let _ = new;
        ConvTranspose2d { filter: self.filter, axes: PhantomData }
    }
}

impl<In: Axis, Out: Axis, H: Axis, W: Axis, NewH: Axis, NewW: Axis, E: Float>
    ConvTranspose2d<In, Out, H, W, NewH, NewW, E>
{
    /// Spreads each position over a kernel, and passes all other axes through. Each new axis stands where the old one stood.
    ///
    /// # Panics
    ///
    /// As [`conv_transpose`](Tensor::conv_transpose), and if the result would not have the size of a fixed axis.
    #[track_caller]
    pub fn forward<S: Shape, D: Placement, Y: Shape, At>(
        &self,
        x: &Tensor<S, impl SameElement<E>, D>,
    ) -> Tensor<Y, E, D>
    where
        S: FeedsEach<(In, H, W), (Out, NewH, NewW), Y, At>,
    {
        let x = x.named("ConvTranspose2d");
        x.gives(self.filter.run_transposed::<In>(x, [<(In, H, W)>::AXES, <(NewH, NewW)>::AXES, Y::AXES]))
    }
}

impl<In: Axis, Out: Axis, Depth: Axis, H: Axis, W: Axis> ConvTranspose3d<In, Out, Depth, H, W> {
    /// A layer whose weight and bias are uniform within `1 / sqrt(n)` of zero, where `n` is the kernel's taps
    /// times the channels out of one group. `settings` is a [`Conv`](crate::Conv) or a [`RunTimeConv`](crate::RunTimeConv).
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
        let (_, channels, kind) =
            (along, [input.__size(), output.__size()], ("ConvTranspose3d", Direction::Transposed));
        Self {
            filter: Filter::new(kind, channels, &kernel.numbers().each, settings.steps(), rng),
            axes: PhantomData,
        }
    }
}

impl<In: Axis, Out: Axis, Depth: Axis, H: Axis, W: Axis, E: Float>
    ConvTranspose3d<In, Out, Depth, H, W, Depth, H, W, E>
{
    /// Gives the result other names along the way that the kernel slides, as a fixed axis needs when its size changes.
    #[must_use]
    pub fn output_as<NewDepth: Axis, NewH: Axis, NewW: Axis>(
        self,
        new: impl SlidingAxes<(NewDepth, NewH, NewW)>,
    ) -> ConvTranspose3d<In, Out, Depth, H, W, NewDepth, NewH, NewW, E> {
        let _ = new;
        ConvTranspose3d { filter: self.filter, axes: PhantomData }
    }
}

impl<In: Axis, Out: Axis, Depth: Axis, H: Axis, W: Axis, NewDepth: Axis, NewH: Axis, NewW: Axis, E: Float>
    ConvTranspose3d<In, Out, Depth, H, W, NewDepth, NewH, NewW, E>
{
    /// Spreads each position over a kernel, and passes all other axes through. Each new axis stands where the old one stood.
    ///
    /// # Panics
    ///
    /// As [`conv_transpose`](Tensor::conv_transpose), and if the result would not have the size of a fixed axis.
    #[track_caller]
    pub fn forward<S: Shape, D: Placement, Y: Shape, At>(
        &self,
        x: &Tensor<S, impl SameElement<E>, D>,
    ) -> Tensor<Y, E, D>
    where
        S: FeedsEach<(In, Depth, H, W), (Out, NewDepth, NewH, NewW), Y, At>,
    {
        let x = x.named("ConvTranspose3d");
        x.gives(
            self.filter.run_transposed::<In>(
                x,
                [<(In, Depth, H, W)>::AXES, <(NewDepth, NewH, NewW)>::AXES, Y::AXES],
            ),
        )
    }
}
