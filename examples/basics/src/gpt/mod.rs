//! A character-level transformer, and the run that trains it.

mod corpus;
mod model;
mod run;
mod settings;

pub use corpus::Corpus;
pub use model::{B, Config, Gpt, T, Vocab};
pub use run::Run;
pub use settings::{Precision, Settings};

/// The text to learn if none is named.
pub const STORY: &str = include_str!("story.txt");
