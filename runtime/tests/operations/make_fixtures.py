"""Writes fixtures.txt: what PyTorch gives for each record of the operation table.

Run it with PyTorch installed, after adding a record to `records/` and to `table/`:

    python runtime/tests/operations/make_fixtures.py

A line is `record kind case | in ARRAY | ... | out ARRAY | grad ARRAY | ...`, and an array is
`kind sizes values...`, in row-major order. There is one `grad` for each floating-point input:
the gradient of the result's elements, weighted as in `weights`.
"""

import math
import random
import warnings
from collections.abc import Iterator
from pathlib import Path

import torch
from records import RECORDS
from records.record import Record
from torch import Tensor

SIZES = {"a": 2, "b": 3, "c": 4, "d": 2, "h": 5, "w": 4, "k": 3, "l": 2, "o": 4, "n": 3, "u": 1}
KINDS = {torch.float64: "float", torch.int64: "int", torch.uint8: "byte", torch.bool: "bool"}

# Odd multiples of 1/32 below 3 are exact in every floating-point type, and clear of every kink.
SMOOTH = [n / 32 for n in range(-95, 96, 2)]
DOMAINS = {
    "": SMOOTH,
    "grid": [x for x in SMOOTH if abs(x) < 1.3],
    "positive": [x for x in SMOOTH if x > 0.25],
    "above_one": [x for x in SMOOTH if x > 1.25],
    # No element of SMOOTH is a multiple of one of these, so a remainder is smooth too.
    "divisor": [0.5, -0.75, 1.25, -1.5],
    "probability": [n / 8 for n in range(9)],
    "unit": [x for x in SMOOTH if abs(x) < 0.9],
}
TIES = [0.0, 1.0, 0.0, -1.0, 1.0, 2.5, 0.5, 1.0, -1.5, 0.0, 2.5, 2.0]
EXTREMES = [math.nan, 1.0, math.inf, -math.inf, 1000.0, -1000.0, 2.0, 0.0]


def sample(spec: str, dtype: torch.dtype, case: str, rng: random.Random) -> Tensor:
    axes, _, domain = spec.partition(":")
    shape = [0 if case == f"empty_{axis}" else SIZES[axis] for axis in axes]
    count = math.prod(shape)
    values: list[float]
    if domain == "mask" or (dtype == torch.bool and domain not in SIZES):
        dtype, values = torch.bool, [rng.random() < 0.6 for _ in range(count)]
        if case == "ties":
            values[: shape[-1]] = [False] * shape[-1]
    elif domain in SIZES:
        dtype, values = torch.int64, [rng.randrange(SIZES[domain]) for _ in range(count)]
    elif dtype == torch.int64:
        values = rng.choices([-7, -4, -3, -1, 1, 2, 3, 5], k=count)
    elif dtype == torch.uint8:
        values = rng.choices([0, 1, 3, 127, 128, 255], k=count)
    elif case in ("ties", "extremes"):
        pool = TIES if case == "ties" else EXTREMES
        values = pool[:count] if count <= 6 and len(shape) == 2 else rng.choices(pool, k=count)
    else:
        values = rng.sample(DOMAINS.get(domain, DOMAINS["unit"]), count)
    x = torch.tensor(values, dtype=dtype).reshape(shape)
    if domain in ("matrix", "definite"):
        x = x + x.mT if domain == "definite" else x
        x = x + 4 * torch.eye(shape[-1], dtype=dtype)
        # With the large entries off the diagonal, a solver has to pivot.
        x = x.roll(1, -2) if domain == "matrix" else x
    if domain in ("graded", "spectrum"):
        # The singular values, or the eigenvalues, lie well apart.
        eye, steps = torch.eye(shape[-2], shape[-1], dtype=dtype), torch.arange(shape[-1])
        x = x + eye * (2 * steps + 2) if domain == "graded" else x + x.mT + eye * (4 * steps - 6)
    if case == "repeated":
        x = x[:1].expand(shape)
    if case == "repeated_last":
        x = x[..., :1].expand(shape)
    return x.contiguous()


def weights(like: Tensor) -> Tensor:
    return ((torch.arange(like.numel(), dtype=torch.float64) * 3 % 7 - 2.5) / 2).reshape(like.shape)


def show(role: str, x: Tensor, digits: int = 11) -> str:
    sizes = "x".join(map(str, x.shape)) or "-"
    return " ".join([role, KINDS[x.dtype], sizes, *(f"{value:.{digits}g}" for value in x.flatten().tolist())])


def lines(record: Record) -> Iterator[str]:
    specs = record.inputs.split()
    emptied = dict.fromkeys(specs[0].partition(":")[0] if record.empty is None else record.empty)
    for dtype in record.dtypes:
        cases = ["plain", "repeated", *(f"empty_{axis}" for axis in emptied)]
        if dtype.is_floating_point:
            cases += ["repeated_last", "ties", "extremes"]
        for case in (case for case in cases if case not in record.skip.split()):
            rng = random.Random(f"{record.name} {case}")
            inputs = [sample(spec, dtype, case, rng) for spec in specs]
            marked = [x.requires_grad_() for x in inputs if x.is_floating_point() and case != "extremes"]
            out = record.reference(*inputs)
            parts = [f"{record.name} {KINDS[dtype]} {case}", *(show("in", x) for x in inputs), show("out", out)]
            if out.requires_grad:
                parts += [show("grad", grad) for grad in torch.autograd.grad(out, marked, weights(out))]
            yield " | ".join(parts)


def main() -> None:
    warnings.filterwarnings("ignore", ".*(degrees of freedom|window was not provided)")
    text = [f"# Made by make_fixtures.py with PyTorch {torch.__version__.partition('+')[0]}."]
    text += [line for record in RECORDS for line in lines(record)]
    Path(__file__).with_name("fixtures.txt").write_text("\n".join(text) + "\n")


if __name__ == "__main__":
    main()
