"""Writes fixtures.txt: what PyTorch gives for each record of the operation table.

Run it with PyTorch installed, after adding a record here and to the Rust table:

    python runtime/tests/operations/make_fixtures.py

A line is `record kind case | in ARRAY | ... | out ARRAY | grad ARRAY | ...`, and an array is
`kind sizes values...`, in row-major order. There is one `grad` for each floating-point input:
the gradient of the result's elements, weighted as in `weights`.
"""

import itertools
import math
import random
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

SIZES = {"a": 2, "b": 3, "c": 4, "d": 2, "h": 5, "w": 4, "k": 3, "l": 2, "o": 4, "n": 3, "u": 1}
KINDS = {torch.float64: "float", torch.int64: "int", torch.uint8: "byte", torch.bool: "bool"}
FLOAT = (torch.float64,)
NUMBER = (*FLOAT, torch.int64)
ANY = (*NUMBER, torch.uint8, torch.bool)
BOOL = (torch.bool,)
INT = (torch.int64,)

# Odd multiples of 1/32 below 3 are exact in every floating-point type, and clear of every kink.
SMOOTH = [n / 32 for n in range(-95, 96, 2)]
DOMAINS = {
    "": SMOOTH,
    "positive": [x for x in SMOOTH if x > 0.25],
    # No element of SMOOTH is a multiple of one of these, so a remainder is smooth too.
    "divisor": [0.5, -0.75, 1.25, -1.5],
    "probability": [n / 8 for n in range(9)],
    "unit": [x for x in SMOOTH if abs(x) < 0.9],
}
TIES = [0.0, 1.0, 0.0, -1.0, 1.0, 2.5, 0.5, 1.0, -1.5, 0.0, 2.5, 2.0]
EXTREMES = [math.nan, 1.0, math.inf, -math.inf, 1000.0, -1000.0, 2.0, 0.0]


@dataclass
class Record:
    """An operation. Each input is its axes, a letter each, then perhaps `:` and a domain."""

    name: str
    dtypes: tuple[torch.dtype, ...]
    inputs: str
    reference: Callable[..., Tensor]
    # The axes that may be empty; by default, all of the first input's.
    empty: str | None = None
    # Cases that do not apply, as when they would make a matrix singular.
    skip: str = ""


def echo(x: Tensor) -> Tensor:
    """Each element plus half the result before it, along the second axis."""
    totals = list(itertools.accumulate(x.unbind(1), lambda total, step: step + total / 2))
    return torch.stack(totals, 1) if totals else x + 0


def unary(name: str, f: Callable[..., Tensor], dtypes: tuple[torch.dtype, ...] = FLOAT, domain: str = "") -> Record:
    return Record(name, dtypes, f"ab:{domain}", f)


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


def attention(q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None = None) -> Tensor:
    return F.scaled_dot_product_attention(q, k, v, attn_mask=mask)


def one_query(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    return attention(q.T[:, None], k.permute(1, 0, 2), v.permute(2, 0, 1))[:, 0].T


def causal(queries: int, keys: int) -> Tensor:
    return torch.ones(queries, keys, dtype=torch.bool).tril(keys - queries)


def ordered(x: Tensor, descending: bool) -> tuple[Tensor, Tensor]:
    values, ids = x.sort(dim=1, descending=descending, stable=True)
    return values, ids


def written(x: Tensor, y: Tensor, write: Callable[[Tensor, Tensor], object]) -> Tensor:
    x = x.clone()
    write(x[:, 1], y)
    return x


def dilated(x: Tensor, w: Tensor) -> Tensor:
    return F.conv1d(x.mT, w, padding=2, dilation=2).mT


def grouped(x: Tensor, w: Tensor) -> Tensor:
    return F.conv2d(x, w, stride=(2, 1), padding=(1, 0), dilation=(1, 2), groups=2)


def depthwise(x: Tensor, w: Tensor) -> Tensor:
    return F.conv2d(x, w, padding=w.shape[2] // 2, groups=x.shape[1])


def pooled(x: Tensor, pool: Callable[..., Tensor], *settings: object) -> Tensor:
    return pool(x[:, None].double(), *settings)[:, 0].to(x.dtype)


def binary_loss(logits: Tensor, target: Tensor) -> Tensor:
    return F.binary_cross_entropy_with_logits(logits, target.T, reduction="none")


def made(name: str, f: Callable[[Tensor], Tensor], dtypes: tuple[torch.dtype, ...] = ANY) -> Record:
    """A constructor. Its input only supplies the sizes."""
    return Record(name, dtypes, "ab", lambda x: f(x.detach()), skip="repeated_last ties extremes")


RECORDS = [
    made("zeros", torch.zeros_like, FLOAT),
    made("ones", torch.ones_like, FLOAT),
    made("full", lambda x: torch.full_like(x, 2.5), FLOAT),
    made("arange", lambda x: torch.arange(x.numel()).reshape(x.shape).double(), FLOAT),
    made("eye", lambda x: torch.eye(*x.shape).double(), FLOAT),
    made("linspace", lambda x: torch.linspace(-1, 2, 3 * len(x)).double(), FLOAT),
    made("causal_mask", lambda x: causal(*x.shape), BOOL),
    made("index", lambda x: torch.arange(x.shape[1])),
    made("zeros_like", torch.zeros_like),
    made("ones_like", torch.ones_like),
    made("full_like", lambda x: torch.full_like(x, 3)),
    made("new_zeros", lambda x: x.new_zeros(len(x))),
    made("new_ones", lambda x: x.new_ones(len(x))),
    made("new_eye", lambda x: torch.eye(*x.shape).to(x.dtype)),
    made("new_full", lambda x: x.new_full([len(x)], 3)),
    Record("reorder", ANY, "abd", lambda x: x.permute(1, 2, 0)),
    Record("to", ANY, "ab", lambda x: x),
    Record("pin_memory", ANY, "ab", lambda x: x),
    Record("detach", ANY, "ab", torch.detach),
    Record("with_gradient", FLOAT, "ab b", lambda x, y: x.sin() * y),
    unary("map_elements", lambda x: x**3),
    Record("zip_elements", FLOAT, "ab b", lambda x, y: x * y**3),
    Record("map_axis", FLOAT, "abd", echo),
    Record("map_axis_as", FLOAT, "ab", lambda x: torch.cat([x, -x])),
    Record("reduce_axis", FLOAT, "abd", lambda x: x.square().sum(1)),
    Record("zip_axis", FLOAT, "ab b", lambda x, y: x * y.flip(0)),
    Record("standardize", FLOAT, "ac", lambda x: F.layer_norm(x, [4]), empty="a"),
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
    Record("sum", NUMBER, "abc", lambda x: x.sum(1)),
    Record("sum/two", NUMBER, "abc", lambda x: x.sum((0, 2))),
    Record("sum_all", NUMBER, "ab", torch.sum),
    Record("mean", FLOAT, "abc", lambda x: x.mean((0, 2))),
    Record("mean_all", FLOAT, "ab", torch.mean),
    Record("prod", NUMBER, "ab", lambda x: x.prod(1)),
    Record("max", ANY, "abc", lambda x: x.amax(2), empty="ab"),
    Record("min", ANY, "abd", lambda x: x.amin((1, 2)), empty="a"),
    Record("any", BOOL, "ab", lambda x: x.any(0)),
    Record("all", BOOL, "ab", lambda x: x.all(0)),
    Record("argmax", ANY, "abc", lambda x: x.double().argmax(2), empty="ab"),
    Record("argmin", ANY, "abc", lambda x: x.double().argmin(1), empty="ac"),
    Record("var", FLOAT, "abd", lambda x: x.var((1, 2), correction=1)),
    Record("std", FLOAT, "ab", lambda x: x.std(1, correction=0)),
    Record("norm", FLOAT, "abd", lambda x: torch.linalg.vector_norm(x, dim=(0, 2))),
    Record("logsumexp", FLOAT, "abd", lambda x: x.logsumexp((0, 2))),
    Record("softmax", FLOAT, "abd", lambda x: x.softmax(1), skip="extremes"),
    Record("softmax/two", FLOAT, "abd", lambda x: (x - x.logsumexp((0, 2), keepdim=True)).exp(), skip="extremes"),
    Record("log_softmax", FLOAT, "ab", lambda x: x.log_softmax(1), skip="extremes"),
    Record("cumsum", NUMBER, "abd", lambda x: x.cumsum(1)),
    Record("cumprod", NUMBER, "abd", lambda x: x.cumprod(1)),
    Record("sort", ANY, "ac", lambda x: ordered(x, False)[0]),
    Record("sort_descending", ANY, "ac", lambda x: ordered(x, True)[0]),
    Record("argsort", ANY, "ac", lambda x: ordered(x, False)[1]),
    Record("argsort_descending", ANY, "ac", lambda x: ordered(x, True)[1]),
    Record("top_k", ANY, "acd", lambda x: ordered(x, True)[0][:, :2], empty="ad"),
    Record("top_k/positions", ANY, "ac", lambda x: ordered(x, True)[1][:, :2], empty="a"),
    Record("top_k/many", ANY, "ac", lambda x: ordered(x, True)[0], empty="a"),
    Record("dot", NUMBER, "abc cd", torch.matmul, empty="acd"),
    Record("dot/batch", NUMBER, "abc acd", torch.matmul),
    Record("dot/two", NUMBER, "abc cdb", lambda x, y: torch.einsum("abc,cdb->ad", x, y)),
    Record("dot/vectors", NUMBER, "c c", torch.dot),
    Record("take", ANY, "ab dc:b", lambda x, i: x[:, i], empty="ad"),
    Record("take/matched", ANY, "ab ac:b", lambda x, i: x.gather(1, i), empty="ac"),
    Record("scatter_add", NUMBER, "ab c:b ac", lambda x, i, v: x.index_add(1, i, v), empty="ac"),
    Record("nonzero", BOOL, "h", lambda x: x.nonzero()[:, 0]),
    Record("one_hot", INT, "ab:c", lambda i: F.one_hot(i, 4).double()),
    Record("select", ANY, "ab", lambda x: x[:, 1], empty="a"),
    Record("slice", ANY, "ac", lambda x: x[:, 1:3], empty="a"),
    Record("slice_as", ANY, "ac", lambda x: x[:, 1:], empty="a"),
    Record("step_by", ANY, "ah", lambda x: x[:, ::2]),
    Record("step_by_as", ANY, "ah", lambda x: x[:, ::3]),
    Record("expand", ANY, "ab", lambda x: x.expand(2, *x.shape)),
    Record("rename", ANY, "ab", lambda x: x),
    Record("twin", ANY, "ab", lambda x: x),
    Record("swap", ANY, "abd", lambda x: x.transpose(0, 2), empty="b"),
    Record("unsqueeze", ANY, "ab", lambda x: x[None]),
    Record("squeeze", ANY, "ab", lambda x: x[:, 0], empty="a"),
    Record("split", ANY, "ac", lambda x: x.unflatten(1, (2, 2)), empty="a"),
    Record("merge", ANY, "abd", lambda x: x.permute(2, 0, 1).flatten(0, 1)),
    Record("try_merge", ANY, "ab", lambda x: x.flatten()),
    Record("contiguous", ANY, "ab", lambda x: x.contiguous()),
    Record("lift", ANY, "abd", lambda x: x.flip(1)),
    Record("concat", ANY, "ab ca", lambda x, y: torch.cat([x, y.T], 1), empty="abc"),
    Record("concat/many", ANY, "ab ac", lambda x, y: torch.cat([x, y, x], 1), empty="abc"),
    Record("join", ANY, "ab ac", lambda x, y: torch.cat([x, y], 1), empty="a"),
    Record("part", ANY, "ah", lambda x: x[:, 2:], empty="a"),
    Record("stack", ANY, "ab ab", lambda x, y: torch.stack([x, y, x])),
    Record("unstack", ANY, "ab", lambda x: x.unbind(1)[2], empty="a"),
    Record("flip", ANY, "abd", lambda x: x.flip(1)),
    Record("roll", ANY, "ac", lambda x: x.roll(-5, 1)),
    Record("pad", ANY, "ab", lambda x: F.pad(x, (1, 2), value=1)),
    Record("pad_as", ANY, "ab", lambda x: F.pad(x, (0, 0, 2, 0), value=1)),
    Record("windows", ANY, "ah", lambda x: x.unfold(1, 3, 1), empty="a"),
    Record("diagonal", ANY, "bak", lambda x: x.diagonal(0, 0, 2).T, empty="a"),
    Record("trace", NUMBER, "abk", lambda x: x.diagonal(0, 1, 2).sum(1), empty="a"),
    Record("assign", ANY, "ab a", lambda x, y: written(x, y, Tensor.copy_), empty="a"),
    Record("fill", ANY, "ab", lambda x: written(x, x, lambda view, _: view.fill_(1)), empty="a"),
    Record("mul/in_place", NUMBER, "ab b", torch.mul),
    Record("layer_norm", FLOAT, "acd c c", lambda x, g, b: F.layer_norm(x.mT, g.shape, g, b).mT, empty="a"),
    Record("layer_norm/two", FLOAT, "abd db db", lambda x, g, b: F.layer_norm(x.mT, g.shape, g, b).mT, empty="a"),
    Record("rms_norm", FLOAT, "ac c", lambda x, g: F.rms_norm(x, g.shape, g, 1e-5), empty="a"),
    Record("attention", FLOAT, "abd acd acl", attention, empty="ab", skip="extremes"),
    Record("attention/one", FLOAT, "da cad cla", one_query, empty="a", skip="extremes"),
    Record(
        "causal_attention",
        FLOAT,
        "abd acd acl",
        lambda q, k, v: attention(q, k, v, causal(q.shape[1], k.shape[1])),
        empty="ab",
        skip="extremes",
    ),
    Record("masked_attention", FLOAT, "abd cd cl bc:mask", attention, empty="ab", skip="extremes"),
    Record("conv", FLOAT, "adbw ldkl", lambda x, w: F.conv2d(x, w, padding=1), empty="a", skip="extremes"),
    Record("conv/1d", FLOAT, "ahd ddk", dilated, empty="a", skip="extremes"),
    Record("conv/depthwise", FLOAT, "adbw dukl", depthwise, empty="a", skip="extremes"),
    Record("conv_as", FLOAT, "chb odll", grouped, empty="", skip="extremes"),
    Record("conv_as/1d", FLOAT, "dh odl", lambda x, w: F.conv1d(x, w, stride=2), empty="", skip="extremes"),
    Record("max_pool", ANY, "abw", lambda x: pooled(x, F.max_pool2d, 3, 2, 1), empty="a"),
    Record("max_pool/1d", ANY, "ah", lambda x: pooled(x, F.max_pool1d, 3, 2, 1), empty="a"),
    Record("max_pool_as", ANY, "abw", lambda x: pooled(x, F.max_pool2d, 2, 1), empty="a"),
    Record("avg_pool", FLOAT, "abw", lambda x: pooled(x, F.avg_pool2d, 3, 2, 1), empty="a"),
    Record("avg_pool/1d", FLOAT, "ah", lambda x: pooled(x, F.avg_pool1d, 2), empty="a"),
    Record("avg_pool_as", FLOAT, "abw", lambda x: pooled(x, F.avg_pool2d, (1, 2)), empty="a"),
    Record("mse", FLOAT, "ab ba", lambda x, y: F.mse_loss(x, y.T)),
    Record("l1", FLOAT, "ab ba:probability", lambda x, y: F.l1_loss(x, y.T)),
    Record("huber", FLOAT, "ab ba", lambda x, y: F.huber_loss(x, y.T, delta=1.4)),
    Record("huber_each", FLOAT, "ab ba", lambda x, y: F.huber_loss(x, y.T, reduction="none", delta=1.4)),
    Record("bce_with_logits", FLOAT, "ab ba:probability", lambda x, y: binary_loss(x, y).mean(), skip="extremes"),
    Record("bce_with_logits_each", FLOAT, "ab ba:probability", binary_loss, skip="extremes"),
    Record("cross_entropy", FLOAT, "acb ba:c", lambda x, i: F.cross_entropy(x, i.T), empty="a", skip="extremes"),
    Record(
        "cross_entropy_each",
        FLOAT,
        "abc ba:c",
        lambda x, i: F.cross_entropy(x.mT, i.T, reduction="none"),
        empty="a",
        skip="extremes",
    ),
    Record("solve", FLOAT, "abb:matrix abd", torch.linalg.solve, empty="ad", skip="ties extremes repeated_last"),
    Record(
        "solve/vector",
        FLOAT,
        "abb:matrix ba",
        lambda m, b: torch.linalg.solve(m, b.T[..., None])[..., 0].T,
        empty="a",
        skip="ties extremes repeated_last",
    ),
    Record(
        "cholesky",
        FLOAT,
        "abb:definite",
        lambda m: torch.linalg.cholesky((m + m.mT) / 2),
        skip="ties extremes repeated_last",
    ),
]


def sample(spec: str, dtype: torch.dtype, case: str, rng: random.Random) -> Tensor:
    axes, _, domain = spec.partition(":")
    shape = [0 if case == f"empty_{axis}" else SIZES[axis] for axis in axes]
    count = math.prod(shape)
    values: list[float]
    if domain == "mask" or (dtype == torch.bool and domain not in SIZES):
        dtype, values = torch.bool, [rng.random() < 0.6 for _ in range(count)]
        if case == "ties":
            values[: shape[-1]] = [False] * shape[-1]
    elif domain in SIZES:
        dtype, values = torch.int64, [rng.randrange(SIZES[domain]) for _ in range(count)]
    elif dtype == torch.int64:
        values = rng.choices([-7, -4, -3, -1, 1, 2, 3, 5], k=count)
    elif dtype == torch.uint8:
        values = rng.choices([0, 1, 3, 127, 128, 255], k=count)
    elif case in ("ties", "extremes"):
        pool = TIES if case == "ties" else EXTREMES
        values = pool[:count] if count <= 6 and len(shape) == 2 else rng.choices(pool, k=count)
    else:
        values = rng.sample(DOMAINS.get(domain, DOMAINS["unit"]), count)
    x = torch.tensor(values, dtype=dtype).reshape(shape)
    if domain in ("matrix", "definite"):
        x = x + x.mT if domain == "definite" else x
        x = x + 4 * torch.eye(shape[-1], dtype=dtype)
        # With the large entries off the diagonal, a solver has to pivot.
        x = x.roll(1, -2) if domain == "matrix" else x
    if case == "repeated":
        x = x[:1].expand(shape)
    if case == "repeated_last":
        x = x[..., :1].expand(shape)
    return x.contiguous()


def weights(like: Tensor) -> Tensor:
    return ((torch.arange(like.numel(), dtype=torch.float64) * 3 % 7 - 2.5) / 2).reshape(like.shape)


def show(role: str, x: Tensor, digits: int = 11) -> str:
    sizes = "x".join(map(str, x.shape)) or "-"
    return " ".join([role, KINDS[x.dtype], sizes, *(f"{value:.{digits}g}" for value in x.flatten().tolist())])


def lines(record: Record) -> Iterator[str]:
    specs = record.inputs.split()
    emptied = dict.fromkeys(specs[0].partition(":")[0] if record.empty is None else record.empty)
    for dtype in record.dtypes:
        cases = ["plain", "repeated", *(f"empty_{axis}" for axis in emptied)]
        if dtype.is_floating_point:
            cases += ["repeated_last", "ties", "extremes"]
        for case in (case for case in cases if case not in record.skip.split()):
            rng = random.Random(f"{record.name} {case}")
            inputs = [sample(spec, dtype, case, rng) for spec in specs]
            marked = [x.requires_grad_() for x in inputs if x.is_floating_point() and case != "extremes"]
            out = record.reference(*inputs)
            parts = [f"{record.name} {KINDS[dtype]} {case}", *(show("in", x) for x in inputs), show("out", out)]
            if out.requires_grad:
                parts += [show("grad", grad) for grad in torch.autograd.grad(out, marked, weights(out))]
            yield " | ".join(parts)


def main() -> None:
    warnings.filterwarnings("ignore", ".*degrees of freedom")
    text = [f"# Made by make_fixtures.py with PyTorch {torch.__version__.partition('+')[0]}."]
    text += [line for record in RECORDS for line in lines(record)]
    Path(__file__).with_name("fixtures.txt").write_text("\n".join(text) + "\n")


if __name__ == "__main__":
    main()
