//! A model in a GGUF file, whose metadata has its config, its tokenizer and its chat template.

use std::path::Path;

use serde_json::{Value, json};
use shapewise::prelude::*;

use super::vocabulary::Vocabulary;
use super::{Config, Source, Template};
use crate::Result;

/// The parts of the model's names, and what stands for them in the file.
const NAMES: [(&str, &str); 13] = [
    ("model.embed_tokens", "token_embd"),
    ("model.layers", "blk"),
    ("model.norm", "output_norm"),
    ("lm_head", "output"),
    ("input_layernorm", "attn_norm"),
    ("self_attn.q_proj", "attn_q"),
    ("self_attn.k_proj", "attn_k"),
    ("self_attn.v_proj", "attn_v"),
    ("self_attn.o_proj", "attn_output"),
    ("post_attention_layernorm", "ffn_norm"),
    ("mlp.gate_proj", "ffn_gate"),
    ("mlp.up_proj", "ffn_up"),
    ("mlp.down_proj", "ffn_down"),
];

/// The fields of a `config.json`, and their keys in the file after the architecture's name.
const FIELDS: [(&str, &str); 9] = [
    ("hidden_size", "embedding_length"),
    ("intermediate_size", "feed_forward_length"),
    ("num_hidden_layers", "block_count"),
    ("num_attention_heads", "attention.head_count"),
    ("num_key_value_heads", "attention.head_count_kv"),
    ("head_dim", "attention.key_length"),
    ("rms_norm_eps", "attention.layer_norm_rms_epsilon"),
    ("max_position_embeddings", "context_length"),
    ("rope_theta", "rope.freq_base"),
];

const ROTARY_FACTORS: &str = "rope_freqs.weight";

pub(super) fn open(path: &Path) -> Result<Source> {
    let mut weights = Archive::open(path)?;
    let within = |cause: Box<dyn std::error::Error + Send + Sync>| format!("{}: {cause}", path.display());
    let config = config(&weights).map_err(within)?;
    let metadata = weights.take_metadata();
    let vocabulary = Vocabulary::read(&metadata).map_err(within)?;
    let spelling = |role| vocabulary.special(role).map(|(_, text)| text.to_owned()).unwrap_or_default();
    let template = match metadata.get("tokenizer.chat_template") {
        Some(source) => Ok(Template { source: source.clone(), start: spelling("bos"), end: spelling("eos") }),
        None => {
            Err(within("it has no chat template: its metadata lacks `tokenizer.chat_template`".into()).into())
        }
    };
    let (tokenizer, ends) = (vocabulary.tokenizer().map_err(within)?, vocabulary.ends());
    let names = NAMES.iter().fold(nn::LoadOptions::new(), |options, (own, its)| options.rename(own, its));
    Ok(Source { weights, names: names.ignore(ROTARY_FACTORS), config, tokenizer, ends, template })
}

fn config(file: &Archive) -> Result<Config> {
    let metadata = file.metadata();
    let family = match metadata.get("general.architecture").map(String::as_str) {
        Some(family @ ("llama" | "qwen2")) => family,
        Some(other) => {
            return Err(format!("its architecture is {other:?}, and only llama and qwen2 are run").into());
        }
        None => {
            return Err(
                "it is no GGUF file of a model; for other weights, pass the folder that has their config"
                    .into(),
            );
        }
    };
    if let Some(count) = metadata.get("split.count").filter(|&count| count != "0" && count != "1") {
        return Err(format!("it is one of {count} parts; join them with `llama-gguf-split --merge`").into());
    }
    let field = |key: &str| match metadata.get(&format!("{family}.{key}")) {
        Some(text) => serde_json::from_str(text).unwrap_or_else(|_| Value::from(&**text)),
        None => Value::Null,
    };
    if field("expert_count").as_u64().is_some_and(|count| count > 0) {
        return Err("it is a mixture of experts, which is not run".into());
    }
    let mut json = json!({
        "model_type": family,
        "vocab_size": file.entry("token_embd.weight").and_then(|entry| entry.sizes().first()),
        "tie_word_embeddings": !file.contains("output.weight"),
        "attention_bias": file.contains("blk.0.attn_output.bias"),
        "mlp_bias": file.contains("blk.0.ffn_up.bias"),
    });
    FIELDS.iter().for_each(|&(name, key)| json[name] = field(key));
    let (kind, factor) =
        (field("rope.scaling.type"), [field("rope.scaling.factor"), field("rope.scale_linear")]);
    if let Some(factor) =
        factor.iter().find(|factor| !factor.is_null() && **factor != 0.0).filter(|_| kind != "none")
    {
        json["rope_scaling"] = json!({
            "rope_type": if kind.is_null() { "linear".into() } else { kind },
            "factor": factor,
            "original_max_position_embeddings": field("rope.scaling.original_context_length"),
            "beta_fast": field("rope.scaling.yarn_beta_fast"),
            "beta_slow": field("rope.scaling.yarn_beta_slow"),
        });
    }
    let head = json["head_dim"].as_u64().or(json["hidden_size"]
        .as_u64()
        .zip(json["num_attention_heads"].as_u64())
        .and_then(|(d, heads)| d.checked_div(heads)));
    if field("rope.dimension_count").as_u64().is_some_and(|turned| head.is_some_and(|head| head != turned)) {
        return Err(format!("`{family}.rope.dimension_count` must be the whole of a head").into());
    }
    let in_its_words = |problem: String| {
        FIELDS.iter().fold(problem, |problem, (name, key)| {
            problem.replace(&format!("`{name}`"), &format!("`{family}.{key}`"))
        })
    };
    let mut config = Config::from_json(&json).map_err(in_its_words)?;
    config.rope.is_interleaved = family == "llama";
    if file.contains(ROTARY_FACTORS) {
        axes! { Pair }
        let factors: Tensor![Pair] = file.get_cast(ROTARY_FACTORS)?;
        config.rope = config.rope.slowed_by(&factors.to_vec())?;
    }
    Ok(config)
}
