"""The workloads, written as a PyTorch user would write them."""

import copy
import runpy
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from . import networks
from .workloads import BATCH, DECODED, HEADS, PREFILL, PRIMED, Workload

Call = Callable[[], Tensor]


def policy(x: Tensor, w1: Tensor, b1: Tensor, w2: Tensor, b2: Tensor, w3: Tensor, b3: Tensor) -> Tensor:
    hidden = functional.linear(x, w1, b1).tanh()
    return functional.linear(functional.linear(hidden, w2, b2).tanh(), w3, b3)


def relu_policy(x: Tensor, w1: Tensor, b1: Tensor, w2: Tensor, b2: Tensor, w3: Tensor, b3: Tensor) -> Tensor:
    hidden = functional.linear(x, w1, b1).relu()
    return functional.linear(functional.linear(hidden, w2, b2).relu(), w3, b3)


def classifier(x: Tensor, *weights: Tensor) -> Tensor:
    w1, b1, w2, b2, w3, b3, gain1, shift1, gain2, shift2 = weights
    x = functional.silu(functional.layer_norm(functional.linear(x, w1, b1), gain1.shape, gain1, shift1))
    x = functional.silu(functional.layer_norm(functional.linear(x, w2, b2), gain2.shape, gain2, shift2))
    return functional.linear(x, w3, b3).softmax(0)


OPERATIONS: dict[str, Callable[..., Tensor]] = {
    "gelu": lambda x, a, b, r: functional.gelu(x * a + b) + r,
    "bias": lambda x, b: x + b,
    "add-transposed": lambda x, y: x + y.T,
    "squared-difference": lambda x, y: (x - y).square().sum(),
    "layer-norm": lambda x, gain, bias: functional.layer_norm(x, gain.shape, gain, bias),
    "softmax": lambda x: x.softmax(2),
    "softmax-middle": lambda x: x.softmax(1),
    "sum-last": lambda x: x.sum(2),
    "sum-middle": lambda x: x.sum(1),
    "mean-first": lambda x: x.mean(0),
    "transpose": lambda x: x.T.contiguous(),
    "heads": lambda x: x.transpose(1, 2).contiguous(),
    "product": lambda a, b: a @ b,
    "product-transposed": lambda a, b: a @ b.T,
    "attention": lambda q, k, v: functional.scaled_dot_product_attention(q, k, v, is_causal=True),
    "policy": policy,
    "relu-policy": relu_policy,
    "classifier": classifier,
    "gru-step": lambda x, state, *weights: torch.gru_cell(x[None], state[None], *weights),
}


def training(optimizer: torch.optim.Optimizer, compute_loss: Call) -> Call:
    def step() -> Tensor:
        with torch.enable_grad():
            loss = compute_loss()
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        optimizer.step()
        return loss.detach()

    return step


def sgd(inputs: dict[str, Tensor]) -> Call:
    w1, b1, w2, b2 = weights = [inputs[name].clone().requires_grad_() for name in ("w1", "b1", "w2", "b2")]

    def loss() -> Tensor:
        hidden = functional.linear(inputs["x"], w1, b1).relu()
        return functional.mse_loss(functional.linear(hidden, w2, b2), inputs["y"])

    return training(torch.optim.SGD(weights, lr=0.01), loss)


def transformer(weights: dict[str, Tensor]) -> Call:
    # The twin that the training tests compare with.
    twins = runpy.run_path(str(Path(__file__).resolve().parents[2] / "runtime/tests/training/networks.py"))
    (vocabulary, width), context = weights["tokens.weight"].shape, len(weights["positions.weight"])
    model = twins["Gpt"](vocabulary, context, width, HEADS, 2)
    model.load_state_dict(weights | {"head.weight": weights["tokens.weight"]})
    ids = prompt(BATCH * (context + 1)).view(BATCH, -1) % vocabulary
    return training(torch.optim.AdamW(model.parameters(), lr=1e-3), lambda: model.loss(ids))


def recurrent(kind: str, inputs: dict[str, Tensor]) -> Call:
    x, weights = inputs["x"], {name.removeprefix(networks.PREFIX): w for name, w in inputs.items() if name != "x"}
    layer = (torch.nn.LSTM if kind.startswith("lstm") else torch.nn.GRU)(x.shape[2], x.shape[2], batch_first=True)
    layer.load_state_dict(weights)
    if kind.endswith("-training"):
        return training(torch.optim.SGD(layer.parameters(), lr=0.1), lambda: layer(x)[0].square().mean())
    return lambda: layer(x)[0]


def prompt(length: int) -> Tensor:
    return 1000 + 37 * torch.arange(length)[None]


def gpt2(kind: str, folder: str) -> Call:
    import transformers

    transformers.utils.logging.disable_progress_bar()
    transformers.utils.logging.set_verbosity_error()
    warnings.filterwarnings("ignore", category=FutureWarning, module="transformers")
    loaded: Any = transformers.GPT2LMHeadModel.from_pretrained(folder)
    model = loaded.eval()
    for weight in model.parameters():
        # Out of the mapped file, where they are not aligned.
        weight.data = weight.data.clone()
    ids = prompt(PREFILL)
    if kind == "prefill":
        return lambda: model(ids).logits
    primed = model(ids[:, :PRIMED])

    def decode() -> Tensor:
        cache = copy.deepcopy(primed.past_key_values)
        logits: Tensor = primed.logits[:, -1:]
        for _ in range(DECODED):
            logits = model(logits.argmax(-1), past_key_values=cache).logits
        return logits

    return decode


def resnet(image: Tensor, folder: str) -> Call:
    import timm

    model = timm.create_model("resnet18", checkpoint_path=f"{folder}/model.safetensors").eval()
    return lambda: model(image[None])


def prepare(workload: Workload, inputs: dict[str, Tensor], folder: str, compiled: bool) -> Call:
    """One call of the workload. Gradients are to be off, and a training step turns them on."""
    match workload.kind:
        case "sgd":
            return sgd(inputs)
        case "prefill" | "decode":
            return gpt2(workload.kind, folder)
        case "transformer":
            return transformer(inputs)
        case "lstm" | "lstm-training" | "gru" | "gru-training":
            return recurrent(workload.kind, inputs)
        case "resnet":
            return resnet(inputs["x"], folder)
    if workload.kind in networks.NETWORKS:
        network, named = networks.load(workload.kind, inputs)
        return lambda: network(**named)
    operation, arguments = OPERATIONS[workload.kind], list(inputs.values())
    if compiled:
        torch.compiler.reset()
        operation = torch.compile(operation, dynamic=False)
    return lambda: operation(*arguments)
