//! Continues a prompt, one token at a time.

use shapewise::prelude::*;

use super::model::{Cache, Gpt2, T, Vocab};
use crate::Result;

/// How the next token is chosen.
#[derive(Clone, Copy, Debug, Default)]
pub struct Sampling {
    /// 0 takes the likeliest token, 1 draws from the model's own distribution, and more flattens it.
    pub temperature: f32,
    /// The same seed draws the same text.
    pub seed: u64,
}

/// The tokens that follow a prompt.
pub struct Generation<'a> {
    model: &'a Gpt2,
    cache: Cache,
    logits: Tensor![Vocab],
    /// The token last returned. It is read only when another is asked for.
    unread: Option<i64>,
    remaining: usize,
    temperature: f32,
    rng: shapewise::Rng,
}

impl Gpt2 {
    /// Reads `prompt`, ready to give the `count` tokens that follow it.
    pub fn generate(&self, prompt: &[i64], count: usize, sampling: Sampling) -> Result<Generation<'_>> {
        let (len, context, vocab) = (prompt.len(), self.context_len(), self.tokens.len(Vocab));
        let Sampling { temperature, seed } = sampling;
        if len == 0 {
            return Err("the prompt is empty; the model needs at least one token to continue".into());
        }
        if len > context {
            return Err(format!("the prompt has {len} tokens, and the model reads at most {context}").into());
        }
        // The last token is never read, so it needs no position.
        let room = context - len + 1;
        if count > room {
            return Err(format!(
                "the model reads at most {context} tokens, so a prompt of {len} leaves room for {room} more, not {count}"
            )
            .into());
        }
        if let Some(id) = prompt.iter().find(|id| !(0..vocab as i64).contains(id)) {
            return Err(
                format!("the prompt has token {id}, and the model's vocabulary has only {vocab}").into()
            );
        }
        if !(temperature.is_finite() && temperature >= 0.0) {
            return Err(format!("the temperature must be 0 or a positive number, not {temperature}").into());
        }
        let mut cache = self.new_cache();
        let logits = self.forward(&Tensor::from_vec(T::of(len), prompt.to_vec())?, &mut cache);
        if !tensor!(logits.is_finite().all(Vocab)).item() {
            return Err("the model's output is not finite: its weights are damaged".into());
        }
        Ok(Generation {
            model: self,
            cache,
            logits,
            unread: None,
            remaining: count,
            temperature,
            rng: seeded(seed),
        })
    }
}

impl Generation<'_> {
    /// The logits from which the latest token was chosen, or at first those that follow the prompt.
    pub fn logits(&self) -> &Tensor![Vocab] {
        &self.logits
    }
}

impl Iterator for Generation<'_> {
    type Item = i64;

    fn next(&mut self) -> Option<i64> {
        self.remaining = self.remaining.checked_sub(1)?;
        if let Some(id) = self.unread {
            self.logits = self
                .logits
                .device()
                .replay(|| self.model.forward(&tensor!([T; i64] = [id]), &mut self.cache));
        }
        let (logits, temperature) = (&self.logits, self.temperature);
        let chosen = if temperature == 0.0 {
            logits.argmax(Vocab)
        } else {
            // Subtracting first keeps a tiny temperature from turning every logit into an infinity.
            tensor!((logits - logits.max(Vocab)) / temperature).categorical(Vocab, &mut self.rng)
        };
        self.unread = Some(chosen.item());
        self.unread
    }
}
