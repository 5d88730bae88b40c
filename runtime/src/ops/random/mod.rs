//! The random number generator, and sampling from given probabilities.

pub(crate) mod op;

use crate::autograd::Raw;
use crate::named::Named;
use crate::ops::random::op::Stream;
use crate::shape::axis::Axes;
use crate::tensor::element::Float;
use crate::tensor::rules::ReducesAxis;
use crate::{Element, Placement, Shape, Tensor};
use shapewise_kernels::{Distribution, Place};
use std::cell::Cell;

/// A seeded source of random numbers, from [`seeded`]. Its results are the same on any machine and number of threads.
///
/// It is counter-based (Philox), and not fit for secrets.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rng(pub(crate) Stream);

/// A random number generator that starts from `seed`.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { D = 3 }
/// assert_eq!(randn(D, &mut seeded(42)).to_vec(), randn(D, &mut seeded(42)).to_vec());
/// ```
#[must_use]
pub fn seeded(seed: u64) -> Rng {
    Rng::from_state([seed, 0])
}

impl Rng {
    /// All of the generator's state, to save with a checkpoint.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// let mut rng = seeded(42);
    /// rng.next_u64();
    /// let mut resumed = Rng::from_state(rng.state());
    /// assert_eq!(resumed.next_u64(), rng.next_u64());
    /// ```
    #[must_use]
    pub fn state(&self) -> [u64; 2] {
        [self.0.key, self.0.counter]
    }

    /// A generator that goes on from a saved [`state`](Self::state).
    #[must_use]
    pub fn from_state([key, counter]: [u64; 2]) -> Self {
        Self(Stream { key, counter })
    }

    /// 64 random bits.
    pub fn next_u64(&mut self) -> u64 {
        self.0.bits()
    }

    /// An independent generator, as for another thread. A clone would repeat this one's numbers.
    #[must_use]
    pub fn fork(&mut self) -> Self {
        seeded(self.next_u64())
    }

    /// Draws from a generator that several borrowers share.
    pub(crate) fn lent<T>(shared: &Cell<Self>, draw: impl FnOnce(&mut Self) -> T) -> T {
        let mut rng = shared.replace(seeded(0));
        let drawn = draw(&mut rng);
        shared.set(rng);
        drawn
    }
}

impl<S: Shape, E: Element, D: Placement> Tensor<S, E, D> {
    #[track_caller]
    pub(crate) fn sampled(
        op: &'static str,
        shape: Axes,
        from: Distribution,
        rng: &mut Rng,
        place: Place,
    ) -> Self {
        Self::create_part(op, shape, rng.0.noted(), |part| rng.0.sample(from, part, E::DTYPE, place))
    }

    /// Draws a position along an axis, with the probabilities `softmax(self)`: these are logits. For probabilities
    /// `p`, write `p.ln().categorical(..)`.
    ///
    /// ```
    /// # use shapewise::prelude::*;
    /// axes! { B, Vocab = 3 }
    /// let p = tensor!([B, Vocab] = [[0.0, 1.0, 0.0], [0.0, 0.0, 1.0]]);
    /// let next: Tensor![B; i64] = p.ln().categorical(Vocab, &mut seeded(42));
    /// assert_eq!(next.to_vec(), [1, 2]);
    /// ```
    ///
    /// # Panics
    ///
    /// If the axis is empty, or a row holds NaN, `inf`, or nothing but `-inf`. A GPU reports such a row at the
    /// [next read](crate::Placement::synchronize).
    #[doc(alias = "multinomial", alias = "sample")]
    #[track_caller]
    pub fn categorical<A, Out: Shape, At>(&self, axis: A, rng: &mut Rng) -> Tensor<Out, i64, D>
    where
        Self: ReducesAxis<A, Out, At>,
        E: Float,
    {
        let (x, axis) = (self.named("categorical"), Axes::of(axis));
        x.finds_positions(&[x.position(axis)]);
        let part = x.sizes().window(x.op, rng.0.noted());
        x.gives(x.with_logits(axis, |logits, at| rng.0.categorical(logits, at, &part)))
    }
}

impl Named<'_> {
    /// Calls `choose` with these logits, untracked, and the position of their axis. It must require each row's greatest
    /// to be finite.
    #[track_caller]
    pub(crate) fn with_logits(
        self,
        axis: Axes,
        choose: impl FnOnce(&Raw, usize) -> shapewise_kernels::Result<Raw>,
    ) -> Raw {
        let at = self.position(axis);
        self.sizes().require_elements(self.op, self.logits_over(axis));
        self.refusing(
            |_, sizes| {
                format!(
                    "a row of logits holds NaN or +inf, or nothing but -inf, for a tensor of shape {sizes}"
                )
            },
            || choose(&self.raw.detach(), at),
        )
    }
}
