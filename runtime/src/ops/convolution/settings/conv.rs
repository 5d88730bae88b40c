//! The settings of a convolution, and of its transpose.

use super::{ConvSettings, Grouped, Numbers, PerAxis, Steps};
use crate::ops::join::Border;

/// The settings of a [convolution](crate::Tensor::conv) or a [transposed one](crate::Tensor::conv_transpose), as
/// constants, so that the compiler checks the output sizes of fixed axes.
///
/// An axis of size `n` gives `(n + PADDING + AFTER - DILATION * (kernel - 1) - 1) / STRIDE + 1` positions.
/// For settings known only at run time, unequal along the axes, or used with generic axes, see [`RunTimeConv`].
///
/// ```
/// # use shapewise::prelude::*;
/// let halving: Conv<2, 1> = Conv::new().stride::<2>().padding::<1>();
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Conv<
    const STRIDE: usize = 1,
    const PADDING: usize = 0,
    const DILATION: usize = 1,
    const GROUPED: bool = false,
    const AFTER: usize = PADDING,
    const OUTPUT_PADDING: usize = 0,
> {
    groups: usize,
    border: Border,
}

impl Conv {
    /// Stride 1, no padding, no dilation and one group.
    #[must_use]
    pub const fn new() -> Self {
        Self { groups: 1, border: Border::Zeros }
    }
}

impl Default for Conv {
    fn default() -> Self {
        Self::new()
    }
}

// For `.stride(2)`, rustc quotes the line that declares the method. That is where each says how it is written.
#[rustfmt::skip]
impl<const STRIDE: usize, const PADDING: usize, const DILATION: usize, const GROUPED: bool, const AFTER: usize, const EXTRA: usize>
    Conv<STRIDE, PADDING, DILATION, GROUPED, AFTER, EXTRA>
{
    /// Moves the kernel `N` positions at a time.
    #[must_use]
    pub const fn stride<const N: usize>(self /* write `.stride::<2>()` */)
    -> Conv<N, PADDING, DILATION, GROUPED, AFTER, EXTRA> {
        Conv { groups: self.groups, border: self.border }
    }

    /// Adds `N` zeros at both ends of each axis. A transposed convolution drops as many positions of its result.
    #[must_use]
    pub const fn padding<const N: usize>(self /* write `.padding::<2>()` */)
    -> Conv<STRIDE, N, DILATION, GROUPED, N, EXTRA> {
        Conv { groups: self.groups, border: self.border }
    }

    /// Pads each axis by `START` positions before it, and `END` after it. A kernel of an even size `k` keeps an
    /// axis's size with `k / 2 - 1` and `k / 2`, which is PyTorch's `padding="same"`.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { In = 1, Out = 1, T = 3, K = 2 }
    /// let y: Tensor![Out, T] = arange((In, T)).conv(&ones((Out, In, K)), (In, T), Conv::new().uneven_padding::<0, 1>());
    /// assert_eq!(y.to_vec(), [1.0, 3.0, 2.0]);
    /// ```
    #[must_use]
    pub const fn uneven_padding<const START: usize, const END: usize>(self /* write `.uneven_padding::<1, 2>()` */)
    -> Conv<STRIDE, START, DILATION, GROUPED, END, EXTRA> {
        Conv { groups: self.groups, border: self.border }
    }

    /// Spreads the kernel's taps `N` positions apart.
    #[must_use]
    pub const fn dilation<const N: usize>(self /* write `.dilation::<2>()` */)
    -> Conv<STRIDE, PADDING, N, GROUPED, AFTER, EXTRA> {
        Conv { groups: self.groups, border: self.border }
    }

    /// Gives the result of a transposed convolution `N` more positions at the end of each axis. Several sizes convolve
    /// to the same one, and this chooses among them. `N` is less than the stride or the dilation.
    #[must_use]
    pub const fn output_padding<const N: usize>(self /* write `.output_padding::<1>()` */)
    -> Conv<STRIDE, PADDING, DILATION, GROUPED, AFTER, N> {
        Conv { groups: self.groups, border: self.border }
    }

    /// Divides the channels, in and out, into groups that do not mix. The weight's second axis then holds the
    /// channels of one group, under any name.
    #[must_use]
    pub const fn groups(self, groups: usize) -> Conv<STRIDE, PADDING, DILATION, true, AFTER, EXTRA> {
        Conv { groups, border: self.border }
    }

    /// Fills the padding with copies of the elements, as [`pad_with`](crate::Tensor::pad_with) does, in place of
    /// zeros. A transposed convolution refuses this.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// use shapewise::Border;
    ///
    /// axes! { In = 1, Out = 1, T = 4, K = 3 }
    /// let ring = Conv::new().padding::<1>().border(Border::Circular);
    /// let y: Tensor![Out, T] = arange((In, T)).conv(&ones((Out, In, K)), (In, T), ring);
    /// assert_eq!(y.to_vec(), [4.0, 3.0, 6.0, 5.0]);
    /// ```
    #[doc(alias = "padding_mode")]
    #[must_use]
    pub const fn border(self, border: Border) -> Self {
        Self { border, ..self }
    }
}

#[diagnostic::do_not_recommend]
impl<const S: usize, const P: usize, const D: usize, const GROUPED: bool, const A: usize, const O: usize>
    ConvSettings for Conv<S, P, D, GROUPED, A, O>
{
    type Grouping = Grouped<GROUPED>;
    fn steps(self) -> Steps {
        let Self { groups, border } = self;
        Steps {
            groups,
            border,
            ..const { Steps { output_padding: Numbers::all(O), ..Steps::uniform(S, [P, A], D) } }
        }
    }
}

/// Like [`Conv`], with settings that are values. Output sizes are then checked at run time, so generic axes need no bound.
///
/// A setting is a `usize` for all axes, or an array with one for each of two or three.
///
/// ```
/// # use shapewise::prelude::*;
/// let settings = RunTimeConv::new().stride([2, 1]).padding(1);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RunTimeConv<const GROUPED: bool = false>(Steps);

impl RunTimeConv {
    /// Stride 1, no padding, no dilation and one group.
    #[must_use]
    pub const fn new() -> Self {
        Self(Steps::PLAIN)
    }
}

impl Default for RunTimeConv {
    fn default() -> Self {
        Self::new()
    }
}

impl<const GROUPED: bool> RunTimeConv<GROUPED> {
    /// As [`Conv::stride`].
    #[must_use]
    pub fn stride(self, stride: impl PerAxis) -> Self {
        Self(Steps { stride: stride.numbers(), ..self.0 })
    }

    /// As [`Conv::padding`].
    #[must_use]
    pub fn padding(self, padding: impl PerAxis) -> Self {
        Self(Steps { padding: [padding.numbers(); 2], ..self.0 })
    }

    /// As [`Conv::uneven_padding`].
    #[must_use]
    pub fn uneven_padding(self, before: impl PerAxis, after: impl PerAxis) -> Self {
        Self(Steps { padding: [before.numbers(), after.numbers()], ..self.0 })
    }

    /// As [`Conv::dilation`].
    #[must_use]
    pub fn dilation(self, dilation: impl PerAxis) -> Self {
        Self(Steps { dilation: dilation.numbers(), ..self.0 })
    }

    /// As [`Conv::output_padding`].
    #[must_use]
    pub fn output_padding(self, padding: impl PerAxis) -> Self {
        Self(Steps { output_padding: padding.numbers(), ..self.0 })
    }

    /// As [`Conv::groups`].
    #[must_use]
    pub const fn groups(self, groups: usize) -> RunTimeConv<true> {
        RunTimeConv(Steps { groups, ..self.0 })
    }

    /// As [`Conv::border`].
    #[doc(alias = "padding_mode")]
    #[must_use]
    pub const fn border(self, border: Border) -> Self {
        Self(Steps { border, ..self.0 })
    }
}

#[diagnostic::do_not_recommend]
impl<const GROUPED: bool> ConvSettings for RunTimeConv<GROUPED> {
    type Grouping = Grouped<GROUPED>;
    fn steps(self) -> Steps {
        self.0
    }
}
