//! BERT's encoder, with MiniLM's sizes.

use shapewise::prelude::*;

use crate::protocol::{Job, Result};
use crate::{Inputs, job};

axes! { B, T, Vocab = 4096, Position = 512, D = 384, Wide = 1536 }

const HEADS: usize = 12;
const LAYERS: usize = 6;

type FeedForward = nn::Sequential<(nn::Linear<D, Wide>, nn::Gelu, nn::Linear<Wide, D>)>;

#[derive(Module)]
struct Block {
    attention: nn::MultiHeadAttention<D>,
    attention_norm: nn::LayerNorm<D>,
    feed: FeedForward,
    feed_norm: nn::LayerNorm<D>,
}

impl Block {
    fn new(rng: &mut Rng) -> Self {
        Self {
            attention: nn::MultiHeadAttention::new(D, HEADS, rng),
            attention_norm: nn::LayerNorm::new(D),
            feed: nn::Sequential((nn::Linear::new(D, Wide, rng), nn::Gelu, nn::Linear::new(Wide, D, rng))),
            feed_norm: nn::LayerNorm::new(D),
        }
    }

    fn forward(&self, x: &Tensor![B, T, D], mask: Option<&Tensor![B, T; bool]>) -> Tensor![B, T, D] {
        let mixed = match mask {
            Some(mask) => self.attention.forward_masked(x, &x.twin(T), Twin::<T>, &mask.twin(T)),
            None => self.attention.forward(x, T),
        };
        let x = self.attention_norm.forward(&(x + mixed));
        let fed = self.feed.forward(&x, Mode::eval());
        self.feed_norm.forward(&(x + fed))
    }
}

#[derive(Module)]
struct Encoder {
    tokens: nn::Embedding<Vocab, D>,
    positions: nn::Embedding<Position, D>,
    norm: nn::LayerNorm<D>,
    layers: Vec<Block>,
}

impl Encoder {
    fn new(rng: &mut Rng) -> Self {
        Self {
            tokens: nn::Embedding::new(Vocab, D, rng),
            positions: nn::Embedding::new(Position, D, rng),
            norm: nn::LayerNorm::new(D),
            layers: (0..LAYERS).map(|_| Block::new(rng)).collect(),
        }
    }

    /// Without a mask, no token is padding.
    fn forward(&self, ids: &Tensor![B, T; i64], mask: Option<&Tensor![B, T; bool]>) -> Tensor![B, T, D] {
        let x = tensor!(self.tokens.forward(ids) + self.positions.forward(&ids.index(T)));
        self.layers.iter().fold(self.norm.forward(&x), |x, layer| layer.forward(&x, mask))
    }
}

pub(crate) fn prepare(inputs: &Inputs) -> Result<Job> {
    let model = inputs.load(Encoder::new(&mut seeded(0)))?;
    let ids = inputs.0.get::<(B, T), i64>("ids")?;
    let is_padded = inputs.0.entries().any(|entry| entry.name() == "mask");
    let mask = is_padded.then(|| inputs.0.get::<(B, T), bool>("mask")).transpose()?;
    job(move || no_grad(|| model.forward(&ids, mask.as_ref())))
}
