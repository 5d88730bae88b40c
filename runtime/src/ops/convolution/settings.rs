//! The settings of convolution and pooling.

use shapewise_kernels::Sliding;

/// The settings of a [convolution](crate::Tensor::conv), as constants, so that the compiler checks fixed sizes.
///
/// An axis of size `n` gives `(n + 2 * PADDING - DILATION * (kernel - 1) - 1) / STRIDE + 1` positions.
/// For settings known only at run time, unequal along two axes, or used with generic axes, see [`RunTimeConv`].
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
> {
    groups: usize,
}

impl Conv {
    /// Stride 1, no padding, no dilation and one group.
    #[must_use]
    pub const fn new() -> Self {
        Self { groups: 1 }
    }
}

impl Default for Conv {
    fn default() -> Self {
        Self::new()
    }
}

// For `.stride(2)`, rustc quotes the line that declares the method. That is where each says how it is written.
#[rustfmt::skip]
impl<const STRIDE: usize, const PADDING: usize, const DILATION: usize, const GROUPED: bool>
    Conv<STRIDE, PADDING, DILATION, GROUPED>
{
    /// Moves the kernel `N` positions at a time.
    #[must_use]
    pub const fn stride<const N: usize>(self /* write `.stride::<2>()` */) -> Conv<N, PADDING, DILATION, GROUPED> {
        Conv { groups: self.groups }
    }

    /// Adds `N` zeros at both ends of each axis.
    #[must_use]
    pub const fn padding<const N: usize>(self /* write `.padding::<2>()` */) -> Conv<STRIDE, N, DILATION, GROUPED> {
        Conv { groups: self.groups }
    }

    /// Spreads the kernel's taps `N` positions apart.
    #[must_use]
    pub const fn dilation<const N: usize>(self /* write `.dilation::<2>()` */) -> Conv<STRIDE, PADDING, N, GROUPED> {
        Conv { groups: self.groups }
    }

    /// Divides the channels, in and out, into groups that do not mix. The weight's second axis then holds the
    /// input channels of one group, under any name.
    #[must_use]
    pub const fn groups(self, groups: usize) -> Conv<STRIDE, PADDING, DILATION, true> {
        Conv { groups }
    }
}

/// Like [`Conv`], with settings that are values. Output sizes are then checked at run time, so generic axes need no bound.
///
/// A setting is a `usize` for all axes, or a `[usize; 2]` with one for each of two.
///
/// ```
/// # use shapewise::prelude::*;
/// let settings = RunTimeConv::new().stride([2, 1]).padding(1);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RunTimeConv<const GROUPED: bool = false> {
    stride: [usize; 2],
    padding: [usize; 2],
    dilation: [usize; 2],
    groups: usize,
}

impl RunTimeConv {
    /// Stride 1, no padding, no dilation and one group.
    #[must_use]
    pub const fn new() -> Self {
        Self { stride: [1; 2], padding: [0; 2], dilation: [1; 2], groups: 1 }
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
        Self { stride: stride.pair(), ..self }
    }

    /// As [`Conv::padding`].
    #[must_use]
    pub fn padding(self, padding: impl PerAxis) -> Self {
        Self { padding: padding.pair(), ..self }
    }

    /// As [`Conv::dilation`].
    #[must_use]
    pub fn dilation(self, dilation: impl PerAxis) -> Self {
        Self { dilation: dilation.pair(), ..self }
    }

    /// As [`Conv::groups`].
    #[must_use]
    pub const fn groups(self, groups: usize) -> RunTimeConv<true> {
        RunTimeConv { stride: self.stride, padding: self.padding, dilation: self.dilation, groups }
    }
}

/// The settings of [pooling](crate::Tensor::max_pool), as constants, so that the compiler checks fixed sizes.
///
/// An axis of size `n` gives `(n + 2 * PADDING - SIZE) / STRIDE + 1` positions. See also [`RunTimePool`].
///
/// ```
/// # use shapewise::prelude::*;
/// let overlapping: Pool<3, 2, 1> = Pool::size::<3>().stride::<2>().padding::<1>();
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pool<const SIZE: usize, const STRIDE: usize, const PADDING: usize>;

impl Pool<1, 1, 0> {
    /// Windows of `N` positions along each axis, side by side: the stride is `N` too.
    #[must_use]
    pub const fn size<const N: usize>(/* write `Pool::size::<2>()` */) -> Pool<N, N, 0> {
        Pool
    }
}

impl<const SIZE: usize, const STRIDE: usize, const PADDING: usize> Pool<SIZE, STRIDE, PADDING> {
    /// Moves the window `N` positions at a time.
    #[must_use]
    pub const fn stride<const N: usize>(self /* write `.stride::<2>()` */) -> Pool<SIZE, N, PADDING> {
        Pool
    }

    /// Lets windows reach `N` positions past both ends of each axis. `N` is at most half the size.
    #[must_use]
    pub const fn padding<const N: usize>(self /* write `.padding::<2>()` */) -> Pool<SIZE, STRIDE, N> {
        Pool
    }
}

/// Like [`Pool`], with settings that are values, as those of [`RunTimeConv`] are.
///
/// ```
/// # use shapewise::prelude::*;
/// let settings = RunTimePool::size([2, 3]).stride(1);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RunTimePool {
    size: [usize; 2],
    steps: RunTimeConv,
}

impl RunTimePool {
    /// As [`Pool::size`].
    #[must_use]
    pub fn size(size: impl PerAxis) -> Self {
        let size = size.pair();
        Self { size, steps: RunTimeConv::new().stride(size) }
    }

    /// As [`Pool::stride`].
    #[must_use]
    pub fn stride(self, stride: impl PerAxis) -> Self {
        Self { steps: self.steps.stride(stride), ..self }
    }

    /// As [`Pool::padding`].
    #[must_use]
    pub fn padding(self, padding: impl PerAxis) -> Self {
        Self { steps: self.steps.padding(padding), ..self }
    }
}

#[diagnostic::on_unimplemented(
    message = "expected a `usize` for all axes, or `[usize; 2]` for two, found `{Self}`",
    label = "this takes a size, such as `3` or `[3, 5]`",
    note = "error index: convolution-axes"
)]
pub trait PerAxis {
    fn pair(self) -> [usize; 2];
}
#[diagnostic::do_not_recommend]
impl PerAxis for usize {
    fn pair(self) -> [usize; 2] {
        [self; 2]
    }
}
#[diagnostic::do_not_recommend]
impl PerAxis for (usize, usize) {
    fn pair(self) -> [usize; 2] {
        self.into()
    }
}
#[diagnostic::do_not_recommend]
impl PerAxis for [usize; 2] {
    fn pair(self) -> [usize; 2] {
        self
    }
}

/// Any settings, with their types erased.
#[derive(Clone, Copy, Debug)]
pub struct Steps {
    pub(crate) along: [Sliding; 2],
    pub(crate) groups: usize,
}

#[diagnostic::on_unimplemented(
    message = "expected the settings of a convolution, found `{Self}`",
    note = "write them as in `Conv::new().stride::<2>().padding::<1>()`",
    note = "error index: convolution-axes"
)]
pub trait ConvSettings: Copy {
    /// Whether there are groups, as a type.
    type Grouping;
    /// The size of a window is left at 1: it is the weight's.
    fn steps(self) -> Steps;
}

pub struct Grouped<const YES: bool>;

#[diagnostic::do_not_recommend]
impl<const GROUPED: bool> ConvSettings for RunTimeConv<GROUPED> {
    type Grouping = Grouped<GROUPED>;
    fn steps(self) -> Steps {
        let along = |at: usize| Sliding {
            size: 1,
            stride: self.stride[at],
            padding: self.padding[at],
            dilation: self.dilation[at],
        };
        Steps { along: [along(0), along(1)], groups: self.groups }
    }
}

#[diagnostic::do_not_recommend]
impl<const S: usize, const P: usize, const D: usize, const GROUPED: bool> ConvSettings
    for Conv<S, P, D, GROUPED>
{
    type Grouping = Grouped<GROUPED>;
    fn steps(self) -> Steps {
        RunTimeConv::new().stride(S).padding(P).dilation(D).groups(self.groups).steps()
    }
}

#[diagnostic::on_unimplemented(
    message = "expected the settings of pooling, found `{Self}`",
    note = "write them as in `Pool::size::<2>()`",
    note = "error index: convolution-axes"
)]
pub trait PoolSettings: Copy {
    /// Just `T`, but only for real settings: a check on it adds no second error.
    type Then<T>;
    fn steps(self) -> Steps;
}

#[diagnostic::do_not_recommend]
impl PoolSettings for RunTimePool {
    type Then<T> = T;
    fn steps(self) -> Steps {
        let mut steps = self.steps.steps();
        steps.along.iter_mut().zip(self.size).for_each(|(along, size)| along.size = size);
        steps
    }
}

#[diagnostic::do_not_recommend]
impl<const SIZE: usize, const S: usize, const P: usize> PoolSettings for Pool<SIZE, S, P> {
    type Then<T> = T;
    fn steps(self) -> Steps {
        RunTimePool::size(SIZE).stride(S).padding(P).steps()
    }
}
