"""The form of a record, and what several families share."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

FLOAT = (torch.float64,)
NUMBER = (*FLOAT, torch.int64)
ANY = (*NUMBER, torch.uint8, torch.bool)
BOOL = (torch.bool,)
INT = (torch.int64,)


@dataclass
class Record:
    """An operation. Each input is its axes, a letter each, then perhaps `:` and a domain."""

    name: str
    dtypes: tuple[torch.dtype, ...]
    inputs: str
    reference: Callable[..., Tensor]
    # The axes that may be empty; by default, all of the first input's.
    empty: str | None = None
    # Cases that do not apply, as when they would make a matrix singular.
    skip: str = ""


def unary(name: str, f: Callable[..., Tensor], dtypes: tuple[torch.dtype, ...] = FLOAT, domain: str = "") -> Record:
    return Record(name, dtypes, f"ab:{domain}", f)


def causal(queries: int, keys: int) -> Tensor:
    return torch.ones(queries, keys, dtype=torch.bool).tril(keys - queries)
