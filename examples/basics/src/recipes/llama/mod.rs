//! One block of a Llama: rotary positions, grouped-query attention and a KV cache.
//!
//! The sizes come from a config file, so the axes are run-time ones. The compiler still checks their names. The
//! fields are named as in Hugging Face's checkpoints, so that `load_from` reads a layer of one.

mod config;

pub use config::Config;
use shapewise::prelude::*;

axes! {
    /// Sequences in a batch.
    #[independent]
    pub B,
    /// The tokens that are being read.
    pub T,
    /// The width of the residual stream.
    pub D,
    /// The tokens in the cache.
    S,
    /// The width of the feed-forward layer.
    Ff,
    // ANCHOR: axes
    /// The heads of keys and values.
    Kv,
    /// The heads of queries that share one of those.
    Group,
    /// The features of a head.
    Dh,
    Queries = Kv * Group * Dh,
    Keys = Kv * Dh,
    // ANCHOR_END: axes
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

/// Room for the keys and values of one block, of which the first `len` along `S` are filled.
pub struct Cache {
    keys: Tensor![B, Kv, S, Dh],
    values: Tensor![B, Kv, S, Dh],
    len: usize,
}

impl Block {
    /// A block with random weights.
    pub fn new(config: Config, rng: &mut Rng) -> Self {
        let Config { d, ff, kv, group, dh, eps, .. } = config;
        let (queries, keys) = (Queries::of(kv.len() * group.len() * dh.len()), Keys::of(kv.len() * dh.len()));
        Self {
            input_layernorm: nn::RmsNorm::new(d).eps(eps),
            self_attn: Attention {
                q_proj: nn::Linear::new(d, queries, rng).without_bias(),
                k_proj: nn::Linear::new(d, keys, rng).without_bias(),
                v_proj: nn::Linear::new(d, keys, rng).without_bias(),
                o_proj: nn::Linear::new(queries, d, rng).without_bias(),
                config,
            },
            post_attention_layernorm: nn::RmsNorm::new(d).eps(eps),
            mlp: FeedForward {
                gate_proj: nn::Linear::new(d, ff, rng).without_bias(),
                up_proj: nn::Linear::new(d, ff, rng).without_bias(),
                down_proj: nn::Linear::new(ff, d, rng).without_bias(),
            },
        }
    }

    /// An empty cache on the block's device, with room for `capacity` tokens of each sequence.
    pub fn new_cache(&self, batch: Extent<B>, capacity: usize) -> Cache {
        let Attention { k_proj, config, .. } = &self.self_attn;
        let room = || k_proj.weight().new_zeros((batch, config.kv, S::of(capacity), config.dh));
        Cache { keys: room(), values: room(), len: 0 }
    }

    /// Reads `x` after the tokens in `cache`, and adds it to them. It panics if the cache has no room.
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
        let Config { kv, group, dh, theta, .. } = self.config;
        let (start, end) = (cache.len, cache.len + x.len(T));
        tensor! {
            let (positions, turns) = (x.index(T) + start as i64, RotarySettings::new().base(theta));
            let q = self.q_proj.forward(x).split(Queries, [kv, group, dh]).rotary(Dh, positions, turns);
            let k = self.k_proj.forward(x).split(Keys, [kv, dh]).rotary(Dh, positions, turns);
            let v = self.v_proj.forward(x).split(Keys, [kv, dh]);

            cache.keys.view_mut().slice_as(S, start..end, T).assign(k);
            cache.values.view_mut().slice_as(S, start..end, T).assign(v);
            cache.len = end;

            // Only the queries have `Group`, so its heads share their keys and values, with no copy.
            let heads: [B, T, Kv, Group, Dh] =
                q.causal_attention(cache.keys.slice(S, ..end), cache.values.slice(S, ..end), Dh, T, S);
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
