//! Language models of the Llama family, from a GGUF file or a folder. The model itself is the `llama` recipe's.

mod chat;
mod folder;
mod generate;
mod gguf;
mod tokenizer;
mod vocabulary;

use std::path::Path;

pub use chat::Template;
#[cfg(feature = "hub")]
pub use folder::fetch;
pub use generate::Reader;
use shapewise::prelude::*;
pub use shapewise_examples::recipes::llama::{Config, Llama};
pub use tokenizer::{Decoder, Tokenizer};

use crate::Result;

/// What a file or a folder says, before any weight is read.
pub struct Source {
    /// The model's sizes.
    pub config: Config,
    /// Turns text into its tokens.
    pub tokenizer: Tokenizer,
    /// How it lays a conversation out, or why that is not known.
    pub template: Result<Template>,
    ends: Vec<u32>,
    weights: Archive,
    /// Leads from the model's names to those of the weights.
    names: nn::LoadOptions,
}

/// A model that is ready to run.
pub struct Llm {
    /// The network, frozen, with its matrices packed as the file has them.
    pub model: Llama,
    /// Its sizes.
    pub config: Config,
    /// Turns its tokens into text.
    pub decoder: Decoder,
    /// The tokens after which it has no more to say.
    pub ends: Vec<u32>,
    device: Device,
}

impl Source {
    /// Opens a GGUF file, or a folder as Hugging Face has them.
    pub fn open(path: &Path) -> Result<Self> {
        let source = if path.is_dir() { folder::open(path)? } else { gguf::open(path)? };
        // Or else a few bytes of a file could ask for any amount of memory.
        let (entries, Config { layers, d, .. }) = (|| source.weights.entries(), &source.config);
        let real = entries().filter(|entry| entry.element_type().is_some() && !entry.sizes().contains(&0));
        if *layers > entries().len() || real.flat_map(|entry| entry.sizes()).all(|&size| size < d.len()) {
            return Err(format!(
                "{}: it has too few weights for {layers} layers of width {}",
                path.display(),
                d.len()
            )
            .into());
        }
        Ok(source)
    }

    /// Reads the weights, and moves them to `device`. The tables that encode text are freed first.
    pub fn load(self, device: Device) -> Result<Llm> {
        let Self { config, tokenizer, ends, weights, names, .. } = self;
        let decoder = tokenizer.into_decoder();
        let mut model =
            Llama::from_archive(&weights, &names.packed().cast(), |rng| Llama::new(&config, rng))?;
        model.freeze();
        model.move_to(&device);
        Ok(Llm { model, config, decoder, ends, device })
    }
}
