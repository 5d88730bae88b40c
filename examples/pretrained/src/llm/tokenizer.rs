//! Text to tokens and back, through the `tokenizers` crate.

use serde_json::Value;
use tokenizers::{DecodeOptions, DecodeStream, EncodeOptions, Override};

use crate::Result;

/// Turns text into tokens.
pub struct Tokenizer {
    encoder: tokenizers::Tokenizer,
    decoder: Decoder,
}

/// Turns tokens into text. It has no merges and no cache of words, and so takes a third of the memory.
pub struct Decoder(tokenizers::Tokenizer);

impl Tokenizer {
    /// Takes the contents of a `tokenizer.json`.
    pub(super) fn new(mut description: Value) -> Result<Self> {
        tokenizers::canonicalize_value(&mut description)?;
        let whole = description.to_string();
        if let Some(merges) = description.pointer_mut("/model/merges") {
            *merges = Value::Array(Vec::new());
        }
        let bare = description.to_string();
        drop(description);
        Ok(Self { decoder: Decoder(tokenizers::from_json(&bare)?), encoder: tokenizers::from_json(&whole)? })
    }

    /// The tokens of `text`. Unless it is `laid_out` by a template, they start as the model expects a text to.
    pub fn encode(&self, text: &str, laid_out: bool) -> Result<Vec<u32>> {
        let mut options = EncodeOptions::default();
        options.add_special_tokens = !laid_out;
        (options.padding, options.truncation) = (Override::Off, Override::Off);
        Ok(self.encoder.encode(text, &options).wait()?[0].ids().to_vec())
    }

    /// Only what is needed once the prompt has been encoded.
    pub fn into_decoder(self) -> Decoder {
        self.decoder
    }
}

impl Decoder {
    /// Gives the text of the tokens that follow `prompt`, and holds a character back until all its bytes have come.
    pub fn after(&self, prompt: &[u32]) -> DecodeStream {
        self.0.decode_stream(prompt.to_vec(), DecodeOptions::default())
    }
}
