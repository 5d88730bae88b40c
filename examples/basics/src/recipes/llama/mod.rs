//! A Llama: rotary positions, grouped-query attention and a KV cache.
//!
//! The sizes come from a config file, so the axes are run-time ones. The compiler still checks their names. The
//! fields are named as in Hugging Face's checkpoints, so that `load_from` reads one. The weights may be packed in any
//! format, and nothing here has to know.

mod config;
mod rope;

pub use config::Config;
pub use rope::Rope;
use shapewise::prelude::*;

axes! {
    /// Sequences in a batch.
    #[independent]
    pub B,
    /// The tokens that are being read.
    pub T,
    /// The width of the residual stream.
    pub D,
    /// The tokens that there are.
    pub Vocab,
    /// The tokens in the cache.
    pub S,
    /// The width of the feed-forward layer.
    Ff,
    // ANCHOR: axes
    /// The heads of keys and values.
    pub Kv,
    /// The heads of queries that share one of those.
    Group,
    /// The features of a head.
    pub Dh,
    Queries = Kv * Group * Dh,
    Keys = Kv * Dh,
    // ANCHOR_END: axes
}

/// The keys and values of one block.
pub type Cache = nn::KvCache<(B, Kv, S, Dh), S>;

// ANCHOR: model
/// The whole model.
#[derive(Module)]
pub struct Llama {
    #[module(rename = "model.embed_tokens")]
    embed_tokens: nn::Embedding<Vocab, D>,
    #[module(rename = "model.layers")]
    layers: Vec<Block>,
    #[module(rename = "model.norm")]
    norm: nn::RmsNorm<D>,
    lm_head: nn::Linear<D, Vocab>,
}

impl Llama {
    /// A model with random weights.
    pub fn new(config: &Config, rng: &mut Rng) -> Self {
        let embed_tokens = nn::Embedding::new(config.vocab, config.d, rng);
        Self {
            layers: (0..config.layers).map(|_| Block::new(config, rng)).collect(),
            norm: nn::RmsNorm::new(config.d).eps(config.eps),
            lm_head: match config.is_tied {
                true => nn::Linear::from_weights(&embed_tokens.weight(), None),
                false => nn::Linear::new(config.d, config.vocab, rng).without_bias(),
            },
            embed_tokens,
        }
    }

    /// An empty cache for each block, with room for `capacity` tokens before it has to grow.
    pub fn new_caches(&self, capacity: usize) -> Vec<Cache> {
        vec![Cache::with_capacity(capacity); self.layers.len()]
    }

    /// Reads `ids` after the tokens in `caches`, and adds it to them.
    pub fn forward(&self, ids: &Tensor![B, T; i64], caches: &mut [Cache]) -> Tensor![B, T, D] {
        let blocks = self.layers.iter().zip(caches);
        blocks.fold(self.embed_tokens.forward(ids), |x, (block, cache)| block.forward(&x, cache))
    }

    /// The logits of the token after each of these. They are large, so pass only the positions that are wanted.
    pub fn logits(&self, x: &Tensor![B, T, D]) -> Tensor![B, T, Vocab] {
        self.lm_head.forward(&self.norm.forward(x))
    }
}
// ANCHOR_END: model

impl Llama {
    /// The format of the first block's largest weights, if they are packed.
    pub fn packing(&self) -> Option<Packing> {
        self.layers.first()?.mlp.up_proj.packing()
    }
}

/// A decoder layer.
#[derive(Module)]
pub struct Block {
    input_layernorm: nn::RmsNorm<D>,
    self_attn: Attention,
    post_attention_layernorm: nn::RmsNorm<D>,
    mlp: FeedForward,
}

#[derive(Module)]
struct Attention {
    q_proj: nn::Linear<D, Queries>,
    k_proj: nn::Linear<D, Keys>,
    v_proj: nn::Linear<D, Keys>,
    o_proj: nn::Linear<Queries, D>,
    #[module(skip)]
    config: Config,
}

#[derive(Module)]
struct FeedForward {
    gate_proj: nn::Linear<D, Ff>,
    up_proj: nn::Linear<D, Ff>,
    down_proj: nn::Linear<Ff, D>,
}

fn linear<In: Axis, Out: Axis>(
    sizes: (Extent<In>, Extent<Out>),
    bias: bool,
    rng: &mut Rng,
) -> nn::Linear<In, Out> {
    let layer = nn::Linear::new(sizes.0, sizes.1, rng);
    if bias { layer } else { layer.without_bias() }
}

impl Block {
    /// A block with random weights.
    pub fn new(config: &Config, rng: &mut Rng) -> Self {
        let &Config { d, ff, kv, group, dh, eps, biases, .. } = config;
        let (queries, keys) = (Queries::of(kv.len() * group.len() * dh.len()), Keys::of(kv.len() * dh.len()));
        Self {
            input_layernorm: nn::RmsNorm::new(d).eps(eps),
            self_attn: Attention {
                q_proj: linear((d, queries), biases.into_heads, rng),
                k_proj: linear((d, keys), biases.into_heads, rng),
                v_proj: linear((d, keys), biases.into_heads, rng),
                o_proj: linear((queries, d), biases.out_of_heads, rng),
                config: config.clone(),
            },
            post_attention_layernorm: nn::RmsNorm::new(d).eps(eps),
            mlp: FeedForward {
                gate_proj: linear((d, ff), biases.mlp, rng),
                up_proj: linear((d, ff), biases.mlp, rng),
                down_proj: linear((ff, d), biases.mlp, rng),
            },
        }
    }

    /// Reads `x` after the tokens in `cache`, and adds it to them.
    ///
    /// To generate, [`freeze`](Module::freeze) the block first, or the cache will keep the graph of every step.
    pub fn forward(&self, x: &Tensor![B, T, D], cache: &mut Cache) -> Tensor![B, T, D] {
        let x = x + self.self_attn.forward(&self.input_layernorm.forward(x), cache);
        &x + self.mlp.forward(&self.post_attention_layernorm.forward(&x))
    }
}

impl Attention {
    // ANCHOR: attention
    fn forward(&self, x: &Tensor![B, T, D], cache: &mut Cache) -> Tensor![B, T, D] {
        let Config { kv, group, dh, ref rope, window, .. } = self.config;
        let attend = Attend::new().causal().window(window).scale(rope.gain / (dh.len() as f64).sqrt());
        tensor! {
            let (positions, turns) = (x.index(T) + cache.len() as i64, rope.settings());
            let q = self.q_proj.forward(x).split(Queries, [kv, group, dh]).rotary(Dh, positions, turns);
            let k = self.k_proj.forward(x).split(Keys, [kv, dh]).rotary(Dh, positions, turns);
            let v = self.v_proj.forward(x).split(Keys, [kv, dh]);
            let (keys, values) = cache.append(&k, &v, T);

            // Only the queries have `Group`, so its heads share their keys and values, with no copy.
            let heads: [B, T, Kv, Group, Dh] = q.attention_with(keys, values, Dh, T, S, attend);
            self.o_proj.forward(&heads.merge([Kv, Group, Dh], Queries))
        }
    }
    // ANCHOR_END: attention
}

impl FeedForward {
    fn forward(&self, x: &Tensor![B, T, D]) -> Tensor![B, T, D] {
        tensor!(self.down_proj.forward(&(self.gate_proj.forward(x).silu() * self.up_proj.forward(x))))
    }
}
