"""What PyTorch gives for message passing on a graph. `make_fixtures.py` saves it."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def graph(nodes: int, edges: int, feature: int, message: int, classes: int) -> dict[str, Tensor]:
    sizes = {"send": (feature, message), "own": (feature, classes)} | dict.fromkeys(
        ("sum", "mean", "max"), (message, classes)
    )
    net = nn.ModuleDict({name: nn.Linear(*size) for name, size in sizes.items()})
    # The last node has no edge at all, and the one before it only sends. One edge comes twice, so that maxima tie.
    start, end = torch.randint(nodes - 1, (edges,)), torch.randint(nodes - 2, (edges,))
    start[:2], end[1] = nodes - 2, end[0]
    x, labels = torch.randn(nodes, feature, requires_grad=True), torch.randint(classes, (nodes,))

    def logits() -> Tensor:
        messages = net["send"](x[start] - x[end]).tanh()
        silence, index = torch.zeros(nodes, message), end[:, None].expand_as(messages)
        ways = {"sum": "sum", "mean": "mean", "max": "amax"}
        heard = (
            net[name](silence.scatter_reduce(0, index, messages, how, include_self=False)) for name, how in ways.items()
        )
        return net["own"](x) + sum(heard)

    def weights(prefix: str) -> dict[str, Tensor]:
        return {f"{prefix}.{name}": weight.clone() for name, weight in net.state_dict().items()}

    (slopes,) = torch.autograd.grad(F.cross_entropy(logits(), labels), x)
    tensors = {"from": start, "to": end, "x": x, "labels": labels, "logits": logits(), "slopes": slopes} | weights(
        "before"
    )
    optimizer, losses = torch.optim.SGD(net.parameters(), lr=0.3), []
    for _ in range(5):
        loss = F.cross_entropy(logits(), labels)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss)
    return tensors | weights("after") | {"losses": torch.stack(losses)}


def graphs() -> dict[str, dict[str, Tensor]]:
    with torch.random.fork_rng():
        torch.manual_seed(0)
        return {"graph": graph(7, 13, 4, 5, 3), "graph-equal": graph(6, 6, 6, 6, 6)}
