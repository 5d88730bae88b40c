//! Prints the name, axes, element type and statistics of each tensor in a file.

use std::error::Error;
use std::io::{self, Write};
use std::path::Path;
use std::process::ExitCode;

use shapewise::Entry;
use shapewise::prelude::*;
use shapewise_examples::cli;

axes! { N }

const USAGE: &str =
    "usage: inspect FILE (.npy, .npz, .safetensors, GGUF, a PyTorch checkpoint or a shard index)";

/// Elements per step, so that the `f64` copy of a large tensor stays small.
const STEP: usize = 1 << 20;

/// The statistics of the finite values seen so far.
struct Summary {
    count: f64,
    mean: f64,
    /// The sum of squared distances from the mean.
    spread: f64,
    min: f64,
    max: f64,
}

impl Summary {
    fn add(&mut self, x: &Tensor![N; f64]) {
        tensor! {
            let finite = x.is_finite();
            let count = finite.cast::<f64>().sum(N).item();
            let mean = finite.if_else(x, 0.0).sum(N).item() / count;
            let spread = finite.if_else(x - mean, 0.0).square().sum(N).item();
            let min = finite.if_else(x, f64::INFINITY).min(N).item();
            let max = finite.if_else(x, f64::NEG_INFINITY).max(N).item();
        }
        if count > 0.0 {
            let (shift, share) = (mean - self.mean, count / (self.count + count));
            self.spread += spread + self.count * share * shift * shift;
            self.mean += share * shift;
            self.count += count;
            (self.min, self.max) = (self.min.min(min), self.max.max(max));
        }
    }
}

fn summarise<E: Element>(tensor: AnyTensor) -> shapewise::Result<String> {
    let x: Tensor![N; E] = tensor.flatten(N)?;
    let len = x.len(N);
    let mut summary =
        Summary { count: 0.0, mean: 0.0, spread: 0.0, min: f64::INFINITY, max: f64::NEG_INFINITY };
    for start in (0..len).step_by(STEP) {
        summary.add(&x.slice(N, start..len.min(start + STEP)).cast::<f64>());
    }
    let Summary { count, mean, spread, min, max } = summary;
    let named = [("min", min), ("max", max), ("mean", mean), ("std", (spread / count).sqrt())];
    let line = named.map(|(name, value)| format!("{name} {}", number(value))).join("  ");
    Ok(match (len, len - count as usize) {
        (0, _) => "empty".into(),
        (_, 0) => line,
        (_, others) if others == len => "all NaN or infinite".into(),
        (_, others) => format!("{line}  ({others} NaN or infinite, left out)"),
    })
}

/// Five significant digits, or a whole number in full.
fn number(value: f64) -> String {
    let rounded = if value.fract() == 0.0 { value } else { format!("{value:.4e}").parse().unwrap_or(value) };
    if value == 0.0 || (1e-4..1e15).contains(&value.abs()) {
        rounded.to_string()
    } else {
        format!("{value:.4e}")
    }
}

fn statistics(archive: &Archive, entry: &Entry) -> shapewise::Result<String> {
    use shapewise::DType;
    let tensor = archive.get_any(entry.name())?;
    match tensor.element_type() {
        DType::F32 => summarise::<f32>(tensor),
        DType::F16 => summarise::<f16>(tensor),
        DType::BF16 => summarise::<bf16>(tensor),
        DType::U8 => summarise::<u8>(tensor),
        _ => summarise::<f64>(tensor.cast::<f64>()?),
    }
}

fn axes_of(entry: &Entry) -> String {
    let axis = |(i, size): (usize, &usize)| match entry.axis_names() {
        Some(names) => format!("{}={size}", names[i].escape_debug()),
        None => size.to_string(),
    };
    format!("[{}]", entry.sizes().iter().enumerate().map(axis).collect::<Vec<_>>().join(", "))
}

/// Returns whether every tensor loaded.
fn inspect(path: &Path) -> Result<bool, Box<dyn Error>> {
    let archive = Archive::open(path)?;
    let mut out = io::stdout().lock();
    let cells = |entry: &Entry| {
        let element = if entry.element_type().is_some() { entry.stored_type() } else { "-" };
        [entry.name().escape_debug().to_string(), axes_of(entry), element.to_owned()]
    };
    let rows: Vec<_> = archive.entries().map(cells).collect();
    let widths = [0, 1, 2].map(|i| rows.iter().map(|row| row[i].chars().count()).max().unwrap_or(0).min(80));
    let mut all_loaded = true;
    for (entry, row) in archive.entries().zip(rows) {
        let statistics = statistics(&archive, entry).unwrap_or_else(|error| {
            all_loaded = false;
            format!("refused: {error}")
        });
        row.iter().zip(widths).try_for_each(|(cell, width)| write!(out, "{cell:width$}  "))?;
        writeln!(out, "{statistics}")?;
    }
    if archive.entries().len() == 0 {
        writeln!(out, "no tensors")?;
    }
    for (key, value) in archive.metadata() {
        // A GGUF file's vocabulary takes megabytes.
        match value.char_indices().nth(100).filter(|_| key.starts_with("tokenizer.ggml.")) {
            Some((end, _)) => {
                writeln!(out, "metadata {key:?}: {:?}... ({} bytes)", &value[..end], value.len())?
            }
            None => writeln!(out, "metadata {key:?}: {value:?}")?,
        }
    }
    Ok(all_loaded)
}

fn main() -> ExitCode {
    let outcome = match &std::env::args_os().skip(1).collect::<Vec<_>>()[..] {
        [option] if option == "--help" || option == "-h" => cli::help(USAGE),
        [path] => inspect(path.as_ref()),
        _ => Err(USAGE.into()),
    };
    match outcome {
        Ok(true) => return ExitCode::SUCCESS,
        Ok(false) => {}
        Err(error) if error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe) => {}
        Err(error) => eprintln!("error: {error}"),
    }
    ExitCode::FAILURE
}
