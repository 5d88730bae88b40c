"""Scans and ordering."""

from torch import Tensor

from .record import ANY, NUMBER, Record


def ordered(x: Tensor, descending: bool) -> tuple[Tensor, Tensor]:
    values, ids = x.sort(dim=1, descending=descending, stable=True)
    return values, ids


RECORDS = [
    Record("cumsum", NUMBER, "abd", lambda x: x.cumsum(1)),
    Record("cumprod", NUMBER, "abd", lambda x: x.cumprod(1)),
    Record("sort", ANY, "ac", lambda x: ordered(x, False)[0]),
    Record("sort_descending", ANY, "ac", lambda x: ordered(x, True)[0]),
    Record("argsort", ANY, "ac", lambda x: ordered(x, False)[1]),
    Record("argsort_descending", ANY, "ac", lambda x: ordered(x, True)[1]),
    Record("top_k", ANY, "acd", lambda x: ordered(x, True)[0][:, :2], empty="ad"),
    Record("top_k/positions", ANY, "ac", lambda x: ordered(x, True)[1][:, :2], empty="a"),
    Record("top_k/many", ANY, "ac", lambda x: ordered(x, True)[0], empty="a"),
    Record("flip", ANY, "abd", lambda x: x.flip(1)),
    Record("roll", ANY, "ac", lambda x: x.roll(-5, 1)),
]
