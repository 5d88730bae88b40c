"""Element-wise functions."""

from collections.abc import Callable

import torch
import torch.nn.functional as F
from torch import Tensor

from .record import ANY, BOOL, FLOAT, INT, NUMBER, Record, unary

INTEGRAL = (*INT, torch.uint8)
BITS = (*INTEGRAL, *BOOL)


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


class CubeRoot(torch.autograd.Function):
    """PyTorch has none. A power of the size has the right value, but no slope at 0."""

    @staticmethod
    def forward(context, x: Tensor) -> Tensor:
        root = x.abs().pow(1 / 3).copysign(x)
        context.save_for_backward(root)
        return root

    @staticmethod
    def backward(context, grad: Tensor) -> Tensor:
        return grad / (3 * context.saved_tensors[0].square())


def leaky(x: Tensor, slope: Tensor) -> Tensor:
    """A slope of 0 gives 0 at -inf, as `relu` does. PyTorch gives NaN there."""
    return F.prelu(x, slope).masked_fill(x.isneginf() & (slope == 0), 0)


def elu(x: Tensor, alpha: Tensor) -> Tensor:
    """PyTorch's takes only a number. Each side is kept from the elements that the other takes."""
    is_kept = x > 0
    return x.where(is_kept, alpha.where(~is_kept, 0) * F.elu(x.where(~is_kept, 0)))


def lerp(x: Tensor, y: Tensor, weight: Tensor) -> Tensor:
    """A weight of 0 or 1 gives that end, where PyTorch gives NaN if the difference is not finite."""
    weight, is_finite = weight[:, None], (y - x).isfinite()
    return x.where((weight == 0) & ~is_finite, y.where((weight == 1) & ~is_finite, x.lerp(y, weight)))


RECORDS = [
    unary("neg", torch.neg, NUMBER),
    unary("not", torch.bitwise_not, BITS),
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
    unary("log10", torch.log10, domain="positive"),
    unary("cbrt", CubeRoot.apply),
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
    unary("asinh", torch.asinh),
    unary("acosh", torch.acosh, domain="above_one"),
    unary("atanh", torch.atanh, domain="unit"),
    unary("erf", torch.erf),
    unary("sigmoid", torch.sigmoid),
    unary("gelu", gated(F.gelu)),
    unary("gelu_tanh", gated(lambda x: F.gelu(x, approximate="tanh"))),
    unary("silu", gated(F.silu)),
    unary("softplus", F.softplus),
    unary("mish", gated(F.mish)),
    unary("hard_swish", gated(F.hardswish)),
    # Each type has a greatest number of its own, so the record bounds the result, and `edges.rs` looks at those.
    unary("nan_to_num", lambda x: x.nan_to_num().clamp(-8, 8)),
    unary("nan_to_num_with", lambda x: x.nan_to_num(0.5, 7, -9)),
    Record("nan_to_num_with/tensor", FLOAT, "ab b", lambda x, y: y.where(x.isnan() | x.isneginf(), x.nan_to_num(0, 7))),
    unary("leaky_relu", F.leaky_relu),
    Record("leaky_relu/tensor", FLOAT, "ab b", leaky),
    unary("elu", lambda x: F.elu(x, 1.5)),
    Record("elu/tensor", FLOAT, "ab b", elu),
    Record("lerp", FLOAT, "ab ab", lambda x, y: x.lerp(y, 0.25)),
    Record("lerp/far", FLOAT, "ab b", lambda x, y: x.lerp(y, 0.875)),
    Record("lerp/tensor", FLOAT, "ab ab a:probability", lerp),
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
    binary("and", torch.bitwise_and, BITS),
    binary("or", torch.bitwise_or, BITS),
    binary("xor", torch.bitwise_xor, BITS),
    unary("and/number", lambda x: x & (True if x.dtype == torch.bool else 6), BITS),
    Record("shl", INTEGRAL, "ab b", torch.bitwise_left_shift),
    unary("shl/number", lambda x: x << 3, INTEGRAL),
    Record("shr", INTEGRAL, "ab b", torch.bitwise_right_shift),
    unary("shr/number", lambda x: x >> 2, INTEGRAL),
    Record("pow", FLOAT, "ab:positive b", torch.pow),
    Record("if_else", ANY, "ab:mask ab b", torch.where),
    Record("mul/chain", FLOAT, "ab b a", lambda x, g, r: (gated(F.gelu)(x * g + r[:, None]) * x).mean(1)),
]
