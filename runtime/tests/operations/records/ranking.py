"""Ranks, running extremes, searches and counts."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from .record import ANY, FLOAT, INT, NUMBER, Record


def numbers(x: Tensor) -> Tensor:
    """PyTorch has few of these operations for `bool`."""
    return x.view(torch.uint8) if x.dtype == torch.bool else x


def median(x: Tensor) -> Tensor:
    return numbers(x).median(1).values.to(x.dtype)


def quantile(x: Tensor, q: float | Tensor, interpolation: str = "linear") -> Tensor:
    """PyTorch leaves open which of equal elements gets a gradient. Here its own ranks are looked up in a stable sort."""
    q = torch.as_tensor(q, dtype=x.dtype)
    if len(x) == 0:
        return x[:, 0].expand(*q.shape, 0)
    ordered = x.sort(dim=1, stable=True).values
    if not (x.requires_grad and (ordered.diff() == 0).any()):
        return x.quantile(q, 1, interpolation=interpolation)
    rank = torch.arange(x.shape[1], dtype=x.dtype).quantile(q, interpolation=interpolation)
    return ordered[:, rank.floor().long()].lerp(ordered[:, rank.ceil().long()], rank.frac()).movedim(0, -1)


def between(x: Tensor, q: Tensor, weight: float | None = None) -> Tensor:
    """A quantile that has its limit beside an infinity, where PyTorch gives NaN. No `q` falls on an element."""
    rank, ordered = q.double() * (x.shape[1] - 1), x.sort(dim=1, stable=True).values
    ordered = ordered[:, -1:].where(x.isnan().any(1, keepdim=True), ordered)
    share = rank.frac() if weight is None else weight
    return ((1 - share) * ordered[:, rank.floor().long()] + share * ordered[:, rank.ceil().long()]).movedim(-1, 0)


def search(edges: Tensor, x: Tensor, right: bool) -> Tensor:
    """NaN is the greatest, as in NumPy."""
    edges, x = (y.detach().double().nan_to_num(1e308, 1e307) for y in (edges, x))
    return torch.searchsorted(edges.sort().values, x, right=right)


def unique(x: Tensor) -> Tensor:
    """PyTorch's has no gradient, so where one is wanted this picks the first of equals."""
    if not x.requires_grad:
        return x.unique()
    values, inverse = x.detach().unique(return_inverse=True)
    first = torch.full(values.shape, x.numel()).scatter_reduce(0, inverse.flatten(), torch.arange(x.numel()), "amin")
    return x.flatten()[first]


def unique_rows(x: Tensor) -> Tensor:
    """As Python sorts them, since PyTorch's order is open where there is a NaN."""
    rows = [tuple((1, 0) if math.isnan(value) else (0, value) for value in row) for row in x.tolist()]
    order = sorted(range(len(x)), key=rows.__getitem__)
    return x[[at for n, at in enumerate(order) if n == 0 or not x[at].equal(x[order[n - 1]])]]


def count_rows(ids: Tensor) -> Tensor:
    return torch.zeros(len(ids), 4, dtype=torch.int64).scatter_add_(
        1, ids.long(), torch.ones((), dtype=torch.int64).expand_as(ids)
    )


def count_weighted(weights: Tensor, ids: Tensor) -> Tensor:
    """PyTorch's `bincount` has no gradient, and gives only floats."""
    if weights.requires_grad or not weights.is_floating_point() or len(ids) == 0:
        return weights.new_zeros(4).index_add(0, ids, weights)
    return ids.bincount(weights, 4).to(weights.dtype)


RECORDS = [
    Record("median", ANY, "ac", median, empty="a"),
    Record("median/across", ANY, "ahd", median, empty="ad"),
    Record("median/two", ANY, "abd", lambda x: median(x.flatten(1)), empty="a"),
    Record("quantile", FLOAT, "ac", lambda x: quantile(x, 0.3), empty="a", skip="extremes"),
    Record("quantile/many", FLOAT, "ac k:o", lambda x, i: quantile(x, (i + 0.5) / 4), empty="ak", skip="extremes"),
    Record("quantile/lower", FLOAT, "ac", lambda x: quantile(x, 0.6, "lower"), empty="a"),
    Record("quantile/higher", FLOAT, "ac", lambda x: quantile(x, 0.4, "higher"), empty="a"),
    Record("quantile/nearest", FLOAT, "ac", lambda x: quantile(x, 0.5, "nearest"), empty="a"),
    Record("quantile/midpoint", FLOAT, "ac", lambda x: quantile(x, 0.4, "midpoint"), empty="a", skip="extremes"),
    Record("cummax", ANY, "ah", lambda x: x.cummax(1).values),
    Record("cummin", ANY, "ahd", lambda x: x.cummin(1).values),
    Record("argcummax", ANY, "ahd", lambda x: x.cummax(1).indices),
    Record("argcummin", ANY, "ah", lambda x: x.cummin(1).indices),
    Record("searchsorted", ANY, "h ab", lambda edges, x: search(edges, x, False), empty="ha"),
    Record("searchsorted_right", ANY, "ah ab", lambda edges, x: search(edges, x, True), empty="ahb"),
    # To move one of several equal elements would change the size of the result.
    Record("unique", ANY, "ac", unique, skip="repeated"),
    Record("unique/rows", ANY, "hd", unique_rows, skip="repeated"),
    Record("unique_counts", ANY, "ac", lambda x: x.detach().unique(return_counts=True)[1]),
    Record("unique_inverse", ANY, "ac", lambda x: x.detach().unique(return_inverse=True)[1]),
    Record("bincount", INT, "ab:c", lambda ids: ids.flatten().bincount(minlength=4)),
    Record("bincount/rows", INT, "ab:c", count_rows),
    Record("bincount_weighted", NUMBER, "h h:c", count_weighted),
]

AT_EXTREMES: dict[str, Callable[..., Tensor]] = {
    "quantile": lambda x: between(x, torch.tensor([0.3], dtype=torch.float64))[0],
    "quantile/many": lambda x, i: between(x, (i + 0.5) / 4),
    "quantile/midpoint": lambda x: between(x, torch.tensor([0.4]), 0.5)[0],
}
"""For `make_extremes.py`."""
