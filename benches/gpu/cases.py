"""Turns a row into the step that PyTorch runs."""

import torch

from . import operations
from .models import MODELS
from .operations import Step
from .rows import Row


def prepare(row: Row, compiled: bool, small: bool) -> Step:
    """A small run is a rehearsal, on the CPU."""
    device = "cpu" if small else "cuda"
    torch.manual_seed(0)
    torch.set_float32_matmul_precision("high" if row.element == "tf32" else "highest")
    # By default PyTorch rounds the operands of f32 convolutions, which shapewise does only on request.
    torch.backends.cudnn.allow_tf32 = row.element == "tf32"
    if compiled:
        # Otherwise a function that was compiled for another case's sizes would be compiled for any sizes.
        torch.compiler.reset()
    wrap: operations.Wrap = compile_function if compiled else lambda function: function
    if row.operation in MODELS:
        return MODELS[row.operation](row.sizes, device, wrap)
    return operations.prepare(row, device, wrap)


def compile_function(function: operations.Function) -> operations.Function:
    # Kernels are tuned at their first run. A choice made while other processes shared the GPU must not be kept.
    compiled: operations.Function = torch.compile(function, options={"autotune_local_cache": False})
    return compiled
