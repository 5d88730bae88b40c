"""Products and matrices."""

import torch

from .record import FLOAT, NUMBER, Record

RECORDS = [
    Record("dot", NUMBER, "abc cd", torch.matmul, empty="acd"),
    Record("dot/batch", NUMBER, "abc acd", torch.matmul),
    Record("dot/two", NUMBER, "abc cdb", lambda x, y: torch.einsum("abc,cdb->ad", x, y)),
    Record("dot/vectors", NUMBER, "c c", torch.dot),
    Record("trace", NUMBER, "abk", lambda x: x.diagonal(0, 1, 2).sum(1), empty="a"),
    Record("solve", FLOAT, "abb:matrix abd", torch.linalg.solve, empty="ad", skip="ties extremes repeated_last"),
    Record(
        "solve/vector",
        FLOAT,
        "abb:matrix ba",
        lambda m, b: torch.linalg.solve(m, b.T[..., None])[..., 0].T,
        empty="a",
        skip="ties extremes repeated_last",
    ),
    Record(
        "cholesky",
        FLOAT,
        "abb:definite",
        lambda m: torch.linalg.cholesky((m + m.mT) / 2),
        skip="ties extremes repeated_last",
    ),
]
