//! A tiny Llama with scaled rotary positions, against transformers and llama.cpp (`make_fixtures.py`).

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, from_value};
use shapewise::prelude::*;
use shapewise_pretrained::llm::{Llm, Source};

use crate::support::{assert_close, assert_refused, device, scratch};

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/pretrained/fixtures").join(name)
}

fn expected(field: &str) -> Value {
    serde_json::from_slice::<Value>(&fs::read(fixture("expected.json")).unwrap()).unwrap()[field].take()
}

fn prompt() -> String {
    from_value(expected("prompt")).unwrap()
}

fn load(path: &Path) -> shapewise_pretrained::Result<Llm> {
    Source::open(path)?.load(device())
}

fn encode(name: &str, text: &str) -> Vec<u32> {
    Source::open(&fixture(name)).unwrap().tokenizer.encode(text, false).unwrap()
}

/// The length of the difference is within a `share` of that of the expected values.
#[track_caller]
fn assert_near(found: &[f32], expected: &[f32], share: f32) {
    let error: f32 = found.iter().zip(expected).map(|(a, b)| (a - b).powi(2)).sum();
    let error = (error / expected.iter().map(|b| b * b).sum::<f32>()).sqrt();
    assert!(error < share && found.len() == expected.len(), "they differ by {error}");
}

/// A copy of the folder, with the text of one file changed.
fn edited(test: &str, file: &str, edit: impl Fn(String) -> String) -> PathBuf {
    let folder = scratch(test);
    for entry in fs::read_dir(fixture("tiny")).unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), folder.join(entry.file_name())).unwrap();
    }
    fs::write(folder.join(file), edit(fs::read_to_string(folder.join(file)).unwrap())).unwrap();
    folder
}

#[test]
fn a_folder_and_a_gguf_file_give_the_tokens_and_the_logits_of_transformers() {
    let logits: Vec<f64> = from_value(expected("logits")).unwrap();
    for name in ["tiny", "bf16.gguf"] {
        let llm = load(&fixture(name)).unwrap();
        let ids = encode(name, &prompt());
        assert_eq!((Value::from(&*ids), llm.model.packing()), (expected("ids"), Some(Packing::BF16)));
        let mut reader = llm.reader(4);
        assert_close(&reader.read(&ids).unwrap().to_vec(), &logits);

        reader.clear();
        let (last, others) = ids.split_last().unwrap();
        drop(reader.read(others).unwrap());
        let likeliest = (0..logits.len()).max_by(|&a, &b| logits[a].total_cmp(&logits[b])).unwrap();
        assert_eq!(
            reader.next(&[*last], nn::Sampler::new().top_k(1), &mut seeded(0)).unwrap() as usize,
            likeliest
        );

        let surprise = llm.reader(0).surprise(&ids).unwrap() / (ids.len() - 1) as f64;
        assert_close(&[surprise as f32], &[expected("loss").as_f64().unwrap()]);
        assert!(llm.ends.contains(&1) && llm.ends.contains(&5) == (name == "tiny"));
    }
}

#[test]
fn a_quantised_file_with_sentence_pieces_gives_the_tokens_and_nearly_the_logits_of_llama_cpp() {
    let llm = load(&fixture("q8_0.gguf")).unwrap();
    let ids = encode("q8_0.gguf", &prompt());
    assert_eq!(Value::from(&*ids), expected("piece_ids"));
    let logits: Vec<f32> = from_value(expected("piece_logits")).unwrap();
    assert_near(&llm.reader(0).read(&ids).unwrap().to_vec(), &logits, 0.05);
    assert_refused(Source::open(&fixture("q8_0.gguf")).unwrap().template, &["q8_0.gguf", "no chat template"]);
}

#[test]
fn a_long_prompt_is_read_as_its_tokens_are_one_by_one() {
    let mut llm = load(&edited("llm-long", "config.json", |text| text.replace("256", "300"))).unwrap();
    let ids = Vec::from_iter((0..300).map(|at| at * 7 % 288));
    // With weights of bf16, the first piece has its activations rounded.
    let rounded = llm.reader(0).read(&ids).unwrap().to_vec();
    llm.model.pack(Packing::F32).unwrap();
    let mut reader = llm.reader(0);
    let one_by_one = ids.chunks(1).map(|id| reader.read(id).unwrap()).last().unwrap().to_vec();
    assert_near(&llm.reader(0).read(&ids).unwrap().to_vec(), &one_by_one, 1e-4);
    assert_near(&rounded, &one_by_one, 0.05);
    assert_refused(reader.read(&[0]), &["301 tokens", "at most 300"]);
    assert_refused(llm.reader(0).read(&[288]), &["token 288"]);
    assert_refused(llm.reader(0).read(&[]), &["empty"]);
}

#[test]
fn text_streams_in_whole_characters() {
    for name in ["tiny", "bf16.gguf", "q8_0.gguf"] {
        let llm = load(&fixture(name)).unwrap();
        let [start, all] = ["the", "the cat 🦀 naïve"].map(|text| encode(name, text));
        let mut decoder = llm.decoder.after(&start);
        let parts = Vec::from_iter(all[start.len()..].iter().filter_map(|&id| decoder.step(&[id]).unwrap()));
        assert_eq!(parts.concat(), " cat 🦀 naïve", "{name}");
    }
}

#[test]
fn a_chat_is_laid_out_as_transformers_lays_it_out() {
    let on_windows = edited("llm-windows", "chat_template.jinja", |text| {
        format!("\u{feff}{}", text.replace('\n', "\r\n"))
    });
    for path in [fixture("tiny"), fixture("bf16.gguf"), on_windows] {
        let source = Source::open(&path).unwrap();
        let template = source.template.as_ref().unwrap();
        let text = template.lay_out(Some("Be brief."), " the cat? ").unwrap();
        assert_eq!(text, expected("chat"));
        assert_eq!(source.tokenizer.encode(&text, true).unwrap().iter().filter(|&&id| id == 0).count(), 1);
        assert_refused(template.lay_out(None, "!stop"), &["chat template", "no commands"]);
    }
}

#[test]
fn a_model_that_does_not_fit_its_config_is_refused() {
    for (field, value, words) in [
        ("num_hidden_layers", 1, "only in the file: `model.layers.1."),
        ("num_hidden_layers", 3, "missing from the file: `model.layers.2."),
        ("num_hidden_layers", 2_000_000_000, "too few weights"),
        ("hidden_size", 2_000_000_000, "too few weights"),
        ("vocab_size", 2_000_000_000, "`Vocab` is 288"),
        ("intermediate_size", 0, "`intermediate_size`"),
    ] {
        let folder = edited("llm-misfit", "config.json", |text| {
            let mut config: Value = serde_json::from_str(&text).unwrap();
            config[field] = value.into();
            config.to_string()
        });
        assert_refused(load(&folder), &[words]);
    }
}

#[test]
fn a_gguf_file_that_cannot_be_run_is_refused_by_name() {
    let (whole, path) = (fs::read(fixture("bf16.gguf")).unwrap(), scratch("llm-gguf").join("model.gguf"));
    for (old, new, words) in [
        ("\0llama\x11", "\0gemma\x11", "\"gemma\""),
        ("llama-bpe", "falcon-h1", "\"falcon-h1\""),
        ("\0gpt2", "\0bert", "bert"),
        ("llama.embedding_length", "llama.embedding_width_", "`llama.embedding_length`"),
        ("ggml.merges", "ggml.merged", "`tokenizer.ggml.merges`"),
        ("blk.1.ffn_up", "blk.1.ffn_on", "missing from the file: `blk.1.ffn_up.weight`"),
    ] {
        let (mut file, at) =
            (whole.clone(), whole.windows(old.len()).position(|bytes| bytes == old.as_bytes()));
        file[at.expect(old)..][..old.len()].copy_from_slice(new.as_bytes());
        fs::write(&path, file).unwrap();
        assert_refused(load(&path), &["model.gguf", words]);
    }
    assert_refused(load(&fixture("tiny/model.safetensors")), &["no GGUF file", "folder"]);
}
