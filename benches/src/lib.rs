//! The benchmark's workloads, through shapewise's public API alone. `benches/run` gives them their data.
#![forbid(unsafe_code)]

mod encoder;
#[path = "../../examples/basics/src/gpt/model.rs"]
mod gpt;
mod models;
mod operations;
pub mod protocol;
mod recurrent;
mod small;
mod vision;

use std::path::Path;

use protocol::{Job, Result};
use shapewise::Archive;
use shapewise::prelude::*;

/// The job of this kind, on the tensors in `input` and the published model in the folder `model`.
pub fn prepare(kind: &str, input: &Path, model: &Path) -> Result<Job> {
    let inputs = Inputs(Archive::open(input)?);
    match kind {
        "policy" => small::policy(&inputs),
        "relu-policy" => small::relu_policy(&inputs),
        "classifier" => small::classifier(&inputs),
        "gru-step" => small::gru_step(&inputs),
        "lstm" | "lstm-training" | "gru" | "gru-training" => recurrent::prepare(kind, &inputs),
        "sgd" => small::sgd(&inputs),
        "prefill" => models::prefill(model),
        "decode" => models::decode(model),
        "transformer" => models::transformer(&inputs),
        "resnet" => models::resnet(model, &inputs),
        "encoder" => encoder::prepare(&inputs),
        "inverted-residual" => vision::inverted_residual(&inputs),
        "convnext" => vision::convnext(&inputs),
        _ => operations::prepare(kind, &inputs),
    }
}

struct Inputs(Archive);

impl Inputs {
    /// A tensor in the library's own memory, as the result of an earlier operation would be.
    fn get<S: Shape>(&self, name: &str) -> Result<Tensor<S>> {
        Ok(&self.0.get::<S, f32>(name)? * 1.0)
    }

    /// The model with the weights whose names start with `model.`.
    fn load<M: Module>(&self, mut model: M) -> Result<M> {
        model.load_from(&self.0, &nn::LoadOptions::new().prefix("model"))?;
        Ok(model)
    }
}

fn job<S: Shape>(mut call: impl FnMut() -> Tensor<S> + 'static) -> Result<Job> {
    protocol::job(move || Ok(call()), |result| Ok(result.to_vec()))
}
