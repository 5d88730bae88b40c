//! A model as Hugging Face has them: a config, a tokenizer, and weights in one file or in shards.

use std::path::Path;

use serde_json::Value;
use shapewise::prelude::*;

use super::{Config, Source, Template, Tokenizer};
use crate::json::JsonFile;
use crate::{Result, text};

const CONFIG: &str = "config.json";
const TOKENIZER: &str = "tokenizer.json";
const SETTINGS: &str = "tokenizer_config.json";
const TEMPLATE: &str = "chat_template.jinja";
const WEIGHTS: [&str; 4] = [
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
];

/// The folder of the model of this name, with the files that are needed to run it, and perhaps to `chat` with it.
#[cfg(feature = "hub")]
pub fn fetch(hub: &crate::hub::Hub, model: &Path, chat: bool) -> Result<std::path::PathBuf> {
    let folder = hub.folder(model, &[CONFIG, TOKENIZER])?;
    let weights = hub.one_of(model, &folder, &WEIGHTS)?;
    if weights.extension().is_some_and(|extension| extension == "json") {
        let index = JsonFile::open(&weights)?;
        // The names become paths in the cache.
        let is_plain = |name: &&str| Path::new(name).file_name().is_some_and(|last| last == *name);
        let mut shards: Vec<&str> = index.get("/weight_map", "a map to plain file names", |map| {
            map.as_object()?.values().map(|name| name.as_str().filter(is_plain)).collect()
        })?;
        shards.sort_unstable();
        shards.dedup();
        hub.folder(model, &shards)?;
    }
    if chat && JsonFile::open(&hub.one_of(model, &folder, &[SETTINGS])?)?.find("/chat_template").is_none() {
        hub.one_of(model, &folder, &[TEMPLATE])
            .map_err(|cause| format!("the model has no chat template: {cause}"))?;
    }
    Ok(folder)
}

pub(super) fn open(folder: &Path) -> Result<Source> {
    let within =
        |file: &str, cause: &dyn std::fmt::Display| format!("{}: {cause}", folder.join(file).display());
    let json = JsonFile::open(&folder.join(CONFIG))?;
    let config =
        Config::from_json(json.get("", "an object", Some)?).map_err(|cause| within(CONFIG, &cause))?;
    let description = serde_json::from_str(&text::read(&folder.join(TOKENIZER))?).map_err(Into::into);
    let tokenizer = description.and_then(Tokenizer::new).map_err(|cause| within(TOKENIZER, &cause))?;

    let ends = json
        .find("/eos_token_id")
        .map_or(&[][..], |ids| ids.as_array().map_or(std::slice::from_ref(ids), |all| all));
    let mut ends: Vec<u32> = ends.iter().filter_map(|id| id.as_u64()?.try_into().ok()).collect();
    let template = template(folder);
    if let Ok(Template { end, .. }) = &template
        && let [id] = tokenizer.encode(end, true)?[..]
    {
        ends.push(id);
    }

    let weights = WEIGHTS.iter().map(|file| folder.join(file)).find(|path| path.exists());
    let weights =
        weights.ok_or_else(|| format!("{} has none of {}", folder.display(), WEIGHTS.join(", ")))?;
    // Old checkpoints keep the rotary frequencies, which follow from the config.
    let names = nn::LoadOptions::new().ignore("rotary_emb.inv_freq");
    Ok(Source { weights: Archive::open(weights)?, names, config, tokenizer, ends, template })
}

fn template(folder: &Path) -> Result<Template> {
    let settings = JsonFile::open(&folder.join(SETTINGS))?;
    let source = match folder.join(TEMPLATE) {
        path if path.exists() => text::read(&path)?,
        _ => settings.get("/chat_template", "the model's chat template", |template| {
            let named =
                || template.as_array()?.iter().find(|it| it["name"] == "default")?["template"].as_str();
            Some(template.as_str().or_else(named)?.to_owned())
        })?,
    };
    let [start, end] = ["/bos_token", "/eos_token"].map(|field| {
        let token = settings.find(field).map(|token| token.get("content").unwrap_or(token));
        token.and_then(Value::as_str).unwrap_or_default().to_owned()
    });
    Ok(Template { source, start, end })
}
