//! Trains a small transformer on the characters of a text, then lets it write. The model is in `src/gpt`.
//!
//! ```sh
//! cargo run --release --example train_gpt -- [TEXT_FILE]
//!
//! cargo build --release --features mpi --example train_gpt
//! mpirun -n 2 target/release/examples/train_gpt --shard batch
//! ```

use indicatif::ProgressDrawTarget;
use shapewise::prelude::*;
use shapewise::processes::{self, Group, World};
use shapewise_examples::gpt::{Corpus, Run, STORY, Settings, Sharding};
use shapewise_examples::plot::{self, Scale};
use shapewise_examples::{Result, cli, progress, text};
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::{env, fs};

const USAGE: &str = "usage: train_gpt [TEXT_FILE] [OPTIONS]

With no file, it learns a built-in story.

  --out DIR          for the checkpoint, the losses and their plot [runs/train_gpt/NAME_OF_THE_TEXT]
  --resume           go on from the checkpoint there; a finished run only writes
  --overwrite        start again, and replace the checkpoint there
  --stop-at N        pause at this step
  --save-every N     steps between checkpoints [50]
  --device DEVICE    cpu, cuda or cuda:N; with cuda, each process takes a GPU of its own [cpu]
  --shard WHAT       batch, heads or both: what the processes of mpirun share out; it needs the feature mpi
  --prompt TEXT      what to continue [the text's first character]
  --sample N         characters to write [300]
  --temperature X    0 takes the likeliest character [0.7]

A checkpoint keeps these. With --resume, only --steps can change.

  --steps N [400]    --batch N [16]     --context N [48]
  --width N [64]     --heads N [4]      --layers N [2]
  --dropout X [0.1]  --rate X [0.005]   --seed N [0]
  --precision TYPE   f32, bf16 or f16, for the products of training; the weights stay f32 [f32]";

#[derive(Default)]
struct Options {
    text: Option<PathBuf>,
    out: Option<PathBuf>,
    resume: bool,
    overwrite: bool,
    stop_at: u64,
    save_every: u64,
    device: Device,
    shard: Option<Sharding>,
    prompt: String,
    sample: usize,
    temperature: f32,
    settings: Settings,
    /// The settings that were given.
    given: Vec<String>,
}

fn options(arguments: impl IntoIterator<Item: Into<OsString>>) -> Result<Options> {
    use lexopt::prelude::*;
    let mut options =
        Options { stop_at: u64::MAX, save_every: 50, sample: 300, temperature: 0.7, ..Options::default() };
    let mut parser = lexopt::Parser::from_args(arguments);
    while let Some(argument) = parser.next()? {
        match argument {
            Value(path) if options.text.is_none() => options.text = Some(path.into()),
            Long("out") => options.out = Some(parser.value()?.into()),
            Long("resume") => options.resume = true,
            Long("overwrite") => options.overwrite = true,
            Long("stop-at") => options.stop_at = cli::parse("--stop-at", parser.value()?)?,
            Long("save-every") => options.save_every = cli::parse("--save-every", parser.value()?)?,
            Long("device") => {
                let name = parser.value()?;
                let own =
                    if name == "cuda" { format!("cuda:{}", processes::local_rank()).into() } else { name };
                options.device = cli::parse("--device", own)?;
            }
            Long("shard") => options.shard = Some(cli::parse("--shard", parser.value()?)?),
            Long("prompt") => options.prompt = parser.value()?.string()?,
            Long("sample") => options.sample = cli::parse("--sample", parser.value()?)?,
            Long("temperature") => options.temperature = cli::parse("--temperature", parser.value()?)?,
            Long(name) if Settings::NAMES.contains(&name) => {
                let name = name.to_owned();
                options.settings.set(&name, &parser.value()?.string()?)?;
                options.given.push(name);
            }
            Long("help") | Short('h') => cli::help(USAGE),
            _ => return Err(format!("{}; see --help", argument.unexpected()).into()),
        }
    }
    let fixed = options.given.iter().find(|name| options.resume && *name != "steps");
    match options {
        Options { resume: true, overwrite: true, .. } => {
            Err("--resume and --overwrite exclude each other".into())
        }
        Options { save_every: 0, .. } => Err("--save-every must be at least 1".into()),
        _ if !(0.0..f32::INFINITY).contains(&options.temperature) => {
            Err("--temperature must be at least 0".into())
        }
        _ => match fixed {
            Some(name) => Err(format!("--{name} cannot change with --resume").into()),
            None => Ok(options),
        },
    }
}

/// Whether this is the one process that prints, and writes the losses.
fn speaks() -> bool {
    World.rank() == 0
}

fn train_gpt(options: &Options, out: &mut impl Write) -> Result<()> {
    match (options.shard, World.size()) {
        (Some(sharding), _) => sharding.arrange()?,
        (None, 1) => {}
        (None, all) => {
            return Err(format!("{all} processes are running; pass --shard batch, heads or both").into());
        }
    }
    let text = match &options.text {
        Some(path) => text::read(path)?,
        None => STORY.to_owned(),
    };
    let name = options.text.as_deref().and_then(Path::file_stem).unwrap_or("story".as_ref());
    let folder = options.out.clone().unwrap_or_else(|| Path::new("runs/train_gpt").join(name));
    let (checkpoint, corpus) = (folder.join("checkpoint.safetensors"), Corpus::new(&text, options.device)?);
    let mut run = if options.resume {
        Run::resume(&corpus, &checkpoint, (!options.given.is_empty()).then_some(options.settings.steps))?
    } else if checkpoint.exists() && !options.overwrite {
        return Err(
            format!("{} exists; pass --resume, --overwrite or another --out", checkpoint.display()).into()
        );
    } else {
        Run::start(&corpus, options.settings)?
    };
    // A bad prompt should show before the training, and not after it.
    let prompt =
        if options.prompt.is_empty() { text.chars().take(1).collect() } else { options.prompt.clone() };
    let ids = corpus.encode(&prompt).map_err(|cause| format!("--prompt: {cause}"))?;

    let (parameters, letters) = (run.model.parameter_count(), corpus.alphabet().len());
    let (done, planned) = (run.steps(), run.settings.steps);
    let (has_steps, device) = (done < planned.min(options.stop_at), options.device);
    if speaks() {
        eprintln!(
            "{parameters} parameters on {device}, {letters} different characters, at step {done} of {planned}"
        );
    }
    if has_steps && speaks() {
        fs::create_dir_all(&folder)
            .map_err(|cause| format!("cannot create {}: {cause}", folder.display()))?;
    }
    if has_steps {
        train(&mut run, options, &checkpoint)?;
    }
    if has_steps && speaks() {
        run.metrics.save_csv(folder.join("losses.csv"))?;
        plot::save(
            &folder.join("losses.svg"),
            "Cross-entropy",
            "nats per character",
            Scale::Linear,
            &run.metrics,
        )?;
        eprintln!("saved checkpoint.safetensors, losses.csv and losses.svg in {}\n", folder.display());
    }

    // Every process samples, since each holds some of the heads.
    let out: &mut dyn Write = if speaks() { out } else { &mut io::sink() };
    write!(out, "{prompt}")?;
    for letter in run.sample(ids, options.temperature).take(options.sample) {
        write!(out, "{}", letter?)?;
        out.flush()?;
    }
    Ok(writeln!(out)?)
}

fn train(run: &mut Run, options: &Options, checkpoint: &Path) -> Result<()> {
    let (end, bar) =
        (run.settings.steps.min(options.stop_at), progress::bar(run.steps(), run.settings.steps));
    if !speaks() {
        bar.set_draw_target(ProgressDrawTarget::hidden());
    }
    while run.steps() < end {
        let before = run.steps();
        while run.steps() == before {
            options.device.replay(|| run.step())?;
        }
        let (step, loss) = (run.steps(), run.recent_loss());
        bar.set_message(format!("loss {loss:.3}"));
        bar.inc(1);
        if step.is_multiple_of(options.save_every) || step == end {
            let held_out = run.evaluate();
            run.save(checkpoint)?;
            if speaks() {
                bar.suspend(|| eprintln!("step {step:5}: loss {loss:.3}, held out {held_out:.3}"));
            }
        }
    }
    Ok(())
}

fn main() -> ExitCode {
    cli::report(options(env::args_os().skip(1)).and_then(|options| train_gpt(&options, &mut io::stdout())))
}

#[cfg(test)]
mod tests {
    use super::*;

    const SMALL: &str = "--steps 40 --batch 4 --context 8 --width 16 --heads 2 --layers 1 --rate 0.02";

    struct Folder(tempfile::TempDir);

    impl Folder {
        fn new() -> Self {
            Self(tempfile::tempdir().unwrap())
        }

        /// What the program writes to standard output.
        fn run(&self, arguments: &str) -> Result<String> {
            let fixed = ["--out", self.0.path().to_str().unwrap(), "--sample", "20", "--save-every", "10"];
            let mut written = Vec::new();
            train_gpt(&options(fixed.into_iter().chain(arguments.split_whitespace()))?, &mut written)?;
            Ok(String::from_utf8(written)?)
        }

        fn read(&self, name: &str) -> Vec<u8> {
            fs::read(self.0.path().join(name)).unwrap()
        }
    }

    #[test]
    fn it_learns_and_a_paused_run_ends_as_an_unbroken_one() {
        let (whole, paused) = (Folder::new(), Folder::new());
        let written = whole.run(SMALL).unwrap();
        paused.run(&format!("{SMALL} --stop-at 20")).unwrap();
        assert_eq!(paused.run("--resume").unwrap(), written);
        assert_eq!((whole.run("--resume").unwrap(), written.chars().count()), (written, 22));
        for file in ["checkpoint.safetensors", "losses.csv", "losses.svg"] {
            assert!(whole.read(file) == paused.read(file), "{file} differs");
        }
        let csv = String::from_utf8(whole.read("losses.csv")).unwrap();
        let loss =
            |start| csv.lines().find_map(|line| line.strip_prefix(start)).unwrap().parse::<f64>().unwrap();
        assert!(loss("held out,40,") < loss("training,0,") - 0.7, "{csv}");
    }

    #[test]
    fn a_run_that_the_last_release_paused_goes_on_as_it_did_there() {
        let saved = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../runtime/tests/files/release/fixtures");
        let folder = Folder::new();
        fs::copy(saved.join("train_gpt.safetensors"), folder.0.path().join("checkpoint.safetensors"))
            .unwrap();
        folder.run("--resume").unwrap();
        let losses = |csv: PathBuf| -> Vec<f64> {
            let text = fs::read_to_string(csv).unwrap();
            text.lines().skip(1).map(|line| line.rsplit(',').next().unwrap().parse().unwrap()).collect()
        };
        let (found, expected) =
            (losses(folder.0.path().join("losses.csv")), losses(saved.join("train_gpt.csv")));
        let near = found.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-4);
        assert!(near && found.len() == expected.len(), "{found:?}\nthe release: {expected:?}");
    }

    #[test]
    fn one_process_shards_nothing() {
        let (plain, sharded) = (Folder::new(), Folder::new());
        assert_eq!(sharded.run(&format!("{SMALL} --shard both")).unwrap(), plain.run(SMALL).unwrap());
        assert!(plain.read("checkpoint.safetensors") == sharded.read("checkpoint.safetensors"));
    }

    #[test]
    fn half_precision_learns_as_well_and_resumes() {
        let held_out = |folder: &Folder| {
            let csv = String::from_utf8(folder.read("losses.csv")).unwrap();
            csv.lines().find_map(|line| line.strip_prefix("held out,40,")).unwrap().parse::<f64>().unwrap()
        };
        let full = Folder::new();
        full.run(SMALL).unwrap();
        for precision in ["bf16", "f16"] {
            let (whole, paused) = (Folder::new(), Folder::new());
            whole.run(&format!("{SMALL} --precision {precision}")).unwrap();
            paused.run(&format!("{SMALL} --precision {precision} --stop-at 20")).unwrap();
            paused.run("--resume").unwrap();
            assert!(whole.read("checkpoint.safetensors") == paused.read("checkpoint.safetensors"));
            let gap = (held_out(&whole) / held_out(&full) - 1.0).abs();
            assert!(gap > 0.0 && gap < 0.02, "{precision}: {gap}");
        }
    }

    #[test]
    fn a_checkpoint_that_names_no_precision_is_one_of_f32() {
        let (old, new) = (Folder::new(), Folder::new());
        old.run(&format!("{SMALL} --stop-at 20")).unwrap();
        let mut bytes = old.read("checkpoint.safetensors");
        let key = bytes.windows(11).position(|window| window == b"\"precision\"").unwrap();
        bytes[key + 1] = b'_';
        fs::write(old.0.path().join("checkpoint.safetensors"), bytes).unwrap();
        assert_eq!(old.run("--resume").unwrap(), new.run(SMALL).unwrap());
    }

    #[test]
    fn a_text_is_the_same_however_it_was_saved() {
        let folder = Folder::new();
        let story = format!("café 🤖\n{STORY}");
        let run = |bytes: &[u8], arguments: &str| {
            fs::write(folder.0.path().join("text"), bytes).unwrap();
            let text = Some(folder.0.path().join("text"));
            let given = options(arguments.split_whitespace())?;
            let mut written = Vec::new();
            train_gpt(
                &Options { text, out: Some(folder.0.path().into()), sample: 5, ..given },
                &mut written,
            )?;
            Result::Ok(written)
        };
        let plain = run(story.as_bytes(), &format!("{SMALL} --steps 1")).unwrap();
        let windows = format!("\u{feff}{}", story.replace('\n', "\r\n"));
        let utf16 = |unit: fn(u16) -> [u8; 2]| windows.encode_utf16().flat_map(unit).collect::<Vec<_>>();
        let (little, big) = (utf16(u16::to_le_bytes), utf16(u16::to_be_bytes));
        for bytes in [windows.as_bytes(), story.replace('\n', "\r").as_bytes(), &little, &big] {
            assert_eq!(run(bytes, "--resume").unwrap(), plain);
        }
        // Latin-1, UTF-16 with no mark, and UTF-16 that is cut short.
        for (bytes, line) in [(&b"a\r\ncaf\xE9"[..], 2), (&little[2..], 1), (&little[..21], 2)] {
            let message = run(bytes, "--resume").unwrap_err().to_string();
            assert!(message.contains(&format!("line {line} is not UTF-8")), "{message}");
        }
    }

    #[test]
    fn mistakes_are_named_and_cost_no_checkpoint() {
        let folder = Folder::new();
        folder.run(&format!("{SMALL} --stop-at 1")).unwrap();
        let saved = folder.read("checkpoint.safetensors");
        for (arguments, words) in [
            ("", "exists; pass --resume"),
            ("--resume --width 8", "--width cannot change"),
            ("--resume Cargo.toml", "another text"),
            ("--resume --prompt é", "no 'é'"),
            ("--overwrite --context 5000", "needs 50010"),
            ("--overwrite --heads 5", "does not divide"),
            ("--precision f64", "f32, bf16 or f16"),
            ("--resume --precision bf16", "--precision cannot change"),
            ("--shard layers", "batch, heads or both"),
            ("--batch 0", "--batch 0"),
            ("absent.txt", "cannot read absent.txt"),
        ] {
            let message = folder.run(arguments).unwrap_err().to_string();
            assert!(message.contains(words), "{arguments}: {message}");
        }
        assert!(folder.read("checkpoint.safetensors") == saved);
    }
}
