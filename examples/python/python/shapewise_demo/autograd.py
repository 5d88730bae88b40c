"""A Rust function that PyTorch's autograd trains through."""

from typing import Any

import torch

from ._native import snake_backward, snake_forward


# ANCHOR: function
class Snake(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: torch.Tensor, frequency: torch.Tensor) -> torch.Tensor:
        ctx.save_for_backward(x, frequency)
        return torch.from_dlpack(snake_forward(x.detach(), frequency.detach()))

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, upstream: torch.Tensor) -> tuple[torch.Tensor, ...]:
        x, frequency = ctx.saved_tensors
        gradients = snake_backward(x.detach(), frequency.detach(), upstream.detach())
        # Autograd adds to these in place, and cannot tell if one is a view of `upstream`.
        return tuple(torch.from_dlpack(gradient, copy=True) for gradient in gradients)
        # ANCHOR_END: function


def snake(x: torch.Tensor, frequency: torch.Tensor) -> torch.Tensor:
    """The snake activation of `x`, which is `[B, T, 64]`, computed in Rust."""
    result: torch.Tensor = Snake.apply(x, frequency)
    return result


def snake_in_pytorch(x: torch.Tensor, frequency: torch.Tensor) -> torch.Tensor:
    """The same function, to compare with."""
    return x + (x * frequency).sin().square() / frequency
