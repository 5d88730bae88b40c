"""Writes pictures.safetensors: what PyTorch gives for every setting of a resize and of grid sampling.

    python runtime/tests/operations/make_pictures.py

The table has a few settings in every type and layout. This has all of them, in `float64`, and many sizes.
"""

import itertools
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from safetensors.torch import save_file
from torch import Tensor

LONGEST_NEAREST = 48
LONGEST = 9


def resized(x: Tensor, longest: int, mode: str, **settings: Any) -> Tensor:
    """The first elements of `x` at each size, resized to each size, one after another."""
    pairs = itertools.product(range(1, longest + 1), repeat=2)
    rows = (F.interpolate(x[:old].view(1, 1, 1, old), (1, new), mode=mode, **settings) for old, new in pairs)
    return torch.cat([row.flatten() for row in rows])


def main() -> None:
    torch.manual_seed(0)
    signal, picture = torch.randn(LONGEST, dtype=torch.float64), torch.randn(1, 2, 3, 5, dtype=torch.float64)
    # Some points lie on pixels, edges and mirrors, and some lie several reflections away.
    grid = torch.cat([torch.randint(-6, 7, (12, 2)) / 4, torch.rand(12, 2) * 2.6 - 1.3, torch.randn(6, 2) * 4]).double()
    upstream = torch.randn(2, len(grid), dtype=torch.float64)
    tensors = {"signal": signal, "picture": picture[0], "grid": grid, "upstream": upstream}

    for mode in ("nearest", "nearest-exact"):
        # A checksum of the positions picked. PyTorch's kernels differ at a few ties, and this one is for `float32`.
        ramp = torch.arange(LONGEST_NEAREST, dtype=torch.float32).view(1, 1, -1, 1).expand(1, 2, -1, 4)
        pairs = itertools.product(range(1, LONGEST_NEAREST + 1), repeat=2)
        rows = (F.interpolate(ramp[:, :, :old].contiguous().movedim(3, 1), (2, new), mode=mode) for old, new in pairs)
        tensors[mode] = torch.stack([(row[0, 0, 0] * torch.arange(1, row.shape[3] + 1)).sum() for row in rows]).int()
    for mode, corners, antialias in itertools.product(("bilinear", "bicubic"), (False, True), (False, True)):
        name = f"{mode} {corners} {antialias}".lower()
        tensors[name] = resized(signal, LONGEST, mode, align_corners=corners, antialias=antialias)
    modes, outsides = ("nearest", "bilinear", "bicubic"), ("zeros", "border", "reflection")
    for mode, outside, corners in itertools.product(modes, outsides, (False, True)):
        inputs = picture.clone().requires_grad_(), grid.clone().requires_grad_()
        samples = F.grid_sample(inputs[0], inputs[1][None, None], mode, outside, corners)[0, :, 0]
        parts = [samples, *torch.autograd.grad(samples, inputs, upstream)]
        tensors[f"{mode} {outside} {corners}".lower()] = torch.cat([part.detach().flatten() for part in parts])
    save_file({name: x.contiguous() for name, x in tensors.items()}, Path(__file__).with_name("pictures.safetensors"))


if __name__ == "__main__":
    main()
