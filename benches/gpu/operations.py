"""Single operations, as a PyTorch user would write them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch.nn import functional

from .rows import COPY, Row

Function = Callable[..., Any]
Step = Callable[[], object]
Wrap = Callable[[Function], Function]
"""Compiles a function, or leaves it as it is."""

TYPES = {"f32": torch.float32, "tf32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}

OF_ONE_TENSOR: dict[str, Function] = {
    COPY: lambda x: x.clone(),
    "cast": lambda x: x.bfloat16() if x.dtype == torch.float32 else x.float(),
    "transpose": lambda x: x.t().contiguous(),
    "softmax": lambda x: x.softmax(1),
    "softmax_columns": lambda x: x.softmax(0),
    "sum": lambda x: x.sum(1),
    "sum_columns": lambda x: x.sum(0),
    "sum_all": lambda x: x.sum(),
    "sum_middle": lambda x: x.sum(1),
    "max": lambda x: x.amax(1),
    "argmax": lambda x: x.argmax(1),
    "cumsum": lambda x: x.cumsum(1),
    "cumprod": lambda x: x.cumprod(1),
    "sort": lambda x: x.sort(1).values,
    "randn": lambda x: torch.randn_like(x),
}


def program(operation: str, sizes: list[int], dtype: torch.dtype, device: str) -> tuple[Function, list[torch.Tensor]]:
    """The function and its arguments."""

    def random(*shapes: list[int]) -> list[torch.Tensor]:
        return [torch.randn(shape, dtype=dtype, device=device) for shape in shapes]

    def ids(limit: int) -> torch.Tensor:
        return torch.randint(limit, sizes[:1], device=device)

    last = sizes[-1:]
    match operation, sizes:
        case _ if operation in OF_ONE_TENSOR:
            return OF_ONE_TENSOR[operation], random(sizes)
        case "add", _:
            return torch.add, random(sizes, sizes)
        case "chain", _:
            return lambda x, a, b, r: functional.gelu(x * a + b) + r, random(sizes, last, last, sizes)
        case "add_permuted", _:
            return lambda x, y: x + y.t(), random(sizes, sizes[::-1])
        case "concat", _:
            return lambda x, y: torch.cat([x, y], 1), random(sizes, sizes)
        case "layer_norm", _:
            return lambda x, gain, bias: functional.layer_norm(x, last, gain, bias), random(sizes, last, last)
        case "rms_norm", _:
            return lambda x, gain: functional.rms_norm(x, last, gain, 1e-5), random(sizes, last)
        case "take", [rows, _]:
            return functional.embedding, [torch.randperm(rows, device=device), *random(sizes)]
        case "scatter_add" | "scatter_add_one", [rows, _]:
            targets = ids(rows if operation == "scatter_add" else 1)
            return lambda table, values, at: table.index_add(0, at, values), [*random(sizes, sizes), targets]
        case "cross_entropy", [_, classes]:
            return functional.cross_entropy, [*random(sizes), ids(classes)]
        case "top_k", [rows, columns, top]:
            return lambda x: x.topk(top), random([rows, columns])
        case "conv3x3", [_, channels, _, _]:
            return lambda x, weight: functional.conv2d(x, weight, padding=1), random(sizes, [channels, channels, 3, 3])
        case "product" | "product_batched", [*batch, m, k, n]:
            return torch.matmul, random([*batch, m, k], [*batch, k, n])
        case "product_transposed", [m, k, n]:
            return functional.linear, random([m, k], [n, k])
        case "attn" | "attn_causal" | "attn_padded", [sequences, heads, queries, keys, depth]:
            tensors = random(*([sequences, heads, length, depth] for length in (queries, keys, keys)))
            if operation == "attn_padded":
                lengths = keys - torch.arange(sequences, device=device) * keys // (2 * sequences)
                tensors.append(torch.arange(keys, device=device) < lengths.view(-1, 1, 1, 1))
            return partial(functional.scaled_dot_product_attention, is_causal=operation == "attn_causal"), tensors
    raise ValueError(f"PyTorch's side has no operation {operation} of sizes {sizes}")


def prepare(row: Row, device: str, wrap: Wrap) -> Step:
    operation = row.operation.removesuffix("+grad")
    function, arguments = program(operation, row.sizes, TYPES[row.element], device)
    forward = partial(wrap(function), *arguments)
    if operation == row.operation:
        return forward
    leaves = [argument.requires_grad_() for argument in arguments if argument.is_floating_point()]
    gradient = torch.randn_like(forward())
    return lambda: torch.autograd.grad(forward(), leaves, gradient)
