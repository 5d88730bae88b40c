"""How a case is timed: the method of `benches/src/bin/gpu/timing.rs`, which gives the reasons."""

import math
import statistics
import time
from collections.abc import Callable

import torch

from .rows import Row

ROUNDS = 7
HOST_CALLS = 200
PATIENCE = 1.0


def seconds(row: Row, step: Callable[[], object], small: bool) -> float:
    """The median, over rounds, of the seconds that one part of a step takes."""
    host_only = row.kind == "host"

    def one_round(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            step()
        queued = time.perf_counter()
        if not small:
            torch.cuda.synchronize()
        return ((queued if host_only else time.perf_counter()) - start) / calls

    one_round(1)
    estimate = one_round(1)
    if small:
        return estimate / row.parts
    budget = 0.7 if row.kind in ("training", "decoding") else 0.06
    calls = HOST_CALLS if host_only else math.ceil(budget / ROUNDS / estimate)
    start = time.perf_counter()
    times: list[float] = []
    while time.perf_counter() - start < (PATIENCE if len(times) < 3 else budget):
        times.append(one_round(calls))
    return statistics.median(times) / row.parts
