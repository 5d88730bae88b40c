"""The cases of blocks.safetensors: the transformer block, and multi-head attention with settings."""

import math
from collections.abc import Callable, Iterator

import torch
from torch import Tensor, nn

Case = tuple[str, nn.Module, dict[str, Tensor], Callable[..., Tensor]]


def block_cases(b: int, t: int, s: int, i: int, o: int) -> Iterator[Case]:
    """As `layer_cases`. Training mode keeps PyTorch off its fast path, which zeroes the results of padding."""

    def x(*shape: int) -> dict[str, Tensor]:
        return {"x": torch.randn(shape)}

    later = torch.ones(t, t, dtype=torch.bool).triu(1)
    real = torch.arange(t) < torch.arange(b)[:, None] % t + 1
    yield "block", nn.TransformerEncoderLayer(i, 2, o, 0.0), x(t, b, i), lambda f, x: f(x)
    yield (
        "block_causal",
        nn.TransformerEncoderLayer(i, 2, o, 0.0, "gelu", 0.01, norm_first=True, bias=False),
        x(i, t),
        lambda f, x: f(x.T, later).T,
    )
    yield (
        "block_padded",
        nn.TransformerEncoderLayer(i, 2, o, 0.0, batch_first=True, norm_first=True),
        {**x(b, t, i), "real": real},
        lambda f, x, real: f(x, later, ~real),
    )

    def biased(f: nn.Module, x: Tensor, memory: Tensor, bias: Tensor) -> Tensor:
        hidden = ~torch.ones(t, s, dtype=torch.bool).tril(s - t).triu(s - t - 1)
        terms = bias.permute(1, 2, 0).masked_fill(hidden, -math.inf).repeat(b, 1, 1)
        result: Tensor = f(x, memory.expand(b, s, i), memory.expand(b, s, i), attn_mask=terms)[0]
        return result

    inputs = {**x(b, t, i), "memory": torch.randn(s, i), "bias": torch.randn(s, 2, t)}
    yield "attention_biased", nn.MultiheadAttention(i, 2, batch_first=True), inputs, biased
