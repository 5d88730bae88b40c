//! A small GPT, built from the library's layers.

use shapewise::prelude::*;
use shapewise::processes::Inner;

axes! {
    /// The sequences in a batch.
    #[independent]
    pub B,
    /// The positions in a sequence.
    pub T,
    /// The different tokens.
    pub Vocab,
    /// All the positions that the model knows.
    Context,
    /// The features of one position.
    D,
    /// The features inside a block's feed-forward part.
    pub Wide,
}

/// The model's sizes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Config {
    /// How many different tokens there are.
    pub vocabulary: usize,
    /// The longest sequence.
    pub context: usize,
    /// The features of one position; a multiple of `heads`.
    pub width: usize,
    /// The attention heads in a block.
    pub heads: usize,
    /// The number of blocks.
    pub layers: usize,
    /// The probability with which training drops an activation.
    pub dropout: f64,
}

// ANCHOR: block
type FeedForward<W> = nn::Sequential<(nn::Linear<D, W>, nn::Gelu, nn::Linear<W, D>)>;

#[derive(Module)]
struct Block<W: Axis> {
    attention_norm: nn::LayerNorm<D>,
    attention: nn::MultiHeadAttention<D>,
    feed_norm: nn::LayerNorm<D>,
    feed: FeedForward<W>,
    dropout: nn::Dropout,
}

impl<W: Axis> Block<W> {
    fn forward<N: Axis>(&self, x: &Tensor![N, T, D], mode: Mode) -> Tensor![N, T, D] {
        let mixed = self.attention.forward_causal(&self.attention_norm.forward(x), T);
        let x = x + self.dropout.forward(&mixed, mode);
        let fed = self.feed.forward(&self.feed_norm.forward(&x), mode);
        x + self.dropout.forward(&fed, mode)
    }
}
// ANCHOR_END: block

type Attention = nn::MultiHeadAttention<D>;

/// A decoder-only transformer whose output weights are its embedding. `W` is [`Wide`], or a shard of it.
#[derive(Module)]
pub struct Gpt<W: Axis = Wide> {
    tokens: nn::Embedding<Vocab, D>,
    positions: nn::Embedding<Context, D>,
    blocks: Vec<Block<W>>,
    norm: nn::LayerNorm<D>,
    head: nn::Linear<D, Vocab>,
}

impl Gpt {
    /// An untrained model on the CPU.
    pub fn new(config: Config, rng: &mut Rng) -> Self {
        Self::with_attention(config, |attention| attention, rng)
    }
}

impl Gpt<Shard<Wide, Inner>> {
    /// The same model, of which each process of its [`Inner`] group holds some heads and some hidden units.
    #[allow(dead_code, reason = "the tests and benchmarks that include this file use the whole model")]
    pub fn sharded(config: Config, rng: &mut Rng) -> Self {
        Self::with_attention(config, |attention| attention.shard_heads(Inner), rng)
    }
}

impl<W: Axis> Gpt<W> {
    fn with_attention(config: Config, finish: fn(Attention) -> Attention, rng: &mut Rng) -> Self {
        let (d, wide) = (D::of(config.width), W::of(4 * config.width));
        let block = |_| Block {
            attention_norm: nn::LayerNorm::new(d),
            attention: finish(nn::MultiHeadAttention::new(d, config.heads, rng)),
            feed_norm: nn::LayerNorm::new(d),
            feed: nn::Sequential((nn::Linear::new(d, wide, rng), nn::Gelu, nn::Linear::new(wide, d, rng))),
            dropout: nn::Dropout::new(config.dropout),
        };
        let blocks = (0..config.layers).map(block).collect();
        // Small embeddings, because they are also the output weights: the first guesses are then nearly uniform.
        let tokens = nn::Embedding::from_weight(&(randn((Vocab::of(config.vocabulary), d), rng) * 0.02));
        let positions = nn::Embedding::from_weight(&(randn((Context::of(config.context), d), rng) * 0.02));
        let head = nn::Linear::from_weights(&tokens.weight(), None);
        Self { tokens, positions, blocks, norm: nn::LayerNorm::new(d), head }
    }

    /// At each position, the logits of the next token.
    pub fn forward<N: Axis>(&self, ids: &Tensor![N, T; i64], mode: Mode) -> Tensor![N, T, Vocab] {
        let x = tensor!(self.tokens.forward(ids) + self.positions.forward(&ids.index(T)));
        let x = self.blocks.iter().fold(x, |x, block| block.forward(&x, mode));
        self.head.forward(&self.norm.forward(&x))
    }

    /// How badly each token of these sequences, but the first, is predicted from those before it.
    pub fn loss<N: Axis>(&self, ids: &Tensor![N, T; i64], mode: Mode) -> Tensor![] {
        let (seen, next) = (ids.slice(T, ..ids.len(T) - 1), ids.slice(T, 1..));
        self.forward(&seen, mode).cross_entropy(&next, Vocab)
    }
}
