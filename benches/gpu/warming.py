"""Fills torch.compile's cache on disk from many processes, so that the one that times has little left to compile."""

import contextlib
import multiprocessing
import os
import sys
import time
from functools import partial

import torch

from .cases import prepare
from .rows import Row

# Each holds a CUDA context and one case's tensors, which is up to 4 GB.
MOST_PROCESSES = 14


def compile_case(row: Row, small: bool) -> Row:
    # A failure is reported when the case is timed.
    with contextlib.suppress(Exception):
        prepare(row, compiled=True, small=small)()
    torch.compiler.reset()
    torch.cuda.empty_cache()
    return row


def warm(rows: list[Row], small: bool, seconds: float) -> list[Row]:
    """The rows that were compiled in time, in the given order. Every process has ended when this returns."""
    # The processes already fill the cores, so none starts a pool of compilers of its own.
    os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    start = time.monotonic()
    ready: list[Row] = []
    processes = min(len(rows), os.cpu_count() or 1, MOST_PROCESSES)
    with (
        multiprocessing.get_context("spawn").Pool(processes) as pool,
        contextlib.suppress(multiprocessing.TimeoutError),
    ):
        results = pool.imap_unordered(partial(compile_case, small=small), rows)
        for _ in rows:
            ready.append(results.next(max(0, start + seconds - time.monotonic())))
    print(f"note: compiled {len(ready)} of {len(rows)} cases in {time.monotonic() - start:.0f} s", file=sys.stderr)
    return [row for row in rows if row in ready]
