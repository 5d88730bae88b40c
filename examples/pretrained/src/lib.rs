//! Llama, GPT-2 and ResNet on published weights, written through shapewise's public API alone.
#![forbid(unsafe_code)]

pub mod cli;
pub mod gpt2;
#[cfg(feature = "hub")]
pub mod hub;
pub mod json;
#[cfg(feature = "llm")]
pub mod llm;
#[cfg(feature = "pictures")]
pub mod picture;
pub mod resnet;
mod text;
mod weights;

/// Every error here is a message for the person at the terminal.
pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error + Send + Sync>>;
