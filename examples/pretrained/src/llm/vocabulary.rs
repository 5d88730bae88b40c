//! Describes the tokenizer of a GGUF file as a `tokenizer.json`, for the `tokenizers` crate to run.

use std::collections::{BTreeMap, HashMap};

use serde_json::{Value, json};

use super::Tokenizer;
use crate::Result;

/// The kinds of token that are matched in a text as they stand.
const UNKNOWN: i32 = 2;
const CONTROL: i32 = 3;
const USER_DEFINED: i32 = 4;
/// What chat models end a turn with. A file does not always say so.
const ENDS: [&str; 5] = ["<|eot_id|>", "<|eom_id|>", "<|im_end|>", "<|endoftext|>", "<|end_of_text|>"];

pub(super) struct Vocabulary<'a> {
    metadata: &'a BTreeMap<String, String>,
    tokens: Vec<String>,
    kinds: Vec<i32>,
}

/// The list under a key of the tokenizer's.
macro_rules! list {
    ($metadata:expr, $key:literal) => {{
        let key = concat!("tokenizer.ggml.", $key);
        let text = $metadata.get(key).ok_or_else(|| format!("its metadata lacks `{key}`"))?;
        serde_json::from_str::<Vec<_>>(text)
            .map_err(|cause| format!("its `{key}` is not the list it should be: {cause}"))?
    }};
}

impl<'a> Vocabulary<'a> {
    pub fn read(metadata: &'a BTreeMap<String, String>) -> Result<Self> {
        let has_kinds = metadata.contains_key("tokenizer.ggml.token_type");
        let kinds = if has_kinds { list!(metadata, "token_type") } else { Vec::new() };
        Ok(Self { metadata, tokens: list!(metadata, "tokens"), kinds })
    }

    fn setting(&self, key: &str) -> Option<&str> {
        self.metadata.get(&format!("tokenizer.ggml.{key}")).map(String::as_str)
    }

    /// The id and the text of the token that has a role, such as `bos`.
    pub fn special(&self, role: &str) -> Option<(u32, &str)> {
        let id = self.setting(&format!("{role}_token_id"))?.parse().ok()?;
        Some((id, self.tokens.get(id as usize)?))
    }

    pub fn ends(&self) -> Vec<u32> {
        let by_role = ["eos", "eot", "eom"].into_iter().filter_map(|role| Some(self.special(role)?.0));
        by_role.chain(self.whole().filter(|(_, text, _)| ENDS.contains(text)).map(|(id, ..)| id)).collect()
    }

    /// The tokens that are never cut up, with their kinds.
    fn whole(&self) -> impl Iterator<Item = (u32, &str, i32)> {
        let all = (0..).zip(&self.tokens).zip(&self.kinds).map(|((id, text), &kind)| (id, &**text, kind));
        all.filter(|(_, text, kind)| !text.is_empty() && [UNKNOWN, CONTROL, USER_DEFINED].contains(kind))
    }

    pub fn tokenizer(&self) -> Result<Tokenizer> {
        let (mut description, usually_starts) = match self.setting("model") {
            Some("gpt2") => self.over_bytes()?,
            Some("llama") => (self.sentence_piece()?, true),
            other => {
                return Err(format!(
                    "its `tokenizer.ggml.model` is {other:?}, and only gpt2 and llama are read"
                )
                .into());
            }
        };
        description["version"] = "1.0".into();
        description["model"]["type"] = "BPE".into();
        description["model"]["vocab"] = self.tokens.iter().cloned().zip(0..).collect();
        description["added_tokens"] = Value::from_iter(self.whole().map(|(id, text, kind)| {
            json!({ "id": id, "content": text, "special": kind != USER_DEFINED, "normalized": false,
                    "single_word": false, "lstrip": false, "rstrip": false })
        }));
        let starts = self.setting("add_bos_token").map_or(usually_starts, |flag| flag == "true");
        if let Some((id, text)) = self.special("bos").filter(|_| starts) {
            let [start, first, second] = [("SpecialToken", text), ("Sequence", "A"), ("Sequence", "B")]
                .map(|(kind, id)| json!({ kind: { "id": id, "type_id": 0 } }));
            description["post_processor"] = json!({
                "type": "TemplateProcessing", "single": [start, first], "pair": [start, first, second],
                "special_tokens": { text: { "id": text, "ids": [id], "tokens": [text] } },
            });
        }
        Ok(Tokenizer::new(description).map_err(|cause| format!("its tokenizer is not usable: {cause}"))?)
    }

    /// GPT-2's kind, and whether a text starts with a token for that. The file only names its way of finding words.
    fn over_bytes(&self) -> Result<(Value, bool)> {
        let bytes = |finds_words: bool| json!({ "type": "ByteLevel", "add_prefix_space": false, "trim_offsets": false, "use_regex": finds_words });
        let words = |digits: &str| {
            let pattern = format!(
                r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{{L}}\p{{N}}]?\p{{L}}+|\p{{N}}{digits}| ?[^\s\p{{L}}\p{{N}}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
            );
            json!({ "type": "Split", "pattern": { "Regex": pattern }, "behavior": "Isolated", "invert": false })
        };
        let name = self.setting("pre").unwrap_or_default();
        let is_llama_3 = ["llama3", "llama-v3", "llama-bpe"].contains(&name);
        let steps = match name {
            "gpt-2" => vec![bytes(true)],
            "smollm" => vec![json!({ "type": "Digits", "individual_digits": true }), bytes(true)],
            "qwen2" | "deepseek-r1-qwen" => vec![words(""), bytes(false)],
            _ if is_llama_3 => vec![words("{1,3}"), bytes(false)],
            _ => {
                let known = "gpt-2, smollm, llama-bpe and qwen2";
                return Err(format!(
                    "its `tokenizer.ggml.pre` is {name:?}, and those that are read are {known}"
                )
                .into());
            }
        };
        let mut description = json!({
            "pre_tokenizer": { "type": "Sequence", "pretokenizers": steps },
            "decoder": bytes(true),
            "model": { "ignore_merges": is_llama_3 },
        });
        description["model"]["merges"] = Value::Array(list!(self.metadata, "merges"));
        Ok((description, is_llama_3))
    }

    /// Llama 2's kind. Of the neighbours that together make a token, it merges those whose token has the best score.
    fn sentence_piece(&self) -> Result<Value> {
        let scores: Vec<f64> = list!(self.metadata, "scores");
        let ids: HashMap<&str, usize> = self.tokens.iter().map(String::as_str).zip(0..).collect();
        let mut merges = Vec::new();
        for (token, score) in self.tokens.iter().zip(scores) {
            let cuts = token.char_indices().skip(1).map(|(at, _)| token.split_at(at));
            merges.extend(
                cuts.filter_map(|(left, right)| {
                    Some((score, [ids.get(left)?, ids.get(right)?], [left, right]))
                }),
            );
        }
        merges.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
        let replace =
            |old: &str, new: &str| json!({ "type": "Replace", "pattern": { "String": old }, "content": new });
        let (mut before, mut after) = (
            vec![replace(" ", "▁")],
            vec![replace("▁", " "), json!({ "type": "ByteFallback" }), json!({ "type": "Fuse" })],
        );
        if self.setting("add_space_prefix") != Some("false") {
            before.insert(0, json!({ "type": "Prepend", "prepend": "▁" }));
            after.push(json!({ "type": "Strip", "content": " ", "start": 1, "stop": 0 }));
        }
        Ok(json!({
            "normalizer": { "type": "Sequence", "normalizers": before },
            "decoder": { "type": "Sequence", "decoders": after },
            "model": {
                "byte_fallback": true, "fuse_unk": true, "unk_token": self.special("unknown").map(|(_, text)| text),
                "merges": Vec::from_iter(merges.iter().map(|merge| merge.2)),
            },
        }))
    }
}
