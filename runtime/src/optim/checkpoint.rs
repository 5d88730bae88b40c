//! Saving and resuming a whole run. The training reference page describes the format.

use super::Optimizer;
use super::conditional_step::Count;
use super::rule::History;
use super::spread::runs_of;
use super::stepper::{Progress, Stepper, Tracked};
use crate::autograd::{Raw, wide};
use crate::files::excerpt;
use crate::fuse::Expr;
use crate::nn::storage::{self, LoadOptions};
use crate::nn::walk::{self, Slot};
use crate::nn::{Module, Parameter};
use crate::ops::shard::stored::Runs;
use crate::{Archive, ArchiveWriter, Error, ErrorKind, Result, Rng};
use shapewise_kernels::{self as kernels, Array, Scalar};
use std::collections::BTreeSet;
use std::fmt::Display;

const VERSION: &str = "1";

/// Collects all that a run needs in order to go on: the model, its optimisers' state and the generator.
///
/// Add metadata or tensors of your own to the result, then save it. Settings, such as the schedule and what is frozen,
/// are code, and are not saved. Until the result is dropped, it shares the model's memory. In a job of several
/// processes, all of them make the checkpoint and save it, and one file is written.
///
/// ```
/// # use shapewise::prelude::*;
/// # axes! { In = 2, Out = 3 }
/// # let path = std::env::temp_dir().join(format!("shapewise-resume-{}.safetensors", std::process::id()));
/// let start = || (nn::Linear::new(In, Out, &mut seeded(0)), optim::Adam::new(0.01), seeded(1));
///
/// let (mut model, mut optimizer, mut rng) = start();
/// let grads = model.forward(&randn(In, &mut rng)).sum(Out).backward();
/// optimizer.step(&mut model, &grads);
/// optim::checkpoint(&model, [&optimizer], &rng)?.set_metadata("epoch", "1").save(&path)?;
///
/// let (mut model, mut optimizer, mut rng) = start();
/// let file = Archive::open(&path)?;
/// optim::resume(&file, &mut model, [&mut optimizer], &mut rng)?;
/// assert_eq!((optimizer.steps(), file.metadata()["epoch"].as_str()), (1, "1"));
/// # std::fs::remove_file(path)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// If an optimiser has updated a parameter that still exists, but is not in `model`: its state would be lost. A GPU
/// is waited for, so a failure that it has yet to report is an error too.
pub fn checkpoint<const N: usize>(
    model: &dyn Module,
    optimizers: [&dyn Optimizer; N],
    rng: &Rng,
) -> Result<ArchiveWriter> {
    collect(model, &optimizers.map(|optimizer| optimizer.stepper()), rng)
}

/// Puts a model, its optimisers and the generator back as they were at a [`checkpoint`], so that the run goes on as if
/// it had never stopped. Tensors go to the device where the model is now.
///
/// # Errors
///
/// If the file is no checkpoint, is of a later version, or is of another model or other optimisers. The message lists
/// every tensor that does not fit, and nothing has changed.
pub fn resume<const N: usize>(
    file: &Archive,
    model: &mut dyn Module,
    optimizers: [&mut dyn Optimizer; N],
    rng: &mut Rng,
) -> Result<()> {
    restore(Reader(file), model, &mut optimizers.map(|optimizer| optimizer.stepper_mut()), rng)
}

fn internal(cause: kernels::Error) -> Error {
    match ErrorKind::of_kernel(&cause).unwrap_or(ErrorKind::Memory) {
        ErrorKind::Memory => {
            Error::new(ErrorKind::Memory, format!("cannot hold a checkpoint's tensors: {cause}"))
        }
        kind => Error::new(kind, cause.to_string()),
    }
}

/// The tensors that stand for one parameter's history in the file, the step count first.
fn history_slots(
    at: usize,
    stepper: &Stepper,
    parameter: &Parameter,
    history: History,
) -> Result<Vec<Slot<Raw>>> {
    let slot = |part, axes, runs: Option<Runs>, raw: Raw| Slot {
        name: history_key(at, parameter, part),
        axes,
        buffer: true,
        shown: raw.dtype(),
        form: walk::Form::Tensor,
        runs: runs.map(Box::new),
        raw,
    };
    let mut slots = vec![slot("step", &[], None, history.steps.to_raw().map_err(internal)?)];
    let Slot { axes, raw, .. } = &parameter.0;
    let runs = runs_of(raw, stepper.group);
    let dims = runs.map_or(raw.shape(), |runs| [runs.own().len()].into());
    for (name, buffer) in stepper.rule.buffer_names(raw.dtype()).into_iter().zip(history.buffers) {
        let Some(name) = name else { continue };
        let zeros = || {
            let zero = Array::full(&[], Scalar::Int(0), wide(raw.dtype()), raw.place())?;
            Expr::leaf(&zero.into()).broadcast(&dims, &[]).eval()
        };
        slots.push(slot(name, axes, runs, buffer.map_or_else(zeros, Ok).map_err(internal)?));
    }
    Ok(slots)
}

fn history_key(at: usize, parameter: &Parameter, part: &str) -> String {
    match parameter.name() {
        "" => format!("optimizer.{at}.{part}"),
        name => format!("optimizer.{at}.{name}.{part}"),
    }
}

fn collect(model: &dyn Module, steppers: &[&Stepper], rng: &Rng) -> Result<ArchiveWriter> {
    let (mut slots, parameters) = (walk::slots("model", model), model.parameters());
    for (at, stepper) in steppers.iter().enumerate() {
        let updated = stepper
            .progress
            .tracked
            .iter()
            .filter(|(_, it)| !it.history.steps.is(&Count::Known(0)) && it.parameter.is_alive());
        let mut left: BTreeSet<u64> = updated.map(|(&id, _)| id).collect();
        for parameter in &parameters {
            if let Some(id) = parameter.0.raw.identity().filter(|id| left.remove(id)) {
                slots.extend(history_slots(
                    at,
                    stepper,
                    parameter,
                    stepper.progress.tracked[&id].history.clone(),
                )?);
            }
        }
        if !left.is_empty() {
            let message = format!(
                "optimiser {at} has updated {} parameters that are not in this model, so their state would be lost; \
                 pass one module that holds them all",
                left.len()
            );
            return Err(Error::new(ErrorKind::Missing, message));
        }
    }
    let mut writer = storage::archive(slots).map_err(internal)?;
    writer.share();
    let [key, counter] = rng.state();
    writer.set_metadata("checkpoint.version", VERSION);
    writer.set_metadata("checkpoint.rng.key", key.to_string());
    writer.set_metadata("checkpoint.rng.counter", counter.to_string());
    writer.set_metadata("checkpoint.optimizers", kinds(steppers.iter().copied()));
    for (at, Stepper { progress, .. }) in steppers.iter().enumerate() {
        writer.set_metadata(format!("checkpoint.optimizer.{at}.steps"), progress.steps.to_string());
        if let skipped @ 1.. = progress.steps - progress.taken.read().map_err(internal)? {
            writer.set_metadata(format!("checkpoint.optimizer.{at}.skipped_steps"), skipped.to_string());
        }
        if let Some(rate) = progress.rate {
            writer.set_metadata(format!("checkpoint.optimizer.{at}.learning_rate"), rate.to_string());
        }
    }
    Ok(writer)
}

fn kinds<'a>(steppers: impl Iterator<Item = &'a Stepper>) -> String {
    steppers.map(|stepper| stepper.rule.name()).collect::<Vec<_>>().join(",")
}

#[derive(Clone, Copy)]
struct Reader<'a>(&'a Archive);

impl<'a> Reader<'a> {
    fn error(self, kind: ErrorKind, why: impl Display) -> Error {
        Error::new(kind, format!("cannot resume from {}: {why}", self.0.path().display()))
    }

    fn text(self, key: &str) -> Option<&'a str> {
        self.0.metadata().get(&format!("checkpoint.{key}")).map(String::as_str)
    }

    fn parse<T>(self, key: &str, parse: impl FnOnce(&str) -> Option<T>) -> Result<T> {
        let damaged =
            || self.error(ErrorKind::Format, format_args!("`checkpoint.{key}` is missing or damaged"));
        self.text(key).and_then(parse).ok_or_else(damaged)
    }

    fn check_header(self, wanted: &str) -> Result<()> {
        match self.text("version") {
            Some(VERSION) => {}
            Some(other) => {
                let other = excerpt(other);
                let why = format_args!("it has format version {other:?}, and this release reads {VERSION}");
                return Err(self.error(ErrorKind::Format, why));
            }
            None => {
                return Err(
                    self.error(ErrorKind::Format, "it is no checkpoint; `Module::load` reads plain weights")
                );
            }
        }
        let found = self.parse("optimizers", |text| Some(text.to_owned()))?;
        if found != wanted {
            let found = excerpt(&found).escape_debug().to_string();
            return Err(
                self.error(ErrorKind::Value, format_args!("its optimisers are [{found}], not [{wanted}]"))
            );
        }
        Ok(())
    }

    /// An optimiser's progress, with no parameters yet.
    fn progress(self, at: usize) -> Result<Progress> {
        let (steps, rate) = (format!("optimizer.{at}.steps"), format!("optimizer.{at}.learning_rate"));
        let valid = |text: &str| text.parse().ok().filter(|rate: &f64| rate.is_finite() && *rate >= 0.0);
        let steps = self.parse(&steps, |text| u64::try_from(text.parse::<i64>().ok()?).ok())?;
        let skipped = format!("optimizer.{at}.skipped_steps");
        let taken =
            self.text(&skipped).map(|_| self.parse(&skipped, |text| steps.checked_sub(text.parse().ok()?)));
        Ok(Progress {
            steps,
            taken: Count::Known(taken.unwrap_or(Ok(steps))?),
            rate: self.text(&rate).map(|_| self.parse(&rate, valid)).transpose()?,
            ..Progress::default()
        })
    }
}

fn restore(
    file: Reader<'_>,
    model: &mut dyn Module,
    steppers: &mut [&mut Stepper],
    rng: &mut Rng,
) -> Result<()> {
    file.check_header(&kinds(steppers.iter().map(|stepper| &**stepper)))?;
    let number = |key| file.parse(key, |text| text.parse().ok());
    let state = [number("rng.key")?, number("rng.counter")?];
    let mut progress: Vec<Progress> =
        (0..steppers.len()).map(|at| file.progress(at)).collect::<Result<_>>()?;

    // Everything is read into stand-ins, so that a failure leaves the run as it was.
    let (mut weights, parameters) = (walk::slots("model", model), model.parameters());
    let mut histories = Vec::new();
    for (at, stepper) in steppers.iter().enumerate() {
        for parameter in
            parameters.iter().filter(|parameter| file.0.contains(&history_key(at, parameter, "step")))
        {
            histories.push((at, parameter, history_slots(at, stepper, parameter, History::default())?));
        }
    }
    let all = weights.iter_mut().chain(histories.iter_mut().flat_map(|(.., slots)| slots));
    let mut all: Vec<_> = all.map(Slot::borrowed).collect();
    storage::load(&mut all, file.0, &LoadOptions::new(), &["model", "optimizer"])?;

    for (at, Parameter(Slot { raw, .. }), slots) in histories {
        let Ok(steps) = u64::try_from(slots[0].raw.array().to_vec::<i64>().map_err(internal)?[0]) else {
            return Err(file.error(ErrorKind::Format, format_args!("`{}` is negative", slots[0].name)));
        };
        let mut loaded = slots.into_iter().skip(1).map(|slot| slot.raw);
        let buffers =
            steppers[at].rule.buffer_names(raw.dtype()).map(|name| name.and_then(|_| loaded.next()));
        progress[at].tracked.extend(
            raw.identity().map(|id| (id, Tracked::new(raw, History { steps: Count::Known(steps), buffers }))),
        );
    }
    walk::commit(&mut walk::slots_mut("", model), weights.into_iter().map(|slot| Some(slot.raw)).collect());
    steppers.iter_mut().zip(progress).for_each(|(stepper, progress)| stepper.progress = progress);
    *rng = Rng::from_state(state);
    Ok(())
}
