"""Attention, and rotary positions."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor

from .record import FLOAT, Record, causal


def attention(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None = None) -> Tensor:
    return F.scaled_dot_product_attention(q, k, v, attn_mask=mask)


def one_query(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    return attention(q.T[:, None], k.permute(1, 0, 2), v.permute(2, 0, 1))[:, 0].T


def causal_and_padded(q: Tensor, k: Tensor, v: Tensor, mask: Tensor) -> Tensor:
    return F.scaled_dot_product_attention(q, k, v, causal(q.shape[1], k.shape[1]) & mask[:, None], scale=0.25)


def biased(q: Tensor, k: Tensor, v: Tensor, bias: Tensor) -> Tensor:
    """PyTorch's own function leaves the bias of empty operands out of the graph."""
    return (q @ k.mT / math.sqrt(q.shape[-1]) + bias).softmax(-1) @ v


def band(queries: int, keys: int) -> Tensor:
    """A causal window of a quarter of the keys, and one more."""
    return causal(queries, keys).triu(keys - queries - keys // 4)


def capped_window(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    scores = 2 * torch.tanh(q @ k.mT / (2 * math.sqrt(q.shape[-1])))
    return scores.masked_fill(~band(q.shape[1], k.shape[1]), -math.inf).softmax(-1) @ v


def cos_and_sin(x: Tensor, positions: Tensor, base: float) -> tuple[Tensor, Tensor]:
    wide, pairs = torch.promote_types(x.dtype, torch.float32), x.shape[-1] // 2
    angles = positions[..., None] * base ** (-torch.arange(pairs, dtype=wide) / pairs)
    return angles.cos().to(x.dtype), angles.sin().to(x.dtype)


def rotary(x: Tensor, positions: Tensor) -> Tensor:
    (cos, sin), (a, b) = cos_and_sin(x, positions, 10_000), x.chunk(2, -1)
    return torch.cat([a * cos - b * sin, b * cos + a * sin], -1)


def rotary_interleaved(x: Tensor, positions: Tensor) -> Tensor:
    (cos, sin), a, b = cos_and_sin(x, positions.T, 100), x[..., ::2], x[..., 1::2]
    return torch.stack([a * cos - b * sin, b * cos + a * sin], -1).flatten(-2)


def rotary_prefix(x: Tensor, positions: Tensor) -> Tensor:
    turned = x.shape[1] // 4 * 2
    return torch.cat([rotary(x[:, :turned].mT, positions).mT, x[:, turned:]], 1)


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
    Record("attention_with", FLOAT, "abd acd acl ac:mask", causal_and_padded, empty="ab", skip="extremes"),
    Record("attention_with/bias", FLOAT, "abd acd acl bc", biased, empty="ab", skip="extremes"),
    Record("attention_with/window", FLOAT, "abd acd acl", capped_window, empty="ab", skip="extremes"),
    Record("rotary", FLOAT, "abc b:h", rotary, empty="ab"),
    Record("rotary/interleaved", FLOAT, "abc ba:h", rotary_interleaved, empty="ab"),
    Record("rotary/prefix", FLOAT, "ahb b:c", rotary_prefix),
]
