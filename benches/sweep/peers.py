"""The two sides of a row."""

import json
import os
import subprocess
import time
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from torch import Tensor

from .operations import ROOT

Job = Callable[[], Sequence[Tensor]]


def build(program: str, profile: str, chains: Path | None) -> Path:
    command = ["cargo", "build", "-p", "shapewise-sweep", f"--bin={program}", f"--profile={profile}"]
    command += ["--message-format=json-render-diagnostics", *(["--features=chains"] if chains else [])]
    settings = os.environ | {"SHAPEWISE_CHAINS": str(chains)}
    messages = subprocess.run(command, cwd=ROOT, env=settings, stdout=subprocess.PIPE, text=True, check=True).stdout
    return next(Path(path) for line in messages.splitlines() if (path := json.loads(line).get("executable")))


class Worker:
    """A process that speaks the protocol in `src/serve.rs`."""

    def __init__(self, program: Path, **settings: str) -> None:
        pipe = subprocess.PIPE
        self.process = subprocess.Popen([program], stdin=pipe, stdout=pipe, text=True, env=os.environ | settings)

    def ask(self, *request: object) -> str:
        assert self.process.stdin and self.process.stdout
        print(*request, sep="\t", file=self.process.stdin, flush=True)
        reply: str = self.process.stdout.readline()
        if not reply:
            raise SystemExit(f"shapewise ended on the request {request}")
        return reply.strip()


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
