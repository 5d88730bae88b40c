use crate::{Outcome, fixture, loaded, open};
use shapewise::prelude::*;
use shapewise_examples::recipes::llama::{B, Block, Cache, Config, D, Llama, T};
use std::fs;

fn for_each_block(check: impl Fn(Block, Tensor![B, T, D], &Archive) -> Outcome) -> Outcome {
    ["llama", "llama-equal"].into_iter().try_for_each(|name| {
        let (config, file) =
            (Config::parse(&fs::read_to_string(fixture(&format!("{name}.json")))?)?, open(name)?);
        check(loaded(Block::new(&config, &mut seeded(0)), &file, "model.layers.0")?, file.get("x")?, &file)
    })
}

#[test]
pub fn a_whole_sequence_and_its_gradient_match_transformers() -> Outcome {
    for_each_block(|block, x, file| {
        let x = x.requires_grad();
        let y = block.forward(&x, &mut Cache::new());
        assert_close!(y, file.get("y")?, atol = 1e-4);
        assert_close!(y.square().mean_all().backward().of(&x), file.get("slope")?);
        Ok(())
    })
}

#[test]
pub fn pieces_through_the_cache_match_transformers() -> Outcome {
    for_each_block(|mut block, x, file| {
        block.freeze();
        let mut cache = Cache::with_capacity(2);
        let pieces = [0..2, 2..3, 3..x.len(T)].map(|piece| block.forward(&x.slice(T, piece), &mut cache));
        assert_close!(concat(pieces, T), file.get("y")?, atol = 1e-4);
        Ok(())
    })
}

#[test]
fn whole_models_of_each_family_and_each_rotary_scaling_match_transformers() -> Outcome {
    let file = open("llama-family")?;
    let ids: Tensor![B, T; i64] = file.get("ids")?;
    assert!(file.metadata().len() > 8);
    for (name, text) in file.metadata() {
        let (config, expected) = (Config::parse(text)?, file.get(&format!("logits.{name}"))?);
        // One set of weights has the biases and the head that some of the models lack.
        let options = nn::LoadOptions::new().allow_extra();
        let options = if config.is_tied { options.rename("lm_head", "model.embed_tokens") } else { options };
        for options in [options.clone().cast(), options.cast().packed()] {
            let mut model = Llama::from_archive(&file, &options, |rng| Llama::new(&config, rng))?;
            model.freeze();
            let mut caches = model.new_caches(0);
            let pieces =
                [0..11, 11..12, 12..ids.len(T)].map(|piece| model.forward(&ids.slice(T, piece), &mut caches));
            println!("{name}");
            assert_close!(model.logits(&concat(pieces, T)), expected, atol = 1e-4);
        }
    }
    Ok(())
}

#[test]
fn a_config_that_the_block_cannot_follow_is_refused_by_name() {
    let with = |field| {
        format!(r#"{{"hidden_size": 12, "intermediate_size": 5, "num_attention_heads": 3, {field}}}"#)
    };
    let older =
        Config::parse(&with(r#""rope_theta": 5e5, "rope_scaling": null, "rope_parameters": null"#)).unwrap();
    assert!(
        format!("{older:?}")
            .contains("kv: Kv=3, group: Group=1, dh: Dh=4, eps: 1e-6, rope: Rope { theta: 500000.0")
    );
    for (field, named) in [
        (r#""num_key_value_heads": 2"#, "`num_key_value_heads`"),
        (r#""num_key_value_heads": 0"#, "`num_key_value_heads`"),
        (r#""head_dim": 3"#, "`head_dim`"),
        (r#""rms_norm_eps": "small""#, "`rms_norm_eps`"),
        (r#""hidden_act": "gelu""#, "`hidden_act`"),
        (r#""rope_scaling": {"factor": 8}"#, "`rope_scaling`"),
        (r#""rope_parameters": {"rope_type": "longrope"}"#, "`rope_type`"),
        (r#""rope_parameters": {"rope_type": "llama3", "factor": 8}"#, "`low_freq_factor`"),
        (r#""partial_rotary_factor": 0.5"#, "`partial_rotary_factor`"),
        (r#""model_type": "gemma""#, "`model_type`"),
        (r#""attention_bias": 1"#, "`attention_bias`"),
        (r#""mlp_bias": "yes""#, "`mlp_bias`"),
        ("", "JSON"),
    ] {
        assert!(Config::parse(&with(field)).unwrap_err().contains(named), "{field}");
    }
}
