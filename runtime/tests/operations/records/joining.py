"""Joining and padding."""

import torch
import torch.nn.functional as F

from .record import ANY, Record

RECORDS = [
    Record("concat", ANY, "ab ca", lambda x, y: torch.cat([x, y.T], 1), empty="abc"),
    Record("concat/many", ANY, "ab ac", lambda x, y: torch.cat([x, y, x], 1), empty="abc"),
    Record("join", ANY, "ab ac", lambda x, y: torch.cat([x, y], 1), empty="a"),
    Record("stack", ANY, "ab ab", lambda x, y: torch.stack([x, y, x])),
    Record("pad", ANY, "ab", lambda x: F.pad(x, (1, 2), value=1)),
    Record("pad_as", ANY, "ab", lambda x: F.pad(x, (0, 0, 2, 0), value=1)),
]
