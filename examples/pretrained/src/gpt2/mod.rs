//! GPT-2: its tokenizer, the model, and text generation.

mod generate;
mod load;
mod model;
#[cfg(feature = "tokenizer")]
mod tokenizer;

pub use generate::{Generation, Sampling};
pub use model::{Cache, Gpt2, T, Vocab};
#[cfg(feature = "tokenizer")]
pub use tokenizer::{TextStream, Tokenizer};

/// What a model's folder holds.
pub const FILES: [&str; 4] = ["config.json", "vocab.json", "merges.txt", "model.safetensors"];
