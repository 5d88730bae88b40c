"""The two sides of a row."""

import time
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from compare.process import cargo_build
from torch import Tensor

from .operations import ROOT

Job = Callable[[], Sequence[Tensor]]


def build(program: str, profile: str, chains: Path | None) -> Path:
    """A program that speaks the protocol in `src/serve.rs`."""
    options = ["-p", "shapewise-sweep", f"--bin={program}", f"--profile={profile}"]
    if profile != "dev" and not chains:
        options.append("--features=faer")
    return cargo_build(ROOT, *options, *(["--features=chains"] if chains else []), SHAPEWISE_CHAINS=str(chains))


def median_time(job: Job, seconds: float) -> float:
    """Over about this long. A slow job gets up to eight times that, to make four calls."""
    clock, times = time.perf_counter, list[float]()
    begin = clock()
    while (start := clock()) - begin < seconds * (8 if len(times) < 4 else 1) or not times:
        job()
        times.append(clock() - start)
    return sorted(times)[(len(times) - 1) // 2]


def peak_bytes(job: Job) -> int:
    """The most that PyTorch's own allocator holds at once for a call. Its libraries' scratch memory is not counted."""
    with torch.autograd.profiler.profile(profile_memory=True, use_kineto=True) as profile:
        job()
    events = [event for event in profile.kineto_results.events() if event.name() == "[memory]"]
    held = peak = 0
    for event in sorted(events, key=lambda event: event.start_ns()):
        held += event.nbytes()
        peak = max(peak, held)
    return peak
