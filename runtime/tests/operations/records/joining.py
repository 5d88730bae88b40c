"""Joining and padding."""

import torch
import torch.nn.functional as F
from torch import Tensor

from .record import ANY, Record


def bordered(x: Tensor, margins: tuple[int, ...], mode: str) -> Tensor:
    """PyTorch pads in these modes only behind an axis of channels that is not empty, and pads no `bool`."""
    if x.dtype == torch.bool:
        return bordered(x.view(torch.uint8), margins, mode).view(torch.bool)
    return F.pad(x[None], margins, mode)[0] if 2 * x.dim() == len(margins) else F.pad(x[:, None], margins, mode)[:, 0]


RECORDS = [
    Record("concat", ANY, "ab ca", lambda x, y: torch.cat([x, y.T], 1), empty="abc"),
    Record("concat/many", ANY, "ab ac", lambda x, y: torch.cat([x, y, x], 1), empty="abc"),
    Record("join", ANY, "ab ac", lambda x, y: torch.cat([x, y], 1), empty="a"),
    Record("stack", ANY, "ab ab", lambda x, y: torch.stack([x, y, x])),
    Record("pad", ANY, "ab", lambda x: F.pad(x, (1, 2), value=1)),
    Record("pad_as", ANY, "ab", lambda x: F.pad(x, (0, 0, 2, 0), value=1)),
    Record("pad_with", ANY, "ab", lambda x: bordered(x, (2, 1), "reflect"), empty="a"),
    Record("pad_with/repeat", ANY, "ab", lambda x: bordered(x, (1, 4), "replicate"), empty="a"),
    Record("pad_with/circular", ANY, "ab", lambda x: bordered(x, (3, 2), "circular"), empty="a"),
    Record("pad_with/image", ANY, "abc", lambda x: bordered(x, (3, 3, 1, 2), "reflect"), empty="a"),
    Record("pad_with_as", ANY, "ab", lambda x: bordered(x, (0, 0, 2, 0), "replicate"), empty=""),
]
