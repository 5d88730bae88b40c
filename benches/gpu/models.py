"""The `train_gpt` example's step and GPT-2's decoding, in plain PyTorch."""

import math

import torch
from torch import nn
from torch.nn import functional

from .operations import Step, Wrap

DROPOUT = 0.1
TEXT_LENGTH = 4096


class Block(nn.Module):  # type: ignore[misc]
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.attention_norm, self.feed_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.qkv, self.mix = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.up, self.down = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        q, k, v = self.qkv(self.attention_norm(x)).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        heads = functional.scaled_dot_product_attention(q, k, v, is_causal=True)
        x = x + functional.dropout(self.mix(heads.transpose(1, 2).flatten(2)), DROPOUT)
        return x + functional.dropout(self.down(functional.gelu(self.up(self.feed_norm(x)))), DROPOUT)


class Gpt(nn.Module):  # type: ignore[misc]
    def __init__(self, context: int, width: int, heads: int, layers: int, vocabulary: int) -> None:
        super().__init__()
        self.tokens = nn.Parameter(torch.randn(vocabulary, width) * 0.02)
        self.positions = nn.Parameter(torch.randn(context, width) * 0.02)
        self.blocks = nn.Sequential(*(Block(width, heads) for _ in range(layers)))
        self.norm = nn.LayerNorm(width)

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        """The loss of predicting each token but the first."""
        x = self.blocks(functional.embedding(ids[:, :-1], self.tokens) + self.positions)
        logits = functional.linear(self.norm(x), self.tokens)
        return functional.cross_entropy(logits.flatten(0, 1), ids[:, 1:].flatten())


def training(sizes: list[int], device: str, wrap: Wrap) -> Step:
    batch, context, width, heads, layers, vocabulary = sizes
    with torch.device(device):
        model = Gpt(context, width, heads, layers, vocabulary)
        sequences = torch.randint(vocabulary, [TEXT_LENGTH]).unfold(0, context + 1, 1)
    loss_of, parameters = wrap(model), list(model.parameters())
    groups = [
        {"params": [tensor for tensor in parameters if tensor.dim() == rank], "weight_decay": decay}
        for rank, decay in ((2, 0.1), (1, 0.0))
    ]
    optimizer = torch.optim.AdamW(groups, lr=1e-4, betas=(0.9, 0.99))

    def step() -> None:
        loss = loss_of(sequences[torch.randint(len(sequences), [batch], device=device)])
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(parameters, 1.0)
        optimizer.step()
        # Reading last lets the host queue the whole step while the GPU works.
        if not math.isfinite(loss.item()):
            raise ArithmeticError("the loss is not finite")

    return step


def decoding(sizes: list[int], device: str, wrap: Wrap) -> Step:
    """Functions on plain tensors and a cache of fixed size, which spares PyTorch the cost of modules."""
    width, heads, layers, vocabulary, prompt, count = sizes

    def random(*shape: int) -> torch.Tensor:
        return torch.randn(shape, device=device) * 0.02

    def linear(inputs: int, outputs: int) -> tuple[torch.Tensor, torch.Tensor]:
        return random(outputs * width, inputs * width), random(outputs * width)

    def norm() -> tuple[torch.Tensor, torch.Tensor]:
        return random(width) + 1, random(width)

    tokens, positions, last_norm = random(vocabulary, width), random(prompt + count + 1, width), norm()
    blocks = [(norm(), linear(1, 3), linear(1, 1), norm(), linear(1, 4), linear(4, 1)) for _ in range(layers)]
    caches = [random(2, 1, heads, len(positions), width // heads) for _ in range(layers)]

    def choose(ids: torch.Tensor, start: int) -> torch.Tensor:
        """The likeliest token to follow. Only the prompt, which starts at 0, has more than one id."""
        length = len(ids)
        end = start + length
        x = functional.embedding(ids, tokens) + positions[start:end]
        for (attention_norm, project, mix, feed_norm, up, down), cache in zip(blocks, caches, strict=True):
            qkv = functional.linear(functional.layer_norm(x, [width], *attention_norm), *project)
            qkv = qkv.view(1, length, 3, heads, -1).permute(2, 0, 3, 1, 4)
            cache[:, :, :, start:end] = qkv[1:]
            k, v = cache[:, :, :, :end].unbind()
            mixed = functional.scaled_dot_product_attention(qkv[0], k, v, is_causal=length > 1)
            x = x + functional.linear(mixed.transpose(1, 2).reshape(length, width), *mix)
            hidden = functional.linear(functional.layer_norm(x, [width], *feed_norm), *up)
            x = x + functional.linear(functional.gelu(hidden, approximate="tanh"), *down)
        return functional.linear(functional.layer_norm(x[-1:], [width], *last_norm), tokens).argmax(1)

    first, next_after = choose(torch.randint(vocabulary, [prompt], device=device), 0), wrap(choose)

    def step() -> None:
        with torch.inference_mode():
            ids = first.clone()
            for position in range(prompt, prompt + count):
                ids = next_after(ids, position)
                ids.item()

    return step


MODELS = {"train_gpt": training, "decode_gpt2": decoding}
