//! Choosing a language model's next token.

use crate::autograd::Raw;
use crate::fuse::Expr;
use crate::named::fail;
use crate::shape::axis::Axes;
use crate::tensor::rules::{MixesAxis, ReducesAxis};
use crate::{Float, Placement, Rng, Shape, Tensor};
use shapewise_kernels::{self as kernels, AxisSet, Binary, DType, Reduce, Unary};

/// How to draw a token from logits: at a temperature, from the `top_k` likeliest, and of those from the `top_p`.
///
/// The three apply in that order, as in Hugging Face's `generate`. Tokens with equal logits are kept or dropped together.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { B = 1, Vocab = 4 }
/// let logits = tensor!([B, Vocab] = [[0.1, 0.2, 0.3, 0.4]]).ln();
/// let sampler = nn::Sampler::new().top_k(3).top_p(0.7);
/// assert_close!(sampler.probabilities(&logits, Vocab), tensor!([B, Vocab] = [[0.0, 0.0, 3.0, 4.0]]) / 7.0);
/// let next: Tensor![B; i64] = sampler.sample(&logits, Vocab, &mut seeded(0));
/// assert!(next.to_vec()[0] >= 2);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Sampler {
    temperature: f64,
    top_k: usize,
    top_p: f64,
}

impl Default for Sampler {
    fn default() -> Self {
        Self::new()
    }
}

impl Sampler {
    /// Draws from the model's own distribution, as [`categorical`](Tensor::categorical) does.
    pub const fn new() -> Self {
        Self { temperature: 1.0, top_k: usize::MAX, top_p: 1.0 }
    }

    /// Divides the logits by this. At 0 the likeliest token is taken, and of several such the first.
    ///
    /// # Panics
    ///
    /// If it is negative or not finite.
    #[doc(alias = "greedy")]
    #[track_caller]
    pub fn temperature(self, temperature: f64) -> Self {
        if !(temperature.is_finite() && temperature >= 0.0) {
            fail(
                "Sampler",
                format_args!("the `temperature` must be 0 or a positive number, not {temperature}"),
            );
        }
        Self { temperature, ..self }
    }

    /// Keeps only the `count` likeliest tokens. There may be fewer in all.
    ///
    /// # Panics
    ///
    /// If `count` is 0.
    #[track_caller]
    pub fn top_k(self, count: usize) -> Self {
        if count == 0 {
            fail("Sampler", "`top_k` must keep at least one token; leave it out to keep all");
        }
        Self { top_k: count, ..self }
    }

    /// Keeps the fewest of the likeliest tokens whose probabilities add up to `share`, and always the likeliest.
    ///
    /// # Panics
    ///
    /// If `share` is not between 0 and 1.
    #[doc(alias = "nucleus")]
    #[track_caller]
    pub fn top_p(self, share: f64) -> Self {
        if !(0.0..=1.0).contains(&share) {
            fail("Sampler", format_args!("`top_p` lies between 0 and 1, not at {share}"));
        }
        Self { top_p: share, ..self }
    }

    /// Draws a position along an axis of `logits`.
    ///
    /// # Panics
    ///
    /// If the axis is empty, or a row holds NaN, `inf`, or nothing but `-inf`. A GPU reports such a row at the
    /// [next read](crate::Placement::synchronize).
    #[track_caller]
    pub fn sample<S: Shape, E: Float, D: Placement, A, Out: Shape, At>(
        &self,
        logits: &Tensor<S, E, D>,
        axis: A,
        rng: &mut Rng,
    ) -> Tensor<Out, i64, D>
    where
        Tensor<S, E, D>: ReducesAxis<A, Out, At>,
    {
        let (x, axis) = (logits.named("sample"), Axes::of(axis));
        x.finds_positions(&[x.position(axis)]);
        let part = x.sizes().window(x.op, rng.0.noted());
        x.gives(x.with_logits(axis, |logits, at| match self.temperature {
            0.0 => likeliest(logits, at),
            _ => rng.0.categorical(&self.narrowed(logits, at)?, at, &part),
        }))
    }

    /// The probability with which [`sample`](Self::sample) draws each position. It is not tracked.
    ///
    /// # Panics
    ///
    /// As [`sample`](Self::sample).
    #[track_caller]
    pub fn probabilities<S: Shape, E: Float, D: Placement, A, At>(
        &self,
        logits: &Tensor<S, E, D>,
        axis: A,
    ) -> Tensor<S, E, D>
    where
        Tensor<S, E, D>: MixesAxis<A, At>,
    {
        let x = logits.named("probabilities");
        x.gives(x.with_logits(Axes::of(axis), |logits, at| {
            match self.temperature {
                0.0 => Ok(likeliest(logits, at)?
                    .one_hot(logits.dims()[at], E::DTYPE)?
                    .move_axis(logits.rank() - 1, at)),
                _ => self.narrowed(logits, at)?.softmax(AxisSet::one(at), false)?.cast(E::DTYPE),
            }?
            .contiguous()
        }))
    }

    /// The logits at this temperature, less their greatest, and -inf for the tokens that are dropped.
    fn narrowed(&self, logits: &Raw, at: usize) -> kernels::Result<Raw> {
        let (row, len) = (AxisSet::one(at), logits.dims()[at]);
        // Subtracting first keeps a tiny temperature from turning every logit into an infinity.
        let below = logits.wide() - Expr::repeated(&finite_peak(logits, at)?, logits.dims(), row);
        let scaled = (below / self.temperature.clamp(f32::MIN_POSITIVE.into(), f32::MAX.into())).eval()?;
        let dropping = |x: &Raw, least: &Raw| {
            let is_less = Expr::leaf(x).binary(Binary::Lt, Expr::repeated(least, x.dims(), row));
            Expr::leaf(x).fill_where(is_less, f64::NEG_INFINITY).eval()
        };
        let (kept, sorted) = match self.top_k {
            count if count < len => {
                let top = scaled.top_k(at, count)?.0;
                (dropping(&scaled, &top.select(at, count - 1))?, Some(top))
            }
            _ => (scaled, None),
        };
        if self.top_p == 1.0 {
            return Ok(kept);
        }
        let sorted = sorted.map_or_else(|| kept.sort(at, true), Ok)?;
        let weight = |x: &Raw| Expr::leaf(x).unary(Unary::Exp).cast(DType::F64);
        let wanted = (Expr::leaf(&weight(&kept).sum(row)?) * self.top_p).eval()?;
        let running = weight(&sorted).eval()?.cumsum(at, false)?;
        // The last token to keep is the likeliest at which the running total is enough.
        let is_short = Expr::leaf(&running).binary(Binary::Lt, Expr::repeated(&wanted, sorted.dims(), row));
        dropping(
            &kept,
            &Expr::leaf(&sorted).fill_where(is_short, f64::NEG_INFINITY).reduce(Reduce::Max, row)?,
        )
    }
}

fn finite_peak(logits: &Raw, at: usize) -> kernels::Result<Raw> {
    let peak = logits.wide().reduce(Reduce::Max, AxisSet::one(at))?;
    Expr::leaf(&peak).require_finite().map(|()| peak)
}

fn likeliest(logits: &Raw, at: usize) -> kernels::Result<Raw> {
    finite_peak(logits, at)?;
    kernels::arg_reduce(logits.array(), at, true).map(Raw::from)
}
