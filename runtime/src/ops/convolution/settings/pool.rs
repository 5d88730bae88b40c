//! The settings of pooling.

use super::{Numbers, PerAxis, PoolSettings, Steps};

/// The settings of [pooling](crate::Tensor::max_pool), as constants, so that the compiler checks fixed output sizes.
///
/// An axis of size `n` gives `(n + PADDING + AFTER - DILATION * (SIZE - 1) - 1) / STRIDE + 1` positions. See also
/// [`RunTimePool`].
///
/// ```
/// # use shapewise::prelude::*;
/// let overlapping: Pool<3, 2, 1> = Pool::size::<3>().stride::<2>().padding::<1>();
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pool<
    const SIZE: usize,
    const STRIDE: usize,
    const PADDING: usize,
    const AFTER: usize = PADDING,
    const DILATION: usize = 1,
    const CEIL: bool = false,
> {
    excludes_padding: bool,
}

impl Pool<1, 1, 0> {
    /// Windows of `N` positions along each axis, side by side: the stride is `N` too.
    #[must_use]
    pub const fn size<const N: usize>(/* write `Pool::size::<2>()` */) -> Pool<N, N, 0> {
        Pool { excludes_padding: false }
    }
}

// For `.stride(2)`, rustc quotes the line that declares the method. That is where each says how it is written.
#[rustfmt::skip]
impl<const SIZE: usize, const STRIDE: usize, const PADDING: usize, const AFTER: usize, const DILATION: usize, const CEIL: bool>
    Pool<SIZE, STRIDE, PADDING, AFTER, DILATION, CEIL>
{
    /// Moves the window `N` positions at a time.
    #[must_use]
    pub const fn stride<const N: usize>(self /* write `.stride::<2>()` */)
    -> Pool<SIZE, N, PADDING, AFTER, DILATION, CEIL> {
        Pool { excludes_padding: self.excludes_padding }
    }

    /// Lets windows reach `N` positions past both ends of each axis. `N` is at most half of the positions that a
    /// window spans, which are its size unless it is dilated. With more, the pooling panics at run time.
    #[must_use]
    pub const fn padding<const N: usize>(self /* write `.padding::<2>()` */)
    -> Pool<SIZE, STRIDE, N, N, DILATION, CEIL> {
        Pool { excludes_padding: self.excludes_padding }
    }

    /// Lets windows reach `START` positions before each axis, and `END` after it. Each has the limit of
    /// [`padding`](Self::padding).
    #[must_use]
    pub const fn uneven_padding<const START: usize, const END: usize>(self /* write `.uneven_padding::<0, 1>()` */)
    -> Pool<SIZE, STRIDE, START, END, DILATION, CEIL> {
        Pool { excludes_padding: self.excludes_padding }
    }

    /// Spreads the window's taps `N` positions apart.
    #[must_use]
    pub const fn dilation<const N: usize>(self /* write `.dilation::<2>()` */)
    -> Pool<SIZE, STRIDE, PADDING, AFTER, N, CEIL> {
        Pool { excludes_padding: self.excludes_padding }
    }

    /// Rounds the number of windows up, so that the last may reach past the padding. That window is left out if it
    /// would start after the last element. A mean does not count what lies past the padding.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { T = 5, Half = 3 }
    /// let y: Tensor![Half] = arange(T).avg_pool_as(T, Pool::size::<2>().ceil_mode(), Half);
    /// assert_eq!(y.to_vec(), [0.5, 2.5, 4.0]);
    /// ```
    #[must_use]
    pub const fn ceil_mode(self) -> Pool<SIZE, STRIDE, PADDING, AFTER, DILATION, true> {
        Pool { excludes_padding: self.excludes_padding }
    }

    /// Makes a mean count only elements, where it would count the padding as zeros. A maximum never sees padding.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { T = 3 }
    /// let smooth = Pool::size::<3>().stride::<1>().padding::<1>().exclude_padding();
    /// assert_eq!(arange(T).avg_pool(T, smooth).to_vec(), [0.5, 1.0, 1.5]);
    /// ```
    #[doc(alias = "count_include_pad")]
    #[must_use]
    pub const fn exclude_padding(self) -> Self {
        Self { excludes_padding: true }
    }
}

#[diagnostic::do_not_recommend]
impl<const SIZE: usize, const S: usize, const P: usize, const A: usize, const D: usize, const CEIL: bool>
    PoolSettings for Pool<SIZE, S, P, A, D, CEIL>
{
    type Then<T> = T;
    fn steps(self) -> Steps {
        let steps =
            const { Steps { size: Numbers::all(SIZE), ceil_mode: CEIL, ..Steps::uniform(S, [P, A], D) } };
        Steps { excludes_padding: self.excludes_padding, ..steps }
    }
}

/// Like [`Pool`], with settings that are values, as those of [`RunTimeConv`](crate::RunTimeConv) are.
///
/// ```
/// # use shapewise::prelude::*;
/// let settings = RunTimePool::size([2, 3]).stride(1);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RunTimePool(Steps);

impl RunTimePool {
    /// As [`Pool::size`].
    #[must_use]
    pub fn size(size: impl PerAxis) -> Self {
        let size = size.numbers();
        Self(Steps { size, stride: size, ..Steps::PLAIN })
    }

    /// As [`Pool::stride`].
    #[must_use]
    pub fn stride(self, stride: impl PerAxis) -> Self {
        Self(Steps { stride: stride.numbers(), ..self.0 })
    }

    /// As [`Pool::padding`].
    #[must_use]
    pub fn padding(self, padding: impl PerAxis) -> Self {
        Self(Steps { padding: [padding.numbers(); 2], ..self.0 })
    }

    /// As [`Pool::uneven_padding`].
    #[must_use]
    pub fn uneven_padding(self, before: impl PerAxis, after: impl PerAxis) -> Self {
        Self(Steps { padding: [before.numbers(), after.numbers()], ..self.0 })
    }

    /// As [`Pool::dilation`].
    #[must_use]
    pub fn dilation(self, dilation: impl PerAxis) -> Self {
        Self(Steps { dilation: dilation.numbers(), ..self.0 })
    }

    /// As [`Pool::ceil_mode`].
    #[must_use]
    pub const fn ceil_mode(self) -> Self {
        Self(Steps { ceil_mode: true, ..self.0 })
    }

    /// As [`Pool::exclude_padding`].
    #[doc(alias = "count_include_pad")]
    #[must_use]
    pub const fn exclude_padding(self) -> Self {
        Self(Steps { excludes_padding: true, ..self.0 })
    }
}

#[diagnostic::do_not_recommend]
impl PoolSettings for RunTimePool {
    type Then<T> = T;
    fn steps(self) -> Steps {
        self.0
    }
}
