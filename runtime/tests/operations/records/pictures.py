"""Resizing, grid sampling and group norm."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from .record import ANY, FLOAT, Record

Function = Callable[..., Tensor]


def resize(mode: str, *factors: float, **settings: Any) -> Function:
    def run(x: Tensor) -> Tensor:
        sizes = [int(size * factor + 1e-9) for size, factor in zip(x.shape[2:], factors, strict=True)]
        wide = x if x.is_floating_point() or x.dtype == torch.uint8 else x.double()
        return F.interpolate(wide, sizes, mode=mode, **settings).to(x.dtype)

    return run


def sample(**settings: Any) -> Function:
    return lambda x, grid: F.grid_sample(x, grid, **({"align_corners": False} | settings))


def channels_last(f: Function) -> Function:
    return lambda x, *others: f(x.movedim(-1, 1), *others).movedim(1, -1)


def by_rows_and_columns(x: Tensor, grid: Tensor) -> Tensor:
    """PyTorch's first coordinate goes with the last axis, so the picture is transposed."""
    return sample(padding_mode="border", align_corners=True)(x.permute(0, 3, 2, 1), grid).movedim(1, -1)


def volume(x: Tensor, grid: Tensor) -> Tensor:
    return sample(padding_mode="reflection", align_corners=True)(x[None], grid[None, None, None])[0, :, 0, 0]


def group_norm(members: int, f: Function = F.group_norm) -> Function:
    return lambda x, gain, bias: f(x, min(x.shape[1] // members, 32), gain, bias)


def plain_group_norm(x: Tensor, groups: int, gain: Tensor, bias: Tensor) -> Tensor:
    """PyTorch's own kernel leaves rounding errors where the elements are equal."""
    rows = x.reshape(len(x), groups, -1)
    centred = rows - rows.mean(2, keepdim=True)
    unit = centred / (centred.square().mean(2, keepdim=True) + 1e-5).sqrt()
    return (unit.reshape(x.shape).movedim(1, -1) * gain + bias).movedim(-1, 1)


AT_EXTREMES = {
    "group_norm": group_norm(2, plain_group_norm),
    "group_norm/channels_last": channels_last(group_norm(2, plain_group_norm)),
    "group_norm/vectors": group_norm(4, plain_group_norm),
}


def blends(name: str, inputs: str, reference: Function) -> Record:
    """PyTorch spreads a NaN by weights of 0 too, so its extreme cases do not apply."""
    return Record(name, FLOAT, inputs, reference, empty="a", skip="extremes")


RECORDS = [
    Record("resize", ANY, "adlb", resize("nearest", 2, 2), empty="a"),
    Record("resize/exact", ANY, "ahbd", channels_last(resize("nearest-exact", 3 / 4, 3 / 2)), empty="a"),
    blends("resize/linear", "adlb", resize("bilinear", 2, 2)),
    blends("resize/corners", "albd", channels_last(resize("bilinear", 3 / 2, 2, align_corners=True))),
    blends("resize/cubic", "auhw", resize("bicubic", 3 / 4, 3 / 2)),
    blends("resize/antialias", "auhw", resize("bilinear", 2 / 5, 3 / 4, antialias=True)),
    blends("resize/cubic_antialias", "ahwd", channels_last(resize("bicubic", 2 / 5, 5 / 4, antialias=True))),
    blends("resize/1d", "adh", resize("linear", 2)),
    blends("resize/3d", "adbw", lambda x: resize("trilinear", 3 / 2, 2 / 3, 3 / 2)(x[:, None])[:, 0]),
    blends("grid_sample", "adbw adkl:grid", sample()),
    blends("grid_sample/border", "abwd adkl:grid", by_rows_and_columns),
    blends("grid_sample/nearest", "adbw adkl", sample(mode="nearest", padding_mode="reflection")),
    blends("grid_sample/cubic", "adbw adkl:grid", sample(mode="bicubic")),
    Record("grid_sample/3d", FLOAT, "adbw hk", volume, empty="h", skip="extremes"),
    Record("group_norm", FLOAT, "acdb c c", group_norm(2), empty="a"),
    Record("group_norm/channels_last", FLOAT, "adbc c c", channels_last(group_norm(2)), empty="a"),
    # An infinite gain gives NaN in PyTorch's kernel, where the formula gives an infinity.
    Record("group_norm/vectors", FLOAT, "ac c c", group_norm(4), empty="a", skip="extremes"),
]
