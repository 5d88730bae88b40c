//! Runs a Llama block on a whole sequence, and again token by token through its cache.
//!
//! `cargo run --example llama -- [config.json]`. The block is in `src/recipes/llama`.

use shapewise::prelude::*;
use shapewise_examples::recipes::llama::{B, Block, Cache, Config, D, T};
use shapewise_examples::{Result, cli, options, text};
use std::process::ExitCode;

const SMALL: &str =
    r#"{"hidden_size": 64, "intermediate_size": 176, "num_attention_heads": 8, "num_key_value_heads": 2}"#;

fn main() -> ExitCode {
    cli::report(run())
}

fn run() -> Result<()> {
    let (device, file) = options::device_and_file("llama [CONFIG]");
    let config = match file {
        Some(path) => {
            Config::parse(&text::read(&path)?).map_err(|cause| format!("{}: {cause}", path.display()))?
        }
        None => Config::parse(SMALL)?,
    };
    let rng = &mut seeded(0);
    let mut block = Block::new(&config, rng);
    block.freeze();
    block.move_to(&device);
    println!("{config:?}\n{} parameters", block.parameter_count());

    let (batch, tokens) = (B::of(2), 16);
    let x = device.randn((batch, T::of(tokens), config.d), rng);
    let at_once = block.forward(&x, &mut Cache::new());

    let mut cache = Cache::with_capacity(tokens);
    let one_by_one = concat((0..tokens).map(|t| block.forward(&x.slice(T, t..=t), &mut cache)), T);

    let gap = tensor!((at_once - one_by_one).abs().max([across(B), T, D]));
    println!("at once and token by token, the outputs differ by at most {:.1e}", gap.item());
    Ok(())
}
