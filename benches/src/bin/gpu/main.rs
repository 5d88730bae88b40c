//! Times operations and models on a GPU. `benches/gpu` runs the same rows in PyTorch, and compares them.
//!
//! ```text
//! gpu [--small] [--list] [FILTER ...]
//! ```
//!
//! A case runs if its name holds a filter, or its kind is one. `--small` shrinks every case, which only shows
//! that it runs. `--list` prints the rows without their results, and needs no GPU.
#![forbid(unsafe_code)]

mod attention;
mod case;
mod host;
mod inputs;
mod memory;
mod models;
mod products;
mod random_gpt2;
mod timing;

use std::panic::{self, AssertUnwindSafe};
use std::process::{Command, ExitCode};
use std::sync::Mutex;
use std::time::Instant;
use std::{env, thread};

use case::{Case, Cases, Result};
use inputs::Shared;
use shapewise::prelude::*;

#[derive(Default)]
struct Options {
    small: bool,
    list: bool,
    /// The case at which to go on, in a process that takes over from one whose device has failed.
    resume: Option<usize>,
    filters: Vec<String>,
}

impl Options {
    fn parse() -> Result<Self> {
        let mut options = Self::default();
        for word in env::args().skip(1) {
            match word.split_once('=').unwrap_or((&word, "")) {
                ("--small", "") => options.small = true,
                ("--list", "") => options.list = true,
                ("--resume", at) => options.resume = Some(at.parse()?),
                _ if word.starts_with('-') => return Err(format!("there is no option {word}").into()),
                _ => options.filters.push(word),
            }
        }
        Ok(options)
    }

    /// The models come first, since each compiles many kernels one after another.
    fn cases(&self) -> Result<Vec<Case>> {
        let mut cases = Cases::new(self.small);
        for family in [models::add, attention::add, memory::add, products::add, host::add] {
            family(&mut cases);
        }
        cases.matching(&self.filters)
    }
}

/// Turns a panic, which is how an operation fails, into an error.
fn attempt<R>(work: impl FnOnce() -> Result<R>) -> Result<R> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| {
        let owned = payload.downcast_ref::<String>().map(String::as_str);
        Err(owned.or(payload.downcast_ref::<&str>().copied()).unwrap_or("it panicked").into())
    })
}

/// Runs each case once, on every core, because a kernel is compiled by the thread that first uses it.
fn compile_kernels(cases: &[Case], shared: &Shared) {
    let (start, queue) = (Instant::now(), Mutex::new(cases.iter()));
    let next = || queue.lock().ok()?.next();
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                while let Some(case) = next() {
                    // A failure is reported when the case is timed, where no other case can have caused it.
                    let _ = attempt(|| case.prepare(shared)?());
                }
            });
        }
    });
    eprintln!("note: the first pass, which compiles, took {:.1} s", start.elapsed().as_secs_f64());
}

/// After a fault in a kernel, CUDA refuses every call until the process ends, so another runs the remaining cases.
fn resume_in_new_process(at: usize) -> Result<bool> {
    eprintln!("note: the device has failed, so a new process goes on");
    let mut command = Command::new(env::current_exe()?);
    Ok(command.args(env::args().skip(1)).arg(format!("--resume={at}")).status()?.success())
}

/// Says whether every case ran.
fn run() -> Result<bool> {
    let options = Options::parse()?;
    let cases = options.cases()?;
    if options.list {
        cases.iter().for_each(|case| println!("{case}\t"));
        return Ok(true);
    }
    let device = Device::cuda(0)?;
    let shared = Shared::new(device, options.small);
    if options.resume.is_none() {
        compile_kernels(&cases, &shared);
        if device.synchronize().is_err() {
            return resume_in_new_process(0);
        }
    }
    let mut all_ran = true;
    for (at, case) in cases.iter().enumerate().skip(options.resume.unwrap_or(0)) {
        match attempt(|| timing::seconds(case, &shared)) {
            Ok(seconds) => println!("{case}\t{seconds:e}"),
            Err(why) => {
                let why = why.to_string().split_whitespace().collect::<Vec<_>>().join(" ");
                println!("{case}\tfailed: {why}");
                eprintln!("{} failed: {why}", case.name);
                all_ran = false;
                if device.synchronize().is_err() {
                    return resume_in_new_process(at + 1).and(Ok(false));
                }
            }
        }
    }
    Ok(all_ran)
}

fn main() -> ExitCode {
    // `attempt` reports each panic once, with the name of its case.
    panic::set_hook(Box::new(|_| ()));
    match attempt(run).inspect_err(|why| eprintln!("error: {why}")) {
        Ok(true) => ExitCode::SUCCESS,
        _ => ExitCode::FAILURE,
    }
}
