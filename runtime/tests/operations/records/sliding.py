"""Convolution and pooling."""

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


def pooled(x: Tensor, pool: Callable[..., Tensor], *settings: object) -> Tensor:
    return pool(x[:, None].double(), *settings)[:, 0].to(x.dtype)


RECORDS = [
    Record("conv", FLOAT, "adbw ldkl", lambda x, w: F.conv2d(x, w, padding=1), empty="a", skip="extremes"),
    Record("conv/1d", FLOAT, "ahd ddk", dilated, empty="a", skip="extremes"),
    Record("conv/depthwise", FLOAT, "adbw dukl", depthwise, empty="a", skip="extremes"),
    Record("conv_as", FLOAT, "chb odll", grouped, empty="", skip="extremes"),
    Record("conv_as/1d", FLOAT, "dh odl", lambda x, w: F.conv1d(x, w, stride=2), empty="", skip="extremes"),
    Record("max_pool", ANY, "abw", lambda x: pooled(x, F.max_pool2d, 3, 2, 1), empty="a"),
    Record("max_pool/1d", ANY, "ah", lambda x: pooled(x, F.max_pool1d, 3, 2, 1), empty="a"),
    Record("max_pool_as", ANY, "abw", lambda x: pooled(x, F.max_pool2d, 2, 1), empty="a"),
    Record("avg_pool", FLOAT, "abw", lambda x: pooled(x, F.avg_pool2d, 3, 2, 1), empty="a"),
    Record("avg_pool/1d", FLOAT, "ah", lambda x: pooled(x, F.avg_pool1d, 2), empty="a"),
    Record("avg_pool_as", FLOAT, "abw", lambda x: pooled(x, F.avg_pool2d, (1, 2)), empty="a"),
]
