"""Element-wise functions."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from .record import ANY, BOOL, FLOAT, NUMBER, Record, unary


def binary(name: str, f: Callable[..., Tensor], dtypes: tuple[torch.dtype, ...] = NUMBER) -> Record:
    """The right operand is broadcast, and has its axes in another order than the left."""
    return Record(name, dtypes, "abd da", lambda x, y: f(x, y.T[:, None, :]), empty="ab")


def clamp(x: Tensor, low: Tensor, high: Tensor) -> Tensor:
    return (x | low) & high if x.dtype == torch.bool else x.clamp(low, high)


def divide(x: Tensor, y: Tensor) -> Tensor:
    return torch.div(x, y, rounding_mode=None if x.is_floating_point() else "trunc")


def gated(f: Callable[[Tensor], Tensor]) -> Callable[[Tensor], Tensor]:
    """An activation that tends to `relu`, and reaches it at the infinities. PyTorch gives NaN there."""
    return lambda x: x.relu().where(x.isinf(), f(x.masked_fill(x.isinf(), 0)))


RECORDS = [
    unary("neg", torch.neg, NUMBER),
    unary("not", torch.logical_not, BOOL),
    unary("abs", torch.abs, NUMBER),
    unary("sign", torch.sign, NUMBER),
    unary("square", torch.square, NUMBER),
    unary("relu", torch.relu, NUMBER),
    unary("floor", torch.floor, NUMBER),
    unary("ceil", torch.ceil, NUMBER),
    unary("round", torch.round, NUMBER),
    unary("recip", torch.reciprocal),
    unary("sqrt", torch.sqrt, domain="positive"),
    unary("rsqrt", torch.rsqrt, domain="positive"),
    unary("exp", torch.exp),
    unary("exp_m1", torch.expm1),
    unary("ln", torch.log, domain="positive"),
    unary("log2", torch.log2, domain="positive"),
    unary("ln_1p", torch.log1p, domain="unit"),
    unary("sin", torch.sin),
    unary("cos", torch.cos),
    unary("tan", torch.tan, domain="unit"),
    unary("asin", torch.asin, domain="unit"),
    unary("acos", torch.acos, domain="unit"),
    unary("atan", torch.atan),
    unary("sinh", torch.sinh),
    unary("cosh", torch.cosh),
    unary("tanh", torch.tanh),
    unary("erf", torch.erf),
    unary("sigmoid", torch.sigmoid),
    unary("gelu", gated(F.gelu)),
    unary("gelu_tanh", gated(lambda x: F.gelu(x, approximate="tanh"))),
    unary("silu", gated(F.silu)),
    unary("softplus", F.softplus),
    unary("is_nan", torch.isnan, ANY),
    unary("is_finite", torch.isfinite, ANY),
    unary("clamp", lambda x: x.clamp(-1, 2), NUMBER),
    unary("pow/number", lambda x: x**3, NUMBER),
    unary("cast/f64", lambda x: x.double(), ANY),
    unary("cast/i32", lambda x: x.nan_to_num(0).clamp(-(2**31), 2**31 - 1).long()),
    unary("cast/bool", lambda x: x.bool(), ANY),
    binary("add", torch.add),
    binary("sub", torch.sub),
    binary("mul", torch.mul),
    binary("div", divide),
    Record("rem", NUMBER, "ab b:divisor", torch.fmod),
    Record("remainder", NUMBER, "ab b:divisor", torch.remainder),
    Record("clamp/tensors", ANY, "abd b d", lambda x, low, high: clamp(x, low[:, None], high)),
    binary("atan2", torch.atan2, FLOAT),
    binary("minimum", torch.minimum, ANY),
    binary("maximum", torch.maximum, ANY),
    binary("lt", torch.lt, ANY),
    binary("le", torch.le, ANY),
    binary("gt", torch.gt, ANY),
    binary("ge", torch.ge, ANY),
    binary("eq", torch.eq, ANY),
    binary("ne", torch.ne, ANY),
    binary("and", torch.logical_and, BOOL),
    binary("or", torch.logical_or, BOOL),
    binary("xor", torch.logical_xor, BOOL),
    Record("pow", FLOAT, "ab:positive b", torch.pow),
    Record("if_else", ANY, "ab:mask ab b", torch.where),
    Record("mul/chain", FLOAT, "ab b a", lambda x, g, r: (gated(F.gelu)(x * g + r[:, None]) * x).mean(1)),
]
