"""The programs that take turns on a workload."""

import io
import os
import subprocess
import threading
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import onnxruntime
import torch
from numpy.typing import NDArray

from . import networks, pytorch
from .process import Process, cargo_build
from .workloads import Workload

BENCHES = Path(__file__).resolve().parent.parent
OUTPUT = BENCHES.parent / "target" / "benches"
PLACES = {"shapewise": (BENCHES.parent, "shapewise-benches"), "candle": (BENCHES / "candle", "candle-peer")}
"""The workspace and the program of each peer that is written in Rust."""


@dataclass
class Case:
    """A workload with its data, which is also in `file`."""

    workload: Workload
    inputs: dict[str, torch.Tensor]
    file: Path
    folder: str


class Peer(Protocol):
    def prepare(self, case: Case) -> NDArray[np.float32]:
        """Gets ready to time the case, and returns the result of its third call."""

    def time(self, seconds: float) -> list[float]:
        """The time of each call, over about this long."""

    def close(self) -> None: ...


class InProcess:
    """A peer that runs in this interpreter."""

    call: Callable[[], Any]

    def third_result(self) -> NDArray[np.float32]:
        self.call()
        self.call()
        return np.asarray(self.call()).ravel()

    def time(self, seconds: float) -> list[float]:
        call, clock, samples = self.call, time.perf_counter, []
        end = clock() + seconds
        while (start := clock()) < end:
            call()
            samples.append(clock() - start)
        return samples

    def close(self) -> None:
        del self.call


class PyTorch(InProcess):
    def __init__(self, compiled: bool) -> None:
        self.compiled = compiled

    def prepare(self, case: Case) -> NDArray[np.float32]:
        self.call = pytorch.prepare(case.workload, case.inputs, case.folder, self.compiled)
        return self.third_result()


class OnnxRuntime(InProcess):
    """Runs PyTorch's export of the network, for the case's own sizes, with all graph optimisations."""

    def __init__(self, threads: int) -> None:
        self.options = onnxruntime.SessionOptions()
        self.options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
        self.options.intra_op_num_threads = threads

    def prepare(self, case: Case) -> NDArray[np.float32]:
        (network, arguments), file = networks.load(case.workload.kind, case.inputs), io.BytesIO()
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(network, tuple(arguments.values()), file, input_names=list(arguments), dynamo=False)
        session = onnxruntime.InferenceSession(file.getvalue(), self.options, ["CPUExecutionProvider"])
        feed = {name: x.numpy() for name, x in arguments.items()}
        self.call = lambda: session.run(None, feed)[0]
        return self.third_result()


class Worker(Process):
    """A program that speaks the protocol in `src/protocol.rs`. Each workload has a process of its own."""

    def __init__(self, program: Path, threads: int) -> None:
        counts = dict.fromkeys(["RAYON_NUM_THREADS", "OMP_NUM_THREADS", "CANDLE_NUM_THREADS"], str(threads))
        super().__init__(program, **counts)
        self.peak_bytes = 0

    def watch_memory(self, done: threading.Event) -> None:
        """Keeps the most resident memory seen, mapped files aside. Only Linux tells."""
        status = Path(f"/proc/{self.process.pid}/status")
        while not done.wait(0.002) and status.exists():
            for line in status.read_text().splitlines():
                if line.startswith("RssAnon:"):
                    self.peak_bytes = max(self.peak_bytes, 1024 * int(line.split()[1]))

    def prepare(self, case: Case) -> NDArray[np.float32]:
        output, done = case.file.with_suffix(".result"), threading.Event()
        threading.Thread(target=self.watch_memory, args=[done], daemon=True).start()
        self.ask("prepare", case.workload.kind, case.file, case.folder, output)
        done.set()
        return np.fromfile(output, np.float32)

    def time(self, seconds: float) -> list[float]:
        return [float(sample) for sample in self.ask("time", seconds).split()]

    def close(self) -> None:
        self.process.communicate()


def build_with_cargo(name: str, profile: str) -> Path:
    workspace, program = PLACES[name]
    return cargo_build(workspace, f"--profile={profile}", f"--package={program}", f"--bin={program}")


def already_built(name: str, profile: str) -> Path:
    """Where cargo leaves the peer of this name."""
    workspace, program = PLACES[name]
    path = Path(os.environ.get("CARGO_TARGET_DIR", workspace / "target"), profile.replace("dev", "debug"), program)
    if not path.exists():
        raise SystemExit(f"{path} is not built; run once without --no-build")
    return path


def build_limits() -> Path:
    program = OUTPUT / "limits"
    flags = ["-O3", "-march=native", "-ffp-contract=fast", "-fopenmp"]
    subprocess.run([os.environ.get("CC", "cc"), *flags, BENCHES / "limits.c", "-o", program], check=True)
    return program
