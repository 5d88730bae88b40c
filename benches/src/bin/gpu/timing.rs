//! How a case is timed. `benches/gpu/timing.py` does the same for PyTorch.

use std::time::Instant;

use shapewise::prelude::*;

use crate::case::{Case, Kind, Result};
use crate::inputs::Shared;

/// The budget is shared among about this many rounds.
const ROUNDS: f64 = 7.0;
/// Few enough that the driver's queue never fills, which would make the host wait for the GPU.
const HOST_CALLS: usize = 200;
/// A step that overruns its budget still gets three rounds, unless they take longer than this many seconds.
const PATIENCE: f64 = 1.0;

/// The median, over rounds, of the seconds that one part of a step takes.
pub fn seconds(case: &Case, shared: &Shared) -> Result<f64> {
    let (device, host_only) = (shared.device, case.kind == Kind::Host);
    device.allow_tf32(case.element == "tf32");
    let mut step = case.prepare(shared)?;
    let mut round = |calls: usize| -> Result<f64> {
        let start = Instant::now();
        (0..calls).try_for_each(|_| step())?;
        let queued = start.elapsed();
        device.synchronize()?;
        Ok(if host_only { queued } else { start.elapsed() }.as_secs_f64() / calls as f64)
    };
    // The first call allocates memory and lets cuBLAS load its kernels. The second sizes the rounds.
    round(1)?;
    let estimate = round(1)?;
    if shared.small {
        return Ok(estimate / case.parts as f64);
    }
    let budget = if matches!(case.kind, Kind::Training | Kind::Decoding) { 0.7 } else { 0.06 };
    let calls = if host_only { HOST_CALLS } else { (budget / ROUNDS / estimate).ceil() as usize };
    let (start, mut times) = (Instant::now(), vec![]);
    while start.elapsed().as_secs_f64() < if times.len() < 3 { PATIENCE } else { budget } {
        times.push(round(calls)?);
    }
    times.sort_by(f64::total_cmp);
    Ok(times[times.len() / 2] / case.parts as f64)
}
