"""The rows of the benchmark: their data, their targets, and what they cost at the least."""

import zlib
from dataclasses import dataclass
from math import prod

import torch

from . import networks

Shapes = dict[str, tuple[int, ...]]
BATCH, HEADS = 16, 4
WHOLE_MODEL = ("eager", "candle")
"""The rivals on a model or a training step, which would take minutes to compile."""


@dataclass(frozen=True)
class Workload:
    name: str
    title: str
    kind: str
    """Which program each peer runs."""
    shapes: Shapes
    target: float | None = None
    """The speed-up wanted over the fastest of PyTorch's modes and ONNX Runtime. A row without one watches for cliffs."""
    flops: float = 0
    """The multiplications and additions in its matrix products."""
    rivals: tuple[str, ...] = ("eager", "compile", "candle")
    """The peers that run it besides shapewise."""
    model: str | None = None
    """A published model, by its name on Hugging Face."""
    weight_bytes: float = 0
    steps: int = 1
    """Times are reported per step, and a call takes this many."""
    has_limit: bool = True
    """False if the data is so small that neither arithmetic nor memory is the limit."""

    def inputs(self) -> dict[str, torch.Tensor]:
        """Seeded normal samples. Weights, named `w1` or `*weight*`, are scaled to keep activations near 1."""
        seeded = torch.Generator().manual_seed(zlib.crc32(self.name.encode()))

        def sample(name: str, shape: tuple[int, ...]) -> torch.Tensor:
            if name == "ids":
                return torch.randint(networks.VOCABULARY, shape, generator=seeded)
            if name == "mask":
                # Sentences from a quarter of the length to all of it.
                return torch.arange(shape[1]) < torch.linspace(shape[1] // 4, shape[1], shape[0])[:, None]
            is_weight = name[0] == "w" or "weight" in name
            return torch.randn(shape, generator=seeded) / (shape[-1] ** 0.5 if is_weight else 1)

        weights = networks.weights(self.kind) if self.kind in networks.NETWORKS else {}
        return {name: sample(name, shape) for name, shape in self.shapes.items()} | weights

    def bytes_read(self) -> float:
        return self.weight_bytes + 4 * sum(map(prod, self.shapes.values()))


def gelu(name: str, shape: tuple[int, ...], target: float | None = None) -> Workload:
    shapes = {"x": shape, "a": shape[-1:], "b": shape[-1:], "r": shape}
    return Workload(name, f"`gelu(x * a + b) + r`, {list(shape)}", "gelu", shapes, target)


def unary(name: str, title: str, kind: str, shape: tuple[int, ...], target: float | None = None) -> Workload:
    return Workload(name, f"{title}, {list(shape)}", kind, {"x": shape}, target)


def product(name: str, m: int, k: int, n: int, target: float | None = None, turned: bool = False) -> Workload:
    title = f"product, {m} x {k} x {n}" + (", transposed weights" if turned else "")
    kind, b = ("product-transposed", (n, k)) if turned else ("product", (k, n))
    return Workload(name, title, kind, {"a": (m, k), "b": b}, target, flops=2 * m * k * n)


def attention(name: str, b: int, h: int, t: int, target: float | None = None) -> Workload:
    title, shapes = f"causal attention, B={b}, H={h}, T={t}, Dh=64", dict.fromkeys("qkv", (b, h, t, 64))
    return Workload(name, title, "attention", {**shapes}, target, flops=2 * b * h * t * t * 64)


def layers(*widths: int) -> Shapes:
    shapes: Shapes = {}
    for at in range(1, len(widths)):
        shapes |= {f"w{at}": (widths[at], widths[at - 1]), f"b{at}": (widths[at],)}
    return shapes


def transformer(name: str, context: int, width: int, target: float | None = None) -> Workload:
    """The `train_gpt` example's model, with two blocks."""
    shapes: Shapes = {"tokens.weight": (65, width), "positions.weight": (context, width)}
    parts: Shapes = {"norm.": (width,)}
    for block in ("blocks.0", "blocks.1"):
        parts |= {f"{block}.{norm}_norm.": (width,) for norm in ("attention", "feed")}
        parts |= {f"{block}.attention.in_proj_": (3 * width, width), f"{block}.attention.out_proj.": (width, width)}
        parts |= {f"{block}.feed.0.": (4 * width, width), f"{block}.feed.2.": (width, 4 * width)}
    for part, shape in parts.items():
        shapes |= {f"{part}weight": shape, f"{part}bias": shape[:1]}
    flops = 6 * BATCH * context * width * (2 * (12 * width + context) + 65)
    title = f"AdamW step, small transformer, B={BATCH}, T={context}, D={width}"
    return Workload(name, title, "transformer", shapes, target, flops, rivals=WHOLE_MODEL)


def small(name: str, title: str, shapes: Shapes) -> Workload:
    return Workload(name, title, name, shapes, 10, rivals=("eager",), has_limit=False)


def recurrent(cell: str, trains: bool, batch: int, hidden: int) -> Workload:
    """One layer, with as many features as hidden units."""
    kind, steps, gates = cell + "-training" * trains, 100 if batch == 1 else 50, hidden * (4 if cell == "lstm" else 3)
    shapes: Shapes = {"x": (batch, steps, hidden)}
    for side in ("ih", "hh"):
        shapes |= {f"model.weight_{side}_l0": (gates, hidden), f"model.bias_{side}_l0": (gates,)}
    title = f"{'SGD step, ' * trains}{cell.upper()}, B={batch}, T={steps}, H={hidden}"
    flops = 2 * batch * steps * gates * hidden * (5 if trains else 2)
    return Workload(f"{kind}-{batch}x{hidden}", title, kind, shapes, 1.0, flops, ("eager",))


def encoder(name: str, title: str, shapes: Shapes) -> Workload:
    (batch, length), width = shapes["ids"], networks.WIDTH
    weights = networks.LAYERS * width * (4 * width + 2 * networks.FEED)
    flops = 2 * batch * length * (weights + networks.LAYERS * 2 * length * width)
    title = f"MiniLM-sized encoder, {title}"
    return Workload(name, title, "encoder", shapes, 1.2, flops, ("eager", "onnx"), weight_bytes=4 * weights)


def image_block(name: str, title: str, shape: tuple[int, int, int, int], weights: int) -> Workload:
    """A block in which each pixel meets each of the weights once."""
    flops = 2 * weights * prod(shape) / shape[1]
    return Workload(name, f"{title}, {list(shape)}", name, {"x": shape}, 1.0, flops, ("eager", "onnx"))


CUBE = (32, 128, 768)
NARROW = (500, 1000, 6)
GPT2 = "distilbert/distilgpt2"
GPT2_WEIGHTS = 6 * 12 * 768 * 768 + 50257 * 768
PREFILL, PRIMED, DECODED = 128, 32, 8

WORKLOADS = [
    gelu("gelu", CUBE, 3),
    Workload("squares", f"sum of squared differences, {list(CUBE)}", "squared-difference", {"x": CUBE, "y": CUBE}, 1.5),
    Workload("softmax", "softmax, [8, 12, 256, 256]", "softmax", {"x": (96, 256, 256)}, 1.5),
    Workload("layer-norm", f"layer norm, {list(CUBE)}", "layer-norm", {"x": CUBE, "gain": (768,), "bias": (768,)}, 1.1),
    unary("mean", "mean over the first axis", "mean-first", (4096, 768), 1.0),
    unary("heads", "copy of a head permutation", "heads", (32, 128, 12, 64), 1.0),
    unary("transpose", "copy of a transpose", "transpose", (2048, 2048), 2),
    product("square-product", 1024, 1024, 1024, 1.0),
    product("wide-product", 128, 768, 3072, 1.2),
    product("row-product", 1, 768, 50257, 1.4),
    product("row-product-transposed", 1, 768, 50257, 1.4, turned=True),
    attention("attention", 4, 12, 512, 1.5),
    Workload(
        "policy",
        "6-64-64-6 tanh policy, one observation",
        "policy",
        {"x": (6,), **layers(6, 64, 64, 6)},
        10,
        has_limit=False,
    ),
    small("relu-policy", "17-256-256-6 ReLU policy, one observation", {"x": (17,), **layers(17, 256, 256, 6)}),
    small(
        "classifier",
        "32-64-64-10 net with layer norm, SiLU and softmax, one sample",
        {"x": (32,), **layers(32, 64, 64, 10), **dict.fromkeys(["gain1", "shift1", "gain2", "shift2"], (64,))},
    ),
    small(
        "gru-step",
        "GRU step, 16 inputs and 64 states",
        {"x": (16,), "state": (64,), "model.weight_ih": (192, 16), "model.weight_hh": (192, 64)}
        | dict.fromkeys(["model.bias_ih", "model.bias_hh"], (192,)),
    ),
    Workload(
        "sgd",
        "SGD step, 64-64-1 ReLU net, batch 32",
        "sgd",
        {"x": (32, 64), "y": (32, 1), **layers(64, 64, 1)},
        10,
        rivals=WHOLE_MODEL,
        has_limit=False,
    ),
    Workload(
        "prefill",
        f"distilgpt2, {PREFILL}-token prefill, all logits",
        "prefill",
        {},
        1.3,
        flops=2 * PREFILL * GPT2_WEIGHTS,
        rivals=WHOLE_MODEL,
        model=GPT2,
        weight_bytes=4 * GPT2_WEIGHTS,
    ),
    Workload(
        "decode",
        "distilgpt2, cached decoding, per token",
        "decode",
        {},
        2,
        flops=2 * GPT2_WEIGHTS,
        rivals=WHOLE_MODEL,
        model=GPT2,
        weight_bytes=4 * GPT2_WEIGHTS,
        steps=DECODED,
    ),
    Workload(
        "resnet",
        "ResNet-18, one image",
        "resnet",
        {"x": (3, 224, 224)},
        1.2,
        flops=2 * 1.814e9,
        rivals=WHOLE_MODEL,
        model="timm/resnet18.a1_in1k",
        weight_bytes=4 * 11.69e6,
    ),
    encoder("encoder-batch", "8 sentences padded to 64 tokens", dict.fromkeys(["ids", "mask"], (8, 64))),
    encoder("encoder-sentence", "one sentence of 12 tokens", {"ids": (1, 12)}),
    image_block("inverted-residual", "MobileNetV2 block", (4, 32, 28, 28), 192 * (2 * 32 + 9)),
    image_block("convnext", "ConvNeXt block", (1, 96, 56, 56), 96 * (8 * 96 + 49)),
    transformer("transformer", 48, 64, 1.2),
    transformer("wide-transformer", 128, 256),
    *(
        recurrent(cell, trains, batch, hidden)
        for cell in ("lstm", "gru")
        for trains in (False, True)
        for batch, hidden in [(1, 32), (1, 128), (1, 512), (64, 32), (32, 128), (32, 512)]
    ),
    gelu("odd-gelu", (31, 127, 769)),
    product("odd-product", 333, 517, 771),
    product("few-rows-product", 4, 768, 3072),
    unary("odd-transpose", "copy of a transpose", "transpose", (2003, 1999)),
    unary("middle-sum", "sum over the middle axis", "sum-middle", CUBE),
    unary("middle-softmax", "softmax over the middle axis", "softmax-middle", CUBE),
    Workload("narrow-bias", f"broadcast sum `x + b`, {list(NARROW)}", "bias", {"x": NARROW, "b": (6,)}),
    unary("narrow-sum", "sum over the last axis", "sum-last", NARROW),
    unary("narrow-softmax", "softmax", "softmax", NARROW),
    Workload(
        "permuted-add",
        "`x + y` with `y` transposed, [2048, 2048]",
        "add-transposed",
        {"x": (2048, 2048), "y": (2048, 2048)},
    ),
    gelu("tenfold-gelu", (320, 128, 768)),
    product("tenfold-product", 1280, 768, 3072),
    attention("tenfold-attention", 40, 12, 512),
]

TENFOLD = {"tenfold-gelu": "gelu", "tenfold-product": "wide-product", "tenfold-attention": "attention"}
"""The rows that have ten times the work of another."""
