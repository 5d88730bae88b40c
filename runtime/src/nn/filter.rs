//! What all the layers of convolution share, transposed or not.

use super::Module;
use super::weight::{Weight, cast_optional, raw_of};
use crate::autograd::Raw;
use crate::named::{Named, check_places, fail};
use crate::ops::convolution::settings::Steps;
use crate::shape::axis::{Axes, AxisInfo};
use crate::{Axis, Float, Rng, Shape, Tensor};

crate::axes! {
    /// The taps of a kernel along one axis.
    pub Kernel,
    /// The taps of a kernel along the first of three axes.
    pub KernelD,
    /// The taps of a kernel along the last axis but one.
    pub KernelH,
    /// The taps of a kernel along the last of two or three axes.
    pub KernelW,
    /// The channels of one group, in the weight of a convolution.
    pub PerGroup,
}

/// The part of a layer that does not depend on which axes it slides along. `W` is the weight's shape. Its first axis
/// has all the channels of one side, and its second those of one group of the other side.
#[derive(Clone, Debug, Module)]
#[module(crate = crate)]
pub(super) struct Filter<W: Shape, Out: Axis, E> {
    pub weight: Weight<W, E>,
    pub bias: Option<Weight<(Out,), E>>,
    #[module(skip)]
    steps: Steps,
}

/// Which way a layer runs.
#[derive(Clone, Copy)]
pub(super) enum Direction {
    Plain,
    Transposed,
}

impl Direction {
    /// Puts something of the channels in and out in the order of the weight's axes, or takes it back.
    fn arrange<T>(self, [first, second]: [T; 2]) -> [T; 2] {
        match self {
            Self::Plain => [second, first],
            Self::Transposed => [first, second],
        }
    }
}

impl<W: Shape, Out: Axis> Filter<W, Out, f32> {
    #[track_caller]
    pub fn new(
        (op, direction): (&str, Direction),
        channels @ [input, output]: [usize; 2],
        kernel: &[usize],
        steps: Steps,
        rng: &mut Rng,
    ) -> Self {
        let (groups, [in_axis, out_axis]) = (steps.groups, direction.arrange([W::AXES[0], W::AXES[1]]));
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
        let [first, second] = direction.arrange(channels);
        let dims = [&[first, second / groups], kernel].concat();
        let fan_in = dims[1..].iter().map(|&len| len as f64).product();
        let weight = Weight::uniform(&dims, fan_in, rng);
        Self { weight, bias: Some(Weight::uniform(&[output], fan_in, rng)), steps }
    }
}

impl<W: Shape, Out: Axis, E: Float> Filter<W, Out, E> {
    /// Takes a user's tensors, whose axes stand for those of `W`.
    #[track_caller]
    pub fn adopt<S: Shape>(
        direction: Direction,
        weight: &Tensor<S, E>,
        bias: Option<&Tensor<(Out,), E>>,
        steps: Steps,
    ) -> Self {
        const OP: &str = "from_weights";
        let (given, groups) = (weight.named(OP), steps.groups);
        let (sizes, dims) = (given.sizes(), given.raw.dims());
        given.check_groups(groups);
        let all = dims[1].saturating_mul(groups);
        if let Some(wanted) = W::AXES[1].fixed.filter(|&wanted| wanted != all) {
            given.fail(format_args!(
                "the weight {sizes} has {all} channels in {groups} groups, but `{}` has size {wanted}; \
                 `from_grouped_weights` takes a second axis of any name, for the channels of one group",
                W::AXES[1]
            ));
        }
        if dims[2..].contains(&0) {
            given.fail(format_args!("the kernel's size must be at least 1, but the weight is {sizes}"));
        }
        let mut filter = Self { weight: Weight::adopt(OP, weight), bias: None, steps };
        if let Some(bias) = bias {
            let ([_, outputs], shifts) = (direction.arrange([dims[0], all]), bias.named(OP));
            check_places(OP, given.raw.place(), shifts.raw.place());
            if shifts.raw.dims() != [outputs] {
                given.fail(format_args!(
                    "the weight {sizes} gives {outputs} channels, but the bias is {}",
                    shifts.sizes()
                ));
            }
            filter.bias = Some(Weight::adopt(OP, bias));
        }
        filter
    }

    /// The weight, where the second axis of `S` stands for that of `W`.
    #[track_caller]
    pub fn weight<S: Shape>(&self, op: &str) -> Tensor<S, E> {
        let (axis, len, groups) = (W::AXES[1], self.weight.len(1), self.steps.groups);
        if let Some(all) = axis.fixed.filter(|&all| all != len) {
            fail(
                op,
                format_args!(
                    "`{axis}` has size {all}, but the weight has only the {len} channels of each of {groups} groups; \
                 call `grouped_weight()`"
                ),
            );
        }
        self.weight.tensor()
    }

    #[track_caller]
    pub fn cast<F: Float>(&self) -> Filter<W, Out, F> {
        Filter { weight: self.weight.cast(), bias: cast_optional(&self.bias), steps: self.steps }
    }

    /// `over` is the channel axis and those to slide along, and `new` what the latter become.
    #[track_caller]
    pub fn run<In: Axis>(&self, x: Named<'_>, over: &'static [AxisInfo], new: &'static [AxisInfo]) -> Raw {
        x.input::<In>(self.weight.len(1) * self.steps.groups, &self.weight.raw);
        let weight = Named { op: x.op, raw: &self.weight.raw, axes: W::AXES };
        x.conv(weight, raw_of(&self.bias), Axes::named(over), &self.steps, Some(Axes::named(new)))
    }

    /// As [`run`](Self::run). `out` are the result's axes.
    #[track_caller]
    pub fn run_transposed<In: Axis>(&self, x: Named<'_>, [over, new, out]: [&'static [AxisInfo]; 3]) -> Raw {
        x.input::<In>(self.weight.len(0), &self.weight.raw);
        let weights = (Named { op: x.op, raw: &self.weight.raw, axes: W::AXES }, raw_of(&self.bias));
        x.conv_transpose(weights, Axes::named(over), &self.steps, Some(Axes::named(new)), out)
    }
}

/// Declares a layer. Each axis that it slides along comes with its new name, its kernel axis, and a parameter for a
/// user's kernel axis. The two pairs are the first axes of its weight, and of its twin weight.
macro_rules! convolution {
    ($(#[$doc:meta])* $name:ident, Plain, $space:tt) => {
        convolution!(@ $(#[$doc])* $name, Plain, $space, (Out, In), (Out, Twin<In>));
    };
    ($(#[$doc:meta])* $name:ident, Transposed, $space:tt) => {
        convolution!(@ $(#[$doc])* $name, Transposed, $space, (In, Out), (Twin<In>, Out));
    };
    (
        @ $(#[$doc:meta])* $name:ident, $direction:ident, [$($along:ident $new:ident $kernel:ident $taps:ident),*],
        ($first:ty, $second:ty), ($twin_first:ty, $twin_second:ty)
    ) => {
        $(#[$doc])*
        #[derive(Clone, Debug, Module)]
        #[module(crate = crate)]
        pub struct $name<In: Axis, Out: Axis, $($along: Axis,)* $($new: Axis = $along,)* E = f32> {
            #[module(flatten)]
            filter: Filter<($first, $second, $($kernel),*), Out, E>,
            #[module(skip)]
            axes: PhantomData<($($along, $new,)*)>,
        }

        impl<In: Axis, Out: Axis, $($along: Axis,)* E: Float> $name<In, Out, $($along,)* $($along,)* E> {
            /// A layer with these tensors as its parameters. One that is a parameter already is tied. The kernel's axes
            /// may have any names.
            ///
            /// # Panics
            ///
            /// If the tensors differ in device or in their channels out, the channels do not suit the groups, or the
            /// kernel is empty. Also if a tensor was computed from a marked one, even as a view: that cannot be tied,
            /// so `detach` it.
            #[must_use]
            #[track_caller]
            pub fn from_weights<$($taps: Axis),*>(
                weight: &Tensor<($first, $second, $($taps),*), E>,
                bias: Option<&Tensor<(Out,), E>>,
                along: impl SlidingAxes<($($along,)*)>,
                settings: impl ConvSettings,
            ) -> Self {
                let _ = along;
                Self { filter: Filter::adopt(Direction::$direction, weight, bias, settings.steps()), axes: PhantomData }
            }

            /// [`from_weights`](Self::from_weights) for a layer that is, or may be, square: the twin is the input.
            ///
            /// # Panics
            ///
            /// As [`from_weights`](Self::from_weights).
            #[must_use]
            #[track_caller]
            pub fn from_twin_weights<$($taps: Axis),*>(
                weight: &Tensor<($twin_first, $twin_second, $($taps),*), E>,
                bias: Option<&Tensor<(Out,), E>>,
                along: impl SlidingAxes<($($along,)*)>,
                settings: impl ConvSettings,
            ) -> Self {
                let _ = along;
                Self { filter: Filter::adopt(Direction::$direction, weight, bias, settings.steps()), axes: PhantomData }
            }

            /// [`from_weights`](Self::from_weights) for a weight whose second axis has the channels of one group, under
            /// any name. The layer's type says which axis those belong to.
            ///
            /// # Panics
            ///
            /// As [`from_weights`](Self::from_weights).
            #[must_use]
            #[track_caller]
            pub fn from_grouped_weights<Group: Axis, $($taps: Axis),*>(
                weight: &Tensor<($first, Group, $($taps),*), E>,
                bias: Option<&Tensor<(Out,), E>>,
                along: impl SlidingAxes<($($along,)*)>,
                settings: impl ConvSettings,
            ) -> Self {
                let _ = along;
                Self { filter: Filter::adopt(Direction::$direction, weight, bias, settings.steps()), axes: PhantomData }
            }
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

            /// The weight. It is the parameter itself, so [`Gradients::of`](crate::Gradients::of) knows it.
            ///
            /// A tensor cannot have one axis twice, so for a square layer this stops the build: see
            /// [`twin_weight`](Self::twin_weight).
            ///
            /// # Panics
            ///
            /// If there are several groups and the second axis is fixed, since it then has too few channels: see
            /// [`grouped_weight`](Self::grouped_weight).
            #[track_caller]
            pub fn weight(&self) -> Tensor<($first, $second, $($kernel),*), E> {
                self.filter.weight("weight")
            }

            /// The weight of a layer that is, or may be, square: the twin is the input.
            ///
            /// # Panics
            ///
            /// As [`weight`](Self::weight).
            #[track_caller]
            pub fn twin_weight(&self) -> Tensor<($twin_first, $twin_second, $($kernel),*), E> {
                self.filter.weight("twin_weight")
            }

            /// The weight of any layer, with a run-time axis for the channels of one group.
            pub fn grouped_weight(&self) -> Tensor<($first, PerGroup, $($kernel),*), E> {
                self.filter.weight.tensor()
            }

            /// The bias, if there is one.
            #[must_use]
            pub fn bias(&self) -> Option<Tensor<(Out,), E>> {
                self.filter.bias.as_ref().map(|bias| bias.tensor())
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
pub(super) use convolution;
