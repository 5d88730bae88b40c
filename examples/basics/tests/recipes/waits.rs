//! How often a step makes the host wait for a GPU. `kernels/emulator/test` runs these, one at a time.

use shapewise::prelude::*;
use shapewise_examples::Result;
use shapewise_examples::gpt::{Corpus, Run, STORY, Settings};
use shapewise_examples::recipes::llama::{B, Block, Cache, Config, T};
use std::{env, fs};

/// The waits that the emulated driver logs during `run`, which must launch something.
fn waits_of(run: impl FnOnce()) -> Vec<String> {
    let log = || fs::read_to_string(env::var("EMULATOR_LOG").unwrap()).unwrap();
    let start = log().len();
    run();
    let events = log().split_off(start);
    assert!(events.contains("launch of"), "{events}");
    events.lines().filter(|event| event.starts_with("wait")).map(String::from).collect()
}

#[test]
#[ignore = "needs the emulator's log"]
fn train_gpt_waits_once_for_a_step_and_once_for_a_character() -> Result<()> {
    let corpus = Corpus::new(STORY, Device::cuda(0)?)?;
    let settings = Settings { batch: 2, context: 8, width: 16, heads: 2, layers: 1, ..Settings::default() };
    let mut run = Run::start(&corpus, settings)?;
    for _ in 0..2 {
        assert_eq!(waits_of(|| run.step().unwrap()), ["wait for a stream"]);
    }
    for temperature in [0.0, 0.7] {
        let mut letters = run.sample(vec![1, 2], temperature);
        assert_eq!(waits_of(|| assert!(letters.next().unwrap().is_ok())), ["wait for a stream"]);
    }
    Ok(())
}

#[test]
#[ignore = "needs the emulator's log"]
fn a_llama_block_never_waits() -> Result<()> {
    let (device, rng) = (Device::cuda(0)?, &mut seeded(0));
    let config = Config::parse(
        r#"{"hidden_size": 64, "intermediate_size": 176, "num_attention_heads": 8, "num_key_value_heads": 2}"#,
    )?;
    let mut block = Block::new(&config, rng);
    block.freeze();
    block.move_to(&device);
    let (x, mut cache) = (device.randn((B::of(2), T::of(1), config.d), rng), Cache::with_capacity(2));
    for _ in 0..2 {
        assert_eq!(waits_of(|| drop(block.forward(&x, &mut cache))), [""; 0]);
    }
    Ok(())
}
