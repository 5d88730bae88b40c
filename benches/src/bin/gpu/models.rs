//! The examples' own models. Each function returns a plain step, which a variant of its case can wrap.

use std::collections::BTreeSet;

use shapewise::prelude::*;
use shapewise_examples::gpt::{Corpus, Run, STORY, Settings};
use shapewise_pretrained::gpt2::{T, Vocab};

use crate::case::{Cases, Kind, Result, Step};
use crate::inputs::Inputs;
use crate::random_gpt2;

pub fn add(cases: &mut Cases) {
    let Settings { batch, context, width, heads, layers, .. } = Settings::default();
    let vocabulary = STORY.chars().collect::<BTreeSet<_>>().len();
    let default = [batch, context, width, heads, layers, vocabulary];
    let large = [64, 256, 384, 6, 6, vocabulary];
    for (label, sizes) in [("default", default), ("large", large)] {
        cases.add::<f32, _>(Kind::Training, "train_gpt", sizes, training).labelled(label);
        cases
            .add::<f32, _>(Kind::Training, "train_gpt", sizes, |inputs, sizes| {
                let (device, mut step) = (inputs.shared.device, training(inputs, sizes)?);
                Ok(Box::new(move || device.replay(&mut step)))
            })
            .labelled(&format!("{label},replayed"));
    }
    // A cache grows at each power of two, and these tokens pass none.
    let (prompt, tokens) = (160, if cases.small { 2 } else { 32 });
    let sizes = [768, 12, 12, 50_257, prompt, tokens];
    for (label, replayed) in [("small", false), ("small,replayed", true)] {
        let prepare = move |inputs: &mut Inputs, sizes| decoding(inputs, sizes, replayed);
        cases.add::<f32, _>(Kind::Decoding, "decode_gpt2", sizes, prepare).labelled(label).parts = tokens;
    }
}

/// One step of the `train_gpt` example, whose text decides the vocabulary.
fn training(inputs: &mut Inputs, [batch, context, width, heads, layers, _]: [usize; 6]) -> Result<Step> {
    // The run borrows its text, which is a few kilobytes, for as long as the step lives.
    let corpus = Box::leak(Box::new(Corpus::new(STORY, inputs.shared.device)?));
    // So long a run is still warming up when the timing ends, and cannot diverge at any size.
    let settings = Settings { steps: 1_000_000, batch, context, width, heads, layers, ..Settings::default() };
    let mut run = Run::start(corpus, settings)?;
    Ok(Box::new(move || run.step()))
}

/// Greedy decoding, with one read for each token. Every step starts from the same prompt, which is not timed.
fn decoding(inputs: &mut Inputs, sizes: [usize; 6], replayed: bool) -> Result<Step> {
    let [width, heads, layers, vocabulary, prompt, tokens] = sizes;
    let (shared, device) = (inputs.shared, inputs.shared.device);
    let config = random_gpt2::Config { width, heads, layers, vocabulary };
    let model =
        shared.gpt2.get_or_init(|| config.load(shared.device).map(Into::into).map_err(|why| why.to_string()));
    let model = model.clone()?;
    let mut primed = model.new_cache();
    let ids = randint(T::of(prompt), 0..vocabulary as i64, &mut seeded(1));
    let first = model.forward(&ids, &mut primed).argmax(Vocab).item();
    Ok(Box::new(move || {
        let (mut cache, mut id) = (primed.clone(), first);
        for _ in 0..tokens {
            let mut next = || model.forward(&tensor!([T; i64] = [id]), &mut cache).argmax(Vocab).item();
            id = if replayed { device.replay(next) } else { next() };
        }
        Ok(())
    }))
}
