"""Times one case of one operation, forward and backward. The two libraries take turns."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from compare.process import Process
from safetensors.torch import save_file
from torch import Tensor

from . import data
from .operations import Operation, Shapes
from .peers import Job, median_time, peak_bytes

PAUSE = 0.008
"""Seconds after PyTorch's turn, for its threads to stop spinning."""
REFUSALS = ("not implemented", "not support", "Unsupported", "float, double, cfloat", "other than float and double")
"""How PyTorch says that it lacks an operation for an element type."""
TOLERANCES = {"f16": 0.02, "bf16": 0.1}
"""How far results may differ, as a share of the largest element. For other types it is 0.001."""


@dataclass
class Row:
    name: str
    dtype: str
    case: str
    direction: str
    seconds: float
    peer_seconds: float
    bytes: int
    """The peak, with the inputs."""
    peer_bytes: int

    @property
    def speed_up(self) -> float:
        return self.peer_seconds / self.seconds

    @property
    def title(self) -> str:
        return f"{self.name} {self.dtype} {self.case} {self.direction}"


@dataclass
class Bench:
    timed: Process
    weighed: Process | None
    """A second process, whose pool is off, if memory is measured."""
    file: Path
    rounds: int
    seconds: float
    directions: list[str]
    any_layout: bool
    refused: list[str]
    """The rows that PyTorch cannot run."""
    differing: list[str]
    """The rows on whose results the two disagree."""

    def rows(self, operation: Operation, dtype: str, case: str, shapes: Shapes) -> Iterator[Row]:
        inputs = data.inputs(operation, shapes, data.DTYPES[dtype])
        layout = "reversed" if case.endswith("permuted") else "plain"
        stored = [data.reverse(x).contiguous() for x in inputs] if layout == "reversed" else inputs
        inputs = [data.reverse(x) for x in stored] if layout == "reversed" else inputs
        # PyTorch takes only `i64` indices.
        inputs = [
            x.long() if at > 0 and x.dtype == torch.int32 != inputs[0].dtype else x for at, x in enumerate(inputs)
        ]
        files = {str(at): x for at, x in enumerate(stored)}
        for direction in self.directions:
            row = Row(operation.name, dtype, case, direction, 0, 0, 0, 0)
            try:
                job = forward(operation, inputs) if direction == "forward" else backward(operation, inputs, files)
                if job is None:
                    continue
                expected = job()
            except RuntimeError as error:
                if not any(words in str(error) for words in REFUSALS):
                    raise
                self.refused.append(row.title)
                continue
            save_file(files, self.file)
            request = ["prepare", row.name, dtype, self.file, layout, direction]
            self.timed.ask(*request)
            samples = [list(map(float, part.split())) for part in self.timed.ask("sample").split(";")]
            if operation.is_comparable and not agree(samples, expected, dtype):
                # PyTorch computes some results in half precision throughout, so those in `f32` count too.
                wide = [x.float() if x.dtype.itemsize == 2 else x for x in inputs]
                again = forward(operation, wide) if direction == "forward" else backward(operation, wide, {})
                if not (again and agree(samples, [x.to(expected[0].dtype) for x in again()], dtype)):
                    self.differing.append(row.title)
            row_major = [bool(sample[0]) and not x.is_contiguous() for sample, x in zip(samples, expected, strict=True)]
            if any(row_major) and not self.any_layout:
                job = in_our_layout(job, row_major)
            self.time(row, job)
            if self.weighed:
                given = sum(x.nbytes for x in files.values())
                self.weighed.ask(*request)
                row.bytes, row.peer_bytes = given + int(self.weighed.ask("memory")), given + peak_bytes(job)
            yield row

    def time(self, row: Row, job: Job) -> None:
        """Each side's best turn counts, since a busy machine only ever slows one."""
        ours, theirs = list[float](), list[float]()
        seconds = self.seconds / 4 if row.case == "small" else self.seconds
        while len(ours) < self.rounds:
            time.sleep(0 if row.case == "small" else PAUSE)
            ours.append(float(self.timed.ask("time", seconds)))
            theirs.append(median_time(job, seconds))
            if theirs[-1] > max(0.1, 4 * ours[-1]):
                break
        row.seconds, row.peer_seconds = min(ours), min(theirs)


def forward(operation: Operation, inputs: list[Tensor]) -> Job:
    function = operation.function
    return lambda: (function(*inputs),)


def backward(operation: Operation, inputs: list[Tensor], files: dict[str, Tensor]) -> Job | None:
    """The operation and then the gradient of each float input, if it has any. The result's own joins `files`."""
    if not any(x.is_floating_point() for x in inputs) or not operation.is_comparable:
        return None
    function, inputs = operation.function, [x.detach().requires_grad_(x.is_floating_point()) for x in inputs]
    marked, result = [x for x in inputs if x.requires_grad], function(*inputs)
    if not result.requires_grad:
        return None
    upstream = files["upstream"] = data.values(tuple(result.shape), "", result.dtype, len(inputs))
    return lambda: torch.autograd.grad(function(*inputs), marked, upstream)


def in_our_layout(job: Job, row_major: list[bool]) -> Job:
    """PyTorch may leave a result permuted or repeated where ours is row-major. This asks it for the same result as ours."""
    return lambda: [x.contiguous() if wanted else x for x, wanted in zip(job(), row_major, strict=True)]


def agree(samples: list[list[float]], expected: Sequence[Tensor], dtype: str) -> bool:
    """Whether both do the same work. One element in twenty may differ, as at a tie; the tests check values closely."""
    for (_, *sample), result in zip(samples, expected, strict=True):
        wanted = result.detach().flatten()[:: result.numel() // 200 | 1].double()
        if len(sample) != len(wanted):
            return False
        limit = TOLERANCES.get(dtype, 1e-3) * float(wanted.nan_to_num(0, 0, 0).abs().max())
        close = torch.isclose(torch.tensor(sample, dtype=torch.float64), wanted, 0, limit, equal_nan=True)
        if close.double().mean() < 0.95:
            return False
    return True
