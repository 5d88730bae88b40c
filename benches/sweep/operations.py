"""The operation table as PyTorch sees it. A record needs an entry here only where the defaults do not suit it."""

import importlib
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

ROOT = Path(__file__).resolve().parents[2]
Function = Callable[..., Tensor]
Shapes = list[tuple[int, ...]]

LARGE = {1: [1 << 20], 2: [1365, 768], 3: [32, 128, 256]}
"""By the greatest rank of an input: the size of each axis in order of appearance. The last serves any further ones."""
SMALL = {1: [32], 2: [4, 8], 3: [2, 4]}


@dataclass
class Operation:
    name: str
    inputs: list[str]
    """For each input, a letter for each axis, then perhaps `:` and a domain, as in `make_fixtures.py`."""
    function: Function
    cases: dict[str, Shapes] = field(default_factory=dict)
    is_comparable: bool = True
    """False if the two libraries may rightly give different numbers."""


def heads(q: Tensor, k: Tensor, v: Tensor, **settings: Any) -> Tensor:
    """PyTorch has its fast attention only for four axes."""
    return F.scaled_dot_product_attention(q[None], k[None], v[None], **settings)[0]


def shared_heads(q: Tensor, k: Tensor, v: Tensor, mask: Tensor) -> Tensor:
    return heads(q, k.expand(len(q), -1, -1), v.expand(len(q), -1, -1), attn_mask=mask)


def causal_and_padded(q: Tensor, k: Tensor, v: Tensor, mask: Tensor) -> Tensor:
    earlier = torch.ones(q.shape[1], k.shape[1], dtype=torch.bool).tril()
    return heads(q, k, v, attn_mask=(earlier & mask[:, None])[None], scale=0.25)


def quantile(x: Tensor, q: float | Tensor, interpolation: str = "linear") -> Tensor:
    """PyTorch has none for half precision."""
    wide = x.float() if x.dtype.itemsize == 2 else x
    return wide.quantile(q.to(wide.dtype) if isinstance(q, Tensor) else q, 1, interpolation=interpolation).to(x.dtype)


def search(edges: Tensor, x: Tensor, right: bool) -> Tensor:
    return torch.searchsorted(edges.sort().values, x, right=right)


def unique_rows(x: Tensor) -> Tensor:
    """PyTorch's has no gradient, so where one is wanted this picks the first of equals."""
    if not x.requires_grad:
        return x.unique(dim=0)
    values, inverse = x.detach().unique(dim=0, return_inverse=True)
    return x[torch.full((len(values),), len(x)).scatter_reduce(0, inverse, torch.arange(len(x)), "amin")]


def scatter_in_view(x: Tensor, ids: Tensor, y: Tensor) -> Tensor:
    x = x.clone()
    x[:, 1].scatter_(1, ids, y)
    return x


USUAL: dict[str, Function] = {
    "zeros": lambda x: torch.zeros(x.shape),
    "ones": lambda x: torch.ones(x.shape),
    "full": lambda x: torch.full(x.shape, 2.5),
    "arange": lambda x: torch.arange(x.numel(), dtype=torch.float32).view(x.shape),
    "eye": lambda x: torch.eye(*x.shape),
    "linspace": lambda x: torch.linspace(-1, 2, 3 * len(x)),
    "hann_window": lambda x: torch.hann_window(len(x)),
    "zeros_like": torch.zeros_like,
    "ones_like": torch.ones_like,
    "new_eye": lambda x: torch.eye(*x.shape, dtype=x.dtype),
    "gelu": F.gelu,
    "gelu_tanh": lambda x: F.gelu(x, approximate="tanh"),
    "silu": F.silu,
    "mish": F.mish,
    "hard_swish": F.hardswish,
    "cbrt": lambda x: x.abs().pow(1 / 3).copysign(x),
    "lerp/tensor": lambda x, y, weight: x.lerp(y, weight[:, None]),
    "leaky_relu/tensor": F.prelu,
    "elu/tensor": lambda x, alpha: x.where(x > 0, alpha * x.expm1()),
    "cast/i32": lambda x: x.int(),
    "mul/chain": lambda x, gain, shift: (F.gelu(x * gain + shift[:, None]) * x).mean(1),
    "sum": lambda x: x.sum(1, dtype=x.dtype),
    "sum/two": lambda x: x.sum((0, 2), dtype=x.dtype),
    "sum_all": lambda x: x.sum(dtype=x.dtype),
    "prod": lambda x: x.prod(1, dtype=x.dtype),
    "cumsum": lambda x: x.cumsum(1, dtype=x.dtype),
    "cumprod": lambda x: x.cumprod(1, dtype=x.dtype),
    "argmax": lambda x: x.argmax(2),
    "argmin": lambda x: x.argmin(1),
    "top_k": lambda x: x.topk(2, 1).values,
    "top_k/positions": lambda x: x.topk(2, 1).indices,
    "top_k/many": lambda x: x.topk(min(x.shape[1], 50)).values,
    "quantile": lambda x: quantile(x, 0.3),
    "quantile/many": lambda x, i: quantile(x, (i + 0.5) / 4),
    "quantile/lower": lambda x: quantile(x, 0.6, "lower"),
    "quantile/higher": lambda x: quantile(x, 0.4, "higher"),
    "quantile/nearest": lambda x: quantile(x, 0.5, "nearest"),
    "quantile/midpoint": lambda x: quantile(x, 0.4, "midpoint"),
    "searchsorted": lambda edges, x: search(edges, x, False),
    "searchsorted_right": lambda edges, x: search(edges, x, True),
    "unique/rows": unique_rows,
    "scatter_reduce/max": lambda x, i, y: x.scatter_reduce(0, i[:, None].expand_as(y), y, "amax", include_self=False),
    "assign_at": lambda x, i, y: x.index_copy(0, i, y),
    "assign_at/view": scatter_in_view,
    "assign_where": lambda x, mask, y: x.clone().copy_(y.where(mask[:, None], x)),
    "one_hot": lambda ids: F.one_hot(ids.long(), 4).float(),
    "split": lambda x: x.unflatten(1, (2, -1)),
    "lift": lambda x: x.mT.flatten(0, 1).flip(1).unflatten(0, (len(x), -1)).mT,
    "try_merge": lambda x: x.contiguous().view(-1),
    "standardize": lambda x: F.layer_norm(x, x.shape[1:]),
    "lstsq": lambda m, b: torch.linalg.lstsq(m, b).solution,
    "lstsq/wide": lambda m, b: torch.linalg.lstsq(m, b).solution,
    "attention": heads,
    "attention/one": lambda q, k, v: heads(q.T[:, None], k.permute(1, 0, 2), v.permute(2, 0, 1))[:, 0].T,
    "causal_attention": lambda q, k, v: heads(q, k, v, is_causal=True),
    "masked_attention": shared_heads,
    "attention_with": causal_and_padded,
    "attention_with/bias": lambda q, k, v, bias: heads(q, k, v, attn_mask=bias),
    "max_pool": lambda x: F.max_pool2d(x, 3, 2, 1),
    "max_pool/1d": lambda x: F.max_pool1d(x, 3, 2, 1),
    "max_pool/3d": lambda x: F.max_pool3d(x, (1, 2, 3), (1, 2, 2), (0, 1, 1)),
    "max_pool/ceil": lambda x: F.max_pool2d(x, 3, 2, ceil_mode=True),
    "max_pool/dilated": lambda x: F.max_pool2d(x, 2, 1, 1, 2),
    "max_pool_as": lambda x: F.max_pool2d(x, 2, 1),
    "avg_pool": lambda x: F.avg_pool2d(x, 3, 2, 1),
    "avg_pool/1d": lambda x: F.avg_pool1d(x, 2),
    "avg_pool_as": lambda x: F.avg_pool2d(x, (1, 2)),
    "avg_pool/3d": lambda x: F.avg_pool3d(x, 3, 2, 1),
    "avg_pool/ceil": lambda x: F.avg_pool2d(x, 3, 2, 1, ceil_mode=True),
    "avg_pool/elements": lambda x: F.avg_pool2d(x, 3, 1, 1, count_include_pad=False),
    "adaptive_avg_pool": lambda x: F.adaptive_avg_pool2d(x, 3),
    "adaptive_avg_pool/larger": lambda x: F.adaptive_avg_pool1d(x, x.shape[1] * 3 // 2),
    "adaptive_avg_pool/3d": lambda x: F.adaptive_avg_pool3d(x, (2, 2, 3)),
    "adaptive_avg_pool/one": lambda x: F.adaptive_avg_pool2d(x, 1),
    "adaptive_max_pool": lambda x: F.adaptive_max_pool2d(x, 3),
    "adaptive_max_pool/larger": lambda x: F.adaptive_max_pool1d(x, x.shape[1] * 3 // 2),
    "adaptive_max_pool/3d": lambda x: F.adaptive_max_pool3d(x, (2, 2, 3)),
    "adaptive_max_pool/one": lambda x: F.adaptive_max_pool2d(x, 1),
    "bce_with_logits": lambda x, y: F.binary_cross_entropy_with_logits(x, y.T),
}
"""What a user would write, where the fixtures' reference gets the same numbers by other work."""

SAMPLERS: dict[str, tuple[str, Function]] = {
    "rand": ("ab", lambda x: torch.rand(x.shape)),
    "randn": ("ab", lambda x: torch.randn(x.shape)),
    "randint": ("ab", lambda x: torch.randint(1000, x.shape)),
    "randperm": ("a", lambda x: torch.randperm(len(x))),
    "new_rand": ("ab", lambda x: torch.rand(x.shape, dtype=x.dtype)),
    "new_randn": ("ab", lambda x: torch.randn(x.shape, dtype=x.dtype)),
    "rand_like": ("ab", torch.rand_like),
    "randn_like": ("ab", torch.randn_like),
    "attention_with/dropout": ("abd", lambda x: heads(x, x, x, dropout_p=0.1)),
    "categorical": ("ab", lambda x: torch.multinomial(x.softmax(1), 1)[:, 0]),
}

DOMAINS = {"prod": "ab:near_one", "cumprod": "abd:near_one"}
"""Inputs that differ from the fixtures', since a long product of those would leave the range of its type."""

INDEX_TYPES = {"take/matched": torch.int32, "cross_entropy_each": torch.int32, "cross_entropy_each_with": torch.int32}
"""The records whose indices are not `i64`."""

GRAPH = {"large": "4096x64 16384 16384x64", "narrow": "50000x3 350000 350000x3"}
ATTENTION = {"large": "16x256x64 16x256x64 16x256x64", "small": "2x4x4 2x4x4 2x4x4"}
SQUARE = {"large": "16x128x128", "single": "1x512x512", "narrow": "10000x4x4"}
TALL = {"large": "16x192x96", "single": "1x512x512", "narrow": "2000x7x6", "small": "1x7x6"}
WIDE = {"large": "16x96x192", "narrow": "10000x3x3", "small": "1x6x7"}
SHAPES = {
    "slice_as": {"large": "262144x4", "small": "8x4"},
    "swap": {"large": "128x64x128", "small": "2x4x2"},
    "diagonal": {"large": "128x64x128", "small": "4x2x4"},
    "trace": {"large": "64x128x128"},
    "part": {"large": "200000x5", "small": "8x5"},
    "linspace": {"large": "350000x1"},
    "flip": {"long": "1x1048576x1"},
    "top_k/many": {"large": "1x50257", "small": "1x64"},
    "pad_with": {"narrow": "175000x6", "long": "1x1048576"},
    "pad_with/image": {"large": "320x56x56"},
    "take": {"large": "1365x768 8x96", "small": "4x8 2x2"},
    "median": {"long": "1x1048576", "narrow": "175000x6"},
    "quantile/many": {"large": "1365x768 5", "small": "4x8 3"},
    "cummax": {"long": "1x1048576", "narrow": "175000x6"},
    "searchsorted": {"large": "1024 1365x256", "small": "8 4x8"},
    "searchsorted_right": {"large": "2048x64 2048x192", "narrow": "50000x8 50000x2"},
    "unique": {"large": "512x512"},
    "unique/rows": {"large": "8192x3", "small": "8x3"},
    "unique_counts": {"large": "512x512"},
    "unique_inverse": {"large": "512x512"},
    "scatter_reduce/max": GRAPH,
    "scatter_reduce/mean": GRAPH,
    "scatter_reduce/sum": GRAPH,
    # PyTorch leaves open which of two writes to one position stays, so these have few for their size.
    "assign_at": {"large": "16384x64 256 256x64", "small": "16x2 2 2x2"},
    "assign_at/view": {"large": "512x2x1024 512x16 512x16", "small": "2x2x8 2x1 2x1"},
    "fill_at": {"large": "1365x768 64", "small": "4x8 2"},
    "fill_where/view": {"large": "512x2x1024 1024"},
    "triu": {"narrow": "100000x3x3"},
    "dot": {
        "large": "4x128x512 512x512",
        "one-row": "1x1x4096 4096x4096",
        "few-rows": "1x6x1024 1024x4096",
    },
    "dot/batch": {"large": "32x128x64 32x64x128", "narrow": "20000x3x3 20000x3x3"},
    "dot/two": {"large": "256x16x32 32x256x16"},
    "attention": ATTENTION,
    "causal_attention": ATTENTION,
    "attention/one": {"large": "64x16 1024x16x64 1024x64x16"},
    "masked_attention": {"large": "16x256x64 256x64 256x64 256x256"},
    "attention_with": {"large": f"{ATTENTION['large']} 16x256", "small": f"{ATTENTION['small']} 2x4"},
    "attention_with/bias": {"large": f"{ATTENTION['large']} 256x256", "small": f"{ATTENTION['small']} 4x4"},
    "attention_with/window": ATTENTION,
    "attention_with/dropout": {"large": "16x256x64"},
    "rotary": {"large": "32x512x64 512", "one-token": "32x1x128 1"},
    "rotary/interleaved": {"large": "32x512x64 512x32"},
    "conv": {"large": "2x32x56x56 32x32x3x3", "small": "1x2x4x4 2x2x3x3"},
    "conv/1d": {"large": "512x5x64 64x64x3", "small": "2x5x2 2x2x3"},
    "conv/depthwise": {"large": "2x96x56x56 96x1x7x7", "small": "1x2x4x4 2x1x3x3"},
    "conv/3d": {
        "large": "1x16x16x28x28 32x16x3x3x3",
        "small": "1x2x2x4x4 2x2x3x3x3",
        "one-channel": "1x1x32x48x48 16x1x3x3x3",
    },
    "conv/uneven": {"large": "2x32x56x56 32x32x2x2", "small": "1x2x4x4 2x2x2x2"},
    "conv/reflect": {"large": "2x32x56x56 32x32x3x3", "small": "1x2x4x4 2x2x3x3"},
    "conv/circular": {"large": "8x64x1024 64x64x3", "small": "2x2x5 2x2x3"},
    "conv_transpose": {
        "large": "2x64x28x28 64x32x3x3",
        "small": "1x2x4x4 2x2x3x3",
        "three-channels": "4x64x32x32 64x3x4x4",
    },
    "conv_transpose/1d": {"large": "8x512x64 64x64x3", "small": "2x5x2 2x2x3"},
    "conv_transpose/3d": {"large": "1x32x8x24x24 32x16x2x2x2", "small": "1x2x2x2x2 2x2x2x2x2"},
    "conv_transpose/depthwise": {"large": "2x96x28x28 96x1x4x4", "small": "1x2x4x4 2x1x4x4"},
    "conv_transpose_as": {"large": "32x2x2048 32x16x3x2", "small": "4x2x4 4x2x3x2"},
    "conv_as": {"large": "32x5x2048 32x16x2x2", "small": "4x5x4 4x2x2x2"},
    "conv_as/1d": {"large": "1024x5 512x1024x2", "small": "2x5 4x2x2"},
    "max_pool": {"large": "80x112x112"},
    "avg_pool": {"large": "80x112x112"},
    "max_pool/3d": {"large": "32x8x56x56"},
    "max_pool/ceil": {"large": "80x112x112"},
    "max_pool/dilated": {"large": "80x112x112"},
    "avg_pool/3d": {"large": "32x16x44x44"},
    "avg_pool/ceil": {"large": "80x112x112"},
    "avg_pool/elements": {"large": "768x35x35", "single": "1x1024x1024"},
    "adaptive_avg_pool": {"large": "4096x14x14", "few": "3x500x700"},
    "adaptive_avg_pool/larger": {"long": "1x700001"},
    "adaptive_avg_pool/3d": {"large": "512x9x14x14"},
    "adaptive_avg_pool/one": {"large": "16384x7x7"},
    "adaptive_max_pool": {"large": "4096x14x14", "few": "3x500x700"},
    "adaptive_max_pool/larger": {"long": "1x700001"},
    "adaptive_max_pool/3d": {"large": "512x9x14x14"},
    "adaptive_max_pool/one": {"large": "16384x7x7"},
    "max_pool_as": {"large": "256x3x1024", "small": "2x3x4"},
    "avg_pool_as": {"large": "80000x3x4", "small": "2x3x4"},
    "rfft": {"large": "2048x512", "long": "1x1048576", "narrow": "65536x16", "prime": "1024x1009"},
    "rfft_with": {"large": "16x441x128", "small": "2x5x4"},
    "irfft": {"large": "2048x257x2", "small": "4x5x2", "long": "1x524289x2"},
    "irfft_with": {"large": "2x221x2048", "small": "2x3x4"},
    "fft": {"large": "1024x512x2", "small": "4x4x2"},
    "fft_with": {"large": "1024x513x2", "small": "4x4x2"},
    "ifft": {"large": "1024x500x2", "small": "4x4x2"},
    "ifft_with": {"large": "1024x2x512", "small": "4x2x4"},
    "stft": {"large": "4x160000 400", "small": "2x16 8"},
    "stft/plain": {"large": "160000x2", "small": "16x2"},
    "istft": {"large": "4x500x257x2 512", "small": "2x3x5x2 8"},
    "resize": {"large": "2x32x64x64", "small": "1x2x4x4"},
    "resize/exact": {"large": "2x96x96x32", "small": "1x4x4x2", "narrow": "1x480x640x3"},
    "resize/linear": {"large": "2x32x64x64", "small": "1x2x4x4", "narrow": "8x512x8x8"},
    "resize/corners": {"large": "2x64x64x32", "small": "1x4x4x2", "narrow": "1x240x320x3"},
    "resize/cubic": {"large": "2x3x320x320", "small": "1x2x4x4"},
    "resize/antialias": {"large": "1x3x480x640", "small": "1x2x5x4"},
    "resize/cubic_antialias": {"large": "1x480x640x3", "small": "1x5x4x2"},
    "resize/1d": {"large": "8x80x1000", "small": "1x2x8", "long": "1x1x500000"},
    "resize/3d": {"large": "8x32x48x48", "small": "1x2x4x4"},
    "grid_sample": {"large": "2x32x96x96 2x96x96x2", "small": "1x2x4x4 1x2x2x2", "narrow": "8x3x112x112 8x112x112x2"},
    "grid_sample/border": {"large": "2x96x96x32 2x96x96x2", "small": "1x4x4x2 1x2x2x2"},
    "grid_sample/nearest": {"large": "2x32x96x96 2x96x96x2", "small": "1x2x4x4 1x2x2x2"},
    "grid_sample/cubic": {"large": "2x8x96x96 2x96x96x2", "small": "1x2x4x4 1x2x2x2"},
    "grid_sample/3d": {"large": "8x32x32x32 30000x3", "small": "2x2x4x4 4x3"},
    "group_norm": {"large": "4x256x32x32 256 256", "small": "2x4x2x2 4 4", "narrow": "32x512x7x7 512 512"},
    "group_norm/channels_last": {
        "large": "4x32x32x256 256 256",
        "small": "2x2x2x4 4 4",
        "narrow": "32x7x7x512 512 512",
    },
    "group_norm/vectors": {"large": "1365x768 768 768"},
    "solve": {"large": "16x128x128 16x128x32", "single": "1x768x768 1x768x8", "narrow": "10000x4x4 10000x4x1"},
    "solve/vector": {"large": "16x128x128 128x16"},
    "cholesky": {"large": "16x128x128", "single": "1x768x768", "narrow": "10000x4x4"},
    "solve_triangular": {"large": "16x128x128 16x128x32", "narrow": "10000x4x4 10000x4x1"},
    "solve_triangular/upper": {"large": "1x768x768 1x768x64"},
    "solve_triangular/unit": {"large": "16x128x128 16x128x32"},
    **dict.fromkeys(("inverse", "det", "slogdet", "eigvalsh"), SQUARE),
    "matrix_exp": SQUARE | {"single": "1x256x256"},
    **{name: {"large": "500x12x12"} for name in ("slogdet/sign", "truncated_pinv")},
    **dict.fromkeys(("pinv", "qr"), TALL),
    # The values of one large matrix lie so close that the gradients of its vectors are mostly rounding. So that case
    # goes to the records that find the vectors too, but give the values.
    "svd": {case: shapes for case, shapes in TALL.items() if case != "single"},
    "eigh": {case: shapes for case, shapes in SQUARE.items() if case != "single"},
    **{name: {"large": "500x12x12", "single": "1x512x512"} for name in ("eigh/values", "svd/values")},
    **dict.fromkeys(("pinv/wide", "qr/wide", "svd/wide", "svdvals"), WIDE),
    "lstsq": {"large": "16x192x96 16x192x4", "single": "1x2048x32 1x2048x1", "small": "1x7x6 1x7x1"},
    "lstsq/wide": {"large": "2000x6x7 2000x6x1", "small": "1x6x7 1x6x1"},
    "cross": {"large": "350000x3 350000x3", "small": "1x3 1x3"},
    "cross/spread": {"large": "3 64x3x4096", "small": "3 2x3x4"},
}
"""Shapes that replace the defaults, where a record fixes some sizes or its work outgrows its data, and further cases."""
SHAPES |= {
    name: {"narrow": "175000x6"} for name in ("prod", "std", "log_softmax", "sort", "rms_norm", "standardize")
} | {"rms_norm": {"narrow": "175000x6 6"}}


def default_shapes(inputs: list[str], sizes: dict[int, list[int]]) -> Shapes:
    axes = [spec.partition(":")[0] for spec in inputs]
    listed = sizes[min(max(map(len, axes)), 3)]
    size = {letter: listed[min(at, len(listed) - 1)] for at, letter in enumerate(dict.fromkeys("".join(axes)))}
    return [tuple(size[letter] for letter in letters) for letters in axes]


def table() -> dict[str, Operation]:
    sys.path.append(str(ROOT / "runtime/tests/operations"))
    records = importlib.import_module("records").RECORDS
    operations = [
        Operation(it.name, DOMAINS.get(it.name, it.inputs).split(), USUAL.get(it.name, it.reference)) for it in records
    ]
    operations += [Operation(name, [inputs], call, is_comparable=False) for name, (inputs, call) in SAMPLERS.items()]
    for operation in operations:
        # PyTorch's `topk` leaves the order of equal elements open.
        operation.is_comparable &= operation.name != "top_k/positions"
        operation.cases = {
            "large": default_shapes(operation.inputs, LARGE),
            "small": default_shapes(operation.inputs, SMALL),
        } | {
            case: [tuple(map(int, shape.split("x"))) for shape in shapes.split()]
            for case, shapes in SHAPES.get(operation.name, {}).items()
        }
    return {operation.name: operation for operation in operations}


def tenfold(operation: Operation) -> Shapes:
    """The large case with ten times the size along one axis: the first, unless the record ties that to another."""
    axes = [spec.partition(":")[0] for spec in operation.inputs]
    tied = {
        "conv_as": "b",
        "conv_transpose_as": "b",
        "swap": "b",
        "diagonal": "a",
        "attention/one": "c",
        "cross/spread": "a",
        "irfft_with": "a",
    }
    letter = tied.get(operation.name, axes[0][0])
    return [
        tuple(size * (10 if axis == letter else 1) for axis, size in zip(letters, shape, strict=True))
        for letters, shape in zip(axes, operation.cases["large"], strict=True)
    ]
