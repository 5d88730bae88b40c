"""Attention."""

import torch.nn.functional as F
from torch import Tensor

from .record import FLOAT, Record, causal


def attention(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None = None) -> Tensor:
    return F.scaled_dot_product_attention(q, k, v, attn_mask=mask)


def one_query(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    return attention(q.T[:, None], k.permute(1, 0, 2), v.permute(2, 0, 1))[:, 0].T


RECORDS = [
    Record("attention", FLOAT, "abd acd acl", attention, empty="ab", skip="extremes"),
    Record("attention/one", FLOAT, "da cad cla", one_query, empty="a", skip="extremes"),
    Record(
        "causal_attention",
        FLOAT,
        "abd acd acl",
        lambda q, k, v: attention(q, k, v, causal(q.shape[1], k.shape[1])),
        empty="ab",
        skip="extremes",
    ),
    Record("masked_attention", FLOAT, "abd cd cl bc:mask", attention, empty="ab", skip="extremes"),
]
