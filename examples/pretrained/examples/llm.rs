//! Runs a language model of the Llama family. The model itself is in `examples/basics/src/recipes/llama`.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use lexopt::prelude::*;
use shapewise::prelude::*;
use shapewise_examples::text;
use shapewise_pretrained::hub::Hub;
use shapewise_pretrained::llm::{self, Llm, Source};
use shapewise_pretrained::{Result, cli};

const USAGE: &str = "\
Usage: llm (--prompt TEXT | --bench | --perplexity FILE) [OPTIONS]

  --prompt TEXT       the text to continue
  --tokens N          the most tokens to add [default: 40, or with --chat 512]
  --chat              answer the prompt as a message, through the model's template
  --system TEXT       the system prompt of that chat
  --temperature X     draw each token at this temperature [default: 0, which takes the likeliest]
  --top-k N           draw from the N likeliest tokens
  --top-p X           draw from the fewest tokens that have this share of the probability
  --seed N            the seed of the draws [default: 0]
  --model MODEL       a GGUF file, a folder, or a name on Hugging Face [default: HuggingFaceTB/SmolLM2-135M-Instruct]
  --pack FORMAT       pack the weights anew, as in Q8_0, Q4_K or bf16; rows that its blocks do not fill stay as they are
  --device DEVICE     cpu, cuda or cuda:N [default: cpu]
  --bench             print the tokens per second of reading 512 tokens at once, and of 128 one by one
  --perplexity FILE   print the model's perplexity on a text, read in runs of 512 tokens
  --verbose           list token ids on standard error";

/// The lengths that llama.cpp's benchmark and its perplexity use.
const PREFILL: usize = 512;
const DECODE: usize = 128;

#[derive(Default)]
struct Options {
    prompt: String,
    tokens: Option<usize>,
    chat: bool,
    system: Option<String>,
    sampler: nn::Sampler,
    seed: u64,
    model: Option<PathBuf>,
    pack: Option<Packing>,
    device: Option<Device>,
    bench: bool,
    perplexity: Option<PathBuf>,
    verbose: bool,
}

fn parse_options() -> Result<Options> {
    let (mut options, mut parser) = (Options::default(), lexopt::Parser::from_env());
    let (mut temperature, mut top_k, mut top_p) = (None, None, None);
    while let Some(argument) = parser.next()? {
        match argument {
            Long("prompt") => options.prompt = parser.value()?.string()?,
            Long("tokens") => options.tokens = Some(cli::parse("--tokens", parser.value()?)?),
            Long("chat") => options.chat = true,
            Long("system") => options.system = Some(parser.value()?.string()?),
            Long("temperature") => temperature = Some(cli::parse("--temperature", parser.value()?)?),
            Long("top-k") => top_k = Some(cli::parse("--top-k", parser.value()?)?),
            Long("top-p") => top_p = Some(cli::parse("--top-p", parser.value()?)?),
            Long("seed") => options.seed = cli::parse("--seed", parser.value()?)?,
            Long("model") => options.model = Some(parser.value()?.into()),
            Long("pack") => options.pack = Some(cli::parse("--pack", parser.value()?)?),
            Long("device") => options.device = Some(cli::parse("--device", parser.value()?)?),
            Long("bench") => options.bench = true,
            Long("perplexity") => options.perplexity = Some(parser.value()?.into()),
            Long("verbose") => options.verbose = true,
            Long("help") | Short('h') => cli::help(USAGE),
            _ => return Err(format!("{}\n\n{USAGE}", argument.unexpected()).into()),
        }
    }
    // To limit the draws is to ask for some.
    let temperature: f64 = temperature.unwrap_or(if top_k.is_some() || top_p.is_some() { 1.0 } else { 0.0 });
    let (top_k, top_p) = (top_k.unwrap_or(usize::MAX), top_p.unwrap_or(1.0));
    let problems = [
        (
            options.prompt.is_empty() && !options.bench && options.perplexity.is_none(),
            "the prompt is empty or missing",
        ),
        (options.system.is_some() && !options.chat, "--system needs --chat"),
        (!(temperature.is_finite() && temperature >= 0.0), "--temperature must be 0 or a positive number"),
        (top_k == 0, "--top-k must be at least 1"),
        (!(0.0..=1.0).contains(&top_p), "--top-p must lie between 0 and 1"),
    ];
    if let Some((_, problem)) = problems.iter().find(|(holds, _)| *holds) {
        return Err(format!("{problem}\n\n{USAGE}").into());
    }
    Ok(Options { sampler: nn::Sampler::new().temperature(temperature).top_k(top_k).top_p(top_p), ..options })
}

fn run() -> Result<()> {
    let options = parse_options()?;
    let model = options.model.as_deref().unwrap_or(Path::new("HuggingFaceTB/SmolLM2-135M-Instruct"));
    let is_file = model.is_file() || model.extension().is_some_and(|it| it.eq_ignore_ascii_case("gguf"));
    let path = if is_file && !model.is_dir() {
        model.into()
    } else {
        llm::fetch(&Hub::from_env(), model, options.chat)?
    };
    let source = Source::open(&path)?;
    let load = |source: Source| -> Result<Llm> {
        let mut llm = source.load(options.device.unwrap_or(Device::cpu()))?;
        if let Some(packing) = options.pack {
            llm.model.pack_with(|_, [_, len]| len.is_multiple_of(packing.block_len()).then_some(packing))?;
        }
        Ok(llm)
    };
    if let Some(file) = &options.perplexity {
        let ids = source.tokenizer.encode(&text::read(file)?, false)?;
        return perplexity(&load(source)?, &ids);
    }
    if options.bench {
        return bench(&load(source)?);
    }
    let text = if options.chat {
        let template = source.template.as_ref().map_err(ToString::to_string)?;
        &template.lay_out(options.system.as_deref(), &options.prompt)?
    } else {
        &options.prompt
    };
    let prompt = source.tokenizer.encode(text, options.chat)?;
    generate(&load(source)?, &prompt, &options)
}

fn generate(llm: &Llm, prompt: &[u32], options: &Options) -> Result<()> {
    // The last token is never read, so it needs no position.
    let (len, context) = (prompt.len(), llm.config.context);
    let room = (context + 1).saturating_sub(len);
    let most = options.tokens.unwrap_or(if options.chat { 512 } else { 40 }.min(room));
    if most > room || room == 0 {
        let problem = format!(
            "the model reads at most {context} tokens, so a prompt of {len} leaves room for {room} more"
        );
        return Err(format!("{problem}, not {most}").into());
    }

    let (mut reader, rng) = (llm.reader(len + most.min(512)), &mut seeded(options.seed));
    let start = Instant::now();
    let mut next = reader.next(prompt, options.sampler, rng)?;
    let reading = start.elapsed();

    let mut out = io::stdout().lock();
    let mut show = |text: &str| out.write_all(text.as_bytes()).and_then(|()| out.flush());
    show(&options.prompt)?;
    show(if options.chat { "\n" } else { "" })?;
    let (mut decoder, mut generated) =
        (llm.decoder.after(if options.chat { &[] } else { prompt }), Vec::new());
    while generated.len() < most && !llm.ends.contains(&next) {
        show(&decoder.step(&[next])?.unwrap_or_default())?;
        generated.push(next);
        if generated.len() < most {
            next = reader.next(&[next], options.sampler, rng)?;
        }
    }
    let decoding = start.elapsed() - reading;

    // Standard output holds the text alone, so the line that it leaves open is closed here.
    if io::stderr().is_terminal() {
        eprintln!();
    }
    if options.verbose {
        eprintln!("prompt ids: {prompt:?}\nnew ids: {generated:?}");
    }
    eprint!("Read {len} tokens in {reading:.0?}, and wrote {}", generated.len());
    // The first token comes with the prompt, so the rate is that of the others.
    match generated.len() {
        0 | 1 => eprintln!("."),
        count => eprintln!(" at {:.1} tokens/s.", (count - 1) as f64 / decoding.as_secs_f64()),
    }
    Ok(())
}

/// Each figure is the median of three runs from an empty cache, after one that is not timed.
fn bench(llm: &Llm) -> Result<()> {
    let ids = Vec::from_iter((100..100 + PREFILL).map(|id| (id % llm.config.vocab.len()) as u32));
    let mut reader = llm.reader(PREFILL);
    for (name, count, at_once) in [("prefill", PREFILL, PREFILL), ("decode", DECODE, 1)] {
        let mut times = [0.0; 4];
        for time in &mut times {
            reader.clear();
            let start = Instant::now();
            for piece in ids[..count].chunks(at_once) {
                std::hint::black_box(reader.read(piece)?.to_vec());
            }
            *time = start.elapsed().as_secs_f64();
        }
        times[1..].sort_by(f64::total_cmp);
        writeln!(io::stdout(), "{name} {:.1}", count as f64 / times[2])?;
    }
    Ok(())
}

fn perplexity(llm: &Llm, ids: &[u32]) -> Result<()> {
    let run = PREFILL.min(llm.config.context);
    let (mut reader, mut total) = (llm.reader(run), 0.0);
    for ids in ids.chunks(run) {
        reader.clear();
        total += reader.surprise(ids)?;
    }
    // Nothing predicts the first token of a run.
    match ids.len() - ids.len().div_ceil(run) {
        0 => Err("the text for --perplexity needs at least two tokens".into()),
        count => Ok(writeln!(io::stdout(), "perplexity {:.4}", (total / count as f64).exp())?),
    }
}

fn main() -> ExitCode {
    cli::report(run())
}
