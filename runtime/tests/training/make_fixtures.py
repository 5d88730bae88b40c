"""Writes the files in fixtures/: what PyTorch gives for the layers, the optimisers and two whole training runs.

    python runtime/tests/training/make_fixtures.py

checkpoint-1.safetensors is put together here from the format's description, and not by the library.
It stands for files that users hold, so it is never written over.
"""

import math
from collections.abc import Callable, Iterator
from pathlib import Path

import torch
import torch.nn.functional as F
from blocks import block_cases
from networks import Gpt, conv_net
from recurrent import recurrent
from safetensors.torch import save_file
from sampling import sampling
from torch import Tensor, nn, optim

FOLDER = Path(__file__).with_name("fixtures")
STEPS = 50
Tensors = dict[str, Tensor]
Case = tuple[str, nn.Module, Tensors, Callable[..., Tensor]]


def under(prefix: str, tensors: Tensors) -> Tensors:
    return {f"{prefix}.{name}": tensor.detach().clone().contiguous() for name, tensor in tensors.items()}


def layer_cases(b: int, t: int, s: int, i: int, o: int) -> Iterator[Case]:
    """Each case is a name, a layer, its inputs, and how it is called on them. `i` and `o` are even."""

    def x(*shape: int) -> Tensors:
        return {"x": torch.randn(shape)}

    def attend(layer: nn.Module, x: Tensor, memory: Tensor, **masks: Tensor) -> Tensor:
        result: Tensor = layer(x, memory, memory, need_weights=False, **masks)[0]
        return result

    def heads(bias: bool = True) -> nn.Module:
        return nn.MultiheadAttention(i, 2, bias=bias, batch_first=True)

    yield "linear", nn.Linear(i, o), x(b, i, t), lambda f, x: f(x.mT).mT
    yield "square", nn.Linear(i, i, bias=False), x(i), lambda f, x: f(f(x))
    yield "embedding", nn.Embedding(i, o), {"x": torch.randint(i, (b, t))}, lambda f, x: f(x)
    yield "layer_norm", nn.LayerNorm(i), x(b, i, t), lambda f, x: f(x.mT).mT
    yield "rms_norm", nn.RMSNorm(i, eps=1e-3), x(b, t, i), lambda f, x: f(x)
    yield "batch_norm", nn.BatchNorm1d(i, momentum=0.3), x(b, t, i), lambda f, x: f(x.mT).mT
    yield "batch_norm_eval", nn.BatchNorm2d(i).eval(), x(b, i, t, s), lambda f, x: f(x)
    yield "conv1d", nn.Conv1d(i, o, 2, padding=1, dilation=2), x(b, t, i), lambda f, x: f(x.mT).mT
    yield "conv2d", nn.Conv2d(i, o, (3, 2), (2, 1), (1, 0), groups=2), x(b, i, t, s), lambda f, x: f(x)
    yield (
        "conv2d_square",
        nn.Conv2d(i, i, 3, padding=1, bias=False),
        x(s, i, t),
        (lambda f, x: f(x.permute(1, 2, 0)).permute(2, 0, 1)),
    )
    yield "gru", nn.GRUCell(i, o), {**x(b, i), "state": torch.randn(o, b)}, lambda f, x, h: f(x, f(x, h.T)).T
    yield "gru_square", nn.GRUCell(i, i), x(i), lambda f, x: f(f(x), x)
    yield "attention", heads(), x(b, t, i), lambda f, x: attend(f, x, x)
    later = torch.ones(t, t, dtype=torch.bool).triu(1)
    yield "attention_causal", heads(False), x(i, t), lambda f, x: attend(f, x.T, x.T, attn_mask=later).T
    yield (
        "attention_cross",
        heads(),
        {**x(b, t, i), "memory": torch.randn(s, i)},
        (lambda f, x, memory: attend(f, x, memory.expand(b, s, i))),
    )
    visible = torch.rand(s, b) < 0.5
    visible[0] = True
    yield (
        "attention_masked",
        heads(),
        {**x(b, t, i), "memory": torch.randn(b, s, i), "visible": visible},
        (lambda f, x, memory, visible: attend(f, x, memory, key_padding_mask=~visible.T)),
    )
    row = nn.Sequential(nn.Linear(i, o), nn.ReLU(), nn.Dropout(), nn.LayerNorm(o), nn.SiLU(), nn.Linear(o, i))
    yield "sequential", row.eval(), x(b, i), lambda f, x: f(x)


def layers(cases: Callable[..., Iterator[Case]] = layer_cases) -> Tensors:
    """Each layer's result and gradients, with all sizes different and with all sizes equal."""
    out: Tensors = {}
    for variant, sizes in {"different": (2, 3, 5, 4, 6), "equal": (4, 4, 4, 4, 4)}.items():
        for name, layer, inputs, call in cases(*sizes):
            key = f"{name}.{variant}"
            for tensor in layer.state_dict().values():
                if tensor.is_floating_point():
                    tensor.add_(torch.rand_like(tensor) / 2)
            out |= under(f"{key}.before", layer.state_dict()) | under(key, inputs)
            marked = {name: x.requires_grad_() for name, x in inputs.items() if x.is_floating_point()}
            y = call(layer, *inputs.values())
            upstream = torch.randn_like(y)
            y.backward(upstream)
            marked |= dict(layer.named_parameters())
            out |= under(key, {"y": y, "upstream": upstream}) | under(f"{key}.after", dict(layer.named_buffers()))
            out |= under(f"{key}.grad", {name: x.grad for name, x in marked.items() if x.grad is not None})
    return out


def blocks() -> Tensors:
    return layers(block_cases)


def descend(layer: nn.Module, optimizer: optim.Optimizer, data: Tensors, steps: int) -> None:
    for _ in range(steps):
        optimizer.zero_grad()
        F.mse_loss(layer(data["x"]), data["y"]).backward()
        optimizer.step()


def optimizers() -> Tensors:
    """A linear layer after 10 steps of each optimiser, and the rates of each schedule."""
    start, data = nn.Linear(3, 2).state_dict(), {"x": torch.randn(5, 3), "y": torch.randn(5, 2)}
    out = under("start", start) | data
    makers: dict[str, Callable[[list[nn.Parameter]], optim.Optimizer]] = {
        "sgd": lambda p: optim.SGD(p, 0.1),
        "sgd_decay": lambda p: optim.SGD(p, 0.1, weight_decay=0.2),
        "momentum": lambda p: optim.SGD(p, 0.1, momentum=0.8, weight_decay=0.2),
        "nesterov": lambda p: optim.SGD(p, 0.1, momentum=0.8, weight_decay=0.2, nesterov=True),
        "adam": lambda p: optim.Adam(p, 0.1),
        "adam_set": lambda p: optim.Adam(p, 0.1, (0.5, 0.7), 1e-2, 0.2),
        "adamw": lambda p: optim.AdamW(p, 0.1),
        "adamw_groups": lambda p: optim.AdamW(
            [{"params": p[:1]}, {"params": p[1:], "weight_decay": 0}], 0.1, weight_decay=0.5
        ),
    }
    for name, make in makers.items():
        layer = nn.Linear(3, 2)
        layer.load_state_dict(start)
        descend(layer, make(list(layer.parameters())), data, 10)
        out |= under(name, layer.state_dict())
    plans = optim.lr_scheduler
    schedules: dict[str, Callable[[optim.Optimizer], plans.LRScheduler]] = {
        "linear": lambda o: plans.LinearLR(o, 1.0, 0.2, 6),
        "cosine": lambda o: plans.CosineAnnealingLR(o, 9, 0.1),
        "stepped": lambda o: plans.StepLR(o, 3, 0.25),
        "warmup": lambda o: plans.SequentialLR(o, [plans.LinearLR(o, 0.25, 1.0, 3), plans.StepLR(o, 1, 0.5)], [4]),
    }
    for name, plan in schedules.items():
        optimizer = optim.SGD(nn.Linear(1, 1).parameters(), 0.5)
        schedule, rates = plan(optimizer), []
        for _ in range(10):
            rates.append(optimizer.param_groups[0]["lr"])
            optimizer.step()
            schedule.step()
        out[f"rates.{name}"] = torch.tensor(rates)
    return out


def checkpoint(path: Path) -> None:
    """An AdamW run after 3 steps. It also holds its data, and the weights after 4 steps more."""
    layer, data = nn.Linear(3, 2), {"x": torch.randn(5, 3), "y": torch.randn(5, 2)}
    optimizer = optim.AdamW(layer.parameters(), 0.05)
    descend(layer, optimizer, data, 3)
    out = under("model", layer.state_dict()) | data
    for name, parameter in layer.named_parameters():
        out |= under(f"optimizer.0.{name}", optimizer.state[parameter] | {"step": torch.tensor(3)})
    descend(layer, optimizer, data, 4)
    notes = {"version": "1", "rng.key": "7", "rng.counter": str(2**64 - 1), "optimizers": "AdamW"}
    notes |= {"optimizer.0.steps": "3", "optimizer.0.learning_rate": "0.05"}
    metadata = {f"checkpoint.{key}": value for key, value in notes.items()}
    save_file(out | under("later", layer.state_dict()), path, metadata)


def transformer() -> Tensors:
    """AdamW with a schedule, clipping, and decay on matrices only. Each sequence counts up by a step of its own."""
    model = Gpt(vocabulary=11, context=8, width=16, heads=2, layers=2)
    ids = (torch.randint(11, (STEPS, 4, 1)) + torch.randint(1, 3, (STEPS, 4, 1)) * torch.arange(8)) % 11
    out = under("model", model.state_dict()) | {"ids": ids.int()}
    del out["model.head.weight"]
    matrices, vectors = ([p for p in model.parameters() if p.ndim == rank] for rank in (2, 1))
    groups = [{"params": matrices, "weight_decay": 0.1}, {"params": vectors, "weight_decay": 0.0}]
    optimizer, losses = optim.AdamW(groups, betas=(0.9, 0.99)), []
    for step, batch in enumerate(ids):
        cosine = 0.001 + 0.009 * (1 + math.cos(math.pi * (step - 5) / 45)) / 2
        for group in optimizer.param_groups:
            group["lr"] = 0.01 * (step + 1) / 5 if step < 5 else cosine
        optimizer.zero_grad()
        losses.append(model.loss(batch))
        losses[-1].backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
    return out | {"losses": torch.stack(losses).detach()}


def convolutional() -> Tensors:
    """SGD with momentum over 5 batches in turn; then the logits of the first, in evaluation."""
    model, labels = conv_net(), torch.randint(3, (5, 6))
    images = torch.randn(5, 6, 2, 8, 6) + 0.3 * torch.randn(3, 2, 8, 6)[labels]
    out = under("model", model.state_dict()) | {"images": images, "labels": labels}
    optimizer, losses = optim.SGD(model.parameters(), 0.03, momentum=0.9, weight_decay=1e-3), []
    for step in range(STEPS):
        optimizer.zero_grad()
        losses.append(F.cross_entropy(model(images[step % 5]), labels[step % 5]))
        losses[-1].backward()
        optimizer.step()
    return out | {"losses": torch.stack(losses).detach(), "logits": model.eval()(images[0]).detach()}


def main() -> None:
    notes = {"made_by": f"make_fixtures.py with PyTorch {torch.__version__.partition('+')[0]}"}
    for make in (recurrent, transformer, convolutional, layers, blocks, optimizers, sampling):
        torch.manual_seed(0)
        torch.set_default_dtype(torch.float64 if make in (layers, blocks, optimizers) else torch.float32)
        save_file(make(), FOLDER / f"{make.__name__}.safetensors", notes)
    if not (path := FOLDER / "checkpoint-1.safetensors").exists():
        checkpoint(path)


if __name__ == "__main__":
    main()
