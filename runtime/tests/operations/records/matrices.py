"""Products and matrices."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

from .record import FLOAT, NUMBER, Record


def matrix(name: str, inputs: str, reference: Callable[..., Tensor], empty: str = "a") -> Record:
    """A record for matrices of full rank."""
    return Record(name, FLOAT, inputs, reference, empty=empty, skip="ties extremes repeated_last")


def symmetric(m: Tensor) -> Tensor:
    return (m + m.mT) / 2


def svd(m: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    return torch.linalg.svd(m, full_matrices=False)


def polar(m: Tensor) -> Tensor:
    u, _, v = svd(m)
    return u @ v


def all_nan_unless_finite(reference: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """One element that is not finite makes all of its matrix's results NaN, where PyTorch refuses it or spoils some."""

    def spoiling(m: Tensor, *others: Tensor) -> Tensor:
        is_finite = m.isfinite().all(2).all(1)
        # The stand-in has the gradient of the matrix, and so passes the NaN back to all of it.
        stand_in = m.clone()
        stand_in.detach()[~is_finite] = m.detach()[is_finite][0]
        out = reference(stand_in, *others)
        return out * torch.where(is_finite, 1.0, math.nan).reshape(-1, *[1] * (out.dim() - 1))

    return spoiling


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
    matrix("solve_triangular", "abb:graded abd", lambda m, b: torch.linalg.solve_triangular(m, b, upper=False), "ad"),
    matrix("solve_triangular/upper", "abb:graded abd", lambda m, b: torch.linalg.solve_triangular(m, b, upper=True)),
    matrix(
        "solve_triangular/unit",
        "abb:graded abd",
        lambda m, b: torch.linalg.solve_triangular(m, b, upper=False, unitriangular=True),
    ),
    matrix("inverse", "abb:matrix", torch.linalg.inv, "ab"),
    matrix("det", "abb:matrix", torch.linalg.det, "ab"),
    matrix("slogdet", "abb:matrix", lambda m: torch.linalg.slogdet(m)[1], "ab"),
    matrix("slogdet/sign", "abb:rate", lambda m: torch.linalg.slogdet(m)[0].detach(), "ab"),
    matrix("matrix_exp", "abb:rate", torch.linalg.matrix_exp),
    matrix("pinv", "acb:graded", torch.linalg.pinv, "abc"),
    matrix("pinv/wide", "abc:graded", torch.linalg.pinv),
    matrix("truncated_pinv", "acb:graded", lambda m: torch.linalg.pinv(m, rtol=0.01)),
    matrix("lstsq", "acb:graded acd", lambda m, b: torch.linalg.pinv(m) @ b, "abcd"),
    matrix("lstsq/wide", "abc:graded abd", lambda m, b: torch.linalg.pinv(m) @ b),
    matrix("qr", "acb:graded", lambda m: torch.linalg.qr(m)[0].square(), "abc"),
    matrix("qr/wide", "abc:graded", lambda m: torch.linalg.qr(m)[1].abs()),
    matrix("svd", "acb:graded", lambda m: svd(m)[0].square(), "abc"),
    matrix("svd/wide", "abc:graded", polar),
    matrix("svd/values", "acb:graded", lambda m: svd(m)[1]),
    matrix("svdvals", "abc:graded", torch.linalg.svdvals, "abc"),
    matrix("eigh", "abb:spectrum", lambda m: torch.linalg.eigh(symmetric(m))[1].square(), "ab"),
    matrix("eigh/values", "abb:spectrum", lambda m: torch.linalg.eigh(symmetric(m))[0]),
    matrix("eigvalsh", "abb:spectrum", lambda m: torch.linalg.eigvalsh(symmetric(m)), "ab"),
    Record("cross", NUMBER, "ab ab", torch.linalg.cross, empty="a"),
    Record("cross/spread", NUMBER, "b abc", lambda x, y: torch.linalg.cross(x[None, :, None], y, dim=1), empty="ac"),
]

# What differs on extreme inputs.
ON_EXTREMES = {
    record.name: all_nan_unless_finite(record.reference)
    for record in RECORDS
    if record.name.startswith(("matrix_exp", "pinv", "truncated_pinv", "lstsq", "qr", "svd", "eig"))
}


def is_undefined(name: str, case: str) -> bool:
    """Whether the result, or its gradient, is anyone's choice on this extreme input."""
    if name == "matrix_exp":
        # Overflow leaves infinities or NaN, by the order of the sums.
        return case in ("huge", "large", "constant")
    if name == "det":
        # Which cofactors an infinity spoils depends on the order of elimination.
        return "inf" in case
    if name.startswith("lstsq") and case.endswith("inf/1"):
        # An infinite right-hand side gives infinities or NaN, by the order of substitution.
        return True
    # A constant matrix has rank 1, and any vectors will do for the rest.
    return case == "constant" and name.startswith(("qr", "svd", "eig"))
