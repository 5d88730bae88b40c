"""Typed tensor functions from Rust. `numpy.from_dlpack` and `torch.from_dlpack` take their results."""

from ._native import Average, attention_pool, snake_backward, snake_forward, time_major

__all__ = ["Average", "attention_pool", "snake_backward", "snake_forward", "time_major"]
