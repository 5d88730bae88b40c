//! The settings of attention.

use crate::named::{Named, Window, fail};
use crate::ops::random::Rng;
use crate::tensor::element::Mask;
use crate::{Shape, Tensor};
use shapewise_kernels::{WeightDropout, Weighting};
use std::cell::Cell;
use std::fmt;
use std::marker::PhantomData;

/// The settings of [`attention_with`](Tensor::attention_with), which may be combined in any way.
///
/// A score is a product of a query and a key times the [scale](Self::scale). It passes through the
/// [soft cap](Self::soft_cap), and then gets its [bias](Self::bias). The softmax is over the keys that no setting hides,
/// and [dropout](Self::dropout) comes last. `M` and `B` are the types of the mask and the bias, if there are any.
///
/// ```
/// # use shapewise::prelude::*;
/// axes! { B, S }
/// let not_padding = tensor!([B, S; bool] = [[true, true, false]]);
/// let settings = Attend::new().causal().visible(&not_padding).window(4096).soft_cap(50.0);
/// ```
#[must_use]
pub struct Attend<'a, M = (), B = ()> {
    pub(crate) erased: Settings<'a>,
    operands: PhantomData<fn() -> (M, B)>,
}

/// [`Attend`], with its types erased.
#[derive(Clone, Copy, Default)]
pub struct Settings<'a> {
    pub(crate) causal: bool,
    pub(crate) window: Option<usize>,
    pub(crate) scale: Option<f64>,
    pub(crate) soft_cap: Option<f64>,
    /// The probability, and in training the generator.
    pub(crate) dropout: Option<(f64, Option<&'a Cell<Rng>>)>,
    pub(crate) mask: Option<Named<'a>>,
    pub(crate) bias: Option<Named<'a>>,
}

impl Attend<'_> {
    /// The settings of plain [`attention`](Tensor::attention).
    pub fn new() -> Self {
        Self { erased: Settings::default(), operands: PhantomData }
    }
}

impl Default for Attend<'_> {
    fn default() -> Self {
        Self::new()
    }
}

impl<'a, M, B> Attend<'a, M, B> {
    fn with<N, C>(erased: Settings<'a>) -> Attend<'a, N, C> {
        Attend { erased, operands: PhantomData }
    }

    /// A query sees no later key. The last query is level with the last key, as a KV cache needs.
    #[doc(alias = "is_causal")]
    pub fn causal(self) -> Self {
        Self::with(Settings { causal: true, ..self.erased })
    }

    /// A query sees only the keys that are fewer than `len` positions from it. With [`causal`](Self::causal) those are
    /// `len` keys, counting the one that is level with it, and otherwise `2 * len - 1`. The others cost no time.
    ///
    /// # Panics
    ///
    /// If `len` is 0.
    #[doc(alias = "sliding_window")]
    #[track_caller]
    pub fn window(self, len: usize) -> Self {
        if len == 0 {
            fail("Attend", "the `window` must be at least 1, not 0");
        }
        Self::with(Settings { window: Some(len), ..self.erased })
    }

    /// The factor of the scores, in place of one over the root of the number of features.
    ///
    /// # Panics
    ///
    /// Unless it lies between -1e30 and 1e30.
    #[track_caller]
    pub fn scale(self, scale: f64) -> Self {
        if !(-1e30..=1e30).contains(&scale) {
            fail("Attend", format_args!("the `scale` must lie between -1e30 and 1e30, not at {scale:?}"));
        }
        Self::with(Settings { scale: Some(scale), ..self.erased })
    }

    /// Turns each score into `cap * tanh(score / cap)`, as Gemma 2 does.
    ///
    /// # Panics
    ///
    /// Unless `cap` lies between 1e-30 and 1e30.
    #[doc(alias = "softcap")]
    #[track_caller]
    pub fn soft_cap(self, cap: f64) -> Self {
        if !(1e-30..=1e30).contains(&cap) {
            fail("Attend", format_args!("the `soft_cap` must lie between 1e-30 and 1e30, not at {cap:?}"));
        }
        Self::with(Settings { soft_cap: Some(cap), ..self.erased })
    }

    #[track_caller]
    pub(crate) fn dropping(self, probability: f64, rng: Option<&'a Cell<Rng>>) -> Self {
        if !(0.0..=1.0).contains(&probability) {
            fail(
                "Attend",
                format_args!("the `dropout` probability must lie between 0 and 1, not at {probability}"),
            );
        }
        Self::with(Settings { dropout: Some((probability, rng)), ..self.erased })
    }
}

impl<'a, B> Attend<'a, (), B> {
    /// A query sees only the keys where `mask` is true. The mask has the keys' axis, and any of the queries' axes but
    /// their features.
    #[doc(alias = "attn_mask", alias = "key_padding_mask")]
    pub fn visible<R: Shape, D>(
        self,
        mask: &'a Tensor<R, impl Mask, D>,
    ) -> Attend<'a, Tensor<R, bool, D>, B> {
        Self::with(Settings { mask: Some(mask.named("visible")), ..self.erased })
    }
}

impl<'a, M> Attend<'a, M, ()> {
    /// Adds `bias` to the scores. It has the keys' axis, and any of the queries' axes but their features. Where it is
    /// `-inf` it hides the key, as a mask does. It gets a gradient if it is tracked.
    #[doc(alias = "alibi", alias = "position_bias")]
    pub fn bias<R: Shape, E, D>(self, bias: &'a Tensor<R, E, D>) -> Attend<'a, M, Tensor<R, E, D>> {
        Self::with(Settings { bias: Some(bias.named("bias")), ..self.erased })
    }
}

/// The dropout of the matrices that lie in this part of a batch.
fn placed(mut dropout: WeightDropout, batch: &Window) -> WeightDropout {
    let (mut own, mut all, mut gaps) = (1, 1, dropout.gaps.iter_mut());
    for at in (0..batch.dims.len()).rev() {
        dropout.first += batch.starts[at] * all;
        own *= batch.dims[at];
        if batch.dims[at] != batch.whole[at] {
            let gap = gaps.next().expect("a tensor has at most two sharded axes");
            *gap = [own.max(1), (batch.whole[at] - batch.dims[at]) * all];
        }
        all *= batch.whole[at];
    }
    dropout
}

impl Settings<'_> {
    /// The generator that dropout draws from, if it drops anything.
    fn generator(&self) -> Option<&Cell<Rng>> {
        self.dropout.filter(|&(probability, _)| probability > 0.0)?.1
    }

    /// Where the axes at `batch` of the queries lie among those of all processes, if dropout needs to know.
    #[track_caller]
    pub(crate) fn batch_of(&self, queries: Named<'_>, batch: &[usize]) -> Window {
        let Some(rng) = self.generator() else { return Window::all(&[]) };
        queries.sizes().window(queries.op, Rng::lent(rng, |rng| rng.0.noted())).arranged(batch)
    }

    /// The settings of one call, for queries of this width. With dropout, each call draws a seed of its own.
    pub(crate) fn weighting(&self, width: usize, batch: &Window) -> Weighting {
        let Self { causal, window, soft_cap, .. } = *self;
        let dropout = self.generator().zip(self.dropout).map(|(rng, (probability, _))| {
            placed(WeightDropout::new(probability, Rng::lent(rng, Rng::next_u64)), batch)
        });
        let scale = self.scale.unwrap_or_else(|| (width.max(1) as f64).sqrt().recip());
        Weighting { causal, window, scale, soft_cap, dropout }
    }
}

impl<M, B> Clone for Attend<'_, M, B> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<M, B> Copy for Attend<'_, M, B> {}

impl<M, B> fmt::Debug for Attend<'_, M, B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Settings { causal, window, scale, soft_cap, dropout, mask, bias } = self.erased;
        let sizes = |operand: Option<Named<'_>>| operand.map(|operand| operand.sizes().to_string());
        f.debug_struct("Attend")
            .field("causal", &causal)
            .field("window", &window)
            .field("scale", &scale)
            .field("soft_cap", &soft_cap)
            .field("dropout", &dropout.map(|(probability, _)| probability))
            .field("visible", &sizes(mask))
            .field("bias", &sizes(bias))
            .finish()
    }
}
