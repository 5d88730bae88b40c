"""llama.cpp as a peer: it quantises the files, and is timed and asked as the example is."""

import ctypes
import math
import os
import statistics
import sys
import time
from pathlib import Path

import llama_cpp
import torch

from .example import RUN

PREFILL, DECODE = 512, 128


def quantize(source: Path, out: Path, kind: str) -> None:
    settings = llama_cpp.llama_model_quantize_default_params()
    settings.ftype = getattr(llama_cpp, f"LLAMA_FTYPE_MOSTLY_{kind}")
    if llama_cpp.llama_model_quantize(bytes(source), bytes(out), ctypes.byref(settings)):
        sys.exit(f"could not make {out}")


def load(file: Path, **options: bool) -> llama_cpp.Llama:
    threads = len(os.sched_getaffinity(0))
    return llama_cpp.Llama(str(file), n_ctx=1024, n_threads=threads, n_threads_batch=threads, verbose=False, **options)


def bench(file: Path) -> dict[str, float]:
    """As llama-bench's pp512 and tg128: the median of three runs, with the better of its two attention kernels."""

    def rate(model: llama_cpp.Llama, calls: list[list[int]]) -> float:
        times = []
        for _ in range(4):
            model.reset()
            start = time.perf_counter()
            for tokens in calls:
                model.eval(tokens)
            times.append(time.perf_counter() - start)
        return sum(map(len, calls)) / statistics.median(times[1:])

    models = [load(file), load(file, flash_attn=True)]
    return {
        "prefill": max(rate(model, [[100 + at for at in range(PREFILL)]]) for model in models),
        "decode": max(rate(model, [[100 + at] for at in range(DECODE)]) for model in models),
    }


def generate(file: Path, prompt: str, count: int) -> tuple[list[int], list[int]]:
    """The prompt's tokens, and the likeliest that follow."""
    model, new = load(file), list[int]()
    ids = model.tokenize(prompt.encode(), special=True)
    for token in model.generate(ids, temp=0, repeat_penalty=1):
        if len(new) == count or token == model.token_eos():
            break
        new.append(token)
    return ids, new


def perplexity(file: Path, text: str) -> float:
    model, surprises = load(file, logits_all=True), list[float]()
    ids = model.tokenize(text.encode(), special=True)
    for run in (ids[start : start + RUN] for start in range(0, len(ids) - 1, RUN)):
        model.reset()
        model.eval(run)
        logits = torch.from_numpy(model.scores[: len(run) - 1])
        surprises += torch.nn.functional.cross_entropy(logits, torch.tensor(run[1:]), reduction="none").tolist()
    return math.exp(statistics.mean(surprises))
