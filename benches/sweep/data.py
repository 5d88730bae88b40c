"""Seeded inputs of any size, in the domains that the fixtures name."""

from functools import lru_cache

import torch
from torch import Tensor

from .operations import INDEX_TYPES, Operation, Shapes

DTYPES = {
    "f64": torch.float64,
    "f32": torch.float32,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "i64": torch.int64,
    "i32": torch.int32,
    "u8": torch.uint8,
    "bool": torch.bool,
}


@lru_cache(maxsize=64)
def values(shape: tuple[int, ...], domain: str, dtype: torch.dtype, seed: int) -> Tensor:
    seeded = torch.Generator().manual_seed(seed)
    if domain == "mask" or dtype == torch.bool:
        return torch.rand(shape, generator=seeded) < 0.6
    x = torch.randn(shape, generator=seeded)
    if dtype == torch.uint8:
        x = (x * 40 + 128).clamp(0, 255)
    elif not dtype.is_floating_point:
        x = x.sign() * (1 if domain == "near_one" else x.abs() * 30 + 1)
    elif domain in ("matrix", "definite"):
        x = (x + x.mT) / (8 * shape[-1] ** 0.5) + torch.eye(shape[-1])
    elif domain in ("graded", "spectrum"):
        x = (x + x.mT if domain == "spectrum" else x) / (8 * max(shape[-2:]) ** 0.5)
        x.diagonal(0, -2, -1).add_(torch.linspace(1, 3, min(shape[-2:])))
    elif domain == "rate":
        x = x / shape[-1] ** 0.5
    elif domain:
        x = {
            "positive": lambda: x.abs() + 0.25,
            "above_one": lambda: x.abs() + 1.25,
            "divisor": lambda: x.sign() * (x.abs() + 0.5),
            "probability": x.sigmoid,
            "grid": lambda: x.tanh() * 1.02,
            "unit": lambda: x.tanh() * 0.9,
            "near_one": lambda: 1 + x / 64,
        }[domain]()
    return x.to(dtype)


def inputs(operation: Operation, shapes: Shapes, dtype: torch.dtype) -> list[Tensor]:
    """A domain that is a letter stands for positions along the first input's axis of that name."""
    first, tensors = operation.inputs[0].partition(":")[0], []
    for seed, (spec, shape) in enumerate(zip(operation.inputs, shapes, strict=True)):
        domain = spec.partition(":")[2]
        if len(domain) == 1:
            bound = shapes[0][first.index(domain)] if domain in first else 4
            ids = torch.randint(bound, shape, generator=torch.Generator().manual_seed(seed))
            tensors.append(ids.to(dtype if seed == 0 else INDEX_TYPES.get(operation.name, torch.int64)))
        else:
            tensors.append(values(shape, domain, dtype, seed))
    return tensors


def reverse(x: Tensor) -> Tensor:
    return x.permute(*reversed(range(x.dim())))
