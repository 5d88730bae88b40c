//! A character-level transformer, and the run that trains it.

mod corpus;
mod model;
mod run;
mod settings;
mod sharding;

pub use corpus::Corpus;
pub use model::{B, Config, Gpt, T, Vocab, Wide};
pub use run::Run;
pub use settings::{Precision, Settings};
pub use sharding::Sharding;

/// The text to learn if none is named.
pub const STORY: &str = include_str!("story.txt");
