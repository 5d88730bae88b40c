"""Writes extremes.txt: what each record of the operation table must give on extreme inputs, forward and backward.

    python runtime/tests/operations/make_extremes.py

The format is that of fixtures.txt. The values are PyTorch's in `float64`, but for the rules below, which the book's
page on element types states. A line with no result is an input that must be refused, and `?` is any value.
"""

import itertools
import math
import random
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import torch
from make_fixtures import sample, show, weights
from records import RECORDS, matrices, pictures, ranking, scattering
from records.attention import band
from records.losses import weighted_loss
from records.record import Record, causal
from records.sliding import AT_EXTREMES
from torch import Tensor

# Each keeps the elements exact. The first two are for the range of `f32`, and the others for that of `f16`.
SCALES = {"huge": 2.0**100, "tiny": 2.0**-100, "large": 2.0**14, "small": 2.0**-18}
CONSTANT = 25344.0
POISONS = {"nan": math.nan, "inf": math.inf, "-inf": -math.inf}

# At an infinite input these give their limit, where PyTorch gives NaN. A very large number stands in for the infinity.
HAVE_LIMITS = ("softmax", "log_softmax", "logsumexp", "atan2", "pow", "bce_with_logits", "cross_entropy")
FAR = 1e60

# Which of their results an infinity or a NaN spoils depends on the algorithm, so `signals.rs` tests that.
TRANSFORMS = ("rfft", "irfft", "fft", "ifft", "stft", "istft")


def extreme(x: Tensor, axes: tuple[int, ...], f: Callable[..., Tensor]) -> Tensor:
    """A NaN is the extreme, and takes the gradient."""
    wins = (x == f(x, axes, keepdim=True)) | x.isnan()
    return x.where(wins, 0).sum(axes) / wins.sum(axes)


class Product(torch.autograd.Function):
    """Along rows. The slope is the product of the others, whatever the element itself is."""

    @staticmethod
    def forward(context, x: Tensor) -> Tensor:
        context.save_for_backward(x)
        return x.prod(1)

    @staticmethod
    def backward(context, grad: Tensor) -> Tensor:
        (x,) = context.saved_tensors
        return grad[:, None] * torch.where(torch.eye(x.shape[1], dtype=torch.bool), 1, x[:, None]).prod(2)


def layer_norm(x: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
    """PyTorch's own kernel leaves rounding errors where the elements are equal."""
    axes = tuple(range(-gain.dim(), 0))
    centred = x.mT - x.mT.mean(axes, keepdim=True)
    return (centred / (centred.square().mean(axes, keepdim=True) + 1e-5).sqrt() * gain + bias).mT


def attention(
    q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None = None, change: Callable[..., Tensor] = lambda x, *_: x
) -> Tensor:
    """Each query meets only the keys that it sees, so the others cannot matter. `change` is given its scores."""
    sees = torch.ones(q.shape[-2], k.shape[-2], dtype=torch.bool) if mask is None else mask
    rows = [
        change(q[..., [at], :] @ k[..., seen, :].mT / math.sqrt(q.shape[-1]), at, seen).softmax(-1) @ v[..., seen, :]
        for at, seen in enumerate(sees)
    ]
    return torch.cat(rows, -2)


def causal_and_padded(q: Tensor, k: Tensor, v: Tensor, mask: Tensor) -> Tensor:
    sees, factor = causal(q.shape[1], k.shape[1]) & mask[:, None], 0.25 * math.sqrt(q.shape[-1])
    return torch.stack([attention(q[at] * factor, k[at], v[at], sees[at]) for at in range(len(q))])


REFERENCES: dict[str, Callable[..., Tensor]] = {
    "max": lambda x: extreme(x, (2,), torch.amax),
    "min": lambda x: extreme(x, (1, 2), torch.amin),
    "clamp": lambda x: x.where(x.isnan(), x.clamp(-1, 2)),
    "clamp/tensors": lambda x, low, high: x.maximum(low[:, None]).minimum(high),
    **ranking.AT_EXTREMES,
    **scattering.AT_EXTREMES,
    "prod": Product.apply,
    **matrices.ON_EXTREMES,
    "cumprod": lambda x: torch.stack(list(itertools.accumulate(x.unbind(1), torch.mul)), 1),
    # The slope at a NaN is NaN, where PyTorch has 0.
    "abs": lambda x: x * x.detach().sign().where(~x.isnan(), math.nan),
    "l1": lambda x, y: REFERENCES["abs"](x - y.T).mean(),
    # To a power that is no whole number, both infinities give the same.
    "pow": lambda x, y: x.abs().where(x.abs() >= FAR, x).pow(y),
    # The logits of an ignored label do not matter.
    "cross_entropy_with/weighted": lambda x, i: weighted_loss(x.where(i.T[:, None] != 1, 0), i),
    **AT_EXTREMES,
    "layer_norm": layer_norm,
    "layer_norm/two": layer_norm,
    **pictures.AT_EXTREMES,
    "attention": attention,
    "attention/one": lambda q, k, v: attention(q.T[:, None], k.permute(1, 0, 2), v.permute(2, 0, 1))[:, 0].T,
    "causal_attention": lambda q, k, v: attention(q, k, v, causal(q.shape[1], k.shape[1])),
    "masked_attention": attention,
    "attention_with": causal_and_padded,
    "attention_with/bias": lambda q, k, v, bias: attention(
        q, k, v, bias != -math.inf, lambda scores, at, seen: scores + bias[at, seen]
    ),
    "attention_with/window": lambda q, k, v: attention(
        q, k, v, band(q.shape[1], k.shape[1]), lambda scores, *_: 2 * torch.tanh(scores / 2)
    ),
}


def variants(inputs: list[Tensor]) -> Iterator[tuple[str, list[Tensor]]]:
    floats = [at for at, x in enumerate(inputs) if x.is_floating_point()]

    def changed(places: list[int], change) -> list[Tensor]:
        return [change(x) if at in places else x for at, x in enumerate(inputs)]

    for name, scale in SCALES.items():
        yield name, changed(floats[:1], lambda x, scale=scale: x * scale)
        if len(floats) > 1 and name in ("huge", "tiny"):
            yield f"{name}/all", changed(floats, lambda x, scale=scale: x * scale)
    yield "constant", changed(floats[:1], lambda x: torch.full_like(x, CONSTANT))
    for name, poison in POISONS.items():
        for at in floats:
            yield f"{name}/{at}", changed([at], lambda x, poison=poison: x.put(torch.tensor(1), x.new_tensor(poison)))


def evaluate(record: Record, inputs: list[Tensor]) -> list[Tensor]:
    """The result, and then the gradients."""
    inputs = [x.clone().requires_grad_(x.is_floating_point()) for x in inputs]
    out = REFERENCES.get(record.name, record.reference)(*inputs)
    marked = [x for x in inputs if x.requires_grad]
    return [out.detach(), *(torch.autograd.grad(out, marked, weights(out)) if out.requires_grad else [])]


def expected(record: Record, inputs: list[Tensor]) -> list[Tensor]:
    found = evaluate(record, inputs)
    if record.name.startswith(HAVE_LIMITS) and any(x.isinf().any() for x in inputs):
        limits = evaluate(record, [x.clamp(-FAR, FAR) if x.is_floating_point() else x for x in inputs])
        limits = [x.where(x.abs() < FAR**0.5, x * math.inf) * (x.abs() > FAR**-0.5) for x in limits]
        found = [x.where(~x.isnan(), limit) for x, limit in zip(found, limits, strict=True)]
    return found


def lines(record: Record) -> Iterator[str]:
    rng = random.Random(record.name)
    plain = [sample(spec, torch.float64, "plain", rng) for spec in record.inputs.split()]
    for case, inputs in variants(plain):
        if record.name.startswith(TRANSFORMS) and case.partition("/")[0] in POISONS:
            continue
        if matrices.is_undefined(record.name, case):
            continue
        # PyTorch has no one rule for a coordinate that is huge or not finite, and can crash on one.
        if record.name.startswith("grid_sample") and (case.endswith("/1") or case == "huge/all"):
            continue
        parts = [f"{record.name} float {case}", *(show("in", x, digits=17) for x in inputs)]
        try:
            out, *gradients = expected(record, inputs)
            parts += [show("out", out), *(show("grad", gradient) for gradient in gradients)]
        except torch.linalg.LinAlgError:
            pass
        except RuntimeError as error:
            if "window overlap add" not in str(error):
                raise
        # Such a target is no probability, and its weighted terms are infinities of both signs.
        if record.name in ("bce_with_logits_with", "bce_with_logits_each_with") and case in (
            "inf/1",
            "-inf/1",
            "huge/all",
        ):
            continue
        # The squares of such a window do not fit `f32`.
        if record.name == "istft" and case == "huge/all":
            continue
        # PyTorch spreads a NaN by weights of 0 too. `pictures.rs` tests our rule.
        if record.name.startswith(("resize/", "grid_sample")) and record.name != "resize/exact":
            parts[1 + len(inputs) :] = [part.replace("nan", "?") for part in parts[1 + len(inputs) :]]
        # A chain meets 0 * inf between its steps, each of which has a record of its own.
        if record.name == "mul/chain" and "inf" in case:
            continue
        # A score of attention that does not fit `f32` leaves open all that it reaches.
        if "attention" in record.name and case == "huge/all":
            continue
        is_open = "attention" in record.name and case in ("inf/0", "inf/1", "inf/3", "-inf/0", "-inf/1")
        yield " | ".join(parts).replace("nan", "?") if is_open else " | ".join(parts)


def main() -> None:
    warnings.filterwarnings("ignore", ".*(degrees of freedom|window was not provided)")
    text = [f"# Made by make_extremes.py with PyTorch {torch.__version__.partition('+')[0]}."]
    text += [line for record in RECORDS if torch.float64 in record.dtypes for line in lines(record)]
    Path(__file__).with_name("extremes.txt").write_text("\n".join(text) + "\n")


if __name__ == "__main__":
    main()
