"""Users' own operations."""

import itertools

import torch
from torch import Tensor

from .record import ANY, FLOAT, Record, unary


def echo(x: Tensor) -> Tensor:
    """Each element plus half the result before it, along the second axis."""
    totals = list(itertools.accumulate(x.unbind(1), lambda total, step: step + total / 2))
    return torch.stack(totals, 1) if totals else x + 0


RECORDS = [
    Record("with_gradient", FLOAT, "ab b", lambda x, y: x.sin() * y),
    unary("map_elements", lambda x: x**3),
    Record("zip_elements", FLOAT, "ab b", lambda x, y: x * y**3),
    Record("map_axis", FLOAT, "abd", echo),
    Record("map_axis_as", FLOAT, "ab", lambda x: torch.cat([x, -x])),
    Record("reduce_axis", FLOAT, "abd", lambda x: x.square().sum(1)),
    Record("zip_axis", FLOAT, "ab b", lambda x, y: x * y.flip(0)),
    Record("lift", ANY, "abd", lambda x: x.flip(1)),
]
