//! Times the `train_gpt` example's step on however many processes run this, and prints what each holds and sends.
//!
//! `processes SHARDING STEPS NAME=VALUE..`, where the names are those of the example's settings. `benches/processes/run` calls it.

use shapewise::prelude::*;
use shapewise::processes::{self, Group, World};
use shapewise_examples::Result;
use shapewise_examples::gpt::{Corpus, Run, STORY, Settings, Sharding};
use std::time::Instant;

const WARM_UP: usize = 3;

/// The most memory that the process has had, in bytes.
fn peak() -> Result<usize> {
    let status = std::fs::read_to_string("/proc/self/status")?;
    let line =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")).ok_or("the peak is not reported")?;
    Ok(line.trim().trim_end_matches(" kB").parse::<usize>()? * 1024)
}

fn main() -> Result<()> {
    let arguments = Vec::from_iter(std::env::args().skip(1));
    let [sharding, steps, given @ ..] = &arguments[..] else {
        return Err("usage: processes SHARDING STEPS NAME=VALUE..".into());
    };
    let (steps, mut settings) = (steps.parse::<usize>()?.max(1), Settings::default());
    for (name, value) in given.iter().filter_map(|setting| setting.split_once('=')) {
        settings.set(name, value)?;
    }
    sharding.parse::<Sharding>()?.arrange()?;
    shapewise::set_threads(1);
    let (corpus, held) = (Corpus::new(STORY, Device::cpu())?, || Cpu.memory_in_use());
    let empty = held();
    let mut run = Run::start(&corpus, settings)?;
    let weights = held() - empty;
    (0..WARM_UP).try_for_each(|_| run.step())?;
    let (state, before, mut times) = (held() - empty - weights, processes::traffic(), Vec::new());
    for _ in 0..steps {
        let start = Instant::now();
        run.step()?;
        times.push(start.elapsed().as_secs_f64());
    }
    let after = processes::traffic();
    let [collectives, bytes] =
        [after.collectives - before.collectives, after.bytes - before.bytes].map(|all| all / steps as u64);
    times.sort_by(f64::total_cmp);
    if World.rank() == 0 {
        let (seconds, peak) = (times[steps / 2], peak()?);
        println!(
            "seconds={seconds} weights={weights} state={state} peak={peak} collectives={collectives} bytes={bytes}"
        );
    }
    Ok(())
}
