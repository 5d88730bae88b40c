"""Networks with seeded random weights, which PyTorch runs itself and exports for ONNX Runtime."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

WIDTH, HEADS, FEED, LAYERS, POSITIONS = 384, 12, 1536, 6, 512
"""MiniLM's sizes."""
VOCABULARY = 4096
"""Smaller than MiniLM's, whose table would only make the files larger."""


class SelfAttention(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.in_proj_weight = nn.Parameter(torch.randn(3 * WIDTH, WIDTH) / WIDTH**0.5)
        self.in_proj_bias = nn.Parameter(torch.zeros(3 * WIDTH))
        self.out_proj = nn.Linear(WIDTH, WIDTH)

    def forward(self, x: Tensor, visible: Tensor | None) -> Tensor:
        parts = functional.linear(x, self.in_proj_weight, self.in_proj_bias).split(WIDTH, -1)
        q, k, v = (part.reshape(*x.shape[:2], HEADS, -1).transpose(1, 2) for part in parts)
        mixed = functional.scaled_dot_product_attention(q, k, v, visible)
        return self.out_proj(mixed.transpose(1, 2).reshape(x.shape))


class EncoderLayer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attention, self.attention_norm = SelfAttention(), nn.LayerNorm(WIDTH)
        self.feed = nn.Sequential(nn.Linear(WIDTH, FEED), nn.GELU(), nn.Linear(FEED, WIDTH))
        self.feed_norm = nn.LayerNorm(WIDTH)

    def forward(self, x: Tensor, visible: Tensor | None) -> Tensor:
        x = self.attention_norm(x + self.attention(x, visible))
        return self.feed_norm(x + self.feed(x))


class Encoder(nn.Module):
    """BERT's encoder. Without a mask, no token is padding."""

    def __init__(self) -> None:
        super().__init__()
        self.tokens, self.positions = nn.Embedding(VOCABULARY, WIDTH), nn.Embedding(POSITIONS, WIDTH)
        self.norm = nn.LayerNorm(WIDTH)
        self.layers = nn.ModuleList(EncoderLayer() for _ in range(LAYERS))

    def forward(self, ids: Tensor, mask: Tensor | None = None) -> Tensor:
        x = self.norm(self.tokens(ids) + self.positions(torch.arange(ids.shape[1])))
        visible = None if mask is None else mask[:, None, None]
        for layer in self.layers:
            x = layer(x, visible)
        return x


class InvertedResidual(nn.Module):
    """MobileNetV2's block, with its batch norms folded into the convolutions."""

    def __init__(self, channels: int = 32, wide: int = 192) -> None:
        super().__init__()
        self.expand = nn.Conv2d(channels, wide, 1)
        self.depthwise = nn.Conv2d(wide, wide, 3, padding=1, groups=wide)
        self.project = nn.Conv2d(wide, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.project(functional.relu6(self.depthwise(functional.relu6(self.expand(x)))))


class ConvNextBlock(nn.Module):
    def __init__(self, channels: int = 96) -> None:
        super().__init__()
        self.depthwise = nn.Conv2d(channels, channels, 7, padding=3, groups=channels)
        self.norm = nn.LayerNorm(channels)
        self.feed = nn.Sequential(nn.Linear(channels, 4 * channels), nn.GELU(), nn.Linear(4 * channels, channels))
        self.scale = nn.Parameter(torch.ones(channels))

    def forward(self, x: Tensor) -> Tensor:
        fed = self.feed(self.norm(self.depthwise(x).permute(0, 2, 3, 1)))
        return x + (fed * self.scale).permute(0, 3, 1, 2)


NETWORKS: dict[str, Callable[[], Any]] = {
    "encoder": Encoder,
    "inverted-residual": InvertedResidual,
    "convnext": ConvNextBlock,
}
PREFIX = "model."
"""What marks the weights among a workload's inputs."""


def weights(kind: str) -> dict[str, Tensor]:
    """PyTorch's initial weights, with the vectors disturbed so that a forgotten gain or bias shows."""
    torch.manual_seed(0)
    found = NETWORKS[kind]().state_dict()
    return {PREFIX + name: w + 0.1 * torch.randn_like(w) if w.dim() == 1 else w for name, w in found.items()}


def load(kind: str, inputs: dict[str, Tensor]) -> tuple[Any, dict[str, Tensor]]:
    """The network with the weights among `inputs`, and the rest of those, which are its arguments."""
    network = NETWORKS[kind]().eval()
    network.load_state_dict({name.removeprefix(PREFIX): w for name, w in inputs.items() if name.startswith(PREFIX)})
    return network, {name: x for name, x in inputs.items() if not name.startswith(PREFIX)}
