"""Convolution and pooling."""

import itertools
from collections.abc import Callable

import torch.nn.functional as F
from torch import Tensor

from .record import ANY, FLOAT, Record


def dilated(x: Tensor, w: Tensor) -> Tensor:
    return F.conv1d(x.mT, w, padding=2, dilation=2).mT


def grouped(x: Tensor, w: Tensor) -> Tensor:
    return F.conv2d(x, w, stride=(2, 1), padding=(1, 0), dilation=(1, 2), groups=2)


def depthwise(x: Tensor, w: Tensor) -> Tensor:
    return F.conv2d(x, w, padding=w.shape[2] // 2, groups=x.shape[1])


def padded(mode: str, *margins: int) -> Callable[[Tensor, Tensor], Tensor]:
    return lambda x, w: (F.conv1d if w.ndim == 3 else F.conv2d)(F.pad(x, margins, mode), w)


def transposed(x: Tensor, w: Tensor) -> Tensor:
    return F.conv_transpose2d(x, w, stride=2, padding=1, output_padding=1)


def transposed_unevenly(x: Tensor, w: Tensor) -> Tensor:
    return F.conv_transpose1d(x.mT, w, stride=2, padding=1, output_padding=2, dilation=3).mT[:, 1:]


def transposed_depthwise(x: Tensor, w: Tensor) -> Tensor:
    return F.conv_transpose2d(x, w, stride=2, padding=1, groups=x.shape[1])


def convolution(name: str, inputs: str, reference: Callable[[Tensor, Tensor], Tensor], empty: str = "a") -> Record:
    return Record(name, FLOAT, inputs, reference, empty=empty, skip="extremes")


def spread(
    x: Tensor, w: Tensor, stride: list[int], padding: int, size: list[int], dilation: int = 1, groups: int = 1
) -> Tensor:
    """A transposed convolution of `[item, channel, space..]`, from only the terms that the result keeps."""
    out = x.new_zeros(len(x), w.shape[1] * groups, *size)
    for at, tap in itertools.product(*(itertools.product(*map(range, it.shape[2:])) for it in (x, w))):
        to = [i * step + k * dilation - padding for i, k, step in zip(at, tap, stride, strict=True)]
        if all(0 <= position < end for position, end in zip(to, size, strict=True)):
            terms = x[(..., *at)][:, :, None] * w[(..., *tap)]
            out[(..., *to)] += terms.unflatten(1, (groups, -1)).sum(2).flatten(1)
    return out


AT_EXTREMES: dict[str, Callable[..., Tensor]] = {
    "conv_transpose": lambda x, w: spread(x, w, [2, 2], 1, [6, 3]),
    "conv_transpose/1d": lambda x, w: spread(x.mT, w, [2], 2, [7], dilation=3).mT,
    "conv_transpose/depthwise": lambda x, w: spread(x, w, [2, 2], 1, [5, 3], groups=2),
}
"""What the padding drops has no part in a gradient, where PyTorch multiplies it by 0."""


def pooled(x: Tensor, pool: Callable[..., Tensor], *settings: object) -> Tensor:
    return pool(x[:, None].double(), *settings)[:, 0].to(x.dtype)


RECORDS = [
    Record("conv", FLOAT, "adbw ldkl", lambda x, w: F.conv2d(x, w, padding=1), empty="a", skip="extremes"),
    Record("conv/1d", FLOAT, "ahd ddk", dilated, empty="a", skip="extremes"),
    Record("conv/depthwise", FLOAT, "adbw dukl", depthwise, empty="a", skip="extremes"),
    convolution("conv/3d", "adbll ldkll", lambda x, w: F.conv3d(x, w, padding=1)),
    convolution("conv/uneven", "adbw ldll", padded("constant", 0, 1, 0, 1)),
    convolution("conv/reflect", "adbw ldkl", padded("reflect", 1, 1, 1, 1)),
    convolution("conv/circular", "adh ldk", padded("circular", 2, 0)),
    Record("conv_as", FLOAT, "chb odll", grouped, empty="", skip="extremes"),
    Record("conv_as/1d", FLOAT, "dh odl", lambda x, w: F.conv1d(x, w, stride=2), empty="", skip="extremes"),
    convolution("conv_transpose", "adbl dnkl", transposed),
    convolution("conv_transpose/1d", "abd ddl", transposed_unevenly),
    convolution("conv_transpose/3d", "adblu dlllk", lambda x, w: F.conv_transpose3d(x, w, stride=(1, 2, 2))),
    convolution("conv_transpose/depthwise", "adbl dukk", transposed_depthwise),
    convolution("conv_transpose_as", "clb cdkl", lambda x, w: F.conv_transpose2d(x, w, stride=2, groups=2), ""),
    Record("max_pool", ANY, "abw", lambda x: pooled(x, F.max_pool2d, 3, 2, 1), empty="a"),
    Record("max_pool/1d", ANY, "ah", lambda x: pooled(x, F.max_pool1d, 3, 2, 1), empty="a"),
    Record("max_pool/3d", ANY, "albw", lambda x: pooled(x, F.max_pool3d, (1, 2, 3), (1, 2, 2), (0, 1, 1)), empty="a"),
    Record("max_pool/ceil", ANY, "ahw", lambda x: pooled(x, F.max_pool2d, 3, 2, 0, 1, True), empty="a"),
    Record("max_pool/dilated", ANY, "abw", lambda x: pooled(x, F.max_pool2d, 2, 1, 1, 2), empty="a"),
    Record("max_pool_as", ANY, "abw", lambda x: pooled(x, F.max_pool2d, 2, 1), empty="a"),
    Record("avg_pool", FLOAT, "abw", lambda x: pooled(x, F.avg_pool2d, 3, 2, 1), empty="a"),
    Record("avg_pool/1d", FLOAT, "ah", lambda x: pooled(x, F.avg_pool1d, 2), empty="a"),
    Record("avg_pool/3d", FLOAT, "abnw", lambda x: pooled(x, F.avg_pool3d, 3, 2, 1), empty="a"),
    Record("avg_pool/ceil", FLOAT, "abw", lambda x: pooled(x, F.avg_pool2d, 3, 2, 1, True), empty="a"),
    Record("avg_pool/elements", FLOAT, "abw", lambda x: pooled(x, F.avg_pool2d, 3, 1, 1, False, False), empty="a"),
    Record("avg_pool_as", FLOAT, "abw", lambda x: pooled(x, F.avg_pool2d, (1, 2)), empty="a"),
    Record("adaptive_avg_pool", FLOAT, "ahw", lambda x: pooled(x, F.adaptive_avg_pool2d, 3), empty="a"),
    Record(
        "adaptive_avg_pool/larger",
        FLOAT,
        "ah",
        lambda x: pooled(x, F.adaptive_avg_pool1d, x.shape[1] * 3 // 2),
        empty="a",
    ),
    Record("adaptive_avg_pool/3d", FLOAT, "abnw", lambda x: pooled(x, F.adaptive_avg_pool3d, (2, 2, 3)), empty="a"),
    Record("adaptive_avg_pool/one", FLOAT, "abw", lambda x: pooled(x, F.adaptive_avg_pool2d, 1), empty="a"),
    Record("adaptive_max_pool", ANY, "ahw", lambda x: pooled(x, F.adaptive_max_pool2d, 3), empty="a"),
    Record(
        "adaptive_max_pool/larger",
        ANY,
        "ah",
        lambda x: pooled(x, F.adaptive_max_pool1d, x.shape[1] * 3 // 2),
        empty="a",
    ),
    Record("adaptive_max_pool/3d", ANY, "abnw", lambda x: pooled(x, F.adaptive_max_pool3d, (2, 2, 3)), empty="a"),
    Record("adaptive_max_pool/one", ANY, "abw", lambda x: pooled(x, F.adaptive_max_pool2d, 1), empty="a"),
]
