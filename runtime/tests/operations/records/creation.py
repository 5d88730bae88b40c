"""Constructors."""

from collections.abc import Callable

import torch
from torch import Tensor

from .record import ANY, BOOL, FLOAT, Record, causal


def made(name: str, f: Callable[[Tensor], Tensor], dtypes: tuple[torch.dtype, ...] = ANY) -> Record:
    """A constructor. Its input only supplies the sizes."""
    return Record(name, dtypes, "ab", lambda x: f(x.detach()), skip="repeated_last ties extremes")


RECORDS = [
    made("zeros", torch.zeros_like, FLOAT),
    made("ones", torch.ones_like, FLOAT),
    made("full", lambda x: torch.full_like(x, 2.5), FLOAT),
    made("arange", lambda x: torch.arange(x.numel()).reshape(x.shape).double(), FLOAT),
    made("eye", lambda x: torch.eye(*x.shape).double(), FLOAT),
    made("linspace", lambda x: torch.linspace(-1, 2, 3 * len(x)).double(), FLOAT),
    Record("hann_window", FLOAT, "h", lambda x: torch.hann_window(len(x)).double(), skip="repeated_last ties extremes"),
    made("causal_mask", lambda x: causal(*x.shape), BOOL),
    made("index", lambda x: torch.arange(x.shape[1])),
    made("zeros_like", torch.zeros_like),
    made("ones_like", torch.ones_like),
    made("full_like", lambda x: torch.full_like(x, 3)),
    made("new_zeros", lambda x: x.new_zeros(len(x))),
    made("new_ones", lambda x: x.new_ones(len(x))),
    made("new_eye", lambda x: torch.eye(*x.shape).to(x.dtype)),
    made("new_full", lambda x: x.new_full([len(x)], 3)),
]
