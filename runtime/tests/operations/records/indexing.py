"""Indexing and writing."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from .record import ANY, BOOL, INT, NUMBER, Record


def written(x: Tensor, y: Tensor, write: Callable[[Tensor, Tensor], object]) -> Tensor:
    x = x.clone()
    write(x[:, 1], y)
    return x


RECORDS = [
    Record("take", ANY, "ab dc:b", lambda x, i: x[:, i], empty="ad"),
    Record("take/matched", ANY, "ab ac:b", lambda x, i: x.gather(1, i), empty="ac"),
    Record("scatter_add", NUMBER, "ab c:b ac", lambda x, i, v: x.index_add(1, i, v), empty="ac"),
    Record("nonzero", BOOL, "h", lambda x: x.nonzero()[:, 0]),
    Record("one_hot", INT, "ab:c", lambda i: F.one_hot(i, 4).double()),
    Record("assign", ANY, "ab a", lambda x, y: written(x, y, Tensor.copy_), empty="a"),
    Record("fill", ANY, "ab", lambda x: written(x, x, lambda view, _: view.fill_(1)), empty="a"),
    Record("mul/in_place", NUMBER, "ab b", torch.mul),
]
