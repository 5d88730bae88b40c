//! Language models of the Llama family, from a GGUF file or a folder. The model itself is the `llama` recipe's.

mod chat;
mod folder;
mod generate;
mod gguf;
mod vocabulary;

use std::path::Path;

pub use chat::Template;
#[cfg(feature = "hub")]
pub use folder::fetch;
pub use generate::Reader;
use shapewise::prelude::*;
pub use shapewise_examples::recipes::llama::{Config, Llama};
use tokenizers::{DecodeOptions, DecodeStream, EncodeOptions, Override, Tokenizer};

use crate::Result;

/// A model, with all that turns text into its tokens and back.
pub struct Llm {
    /// The network, frozen, with its matrices packed as the file has them.
    pub model: Llama,
    /// Its sizes.
    pub config: Config,
    /// The tokens after which it has no more to say.
    pub ends: Vec<u32>,
    /// How it lays a conversation out, or why that is not known.
    pub template: Result<Template>,
    tokenizer: Tokenizer,
    device: Device,
}

/// What a file or a folder says, before any weight is read.
struct Source {
    weights: Archive,
    /// Leads from the model's names to those of the weights.
    names: nn::LoadOptions,
    config: Config,
    tokenizer: Tokenizer,
    ends: Vec<u32>,
    template: Result<Template>,
}

impl Llm {
    /// Loads a GGUF file, or a folder as Hugging Face has them, and moves the model to `device`.
    pub fn load(path: &Path, device: Device) -> Result<Self> {
        let Source { weights, names, config, tokenizer, ends, template } =
            if path.is_dir() { folder::open(path)? } else { gguf::open(path)? };
        // Or else a few bytes of a file could ask for any amount of memory.
        let real =
            weights.entries().filter(|entry| entry.element_type().is_some() && !entry.sizes().contains(&0));
        let longest = real.flat_map(|entry| entry.sizes()).max().copied().unwrap_or(0);
        if config.layers > weights.entries().len() || config.d.len() > longest {
            let (path, Config { layers, d, .. }) = (path.display(), config);
            return Err(
                format!("{path}: it has too few weights for {layers} layers of width {}", d.len()).into()
            );
        }
        let mut model =
            Llama::from_archive(&weights, &names.packed().cast(), |rng| Llama::new(&config, rng))?;
        model.freeze();
        model.move_to(&device);
        Ok(Self { model, config, ends, template, tokenizer, device })
    }

    /// The tokens of `text`. Unless it is `laid_out` by a template, they start as the model expects a text to.
    pub fn encode(&self, text: &str, laid_out: bool) -> Result<Vec<u32>> {
        encode(&self.tokenizer, text, laid_out)
    }

    /// Turns the tokens that follow `prompt` into text, holding a character back until all its bytes have come.
    pub fn decoder(&self, prompt: &[u32]) -> DecodeStream {
        self.tokenizer.decode_stream(prompt.to_vec(), DecodeOptions::default())
    }
}

fn encode(tokenizer: &Tokenizer, text: &str, laid_out: bool) -> Result<Vec<u32>> {
    let mut options = EncodeOptions::default();
    options.add_special_tokens = !laid_out;
    (options.padding, options.truncation) = (Override::Off, Override::Off);
    Ok(tokenizer.encode(text, &options).wait()?[0].ids().to_vec())
}
