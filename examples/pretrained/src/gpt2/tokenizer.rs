//! GPT-2's tokenizer, from the two files that every GPT-2 comes with.

use std::collections::HashMap;
use std::path::Path;

use serde_json::{Value, json};
use tokenizers::EncodeOptions;

use crate::json::JsonFile;
use crate::{Result, text};

const END_OF_TEXT: &str = "<|endoftext|>";
/// What GPT-2 takes for a word. `tokenizers` knows this very pattern, and so needs no regex engine.
const WORD: &str = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+";
/// `tokenizers` allocates a table as long as the largest id.
const MAX_ID: i64 = 1 << 24;

/// Turns text into token ids, and ids into bytes.
pub struct Tokenizer {
    encoder: tokenizers::Tokenizer,
    /// `tokenizers` decodes only to text, in which part of a character is lost.
    spellings: HashMap<i64, Vec<u8>>,
    end_of_text: Option<i64>,
}

impl Tokenizer {
    /// Reads `vocab.json` and `merges.txt`.
    pub fn load(folder: &Path) -> Result<Self> {
        let vocab = JsonFile::open(&folder.join("vocab.json"))?;
        let ids: HashMap<&str, i64> =
            vocab.get("", &format!("a map from tokens to ids below {MAX_ID}"), |root| {
                let id = |value: &Value| value.as_i64().filter(|id| (0..MAX_ID).contains(id));
                root.as_object()?.iter().map(|(token, value)| Some((&**token, id(value)?))).collect()
            })?;
        let byte_of = byte_letters();
        // Or else such a byte would drop out of the prompt.
        vocab.get("", "a vocabulary with a token for every byte", |_| {
            byte_of.keys().all(|letter| ids.contains_key(&*letter.to_string())).then_some(())
        })?;
        let spell = |token: &str| {
            let bytes: Option<Vec<u8>> = token.chars().map(|letter| byte_of.get(&letter).copied()).collect();
            bytes.unwrap_or_else(|| token.into())
        };

        let end_of_text = ids.get(END_OF_TEXT).copied();
        let special = end_of_text.map(|id| {
            json!({ "id": id, "content": END_OF_TEXT, "special": true, "control": false, "normalized": false,
                    "single_word": false, "lstrip": false, "rstrip": false })
        });
        let merges = read_merges(&folder.join("merges.txt"), &ids)?;
        let description = json!({
            "version": "2.0",
            "added_tokens": special.as_slice(),
            "pre_tokenizer": { "type": "Split", "pattern": { "Regex": { "pattern": WORD, "syntax": "oniguruma" } } },
            "model": { "type": "BPE", "byte_level": true, "vocab": ids, "merges": merges },
        });
        let encoder = tokenizers::from_json(&description.to_string()).map_err(|cause| {
            format!("{}: vocab.json and merges.txt are not usable: {cause}", folder.display())
        })?;
        let spellings = ids.iter().map(|(token, &id)| (id, spell(token))).collect();
        Ok(Self { encoder, spellings, end_of_text })
    }

    /// The token that ends a document.
    pub fn end_of_text(&self) -> Option<i64> {
        self.end_of_text
    }

    /// The tokens of `text`.
    pub fn encode(&self, text: &str) -> Vec<i64> {
        let encodings = self.encoder.encode(text, &EncodeOptions::default()).wait();
        encodings.expect("every byte has a token")[0].ids().iter().copied().map(i64::from).collect()
    }

    /// A token's bytes, which need not be whole characters. An unknown token has none.
    pub fn decode(&self, id: i64) -> &[u8] {
        self.spellings.get(&id).map_or(&[], Vec::as_slice)
    }
}

fn read_merges(path: &Path, ids: &HashMap<&str, i64>) -> Result<Vec<[String; 2]>> {
    let known = |(left, right): &(&str, &str)| {
        [left, right, &*format!("{left}{right}")].iter().all(|token| ids.contains_key(token))
    };
    let merge = |(number, line): (usize, &str)| match line.split_once(' ').filter(known) {
        Some((left, right)) => Ok([left.into(), right.into()]),
        None => {
            Err(format!("{}, line {number}: {line:?} is not a merge of two known tokens", path.display())
                .into())
        }
    };
    let text = text::read(path)?;
    let lines = (1..)
        .zip(text.lines().map(str::trim_ascii))
        .filter(|(_, line)| !line.is_empty() && !line.starts_with("#version"));
    let merges: Vec<_> = lines.map(merge).collect::<Result<_>>()?;
    // A vocabulary of single bytes needs no merges. In any other, the first merge makes a token of two letters.
    if merges.is_empty() && ids.keys().any(|token| token.chars().count() == 2) {
        return Err(format!("{}: it has no merges, but vocab.json has merged tokens", path.display()).into());
    }
    Ok(merges)
}

/// The files spell each byte as a printable letter: itself if it is one, or else the next one from U+0100 on.
fn byte_letters() -> HashMap<char, u8> {
    let mut spare = '\u{100}'..;
    let letter = |byte| match byte {
        b'!'..=b'~' | 0xA1..=0xAC | 0xAE.. => Some((char::from(byte), byte)),
        _ => Some((spare.next()?, byte)),
    };
    (0..=u8::MAX).filter_map(letter).collect()
}

/// Turns the bytes of successive tokens into text, holding back a character until all its bytes have come.
pub struct TextStream(encoding_rs::Decoder);

impl Default for TextStream {
    fn default() -> Self {
        Self(encoding_rs::UTF_8.new_decoder_without_bom_handling())
    }
}

impl TextStream {
    /// The text that these bytes complete. Bytes that can never be a character give U+FFFD.
    pub fn push(&mut self, bytes: &[u8]) -> String {
        self.decode(bytes, false)
    }

    /// What is left at the end: nothing, or U+FFFD for a character that was cut.
    pub fn finish(mut self) -> String {
        self.decode(&[], true)
    }

    fn decode(&mut self, bytes: &[u8], last: bool) -> String {
        let room = self.0.max_utf8_buffer_length(bytes.len()).expect("a token is short");
        let mut text = String::with_capacity(room);
        // With that much room, the decoder takes all its input.
        let _ = self.0.decode_to_string(bytes, &mut text, last);
        text
    }
}
