//! GPT-2 against plain loops that keep no cache.

use std::fs;

use serde_json::{Value, json};
use shapewise::prelude::*;
use shapewise_pretrained::gpt2::{Gpt2, Sampling, T};

use crate::support::*;

const VOCAB: usize = 11;
const CONTEXT: usize = 9;
const LAYERS: usize = 2;
const PROMPT: [i64; 3] = [3, 10, 0];

struct Reference {
    weights: Checkpoint,
    heads: usize,
    width: usize,
    inner: usize,
}

impl Reference {
    fn new(heads: usize, width: usize, inner: usize) -> Self {
        let mut weights = Checkpoint::default();
        weights.draw("wte.weight", &[VOCAB, width]);
        weights.draw("wpe.weight", &[CONTEXT, width]);
        let mut layer = |name: &str, sizes: &[usize]| {
            weights.draw(&format!("{name}.weight"), sizes).iter_mut().for_each(|w| *w *= 2.0);
            weights.draw(&format!("{name}.bias"), &sizes[sizes.len() - 1..]);
        };
        layer("ln_f", &[width]);
        for i in 0..LAYERS {
            layer(&format!("h.{i}.ln_1"), &[width]);
            layer(&format!("h.{i}.attn.c_attn"), &[width, 3 * width]);
            layer(&format!("h.{i}.attn.c_proj"), &[width, width]);
            layer(&format!("h.{i}.ln_2"), &[width]);
            layer(&format!("h.{i}.mlp.c_fc"), &[width, inner]);
            layer(&format!("h.{i}.mlp.c_proj"), &[inner, width]);
        }
        Self { weights, heads, width, inner }
    }

    fn config(&self) -> Value {
        json!({ "n_embd": self.width, "n_head": self.heads, "n_inner": self.inner, "n_layer": LAYERS,
                "n_positions": CONTEXT, "vocab_size": VOCAB, "layer_norm_epsilon": 1e-3 })
    }

    fn load(&self, test: &str, prefix: &str) -> Gpt2 {
        let folder = scratch(test);
        self.weights.save(&folder, prefix, &self.config());
        Gpt2::load(&folder, device()).unwrap()
    }

    fn layer(&self, name: &str) -> (Vec<f64>, Vec<f64>) {
        (self.weights.get(&format!("{name}.weight")), self.weights.get(&format!("{name}.bias")))
    }

    fn linear(&self, name: &str, x: &[f64]) -> Vec<f64> {
        let (w, b) = self.layer(name);
        (0..b.len()).map(|o| b[o] + (0..x.len()).map(|i| x[i] * w[i * b.len() + o]).sum::<f64>()).collect()
    }

    fn norm(&self, name: &str, x: &[f64]) -> Vec<f64> {
        let (gain, bias) = self.layer(name);
        let mean = x.iter().sum::<f64>() / x.len() as f64;
        let variance = x.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / x.len() as f64;
        (0..x.len()).map(|i| (x[i] - mean) / (variance + 1e-3).sqrt() * gain[i] + bias[i]).collect()
    }

    /// What the last of these tokens gathers from all of them.
    fn attend(&self, qkv: &[Vec<f64>]) -> Vec<f64> {
        let (d, dh, q) = (self.width, self.width / self.heads, &qkv[qkv.len() - 1]);
        let feature = |i: usize| {
            let head = i / dh * dh..(i / dh + 1) * dh;
            let weight = |s: &Vec<f64>| {
                (head.clone().map(|j| q[j] * s[d + j]).sum::<f64>() / (dh as f64).sqrt()).exp()
            };
            qkv.iter().map(|s| weight(s) * s[2 * d + i]).sum::<f64>() / qkv.iter().map(weight).sum::<f64>()
        };
        (0..d).map(feature).collect()
    }

    fn logits(&self, ids: &[i64]) -> Vec<f64> {
        let (tokens, positions, d) =
            (self.weights.get("wte.weight"), self.weights.get("wpe.weight"), self.width);
        let add = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a + b).collect::<Vec<_>>();
        let gelu = |x: f64| {
            0.5 * x * (1.0 + ((2.0 / std::f64::consts::PI).sqrt() * (x + 0.044715 * x.powi(3))).tanh())
        };
        let mut xs: Vec<_> =
            (0..ids.len()).map(|t| add(&tokens[ids[t] as usize * d..][..d], &positions[t * d..])).collect();
        for i in 0..LAYERS {
            let name = |part| format!("h.{i}.{part}");
            let qkv: Vec<_> =
                xs.iter().map(|x| self.linear(&name("attn.c_attn"), &self.norm(&name("ln_1"), x))).collect();
            for (t, x) in xs.iter_mut().enumerate() {
                *x = add(x, &self.linear(&name("attn.c_proj"), &self.attend(&qkv[..=t])));
                let hidden = self.linear(&name("mlp.c_fc"), &self.norm(&name("ln_2"), x));
                *x = add(
                    x,
                    &self.linear(&name("mlp.c_proj"), &hidden.into_iter().map(gelu).collect::<Vec<_>>()),
                );
            }
        }
        let last = self.norm("ln_f", &xs[ids.len() - 1]);
        tokens.chunks(d).map(|token| token.iter().zip(&last).map(|(a, b)| a * b).sum()).collect()
    }
}

#[test]
fn logits_match_plain_loops_however_the_text_is_cut() {
    let ids = [3, 10, 0, 7, 7, 1, 4, 2, 9];
    // All sizes different, then as many equal as can be.
    for (reference, prefix) in [(Reference::new(2, 10, 7), "transformer."), (Reference::new(3, 9, 9), "")] {
        let model = reference.load("logits", prefix);
        for step in [1, 3, 4, CONTEXT] {
            let (mut cache, mut read) = (model.new_cache(), 0);
            for chunk in ids.chunks(step) {
                let logits =
                    model.forward(&Tensor::from_vec(T::of(chunk.len()), chunk.to_vec()).unwrap(), &mut cache);
                read += chunk.len();
                assert_close(&logits.to_vec(), &reference.logits(&ids[..read]));
            }
        }
    }
}

#[test]
fn every_position_has_the_logits_of_plain_loops() {
    let (reference, ids) = (Reference::new(2, 10, 7), [3, 10, 0, 7, 7]);
    let model = reference.load("positions", "");
    let logits =
        model.forward_all(&Tensor::from_vec(T::of(5), ids.to_vec()).unwrap(), &mut model.new_cache());
    for at in 0..ids.len() {
        assert_close(&logits.select(T, at).to_vec(), &reference.logits(&ids[..=at]));
    }
}

#[test]
fn the_model_is_causal_and_an_audit_finds_nothing() {
    let model = Reference::new(2, 10, 7).load("checks", "");
    let ids = Tensor::from_vec(T::of(5), vec![3, 10, 0, 7, 7]).unwrap();
    assert_causal(|ids| model.forward_all(ids, &mut model.new_cache()), &ids, T);
    for temperature in [0.0, 0.7] {
        let generate = || model.generate(&PROMPT, 4, Sampling { temperature, seed: 1 }).unwrap().count();
        assert_eq!(audit(generate).1.findings(), []);
    }
}

#[test]
fn a_warm_decoding_step_allocates_nothing() {
    let model = Reference::new(2, 10, 7).load("warm", "");
    let allocations = || {
        let tokens = model.generate(&PROMPT, 7, Sampling::default()).unwrap();
        allocation_counter::measure(|| assert_eq!(tokens.count(), 7)).count_total
    };
    assert!(allocations() > 0, "the first run fills the pool");
    assert_eq!(allocations(), 0);
}

#[test]
#[ignore = "needs the emulator's log"]
fn a_decoding_step_waits_only_for_its_token() {
    let model = Reference::new(2, 10, 7).load("waits", "");
    let waits = || {
        let log = fs::read_to_string(std::env::var("EMULATOR_LOG").unwrap()).unwrap();
        log.lines().filter(|event| event.starts_with("wait")).count()
    };
    for temperature in [0.0, 0.7] {
        let tokens = model.generate(&PROMPT, 4, Sampling { temperature, seed: 1 }).unwrap();
        let before = waits();
        assert_eq!(tokens.map(|_| waits() - before).collect::<Vec<_>>(), [1, 2, 3, 4]);
    }
}

#[test]
fn greedy_generation_takes_the_likeliest_token_until_the_context_is_full() {
    let reference = Reference::new(2, 10, 7);
    let model = reference.load("greedy", "");
    let mut expected = PROMPT.to_vec();
    while expected.len() <= CONTEXT {
        let logits = reference.logits(&expected);
        expected.push((0..VOCAB).max_by(|&a, &b| logits[a].total_cmp(&logits[b])).unwrap() as i64);
    }
    for temperature in [0.0, 1e-38] {
        let generated = model.generate(&PROMPT, 7, Sampling { temperature, seed: 1 }).unwrap();
        assert_eq!(generated.collect::<Vec<_>>(), expected[3..]);
    }
}

#[test]
fn sampling_is_seeded_and_follows_the_temperature() {
    const DRAWS: u64 = 1_000;
    let reference = Reference::new(2, 10, 7);
    let model = reference.load("sampling", "");
    let draw = |count, seed| {
        model.generate(&PROMPT, count, Sampling { temperature: 2.0, seed }).unwrap().collect::<Vec<_>>()
    };
    assert_eq!(draw(7, 5), draw(7, 5));

    let firsts: Vec<i64> = (0..DRAWS).flat_map(|seed| draw(1, seed)).collect();
    let odds: Vec<f64> = reference.logits(&PROMPT).iter().map(|logit| (logit / 2.0).exp()).collect();
    for (id, odd) in (0..).zip(&odds) {
        let share = firsts.iter().filter(|&&first| first == id).count() as f64 / DRAWS as f64;
        assert!((share - odd / odds.iter().sum::<f64>()).abs() < 0.05, "token {id}: {share}");
    }
}

#[test]
fn a_prompt_that_cannot_be_continued_is_refused() {
    let model = Reference::new(2, 10, 7).load("prompts", "");
    let greedy = Sampling::default();
    assert_refused(model.generate(&[], 1, greedy), &["empty"]);
    assert_refused(model.generate(&[1; 10], 1, greedy), &["10 tokens", "at most 9"]);
    assert_refused(model.generate(&PROMPT, 8, greedy), &["room for 7", "not 8"]);
    assert_refused(model.generate(&[11], 1, greedy), &["token 11"]);
    assert_refused(model.generate(&PROMPT, 1, Sampling { temperature: -1.0, seed: 0 }), &["temperature"]);
}

#[test]
fn bad_weights_are_named() {
    let (mut reference, folder) = (Reference::new(2, 10, 7), scratch("bad-weights"));
    let load = || Gpt2::load(&folder, Device::cpu());
    let mut config = reference.config();
    assert_refused(load(), &["config.json"]);

    reference.weights.draw("ln_f.bias", &[10])[0] = f32::NAN;
    reference.weights.save(&folder, "", &config);
    assert_refused(load(), &["model.safetensors", "`ln_f.bias`", "NaN"]);
    reference.weights.draw("ln_f.bias", &[10]).fill(f32::MAX);
    reference.weights.save(&folder, "", &config);
    assert_refused(load().unwrap().generate(&PROMPT, 1, Sampling::default()), &["not finite"]);

    let file = folder.join("model.safetensors");
    let whole = fs::read(&file).unwrap();
    fs::write(&file, &whole[..whole.len() - 1]).unwrap();
    assert_refused(load(), &["model.safetensors", "`wte.weight`", "truncated"]);

    reference.weights.draw("h.1.mlp.c_fc.weight", &[7, 10]);
    reference.weights.save(&folder, "", &config);
    assert_refused(
        load(),
        &["model.safetensors", "`h.1.mlp.c_fc.weight`", "expected [D=10, Ff=7], found [7, 10]"],
    );

    reference.weights.0.remove("h.0.ln_2.bias");
    reference.weights.save(&folder, "", &config);
    assert_refused(load(), &["model.safetensors", "`h.0.ln_2.bias`", "missing"]);

    config["n_layer"] = 1.into();
    reference.weights.save(&folder, "", &config);
    assert_refused(load(), &["model.safetensors", "`h.1`", "deeper than config.json"]);

    config["n_head"] = 3.into();
    reference.weights.save(&folder, "", &config);
    assert_refused(load(), &["config.json", "n_head", "divisor", "found 3"]);
    (config["n_head"], config["layer_norm_epsilon"]) = (2.into(), (-1).into());
    reference.weights.save(&folder, "", &config);
    assert_refused(load(), &["config.json", "layer_norm_epsilon", "positive", "found -1"]);
    config["model_type"] = "llama".into();
    reference.weights.save(&folder, "", &config);
    assert_refused(load(), &["model_type", "gpt2", "llama"]);
}
