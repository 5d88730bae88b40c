"""Times one workload: the peers take turns, so that a busy spell of the machine slows them all."""

import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from huggingface_hub import snapshot_download
from huggingface_hub.utils.tqdm import disable_progress_bars
from numpy.typing import NDArray
from safetensors.torch import save_file

from .peers import Case, OnnxRuntime, Peer, PyTorch, Worker
from .workloads import Workload

PEERS = ["shapewise", "eager", "compile", "onnx", "candle"]
TOLERANCE = 1e-3
"""How far results may differ from the first peer's, as a share of their largest element."""
PAUSE = 0.03
"""Seconds between turns, for the last peer's threads to stop spinning."""


@dataclass
class Timing:
    """Seconds per step."""

    median: float
    spread: float
    """Half the range between the quartiles, as a share of the median."""
    tail: float
    """The 99.9th percentile."""

    @staticmethod
    def of(samples: list[float], steps: int) -> "Timing":
        low, middle, high, tail = map(float, np.percentile(samples, [25, 50, 75, 99.9]) / steps)
        return Timing(middle, (high - low) / 2 / middle, tail)


@dataclass
class Row:
    workload: Workload
    timings: dict[str, Timing] = field(default_factory=dict)
    arithmetic_seconds: float = 0
    memory_seconds: float = 0
    bytes_moved: float = 0
    peak_bytes: int = 0
    """The shapewise process's most resident memory, mapped files aside."""


@dataclass
class Bench:
    peers: list[str]
    programs: dict[str, Path]
    threads: int
    rounds: int
    seconds: float
    scratch: Path

    def start(self, name: str) -> Peer:
        if name == "onnx":
            return OnnxRuntime(self.threads)
        return Worker(self.programs[name], self.threads) if name in self.programs else PyTorch(name == "compile")

    def measure(self, workload: Workload) -> Row:
        disable_progress_bars()
        files = ["config.json", "model.safetensors"]
        folder = snapshot_download(workload.model, allow_patterns=files) if workload.model else ""
        case = Case(workload, workload.inputs(), self.scratch / "input.safetensors", folder)
        save_file(case.inputs, case.file)
        peers = {name: self.start(name) for name in self.peers if name in ("shapewise", *workload.rivals)}
        if not peers:
            return Row(workload)
        written = agree(workload, {name: peer.prepare(case) for name, peer in peers.items()}).nbytes
        limits = Worker(self.programs["limits"], self.threads)
        limits.ask("prepare", workload.flops, workload.bytes_read(), written)

        samples: dict[str, list[float]] = {name: [] for name in peers}
        floors = []
        for _ in range(self.rounds):
            for name, peer in peers.items():
                time.sleep(PAUSE)
                # The first call of a turn finds the caches cold, and counts only if it is the only one.
                turn = peer.time(self.seconds)
                samples[name] += turn[1:] or turn
            if workload.has_limit:
                time.sleep(PAUSE)
                floors.append(limits.time(self.seconds / 2))

        row = Row(workload, {name: Timing.of(times, workload.steps) for name, times in samples.items()})
        if floors:
            # A limit is the best that the machine did, so the share of it is never flattered by a busy spell.
            row.arithmetic_seconds, row.memory_seconds = map(min, zip(*floors, strict=True))
            row.bytes_moved = workload.bytes_read() + written
        if isinstance(ours := peers.get("shapewise"), Worker):
            row.peak_bytes = ours.peak_bytes
        for peer in [*peers.values(), limits]:
            peer.close()
        return row


def agree(workload: Workload, results: dict[str, NDArray[np.float32]]) -> NDArray[np.float32]:
    """The first peer's result. It ends the run unless all the others match it."""
    (first, expected), *others = results.items()
    for name, found in others:
        if found.shape != expected.shape:
            raise SystemExit(f"{workload.name}: {name} gives {found.size} values, and {first} {expected.size}")
        error = np.abs(found - expected).max() / np.abs(expected).max()
        if not error <= TOLERANCE:
            raise SystemExit(f"{workload.name}: {name} differs from {first} by {error:.1e} of the largest value")
    return expected
