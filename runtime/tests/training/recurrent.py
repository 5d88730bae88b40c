"""What PyTorch gives for the recurrent layers. `make_fixtures.py` stores it."""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

Tensors = dict[str, Tensor]


def record(layer: nn.Module, inputs: Tensors, results: Tensors) -> Tensors:
    """The weights, inputs and results, and the gradients of the sum of the results' sines."""
    sum((x.sin().sum() for x in results.values()), torch.tensor(0.0)).backward()
    marked = inputs | dict(layer.named_parameters())
    weights = {f"before.{name}": x for name, x in layer.state_dict().items()}
    return weights | inputs | results | {f"grad.{name}": x.grad for name, x in marked.items() if x.grad is not None}


def plain(kind: type, b: int, t: int, i: int, o: int) -> Tensors:
    """Two layers with no biases, on `[In, T, B]`."""
    layer, x = kind(i, o, 2, bias=False), torch.randn(i, t, b, requires_grad=True)
    y, state = layer(x.permute(1, 2, 0))
    return record(layer, {"x": x}, {"y": y.permute(2, 0, 1), "last": state[0] if kind is nn.LSTM else state})


def padded(kind: type, b: int, t: int, i: int, o: int) -> Tensors:
    """Two bidirectional layers on `[B, T, In]`, from a given state. The padding holds NaN."""
    layer, lengths = kind(i, o, 2, bidirectional=True, batch_first=True), torch.tensor([1, t, t - 1, 1][:b])
    x = torch.randn(b, t, i).masked_fill(torch.arange(t)[:, None] >= lengths[:, None, None], torch.nan)
    parts = ["hidden", "cell"] if kind is nn.LSTM else ["hidden"]
    start = {part: torch.randn(2, 2, b, o, requires_grad=True) for part in parts}
    first = tuple(part.flatten(0, 1) for part in start.values())
    packed = pack_padded_sequence(x.requires_grad_(), lengths, batch_first=True, enforce_sorted=False)
    y, last = layer(packed, first if kind is nn.LSTM else first[0])
    results = {f"last_{part}": x for part, x in zip(parts, last if kind is nn.LSTM else [last], strict=True)}
    results["y"] = pad_packed_sequence(y, batch_first=True, total_length=t)[0]
    return record(layer, {"x": x, "lengths": lengths} | start, results)


def cell(b: int, i: int, o: int) -> Tensors:
    """Two steps from a state that is `[Out, B]`."""
    layer = nn.LSTMCell(i, o)
    x, hidden, memory = (torch.randn(shape, requires_grad=True) for shape in [(b, i), (o, b), (o, b)])
    h, c = layer(x, layer(x, (hidden.T, memory.T)))
    return record(layer, {"x": x, "hidden": hidden, "cell": memory}, {"last_hidden": h.T, "last_cell": c.T})


def recurrent() -> Tensors:
    torch.set_default_dtype(torch.float64)
    cases = {}
    for variant, (b, t, i, o) in {"different": (4, 5, 1, 3), "equal": (2, 2, 2, 2)}.items():
        cases[f"cell.{variant}"] = cell(b, i, o)
        for name, kind in {"lstm": nn.LSTM, "gru": nn.GRU}.items():
            cases[f"{name}_plain.{variant}"] = plain(kind, b, t, i, o)
            cases[f"{name}_padded.{variant}"] = padded(kind, b, t, i, o)
    return {f"{key}.{name}": x.detach().clone().contiguous() for key, case in cases.items() for name, x in case.items()}
