//! Convolution and pooling, along one, two or three axes.

mod bins;
mod composed;
mod conv;
mod named;
mod pool;
mod pooling;
pub(crate) mod rules;
pub(crate) mod settings;
mod sizes;

use crate::ops::convolution::settings::ConvSettings;
use crate::shape::axis::Axes;
use crate::shape::rules::NamesAxes;
use crate::tensor::device::SameDevice;
use crate::tensor::element::{Float, SameElement};
use crate::{Placement, Shape, Tensor};
use rules::{ConvolvesAxes, FiltersWith, SlidesBy, SpreadsBy, SpreadsWith};

impl<S: Shape, E: Float, D: Placement> Tensor<S, E, D> {
    /// Convolves as PyTorch does, without flipping the kernel. `over` is the channel axis, then one, two or three axes
    /// to slide along. All other axes pass through.
    ///
    /// The weight's axes are, in this order: the channels out, which take the place of the channels in; the channels
    /// in, or their [`Twin`](crate::Twin) if the two are one axis; and a kernel axis for each axis slid along.
    /// Those keep their names, so a fixed one must keep its size; otherwise use [`conv_as`](Self::conv_as).
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, C = 2, H = 4, W = 4, K = 3 }
    /// let (x, w) = (ones((B::of(1), C, H, W)), ones((C, Twin::<C>, K, Twin::<K>)));
    /// let y: Tensor![B, C, H, W] = tensor!(x.conv(w, [C, H, W], Conv::new().padding::<1>()));
    /// assert_eq!(y.to_vec()[..4], [8.0, 12.0, 12.0, 8.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// If the kernel does not fit, the channels do not divide into the groups, an axis is too short to fill its border,
    /// or the settings have an output padding.
    #[doc(alias = "conv1d", alias = "conv2d", alias = "conv3d")]
    #[track_caller]
    pub fn conv<W: Shape, L, P, Groups, Channel, Along, Kernel, Out: Shape, At, WeightAt>(
        &self,
        weight: &Tensor<W, impl SameElement<E>, impl SameDevice<D>>,
        over: L,
        settings: P,
    ) -> Tensor<Out, E, D>
    where
        Self: ConvolvesAxes<L, Channel, Along, At>,
        Self: FiltersWith<W, Groups, Channel, Along, Along, Kernel, Out, WeightAt>,
        Self: SlidesBy<P, Along, Kernel, Along>,
        P: ConvSettings<Grouping = Groups>,
    {
        let x = self.named("conv");
        x.gives_across(x.conv(weight.named(x.op), None, Axes::of(over), &settings.steps(), None))
    }

    /// [`conv`](Self::conv), with new names for the axes slid along.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { In = 1, Out = 1, T = 5, Half = 2, K = 3 }
    /// let (x, w) = (arange((In, T)), ones((Out, In, K)));
    /// let y: Tensor![Out, Half] = tensor!(x.conv_as(w, [In, T], Conv::new().stride::<2>(), Half));
    /// assert_eq!(y.to_vec(), [3.0, 9.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// As [`conv`](Self::conv), and if the result is not of a new axis's size.
    #[track_caller]
    pub fn conv_as<W: Shape, L, P, Groups, Channel, Along, New, Kernel, Out: Shape, At, WeightAt>(
        &self,
        weight: &Tensor<W, impl SameElement<E>, impl SameDevice<D>>,
        over: L,
        settings: P,
        new: impl NamesAxes<New, At>,
    ) -> Tensor<Out, E, D>
    where
        Self: ConvolvesAxes<L, Channel, Along, At>,
        Self: FiltersWith<W, Groups, Channel, Along, New, Kernel, Out, WeightAt>,
        Self: SlidesBy<P, Along, Kernel, New>,
        P: ConvSettings<Grouping = Groups>,
    {
        let x = self.named("conv_as");
        x.gives_across(x.conv(
            weight.named(x.op),
            None,
            Axes::of(over),
            &settings.steps(),
            Some(Axes::of(new)),
        ))
    }

    /// The transpose of [`conv`](Self::conv): each element adds its multiple of the kernel to the result, a stride
    /// further on than its neighbour does. `over` is the channel axis, then one, two or three axes to slide along. An
    /// axis of size `n` gets the size `(n - 1) * stride - 2 * padding + dilation * (kernel - 1) + output_padding + 1`.
    ///
    /// The weight's axes are, in PyTorch's order: the channels in, or their [`Twin`](crate::Twin); the channels out,
    /// which take their place; and a kernel axis for each axis slid along. With `groups`, the second axis has the
    /// channels out of one group, under any name, and the result's channels keep the name of those in. All the axes that
    /// keep their names must keep their sizes if they are fixed; otherwise use
    /// [`conv_transpose_as`](Self::conv_transpose_as).
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { In = 1, Out = 1, T, K = 3 }
    /// let (x, w) = (tensor!([In, T] = [[1.0, 10.0]]), ones((In, Out, K)));
    /// let y: Tensor![Out, T] = tensor!(x.conv_transpose(w, [In, T], Conv::new().stride::<2>()));
    /// assert_eq!(y.to_vec(), [1.0, 1.0, 11.0, 10.0, 10.0]);
    /// ```
    ///
    /// # Panics
    ///
    /// If the padding leaves no result, the output padding is less than neither the stride nor the dilation, the
    /// settings have a border, or the channels do not divide into the groups.
    #[doc(alias = "conv_transpose1d", alias = "conv_transpose2d", alias = "conv_transpose3d")]
    #[track_caller]
    pub fn conv_transpose<W: Shape, L, P, Groups, Channel, Along, Kernel, Out: Shape, At, WeightAt>(
        &self,
        weight: &Tensor<W, impl SameElement<E>, impl SameDevice<D>>,
        over: L,
        settings: P,
    ) -> Tensor<Out, E, D>
    where
        Self: ConvolvesAxes<L, Channel, Along, At>,
        Self: SpreadsWith<W, Groups, Channel, Along, (), Along, Kernel, Out, WeightAt>,
        Self: SpreadsBy<P, Along, Kernel, Along>,
        P: ConvSettings<Grouping = Groups>,
    {
        let x = self.named("conv_transpose");
        x.gives(x.conv_transpose(
            (weight.named(x.op), None),
            Axes::of(over),
            &settings.steps(),
            None,
            Out::AXES,
        ))
    }

    /// [`conv_transpose`](Self::conv_transpose), with new names for the axes slid along. With `groups`, a name for the
    /// result's channels comes before them.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { In = 4, Out = 6, Half = 3, H = 5, W = 7, Rows = 10, Columns = 14, K = 2 }
    /// let (x, doubling) = (ones((In, H, W)), Conv::new().stride::<2>());
    /// let (w, grouped) = (ones((In, Out, K, Twin::<K>)), ones((In, Half, K, Twin::<K>)));
    /// let y: Tensor![Out, Rows, Columns] = tensor!(x.conv_transpose_as(w, [In, H, W], doubling, [Rows, Columns]));
    /// let z = tensor!(x.conv_transpose_as(grouped, [In, H, W], doubling.groups(2), [Out, Rows, Columns]));
    /// assert_eq!(y.to_vec(), (2.0 * z).to_vec());
    /// ```
    ///
    /// # Panics
    ///
    /// As [`conv_transpose`](Self::conv_transpose), and if the result is not of a new axis's size.
    #[track_caller]
    pub fn conv_transpose_as<
        W: Shape,
        L,
        P,
        Groups,
        Channel,
        Along,
        Names,
        New,
        Kernel,
        Out: Shape,
        At,
        WeightAt,
    >(
        &self,
        weight: &Tensor<W, impl SameElement<E>, impl SameDevice<D>>,
        over: L,
        settings: P,
        new: impl NamesAxes<Names, At>,
    ) -> Tensor<Out, E, D>
    where
        Self: ConvolvesAxes<L, Channel, Along, At>,
        Self: SpreadsWith<W, Groups, Channel, Along, Names, New, Kernel, Out, WeightAt>,
        Self: SpreadsBy<P, Along, Kernel, New>,
        P: ConvSettings<Grouping = Groups>,
    {
        let (x, new) = (self.named("conv_transpose_as"), Some(Axes::of(new)));
        x.gives(x.conv_transpose(
            (weight.named(x.op), None),
            Axes::of(over),
            &settings.steps(),
            new,
            Out::AXES,
        ))
    }
}
