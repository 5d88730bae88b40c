//! Reads a `config.json` into axes with their sizes.

use super::{D, Dh, Ff, Group, Kv, Rope, Vocab};
use serde_json::Value;
use shapewise::prelude::*;

/// The sizes and constants of a model. Each size carries its axis, so two cannot be mixed up.
#[derive(Clone, Debug)]
pub struct Config {
    /// The width of the residual stream.
    pub d: Extent<D>,
    pub(super) ff: Extent<Ff>,
    pub(super) kv: Extent<Kv>,
    pub(super) group: Extent<Group>,
    pub(super) dh: Extent<Dh>,
    pub(super) eps: f64,
    /// How positions turn the queries and the keys.
    pub rope: Rope,
    /// How many tokens a query sees.
    pub(super) window: usize,
    pub(super) biases: Biases,
    /// The tokens that there are.
    pub vocab: Extent<Vocab>,
    /// How many blocks there are.
    pub layers: usize,
    /// The most tokens that the model was made to read.
    pub context: usize,
    /// Whether the logits come from the embedding's own table.
    pub is_tied: bool,
}

/// Which layers have a bias.
#[derive(Clone, Copy, Debug)]
pub(super) struct Biases {
    pub into_heads: bool,
    pub out_of_heads: bool,
    pub mlp: bool,
}

/// A field that is a size. What a file leaves out has transformers' default.
fn size(json: &Value, name: &str, default: Option<usize>) -> Result<usize, String> {
    let size = if json[name].is_null() { default } else { json[name].as_u64().map(|size| size as usize) };
    size.filter(|size| (1..1 << 31).contains(size)).ok_or(format!("`{name}` must be a positive whole number"))
}

pub(super) fn number(json: &Value, name: &str, default: Option<f64>) -> Result<f64, String> {
    let number = if json[name].is_null() { default } else { json[name].as_f64() };
    number.filter(|&number| number > 0.0).ok_or(format!("`{name}` must be a positive number"))
}

pub(super) fn flag(json: &Value, name: &str, default: bool) -> Result<bool, String> {
    let flag = if json[name].is_null() { Some(default) } else { json[name].as_bool() };
    flag.ok_or(format!("`{name}` must be true or false"))
}

impl Config {
    /// Parses the text of a Hugging Face config. The error names a field that is wrong, or that asks for more than
    /// this model does.
    pub fn parse(text: &str) -> Result<Self, String> {
        Self::from_json(&serde_json::from_str(text).map_err(|cause| format!("not valid JSON: {cause}"))?)
    }

    /// As [`parse`](Self::parse), for a config that is JSON already.
    pub fn from_json(json: &Value) -> Result<Self, String> {
        let (size, flag) = (|name, default| size(json, name, default), |name| flag(json, name, false));
        let family = json.get("model_type").map_or(Some("llama"), Value::as_str);
        let Some(family @ ("llama" | "mistral" | "qwen2")) = family else {
            return Err(format!("`model_type` must be llama, mistral or qwen2, not {}", json["model_type"]));
        };
        let (d, heads) = (size("hidden_size", None)?, size("num_attention_heads", None)?);
        let (kv, dh) = (size("num_key_value_heads", Some(heads))?, size("head_dim", Some(d / heads))?);
        if heads % kv != 0 || dh % 2 != 0 || dh.max(heads) > 1 << 14 {
            return Err(
                "`num_key_value_heads` must divide `num_attention_heads`, and `head_dim` be even; both have a limit of 16,384"
                    .into(),
            );
        }
        if json.get("hidden_act").is_some_and(|name| name != "silu") {
            return Err("`hidden_act` must be \"silu\"".into());
        }
        if flag("use_sliding_window")? {
            return Err("`use_sliding_window` must be false".into());
        }
        let (context, unlimited) = (size("max_position_embeddings", Some(2048))?, i32::MAX as usize);
        let attention_bias = flag("attention_bias")?;
        Ok(Self {
            d: D::of(d),
            ff: Ff::of(size("intermediate_size", None)?),
            kv: Kv::of(kv),
            group: Group::of(heads / kv),
            dh: Dh::of(dh),
            eps: number(json, "rms_norm_eps", Some(1e-6))?,
            rope: Rope::from_json(json, dh / 2, context)?,
            window: if family == "mistral" { size("sliding_window", Some(unlimited))? } else { unlimited },
            biases: Biases {
                into_heads: attention_bias || family == "qwen2",
                out_of_heads: attention_bias,
                mlp: flag("mlp_bias")?,
            },
            vocab: Vocab::of(size("vocab_size", Some(32_000))?),
            layers: size("num_hidden_layers", Some(32))?,
            context,
            is_tied: flag("tie_word_embeddings")?,
        })
    }
}
