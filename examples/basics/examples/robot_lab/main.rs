//! A robot lab: from strides and views to a trained policy, and three classic bugs on the way.
//!
//! ```sh
//! cargo run --release --example robot_lab
//! ```

mod arm;
mod bugs;
mod cloning;
mod layouts;

use shapewise::prelude::*;
use shapewise_examples::{Result, cli};
use std::fs;
use std::io::{self, Write};
use std::num::NonZeroU64;
use std::path::PathBuf;
use std::process::ExitCode;

const USAGE: &str = "usage: robot_lab [OPTIONS]

  --steps N        the length of each training run [2000]
  --out DIR        for the plots and the losses [runs/robot_lab]
  --device DEVICE  cpu, cuda or cuda:N [cpu]";

/// What every part of the lab needs.
struct Lab<'a> {
    device: Device,
    steps: u64,
    folder: PathBuf,
    rng: Rng,
    out: &'a mut dyn Write,
}

impl Lab<'_> {
    fn heading(&mut self, title: &str) -> io::Result<()> {
        writeln!(self.out, "\n{title}\n{}", "-".repeat(title.len()))
    }

    fn run(&mut self) -> Result<()> {
        fs::create_dir_all(&self.folder)
            .map_err(|cause| format!("cannot create {}: {cause}", self.folder.display()))?;
        writeln!(self.out, "An arm with 6 joints, in 8 environments, for 50 steps, on {}.", self.device)?;
        let rollout = arm::simulate(arm::controller, self.device, &mut self.rng);
        layouts::strides(self, &rollout)?;
        layouts::views_and_copies(self, &rollout)?;
        layouts::bias(self, &rollout)?;
        layouts::any_rank(self, &rollout)?;
        let policy = cloning::clone_controller(self)?;
        bugs::missing_batch_axis(self, &policy, &rollout)?;
        bugs::outer_product(self, &rollout)?;
        bugs::kept_graphs(self, &rollout)
    }
}

fn run() -> Result<()> {
    use lexopt::prelude::*;
    let out = &mut io::stdout();
    let mut lab =
        Lab { device: Device::cpu(), steps: 2000, folder: "runs/robot_lab".into(), rng: seeded(0), out };
    let mut parser = lexopt::Parser::from_env();
    while let Some(argument) = parser.next()? {
        match argument {
            Long("steps") => lab.steps = cli::parse::<NonZeroU64>("--steps", parser.value()?)?.get(),
            Long("out") => lab.folder = parser.value()?.into(),
            Long("device") => lab.device = cli::parse("--device", parser.value()?)?,
            Long("help") | Short('h') => cli::help(USAGE),
            _ => return Err(format!("{}; see --help", argument.unexpected()).into()),
        }
    }
    lab.run()
}

fn main() -> ExitCode {
    cli::report(run())
}

#[test]
fn the_clone_balances_the_arm_and_only_kept_graphs_grow() {
    let temporary = tempfile::tempdir().unwrap();
    let folder = temporary.path().join("lab");
    let mut printed = Vec::new();
    let mut lab =
        Lab { device: Device::cpu(), steps: 300, folder: folder.clone(), rng: seeded(0), out: &mut printed };
    let (outcome, report) = audit(|| lab.run());
    outcome.unwrap();
    assert_eq!(report.findings(), []);
    let printed = String::from_utf8(printed).unwrap();
    let numbers = |start: &str| -> Vec<f64> {
        let line = printed.lines().find_map(|line| line.trim().strip_prefix(start)).expect(start);
        line.split_whitespace().filter_map(|word| word.parse().ok()).collect()
    };
    assert!(numbers("the clone")[0] < 0.1 && numbers("no torque")[0] > 1.0, "{printed}");
    assert!(numbers("kept in a Vec")[0] > 1.0 && numbers("kept in a Vec")[1] >= 300.0, "{printed}");
    assert_eq!(numbers("logged in Metrics"), [0.0, 0.0]);
    assert_eq!(printed.matches("error[").count(), 2);
    for plot in ["loss.svg", "memory.svg"] {
        assert!(fs::read_to_string(folder.join(plot)).unwrap().contains("<polyline"));
    }
}
