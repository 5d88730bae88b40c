"""Scatters, writes to chosen elements, repetitions and triangles."""

from collections.abc import Callable

import torch
from torch import Tensor

from .record import ANY, NUMBER, Record


def onto_rows(x: Tensor, ids: Tensor, y: Tensor, how: str) -> Tensor:
    return x.scatter_reduce(0, ids[:, None].expand_as(y), y, how, include_self=False)


def max_onto_rows(x: Tensor, ids: Tensor, y: Tensor) -> Tensor:
    """PyTorch shares a gradient with an element that is left out, if it equals the result. Here none does."""
    return onto_rows(x.index_fill(0, ids, -99), ids, y, "amax")


def extreme(candidates: Tensor, f: Callable[..., Tensor]) -> Tensor:
    """A NaN is the extreme, and takes the gradient."""
    wins = (candidates == f(candidates, 0)) | candidates.isnan()
    return candidates.where(wins, 0).sum(0) / wins.sum(0)


def each_max(x: Tensor, ids: Tensor, y: Tensor) -> Tensor:
    return torch.stack([extreme(y[ids == at], torch.amax) if at in ids else row for at, row in enumerate(x)])


def each_min(x: Tensor, ids: Tensor, y: Tensor) -> Tensor:
    met = (torch.cat([x[row, at, None], y[row, ids[row] == at]]) for row in range(len(x)) for at in range(x.shape[1]))
    return torch.stack([extreme(candidates, torch.amin) for candidates in met]).view_as(x)


def last_wins(x: Tensor, pick: Callable[[Tensor], Tensor], y: Tensor) -> Tensor:
    """PyTorch leaves open which of several writes stays, and gives each of them the gradient."""
    targets = pick(torch.arange(x.numel()).view_as(x)).flatten().tolist()
    last = {target: turn for turn, target in enumerate(targets)}
    return (
        x.flatten()
        .index_copy(0, torch.tensor(list(last), dtype=torch.int64), y.flatten()[list(last.values())])
        .view_as(x)
    )


def in_view(x: Tensor, write: Callable[[Tensor], object]) -> Tensor:
    x = x.clone()
    write(x[:, 1])
    return x


RECORDS = [
    Record("scatter_reduce/max", NUMBER, "ba c:b ca", max_onto_rows, empty="ac", skip="repeated"),
    Record("scatter_reduce/min", NUMBER, "ab ac:b ac", lambda x, i, y: x.scatter_reduce(1, i, y, "amin"), empty="ac"),
    Record("scatter_reduce/mean", NUMBER, "ba c:b ca", lambda x, i, y: onto_rows(x, i, y, "mean"), empty="ac"),
    Record(
        "scatter_reduce/mean_self", NUMBER, "ab ac:b ac", lambda x, i, y: x.scatter_reduce(1, i, y, "mean"), empty="ac"
    ),
    Record("scatter_reduce/sum", NUMBER, "ba c:b ca", lambda x, i, y: onto_rows(x, i, y, "sum"), empty="ac"),
    Record("assign_at", ANY, "ba c:b ca", lambda x, i, y: last_wins(x, lambda at: at[i], y), empty="ac"),
    Record(
        "assign_at/view",
        ANY,
        "adb ac:b ac",
        lambda x, i, y: last_wins(x, lambda at: at[:, 1].gather(1, i), y),
        empty="ac",
    ),
    Record("fill_at", ANY, "ab d:b", lambda x, i: x.index_fill(1, i, 1), empty="ad"),
    Record("assign_where", ANY, "ab a:mask ab", lambda x, mask, y: y.where(mask[:, None], x)),
    Record("fill_where", ANY, "ab ab:mask", lambda x, mask: x.masked_fill(mask, 1)),
    Record(
        "fill_where/view",
        ANY,
        "adb b:mask",
        lambda x, mask: in_view(x, lambda view: view.masked_fill_(mask, 1)),
        empty="ab",
    ),
    Record("take_where", ANY, "ab ab:mask", lambda x, mask: x[mask]),
    Record("take_where/rows", ANY, "abd ab:mask", lambda x, mask: x[mask]),
    Record("repeat_interleave", ANY, "ab", lambda x: x.repeat_interleave(2, 1)),
    Record("repeat_interleave/counts", ANY, "ba b:c", lambda x, counts: x.repeat_interleave(counts, 0)),
    Record("repeat_interleave_as", ANY, "abd", lambda x: x.repeat_interleave(3, 1)),
    Record("tril", ANY, "bc", torch.tril),
    Record("triu", ANY, "acb", lambda x: x.triu(-1)),
]

AT_EXTREMES: dict[str, Callable[..., Tensor]] = {"scatter_reduce/max": each_max, "scatter_reduce/min": each_min}
"""For `make_extremes.py`."""
