//! Feeds a model tokens, and reads off what it expects next.

use shapewise::prelude::*;
use shapewise_examples::recipes::llama::{B, Cache, D, T, Vocab};

use super::Llm;
use crate::Result;

/// A long prompt is read this many tokens at a time, which bounds the memory of the activations.
const PIECE: usize = 256;
/// From this many tokens on, products take longer than reading the weights does. Weights of `bf16` then get
/// activations of that type, which a processor may multiply twice as fast.
const MANY: usize = 64;

/// A model, and the tokens that it has read.
pub struct Reader<'a> {
    llm: &'a Llm,
    caches: Vec<Cache>,
}

impl Llm {
    /// A reader that has read nothing, with room for `capacity` tokens before its caches have to grow.
    pub fn reader(&self, capacity: usize) -> Reader<'_> {
        Reader { llm: self, caches: self.model.new_caches(capacity) }
    }
}

impl Reader<'_> {
    /// Forgets all that it has read.
    pub fn clear(&mut self) {
        self.caches.iter_mut().for_each(Cache::clear);
    }

    /// Reads more tokens, and returns the logits of the one that follows.
    pub fn read(&mut self, ids: &[u32]) -> Result<Tensor![Vocab]> {
        self.check(ids)?;
        let mut last = None;
        for piece in ids.chunks(PIECE) {
            last = Some(self.forward(piece)?.slice(T, piece.len() - 1..));
        }
        let last = last.ok_or("the prompt is empty; the model needs at least one token to continue")?;
        Ok(self.llm.model.logits(&last).select(B, 0).select(T, 0))
    }

    /// Reads `ids`, and draws the token that follows.
    pub fn next(&mut self, ids: &[u32], sampler: nn::Sampler, rng: &mut Rng) -> Result<u32> {
        let logits = self.llm.device.clone().replay(|| self.read(ids))?;
        if !tensor!(logits.is_finite().all(Vocab)).item() {
            return Err("the model's output is not finite: its weights are damaged".into());
        }
        Ok(sampler.sample(&logits, Vocab, rng).item() as u32)
    }

    /// Reads `ids`, and returns the sum of the negative log-probabilities of all but the first.
    pub fn surprise(&mut self, ids: &[u32]) -> Result<f64> {
        /// Each position has a logit for every token.
        const AT_ONCE: usize = 32;
        self.check(ids)?;
        let (inputs, mut total) = (&ids[..ids.len().saturating_sub(1)], 0.0);
        for (piece, targets) in inputs.chunks(AT_ONCE).zip(ids[ids.len().min(1)..].chunks(AT_ONCE)) {
            let logits = self.llm.model.logits(&self.forward(piece)?);
            total +=
                f64::from(logits.cross_entropy(&self.on_device(targets)?, Vocab).item()) * piece.len() as f64;
        }
        Ok(total)
    }

    fn check(&self, ids: &[u32]) -> Result<()> {
        let (len, config) = (self.caches[0].len() + ids.len(), &self.llm.config);
        if len > config.context {
            return Err(
                format!("the text has {len} tokens, and the model reads at most {}", config.context).into()
            );
        }
        match ids.iter().find(|&&id| id as usize >= config.vocab.len()) {
            Some(id) => {
                Err(format!("the text has token {id}, and the model has only {}", config.vocab.len()).into())
            }
            None => Ok(()),
        }
    }

    fn on_device(&self, ids: &[u32]) -> Result<Tensor![B, T; i64]> {
        let ids =
            Tensor::from_vec((B::of(1), T::of(ids.len())), ids.iter().copied().map(i64::from).collect())?;
        Ok(ids.to(&self.llm.device))
    }

    fn forward(&mut self, ids: &[u32]) -> Result<Tensor![B, T, D]> {
        let (model, ids) = (&self.llm.model, self.on_device(ids)?);
        let mut forward = || model.forward(&ids, &mut self.caches);
        let is_rounded = ids.len(T) >= MANY && model.packing() == Some(Packing::BF16);
        Ok(if is_rounded { autocast(shapewise::DType::BF16, forward) } else { forward() })
    }
}
