//! A GPT-2 with random weights, which takes as long to run as the published one and needs no download.

use std::path::Path;
use std::{env, fs, process};

use shapewise::prelude::*;
use shapewise_pretrained::gpt2::Gpt2;

use crate::case::Result;
use crate::inputs::{Column, Row};

const POSITIONS: usize = 1024;

pub struct Config {
    pub width: usize,
    pub heads: usize,
    pub layers: usize,
    pub vocabulary: usize,
}

impl Config {
    /// The example builds its model only from files, so the weights pass through a temporary folder.
    pub fn load(&self, device: Device) -> Result<Gpt2> {
        let folder = env::temp_dir().join(format!("shapewise-random-gpt2-{}", process::id()));
        fs::create_dir(&folder)?;
        let model = self.save(&folder).and_then(|()| Gpt2::load(&folder, device));
        fs::remove_dir_all(&folder)?;
        model
    }

    fn save(&self, folder: &Path) -> Result<()> {
        let Self { width, heads, layers, vocabulary } = *self;
        let config = format!(
            r#"{{"n_embd": {width}, "n_head": {heads}, "n_layer": {layers}, "vocab_size": {vocabulary},
                "n_positions": {POSITIONS}, "layer_norm_epsilon": 1e-5}}"#
        );
        fs::write(folder.join("config.json"), config)?;

        let (mut file, mut rng) = (ArchiveWriter::new(), seeded(0));
        let mut matrices =
            vec![("wte".to_string(), vocabulary, width), ("wpe".to_string(), POSITIONS, width)];
        let mut norms = vec!["ln_f".to_string()];
        for layer in 0..layers {
            norms.extend(["ln_1", "ln_2"].map(|part| format!("h.{layer}.{part}")));
            for (part, from, to) in
                [("attn.c_attn", 1, 3), ("attn.c_proj", 1, 1), ("mlp.c_fc", 1, 4), ("mlp.c_proj", 4, 1)]
            {
                file.add(format!("h.{layer}.{part}.bias"), &(randn(Column::of(to * width), &mut rng) * 0.02));
                matrices.push((format!("h.{layer}.{part}"), from * width, to * width));
            }
        }
        for (name, rows, columns) in matrices {
            file.add(
                format!("{name}.weight"),
                &(randn((Row::of(rows), Column::of(columns)), &mut rng) * 0.02),
            );
        }
        for name in norms {
            file.add(format!("{name}.weight"), &ones(Column::of(width)));
            file.add(format!("{name}.bias"), &zeros(Column::of(width)));
        }
        file.save(folder.join("named.safetensors"))?;
        copy_without_axis_names(&folder.join("named.safetensors"), &folder.join("model.safetensors"))
    }
}

/// The published file records no axis names, so the example names each tensor's axes by position.
fn copy_without_axis_names(from: &Path, to: &Path) -> Result<()> {
    let (archive, mut copy) = (Archive::open(from)?, ArchiveWriter::new());
    for name in archive.entries().map(|entry| entry.name()) {
        copy.add_any(name, &archive.get_any(name)?.forget_names());
    }
    Ok(copy.save(to)?)
}
