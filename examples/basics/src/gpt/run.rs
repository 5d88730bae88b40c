//! Training, saving, resuming and sampling.

use super::{B, Config, Corpus, Gpt, Settings, T, Vocab, Wide};
use crate::Result;
use shapewise::DType;
use shapewise::prelude::*;
use shapewise::processes::{Inner, Outer};
use std::path::Path;

axes! { Entry }

const TRAINING: &str = "training";
const HELD_OUT: &str = "held out";

/// A model that is learning a text.
pub struct Run<'a> {
    /// The sizes and the plan.
    pub settings: Settings,
    /// The losses so far, in nats for each character.
    pub metrics: Metrics,
    /// The model.
    pub model: Gpt<Shard<Wide, Inner>>,
    corpus: &'a Corpus,
    optimizer: optim::AdamW,
    /// Only `f16` needs one.
    scaler: Option<optim::LossScaler>,
    rng: Rng,
}

impl<'a> Run<'a> {
    /// A run at step 0, on the corpus's device.
    pub fn start(corpus: &'a Corpus, settings: Settings) -> Result<Self> {
        let Settings { steps, context, width, heads, layers, dropout, rate, seed, .. } = settings;
        corpus.require(context + 1)?;
        if !width.is_multiple_of(heads) {
            return Err(format!("--width {width} does not divide into --heads {heads}").into());
        }
        let (vocabulary, mut rng) = (corpus.alphabet().len(), seeded(seed));
        let mut model = Gpt::sharded(Config { vocabulary, context, width, heads, layers, dropout }, &mut rng);
        model.move_to(&corpus.device());
        let schedule = optim::Schedule::cosine(rate, rate / 10.0, steps - steps / 20).warmup(steps / 20);
        let optimizer =
            optim::AdamW::new(schedule).betas(0.9, 0.99).weight_decay(0.1).decay_only(|it| it.rank() == 2);
        let optimizer = optimizer.shard_state(Outer);
        let scaler = (settings.precision.0 == DType::F16).then(optim::LossScaler::new);
        Ok(Self { settings, metrics: Metrics::new(), model, corpus, optimizer, scaler, rng })
    }

    /// How many steps were taken.
    pub fn steps(&self) -> u64 {
        self.optimizer.steps()
    }

    /// Learns from one batch. If its gradients overflow `f16`, no step is taken.
    pub fn step(&mut self) -> Result<()> {
        let ids = self.corpus.training_batch(self.settings.batch, self.settings.context + 1, &mut self.rng);
        let loss = autocast(self.settings.precision.0, || self.model.loss(&ids, Mode::train(&mut self.rng)));
        // Reading the loss waits for a GPU, so the backward pass is queued before it.
        let grads =
            self.scaler.as_mut().map_or_else(|| Some(loss.backward()), |scaler| scaler.backward(&loss));
        let loss = loss.item();
        if !loss.is_finite() {
            return Err(format!("the loss is {loss} at step {}; try a lower --rate", self.steps()).into());
        }
        let Some(mut grads) = grads else { return Ok(()) };
        self.metrics.set_step(self.steps());
        self.metrics.log_number(TRAINING, loss.into());
        let _norm = grads.clip_norm_on_device(1.0);
        self.optimizer.step(&mut self.model, &grads);
        Ok(())
    }

    /// The mean training loss of the last few steps.
    pub fn recent_loss(&self) -> f64 {
        self.metrics.mean_of_last(TRAINING, 10).unwrap_or(f64::NAN)
    }

    /// Measures and logs the loss on text that training never sees.
    pub fn evaluate(&mut self) -> f32 {
        let ids = self.corpus.held_out_batch(2 * self.settings.batch, self.settings.context + 1);
        let loss = no_grad(|| self.model.loss(&ids, Mode::eval()));
        self.metrics.set_step(self.steps());
        self.metrics.log(HELD_OUT, &loss);
        loss.item()
    }

    /// Saves all that [`resume`](Self::resume) needs, atomically.
    pub fn save(&self, path: &Path) -> Result<()> {
        let mut file = optim::checkpoint(&self.model, [&self.optimizer], &self.rng)?;
        file.set_metadata("text", self.corpus.fingerprint());
        for (name, text) in self.settings.texts() {
            file.set_metadata(name, text);
        }
        if let Some((scale, streak)) = self.scaler.as_ref().map(optim::LossScaler::state) {
            file.set_metadata("scale", scale.to_string()).set_metadata("streak", streak.to_string());
        }
        for name in [TRAINING, HELD_OUT] {
            let (steps, losses) = (self.metrics.steps(name), self.metrics.values(name));
            let (entries, steps) = (Entry::of(steps.len()), steps.iter().map(|&step| step as i64).collect());
            file.add(format!("{name}.steps"), &Tensor::from_vec(entries, steps)?);
            file.add(format!("{name}.losses"), &Tensor::from_slice(entries, losses)?);
        }
        Ok(file.save(path)?)
    }

    /// Goes on from a saved run, with its settings. `steps` gives the run another length.
    pub fn resume(corpus: &'a Corpus, path: &Path, steps: Option<u64>) -> Result<Self> {
        let (file, mut settings) = (Archive::open(path)?, Settings::default());
        let note =
            |key: &str| file.metadata().get(key).ok_or(format!("{} is no run of train_gpt", path.display()));
        if *note("text")? != corpus.fingerprint() {
            return Err(format!("{} was trained on another text", path.display()).into());
        }
        // A checkpoint that names no precision has the default.
        for name in Settings::NAMES.iter().filter(|&&name| name != "precision" || note(name).is_ok()) {
            settings.set(name, note(name)?)?;
        }
        let mut run = Self::start(corpus, Settings { steps: steps.unwrap_or(settings.steps), ..settings })?;
        optim::resume(&file, &mut run.model, [&mut run.optimizer], &mut run.rng)?;
        if let Some(scaler) = run.scaler.take() {
            let state = note("scale")?.parse().ok().zip(note("streak")?.parse().ok());
            let state = state.filter(|(scale, _)| optim::LossScaler::SCALES.contains(scale));
            run.scaler =
                Some(scaler.with_state(state.ok_or(format!("{} has a damaged scale", path.display()))?));
        }
        for name in [TRAINING, HELD_OUT] {
            let steps: Tensor![Entry; i64] = file.get(&format!("{name}.steps"))?;
            let losses: Tensor![Entry; f64] = file.get_sized(&format!("{name}.losses"), steps.axis(Entry))?;
            for (step, loss) in steps.iter().zip(losses.iter()) {
                run.metrics.set_step(step as u64);
                run.metrics.log_number(name, loss);
            }
        }
        Ok(run)
    }

    /// Continues a prompt of at least one id, for ever. At temperature 0 it takes the likeliest character.
    pub fn sample(&self, mut ids: Vec<i64>, temperature: f32) -> impl Iterator<Item = Result<char>> {
        let mut rng = seeded(self.settings.seed).fork();
        std::iter::repeat_with(move || {
            ids.drain(..ids.len().saturating_sub(self.settings.context));
            let seen = Tensor::from_slice((B::of(1), T::of(ids.len())), &ids)?.to(&self.corpus.device());
            let logits =
                no_grad(|| self.model.forward(&seen, Mode::eval())).select(B, 0).select(T, ids.len() - 1);
            let next = match temperature.is_normal() {
                true => {
                    tensor!((logits - logits.max(Vocab)) / temperature).categorical(Vocab, &mut rng).item()
                }
                false => logits.argmax(Vocab).item(),
            };
            ids.push(next);
            Ok(self.corpus.alphabet()[next as usize])
        })
    }
}
