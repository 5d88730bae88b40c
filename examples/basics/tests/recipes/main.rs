//! The recipes against NumPy, PyTorch and transformers. `make_fixtures.py` wrote what those give.
//!
//! A fixture named `-equal` gives its axes one size, at which a mix-up of two would run without complaint.

mod arms;
mod checks;
mod graph;
mod kalman;
mod kinematics;
mod kmeans;
mod llama;
#[cfg(feature = "fft")]
mod log_mel;
mod lstm;
mod mlp;
mod pinn;
mod ppo;
mod unet;
mod waits;
mod wgan;

use shapewise::prelude::*;
use std::path::{Path, PathBuf};

type Outcome = Result<(), Box<dyn std::error::Error>>;

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/recipes/fixtures").join(name)
}

fn open(name: &str) -> shapewise::Result<Archive> {
    Archive::open(fixture(&format!("{name}.safetensors")))
}

/// `module`, with the weights that lie under `prefix`.
fn loaded<M: Module>(mut module: M, file: &Archive, prefix: &str) -> shapewise::Result<M> {
    module.load_from(file, &nn::LoadOptions::new().prefix(prefix))?;
    Ok(module)
}

#[track_caller]
fn assert_same_weights<M: Module>(found: &M, expected: &M) -> shapewise::Result<()> {
    for (found, expected) in found.parameters().iter().zip(expected.parameters()) {
        assert_close!(found.flat::<f32>()?, expected.flat::<f32>()?);
    }
    Ok(())
}
