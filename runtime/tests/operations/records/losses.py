"""Losses."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from .record import FLOAT, Record


def binary_loss(logits: Tensor, target: Tensor) -> Tensor:
    return F.binary_cross_entropy_with_logits(logits, target.T, reduction="none")


def weights(x: Tensor, axis: int) -> Tensor:
    return (torch.arange(x.shape[axis]) % 5 + 1).to(x.dtype) / 4


def weighted_loss(logits: Tensor, labels: Tensor) -> Tensor:
    return F.cross_entropy(logits, labels.T, weights(logits, 1), ignore_index=1, label_smoothing=0.125)


def weighted_binary_loss(logits: Tensor, target: Tensor, positive: Tensor) -> Tensor:
    """PyTorch's own has no gradient for `pos_weight`."""
    return -positive[:, None] * target.T * F.logsigmoid(logits) - (1 - target.T) * F.logsigmoid(-logits)


def setting(name: str, inputs: str, reference: Callable[..., Tensor], skip: str = "") -> Record:
    return Record(name, FLOAT, inputs, reference, empty="a", skip=f"extremes {skip}")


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
    setting(
        "cross_entropy_with", "abc ba:c", lambda x, i: F.cross_entropy(x.flatten(0, 1), i.T.flatten(), ignore_index=1)
    ),
    setting("cross_entropy_with/smoothed", "ac a:c", lambda x, i: F.cross_entropy(x, i, label_smoothing=0.125)),
    setting("cross_entropy_with/weighted", "acb ba:c", weighted_loss),
    setting("cross_entropy_with/soft", "ac ac:positive", F.cross_entropy),
    setting(
        "cross_entropy_each_with",
        "abc ba:c",
        lambda x, i: F.cross_entropy(x.mT, i.T, weights(x, 2), ignore_index=1, reduction="none"),
    ),
    setting(
        "cross_entropy_each_with/soft",
        "acb bac:positive",
        lambda x, y: F.cross_entropy(x, y.permute(1, 2, 0), weights(x, 1), reduction="none", label_smoothing=0.125),
    ),
    setting(
        "bce_with_logits_with",
        "ac ac:probability",
        lambda x, y: F.binary_cross_entropy_with_logits(x, y, pos_weight=weights(x, 1)),
    ),
    setting("bce_with_logits_each_with", "ab ba:probability a:positive", weighted_binary_loss),
    # The ties have targets of 0, for which PyTorch's gradient is NaN.
    setting("kl_div", "ab ab:positive", lambda x, y: F.kl_div(x, y, reduction="batchmean"), "ties"),
    setting(
        "kl_div_each",
        "acb bac:positive",
        lambda x, y: F.kl_div(x, y.permute(1, 2, 0), reduction="none").sum(1),
        "ties",
    ),
]
