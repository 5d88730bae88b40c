//! The models on small seeded weights, against plain loops or recorded results, and what they are loaded with. Nothing here needs a network.

mod gpt2;
#[cfg(feature = "hub")]
mod hub;
#[cfg(feature = "llm")]
mod llm;
#[cfg(feature = "hub")]
mod mock_hub;
#[cfg(feature = "pictures")]
mod picture;
mod resnet;
mod support;
#[cfg(feature = "tokenizer")]
mod tokenizer;
