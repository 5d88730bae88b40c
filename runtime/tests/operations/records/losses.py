"""Losses."""

import torch.nn.functional as F
from torch import Tensor

from .record import FLOAT, Record


def binary_loss(logits: Tensor, target: Tensor) -> Tensor:
    return F.binary_cross_entropy_with_logits(logits, target.T, reduction="none")


RECORDS = [
    Record("mse", FLOAT, "ab ba", lambda x, y: F.mse_loss(x, y.T)),
    Record("l1", FLOAT, "ab ba:probability", lambda x, y: F.l1_loss(x, y.T)),
    Record("huber", FLOAT, "ab ba", lambda x, y: F.huber_loss(x, y.T, delta=1.4)),
    Record("huber_each", FLOAT, "ab ba", lambda x, y: F.huber_loss(x, y.T, reduction="none", delta=1.4)),
    Record("bce_with_logits", FLOAT, "ab ba:probability", lambda x, y: binary_loss(x, y).mean(), skip="extremes"),
    Record("bce_with_logits_each", FLOAT, "ab ba:probability", binary_loss, skip="extremes"),
    Record("cross_entropy", FLOAT, "acb ba:c", lambda x, i: F.cross_entropy(x, i.T), empty="a", skip="extremes"),
    Record(
        "cross_entropy_each",
        FLOAT,
        "abc ba:c",
        lambda x, i: F.cross_entropy(x.mT, i.T, reduction="none"),
        empty="a",
        skip="extremes",
    ),
]
