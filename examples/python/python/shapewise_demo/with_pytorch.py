"""The part of the demonstration that needs PyTorch."""

import statistics
import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from numpy.typing import NDArray

from . import attention_pool
from .autograd import snake, snake_in_pytorch

Activation = Callable[[torch.Tensor, torch.Tensor], torch.Tensor]


def train(activation: Activation, steps: int = 200) -> list[float]:
    """Fits a network of one hidden layer to a wave, and gives the loss at each step."""
    torch.manual_seed(0)
    first, last = torch.nn.Linear(1, 64), torch.nn.Linear(64, 1)
    frequency = torch.ones(64, requires_grad=True)
    optimizer = torch.optim.Adam([*first.parameters(), frequency, *last.parameters()], lr=0.01)
    times = torch.linspace(-3, 3, 128).reshape(4, 32, 1)
    losses = []
    for _ in range(steps):
        loss = (last(activation(first(times), frequency)) - (3 * times).sin()).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


def both_passes(activation: Activation, x: torch.Tensor, frequency: torch.Tensor, upstream: torch.Tensor) -> None:
    torch.autograd.grad(activation(x, frequency), (x, frequency), upstream)


def side_by_side(calls: list[Callable[[], object]], number: int) -> list[float]:
    """The median microseconds of each call, over rounds in which they take turns."""
    rounds = [[timeit.timeit(call, number=number) / number for call in calls] for _ in range(9)]
    return [1e6 * statistics.median(times) for times in zip(*rounds, strict=True)]


def show(arrays: list[NDArray[Any]], quick: bool) -> None:
    pooled = torch.from_dlpack(attention_pool(*map(torch.from_numpy, arrays)))
    print(f"From PyTorch: it starts with {pooled[0, :3]}")

    activations: list[Activation] = [snake, snake_in_pytorch]
    ours, theirs = map(train, activations)
    print(f"Training through Rust: the loss falls from {ours[0]:.4f} to {ours[-1]:.4f}")
    print(f"The same in PyTorch alone: from {theirs[0]:.4f} to {theirs[-1]:.4f}")

    print(f"\n{'snake, in microseconds':<38}{'Rust':>10}{'PyTorch':>10}{'speed':>8}")
    for batch, length, number in [(1, 16, 500), (8, 256, 100), (64, 1024, 5)][: 1 if quick else None]:
        x, upstream = torch.randn(batch, length, 64, requires_grad=True), torch.randn(batch, length, 64)
        frequency = (torch.rand(64) + 0.5).requires_grad_()
        passes: dict[str, list[Callable[[], object]]] = {
            "forward": [partial(activation, x, frequency) for activation in activations],
            "forward and backward": [partial(both_passes, each, x, frequency, upstream) for each in activations],
        }
        for name, calls in passes.items():
            rust, pytorch = side_by_side(calls, number)
            print(f"{f'{list(x.shape)} {name}':<38}{rust:>10.0f}{pytorch:>10.0f}{pytorch / rust:>7.1f}x")
